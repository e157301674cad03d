"""The action's main step: compare, then write the outputs and the files to upload.

It leaves the summary, the comment and the exit code to `finish`, which knows how the uploads went.
"""

import os.path
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gate.action import runner
from gate.action.renewing import Sides, compare_with_last, other_code, renewed, wants_storing
from gate.baselines import Sources
from gate.baselines.change import Change
from gate.baselines.repository import stored_name
from gate.baselines.storing import after_storing
from gate.commands.compare import compare_sides, compare_with_base, without_baseline
from gate.commands.gating import gated
from gate.commands.sides import named_sides
from gate.commands.writing import write_file, write_reports
from gate.errors import GateError, NoBaselineError, describe
from gate.github.artifacts import BASELINE_FILE, BASELINE_PREFIX, REPORT_FILE, REPORT_PREFIX
from gate.github.client import ApiError
from gate.github.comment import Posting, explain, gate_name
from gate.github.event import Event
from gate.model.result import EXIT_CODES, Note, Result
from gate.model.run import Run
from gate.report import encoded
from gate.settings.definition import Given
from gate.settings.load import load_policy
from gate.settings.parsers import scheme_of
from gate.settings.policy import Policy
from gate.suite.variants import one_variant_each

_UNRELAYED_PREFIX = "paired-gate-uncommented-"  # a report that the companion passes over


def judge(environment: Mapping[str, str]) -> int:
    event, policy = Event.read(environment), runner.comment_policy(environment)
    has_results = environment.get("GATE_CANDIDATE") or any(map(os.path.exists, policy.candidate))
    if event and event.name == "workflow_run" and not has_results:
        return 0  # the companion compares nothing; `finish` relays the other run's reports
    given = runner.given_inputs(environment)
    if (name := runner.name_in_matrix(environment, policy.comment_id)) != policy.comment_id:
        given = [each for each in given if each.key != "comment-id"]
        given.append(Given("comment-id", name, "matrix"))
        policy = replace(policy, comment_id=name)
    sources = Sources(environment, policy, say=runner.log)
    change, snapshot = sources.repository.change, None
    try:
        policy = load_policy(given)
        runner.retention_input(environment)
        result, snapshot = _compare(given, policy, sources.under(policy))
        if event and event.attempt > 1 and not result.accepted:
            text = f"This is attempt {event.attempt} of this run."
            fix = "Re-running until a check passes defeats the statistics."
            result = result.noting(Note("re-run", "warning", text, fix))
        result = sources.secrets.hidden_in(result)
        write_reports(result, policy, ())
    except Exception as error:  # an earlier green comment must not outlive a broken run
        note = Note("error", "doubt", sources.secrets.masked(describe(error, policy.case_text)))
        result = Result(verdict="error", exit_code=EXIT_CODES["error"], notes=(note,))
        snapshot = None
    _hand_over(result, snapshot, policy, change, environment)
    return 0


def _hand_over(
    result: Result,
    snapshot: bytes | None,
    policy: Policy,
    change: Change | None,
    environment: Mapping[str, str],
) -> None:
    folder = Path(tempfile.mkdtemp(prefix="paired-gate-", dir=environment.get("RUNNER_TEMP")))
    write_file(folder / "report" / REPORT_FILE, encoded(result, "json"))
    write_file(folder / "report" / "report.html", encoded(result, "html"))
    if snapshot:
        write_file(folder / BASELINE_FILE, snapshot)
    name, posting, notice = gate_name(policy.comment_id), None, None
    try:
        if change and change.pull:
            when = policy.comment or "on-failure"
            posting = Posting(name, when, change.pull, environment.get("GATE_MATRIX", ""))
    except ApiError as error:
        notice = None if policy.comment == "never" else explain(error)
    report = (_UNRELAYED_PREFIX if policy.comment == "never" else REPORT_PREFIX) + name
    baseline = BASELINE_PREFIX + name if snapshot else ""
    handover = runner.Handover(posting, notice, report, baseline, bool(change and change.is_merged))
    write_file(folder / runner.HANDOVER_FILE, msgspec.json.encode(handover))
    by_step = bool(change and change.event.has_artifacts and not change.event.on_gitea)
    first = next((check.corrected or check for check in result.checks), None)
    runner.write_outputs(
        environment.get("GITHUB_OUTPUT"),
        {
            "difference": first.difference if first else "",
            "lower": first.ci[0] if first else "",
            "upper": first.ci[1] if first else "",
            "report": (folder / "report" / REPORT_FILE).as_posix(),
            "folder": folder.as_posix(),
            "report-artifact": report * by_step,
            "baseline-artifact": baseline * by_step,
        },
    )


def _compare(
    given: Sequence[Given], policy: Policy, sources: Sources
) -> tuple[Result, bytes | None]:
    """Return the result, and the snapshot to store if this run sets a baseline."""
    if not policy.candidate:
        raise GateError("candidate", "is not set", "give the path of your eval's results")
    change, is_own = sources.repository.change, _has_own_baseline(policy, sources)
    if runner.store_input(sources.environment) == "always" and not is_own:
        raise GateError("store", "is always, but the baseline is named", "leave one of them out")
    if not (change and is_own and wants_storing(change)):
        is_named = not is_own and not scheme_of(policy.baseline)[0]
        result = gated(_judging, given, policy, sources, is_named)
        if change and is_own and change.store != "never" and (why := other_code(change)):
            result = result.noting(replace(why, level="warning", text=f"Not stored. {why.text}"))
        return result, None
    sides = _sides(policy, sources, sources.repository.last_stored)
    result, run = compare_with_last(sides, sources)
    result, stored = renewed(sides._replace(runs=[run, *sides.runs[1:]]), result, change, sources)
    if not change.is_merged:  # its own last run says what to store, and main what to block
        result = gated(_judging, given, policy, sources, False)
    if isinstance(stored, Note):
        return after_storing(result, stored, change.is_merged), None
    return replace(result, exit_code=0) if change.is_merged else result, stored


def _has_own_baseline(policy: Policy, sources: Sources) -> bool:
    """Whether the baseline is the one that this gate stores."""
    if not policy.baseline:
        # Two columns may be two providers, which are no baseline for each other unless asked.
        return not policy.preference and (len(policy.candidate) > 1 or len(policy.variant) < 2)
    scheme, named = scheme_of(policy.baseline)
    workflow, name = stored_name(named, policy)
    if scheme != "stored" or name != gate_name(policy.comment_id):
        return False
    return (
        not (workflow and sources.repository.change) or workflow == sources.repository.own_workflow
    )


def _judging(policy: Policy, sources: Sources) -> Result:
    if not _has_own_baseline(policy, sources):
        return compare_sides(named_sides(policy), policy, sources)
    previous, runs, policy = _sides(policy, sources, partial(sources.repository.stored_run, ""))
    if isinstance(previous, NoBaselineError):
        return without_baseline(runs, previous, policy)
    return compare_with_base([previous, *runs], policy, sources)


def _sides(policy: Policy, sources: Sources, load: Callable[[Policy], Run]) -> Sides:
    runs = [sources.load(path, "candidate") for path in policy.candidate]
    runs = one_variant_each(runs, policy.variant[-1:], policy)
    try:
        previous = load(policy)
    except NoBaselineError as absence:
        return Sides(absence, runs, policy)
    if previous.history and previous.history.origins[1:]:
        policy = replace(policy, history=())  # named runs only start a stored history
    return Sides(previous, runs, policy)
