"""A request to run some cases again, and the rows that answer it."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Column, Floats, Ints
from gate.model.cells import as_flags, as_texts
from gate.model.run import (
    CACHED,
    GRADING,
    LABEL,
    LINK,
    POSITION,
    PREDICTED,
    REASON,
    SHARD,
    TASK,
    UNSHUFFLED,
    Run,
)
from gate.settings.policy import Policy
from gate.suite import Suite
from gate.suite.classes import with_matches
from gate.suite.identity import match_cases
from gate.suite.metrics import Metric
from gate.suite.shared_attempts import shared_retries, within
from gate.suite.variants import one_variant_each
from gate.text import listed, quoted

_OF_ONE_RUN = (
    "output",
    "error",
    "skipped",
    "trial",
    "variant",
    SHARD,
    CACHED,
    PREDICTED,
    REASON,
    LINK,
)


_DESCRIBED_BY = {"input": "input", "label": LABEL, "task": TASK, "position": POSITION}


class Request(Struct, frozen=True):
    name: str
    cases: Ints
    ids: list[str]
    rows: Run  # one for each case, with what identifies it
    repeats: Ints  # how often the first run ran each, which a recheck is taken to do as well

    @classmethod
    def of(
        cls, name: str, suite: Suite, cases: Ints, other: tuple[Run, Ints] | None = None
    ) -> "Request":
        """Take the cases' rows from the candidate, or from another run and its rows' cases."""
        run, case_of_row = other or (suite.cases.runs[1], suite.cases.case_of_row[1])
        row_of_case = np.zeros(suite.cases.count, np.intp)
        row_of_case[case_of_row] = np.arange(run.size)
        rows = identities(run).take(row_of_case[cases].tolist())
        repeats = np.bincount(case_of_row, None, suite.cases.count)[cases]
        return cls(name, cases, suite.cases.keys_of(cases), rows, repeats)

    @property
    def calls(self) -> int:
        return int(self.repeats.sum())

    def described(self) -> list[dict[str, Any]]:
        """Return each case's id, and what else a harness could find it by."""
        known = {name: self.rows.fields.get(field) for name, field in _DESCRIBED_BY.items()}
        return [
            {"id": key} | {k: v[row] for k, v in known.items() if v and v[row] is not None}
            for row, key in enumerate(self.ids)
        ]


class Answers(Struct, frozen=True):
    run: Run  # only the rows that count
    places: Ints  # each row's case, by its place in the request
    scores: dict[str, Floats]  # each row's, by the suite's metrics

    @classmethod
    def to(
        cls, request: Request, run: Run, suite: Suite, policy: Policy, used: set[tuple[str, int]]
    ) -> "Answers":
        """Take the rows that were asked for and are not yet `used`, and add them to those."""
        source, run = run.source, _of_this_system(run, suite.cases.runs[1], policy)
        run = with_matches(run) if policy.reads_labels else run
        places: dict[int, int] = {}
        for place, rows in _rows_of_cases(request, run, policy).items():
            unused = [row for row in rows if (source, row) not in used]
            places |= dict.fromkeys(unused[: request.repeats[place]], place)
        used.update((source, row) for row in places)
        run = within(run.take(list(places)), shared_retries(suite.cases.runs))
        if as_flags(run.fields.get(CACHED), run.size).any():
            fix = "switch it off for rechecks, as with promptfoo's --no-cache"
            raise GateError(source, "its answers came from a cache", fix)
        names = [metric.name for metric in suite.metrics]
        lost = as_flags(run.fields.get("error"), run.size).all()
        if not lost and not any(map(run.score_or_field, names)):
            raise GateError(source, f"has no {listed(names)}", "score it as the first run was")
        scores = {metric.name: _scores_of(run, metric) for metric in suite.metrics}
        return cls(run, np.array(list(places.values()), np.intp), scores)


def identities(run: Run) -> Run:
    """Return what a run's rows say about their cases, and nothing of how they went."""
    fields = {name: each for name, each in run.fields.items() if name not in _OF_ONE_RUN}
    return replace(run, fields=fields, scores={}, history=None)


def _of_this_system(answers: Run, candidate: Run, policy: Policy) -> Run:
    """Return the candidate's variant of some answers, and refuse another system's."""
    if answers.unfinished:
        raise GateError(answers.source, f"did not finish: {answers.unfinished}", "run it again")
    own = as_texts(candidate.fields.get("variant", ())[:1]) if candidate.variants else []
    if own and len(set(as_texts(answers.fields.get("variant", ())))) < 2:
        own = []  # the command ran only one, as it should
    (answers,) = one_variant_each([answers], own, policy)
    for what in ("model", "judge"):
        if answers.provenance.differs(candidate.provenance, what):
            # A few cases may use only some of the whole run's.
            now, then = (getattr(run.provenance, what) for run in (answers, candidate))
            if not set(now.split(", ")) <= set(then.split(", ")):
                finding = f"its {what} is {quoted(now)}, and the candidate's is {quoted(then)}"
                raise GateError(answers.source, finding, "run both alike")
    return answers


def _rows_of_cases(request: Request, answers: Run, policy: Policy) -> dict[int, list[int]]:
    """Return the rows that answer each case of the request, by its place. Others are left out.

    A harness may number a few cases afresh, and a function may give back only the ids that it was
    handed, so the reading that finds most cases counts.
    """
    asked, found, own = request.rows, np.full(answers.size, -1), identities(answers)
    handed_out = replace(asked, fields={"id": request.ids, **_texts(asked)})
    by_id = replace(own, fields={"id": own.fields.get("id", [None] * own.size), **_texts(own)})
    for runs, field in (
        ([asked, own], policy.id),
        ([asked, own], None),
        ([handed_out, by_id], "id"),
    ):
        with suppress(GateError):
            cases = match_cases(runs, replace(policy, id=field))
            edited = cases.edits["input"][1] | cases.edits["expected"][1]
            places = np.where(edited, -1, cases.row_of_case[0])[cases.case_of_row[1]]
            found = max(found, places, key=lambda each: len(set(each.tolist()) - {-1}))
        if len(set(found.tolist()) - {-1}) == asked.size:
            break
    rows = defaultdict(list)
    for row in np.flatnonzero(found >= 0).tolist():
        rows[int(found[row])].append(row)
    return rows


def _texts(run: Run) -> dict[str, Column]:
    names = "input", "expected", GRADING, *UNSHUFFLED.values()
    return {name: run.fields[name] for name in names if name in run.fields}


def _scores_of(answers: Run, metric: Metric) -> Floats:
    """Return each row's score on one of the suite's metrics, or NaN."""
    if (found := answers.score_or_field(metric.name)) is None:
        return np.full(answers.size, np.nan)
    name, column = found
    scores, scale = answers.numbers(name, column), metric.scale
    # The bounds of a graded score are only those seen so far.
    slack = 0 if scale.pass_fail else np.inf if scale.kind == "amount" else scale.span / 2
    for row in np.flatnonzero(np.abs(scores - scores.clip(*scale.bounds)) > slack)[:1]:
        finding = f"{quoted(name)} is {scores[row]:g}, which is not on the first run's scale"
        raise GateError(answers.place(int(row)), finding, "score both alike")
    return scores
