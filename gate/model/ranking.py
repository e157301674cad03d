"""The answer of `gate rank`. A field here is a JSON key."""

from msgspec import Struct

from gate.model import Interval
from gate.model.result import Note, Provenance, Report


class Spend(Struct, frozen=True):
    """A run's cost or latency."""

    field: str
    mean: float  # of one call
    unbeaten: bool  # no other run is at least as good on both this and the score, and better on one


class Contender(Struct, frozen=True, kw_only=True):
    name: str
    score: float
    ci: Interval
    difference: float  # this one minus the best, whatever the direction
    difference_ci: Interval  # corrected for the number of runs
    worse: bool  # shown to be worse than the best
    lost: int  # cases that another run scored and this one did not
    cost: Spend | None
    latency: Spend | None
    run: Provenance


class Ranking(Report, frozen=True, kw_only=True):
    name: str  # of what is compared
    pass_fail: bool
    lower_is_better: bool
    confidence: float
    n: int
    runs: tuple[Contender, ...]  # the best first
    notes: tuple[Note, ...]
