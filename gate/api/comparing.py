"""Comparing runs."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from gate.api.files import write_reports
from gate.api.inputs import as_compared, load_judge, load_sides, named_sides
from gate.errors import NoBaselineError
from gate.model.result import Note, Result
from gate.model.run import Run
from gate.model.types import Progress, no_progress
from gate.readers.load import Results
from gate.settings.definition import from_keywords
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.verdict.compare import MOST_LISTED, compare_runs, exit_code


def compare(
    baseline: Results | None = None,
    candidate: Results | None = None,
    *more: Results,
    **settings: Any,
) -> Result:
    """Compare candidates with a baseline. Each is a path or a list of row dicts.

    Settings are the command's, with underscores. Bad input raises `GateError`.
    """
    policy = load_policy(from_keywords(settings))
    sides = [side for side in (baseline, candidate, *more) if side is not None]
    if baseline is None and sides and policy.baseline:
        sides.insert(0, policy.baseline)
    result = compare_sides(sides or named_sides(policy), policy)
    if settings.get("output"):
        write_reports(result, policy, sides)
    return result


def compare_sides(
    sides: Sequence[Results],
    policy: Policy,
    most_listed: int = MOST_LISTED,
    progress: Progress = no_progress,
) -> Result:
    try:
        result = compare_loaded(load_sides(sides, progress), policy, most_listed, progress)
    except NoBaselineError as absence:
        result = without_baseline(absence, policy)
    if isinstance(sides[0], str) and sides[0].startswith("git:"):
        from gate.api.history import policy_notes

        return with_notes(result, policy_notes(policy))
    return result


def compare_loaded(
    runs: Sequence[Run],
    policy: Policy,
    most_listed: int = MOST_LISTED,
    progress: Progress = no_progress,
) -> Result:
    baseline, *candidates = as_compared(runs, policy)
    judge = load_judge(policy)
    return compare_runs(
        baseline, candidates, policy, judge, most_listed=most_listed, progress=progress
    )


def without_baseline(absence: NoBaselineError, policy: Policy) -> Result:
    note = Note("no-baseline", "doubt", absence.finding, absence.fix)
    return Result(
        verdict="inconclusive", exit_code=exit_code("inconclusive", policy), notes=(note,)
    )


def with_notes(result: Result, notes: Iterable[Note]) -> Result:
    return replace(result, notes=tuple(dict.fromkeys((*result.notes, *notes))))
