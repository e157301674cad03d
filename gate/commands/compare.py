"""Comparing runs."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.sides import (
    as_compared,
    from_python,
    load_judge,
    load_sides,
    named_sides,
    with_history,
)
from gate.commands.writing import write_reports
from gate.errors import GateError, LackingError, NoBaselineError
from gate.model.result import Note, Result
from gate.model.run import Run
from gate.readers import Results
from gate.settings.definition import Given, from_keywords
from gate.settings.parsers import scheme_of
from gate.settings.policy import Policy
from gate.stats.judge import Judge
from gate.suite import Suite, resolve
from gate.suite.variants import one_variant_each
from gate.verdict import MOST_LISTED, judge_alone, judge_suite
from gate.verdict.decision import concluded


def compare(
    baseline: Results | None = None,
    candidate: Results | None = None,
    *more: Results,
    **settings: Any,
) -> Result:
    """Compare candidates with a baseline. Each is a path or a list of row dicts.

    Settings are the command's, with underscores. Bad input raises `GateError`.
    """
    policy, sources = from_python(settings)
    sides = [side for side in (baseline, candidate, *more) if side is not None]

    def sides_under(policy: Policy) -> Sequence[Results]:
        first = [policy.baseline] if baseline is None and sides and policy.baseline else []
        return [*first, *sides] or named_sides(policy)

    result = compare_change(
        sides_under, from_keywords(settings), policy, sources, from_file=baseline is None
    )
    if settings.get("output"):
        write_reports(result, policy, sides)
    return result


def compare_change(
    sides_under: Callable[[Policy], Sequence[Results]],
    given: Sequence[Given],
    policy: Policy,
    sources: Sources,
    most_listed: int = MOST_LISTED,
    is_a_check: bool = False,
    from_file: bool = False,
) -> Result:
    """Compare the sides that a policy gives, which an edited policy may change.

    A baseline that comes `from_file` may be in gate.yaml only since this change.
    """

    def judging(rules: Policy, sources: Sources) -> Result:
        sides = sides_under(replace(rules, baseline=rules.baseline or policy.baseline))
        return compare_sides(sides, rules, sources, most_listed)

    baseline = next(iter(sides_under(policy)), "")
    if from_file and policy.config and not (is_a_check or scheme_of(baseline)[0]):
        from gate.commands.gating import named_the_base

        is_a_check = named_the_base(given, policy, sources)
    return safeguarded(judging, baseline, given, policy, sources, is_a_check)


def safeguarded(
    judging: Callable[[Policy, Sources], Result],
    baseline: Results,
    given: Sequence[Given],
    policy: Policy,
    sources: Sources,
    is_a_check: bool = False,
) -> Result:
    """Add a pull request's safeguards if this `is_a_check` on one, or has its base's baseline."""
    scheme = scheme_of(baseline)[0]
    if is_a_check or scheme == "git" or (scheme and sources.repository.change):
        from gate.commands.gating import gated

        return sources.secrets.hidden_in(gated(judging, given, policy, sources, not scheme))
    return sources.secrets.hidden_in(judging(policy, sources))


def compare_sides(
    sides: Sequence[Results], policy: Policy, sources: Sources, most_listed: int = MOST_LISTED
) -> Result:
    try:
        runs = load_sides(sides, sources)
        comparing = compare_with_base if scheme_of(sides[0])[0] else compare_runs
        return comparing(runs, policy, sources, most_listed)
    except NoBaselineError as absence:
        runs = [sources.load(side, "candidate") for side in sides[1:]]
        return without_baseline(runs, absence, policy)


def compare_with_base(
    runs: Sequence[Run], policy: Policy, sources: Sources, most_listed: int = MOST_LISTED
) -> Result:
    """A change cannot rewrite the base's snapshot, so one that lacks a field is no fault of its."""
    try:
        return compare_runs(runs, policy, sources, most_listed)
    except LackingError as error:
        if error.place != runs[0].source:
            raise
        fix = "It must be written again under this policy, which a stored one is after a merge."
        return without_baseline(
            runs[1:], NoBaselineError(f"The baseline {error.finding}.", fix), policy
        )


def compare_runs(
    runs: Sequence[Run], policy: Policy, sources: Sources, most_listed: int = MOST_LISTED
) -> Result:
    baseline, *candidates = as_compared(runs, policy)
    baseline = with_history(baseline, policy, sources, candidates)
    suite, judge = resolve([baseline, *candidates], policy), load_judge(policy)
    stop = None
    if policy.early_stop:
        from gate.sequential.stopping import verify_stop

        stop = verify_stop(suite, policy)
    if isinstance(stop, Note):
        suite, stop = replace(suite, notes=[stop, *suite.notes]), None
    elif policy.rechecks and not stop:
        return _rechecked(suite, policy, judge, sources, most_listed)
    return judge_suite(suite, policy, judge, stop, most_listed, sources.progress)


def _rechecked(
    suite: Suite, policy: Policy, judge: Judge | None, sources: Sources, most_listed: int
) -> Result:
    from gate.commands.recheck import answer
    from gate.sequential import Session

    if len(suite.cases.runs) > 2:
        raise GateError("recheck", "works with one candidate", "compare each by itself")
    session = Session.after(suite, policy)
    answer(session, session.rechecks(judge), policy, sources)
    result = judge_suite(session.suite, policy, judge, None, most_listed, sources.progress)
    return concluded(replace(result, rechecks=session.spent), policy, *session.notes.values())


def without_baseline(runs: Sequence[Run], absence: NoBaselineError, policy: Policy) -> Result:
    runs = one_variant_each(runs, policy.variant[-len(runs) :], policy) if runs else ()
    note = Note(absence.code, "doubt", absence.finding, absence.fix)
    return judge_alone([resolve([run], policy) for run in runs], policy, note)
