"""The cases that a report lists, with all that is known of each. Only their text is ever read."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gate.differences import shortened
from gate.masking import Secrets
from gate.model import Ints, Mask
from gate.model.cells import as_flags, as_labels, as_text, fingerprint, hash_of
from gate.model.result import CaseDetails, UnpairedCase
from gate.model.run import LINK, REASON
from gate.suite import Suite
from gate.suite.cases import readable
from gate.suite.metrics import Metric
from gate.text import escaped, printable

_ALL_TEXT = 80_000_000  # characters in one report, so that it can still be opened and uploaded
_SHORTEST, _LONGEST, _LONGEST_REMARK = 2_000, 200_000, 4_000
_KEYS = Secrets()  # masked before a cut, which could part a key from the `Bearer` that marks it


class Described(NamedTuple):
    """Columns with an entry for each case."""

    inputs: list[str | None]
    baseline_outputs: list[str | None]
    candidate_outputs: list[str | None]
    details: list[CaseDetails]


class Lister(NamedTuple):
    suite: Suite
    metric: Metric
    side: int
    case_text: bool
    one_is_pass: bool = False  # for cases that are listed without their metric's direction

    def described(self, chosen: Ints, got_worse: Mask) -> Described:
        """Of a case's runs, show the baseline's best and the candidate's worst, or the reverse."""
        nothing: list[Any] = [None] * len(chosen)
        runs = [self._runs(side, chosen) for side in (0, self.side)]
        if not self.side:  # there is no baseline
            runs[0] = [()] * len(chosen)
        groups = self._slices(chosen), [self._tags(cell) for cell in self._own("tags", chosen)]
        known: list[Any] = [self._keys(chosen), *runs, *groups]
        if not self.case_text:
            details = list(map(CaseDetails, *known))
            return Described(nothing, nothing, nothing, details)
        rows = (
            self._telling_rows(0, chosen, got_worse),
            self._telling_rows(self.side, chosen, ~got_worse),
        )
        before = self._texts(0, "output", rows[0]) if self.side else nothing
        after = self._texts(self.side, "output", rows[1])
        inputs, expected = (list(map(_whole, self._own(e, chosen))) for e in ("input", "expected"))
        limit = self._limit(inputs, expected, before, after)
        outputs = [_shown(*each, limit) for each in zip(before, after, strict=True)]
        inputs, expected = ([e and _cut(e, limit) for e in column] for column in (inputs, expected))
        remarks = (
            [each and _cut(each, _LONGEST_REMARK) for each in column]
            for column in (self._errors(chosen), self._texts(self.side, REASON, rows[1]))
        )
        links = list(map(_link, self._texts(self.side, LINK, rows[1])))
        edits = self._edits(chosen, limit)
        details = list(map(CaseDetails, *known, expected, *remarks, links, edits))
        return Described(inputs, [e[0] for e in outputs], [e[1] for e in outputs], details)

    def listed(self, chosen: Ints, reasons: Sequence[Any]) -> tuple[UnpairedCase, ...]:
        labels = self.suite.cases.labels(chosen, self.case_text)
        described = self.described(chosen, np.ones(len(chosen), bool))
        cases = map(UnpairedCase, labels, reasons, *described)
        order = {reason: rank for rank, reason in enumerate(dict.fromkeys(reasons))}
        return tuple(sorted(cases, key=lambda case: (order[case.reason], case.id)))

    def _keys(self, chosen: Ints) -> list[str | None]:
        cases = self.suite.cases
        is_named_by_input = self.case_text and cases.paired_by in ("input", None)
        return [*map(hash_of, cases.keys_of(chosen))] if is_named_by_input else [None] * len(chosen)

    def _limit(self, *columns: list[str | None]) -> int:
        room = _ALL_TEXT // max(len(self.suite.questions) * (len(self.suite.cases.runs) - 1), 1)
        lengths = np.sort([len(text) for column in columns for text in column if text] or [0])
        # If every longer text were cut to this one's length, they would take this much in all.
        totals = lengths.cumsum() + lengths * np.arange(len(lengths))[::-1]
        whole = int(np.searchsorted(totals, room, "right"))
        if whole == len(lengths):
            return _LONGEST
        share = (room - int(lengths[:whole].sum())) // (len(lengths) - whole)
        return min(max(share, _SHORTEST), _LONGEST)

    def _rows(self, side: int, chosen: Ints) -> tuple[Ints, Ints]:
        """Return the chosen cases' rows in one run, and each row's place among those cases."""
        place = np.full(self.suite.cases.count, -1)
        place[chosen] = np.arange(len(chosen))
        places = place[self.suite.cases.case_of_row[side]]
        rows = np.flatnonzero(places >= 0)
        return rows, places[rows]

    def _runs(self, side: int, chosen: Ints) -> list[tuple[float | None, ...]]:
        rows, places = self._rows(side, chosen)
        found: list[list[float | None]] = [[] for _ in chosen]
        scores = self.metric.scores[side].of_rows[rows]
        scores = 1 - scores if self.one_is_pass and self.metric.scale.lower_is_better else scores
        for place, score in zip(places.tolist(), scores.tolist(), strict=True):
            found[place].append(score if score == score else None)
        return list(map(tuple, found))

    def _telling_rows(self, side: int, chosen: Ints, wants_best: Mask) -> list[int]:
        rows, places = self._rows(side, chosen)
        merit = np.where(wants_best, 1, -1)[places] * self.metric.scale.sign
        order = np.argsort(-merit * self.metric.scores[side].of_rows[rows], kind="stable")[::-1]
        found = np.full(len(chosen), -1)
        found[places[order]] = rows[order]  # the wanted one is written last, and lost runs first
        return list(found.tolist())

    def _texts(self, side: int, field: str, rows: list[int]) -> list[str | None]:
        column = self.suite.cases.runs[side].fields.get(field)
        return [None if column is None or row < 0 else _whole(column[row]) for row in rows]

    def _own(self, field: str, chosen: Ints) -> list[Any]:
        cases = self.suite.cases
        if not any(field in run.fields for run in cases.runs):
            return [None] * len(chosen)
        return [cases.cell(field, case) for case in chosen.tolist()]

    def _tags(self, cell: Any) -> tuple[str, ...]:
        return () if cell is None else tuple(as_labels(as_text(cell), ",;|\n"))

    def _slices(self, chosen: Ints) -> list[tuple[str, ...]]:
        place, found = np.full(self.suite.cases.count, -1), defaultdict(list)
        place[chosen] = np.arange(len(chosen))
        for name, members in self.suite.slices.items():
            for each in place[members][place[members] >= 0].tolist():
                found[each].append(name)
        return [tuple(found.get(each, ())) for each in range(len(chosen))]

    def _errors(self, chosen: Ints) -> list[str | None]:
        found: dict[int, dict[str, None]] = defaultdict(dict)  # each case's distinct errors
        for side, prefix in {0: "In the baseline: ", self.side: ""}.items():
            if column := self.suite.cases.runs[side].fields.get("error"):
                rows, places = self._rows(side, chosen)
                cells = [column[row] for row in rows.tolist()]
                for index in np.flatnonzero(as_flags(cells, len(cells))).tolist():
                    said = "an error" if cells[index] is True else _whole(cells[index])
                    found[int(places[index])][f"{prefix}{said}"] = None
        return ["\n".join(found.get(place, ())) or None for place in range(len(chosen))]

    def _edits(self, chosen: Ints, limit: int) -> list[tuple[str, str, str] | None]:
        cases, found = self.suite.cases, list[Any]([None] * len(chosen))
        for field in ("expected", "input"):
            for place in np.flatnonzero(cases.edits[field][self.side][chosen]).tolist():
                was, now = (
                    self._texts(side, field, [cases.row_of_case[side][chosen[place]]])[0] or ""
                    for side in (0, self.side)
                )
                if fingerprint(was) != fingerprint(now):  # or else only its grading changed
                    found[place] = field, *_shown(was, now, limit)
        return found


def _whole(cell: Any) -> str | None:
    """Keep every space and line break, and an empty answer apart from none."""
    cell = cell() if callable(cell) else cell
    return cell if cell is None or isinstance(cell, str) else readable(cell)


def _shown(before: str | None, after: str | None, limit: int) -> tuple[str | None, str | None]:
    """Two texts that differ only in what cannot be printed must not look the same."""
    was, now = before and printable(before), after and printable(after)
    if was == now and before and after and before != after:
        was, now = escaped(before), escaped(after)
    if max(len(was or ""), len(now or "")) > limit:
        was, now = (each and _KEYS.masked(each) for each in (was, now))
    return shortened(was, now, limit)


def _cut(text: str, limit: int) -> str:
    return _shown(text, None, limit)[0] or ""


def _link(text: str | None) -> str | None:
    is_link = text and text.startswith(("https://", "http://")) and len(text) < _SHORTEST
    return printable(text) if text and is_link else None
