"""The cases of several runs, numbered alike."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, chain, repeat
from operator import and_, contains
from typing import Any

import numpy as np
from msgspec import Struct

from gate.model import Ints, Mask
from gate.model.cells import as_text, normalised
from gate.model.run import LABEL, POSITION, TASK, Run
from gate.text import one_line

_BLOCK = 2**16
_WHOLE_FLOAT = re.compile(r"((?:.*/)?-?\d+)\.0+")  # after any task's name


class Cases(Struct, frozen=True, kw_only=True):
    runs: Sequence[Run]
    keys: Sequence[list[str]]  # for each run, each row's identity
    case_of_row: Sequence[Ints]
    row_of_case: Sequence[Ints]  # the first one, or −1 where that run lacks the case
    count: int
    paired_by: str | None  # a field's name, or None where the runs are not paired
    # For each run, the cases whose `input` is not the first run's, and those whose `expected`
    # answer or grading is not.
    edits: dict[str, list[Mask]] = {}
    changed: Sequence[Mask] = ()  # for each run, the edited cases that the policy does not accept

    @classmethod
    def keyed(cls, runs: Sequence[Run], keys: Sequence[list[str]], by: str | None) -> "Cases":
        texts = [
            each if all(map(str.isascii, each)) else list(map(normalised, each)) for each in keys
        ]
        if all(each == texts[0] for each in texts[1:]):
            numbers, firsts = number_texts(texts[0])
            case_of_row, row_of_case = [numbers] * len(keys), [firsts] * len(keys)
        else:
            numbers, firsts = number_texts(*_with_whole_numbers(texts))
            case_of_row = np.split(numbers, list(accumulate(map(len, keys[:-1]))))
            row_of_case = [_first_rows(each, len(firsts)) for each in case_of_row]
        return cls(
            runs=runs,
            keys=keys,
            case_of_row=case_of_row,
            row_of_case=row_of_case,
            count=len(firsts),
            paired_by=by,
        )

    def present(self, side: int) -> Mask:
        return self.row_of_case[side] >= 0

    @property
    def in_every_run(self) -> Mask:
        return reduce(and_, map(self.present, range(len(self.runs))))

    def keys_of(self, chosen: Ints) -> list[str]:
        found = np.empty(len(chosen), object)
        for keys, row_of_case in zip(self.keys, self.row_of_case, strict=True):
            rows = row_of_case[chosen]
            found[rows >= 0] = [keys[row] for row in rows[rows >= 0].tolist()]
        return list(found)

    def cell(self, field: str, case: int) -> Any:
        """Return a case's field from the last run that has it: a snapshot's text is shortened."""
        for run, rows in zip(self.runs[::-1], self.row_of_case[::-1], strict=True):
            if field in run.fields and rows[case] >= 0:
                cell = run.fields[field][rows[case]]
                if cell is not None:
                    return cell
        return None

    def labels(self, chosen: Ints, case_text: bool = True) -> list[str]:
        """Return what to call each case in front of people."""
        if self.paired_by not in ("input", None):
            return self.keys_of(chosen)
        return [self._content_label(case, case_text) for case in chosen.tolist()]

    def _content_label(self, case: int, case_text: bool) -> str:
        if self.paired_by is None and (name := as_text(self.cell("id", case))):
            return name
        if case_text:
            return one_line(readable(self.cell(LABEL, case) or self.cell("input", case)))
        position = self.cell(POSITION, case)
        task = as_text(self.cell(TASK, case)) or "case"
        return f"{task} {case + 1 if position is None else position}"


def _with_whole_numbers(sides: list[list[str]]) -> list[list[str]]:
    """Spell 1.0 as 1, since pandas turns ids into floats, unless a run tells the two apart."""
    if not any(map(contains, chain(*sides), repeat(".0"))):
        return sides
    respelt = [
        [match[1] if (match := _WHOLE_FLOAT.fullmatch(key)) else key for key in side]
        for side in sides
    ]
    merges = any(len(set(new)) < len(set(old)) for new, old in zip(respelt, sides, strict=True))
    return sides if merges else respelt


def readable(cell: Any) -> str:
    """Return a cell as text, with an object's fields on lines of their own."""
    if not isinstance(cell, dict):
        return as_text(cell)
    if len(cell) == 1:
        return as_text(*cell.values())
    return "\n".join(f"{name}: {as_text(value)}" for name, value in cell.items())


def number_texts(*columns: Sequence[str]) -> tuple[Ints, Ints]:
    """Return each text's number, in order of first appearance, and where each first appears.

    Sorting hashes takes half the time and memory of a dict once that outgrows the cache.
    """
    size = sum(map(len, columns))
    hashes = np.fromiter(map(hash, chain(*columns)), np.int64, size)
    order = hashes.argsort().astype(np.int32)
    hashes.sort()
    opens_group = np.concatenate(([True], hashes[1:] != hashes[:-1]))
    del hashes
    if opens_group.all():
        return (np.arange(size),) * 2
    firsts = np.minimum.reduceat(order, np.flatnonzero(opens_group))
    earliest = np.empty_like(order)
    earliest[order] = firsts[opens_group.cumsum(dtype=np.int32) - 1]
    del order
    is_first = np.zeros(size, bool)
    is_first[firsts] = True
    texts = np.fromiter(chain(*columns), object, size)
    for start in range(0, size, _BLOCK):
        repeats = start + np.flatnonzero(~is_first[start : start + _BLOCK])
        if (texts[repeats] != texts[earliest[repeats]]).any():  # two texts share a hash
            return number_texts([text + "'" for text in texts])
    del texts
    return (is_first.cumsum(dtype=np.int32) - 1)[earliest], np.flatnonzero(is_first)


def _first_rows(numbers: Ints, count: int) -> Ints:
    """Return the first row that has each number, or −1."""
    rows = np.full(count, len(numbers), np.int32)
    np.minimum.at(rows, numbers, np.arange(len(numbers), dtype=np.int32))
    rows[rows == len(numbers)] = -1
    return rows
