"""The answers of `gate summary`, `gate plan` and `gate noise`. A field here is a JSON key."""

from msgspec import UNSET, Struct, UnsetType

from gate.model import Interval
from gate.model.result import Clustering, Mean, Note, Provenance, Report, Weighting

MOST_RUNS = 20  # of each case, that a plan considers


class SliceScore(Struct, frozen=True):
    name: str
    n: int
    mean: float
    ci: Interval


class Score(Struct, frozen=True, kw_only=True):
    metric: str
    pass_fail: bool
    n: int
    lost: int  # cases with no score
    runs_per_case: float
    mean: float
    standard_error: float | None
    ci: Interval
    corrected: Mean | None  # for the judge's errors
    clusters: Clustering | None
    slices: tuple[SliceScore, ...]
    statistic: str | UnsetType = UNSET  # what `mean` holds, if not the mean
    weights: Weighting | UnsetType = UNSET


class Summary(Report, frozen=True, kw_only=True):
    confidence: float
    scores: tuple[Score, ...]
    notes: tuple[Note, ...]
    run: Provenance


class Plan(Report, frozen=True, kw_only=True):
    """A size, or the change that a size can detect, worked out from assumptions."""

    design: str  # "one run", "unpaired", "paired pass/fail" or "paired"
    solved_for: str  # "cases" or "detect"
    confidence: float
    power: float
    delta: float | None
    design_effect: float
    runs: int
    cases: int
    detect: float | None
    margin: float | None = None
    cases_against_known_rate: int | None = None


class Option(Struct, frozen=True):
    """What reaching the goal takes at one number of runs for each case."""

    runs: int
    cases: int | None
    calls: int | None
    power: float | None  # at that size; above the target where the odds rise in steps
    power_by_cases: dict[int, float]


class RecheckOdds(Struct, frozen=True):
    """How often a drop is blocked, in a simulation of main's own cases."""

    drop: float
    one_run: float
    rechecked: float
    calls: float  # for each call of one run


class CheckPlan(Struct, frozen=True, kw_only=True):
    name: str
    pass_fail: bool
    delta: float | None
    cases: int
    runs: int
    discordant: float | None
    variance: float  # of the cases' differences, less the noise where that is known
    noise: float | None  # both sides' run-to-run variance; unknown without repeats
    design_effect: float | None
    blocks_harmless: float
    catches_drop: tuple[tuple[float, float], ...]  # each drop, and the chance that it is blocked
    goal: str  # "catch" a drop of `change`, or "pass" an improvement of `change`
    change: float
    options: tuple[Option, ...]
    runs_needed: int | None  # to reach the goal with today's cases, if MOST_RUNS would
    rechecks: tuple[RecheckOdds, ...] = ()  # for a pass/fail metric with a history and no delta
    advisory: bool = False


class PilotPlan(Report, frozen=True, kw_only=True):
    confidence: float
    power: float
    checks: tuple[CheckPlan, ...]
    blocks_harmless: float  # the gate as a whole, at most
    notes: tuple[Note, ...]


class FlakyCase(Struct, frozen=True):
    id: str
    runs: int
    mean: float
    standard_deviation: float


class MetricNoise(Struct, frozen=True, kw_only=True):
    metric: str
    pass_fail: bool
    n: int
    runs_per_case: int  # in one run of the suite
    mean: float
    noise_floor: float  # two reruns differ by less than this, at the confidence level
    case_variance: float
    model_variance: float
    tightest_tolerance: float | None
    flaky: int
    flakiest: tuple[FlakyCase, ...]


class Noise(Report, frozen=True, kw_only=True):
    confidence: float
    metrics: tuple[MetricNoise, ...]
    notes: tuple[Note, ...]
