"""The action's main step: compare, then write the summary, the outputs and the files to upload.

It leaves the comment and the exit code to `finish`, so that the uploads in between always run.
"""

import os
import tempfile
from pathlib import Path

from gate.action.inputs import comment_policy, given_inputs
from gate.action.storing import compare_and_store
from gate.api.comparing import compare_loaded, compare_sides, with_notes, without_baseline
from gate.api.files import write_file, write_reports
from gate.api.history import policy_notes, stored_run
from gate.api.inputs import load_side, named_sides
from gate.errors import GateError, NoBaselineError, describe
from gate.github.artifacts import BASELINE_FILE, BASELINE_PREFIX, REPORT_FILE, REPORT_PREFIX
from gate.github.comment import gate_name
from gate.github.event import Event
from gate.github.runner import write_outputs, write_summary
from gate.model.result import EXIT_CODES, Note, Result
from gate.pairing.variants import one_variant_each
from gate.report.render import render
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.text import defuse

_UNRELAYED_PREFIX = "paired-gate-uncommented-"  # a report that the companion passes over


def judge() -> int:
    event = Event.read(os.environ)
    if event and event.name == "workflow_run" and not os.environ.get("GATE_CANDIDATE"):
        return 0  # the companion compares nothing; `finish` relays the other run's reports
    policy = None
    try:
        policy = load_policy(given_inputs())
        result, snapshot = _compare(policy, event)
        if event and event.attempt > 1:
            text = f"This is attempt {event.attempt} of this run."
            fix = "Re-running until a check passes defeats the statistics."
            result = with_notes(result, [Note("re-run", "warning", text, fix)])
        write_reports(result, policy, ())
    except Exception as error:  # an earlier green comment must not outlive a broken run
        policy, snapshot = policy or comment_policy(), None
        note = Note("error", "doubt", describe(error, policy.case_text))
        result = Result(verdict="error", exit_code=EXIT_CODES["error"], notes=(note,))

    folder = Path(tempfile.mkdtemp(prefix="paired-gate-", dir=os.environ.get("RUNNER_TEMP")))
    write_file(folder / "report" / REPORT_FILE, render(result, "json").encode())
    write_file(folder / "report" / "report.html", render(result, "html").encode())
    if snapshot:
        write_file(folder / BASELINE_FILE, snapshot)
    write_summary(render(result, "markdown"))
    print(defuse(render(result)))
    name, uploads = gate_name(policy.comment_id), bool(event and event.has_artifacts)
    prefix = _UNRELAYED_PREFIX if policy.comment == "never" else REPORT_PREFIX
    first = next((check.corrected or check for check in result.checks), None)
    write_outputs(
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
        }
    )
    return 0


def _compare(policy: Policy, event: Event | None) -> tuple[Result, bytes | None]:
    """Return the result, and the snapshot to store if this run sets the baseline."""
    if not policy.candidate:
        raise GateError("candidate", "is not set", "give the path of your eval's results")
    if policy.baseline and policy.baseline.startswith("git:"):  # which notes the policy itself
        return compare_sides(named_sides(policy), policy), None
    notes = policy_notes(policy)
    if policy.baseline:
        return with_notes(compare_sides(named_sides(policy), policy), notes), None
    runs = [load_side(path, "candidate") for path in policy.candidate]
    # Two columns may be two providers, which are no baseline for each other unless asked.
    if len(runs) == 1 and len(policy.variant) > 1:
        return with_notes(compare_loaded(runs, policy), notes), None
    runs = one_variant_each(runs, policy.variant[-1:])
    if event and event.sets_baseline and event.has_artifacts:
        return compare_and_store(runs, policy, event)
    try:
        result = compare_loaded([stored_run(gate_name(policy.comment_id)), *runs], policy)
    except NoBaselineError as absence:
        result = without_baseline(absence, policy)
    return with_notes(result, notes), None
