"""A workflow's runs on a branch, at or before a commit, in few requests however busy it is."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote

from msgspec import Struct

from gate.github.client import ApiError, Client
from gate.github.event import BASELINE_EVENTS, dig, workflow_file

_LONGEST_UNPUSHED = timedelta(days=2)
_UNKNOWN_TIME = datetime(9000, 1, 1, tzinfo=UTC)
_MOST_STATUSES = 50  # each costs a request

State = Literal["going", "passed", "failed", "was cancelled"]


class WorkflowRun(Struct, frozen=True):
    id: int  # 0 where only a commit's status tells of it
    workflow: str
    event: str
    branch: str
    commit: str
    state: State
    created: datetime = _UNKNOWN_TIME

    @classmethod
    def of(cls, run: dict[str, Any]) -> "WorkflowRun":
        ended: State = "failed"
        if run.get("conclusion") in ("success", "skipped", "neutral"):
            ended = "passed"
        elif run.get("conclusion") == "cancelled":
            ended = "was cancelled"
        # A fork's runs are listed too, and its branch can be named main.
        forked = dig(run, "head_repository.id") not in (None, dig(run, "repository.id"))
        is_own = run.get("event") in BASELINE_EVENTS and not forked
        return cls(
            int(run["id"]),
            workflow_file(run.get("path")),
            run.get("event") or "",
            (run.get("head_branch") or "") * is_own,
            run.get("head_sha") or "",
            ended if run.get("status") == "completed" else "going",
            _time(run.get("created_at")),
        )


def _time(text: str | None) -> datetime:
    return datetime.fromisoformat(text) if text else _UNKNOWN_TIME


def workflow_run(client: Client, number: int) -> WorkflowRun | None:
    try:
        return WorkflowRun.of(client.get(f"/actions/runs/{number}"))
    except ApiError as error:
        if error.status == 404:  # deleted since it was listed
            return None
        raise


class Shelf:
    """The artifacts of one name. Only the first page is listed, and the rest asked for by run."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        listed, self.is_whole = next(client.pages("/actions/artifacts", "artifacts", name=name))
        self._by_run = self._indexed(listed)
        numbers = [each["id"] for each in listed]
        # GitHub lists the newest first, but does not promise to.
        in_order = numbers == sorted(numbers, reverse=True)
        self._known_from = min(self._by_run, default=0) if in_order or self.is_whole else None

    def _indexed(self, listed: list[dict[str, Any]]) -> dict[int, dict[str, Any]]:
        """Keep each run's newest: a re-run may leave the earlier attempt's."""
        return {
            each["workflow_run"]["id"]: each
            for each in sorted(listed, key=lambda each: each["id"])
            if each.get("name") == self._name and each.get("workflow_run")
        }

    @property
    def made_by(self) -> list[dict[str, Any]]:
        """What the listed artifacts say of their runs, newest first."""
        return [self._by_run[run]["workflow_run"] for run in sorted(self._by_run, reverse=True)]

    def ends_before(self, run: int) -> bool:
        return self.is_whole and run < min(self._by_run, default=run + 1)

    def artifact_of(self, run: int) -> dict[str, Any] | None:
        is_known = self.is_whole or (self._known_from is not None and run >= self._known_from)
        if run in self._by_run or is_known or not run:
            return self._by_run.get(run)
        path = f"/actions/runs/{run}/artifacts"
        return self._indexed(list(self._client.each(path, "artifacts", name=self._name))).get(run)


