"""A run on the default branch becomes the baseline, unless it looks broken."""

from collections.abc import Sequence

from msgspec.structs import replace

from gate.errors import GateError, NoBaselineError
from gate.model.result import EXIT_CODES, Note, Result
from gate.model.run import Run
from gate.settings.policy import Policy
from gate.suite import resolve

_LEAST_KEPT = 0.9


def fault_of(run: Run, policy: Policy) -> str | None:
    """Say what unfits a run to be any baseline."""
    return _fault(run, () if run.unfinished else _scored_and_owed(run, policy))


def _fault(run: Run, counts: Sequence[tuple[int, int]]) -> str | None:
    if run.unfinished:
        return f"did not finish: {run.unfinished}"
    for scored, owed in counts:
        if not scored or scored < _LEAST_KEPT * owed:
            return f"has a score for only {scored:,} of its {owed:,} cases"
    return None


def refusal_to_store(
    run: Run, previous: Run | NoBaselineError, result: Result, policy: Policy, may_shrink: bool
) -> Note | None:
    """Say why a run must not replace the last baseline, if there is one."""
    counts = [] if run.unfinished else _scored_and_owed(run, policy)
    if fault := _fault(run, counts):
        return not_stored(f"It {fault}.")
    if (
        may_shrink
    ):  # a plain file cannot say that it was cut short; a person can say that it was not
        return None
    if isinstance(previous, NoBaselineError):
        text = f"It cannot be checked against the last one. {previous.finding}"
        return not_stored(text, previous.fix) if previous.may_exist else None
    fix = "If that is intended, run this workflow by hand with its input `store: always`."
    if any(note.code == "part-missing" for note in result.notes):
        return not_stored("It lacks a whole task or shard.", fix)
    try:
        before, _ = max(_scored_and_owed(previous, policy))
    except GateError:  # the policy now names a field that the old baseline lacks
        before = previous.size
    if (now := max(counts)[0]) < _LEAST_KEPT * before:
        return not_stored(f"It scores {now:,} cases where the last scored {before:,}.", fix)
    return None


def not_stored(text: str, fix: str = "Run it again.") -> Note:
    return Note("not-stored", "doubt", text, fix)


def after_storing(result: Result, refusal: Note | None, is_merged: bool) -> Result:
    """A run that was to store and did not must fail, or the last baseline would stand in for it.

    A merged change is past blocking, so there nothing else can fail.
    """
    if not refusal:
        stored = Note("stored", "warning", "This run is now the baseline for pull requests.")
        return replace(result.noting(stored), exit_code=0 if is_merged else result.exit_code)
    verdict = "fail" if result.verdict == "fail" and not is_merged else "inconclusive"
    return replace(result.noting(refusal), verdict=verdict, exit_code=EXIT_CODES[verdict])


def _scored_and_owed(run: Run, policy: Policy) -> list[tuple[int, int]]:
    """Return, for each metric, the cases with a score and those that were not skipped."""
    scores = [metric.scores[0] for metric in resolve([run], policy, judging=False).metrics]
    return [(int(each.scored.sum()), int((each.applies & ~each.skipped).sum())) for each in scores]
