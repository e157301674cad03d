"""A document as GitHub Markdown, in which users' text cannot format, link or mention."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from gate.report.bars import plot_line, trend_line
from gate.report.document import (
    Block,
    Case,
    CaseList,
    Document,
    Facts,
    Fold,
    Plot,
    Room,
    Table,
    Text,
    Trend,
    left_out,
)
from gate.text import printable, quoted

ROOM = Room(checks=30, detailed_checks=5, slices=20, cases=50, alerts=12, excerpt=140)
# GitHub takes 65,536 characters; the rest is for the comment's marker and footer.
MOST_BYTES = 60_000
_ICONS = {"pass": "✅", "caveat": "🟡", "fail": "❌", "inconclusive": "⚠️", "error": "🛑"}


def markdown(document_in: Callable[[Room], Document]) -> str:
    """Draw the fullest form of a document that fits in a comment."""
    room = ROOM
    while len((text := _draw(document_in(room))).encode()) > MOST_BYTES and room.checks:
        checks = room.checks if room.cases > 4 else room.checks // 2
        detailed, alerts = min(checks, room.detailed_checks), min(checks, room.alerts)
        room = Room(checks, detailed, room.slices // 2, room.cases // 2, alerts, room.excerpt)
    return text


def _draw(document: Document) -> str:
    icon = f"{_ICONS[document.verdict]} " if document.verdict else ""
    parts = [f"### {icon}{_prose(document.title)}"]
    parts += [part for block in document.blocks for part in _block(block)]
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> Iterator[str]:
    match block:
        case Text(text, warning):
            yield "> " * warning + _prose(text)
        case Facts(items):
            yield "\n".join(f"- {_prose(item)}" for item in items)
        case Table(header, rows, _, styles):
            lines = [[_prose(cell, in_table=True) for cell in row] for row in (header, *rows)]
            for cells, style in zip(lines[1:], styles, strict=False):
                cells[1] = f"{_ICONS[style]} {cells[1]}" if style in _ICONS else f"_{cells[1]}_"
            lines.insert(1, ["---"] * len(header))
            yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        case Plot(needs_graphics=False):
            yield "\n".join(["```text", plot_line(block), "```"])
        case Trend():
            yield "\n".join(["```text", trend_line(block), "```"])
        case CaseList(cases, count):
            yield "\n".join(_case_lines(cases))
            yield from (part for each in left_out(count, "cases") for part in _block(each))
        case Fold(title, [CaseList(cases, count, featured)]) if featured:
            yield f"**{_prose(title)}**"
            yield from _block(CaseList(cases[:featured], 0, 0))
            if rest := len(cases[featured:]) + count:
                yield from _block(Fold(f"{rest:,} more", [CaseList(cases[featured:], count, 0)]))
        case Fold(title, blocks):
            # Markdown is not read inside a summary, but mentions are, except in code.
            parts = _parts(
                title,
                lambda words: html.escape(_unlinked(words)),
                lambda code: f"<code>{html.escape(code)}</code>",
            )
            yield f"<details><summary>{parts}</summary>"
            yield from (part for each in blocks for part in _block(each))
            yield "</details>"


def _case_lines(cases: Sequence[Case]) -> Iterator[str]:
    if any(case.lines for case in cases):
        yield from map(_case, cases)
        return
    for change, alike in groupby(cases, _change):
        yield f"- {_prose(change)}: {', '.join(quoted(case.label) for case in alike)}"


def _change(case: Case) -> str:
    return case.change + f" ({case.record})" * bool(case.record)


def _case(case: Case) -> str:
    lines = [f"- {quoted(case.label)} {_prose(_change(case))}"]
    lines += [
        f"{name} {quoted(text, ROOM.excerpt) if text else '(empty)'}" for name, text in case.lines
    ]
    return "<br>".join(lines)


def _prose(sentence: str, in_table: bool = False) -> str:
    def words(text: str) -> str:
        if in_table:  # on a phone, a change's interval would wrap to a word a line
            text = re.sub(r"(?<=\d) to (?=[+−\d])", "\xa0to\xa0", text)
        return re.sub(r"[\\*_\[\]<>&~$|#]", r"\\\g<0>", _unlinked(text))

    def code(text: str) -> str:
        # In a table, a bar ends the cell even inside code, and a backslash can undo its escape.
        return "`" + (re.sub(r"\\*\|", r"\\|", text) if in_table else text) + "`"

    return _parts(sentence, words, code)


def _parts(sentence: str, words: Callable[[str], str], code: Callable[[str], str]) -> str:
    line = printable(" ".join(sentence[:1500].split())).replace("``", "` `")
    pieces = re.split(r"`([^`]+)`", line)
    return "".join(
        code(piece) if index % 2 else words(piece.replace("`", "'"))
        for index, piece in enumerate(pieces)
    )


def _unlinked(text: str) -> str:
    """Put a zero-width space into whatever GitHub would turn into a mention or a link."""
    return re.sub(r"(?i)@|#(?=\d)|gh(?=-\d)|:(?=//)|www(?=\.)", "\\g<0>\u200b", text)