class Lineage:
    """One commit's ancestors, and the runs on them."""

    def __init__(self, client: Client, base: str) -> None:
        self._client, self._base = client, base
        self._distances: dict[str, int | None] = {base: 0}

    @cached_property
    def _nearest(self) -> tuple[list[dict[str, Any]], bool]:
        commits, is_all = next(self._client.pages("/commits", sha=self._base))
        self._distances |= {each["sha"]: index for index, each in enumerate(commits)}
        return commits, is_all

    @cached_property
    def _made(self) -> datetime:
        return _time(dig(next(iter(self._nearest[0]), None), "commit.committer.date"))

    def _is_near(self, commit: str) -> bool:
        return commit == self._base or any(each["sha"] == commit for each in self._nearest[0])

    def distance(self, commit: str) -> int | None:
        """Return how many commits the base is ahead of this one, or None if it is no ancestor."""
        if commit not in self._distances and not self._is_near(commit) and not self._nearest[1]:
            compared = self._optional(f"/compare/{commit}...{self._base}", per_page=1)
            is_ancestor = dig(compared, "behind_by") == 0
            self._distances[commit] = compared["ahead_by"] if is_ancestor else None
        return self._distances.get(commit)

    def runs(self, workflow: str, branch: str, shelf: Shelf) -> Iterator[WorkflowRun]:
        """Yield runs newest first, from the first on an ancestor. After a rewrite, not all are."""
        try:
            listed = self._listed(workflow, branch, shelf)
            first = next(listed, None)
        except ApiError as error:
            if error.status != 404:
                raise
            yield from self._walked(workflow, branch, shelf)
        else:
            yield from filter(None, [first])
            yield from listed

    def _listed(self, workflow: str, branch: str, shelf: Shelf) -> Iterator[WorkflowRun]:
        query, started = {"branch": branch}, False
        commits = [each.get("head_sha", "") for each in shelf.made_by]
        is_recent = shelf.is_whole or self._base in commits or any(map(self._is_near, commits))
        # An old base may be thousands of runs back, and no ancestor is pushed long after it.
        if not is_recent and self._made < _UNKNOWN_TIME:
            query["created"] = f"<={(self._made + _LONGEST_UNPUSHED).isoformat()}"
        path = f"/actions/workflows/{quote(workflow)}/runs"
        for page in self._client.pages(path, "workflow_runs", **query):
            runs = [run for run in map(WorkflowRun.of, page.items) if run.branch == branch]
            runs.sort(key=lambda run: -run.id)
            runs = runs if started else runs[self._first_ancestor(runs) :]
            started |= bool(runs)
            yield from runs

    def _first_ancestor(self, runs: list[WorkflowRun]) -> int:
        """A branch's runs are on the base's descendants down to some point, then on ancestors."""
        commits = [run.commit for run in runs]
        if self._base in commits:
            return commits.index(self._base)
        for index in (index for index, each in enumerate(commits) if self._is_near(each)):
            return index
        # A run from before the base was made is on no descendant. A later one can be on either.
        times = (run.created > self._made for run in runs)
        first = next((index for index, is_later in enumerate(times) if not is_later), len(runs))
        while first and self.distance(commits[first - 1]) is not None:
            first = commits.index(commits[first - 1])
        return first

    def _walked(self, workflow: str, branch: str, shelf: Shelf) -> Iterator[WorkflowRun]:
        """Gitea lists runs only to a repository's owner, so go by commits and their statuses."""
        for index, commit in enumerate(self._client.each("/commits", sha=self._base)):
            if index >= _MOST_STATUSES and not shelf.made_by:
                return
            self._distances[sha := commit["sha"]] = index
            for each in (each for each in shelf.made_by if each.get("head_sha") == sha):
                run = workflow_run(self._client, each["id"])
                if run and (run.workflow, run.branch) == (workflow, branch):
                    yield run
            if index < _MOST_STATUSES and (state := self._state_of_push(workflow, sha)):
                yield WorkflowRun(0, workflow, "push", branch, sha, state)

    def _state_of_push(self, workflow: str, commit: str) -> State | None:
        statuses = dig(self._optional(f"/commits/{commit}/status"), "statuses") or ()
        said = {
            each.get("status")
            for each in statuses
            if each["context"].endswith("(push)")
            and each["context"].startswith(f"{self._titles.get(workflow) or workflow} / ")
        }
        return "going" if "pending" in said else "failed" if said & {"failure", "error"} else None

    @cached_property
    def _titles(self) -> dict[str, str]:
        listed = self._client.each("/actions/workflows", "workflows")
        return {workflow_file(each["path"]): each["name"] for each in listed}

    def _optional(self, path: str, **query: Any) -> Any:
        try:
            return self._client.get(path, **query)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
