"""A run on the default branch becomes the baseline, unless it looks broken."""

from gate.errors import GateError, NoBaselineError
from gate.model.result import Note, Result
from gate.model.run import Run
from gate.settings.policy import Policy
from gate.suite import resolve

_LEAST_KEPT = 0.9


def fault_of(run: Run, policy: Policy) -> str | None:
    """Say what unfits a run to be any baseline."""
    if run.unfinished:
        return f"did not finish: {run.unfinished}"
    for scored, owed in _scored_and_owed(run, policy):
        if not scored or scored < _LEAST_KEPT * owed:
            return f"has a score for only {scored:,} of its {owed:,} cases"
    return None


def storing_note(
    run: Run, previous: Run | NoBaselineError, result: Result, policy: Policy, by_hand: bool
) -> Note:
    """Return a note whose code is `stored` or `not-stored`, given the last baseline if any."""

    def refused(text: str, fix: str = "Run it again.") -> Note:
        return Note("not-stored", "doubt", text, fix)

    if fault := fault_of(run, policy):
        return refused(f"It {fault}.")
    stored = Note("stored", "warning", "This run is now the baseline for pull requests.")
    if by_hand:  # a plain file cannot say that it was cut short; a person can say that it was not
        return stored
    if isinstance(previous, NoBaselineError):
        text = f"It cannot be checked against the last one. {previous.finding}"
        return refused(text, previous.fix) if previous.may_exist else stored
    fix = "If that is intended, run this workflow by hand (workflow_dispatch) to store it."
    if any(note.code == "part-missing" for note in result.notes):
        return refused("It lacks a whole task or shard.", fix)
    try:
        before, _ = max(_scored_and_owed(previous, policy))
    except GateError:  # the policy now names a field that the old baseline lacks
        before = previous.size
    if (now := max(_scored_and_owed(run, policy))[0]) < _LEAST_KEPT * before:
        return refused(f"It scores {now:,} cases where the last scored {before:,}.", fix)
    return stored


def _scored_and_owed(run: Run, policy: Policy) -> list[tuple[int, int]]:
    """Return, for each metric, the cases with a score and those that were not skipped."""
    scores = [metric.scores[0] for metric in resolve([run], policy, judging=False).metrics]
    return [(int(each.scored.sum()), int((each.applies & ~each.skipped).sum())) for each in scores]
