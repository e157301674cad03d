"""Making users' text safe to show.

A sentence in this package is a plain string in which whatever came from a user stands between
backticks. Each report format decides how to draw that.
"""

import re
from collections.abc import Iterable

# Control characters, lone surrogates and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    if text.replace("\n", "").isprintable():  # several times quicker than the search
        return text
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(value: object, limit: int = 80) -> str:
    return printable(shorten(" ".join(str(value)[: limit * 20].split()), limit))


def quoted(value: object, limit: int = 80) -> str:
    """Return a user's text as it stands inside a sentence."""
    return "`" + (one_line(value, limit).replace("`", "'") or " ") + "`"


def listed(values: Iterable[object], most: int = 12) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def defuse(text: str) -> str:
    """Break up what a GitHub runner would obey as a workflow command in a log."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def defuse_json(text: str) -> str:
    """Return the same JSON, with no workflow command in its strings."""
    return text.replace("##[", "#\\u0023[")


def flag(setting: str, value: str) -> str:
    """Return a setting as it would be typed in a shell."""
    from shlex import quote

    return f"--{setting} {printable(quote(value))}"
