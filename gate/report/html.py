"""A document as one self-contained HTML page."""

from base64 import b64encode
from hashlib import sha256
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gate.report.document import Document, Room

ROOM = Room(checks=1_000, detailed_checks=50, slices=1_000, cases=10_000)
_TEMPLATES = Path(__file__).with_name("templates")


def html(document: Document) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["along"] = lambda share: f"{50 + 50 * max(-1, min(1, share)):.2f}%"
    environment.filters["down"] = lambda share: f"{100 - 100 * share:.2f}%"
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("report.css", "report.js"))
    page = environment.get_template("report.html").render(
        document=document,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        differences=differences,
    )
    return page.lstrip()


def differences(text: str, other: str | None) -> list[str]:
    """Split a text into pieces, of which every second one is what the other text lacks.

    A true diff is quadratic. Trimming what both start and end with, then marking the words that
    are new, is linear and reads much the same.
    """
    if other is None or text == other:
        return [text]
    joint = " " if text.count(" ") * 30 >= len(text) else ""  # some scripts use no spaces
    words, others = (each.split(" ") if joint else list(each) for each in (text, other))
    shortest = min(len(words), len(others))
    start = next((i for i in range(shortest) if words[i] != others[i]), shortest)
    end = next((i for i in range(shortest - start) if words[~i] != others[~i]), shortest - start)
    middle, known = words[start : len(words) - end], set(others[start : len(others) - end])
    if known.issuperset(middle):  # the same words in another order
        known = set()
    pieces = [joint.join([*words[:start], ""])]
    for is_known, run in groupby(middle, known.__contains__):
        if is_known:
            pieces[-1] += joint.join([*run, ""])
        else:
            pieces += [joint.join(run), joint]
    pieces[-1] += joint.join(words[len(words) - end :])
    return pieces if end else [*pieces[:-1], pieces[-1].removesuffix(joint)]
