"""A check as it will be asked: its cases, and its delta and floor in the metric's own units."""

from msgspec import Struct

from gate.errors import GateError
from gate.model import Mask, Method
from gate.settings.parsers import Amount
from gate.settings.policy import CheckPolicy, Policy
from gate.suite.groups import Selection
from gate.suite.metrics import Metric
from gate.suite.names import is_time
from gate.suite.scale import Scale

_MACHINE_SPREAD = 0.075  # two runs that each vary by 5%, and a little for skew


class Question(Struct, frozen=True, kw_only=True):
    name: str
    metric: Metric
    slice: str | None
    chosen: Mask | None  # the slice's cases
    method: Method
    delta: Amount | None  # in the metric's units, or in % of the baseline
    floor: float | None
    advisory: bool
    judged: bool

    @classmethod
    def of(
        cls, check: CheckPolicy, metric: Metric, selection: Selection, policy: Policy
    ) -> "Question":
        return cls(
            name=check.name or metric.name + (f" on {check.slice}" if check.slice else ""),
            metric=metric,
            slice=str(check.slice) if check.slice else None,
            chosen=selection.of(check.slice, "slice") if check.slice else None,
            method="bootstrap" if policy.statistic else check.method or policy.method,
            delta=_delta(check.delta, metric.scale) if check.delta else None,
            floor=_floor(check.floor, metric.scale) if check.floor else None,
            advisory=check.advisory,
            judged=check.judged and metric.scale.pass_fail,
        )

    @property
    def machine_spread(self) -> float:
        """The share by which two whole runs' timings differ by chance, as a standard deviation.

        All of a run's cases share one machine's speed, so more cases do not average it out. A delta
        already says how much to tolerate.
        """
        timed = self.metric.scale.lower_is_better and is_time(self.metric.name)
        return _MACHINE_SPREAD if timed and self.delta is None else 0.0

    def threshold(self, baseline: float) -> float | None:
        """Return the improvement to clear in the metric's units, given the baseline's value."""
        if self.delta is None:
            return None
        return self.delta.amount * (abs(baseline) if self.delta.unit == "%" else 1)


def _delta(typed: Amount, scale: Scale) -> Amount:
    amount, percent = typed.amount, f"{typed.amount * 100:g}"
    if typed.unit == "%" and scale.pass_fail and amount:
        fix = f"write {percent}pp for points of the pass rate"
        raise GateError("delta", f"{percent}% could mean points or a share of the baseline", fix)
    if typed.unit == "pp" and None in scale.limits:
        fix = f"set range, or give it in the metric's own units or as {percent}% of the baseline"
        raise GateError("delta", f"{percent}pp needs scores from 0 to 1, or a range", fix)
    if typed.unit != "%" and scale.is_share and abs(amount) >= 1:
        fix = f"for points, write {amount:g}pp or {amount / 100:g}"
        raise GateError("delta", f"{amount:g} is the whole range of the score, or more", fix)
    return Amount(amount * scale.span) if typed.unit == "pp" else typed


def _floor(typed: Amount, scale: Scale) -> float:
    (low, high), floor = scale.limits, typed.amount
    if typed.unit:
        if low is None or high is None:
            fix = "give it in the metric's own units, or add a range, as in `range: 0..100`"
            raise GateError("floor", f"{floor * 100:g}% needs a range to be a share of", fix)
        floor = low + floor * scale.span
    if low is not None and high is not None and not low <= floor <= high:
        fix = f"for a share of that, write {typed.amount:g}%"
        raise GateError("floor", f"{floor:g} is outside the range, {low:g} to {high:g}", fix)
    return floor
