"""The ways to turn a sample of cases into an estimated gain. `choice` picks one for a check."""

from abc import ABC, abstractmethod

from msgspec import Struct

from gate.stats.factors import Factor
from gate.stats.judge import Judge
from gate.stats.single import RunMean
from gate.stats.values import Estimate
from gate.suite.pairs import Sample, Side


class Measured(Struct, frozen=True):
    baseline: RunMean | Estimate
    candidate: RunMean | Estimate
    gain: Estimate
    is_paired_mean: bool = False  # so the cases' gains explain it
    factors: dict[str, Factor] = {}
    judge: Judge | None = None

    @property
    def decisive(self) -> Estimate:
        """The gain that the verdict reads: after any correction for the judge."""
        return self.judge.corrected(self.gain) if self.judge else self.gain


class Shortfall(Struct, frozen=True):
    """A figure rests on too few cases, or clusters, to be judged."""

    units: int
    fewest: int
    which: str = ""  # words that follow "cases"


class Estimator(ABC):
    @abstractmethod
    def measure(self, sample: Sample) -> Measured: ...

    def level(self, candidate: Side) -> float:
        """Return the candidate's own figure, which a floor reads."""
        return candidate.mean

    def shortfall(self, sample: Sample, alpha: float, to_clear: bool) -> Shortfall | None:
        """Say if this figure needs more than a mean does: to fail at all, or `to_clear` a delta."""
        return None
