"""Checking that one identity means one case, within a run and across runs."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError
from gate.model.cells import as_texts, fingerprint
from gate.model.result import Note
from gate.model.run import POSITION
from gate.model.types import Column, Ints, Mask
from gate.pairing.cases import Cases
from gate.pairing.numbering import number_texts
from gate.text import quoted

NEARLY_ALL = 0.9


def _unequal(first: Column, first_rows: Ints, second: Column, second_rows: Ints) -> Mask:
    """Compare cells pair by pair. An empty one differs from nothing."""
    unequal = np.zeros(len(first_rows), bool)
    for index, (left, right) in enumerate(
        zip(first_rows.tolist(), second_rows.tolist(), strict=True)
    ):
        if first[left] != second[right]:
            texts = {fingerprint(first[left]), fingerprint(second[right])}
            unequal[index] = len(texts) == 2 and "" not in texts
    return unequal


def differs(cases: Cases, field: str) -> Mask:
    """Return the cases whose field is not the same as in the first run."""
    found = np.zeros(cases.count, bool)
    columns = [run.fields.get(field) for run in cases.runs]
    for side, column in enumerate(columns[1:], 1):
        if columns[0] and column:
            both = cases.present(0) & cases.present(side)
            rows = cases.row_of_case
            found[both] |= _unequal(columns[0], rows[0][both], column, rows[side][both])
    return found


def clash(cases: Cases) -> tuple[int, int] | None:
    """Find a side and row whose id already stands for another input."""
    for side, run in enumerate(cases.runs):
        if column := run.fields.get("input"):
            firsts = cases.row_of_case[side][cases.case_of_row[side]]
            repeats = np.flatnonzero(firsts != np.arange(run.size))
            for row in repeats[_unequal(column, firsts[repeats], column, repeats)][:1]:
                return side, int(row)
    return None


def mark_changed(cases: Cases, accept_new_grading: bool) -> Cases:
    shared = cases.in_every_run.sum()
    changed, notes = cases.changed, cases.notes
    for field in ("expected",) if cases.by_content else ("input", "expected"):
        different = differs(cases, field)
        if different.sum() < max(NEARLY_ALL * shared, 2):
            changed = changed | different
        elif field == "input":
            text = "Nearly every input differs, as after a change of template; paired by id."
            notes += (Note("template-changed", "info", text),)
        else:
            text = "Nearly every expected answer differs, so the two runs were not graded alike."
            fix = "Run the baseline again with the new grading, or set `accept-judge-change`."
            notes += (
                Note("grading-changed", "warning" if accept_new_grading else "doubt", text, fix),
            )
    return replace(cases, changed=changed, notes=notes)


def refuse_double_trials(cases: Cases, side: int, factors: Sequence[str]) -> None:
    run = cases.runs[side]
    if "trial" not in run.fields or cases.present(side).sum() == run.size:
        return
    trials = as_texts(run.fields["trial"])
    others = [as_texts(column) for name in (POSITION, *factors) if (column := run.field(name))]
    runs = list(map("\n".join, zip(cases.keys[side], trials, *others, strict=True)))
    numbers, firsts = number_texts(runs)
    for row in np.flatnonzero(firsts[numbers] != np.arange(run.size)):
        if trials[row]:
            case = cases.labels(cases.case_of_row[side][row : row + 1], case_text=False)[0]
            earlier = run.place(int(firsts[numbers[row]]))
            finding = f"{quoted(case)} has trial {quoted(trials[row])} twice (first at {earlier})"
            raise GateError(
                run.place(int(row)), finding, "keep one run's results in each file or folder"
            )
