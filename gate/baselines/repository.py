"""What the base commit holds: a committed or stored baseline, and any file as it was."""

import base64
import os.path
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from gate.baselines import clone
from gate.baselines.change import Change
from gate.baselines.git import Git, checkout_holding
from gate.baselines.stored import Stored, Wanted, stored_baseline
from gate.errors import NoBaselineError
from gate.github.client import ApiError, Client
from gate.github.comment import gate_name
from gate.github.event import Event, dig
from gate.github.workflow_runs import workflow_run
from gate.model.result import Note
from gate.model.run import Run
from gate.readers import load_bytes
from gate.settings.policy import Policy
from gate.text import counted, quoted

_PATIENCE = 120
_GIVE_CONTENTS = "Give the job `contents: read`."
_GIVE_TOKEN = "Give the step `GITHUB_TOKEN: ${{ github.token }}` under `env`."


class Repository:
    def __init__(self, environment: Mapping[str, str], say: Callable[[str], None]) -> None:
        self._environment, self._say = environment, say
        event = Event.read(environment)
        self.change: Change | None = None  # outside GitHub Actions there is none
        if event:
            self.change = Change(event, Client.of(event, environment, _PATIENCE), environment)
        self._fetched: dict[tuple[str, str], Stored] = {}

    def _base_for(self, git: Git) -> str:
        if not (found := self.change.base if self.change else git.fork_point()):
            fix = "Run the gate in a git checkout that has the default branch, or can fetch it."
            raise NoBaselineError("The base commit could not be found.", fix)
        return found

    def _located(self, path: str) -> tuple[Git, str]:
        """Return a path's checkout and its name there, as typed: a PR could redirect a link."""
        whole, here = Path(os.path.normpath(Path.cwd() / path)), Git(self._environment)
        git = here if here.top and whole.is_relative_to(here.top) else None
        inner = checkout_holding(whole, self._environment)
        if inner.top and whole.is_relative_to(inner.top) and (inner.top / ".git").is_dir():
            git = inner  # a checkout in a subfolder
        top = (git or here).top or Path(self._environment.get("GITHUB_WORKSPACE", ".")).resolve()
        return git or here, Path(os.path.relpath(whole, top)).as_posix()

    def holds(self, path: str) -> bool:
        """Whether a path is this repository's, and so something that a change could edit."""
        git, inside = self._located(path)
        return not inside.startswith("../") and not (self.change and self.change.is_foreign(git))

    def file_as_tested(self, path: str) -> bytes | None:
        """Return a file as the change has it. A workflow's job may have rewritten it since."""
        git, inside = self._located(path)
        if self.change and git.head:
            return git.file(git.head, inside)
        if Path(path).is_file():
            return Path(path).read_bytes()
        if not self.change:
            return None
        with _fetching(_GIVE_CONTENTS):  # a job with no checkout
            return _through_api(self.change.client, self.change.event.sha, inside)

    def file_at_base(self, path: str) -> tuple[bytes | None, str]:
        """Return a file as it is at the base commit (None if it is not there), and that commit."""
        git, inside = self._located(path)
        client = self.change and self.change.client
        with _fetching(_GIVE_CONTENTS if client and client.has_token else _GIVE_TOKEN):
            commit = self._base_for(git)
            if inside.startswith("../"):
                return None, commit
            if client and not (client.has_token or git.has(commit)):
                git.output("fetch", "--no-tags", "--depth=1", "origin", commit)
                if not git.has(commit):  # then a private repository hides even its commits
                    client.get(f"/git/commits/{commit}")
            if not client or git.has(commit):
                return git.file(commit, inside), commit
            return _through_api(client, commit, inside), commit

    def committed_run(self, path: str, rows: str | None) -> Run:
        data, commit = self.file_at_base(path)
        if data is None:
            finding = f"{quoted(path)} is not a file at the base commit, `{commit[:7]}`."
            raise NoBaselineError(finding, "Write it with `gate snapshot`, and merge it first.")
        return self._placed(load_bytes(data, f"{path} at commit {commit[:7]}", rows), None)

    def stored_run(self, named: str, policy: Policy) -> Run:
        """Load `stored:NAME`, where NAME is a gate's `comment-id`, a workflow's file, or both."""
        workflow, name = stored_name(named, policy)
        if (workflow, name) not in self._fetched:
            fetch: Callable[[str, str, float], Stored]
            fetch = self._in_workflow if self.change else self._in_clone
            self._fetched[workflow, name] = fetch(workflow, name, policy.baseline_wait)
        stored = self._fetched[workflow, name]
        run = replace(_run_of(stored), allows_subsets=not self.change)
        return self._placed(run, stored.run.branch)

    def last_stored(self, policy: Policy) -> Run:
        """Load what this branch's run would replace, whatever has failed since."""
        assert self.change
        return _run_of(self._in_workflow("", gate_name(policy.comment_id), 0, to_replace=True))

    def _placed(self, run: Run, branch: str | None) -> Run:
        """Name the baseline's branch where the change is not for the default one."""
        change = self.change
        if not change or change.base_branch == change.event.default_branch:
            return run
        return replace(run, branch=branch or change.base_branch)

    @cached_property
    def own_workflow(self) -> str:
        assert self.change
        event, client = self.change.event, self.change.client
        run = None if event.workflow else workflow_run(client, event.run_id)
        return run.workflow if run else event.workflow

    def _in_workflow(
        self, workflow: str, name: str, seconds: float, to_replace: bool = False
    ) -> Stored:
        change = self.change
        assert change
        if not change.event.has_artifacts:
            finding = "Stored baselines need an artifact service, which this server lacks."
            raise NoBaselineError(finding, "Commit a snapshot, and set `baseline: git:PATH`.")
        with _fetching("Give the job `actions: read` and `contents: read`."):
            wanted = Wanted(
                name=name,
                workflow=workflow or self.own_workflow,
                commit=(to_replace and change.before) or self._base_for(Git(self._environment)),
                branch=change.event.branch if to_replace else change.base_branch,
                default_branch=change.event.default_branch,
                own_run=change.event.run_id,
                exact=not (to_replace or change.is_merged),
            )
            return stored_baseline(change.client, wanted, seconds, self._say)

    def _in_clone(self, workflow: str, name: str, seconds: float) -> Stored:
        git, environment = Git(self._environment), self._environment
        place, commit = clone.origin_of(git, environment), self._base_for(git)

        def fetch() -> Stored:
            client = clone.connect(*place, environment, _PATIENCE)
            with _fetching("Use a token that can read this repository's Actions."):
                branch = dig(client.get(""), "default_branch") or "main"
                wanted = Wanted(
                    name=name,
                    workflow=workflow,
                    commit=commit,
                    branch=branch,
                    default_branch=branch,
                )
                return stored_baseline(client, wanted, seconds, self._say)

        return clone.cached((*place, workflow, name, commit), environment, fetch)


