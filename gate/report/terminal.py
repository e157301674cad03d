"""A document as text for a terminal or a log, 80 columns wide."""

import re
import textwrap
from collections.abc import Iterator
from unicodedata import east_asian_width

from msgspec import Struct

from gate.report.bars import STEPS, plot_line, trend_line
from gate.report.document import (
    Block,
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
from gate.text import apart, middle_cut, printable

ROOM = Room(checks=40, detailed_checks=1, slices=6, cases=5, alerts=40, excerpt=68)
_WIDTH, _LEAST_NAME = 80, 16
_COLOURS = {"pass": "32", "caveat": "33", "fail": "31", "inconclusive": "33", "error": "31"}
_ASCII = str.maketrans(
    dict(zip("−–─├┤●┃┊·×" + STEPS, "---[]o|:.x" + "__--==^^", strict=True))
    | {"±": "+/-", "…": "...", "→": "->", "√": "sqrt "}
)


class Terminal(Struct, frozen=True):
    colour: bool = False
    ascii: bool = False

    def draw(self, document: Document) -> str:
        verdict = document.verdict
        title = self._wrapped(f"{verdict.upper()}  {document.title}" if verdict else document.title)
        lines = [self._styled(line, "1;" + _COLOURS[verdict] if verdict else "1") for line in title]
        previous: Block = Text("")
        for block in document.blocks:
            if drawn := list(self._block(block, "")):
                plain_run = all(
                    isinstance(each, Text) and not each.warning for each in (previous, block)
                )
                lines += [""] * (not plain_run) + drawn
                previous = block
        return "\n".join(line.rstrip() for line in lines) + "\n"

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        match block:
            case Text(text, warning):
                lines = self._wrapped(text, indent + "! " * warning)
                yield from (self._styled(line, "33") if warning else line for line in lines)
            case Facts(items):
                for item in items:
                    yield from self._wrapped(item, indent + "- ")
            case Table():
                yield from self._table(block, indent)
            case Plot(needs_graphics=False):
                yield self._fit(indent + self._plain(plot_line(block)), _WIDTH)
            case Trend():
                yield indent + self._plain(trend_line(block))
            case CaseList():
                yield from self._cases(block, indent)
            case Fold(title, blocks):
                yield from (self._styled(line, "1") for line in self._wrapped(title))
                for each in blocks:
                    yield from self._block(each, indent + "  ")

    def _table(self, table: Table, indent: str) -> Iterator[str]:
        rows = [
            [self._plain(cell.replace("`", "")) for cell in row]
            for row in (table.header, *table.rows)
        ]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        spare = _WIDTH - len(indent) - sum(widths[1:]) - 2 * (len(widths) - 1)
        remarks = [""] * len(rows)
        while table.styles and len(widths) > 3 and spare < min(widths[0], _LEAST_NAME):
            name, *last = (row.pop() for row in rows)  # the last column goes underneath
            moved = ["", *(cell and f"{name.lower()}: {cell}" for cell in last)]
            remarks = ["; ".join(filter(None, each)) for each in zip(moved, remarks, strict=True)]
            spare += widths.pop() + 2
        narrow, names = max(spare, _LEAST_NAME), {row[0] for row in rows}
        if len({self._fit(name, narrow) for name in names}) == len(names):  # or else overflow
            widths[0] = min(widths[0], narrow)
        for row, remark in zip(rows, remarks, strict=True):
            cells = map(self._fit, row, widths)
            yield indent + "  ".join(
                c + " " * (w - _width(c)) for c, w in zip(cells, widths, strict=True)
            )
            yield from self._wrapped(remark, indent + "  ")

    def _cases(self, listing: CaseList, indent: str) -> Iterator[str]:
        names = [case.label for case in listing.cases]
        least = _WIDTH - len(indent) - 2 - max((len(e.change) for e in listing.cases), default=0)
        for case, name in zip(listing.cases, apart(names, max(least, _LEAST_NAME)), strict=True):
            change = self._plain(case.change)
            room = max(_WIDTH - len(indent + change) - 2, _LEAST_NAME)
            name = middle_cut(" ".join(name.split()), room) if name == case.label else name
            label = self._fit(self._plain(name), room)
            colour = _COLOURS["fail" if case.kind == "broken" else "pass"]
            yield f"{indent}{self._styled(change, colour)}: {label}"
            yield from self._wrapped(case.record, indent + "  ")
            for key, text in case.lines:
                yield self._fit(self._plain(f"{indent}  {key:<6}{text or '(empty)'}"), _WIDTH)
        for block in left_out(listing.left_out, "cases"):
            yield from self._block(block, indent)

    def _wrapped(self, text: str, lead: str = "") -> list[str]:
        # A setting such as `missing: ignore` stays on one line.
        joined = re.sub(r"`[^`]*`", lambda code: _unbreakable(code[0]), self._plain(text))
        lines = textwrap.wrap(
            joined,
            _WIDTH,
            initial_indent=lead,
            subsequent_indent=" " * len(lead),
            break_on_hyphens=False,
        )
        return [line.replace("\0", " ") for line in lines]

    def _plain(self, text: str) -> str:
        text = printable(text)
        return text.translate(_ASCII).encode("ascii", "replace").decode() if self.ascii else text

    def _fit(self, text: str, width: int) -> str:
        if _width(text) <= width:
            return text
        mark = self._plain("…")
        while _width(text) + len(mark) > width and text:
            text = text[:-1]
        return text + mark

    def _styled(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour else text


def _unbreakable(code: str) -> str:
    return code.replace(" ", "\0") if len(code) < 40 else code


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)
