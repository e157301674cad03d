"""The commit that a change is compared with, and files as they are there."""

import base64
import os
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from gate.errors import NoBaselineError
from gate.github.client import ApiError, Client
from gate.github.event import dig
from gate.github.git import git, git_text, local_merge_base, parents_of


class Base:
    def __init__(self, client: Client | None) -> None:
        """Take the API's client, or None outside GitHub Actions."""
        self._client = client

    @cached_property
    def commit(self) -> str:
        found = self._from_event(self._client) if self._client else local_merge_base()
        if not found:
            fix = "Run the gate in a git checkout that has the default branch, or can fetch it."
            raise NoBaselineError("The base commit could not be found.", fix)
        return found

    def file(self, path: str) -> bytes | None:
        """Return a file as it is at the base commit, or None if it is not there."""
        top = git_text("rev-parse", "--show-toplevel") or os.environ.get("GITHUB_WORKSPACE", ".")
        # The path is taken as typed: following a link would let a PR choose another file.
        inside = Path(os.path.relpath(Path.cwd().resolve() / path, Path(top).resolve())).as_posix()
        if git("cat-file", "-e", self.commit) is not None or not self._client:
            return git("cat-file", "blob", f"{self.commit}:{inside}")
        try:
            entry = self._client.get(f"/contents/{quote(inside)}", ref=self.commit)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        if dig(entry, "type") != "file":
            return None
        if not entry.get("content") and entry.get("size"):  # left out above 1 MB
            entry = self._client.get(f"/git/blobs/{entry['sha']}")
        return base64.b64decode(entry["content"])

    def _from_event(self, client: Client) -> str | None:
        event = client.event
        if event.name == "merge_group":
            return event.get("merge_group.base_sha") or None
        if event.sets_baseline:
            before = event.get("before")  # forty zeros for a new branch; absent on a manual run
            return (before if before.strip("0") else None) if before else event.sha
        stated: str | None = event.get("pull_request.base.sha")
        if not stated:
            return _merge_base(client, event.default_branch, event.sha)
        # GitHub tests the base plus the PR, and the payload's base can be older than that base.
        try:
            if git_text("rev-parse", "HEAD") == event.head_sha:
                return (
                    _merge_base(
                        client, event.get("pull_request.base.ref") or stated, event.head_sha
                    )
                    or stated
                )
            parents = parents_of("HEAD")
            if parents[1:] != [event.head_sha] and event.name == "pull_request":
                merge = client.get(f"/git/commits/{event.sha}")
                parents = [parent["sha"] for parent in dig(merge, "parents") or ()]
        except ApiError as error:
            if error.status != 404:  # a host that has no test merge, such as Gitea
                raise
            return stated
        return parents[0] if parents[1:] == [event.head_sha] else stated


def _merge_base(client: Client, base: str, head: str) -> str | None:
    compared = client.get(f"/compare/{quote(base)}...{head}", per_page=1)
    return dig(compared, "merge_base_commit.sha") or None
