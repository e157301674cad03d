"""A document as one self-contained HTML page."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlencode

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gate.report.document import Document, Explorer, Room
from gate.text import defuse, defuse_json, printable

ROOM = Room(
    checks=1_000,
    detailed_checks=50,
    slices=1_000,
    cases=200,
    alerts=2_000,
    excerpt=300,
    explores=True,
)
_DATA = '<script type="application/json" id="data">'
_TEMPLATES = Path(__file__).with_name("templates")


def html(document: Document) -> bytes:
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
    environment.filters["address"] = lambda filters: f"#{urlencode(filters)}"
    explorer = next((block for block in document.blocks if isinstance(block, Explorer)), None)
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("report.css", "report.js"))
    page = environment.get_template("report.html").render(
        document=document,
        explorer=explorer,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    top, mark, bottom = defuse(printable(page.lstrip())).partition(_DATA)
    # The cases are most of a large page, so they pass by the template, as JSON.
    data = msgspec.json.encode(explorer.entries if explorer else None)
    data = defuse_json(data.replace(b"<", b"\\u003c"))
    return b"".join((f"{top}{mark}".encode(), data, bottom.encode())) if explorer else top.encode()
