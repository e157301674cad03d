"""How much each case counts."""

import numpy as np

from gate.errors import GateError
from gate.model import Floats
from gate.model.cells import as_scores
from gate.suite.cases import Cases
from gate.text import quoted


def weights_of_cases(cases: Cases, field: str) -> Floats:
    """The first run that gives a case a weight decides, so a change cannot make a loss light."""
    weights = np.full(cases.count, np.nan)
    for side, run in enumerate(cases.runs):
        if not (wanted := np.isnan(weights) & cases.present(side)).any():
            continue
        found = run.score_or_field(field) or (field, run.required_field(field))
        of_rows, case_of_row = as_scores(found[1], field, run.place), cases.case_of_row[side]
        for row in np.flatnonzero(of_rows < 0)[:1]:
            finding = f"{quoted(field)} is {of_rows[row]:g}"
            raise GateError(run.place(int(row)), finding, "expected a weight of 0 or more")
        given = np.bincount(case_of_row, ~np.isnan(of_rows), cases.count)
        totals = np.bincount(case_of_row, np.nan_to_num(of_rows), cases.count)
        np.divide(totals, given, out=weights, where=wanted & (given > 0))
    for case in np.flatnonzero(np.isnan(weights))[:1]:
        side = next(side for side in range(len(cases.runs)) if cases.present(side)[case])
        place = cases.runs[side].place(int(cases.row_of_case[side][case]))
        raise GateError(place, f"{quoted(field)} is empty", "give each case a weight")
    if not weights.any():
        raise GateError("weight", f"{quoted(field)} is 0 for every case", "choose another field")
    return weights
