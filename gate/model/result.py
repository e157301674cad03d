"""The one result that every report, the action's outputs and the exit code read.

These classes are the JSON report's schema: a field here is a key there.
"""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import UNSET, Struct, UnsetType

from gate.model import Interval, Kind, Method

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]
EXIT_CODES = {"pass": 0, "fail": 1, "error": 2, "inconclusive": 3}


class Report(Struct, frozen=True, kw_only=True):
    """Whatever a command answers."""

    schema: Literal[1] = 1

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report as Python values."""
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])


class Note(Struct, frozen=True):
    """A "doubt" keeps a result from passing, and a "caveat" keeps a pass from being green.

    A "warning" leads the report, and "info" follows it.
    """

    code: str
    level: Literal["doubt", "caveat", "warning", "info"]
    text: str
    fix: str = ""


class Provenance(Struct, frozen=True):
    source: str
    format: str = "plain"
    model: str | None = None
    judge: str | None = None
    dataset: str | None = None

    @property
    def harness(self) -> str | None:
        return None if self.format == "plain" else self.format

    def differs(self, other: "Provenance", what: str) -> bool:
        """Whether both name a `model`, `judge` or `dataset`, and not the same one."""
        ours, theirs = getattr(self, what), getattr(other, what)
        return bool(ours and theirs and ours != theirs)


class Mean(Struct, frozen=True):
    mean: float
    ci: Interval


class Accounting(Struct, frozen=True):
    """Every case of either side is counted exactly once, in the first seven fields."""

    paired: Count
    added: Count
    removed: Count
    errored: Count
    skipped: Count
    changed: Count  # same id, another input or expected answer
    not_applicable: Count  # outside the check's slice, or never scored on its metric
    lost: Count  # of all those, the cases that only the baseline scored
    lost_runs: Count  # candidate runs lost among the repeats of paired cases


class Runs(Struct, frozen=True, gc=False):
    """One case's results on one side."""

    scores: tuple[float, ...]  # one for each run of the eval, over the case's repeats in it
    runs: Count  # with every repeat counted
    mean: float


Outcome: TypeAlias = Literal["broke for good", "fixed for good", "flaky", "unsettled"]


class CaseDetails(Struct, frozen=True, gc=False, omit_defaults=True):
    key: str | None = None  # a hash, where cases are named by their inputs: two can start alike
    baseline_runs: tuple[float | None, ...] = ()  # each run's score; null for a lost run
    candidate_runs: tuple[float | None, ...] = ()
    slices: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    expected: str | None = None
    error: str | None = None
    judge_reason: str | None = None  # for the candidate's output that is shown
    link: str | None = None  # to that run's trace
    edited: tuple[str, str, str] | None = None  # "input" or "expected", as it was and as it is


class ChangedCase(Struct, frozen=True, gc=False):
    id: str
    change: Literal["broken", "fixed"]
    flaky: bool  # its runs are mixed, and that could explain its move
    baseline: float
    candidate: float
    input: str | None = None
    baseline_output: str | None = None
    candidate_output: str | None = None
    history: Runs | UnsetType = UNSET  # on main, newest first, from the baseline itself
    rechecked: Runs | UnsetType = UNSET  # the candidate's first run, then its rechecks
    outcome: Outcome | UnsetType = UNSET  # what the rechecks showed
    details: CaseDetails | UnsetType = UNSET


class UnpairedCase(Struct, frozen=True, gc=False):
    """A case that is listed for another reason than a move."""

    id: str
    reason: Literal[
        "added", "removed", "errored", "skipped", "changed", "must-pass", "lost-runs", "floor"
    ]
    input: str | UnsetType | None = UNSET
    baseline_output: str | UnsetType | None = UNSET
    candidate_output: str | UnsetType | None = UNSET
    details: CaseDetails | UnsetType = UNSET


class Clustering(Struct, frozen=True):
    count: Count
    design_effect: float
    effective_cases: float
    standard_error: float | None  # CR2; none with a single cluster
    degrees_of_freedom: float | None


class Slice(Struct, frozen=True):
    name: str
    n: Count
    baseline: float
    candidate: float
    difference: float
    ci: Interval
    p_value: float
    adjusted_p: float
    suspect: bool
    cases_to_confirm: Count | None


class JudgeCorrection(Struct, frozen=True):
    tpr: Mean
    tnr: Mean
    baseline: Mean
    candidate: Mean
    difference: float
    ci: Interval


class Preference(Struct, frozen=True):
    """A pairwise judge's cases."""

    wins: Count
    ties: Count
    losses: Count
    first_wins: float | None  # the share of the wins that goes to the answer shown first
    both_orders: Count
    for_first: Count  # of those, the cases that the first answer won both times
    for_second: Count


