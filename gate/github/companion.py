"""Commenting for a run whose own token could not, such as a fork's.

Everything that run uploaded is untrusted. Only the event's payload says which PR it belongs to.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace

from gate.github.artifacts import REPORT_FILE, REPORT_PREFIX, read_member
from gate.github.client import ApiError, Client
from gate.github.comment import Stamp, explain, gate_name, publish
from gate.github.event import dig
from gate.model.result import Note, Result
from gate.report import render

_LARGEST_REPORT = 128 * 2**20
_MOST_REPORTS = 20


def relay_reports(client: Client, when: str) -> Iterator[str]:
    """Post each report of the run that just ended. Yield a notice for whatever was not posted."""
    event = client.event
    run = event.get("workflow_run")
    if when == "never" or run["event"] != "pull_request":
        return
    try:
        number = _pull_of(client, run)
        if number is None:
            yield "No comment was posted: no open pull request has that run's commit as its head."
            return
        stamp = Stamp(run["id"], run.get("run_attempt") or 1, run["head_sha"])
        listed = client.pages(f"/actions/runs/{run['id']}/artifacts", "artifacts")
        reports = {  # after a re-run, the newest of each name
            each["name"].removeprefix(REPORT_PREFIX): each
            for each in sorted(listed, key=lambda each: each["id"])
            if each["name"].startswith(REPORT_PREFIX) and not each.get("expired")
        }
        if not reports:
            yield "No comment was posted: that run uploaded no report for commenting."
        for name, artifact in islice(reports.items(), _MOST_REPORTS):
            result = _validated(read_member(client, artifact, REPORT_FILE, _LARGEST_REPORT))
            if result is None:
                yield "No comment was posted for an uploaded report that is not valid."
                continue
            link = f"{event.server_url}/{event.repository}/actions/runs/{run['id']}"
            publish(client, number, result, gate_name(name), when, stamp, link)
    except ApiError as error:
        yield explain(error)


def _pull_of(client: Client, run: dict[str, Any]) -> int | None:
    # The payload's own list of pull requests is empty for forks.
    head = f"{dig(run, 'head_repository.owner.login')}:{run['head_branch']}"
    for pull in client.pages("/pulls", head=head, state="open"):
        same_repository = dig(pull, "head.repo.id") == dig(run, "head_repository.id")
        if same_repository and dig(pull, "head.sha") == run["head_sha"]:
            return int(pull["number"])
    return None


def _validated(data: bytes) -> Result | None:
    text = "These figures come from the pull request's own run, which its author controls."
    try:
        result = msgspec.json.decode(data, type=Result)
        result = replace(result, notes=(Note("relayed", "info", text), *result.notes))
        render(result, "markdown")  # the right types can still hold impossible figures
    except (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError):
        return None
    return result
