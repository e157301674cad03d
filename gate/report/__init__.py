"""Any report as text, Markdown, JSON or HTML.

`wording` turns a result into a `Document`, once for all formats. The other modules only draw it.
"""

from functools import partial

import msgspec

from gate.errors import GateError
from gate.model.result import Report, Result
from gate.report.document import Document, Room
from gate.text import defuse_json


def render(
    report: Report, format: str = "text", *, colour: bool = False, ascii: bool = False
) -> str:
    """Return a report as `text`, `markdown`, `json` or `html`."""
    # Each format's module is imported only if it is asked for: start-up is most of a small job.
    if format in ("json", "html"):
        return encoded(report, format).decode()
    if format == "text":
        from gate.report import terminal

        return terminal.Terminal(colour, ascii).draw(_document(report, terminal.ROOM))
    if format == "markdown":
        from gate.report.markdown import markdown

        return markdown(partial(_document, report))
    raise GateError("format", f'format is "{format}"', "expected text, markdown, json or html")


def encoded(report: Report, format: str) -> bytes:
    """Return a report as UTF-8. The two that can be large are never held as text."""
    if format == "json":
        return defuse_json(msgspec.json.format(msgspec.json.encode(report), indent=2)) + b"\n"
    if format == "html":
        from gate.report import html

        return html.html(_document(report, html.ROOM))
    return render(report, format).encode()


def _document(report: Report, room: Room) -> Document:
    if isinstance(report, Result):
        from gate.report.wording.comparison import comparison_document

        return comparison_document(report, room)
    from gate.model.ranking import Ranking
    from gate.model.sizing import Noise, PilotPlan, Plan, Summary
    from gate.model.timeline import Timeline
    from gate.report.wording import choice, one_system, over_time, plans

    match report:
        case Summary():
            return one_system.summary_document(report, room)
        case Ranking():
            return choice.ranking_document(report, room)
        case Timeline():
            return over_time.history_document(report, room)
        case Plan():
            return plans.plan_document(report)
        case PilotPlan():
            return plans.pilot_document(report, room)
    assert isinstance(report, Noise)
    return one_system.noise_document(report, room)
