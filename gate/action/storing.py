"""A run on the default branch: it becomes the baseline, unless it looks broken."""

import numpy as np
from msgspec.structs import replace

from gate.api.comparing import compare_loaded, with_notes, without_baseline
from gate.api.describing import snapshot_of
from gate.api.history import stored_run
from gate.errors import GateError, NoBaselineError
from gate.github.comment import gate_name
from gate.github.event import Event
from gate.model.result import EXIT_CODES, Note, Result
from gate.model.run import Run
from gate.pairing.folding import fold, row_scores
from gate.pairing.identity import match_cases
from gate.pairing.metrics import find_metric, named_metrics
from gate.pairing.variants import one_variant_each
from gate.settings.policy import Policy

_MOST_LOST = 0.1


def compare_and_store(runs: list[Run], policy: Policy, event: Event) -> tuple[Result, bytes | None]:
    """The change is already merged, so only a run that cannot be stored fails this step."""
    if len(runs) > 1:
        raise GateError(
            "candidate", "only one run can become the baseline", "join shards with a glob"
        )
    (run,) = one_variant_each(runs, policy.variant)
    snapshot, flaw = snapshot_of(run, policy), _flaw(run, policy)
    previous = None
    try:
        previous = stored_run(gate_name(policy.comment_id))
        result = compare_loaded([previous, run], policy)
    except NoBaselineError as absence:
        result = without_baseline(NoBaselineError(absence.finding, ""), policy)
    except GateError as error:  # a new dataset must be able to replace the old baseline
        result = without_baseline(
            NoBaselineError(f"The last baseline does not compare: {error}.", ""), policy
        )

    fix = "Run it again."
    # A plain file cannot say that it was cut short. A person can say that it was not.
    if not flaw and previous and event.name != "workflow_dispatch":
        fix = "If that is intended, run this workflow by hand (workflow_dispatch) to store it."
        if run.size < (1 - _MOST_LOST) * previous.size:
            flaw = f"it has {run.size:,} results where the last had {previous.size:,}"
        elif any(note.code == "part-missing" for note in result.notes):
            flaw = "it lacks a whole task or shard"
    if flaw:
        note = Note("not-stored", "doubt", f"It looks incomplete: {flaw}.", fix)
        verdict, code = "inconclusive", EXIT_CODES["inconclusive"]
        return replace(result, verdict=verdict, exit_code=code, notes=(note, *result.notes)), None
    note = Note("stored", "warning", "This run is now the baseline for pull requests.")
    return replace(with_notes(result, [note]), exit_code=0), snapshot


def _flaw(run: Run, policy: Policy) -> str | None:
    if run.unfinished:
        return run.unfinished
    cases = match_cases([run], policy)
    for name in named_metrics([run], policy):
        metric = find_metric([run], name, None)
        folded = fold(cases, 0, metric, row_scores(cases, 0, metric))
        owed = folded.applies & ~folded.skipped
        lost = int(np.count_nonzero(owed & ~folded.scored))
        if lost > _MOST_LOST * owed.sum() or not folded.scored.any():
            return f"{lost or cases.count:,} of its {cases.count:,} cases have no score"
    return None
