"""The pull request that a workflow run is about."""

import re
from typing import Any

from msgspec import Struct

from gate.github.client import Client
from gate.github.event import Event, dig


class Pull(Struct, frozen=True):
    number: int
    head: str
    base_branch: str = ""
    base: str = ""  # as the host last noted it, which can be older than what was tested
    merge_base: str = ""  # only Gitea says

    @classmethod
    def of(cls, pull: dict[str, Any]) -> "Pull":
        paths = ("head.sha", "base.ref", "base.sha", "merge_base")
        return cls(int(pull["number"]), *(dig(pull, path) or "" for path in paths))


def pull_of(event: Event, client: Client, commit: str) -> Pull | None:
    """Return the event's pull request, or else the open one whose head is this commit."""
    if event.get("pull_request.number"):
        return Pull.of(event.get("pull_request"))
    if event.name == "workflow_run":
        return _of_run(client, event.get("workflow_run"))
    if queued := re.search(r"/pr-(\d+)-[0-9a-f]+$", event.get("merge_group.head_ref") or ""):
        return Pull.of(client.get(f"/pulls/{queued[1]}"))
    if event.name == "issue_comment":
        is_pull = event.get("issue.pull_request")
        return Pull.of(client.get(f"/pulls/{int(event.get('issue.number'))}")) if is_pull else None
    for pull in client.each(f"/commits/{commit}/pulls"):
        if pull.get("state") == "open" and dig(pull, "head.sha") == commit:
            return Pull.of(pull)
    return None


def _of_run(client: Client, run: dict[str, Any]) -> Pull | None:
    if run["event"] != "pull_request":
        return None
    # The payload's own list of pull requests is empty for forks.
    head = f"{dig(run, 'head_repository.owner.login')}:{run['head_branch']}"
    for pull in client.each("/pulls", head=head, state="open"):
        same_repository = dig(pull, "head.repo.id") == dig(run, "head_repository.id")
        if same_repository and dig(pull, "head.sha") == run["head_sha"]:
            return Pull.of(pull)
    return None