def _run_of(stored: Stored) -> Run:
    made_by, behind = stored.run, counted(stored.behind, "commit")
    age = f"{behind} behind the base" if stored.behind else "the base"
    run = load_bytes(stored.data, f"run {made_by.id} on commit {made_by.commit[:7]} ({age})")
    text = f"The baseline is {age} commit, so any change in between counts as this one's."
    notes = [Note("baseline-behind", "warning", text)] * bool(stored.behind)
    return replace(run, notes=(*run.notes, *notes))


def stored_name(named: str, policy: Policy) -> tuple[str, str]:
    """Return the workflow, if one is named, and the gate."""
    first, _, rest = named.strip().removeprefix(".github/workflows/").partition("/")
    if first.lower().endswith((".yml", ".yaml")):
        return first, gate_name(rest or policy.comment_id)
    return "", gate_name(named.strip() or policy.comment_id)


def _through_api(client: Client, commit: str, path: str) -> bytes | None:
    try:
        entry = client.get(f"/contents/{quote(path)}", ref=commit)
    except ApiError as error:
        if error.status == 404:
            return None
        raise
    if dig(entry, "type") != "file":
        return None
    if not entry.get("content") and entry.get("size"):  # left out above 1 MB
        entry = client.get(f"/git/blobs/{entry['sha']}")
    return base64.b64decode(entry["content"])


@contextmanager
def _fetching(if_refused: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        fix = if_refused if error.refused else "Try again."
        raise NoBaselineError(
            f"The baseline could not be fetched ({error}).", fix, may_exist=True
        ) from None
