"""A run on the default branch: it becomes the baseline, unless it looks broken."""

from msgspec.structs import replace

from gate.api.comparing import compare_loaded, with_notes, without_baseline
from gate.api.describing import snapshot_of
from gate.api.history import stored_run
from gate.errors import GateError, NoBaselineError, describe
from gate.github.comment import gate_name
from gate.github.event import Event
from gate.model.result import EXIT_CODES, Note, Result
from gate.model.run import Run
from gate.pairing.folding import fold, row_scores
from gate.pairing.identity import match_cases
from gate.pairing.metrics import find_metric, named_metrics
from gate.settings.policy import Policy

_LEAST_KEPT = 0.9


def compare_and_store(runs: list[Run], policy: Policy, event: Event) -> tuple[Result, bytes | None]:
    """The change is already merged, so only a run that cannot be stored fails this step."""
    if len(runs) > 1:
        raise GateError(
            "candidate", "only one run can become the baseline", "join shards with a glob"
        )
    (run,) = runs
    snapshot = snapshot_of(run, policy)
    previous, absence = None, None
    try:
        previous = stored_run(gate_name(policy.comment_id))
        result = compare_loaded([previous, run], policy)
    except NoBaselineError as error:
        absence, result = error, without_baseline(NoBaselineError(error.finding, ""), policy)
    except GateError as error:  # a new dataset must be able to replace the old baseline
        finding = f"The last baseline does not compare: {describe(error, policy.case_text)}."
        result = without_baseline(NoBaselineError(finding, ""), policy)

    counts = {} if run.unfinished else _scored_cases(run, policy)
    refusal = _broken(run, counts)
    # A plain file cannot say that it was cut short. A person can say that it was not.
    if not refusal and event.name != "workflow_dispatch":
        if absence and absence.may_exist:
            refusal = f"It cannot be checked against the last one. {absence.finding}", absence.fix
        elif previous:
            refusal = _shrunken(
                max(scored for scored, _ in counts.values()), previous, result, policy
            )
    if refusal:
        notes = (Note("not-stored", "doubt", *refusal), *result.notes)
        code = EXIT_CODES["inconclusive"]
        return replace(result, verdict="inconclusive", exit_code=code, notes=notes), None
    note = Note("stored", "warning", "This run is now the baseline for pull requests.")
    return replace(with_notes(result, [note]), exit_code=0), snapshot


def _broken(run: Run, counts: dict[str, tuple[int, int]]) -> tuple[str, str] | None:
    if run.unfinished:
        return f"It did not finish: {run.unfinished}.", "Run it again."
    for scored, owed in counts.values():
        if not scored or scored < _LEAST_KEPT * owed:
            return f"Only {scored:,} of its {owed:,} cases have a score.", "Run it again."
    return None


def _shrunken(now: int, previous: Run, result: Result, policy: Policy) -> tuple[str, str] | None:
    fix = "If that is intended, run this workflow by hand (workflow_dispatch) to store it."
    if any(note.code == "part-missing" for note in result.notes):
        return "It lacks a whole task or shard.", fix
    try:
        before = max(scored for scored, _ in _scored_cases(previous, policy).values())
    except GateError:  # the policy now names a field that the old baseline lacks
        before = previous.size
    if now < _LEAST_KEPT * before:
        return f"It scores {now:,} cases where the last scored {before:,}.", fix
    return None


def _scored_cases(run: Run, policy: Policy) -> dict[str, tuple[int, int]]:
    """Return, for each metric, the cases with a score and those that were not skipped."""
    cases, counts = match_cases([run], policy), {}
    for name in named_metrics([run], policy):
        metric = find_metric([run], name, None)
        folded = fold(cases, 0, metric, row_scores(cases, 0, metric))
        counts[metric.name] = (
            int(folded.scored.sum()),
            int((folded.applies & ~folded.skipped).sum()),
        )
    return counts
