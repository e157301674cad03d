"""Making users' text safe to show.

A sentence in this package is a plain string in which whatever came from a user stands between
backticks. Each report format decides how to draw that.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, starmap

# Control characters, lone surrogates and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROLS = bytes(code for code in range(128) if _UNPRINTABLE.match(chr(code)))
_WORD_CHARACTERS = "".join(filter(str.isalnum, map(chr, range(128)))) + "_-+/"
_WORD = re.compile("[A-Za-z0-9_+/-]")


def printable(text: str) -> str:
    # Each of these tests is several times quicker than what follows it.
    if text.isascii() and len(text.encode().translate(None, _CONTROLS)) == len(text):
        return text
    if text.replace("\n", "").isprintable():
        return text
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def escaped(text: str) -> str:
    """Spell out what cannot be printed, as Python would."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def head_of(text: str, length: int) -> str:
    """Cut between words where that can be done, so that a key is shown whole or not at all."""
    head = text[:length]
    is_inside = _WORD.match(text, length)
    return head.rstrip(_WORD_CHARACTERS) or head if is_inside else head


def tail_of(text: str, length: int) -> str:
    """The end of a key would not be masked, so a long word is never entered in its middle."""
    if length >= len(text):
        return text
    tail = text[len(text) - length :]
    return tail.lstrip(_WORD_CHARACTERS) if _WORD.match(text, len(text) - length - 1) else tail


def middle_cut(text: str, limit: int) -> str:
    """Keep both ends, since an answer often comes last."""
    if len(text) <= limit:
        return text
    tail = tail_of(text, limit // 2)
    return f"{head_of(text, limit - 1 - len(tail))}…{tail}"


def apart(names: Sequence[str], limit: int = 40) -> list[str]:
    """Shorten the names that would be cut to the same text, showing where they first differ."""
    lines, alike = [" ".join(name.split()) for name in names], defaultdict(set)
    for line in (each for each in lines if len(each) > limit):
        alike[line[: limit - 1]].add(line)
    found = {}
    for group in (sorted(each) for each in alike.values() if len(each) > 1):
        head = group[0][: limit // 3] * (len(alike) > 1)  # what tells them from the rest, if any
        shared = [0, *starmap(_shared_length, pairwise(group)), 0]
        for line, ends in zip(group, pairwise(shared), strict=True):
            first, last = min(filter(None, ends)), max(ends)
            starts = [
                max(*(line.rfind(e, 0, at) + 1 for e in " /"), at - 10) for at in (first, last)
            ]
            # A name can differ from one neighbour early and from another much later.
            early = f"{line[starts[0] : first + 2]}…" * (starts[1] - first > 2)
            found[line] = f"{head}…{early}{line[starts[bool(early)] :]}"
    return [found.get(line, name) for line, name in zip(lines, names, strict=True)]


def _shared_length(first: str, second: str) -> int:
    from rapidfuzz.distance import Prefix

    return Prefix.similarity(first, second)


def figure(value: float, digits: int = 3) -> str:
    """Write a number to some digits, or to the whole number, as people do and not as 1.6e+04."""
    if not value or not 1e-9 < abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}".replace("-", "−")
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{decimals}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if decimals else text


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


def defuse_json(data: bytes) -> bytes:
    """Return the same JSON, with no workflow command in its strings."""
    return data.replace(b"##[", b"#\\u0023[")


def flag(setting: str, value: str) -> str:
    """Return a setting as it would be typed in a shell."""
    from shlex import quote

    return f"--{setting} {printable(quote(value))}"