class Weighting(Struct, frozen=True):
    field: str
    effective_cases: float  # as many equal cases would be as precise (Kish)


class Reading(Struct, frozen=True, kw_only=True):
    """What a check's data was taken to mean."""

    paired_by: str | None
    kind: Kind
    range: tuple[float | None, float | None]  # null at an end that has no known bound
    reducer: str  # how a case's runs become its score
    reasons: dict[str, str]  # for the metric, its direction, kind, range and reducer


class Check(Struct, frozen=True, kw_only=True):
    """One metric's comparison. Changes are candidate minus baseline, whatever the direction."""

    name: str
    metric: str
    slice: str | None
    variant: str | None  # which candidate, where there are several
    verdict: Verdict
    advisory: bool
    method: Method
    confidence: float  # after any correction for several checks or variants
    delta: float | None  # an improvement, in the metric's units
    floor: float | None
    lower_is_better: bool
    pass_fail: bool
    paired: bool
    statistic: str | None
    n: Count
    baseline: Mean
    candidate: Mean
    difference: float
    ci: Interval
    p_value: float
    fixed: Count
    broken: Count
    flaky: Count  # of the fixed and broken
    normal_margin: float | None
    unpaired_margin: float | None
    mcnemar_p: float | None
    cases_needed: Count | None
    runs_per_case: tuple[float, float]  # baseline, candidate
    clusters: Clustering | None
    corrected: JudgeCorrection | None  # if present, the verdict reads this
    variance_shares: dict[str, float] | None
    cases: Accounting
    notes: tuple[Note, ...]
    slices: tuple[Slice, ...]
    changed_cases: tuple[ChangedCase, ...]
    unpaired_cases: tuple[UnpairedCase, ...]
    reading: Reading | UnsetType = UNSET  # the first release's reports have none
    outcomes: dict[Outcome, Count] | UnsetType = UNSET  # of the moved cases that were rechecked
    positive: str | UnsetType = UNSET  # the label that the statistic is about
    weights: Weighting | UnsetType = UNSET
    preference: Preference | UnsetType = UNSET
    # Cases that did not move, but lost runs or fall short of a floor that was missed.
    unmoved_cases: tuple[UnpairedCase, ...] | UnsetType = UNSET

    @property
    def caveats(self) -> list[Note]:
        return [note for note in self.notes if note.level == "caveat" and not self.advisory]


class Breach(Struct, frozen=True):
    """What fails the gate whatever the interval says."""

    rule: Literal["must-pass", "floor", "max-broken", "collapse", "recheck"]
    text: str
    cases: tuple[str, ...] = ()
    title: str | UnsetType = UNSET  # names a collapse in a few words
    listed: tuple[UnpairedCase, ...] | UnsetType = UNSET  # the must-pass cases that did not
    variant: str | UnsetType = UNSET  # whose they are, where there are several candidates


class Stop(Struct, frozen=True):
    """A run that ended early. Its verdicts forecast those of the whole suite."""

    cases_run: Count
    cases_total: Count
    seed: int


class Rechecks(Struct, frozen=True):
    """What was run again. A call is one run of one case."""

    calls: Count
    budget: Count
    first_calls: Count  # those of the candidate's first run
    retried: Count  # lost cases
    recovered: Count  # of those
    rechecked: Count  # moved cases


class Acceptance(Struct, frozen=True):
    """Someone with write access let this commit through, whatever its verdict."""

    by: str
    reason: str
    commit: str


class Result(Report, frozen=True, kw_only=True):
    # Only the action writes "error", so that a crash can replace an earlier green comment.
    verdict: Verdict | Literal["error"]
    exit_code: int
    checks: tuple[Check, ...] = ()
    breaches: tuple[Breach, ...] = ()
    notes: tuple[Note, ...] = ()
    stopped_early: Stop | None = None
    baseline: Provenance | None = None
    candidates: tuple[Provenance, ...] = ()
    rechecks: Rechecks | UnsetType = UNSET
    against: str | UnsetType = UNSET  # the baseline's branch, if the change is not for the default
    accepted: Acceptance | UnsetType = UNSET

    @property
    def can_be_accepted(self) -> bool:
        return self.verdict != "error" and self.exit_code != 0

    def noting(self, *notes: Note) -> "Result":
        """Add notes that have no say in the verdict."""
        return msgspec.structs.replace(self, notes=(*self.notes, *notes))

    @property
    def is_green(self) -> bool:
        """Whether this is a pass that nobody need look at."""
        return self.verdict == "pass" and not self.caveats

    @property
    def caveats(self) -> list[Note]:
        own = [note for note in self.notes if note.level == "caveat"]
        return [*(note for check in self.checks for note in check.caveats), *own]
