"""Finding the stored baseline that stands for a base commit, or the reason that none does."""

from collections.abc import Callable, Iterator
from time import sleep

from msgspec import Struct

from gate.errors import GateError, NoBaselineError
from gate.github.artifacts import BASELINE_FILE, BASELINE_PREFIX, read_member
from gate.github.client import Client
from gate.github.event import is_shared
from gate.github.workflow_runs import Lineage, Shelf, WorkflowRun, workflow_run
from gate.text import quoted

_LARGEST_BASELINE = 2**30
_FIRST_PAUSE = 5
_MOST_RUNS_ASKED = 3  # about the workflow that they belong to
# A re-run tests the same commit again, so it never sees what was stored for a later one.
_UPDATE = "update the branch"


class Wanted(Struct, frozen=True, kw_only=True):
    name: str
    workflow: str  # "" for whichever stores under that name
    commit: str
    branch: str
    default_branch: str
    own_run: int = 0
    # A change is judged only if no run since the baseline failed. Main itself takes the last one.
    exact: bool = True


class Stored(Struct, frozen=True):
    data: bytes
    run: WorkflowRun
    behind: int


def stored_baseline(
    client: Client, wanted: Wanted, seconds: float, say: Callable[[str], None]
) -> Stored:
    """Return the baseline, waiting up to some seconds for the run that is to store it."""
    lineage, pauses = Lineage(client, wanted.commit), _pauses(seconds)
    while True:
        found = _Search(client, lineage, wanted).nearest()
        if isinstance(found, Stored):
            return found
        pause = next(pauses, None)
        if pause is None:
            fix = "Re-run this job once it has ended, or raise `baseline-wait`."
            raise NoBaselineError(f"{_name(found)} is still going.", fix, code="stale-baseline")
        say(f"{_name(found)} is still going. Waiting for its baseline.".replace("`", ""))
        while pause is not None:
            sleep(pause)
            run = workflow_run(client, found.id) if found.id else None
            pause = next(pauses, None) if run and run.state == "going" else None


def _pauses(seconds: float) -> Iterator[float]:
    """Each pause is twice the last, so that a long wait takes few requests."""
    pause = _FIRST_PAUSE
    while seconds > 0:
        yield min(pause, seconds)
        seconds, pause = seconds - pause, 2 * pause


def _name(run: WorkflowRun) -> str:
    return f"The run of {quoted(run.workflow)} on {quoted(run.branch)} at `{run.commit[:7]}`"


class _Search:
    def __init__(self, client: Client, lineage: Lineage, wanted: Wanted) -> None:
        self._client, self._lineage, self._wanted = client, lineage, wanted
        self._shelf = Shelf(client, BASELINE_PREFIX + wanted.name)

    def nearest(self) -> Stored | WorkflowRun:
        """Return the baseline, or the run to wait for."""
        wanted = self._wanted
        workflow = wanted.workflow or self._only_workflow()
        for branch in dict.fromkeys((wanted.branch, wanted.default_branch)) if workflow else ():
            if found := self._on_branch(workflow, branch):
                return found
        raise self._absence(workflow)

    def _on_branch(self, workflow: str, branch: str) -> Stored | WorkflowRun | None:
        wanted, shelf = self._wanted, self._shelf
        # A topic branch's runs fail on their verdict, and need not have stored anything.
        owes = is_shared(branch, wanted.default_branch)
        owes |= any(each.get("head_branch") == branch for each in shelf.made_by)
        going = None
        for run in self._lineage.runs(workflow, branch, shelf):
            if run.id == wanted.own_run != 0:
                continue
            artifact = shelf.artifact_of(run.id)
            if not artifact and not (wanted.exact and owes and run.state != "passed"):
                if run.id and shelf.ends_before(run.id):
                    break
            elif (behind := self._lineage.distance(run.commit)) is None:
                continue
            elif artifact and not artifact.get("expired"):
                data = read_member(self._client, artifact, BASELINE_FILE, _LARGEST_BASELINE)
                return Stored(data, run, behind)
            elif going and (artifact or run.event == "push"):
                break
            elif artifact:
                finding = f"{_name(run)} stored a baseline, which has expired."
                raise NoBaselineError(finding, self._renew)
            elif run.state == "going":
                going = run  # one that was started by hand is worth a wait only if one is needed
                if run.event == "push":
                    break
            elif run.event == "push":
                fix = "Re-run it, and then this job. If it fails again, its summary says why. "
                fix += f"Or: {self._renew}"
                finding = f"{_name(run)} {run.state}, and stored no baseline."
                raise NoBaselineError(finding, fix, code="stale-baseline")
        return going

    @property
    def _renew(self) -> str:
        branch = quoted(self._wanted.branch)
        return (
            f"Run this workflow on {branch}, by a push or by hand, and then {_UPDATE}, or re-run "
            "this job if it is up to date."
        )

    def _storing_runs(self, numbers: list[int]) -> Iterator[WorkflowRun]:
        for number in numbers[:_MOST_RUNS_ASKED]:
            run = workflow_run(self._client, number)
            if run and run.branch == self._wanted.default_branch:
                yield run

    @property
    def _on_main(self) -> list[int]:
        branches = self._wanted.default_branch, None  # Gitea's artifacts do not say
        return [each["id"] for each in self._shelf.made_by if each.get("head_branch") in branches]

    def _only_workflow(self) -> str:
        """Return the workflow that stores under the name, and refuse to choose among several."""
        if not (newest := next(self._storing_runs(self._on_main), None)):
            return ""
        lineage = Lineage(self._client, newest.commit)
        unexplained, oldest = set(self._on_main), min(self._on_main)
        for count, run in enumerate(lineage.runs(newest.workflow, newest.branch, self._shelf)):
            unexplained.discard(run.id)
            if count >= 90 or not unexplained or 0 < run.id <= oldest:  # within one page
                break
        for other in self._storing_runs(sorted(unexplained, reverse=True)):
            if other.workflow != newest.workflow:
                finding = f"{quoted(newest.workflow)} and {quoted(other.workflow)} both store one"
                fix = f"name one, as in {self._spelt(newest.workflow)}"
                raise GateError("stored:", finding, fix)
        return newest.workflow

    def _spelt(self, workflow: str) -> str:
        name = self._wanted.name
        return quoted(f"stored:{workflow}" + f"/{name}" * (name != "default"))

    def _absence(self, workflow: str) -> NoBaselineError:
        wanted = self._wanted
        whose = f" by {quoted(workflow)}" * bool(workflow)
        named = f" named {quoted(wanted.name)}" * (wanted.name != "default")
        finding = f"No baseline{named} is stored{whose} for `{wanted.commit[:7]}` or its ancestors."
        fix = f"{self._renew} If this change adds the gate, merging it stores the first baseline."
        newest = next(self._storing_runs(self._on_main[:1]), None)
        if newest and newest.workflow != workflow:
            fix += f" To use another workflow's, set `baseline` to {self._spelt(newest.workflow)}."
        elif newest:
            fix = f"{_UPDATE.capitalize()}: one is stored for the later `{newest.commit[:7]}`."
        return NoBaselineError(finding, fix)
