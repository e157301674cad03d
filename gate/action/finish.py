"""The action's last step: comment, then exit with the verdict's code."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from gate.action.runner import annotate, comment_policy
from gate.github.client import Client
from gate.github.comment import comment_on_event
from gate.github.companion import relay_reports
from gate.model.result import Result
from gate.report.wording.headline import headline


def finish(environment: Mapping[str, str]) -> int:
    client = Client.of(environment)
    if not environment.get("GATE_REPORT"):
        assert client  # only a workflow_run event leaves no report
        for notice in relay_reports(client, comment_policy(environment).comment or "on-failure"):
            annotate("warning", notice)
        return 0
    result = msgspec.json.decode(Path(environment["GATE_REPORT"]).read_bytes(), type=Result)
    name, when, link = (environment.get(f"GATE_{key}", "") for key in ("NAME", "WHEN", "LINK"))
    if client and (problem := comment_on_event(client, result, name, when, link)):
        annotate("notice", problem)
    for drift in (note for note in result.notes if note.code == "drift"):
        annotate("warning", drift.text)
    if result.exit_code:
        what, why, action = headline(result)
        annotate("error", f"{what}. {why} {action}")
    return result.exit_code
