"""The answer of `gate history`. A field here is a JSON key."""

from msgspec import Struct

from gate.model import Interval
from gate.model.result import Note, Provenance, Report, Runs


class MainRun(Struct, frozen=True):
    commit: str | None
    date: str | None
    file: str | None


class Point(Struct, frozen=True):
    run: int  # its place under `runs`
    mean: float
    ci: Interval
    cases: int
    renewed: float  # the share of cases that were added, edited or removed


class Shift(Struct, frozen=True):
    """A case that got worse or better for good."""

    id: str
    run: int  # the first run after the step
    before: float
    after: float
    history: Runs


class Waverer(Struct, frozen=True):
    id: str
    history: Runs


class MetricHistory(Struct, frozen=True, kw_only=True):
    metric: str
    pass_fail: bool
    lower_is_better: bool
    points: tuple[Point, ...]
    drift: float | None  # how much worse it has got, if that is beyond noise
    broke: int
    fixed: int
    flaky: int
    broken_cases: tuple[Shift, ...]
    fixed_cases: tuple[Shift, ...]
    flakiest: tuple[Waverer, ...]


class Timeline(Report, frozen=True, kw_only=True):
    """Everything is listed newest first."""

    confidence: float
    runs: tuple[MainRun, ...]
    metrics: tuple[MetricHistory, ...]
    notes: tuple[Note, ...]
    baseline: Provenance
