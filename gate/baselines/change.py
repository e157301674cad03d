"""What a workflow run is testing, and the commit that this is to be compared with.

Several events keep `GITHUB_SHA` on the default branch whatever the job checks out, so the checkouts
have the last word.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from gate.baselines.git import Git
from gate.errors import GateError
from gate.github.client import ApiError, Client
from gate.github.event import BASELINE_EVENTS, Event, dig, holds_merged_work, is_shared
from gate.github.pulls import Pull, pull_of

# For each event that checks out the default branch unless told otherwise, the `ref` to give.
_REFS = {
    "pull_request_target": "${{ github.event.pull_request.head.sha }}",
    "issue_comment": "refs/pull/${{ github.event.issue.number }}/merge",
    "workflow_run": "${{ github.event.workflow_run.head_sha }}",
}


class Change:
    def __init__(self, event: Event, client: Client, environment: Mapping[str, str]) -> None:
        self.event, self.client, self._environment = event, client, environment

    @cached_property
    def checkouts(self) -> list[Git]:
        """This repository's checkouts, or a fork's: here, in the workspace, or one folder down."""
        workspace = Path(self._environment.get("GITHUB_WORKSPACE", "."))
        folders = [Path(), workspace, *(e.parent for e in workspace.glob("*/.git") if e.is_dir())]
        found = (Git(self._environment, each) for each in dict.fromkeys(map(Path.resolve, folders)))
        return [git for git in found if git.head and not self.is_foreign(git)]

    def is_foreign(self, git: Git) -> bool:
        origin = git.text("config", "remote.origin.url").lower().rstrip("/").removesuffix(".git")
        names = self.event.repository, self.event.get("pull_request.head.repo.name") or "/"
        ours = origin.endswith(tuple("/" + name.rpartition("/")[2].lower() for name in names))
        return ":" in origin and not origin.startswith("file:") and not ours

    @cached_property
    def strayed(self) -> str:
        """What a branch's own run checked out in place of its commit, if anything."""
        heads = [git.head for git in self.checkouts] if self.event.branch else []
        return heads[0] if heads and self.event.sha not in heads else ""

    @property
    def store(self) -> str:
        """The action's `store` input, or else a manual run's own input of that name."""
        typed = self._environment.get("GATE_STORE") or self.event.get("inputs.store") or "auto"
        return str(typed).strip().lower()

    @property
    def steered_by(self) -> list[str]:
        """A manual run's inputs, which may have chosen other code, another model or fewer cases."""
        event = self.event
        idle = ("", "none", "false", event.branch.lower(), event.ref.lower(), event.sha)
        given = (event.get("inputs") or {}) if event.name == "workflow_dispatch" else {}
        named = [name for name in given if name != "store" and str(given[name]).lower() not in idle]
        return [] if self.store == "always" else named

    @property
    def is_experiment(self) -> bool:
        return self.event.name == "workflow_dispatch" and bool(self.strayed or self.steered_by)

    @property
    def is_merged(self) -> bool:
        """Whether this is the default branch or a release branch, where it is too late to block."""
        event = self.event
        is_release = event.protected and is_shared(event.branch, event.default_branch)
        holds = is_release or holds_merged_work(event.branch, event.default_branch)
        return holds and not self.is_experiment

    @cached_property
    def pull(self) -> Pull | None:
        commit = self.strayed or self.event.sha
        return None if self.is_merged else pull_of(self.event, self.client, commit)

    @cached_property
    def _tested(self) -> Git | None:
        """The checkout that holds the pull request."""
        assert self.pull
        merges = [self.event.sha] * (self.event.name not in _REFS)
        commits = self.pull.head, *merges
        return next((git for git in self.checkouts if any(map(git.includes, commits))), None)

    def refuse_other_code(self, baseline_is_named: bool) -> None:
        """Stop where the results are likely to be of other code than the pull request's.

        A job that names its baseline's file may have checked out the base to make it.
        """
        name = self.event.name
        if name in _REFS and not self.pull:
            if baseline_is_named and self.event.get("workflow_run.event") in BASELINE_EVENTS:
                return  # as after a deployment, where no pull request gets the verdict
            fix = "give a candidate only where the event is about an open pull request"
            raise GateError(name, "there is no pull request to judge", fix)
        if name in _REFS:
            excused = baseline_is_named and not self.checkouts
        else:
            excused = baseline_is_named or not (self.event.get("pull_request") and self.checkouts)
        if not excused and self.pull and not self._tested:
            found = f"`{self.checkouts[0].head[:7]}`" if self.checkouts else "nothing git can read"
            finding = f"the job checked out {found}, not the pull request's `{self.pull.head[:7]}`"
            fix = f"give actions/checkout `ref: {_REFS[name]}`" if name in _REFS else "remove `ref`"
            raise GateError(name, finding, f"{fix}, or if a newer commit was pushed, run that one")

    @cached_property
    def base_branch(self) -> str:
        event = self.event
        if event.name == "merge_group":
            queued = event.get("merge_group.base_ref") or event.default_branch
            return str(queued).removeprefix("refs/heads/")
        if event.branch:
            return event.branch if self.is_merged else event.default_branch
        return (self._is_about_pull and self.pull and self.pull.base_branch) or event.default_branch

    @property
    def _is_about_pull(self) -> bool:
        return self.event.name in _REFS or bool(self.event.get("pull_request"))

    @property
    def before(self) -> str | None:
        """Where a branch stood before this run's push, or None for a new branch."""
        before: str = self.event.get("before") or self.event.sha
        return before if before.strip("0") else None

    @cached_property
    def base(self) -> str | None:
        event = self.event
        if event.name == "merge_group":
            return event.get("merge_group.base_sha") or None
        if self.is_merged and (self.before or event.branch == event.default_branch):
            return self.before
        if self._is_about_pull and self.pull:
            return self._base_of(self.pull)
        if self.strayed and (found := self._merge_base(event.default_branch, self.strayed)):
            return found
        return self._merge_base(event.default_branch, event.sha)

    def _base_of(self, pull: Pull) -> str:
        """GitHub tests the base plus the PR, and the base that it states can be older."""
        git = self._tested
        if git and git.parents[1:] == [pull.head]:
            return git.parents[0]
        is_test_merge = self.event.name not in _REFS and self.event.sha != pull.head
        if is_test_merge and (not git or git.includes(self.event.sha)):
            try:
                merge = self.client.get(f"/git/commits/{self.event.sha}")
            except ApiError as error:
                if error.status != 404:
                    raise
                return pull.base
            parents = [parent["sha"] for parent in dig(merge, "parents") or ()]
            return parents[0] if parents[1:] == [pull.head] else pull.base
        if git and git.head != pull.head and git.includes(pull.base):  # merged by the job itself
            return pull.base
        return pull.merge_base or self._merge_base(pull.base_branch, pull.head) or pull.base

    def _merge_base(self, branch: str, head: str) -> str | None:
        try:
            compared = self.client.get(f"/compare/{quote(branch)}...{head}", per_page=1)
        except ApiError as error:
            if error.status != 404:
                raise
            compared = None
        if found := dig(compared, "merge_base_commit.sha"):
            return str(found)
        # Gitea does not say, and GitHub does not know a commit that the job made.
        return next((git.fork_point() for git in self.checkouts if git.head == head), None)
