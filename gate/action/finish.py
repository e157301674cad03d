"""The action's last step: write the summary, comment, then exit with the verdict's code."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from gate.action import runner
from gate.action.runner import Handover, annotate
from gate.baselines.storing import after_storing, not_stored
from gate.github.acceptance import how_to_accept
from gate.github.artifacts import BASELINE_FILE, REPORT_FILE, upload_to_gitea
from gate.github.client import ApiError, Client
from gate.github.comment import comment_on_event
from gate.github.companion import relay_reports
from gate.github.event import Event
from gate.model.result import Note, Result
from gate.report import encoded, render
from gate.report.wording.headline import headline
from gate.text import defuse


def finish(environment: Mapping[str, str]) -> int:
    event = Event.read(environment)
    if not environment.get("GATE_FOLDER"):
        assert event  # only a workflow_run event leaves no report
        when = runner.comment_policy(environment).comment or "on-failure"
        for notice in relay_reports(Client.of(event, environment), event, when):
            annotate("warning", notice)
        return 0
    folder = Path(environment["GATE_FOLDER"])
    handover = msgspec.json.decode((folder / runner.HANDOVER_FILE).read_bytes(), type=Handover)
    report, link = folder / "report" / REPORT_FILE, environment.get("GATE_LINK", "")
    result = msgspec.json.decode(report.read_bytes(), type=Result)
    if event and handover.baseline_artifact:
        failure = _failed_upload(event, environment, handover.baseline_artifact, folder)
        result = after_storing(result, failure, handover.is_merged)
        report.write_bytes(encoded(result, "json"))
    runner.write_outputs(environment.get("GITHUB_OUTPUT"), {"verdict": result.verdict})
    if event and event.on_gitea:
        files = sorted(report.parent.iterdir())
        if error := _upload(event, environment, handover.report_artifact, files):
            annotate("notice", f"The report was not uploaded ({error}).")
        elif number := environment.get("GITHUB_RUN_NUMBER"):
            page = f"{event.server_url}/{event.repository}/actions/runs/{number}"
            link = f"{page}/artifacts/{handover.report_artifact}"

    posting = handover.posting
    ending = how_to_accept(result, posting.pull.head) if posting else ""
    summary = "\n".join(filter(None, [render(result, "markdown"), ending]))
    runner.append(environment.get("GITHUB_STEP_SUMMARY"), summary)
    print(defuse(render(result)))
    problem = handover.notice
    if event and posting:
        problem = comment_on_event(Client.of(event, environment), event, result, posting, link)
    if problem:
        annotate("notice", problem)
    for drift in (note for note in result.notes if note.code == "drift"):
        annotate("warning", drift.text)
    if result.exit_code or result.accepted:
        what, why, action = headline(result)
        annotate("error" if result.exit_code else "warning", f"{what}. {why} {action}")
    return result.exit_code


def _failed_upload(
    event: Event, environment: Mapping[str, str], name: str, folder: Path
) -> Note | None:
    if event.on_gitea:
        problem = _upload(event, environment, name, [folder / BASELINE_FILE])
        return not_stored(f"Its upload failed ({problem}).") if problem else None
    if environment.get("GATE_UPLOAD") == "success":
        return None
    fix = (
        "If the storage quota is full, free some and re-run this job. If another job or step "
        "stored under this name, give each its own `comment-id`."
    )
    return not_stored("Its upload failed; the step's log says why.", fix)


def _upload(
    event: Event, environment: Mapping[str, str], name: str, files: list[Path]
) -> ApiError | None:
    try:
        upload_to_gitea(event, environment, name, files, runner.retention_input(environment))
    except ApiError as error:
        return error
    return None
