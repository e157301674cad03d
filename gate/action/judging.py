"""The action's main step: compare, then write the summary, the outputs and the files to upload.

It leaves the comment and the exit code to `finish`, so that the uploads in between always run.
"""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gate.action.runner import append, comment_policy, given_inputs, log, write_outputs
from gate.baselines import Sources, is_committed
from gate.baselines.git import today
from gate.baselines.storing import storing_note
from gate.commands.compare import compare_runs, compare_sides, without_baseline
from gate.commands.sides import earlier_runs, named_sides
from gate.commands.writing import following, snapshot_of, write_file, write_reports
from gate.errors import GateError, NoBaselineError, describe
from gate.github.artifacts import BASELINE_FILE, BASELINE_PREFIX, REPORT_FILE, REPORT_PREFIX
from gate.github.comment import gate_name
from gate.github.event import Event
from gate.model.remembered import Origin
from gate.model.result import EXIT_CODES, Note, Result
from gate.model.run import Run
from gate.report import render
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.suite import resolve
from gate.suite.variants import one_variant_each
from gate.text import defuse
from gate.verdict.decision import concluded
from gate.verdict.drift import drift_notes

if TYPE_CHECKING:
    from gate.sequential import Session

_UNRELAYED_PREFIX = "paired-gate-uncommented-"  # a report that the companion passes over


def judge(environment: Mapping[str, str]) -> int:
    event = Event.read(environment)
    if event and event.name == "workflow_run" and not environment.get("GATE_CANDIDATE"):
        return 0  # the companion compares nothing; `finish` relays the other run's reports
    policy = None
    try:
        policy = load_policy(given_inputs(environment))
        result, snapshot = _compare(policy, event, Sources(environment, policy, say=log))
        if event and event.attempt > 1:
            text = f"This is attempt {event.attempt} of this run."
            fix = "Re-running until a check passes defeats the statistics."
            result = concluded(result, policy, Note("re-run", "warning", text, fix))
        write_reports(result, policy, ())
    except Exception as error:  # an earlier green comment must not outlive a broken run
        policy, snapshot = policy or comment_policy(environment), None
        note = Note("error", "doubt", describe(error, policy.case_text))
        result = Result(verdict="error", exit_code=EXIT_CODES["error"], notes=(note,))

    folder = Path(tempfile.mkdtemp(prefix="paired-gate-", dir=environment.get("RUNNER_TEMP")))
    write_file(folder / "report" / REPORT_FILE, render(result, "json").encode())
    write_file(folder / "report" / "report.html", render(result, "html").encode())
    if snapshot:
        write_file(folder / BASELINE_FILE, snapshot)
    append(environment.get("GITHUB_STEP_SUMMARY"), render(result, "markdown"))
    print(defuse(render(result)))
    name, uploads = gate_name(policy.comment_id), bool(event and event.has_artifacts)
    prefix = _UNRELAYED_PREFIX if policy.comment == "never" else REPORT_PREFIX
    first = next((check.corrected or check for check in result.checks), None)
    write_outputs(
        environment.get("GITHUB_OUTPUT"),
        {
            "verdict": result.verdict,
            "difference": first.difference if first else "",
            "lower": first.ci[0] if first else "",
            "upper": first.ci[1] if first else "",
            "report": (folder / "report" / REPORT_FILE).as_posix(),
            "folder": folder.as_posix(),
            "report-artifact": prefix + name if uploads else "",
            "baseline-artifact": BASELINE_PREFIX + name if uploads and snapshot else "",
            "name": name,
            "comment": policy.comment or "on-failure",
        },
    )
    return 0


def _compare(policy: Policy, event: Event | None, sources: Sources) -> tuple[Result, bytes | None]:
    """Return the result, and the snapshot to store if this run sets the baseline."""
    if not policy.candidate:
        raise GateError("candidate", "is not set", "give the path of your eval's results")
    # Two columns may be two providers, which are no baseline for each other unless asked.
    if policy.baseline or (len(policy.candidate) == 1 and len(policy.variant) > 1):
        result = compare_sides(named_sides(policy), policy, sources)
        if is_committed(policy.baseline or ""):  # which notes the policy itself
            return result, None
    else:
        runs = [sources.load(path, "candidate") for path in policy.candidate]
        runs = one_variant_each(runs, policy.variant[-1:], policy)
        previous: Run | NoBaselineError
        try:
            previous = sources.repository.stored_run(gate_name(policy.comment_id))
        except NoBaselineError as absence:
            previous = absence
        if isinstance(previous, Run) and previous.history and previous.history.origins[1:]:
            policy = replace(policy, history=())  # named runs only start a stored history
        if event and event.sets_baseline and event.has_artifacts:
            return _compare_and_store(previous, runs, policy, event, sources)
        if isinstance(previous, Run):
            result = compare_runs([previous, *runs], policy, sources)
        else:
            result = without_baseline(runs, previous, policy)
    return concluded(result, policy, *sources.repository.policy_notes(policy)), None


def _compare_and_store(
    previous: Run | NoBaselineError, runs: list[Run], policy: Policy, event: Event, sources: Sources
) -> tuple[Result, bytes | None]:
    if len(runs) > 1:
        raise GateError(
            "candidate", "only one run can become the baseline", "join them with a glob"
        )
    # The change is merged, so no recheck could stop it. But a whole baseline is worth a retry.
    run, retried = _retried(previous, runs[0], policy, sources)
    once = replace(policy, recheck=None, rechecked=None)
    try:
        if isinstance(previous, NoBaselineError):
            raise previous
        result = compare_runs([previous, run], once, sources)
    except NoBaselineError as absence:
        result = without_baseline([run], NoBaselineError(absence.finding, ""), policy)
    except GateError as error:  # a new dataset must be able to replace the old baseline
        finding = f"The last baseline does not compare: {describe(error, policy.case_text)}."
        result = without_baseline([run], NoBaselineError(finding, ""), policy)
    if retried:
        result = concluded(replace(result, rechecks=retried.spent), policy, *retried.notes.values())
    note = storing_note(run, previous, result, policy, event.name == "workflow_dispatch")
    if note.code != "stored":
        return concluded(result, policy, note), None
    stored = _after(previous, run, policy, event, sources)
    drift = drift_notes(resolve([stored], policy, judging=False))
    result = replace(result, notes=tuple(each for each in result.notes if each.code != "drift"))
    return concluded(result, policy, note, *drift), snapshot_of(stored, policy)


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


def _after(
    previous: Run | NoBaselineError, run: Run, policy: Policy, event: Event, sources: Sources
) -> Run:
    """Return main's new run with the last baseline, and all that it remembers, as its history."""
    date = str(event.get("head_commit.timestamp") or today())[:10]
    origin = Origin(event.sha[:12] or None, date)
    earlier = [previous] if isinstance(previous, Run) else []
    earlier += earlier_runs(policy, sources, [run])
    with suppress(GateError):  # cases that cannot be matched start a new history
        return following(run, earlier, origin, policy)
    return following(run, [], origin, policy)
