"""Commenting for a run whose own token could not, such as a fork's.

Everything that run uploaded is untrusted. Only the event's payload says which PR it belongs to.
"""

from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from gate.github.acceptance import with_acceptance
from gate.github.artifacts import REPORT_FILE, REPORT_PREFIX, read_member
from gate.github.client import ApiError, Client
from gate.github.comment import Posting, explain, gate_name, publish, stamp_of
from gate.github.event import Event, workflow_file
from gate.github.pulls import pull_of
from gate.model.result import EXIT_CODES, Note, Result
from gate.report import render

_LARGEST_REPORT = 128 * 2**20
_MOST_REPORTS = 20


def relay_reports(client: Client, event: Event, when: str) -> Iterator[str]:
    """Post each report of the run that just ended. Yield a notice for whatever was not posted."""
    run = event.get("workflow_run")
    if when == "never" or run["event"] != "pull_request" or not _lacked_a_token(event):
        return
    try:
        if (pull := pull_of(event, client, run["head_sha"])) is None:
            yield "No comment was posted: no open pull request has that run's commit as its head."
            return
        workflow = workflow_file(run.get("path"))
        stamp = stamp_of(run["id"], run.get("run_attempt") or 1, pull.head, workflow)
        listed = client.each(f"/actions/runs/{run['id']}/artifacts", "artifacts")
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
            if result.accepted:  # which the fork's run could have made up
                result = with_acceptance(_unaccepted(result), client, pull)
            publish(client, event, result, Posting(gate_name(name), when, pull), stamp, link)
    except ApiError as error:
        yield explain(error)


def _lacked_a_token(event: Event) -> bool:
    """A run from this repository has commented by itself, with more to go on."""
    origin = event.get("workflow_run.head_repository.id")
    return origin not in (event.get("repository.id"), event.get("workflow_run.repository.id"))


def _unaccepted(result: Result) -> Result:
    return replace(result, accepted=UNSET, exit_code=EXIT_CODES[result.verdict])


def _validated(data: bytes) -> Result | None:
    text = "These figures come from the pull request's own run, which its author controls."
    try:
        result = msgspec.json.decode(data, type=Result)
        result = replace(result, notes=(Note("relayed", "info", text), *result.notes))
        render(result, "markdown")  # the right types can still hold impossible figures
    except (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError):
        return None
    return result
