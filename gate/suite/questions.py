"""A check as it will be asked: its cases, and its delta and floor in the metric's own units."""

from collections.abc import Sequence
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Floats, Mask, Method
from gate.model.result import Note
from gate.settings.figure import MEAN, WIN_RATE, Figure
from gate.settings.parsers import Amount
from gate.settings.policy import CheckPolicy, Policy
from gate.stats.reducers import COUNTING_RULES
from gate.suite.cases import Cases
from gate.suite.classes import positive_label
from gate.suite.groups import Selection
from gate.suite.metrics import Metric
from gate.suite.names import is_time
from gate.suite.reducing import TooFewRunsError, reduced_metric
from gate.suite.scale import Scale
from gate.suite.weighing import weights_of_cases
from gate.text import quoted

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
    figure: Figure = MEAN
    positive: str | None = None  # the label that the figure is about
    weight: str | None = None
    weights: Floats | None = None  # each case's

    @property
    def is_plain_mean(self) -> bool:
        return self.figure is MEAN and self.weights is None

    @property
    def is_rate(self) -> bool:
        """Whether the figure reads as a percentage."""
        of_passes = self.metric.scale.pass_fail and self.figure.averages_cases
        return of_passes or self.metric.name == WIN_RATE.name

    @property
    def title(self) -> str:
        is_unsaid = self.figure.kind == "function" and self.name == self.metric.name
        return f"{self.figure.name} of {self.name}" if is_unsaid else self.name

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


class Asking:
    """Turns checks into questions, reading each field of weights once."""

    def __init__(self, cases: Cases, selection: Selection, policy: Policy) -> None:
        self._cases, self._selection, self._policy = cases, selection, policy
        self._weights = cache(partial(weights_of_cases, cases))
        self._added: list[tuple[CheckPolicy, Metric]] = []
        self.notes: list[Note] = []

    def questions(self, checks: Sequence[tuple[CheckPolicy, Metric]]) -> list[Question]:
        questions = []
        for check, metric in checks:
            figure, gap = check.statistic or MEAN, None
            try:
                questions.append(self._question(check, metric))
            except TooFewRunsError as error:
                # A change may add epochs and a reducer at once, which the baseline cannot follow.
                if not figure.of_harness:
                    raise
                gap = f"The harness's own score is not checked: {error.finding} ({error.place})."
            is_partial = any(each.share_at_ends < 1 for each in metric.scores)
            if figure.of_harness and figure.rule in COUNTING_RULES and is_partial and not gap:
                gap = f"{quoted(figure.name)} may count more than full marks in the harness."
            if gap:
                self.notes.append(Note("reducer-unsure", "warning", f"{gap} The mean is checked."))
                mean = replace(check, statistic=MEAN)
                if all(mean != each for each, _ in (*checks, *self._added)):
                    self._added.append((mean, metric))
        return [*questions, *(self._question(*each) for each in self._added)]

    def _question(self, check: CheckPolicy, metric: Metric) -> Question:
        cases, policy, positive = self._cases, self._policy, None
        figure = WIN_RATE if cases.runs[0].is_even else check.statistic or MEAN
        chosen = self._selection.of(check.slice, "slice") if check.slice else None
        weight = None if check.weight == "none" else check.weight
        weights = self._weights(weight) if weight else None
        if weights is not None and not weights.all():
            chosen = (weights > 0) & (True if chosen is None else chosen)
        if figure.kind == "reducer":
            metric = reduced_metric(metric, figure, cases, chosen)
        elif figure.kind == "labels" and figure.name != "macro-f1":
            positive = positive_label(check.positive, cases.runs[0], figure.name)
        method = check.method or policy.method
        _refuse_misfits(figure, metric, bool(weight), method, policy)
        if not figure.averages_cases:
            method = "bootstrap" if figure.function else "score"
        name = _name(figure, metric, check.positive or positive)
        name += f" on {str(check.slice).removeprefix('harness.')}" if check.slice else ""
        return Question(
            name=check.name or name,
            metric=metric,
            slice=str(check.slice) if check.slice else None,
            chosen=chosen,
            method=method,
            delta=_delta(check.delta, metric.scale, figure) if check.delta else None,
            floor=_floor(check.floor, metric.scale) if check.floor else None,
            advisory=check.advisory,
            judged=check.judged and metric.scale.pass_fail and figure is MEAN,
            figure=figure,
            positive=positive,
            weight=weight,
            weights=weights,
        )


def _name(figure: Figure, metric: Metric, positive: str | None) -> str:
    if figure.kind == "labels":
        return figure.name + f" of {positive}" * (figure.name != "macro-f1")
    is_named = figure.kind in ("reducer", "percentile")
    return f"{figure.name} of {metric.name}" if is_named else metric.name


def _refuse_misfits(
    figure: Figure, metric: Metric, is_weighted: bool, method: Method, policy: Policy
) -> None:
    if figure.kind == "percentile" and metric.scale.pass_fail:
        finding = f"{figure.name} of {quoted(metric.name)} could only be 0 or 1"
        raise GateError("statistic", finding, "set metric to an amount, such as latency")
    unusual = figure.name if figure is not MEAN else "weight" * is_weighted
    for clashes, finding in (
        (policy.unpaired and not figure.averages_cases, f"{figure.name} needs paired cases"),
        (policy.factor and unusual, f"factor is for a plain mean, not for {unusual}"),
        (figure is WIN_RATE and metric.scale.lower_is_better, "a win rate is better when higher"),
        (figure.function and is_weighted, "a function takes its weights as a parameter"),
        (
            method != "score" and (figure is WIN_RATE or (is_weighted and figure.averages_cases)),
            f"method {method} is not for weights or a win rate",
        ),
    ):
        if clashes:
            raise GateError(policy.config or "settings", finding, "leave one of them out")


def _delta(typed: Amount, scale: Scale, figure: Figure) -> Amount:
    amount, percent = typed.amount, f"{typed.amount * 100:g}"
    if typed.unit == "%" and (scale.pass_fail or figure is WIN_RATE) and amount:
        fix = f"write {percent}pp for points{' of the pass rate' * (figure is MEAN)}"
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
