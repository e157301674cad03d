"""A branch's own run: comparing it with the last baseline, and making the next one of it."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from gate.baselines import Sources
from gate.baselines.change import Change
from gate.baselines.git import today
from gate.baselines.storing import not_stored, refusal_to_store
from gate.commands.compare import compare_runs, without_baseline
from gate.commands.sides import earlier_runs
from gate.commands.writing import following, snapshot_of
from gate.errors import GateError, NoBaselineError, describe
from gate.github.event import is_shared
from gate.model.remembered import Origin
from gate.model.result import Note, Result
from gate.model.run import Run
from gate.settings.policy import Policy
from gate.suite import resolve
from gate.text import listed
from gate.verdict.decision import concluded
from gate.verdict.drift import drift_notes

if TYPE_CHECKING:
    from gate.sequential import Session


class Sides(NamedTuple):
    previous: Run | NoBaselineError
    runs: list[Run]
    policy: Policy


def wants_storing(change: Change) -> bool:
    event, store = change.event, change.store
    is_wanted = (
        is_shared(event.branch, event.default_branch) or event.protected or store == "always"
    )
    is_possible = bool(event.branch) and event.has_artifacts and not change.is_experiment
    return is_wanted and is_possible and store != "never"


def other_code(change: Change) -> Note | None:
    """Say why a branch's run may not be of that branch as it is."""
    if change.strayed:
        text = (
            f"The job checked out `{change.strayed[:7]}`, not the run's `{change.event.sha[:7]}`."
        )
        return not_stored(text, "Only a run that gives actions/checkout no `ref` is stored.")
    if change.steered_by:
        text = (
            f"It was started with {listed(change.steered_by, 3)}, which may have changed what ran."
        )
        return not_stored(text, "To store it anyway, run it with `store: always`.")
    return None


def compare_with_last(sides: Sides, sources: Sources) -> tuple[Result, Run]:
    """No recheck could stop a merged change. But a whole baseline is worth a retry."""
    previous, (first, *_), policy = sides
    run, retried = _retried(previous, first, policy, sources)
    try:
        if isinstance(previous, NoBaselineError):
            raise previous
        once = replace(policy, recheck=None, rechecked=None)
        result = compare_runs([previous, run], once, sources)
    except NoBaselineError as absence:
        result = without_baseline([run], NoBaselineError(absence.finding, ""), policy)
    except GateError as error:  # a new dataset must be able to replace the old baseline
        finding = f"The last baseline does not compare: {describe(error, policy.case_text)}."
        result = without_baseline([run], NoBaselineError(finding, ""), policy)
    if retried:
        result = concluded(replace(result, rechecks=retried.spent), policy, *retried.notes.values())
    return result, run


def renewed(
    sides: Sides, result: Result, change: Change, sources: Sources
) -> tuple[Result, bytes | Note]:
    """Return the result with the new baseline's drift, and its snapshot or why there is none."""
    previous, (run, *more), policy = sides
    if more:
        fix = "join them with a glob"
        raise GateError("candidate", "only one run can become the baseline", fix)
    may_shrink = change.store == "always"
    if refusal := other_code(change) or refusal_to_store(run, previous, result, policy, may_shrink):
        return result, refusal
    event = change.event
    origin = Origin(event.sha[:12] or None, str(event.get("head_commit.timestamp") or today())[:10])
    earlier = [previous] if isinstance(previous, Run) else []
    earlier += earlier_runs(policy, sources, [run])
    try:
        stored = following(run, earlier, origin, policy)
    except GateError:  # cases that cannot be matched start a new history
        stored = following(run, [], origin, policy)
    drift = drift_notes(resolve([stored], policy, judging=False))
    result = replace(result, notes=tuple(each for each in result.notes if each.code != "drift"))
    return result.noting(*drift), snapshot_of(stored, policy, sources.secrets)


def _retried(
    previous: Run | NoBaselineError, run: Run, policy: Policy, sources: Sources
) -> tuple[Run, "Session | None"]:
    if not policy.recheck:
        return run, None
    from gate.commands.recheck import answer
    from gate.sequential import Session

    session = Session(run, policy)
    session.record(run)
    if isinstance(previous, Run):
        with suppress(GateError):  # the last baseline says which cases are absent, if it compares
            session.record(run, previous)
    answer(session, session.retries(), policy, sources)
    return session.suite.cases.runs[1], session
