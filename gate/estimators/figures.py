"""Figures that are no mean of the cases: percentiles, a classifier's scores, and a win rate."""

from typing import cast

import numpy as np

from gate.estimators import Estimator, Measured, Shortfall
from gate.estimators.means import default_estimate
from gate.model import Ints
from gate.model.run import PREDICTED
from gate.stats import labels, quantiles
from gate.stats.ordered import FEWEST_BY_SIGNS
from gate.stats.values import Estimate
from gate.suite.cases import number_texts
from gate.suite.classes import expected_labels
from gate.suite.pairs import Pairs, Sample, Side
from gate.text import quoted


class Percentile(Estimator):
    def __init__(self, pairs: Pairs) -> None:
        self._pairs, self._level = pairs, pairs.question.figure.level

    def measure(self, sample: Sample) -> Measured:
        side = sample.candidate
        before, after, change = quantiles.quantile_estimates(
            self._runs(sample.baseline), self._runs(side), self._level, side.groups, side.weights
        )
        return Measured(before, after, change.times(self._pairs.scale.sign))

    def level(self, candidate: Side) -> float:
        return quantiles.quantile_of(self._runs(candidate), self._level, candidate.weights)

    def shortfall(self, sample: Sample, alpha: float, to_clear: bool) -> Shortfall | None:
        side = sample.candidate
        weights = np.ones(len(side.cases)) if side.weights is None else side.weights
        fewest = quantiles.fewest_to_fail(alpha)
        if to_clear:
            fewest = max(fewest, quantiles.fewest_to_pass(self._level, alpha))
        units = quantiles.independent_units(weights, side.groups)
        return Shortfall(int(units), fewest) if units < fewest else None

    def _runs(self, side: Side) -> quantiles.Runs:
        """A lost run is worse than any that was seen, where the scale has no worst score."""
        scale, scores = self._pairs.scale, self._pairs.question.metric.scores[side.run].of_rows
        rows, places, lost = self._pairs.rows_of(side)
        worst = scale.worst
        if worst is None:
            worst = scale.bounds[scale.lower_is_better] - scale.sign * scale.span
        values = np.concatenate((scores[rows], np.full(len(lost), worst)))
        return quantiles.Runs(values, np.concatenate((places, lost)))


class Classifier(Estimator):
    def __init__(self, pairs: Pairs) -> None:
        self._pairs, question, runs = pairs, pairs.question, pairs.cases.runs
        self._name = cast(labels.LabelStatistic, question.figure.name.removeprefix("macro-"))
        # The positive label is number 0, and number 1 is a label that is never right.
        columns = [each for run in runs for each in (expected_labels(run), run.fields[PREDICTED])]
        numbers, _ = number_texts([question.positive or "\0", "\1"], *columns)
        self._codes = np.split(numbers[2:], np.cumsum(list(map(len, columns)))[:-1])
        self._positive = None if question.positive is None else 0

    def measure(self, sample: Sample) -> Measured:
        before, after = map(self._labels, (sample.baseline, side := sample.candidate))
        about = self._name, self._positive, side.groups, side.weights
        return Measured(*labels.label_estimates(before, after, *about))

    def level(self, candidate: Side) -> float:
        answers = self._labels(candidate)
        return labels.figure_of(answers, self._name, self._positive, candidate.weights)

    def shortfall(self, sample: Sample, alpha: float, to_clear: bool) -> Shortfall | None:
        units = min(
            labels.label_units(self._labels(side), self._name, self._positive, side.groups)
            for side in (sample.baseline, sample.candidate)
        )
        if units >= FEWEST_BY_SIGNS:
            return None
        verb = "answered" if self._name == "precision" else "expecting"
        label = self._pairs.question.positive
        return Shortfall(units, FEWEST_BY_SIGNS, f" {verb} {quoted(label)}" * bool(label))

    def _labels(self, side: Side) -> labels.Labels:
        """A lost run said the worst that it could: the positive label, unless that is right."""
        pairs, codes = self._pairs, self._codes
        rows, places, lost = pairs.rows_of(side)
        expected = np.ones(len(lost), np.intp)
        for run in (*range(len(pairs.cases.runs))[::-1], side.run):
            own: Ints = pairs.cases.row_of_case[run][side.cases[lost]]
            expected[own >= 0] = codes[2 * run][own[own >= 0]]
        wrong = (expected == 0) | (self._positive is None)
        return labels.Labels(
            np.concatenate((codes[2 * side.run][rows], expected)),
            np.concatenate((codes[2 * side.run + 1][rows], wrong.astype(np.intp))),
            np.concatenate((places, lost)),
        )


class WinRate(Estimator):
    """The candidate's share of the wins, against a half. On wins and losses it is a sign test."""

    def __init__(self, pairs: Pairs) -> None:
        self._scale = pairs.scale

    def measure(self, sample: Sample) -> Measured:
        lead = default_estimate(sample, self._scale).within(-0.5, 0.5)

        def limits(alpha: float) -> tuple[float, float]:
            low, high = lead.limits(alpha)
            return 0.5 + low, 0.5 + high

        half = Estimate(0.5, lambda alpha: (0.5, 0.5), 1.0)
        return Measured(half, Estimate(0.5 + lead.value, limits, lead.p_value), lead, True)
