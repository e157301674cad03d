"""The runs that a candidate lost, and the candidate as it is once they have been run again."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gate.model import Ints
from gate.model.cells import as_flags, as_score, is_empty
from gate.model.run import LINK, REASON, Run
from gate.model.vocabulary import among
from gate.sequential.answers import Answers, Request, identities
from gate.settings.policy import Policy
from gate.suite import Suite
from gate.suite.classes import OUTPUTS
from gate.suite.metrics import numbers_of


class Lost(Struct, frozen=True):
    request: Request
    rows: list[list[int]]  # each requested case's lost rows
    whole: Run  # the candidate, then a lost row for each that it lacks
    size: int  # the candidate's own

    @classmethod
    def of(cls, suite: Suite, policy: Policy) -> "Lost | None":
        cases, (baseline, candidate) = suite.cases, suite.cases.runs
        owed, lost = np.zeros(cases.count, bool), np.zeros(candidate.size, bool)
        for metric in (*suite.metrics, *suite.flags):
            before, after = metric.scores
            owed |= before.scored & (policy.missing != "ignore" and not policy.unpaired)
            due = (after.applies | before.scored) & ~after.skipped
            lost |= np.isnan(after.of_rows) & due[cases.case_of_row[1]]
        absent = np.flatnonzero((owed & ~cases.present(1))[cases.case_of_row[0]])
        whole = _with_rows_of(candidate, baseline, absent)
        case_of_row = np.concatenate((cases.case_of_row[1], cases.case_of_row[0][absent]))
        rows: dict[int, list[int]] = {}
        for row in (*np.flatnonzero(lost).tolist(), *range(candidate.size, whole.size)):
            rows.setdefault(int(case_of_row[row]), []).append(row)
        if not rows:
            return None
        request = Request.of("the retry", suite, np.array(list(rows)), (whole, case_of_row))
        return cls(request, list(rows.values()), whole, candidate.size)

    def mended(self, answers: Answers, policy: Policy) -> tuple[Run, int]:
        """Return the candidate with its lost rows filled, and how many cases that helped."""
        scored = np.logical_or.reduce([~np.isnan(each) for each in answers.scores.values()])
        waiting, filled = [iter(each) for each in self.rows], {}
        for source in np.flatnonzero(scored).tolist():
            if (row := next(waiting[answers.places[source]], None)) is not None:
                filled[row] = source
        run = _filled(self.whole, list(filled), answers.run.take(list(filled.values())), policy)
        if run.size > self.size:  # what is still absent stays so
            run = run.take([*range(self.size), *sorted(row for row in filled if row >= self.size)])
        return run, len(set(answers.places[scored].tolist()))


def _with_rows_of(run: Run, other: Run, rows: Ints) -> Run:
    """Return a run with a lost row added for each of these rows of another."""
    if not len(rows):
        return run
    added, blank = identities(other).take(rows.tolist()).fields, [None] * len(rows)
    fields = {name: [*each, *added.get(name, blank)] for name, each in run.fields.items()}
    fields["error"] = [*run.fields.get("error", [None] * run.size), *["absent"] * len(rows)]
    return replace(
        run,
        size=run.size + len(rows),
        fields=fields,
        scores={name: [*each, *added.get(name, blank)] for name, each in run.scores.items()},
        place=lambda row: run.place(row) if row < run.size else run.source,
    )


def _filled(run: Run, rows: list[int], answers: Run, policy: Policy) -> Run:
    """Fill each of these rows from one row of the answers. A score that it already had stands."""
    errored = as_flags(run.fields.get("error"), run.size)
    fields, scores = dict(run.fields), dict(run.scores)
    for name in (*numbers_of(run, policy), "error", REASON, LINK, *among(run.fields, OUTPUTS)):
        if old := scores.get(name) or fields.get(name):
            _, new = answers.score_or_field(name) or (name, None)
            column = list(old)
            for source, row in enumerate(rows):
                score = as_score(old[row]) if name in scores else 0
                if errored[row] or score != score or (name not in scores and is_empty(old[row])):
                    column[row] = new[source] if new else None
            for table in (fields, scores):
                table.update({name: column} if name in table else {})
    return replace(run, fields=fields, scores=scores)
