"""Which cases belong together: clusters, slices, and the cases that a policy names."""

from collections import defaultdict

import numpy as np

from gate.errors import GateError, unknown_name
from gate.model.cells import as_labels, as_texts
from gate.model.run import LABEL, POSITION, TASK
from gate.model.types import Ints, Mask
from gate.pairing.cases import Cases
from gate.pairing.numbering import number_texts
from gate.settings.parsers import Selector
from gate.text import quoted

MOST_SLICES = 5_000


def _labels_of_cases(cases: Cases, field: str) -> tuple[Ints, list[str]] | None:
    """Return a number for each case and the text of each number; 0 is for an empty cell.

    The first run that fills the field decides, so a change cannot move a case out of its group.
    """
    columns = [run.field(field) for run in cases.runs]
    if not any(columns):
        return None
    texts, holders = [""], []
    unfilled = np.ones(cases.count, bool)
    for column, rows in zip(columns, cases.row_of_case, strict=True):
        wanted = np.flatnonzero(unfilled & (rows >= 0))
        if column and len(wanted):
            in_order = len(wanted) == len(column) and (rows[wanted] == np.arange(len(column))).all()
            cells = as_texts(column if in_order else [column[row] for row in rows[wanted].tolist()])
            unfilled[wanted] = False if all(cells) else [not cell for cell in cells]
            texts += cells
            holders.append(wanted)
    numbers, firsts = number_texts(texts)
    of_case, start = np.zeros(cases.count, np.intp), 1
    for wanted in holders:
        of_case[wanted] = numbers[start : start + len(wanted)]
        start += len(wanted)
    return of_case, [texts[first] for first in firsts.tolist()]


def _required(cases: Cases, field: str) -> tuple[Ints, list[str]]:
    if (found := _labels_of_cases(cases, field)) is None:
        raise unknown_name(cases.runs[-1].source, "field", field, cases.runs[-1].fields)
    return found


def cluster_of_cases(cases: Cases, field: str | None) -> Ints | None:
    """Return each case's cluster, or None if no case has one."""
    if field == "none":
        return None
    found = _required(cases, field) if field else _labels_of_cases(cases, "cluster")
    if found is None:
        return None
    groups, names = found
    alone = np.flatnonzero(groups == 0)
    if len(alone) == cases.count:
        return None
    groups[alone] = len(names) + np.arange(len(alone))
    return groups


def slices_of_cases(cases: Cases, fields: tuple[str, ...]) -> dict[str, Ints]:
    """Return the cases in each slice. A case with several tags is in several."""
    if fields == ("none",):
        return {}
    if not fields:
        usual = (name for name in ("slice", TASK) if any(run.field(name) for run in cases.runs))
        field = next(usual, None)
        members = _members(cases, field) if field else {}
        return members if len(members) > 1 else {}
    return {
        label if fields == ("slice",) else f"{field}={label}": members
        for field in fields
        for label, members in _members(cases, field).items()
    }


def _members(cases: Cases, field: str) -> dict[str, Ints]:
    of_case, texts = _required(cases, field)
    order = np.argsort(of_case.astype(np.min_scalar_type(len(texts))), kind="stable")
    ends = np.bincount(of_case, minlength=len(texts)).cumsum().tolist()
    parts = defaultdict(list)
    for text, start, end in zip(texts, [0, *ends], ends, strict=False):
        for label in as_labels(text):
            parts[label].append(order[start:end])
        if len(parts) > MOST_SLICES:
            finding = f"{quoted(field)} has over the limit of {MOST_SLICES:,} slices"
            raise GateError(cases.runs[0].source, finding, "set slice to a coarser field, or none")
    return {label: np.concatenate(parts[label]) for label in sorted(parts)}


class Selection:
    """Finds the cases that selectors name, in any of the runs. Each field is indexed once."""

    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._indexes: dict[str | None, dict[str, list[int]]] = {}

    def of(self, selector: Selector, setting: str, also: tuple[str, ...] = ()) -> Mask:
        named = {selector.field: selector.value} if selector.field else {}
        anywhere = (None, "id", LABEL, "tags", "slice", TASK, *also)
        # An id may itself hold an equals sign, so the whole text is always tried too.
        lookups = [*named.items(), *((field, str(selector)) for field in anywhere)]
        chosen = np.zeros(self._cases.count, bool)
        for field, value in lookups:
            chosen[self._index(field).get(value, [])] = True
            if named and chosen.any():
                break
        if not chosen.any():  # Inspect cannot say whether ids 1 to n are the user's own
            chosen[self._index(POSITION).get(str(selector), [])] = True
        if not chosen.any():
            fields = named or ("tags", "slice", *also, None)
            known = [label for field in fields for label in list(self._index(field))[:1000]]
            raise unknown_name(setting, "case, tag or slice", str(selector), known)
        return chosen

    def _index(self, field: str | None) -> dict[str, list[int]]:
        if field not in self._indexes:
            index = defaultdict(list)
            cases = self._cases
            for run, keys, of_row in zip(cases.runs, cases.keys, cases.case_of_row, strict=True):
                texts = keys if field is None else as_texts(run.field(field) or ())
                for text, case in zip(texts, of_row.tolist(), strict=False):
                    index[text].append(case)
            for text in [text for text in index if text.startswith("[") and field]:
                members = index.pop(text)
                for label in as_labels(text):
                    index[label] += members
            index.pop("", None)
            self._indexes[field] = dict(index)
        return self._indexes[field]
