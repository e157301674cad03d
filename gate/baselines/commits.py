"""The commit that a change is compared with, and files as they are there."""

import base64
import os.path
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from gate.baselines.git import Git
from gate.errors import NoBaselineError
from gate.github.client import ApiError, Client
from gate.github.event import dig


class Base:
    def __init__(self, client: Client | None, environment: Mapping[str, str]) -> None:
        """Take the API's client, or None outside GitHub Actions, and git's environment."""
        self._client, self._git = client, Git(environment)
        self._workspace = environment.get("GITHUB_WORKSPACE", ".")

    @cached_property
    def commit(self) -> str:
        found = self._from_event(self._client) if self._client else self._local_merge_base()
        if not found:
            fix = "Run the gate in a git checkout that has the default branch, or can fetch it."
            raise NoBaselineError("The base commit could not be found.", fix)
        return found

    def file(self, path: str) -> bytes | None:
        """Return a file as it is at the base commit, or None if it is not there."""
        top = self._git.text("rev-parse", "--show-toplevel") or self._workspace
        # The path is taken as typed: following a link would let a PR choose another file.
        inside = Path(os.path.relpath(Path.cwd().resolve() / path, Path(top).resolve())).as_posix()
        if self._git.output("cat-file", "-e", self.commit) is not None or not self._client:
            return self._git.output("cat-file", "blob", f"{self.commit}:{inside}")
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
            if self._git.text("rev-parse", "HEAD") == event.head_sha:
                return (
                    _merge_base(
                        client, event.get("pull_request.base.ref") or stated, event.head_sha
                    )
                    or stated
                )
            parents = self._parents_of_head()
            if parents[1:] != [event.head_sha] and event.name == "pull_request":
                merge = client.get(f"/git/commits/{event.sha}")
                parents = [parent["sha"] for parent in dig(merge, "parents") or ()]
        except ApiError as error:
            if error.status != 404:  # a host that has no test merge, such as Gitea
                raise
            return stated
        return parents[0] if parents[1:] == [event.head_sha] else stated

    def _parents_of_head(self) -> list[str]:
        """Read them from the commit itself, since a shallow clone hides them from rev-parse."""
        header = self._git.text("cat-file", "commit", "HEAD").partition("\n\n")[0]
        return [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]

    def _local_merge_base(self) -> str | None:
        """Find where HEAD left the default branch, fetching history that a shallow clone lacks."""
        shallow = self._git.text("rev-parse", "--is-shallow-repository") == "true"

        def with_first_of(*branches: str) -> str | None:
            return next(
                filter(None, (self._git.text("merge-base", "HEAD", b) for b in branches)), None
            )

        # A shallow clone of one branch points origin/HEAD at that branch, whichever it is.
        if found := with_first_of(*["origin/HEAD"] * (not shallow), "origin/main", "origin/master"):
            return found
        fetch = ("fetch", "--no-tags", *["--unshallow"] * shallow, "origin", "HEAD")
        if self._git.output("remote", "get-url", "origin") and self._git.output(*fetch) is not None:
            return with_first_of("FETCH_HEAD")
        return with_first_of("main", "master")


def _merge_base(client: Client, base: str, head: str) -> str | None:
    compared = client.get(f"/compare/{quote(base)}...{head}", per_page=1)
    return dig(compared, "merge_base_commit.sha") or None
