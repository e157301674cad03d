"""Which cases belong together: clusters, slices, and the cases that a policy names."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gate.errors import GateError, unknown_name
from gate.model import Ints, Mask
from gate.model.cells import as_labels, as_text, as_texts, normalised
from gate.model.run import LABEL, POSITION, SLICE_FIELDS, find_name
from gate.settings.parsers import Selector
from gate.suite.cases import Cases, number_texts
from gate.text import quoted

MOST_SLICES = 5_000
_BETWEEN_TAGS = ",;|\n"


def _labels_of_cases(cases: Cases, field: str) -> tuple[Ints, list[str]]:
    """Return a number for each case and the text of each number; 0 is for an empty cell.

    The first run with the case and the field decides, so a change cannot regroup a case.
    """
    columns = [run.field(field) for run in cases.runs]
    if not any(columns):
        raise unknown_name(cases.runs[-1].source, "field", field, cases.runs[-1].fields)
    texts, holders = [""], []
    unfilled = np.ones(cases.count, bool)
    for column, rows in zip(columns, cases.row_of_case, strict=True):
        wanted = np.flatnonzero(unfilled & (rows >= 0))
        if column and len(wanted):
            in_order = len(wanted) == len(column) and (rows[wanted] == np.arange(len(column))).all()
            cells = as_texts(column if in_order else [column[row] for row in rows[wanted].tolist()])
            unfilled[wanted] = False
            texts += cells
            holders.append(wanted)
    numbers, firsts = number_texts(texts)
    of_case, start = np.zeros(cases.count, np.intp), 1
    for wanted in holders:
        of_case[wanted] = numbers[start : start + len(wanted)]
        start += len(wanted)
    return of_case, [texts[first] for first in firsts.tolist()]


class Grouping(NamedTuple):
    of_cases: Ints | None
    # A field that may mean clusters but does not count, and the clusters that it would make.
    passed_over: tuple[str, Ints] | None = None


def cluster_of_cases(cases: Cases, field: str | None) -> Grouping:
    """A cluster counts where every run has it, and by a nested name only if that is asked for."""
    if field == "none":
        return Grouping(None)
    found = [find_name(field or "cluster", run.fields) for run in cases.runs]
    columns = [run.required_field(field) if field else run.field("cluster") for run in cases.runs]
    filled = [any(map(as_text, column or ())) for column in columns]
    if field and not all(filled):
        source = cases.runs[filled.index(False)].source
        raise GateError(source, f"{quoted(field)} is empty", "fill it, or set cluster to none")
    if not any(filled):
        return Grouping(None)
    groups, names = _labels_of_cases(cases, field or "cluster")
    alone = np.flatnonzero(groups == 0)
    groups[alone] = len(names) + np.arange(len(alone))
    if field or (all(filled) and set(found) == {"cluster"}):
        return Grouping(groups)
    return Grouping(None, (str(found[filled.index(True)]), groups) if len(names) > 2 else None)


def slices_of_cases(cases: Cases, fields: tuple[str, ...]) -> dict[str, Ints]:
    """Return the cases in each slice. A case with several tags is in several."""
    slices: dict[str, Ints] = {}
    asked = {find_name(name, run.fields) for name in fields for run in cases.runs}
    usual = [
        name
        for name in SLICE_FIELDS
        if any(find_name(name, run.fields) not in (None, *asked) for run in cases.runs)
    ]
    for field in () if fields == ("none",) else (*fields, *usual):
        members = _members(cases, field)
        if len(members) > MOST_SLICES and field in fields:
            finding = f"{quoted(field)} has over the limit of {MOST_SLICES:,} slices"
            raise GateError(cases.runs[0].source, finding, "set slice to a coarser field, or none")
        if field in fields or 1 < len(members) <= MOST_SLICES:
            bare = fields == ("slice",) == (field,) or not (fields or slices)
            prefix = "" if bare else f"{field.removeprefix('harness.')}="
            slices |= {prefix + label: np.concatenate(each) for label, each in members.items()}
    return slices


def _members(cases: Cases, field: str) -> dict[str, list[Ints]]:
    of_case, texts = _labels_of_cases(cases, field)
    order = np.argsort(of_case.astype(np.min_scalar_type(len(texts))), kind="stable")
    ends = np.bincount(of_case, minlength=len(texts)).cumsum().tolist()
    parts = defaultdict(list)
    spellings: dict[str, str] = {}
    for text, start, end in sorted(zip(texts, [0, *ends], ends, strict=False)):
        labels = as_labels(text, _BETWEEN_TAGS * _holds_tags(field))
        for key, label in {as_typed(label): label for label in labels}.items():
            parts[spellings.setdefault(key, label)].append(order[start:end])
        if len(parts) > MOST_SLICES:
            break
    return dict(sorted(parts.items()))


def _holds_tags(field: str) -> bool:
    return field.casefold().rpartition(".")[2] in ("tag", "tags", "labels")


def as_typed(label: str) -> str:
    """Return what is equal for `Safety`, `safety` and `#safety`, and for `true` and `1`."""
    text = normalised(label).casefold().lstrip("#")
    return {"true": "1", "false": "0"}.get(text, text)


class Selection:
    """Finds the cases that selectors name, in any of the runs. Each field is indexed once."""

    def __init__(self, cases: Cases, slice_fields: tuple[str, ...]) -> None:
        self._cases, self._labels = cases, ("tags", *SLICE_FIELDS, *slice_fields)
        self._indexes: dict[str | None, dict[str, list[int]]] = {}

    def of(self, selector: Selector, setting: str) -> Mask:
        named = {selector.field: selector.value} if selector.field else {}
        anywhere = (None, "id", LABEL, *self._labels)
        # An id may itself hold an equals sign, so the whole text is always tried too.
        lookups = [*named.items(), *((field, str(selector)) for field in anywhere)]
        chosen = np.zeros(self._cases.count, bool)
        for field, value in lookups:
            key = value if field in (None, "id") else as_typed(value)
            chosen[self._index(field).get(key, [])] = True
            if named and chosen.any():
                break
        if not chosen.any():  # a harness cannot always say whether ids 1 to n are the user's own
            chosen[self._index(POSITION).get(str(selector), [])] = True
        if not chosen.any():
            fields = named or (*self._labels, None)
            known = [label for field in fields for label in list(self._index(field))[:1000]]
            raise unknown_name(setting, "case, tag or slice", str(selector), known)
        return chosen

    def _index(self, field: str | None) -> dict[str, list[int]]:
        if field not in self._indexes:
            by_text, cases = defaultdict(list), self._cases
            for run, keys, of_row in zip(cases.runs, cases.keys, cases.case_of_row, strict=True):
                texts = keys if field is None else as_texts(run.field(field) or ())
                for text, case in zip(texts, of_row.tolist(), strict=False):
                    by_text[text].append(case)
            index = by_text if field in (None, "id") else defaultdict(list)
            for text, members in by_text.items() if field and index is not by_text else ():
                for label in _readings(text, _holds_tags(str(field))):
                    index[as_typed(label)] += members
            self._indexes[field] = dict(index)
        return self._indexes[field]


def _readings(text: str, tags: bool) -> set[str]:
    """Return every label that a cell could mean, so that no must-pass case is overlooked."""
    whole = as_labels(text, _BETWEEN_TAGS * tags)
    return {*whole, *as_labels(text, _BETWEEN_TAGS + " " * tags)}
