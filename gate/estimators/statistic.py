"""A user's function of the scores, and of any fields that its parameters name, bootstrapped."""

from collections.abc import Callable
from inspect import Parameter, signature

import numpy as np

from gate.errors import GateError
from gate.estimators import Estimator, Measured
from gate.model import Ints
from gate.model.cells import as_texts
from gate.stats.bootstrap import Resampling, resample
from gate.suite.cases import number_texts
from gate.suite.pairs import Pairs, Sample, Side


class Statistic(Estimator):
    def __init__(self, pairs: Pairs, function: Callable[..., float], resampling: Resampling):
        self._pairs, self._function, self._resampling = pairs, function, resampling
        try:
            _, *parameters = signature(function).parameters.values()
        except ValueError:  # built-ins need not have a signature
            parameters = []
        named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        self._fields = [p.name for p in parameters if p.default is p.empty and p.kind in named]

    def measure(self, sample: Sample) -> Measured:
        pairs, groups = self._pairs, sample.candidate.groups
        # Sorted by key, so that the order of the rows cannot matter.
        order = np.argsort(np.array(pairs.cases.keys_of(sample.candidate.cases), object))
        before = self._of_side(sample.baseline, order)
        after = self._of_side(sample.candidate, order)
        units = np.arange(len(order))
        if groups is not None:
            units = number_texts(as_texts(groups[order].tolist()))[0]
        baseline, candidate, change = resample(
            lambda drawn: (before(drawn), after(drawn)), units, self._resampling
        )
        return Measured(baseline, candidate, change.times(pairs.scale.sign))

    def level(self, candidate: Side) -> float:
        every = np.arange(len(candidate.cases))
        return self._of_side(candidate, every)(every)

    def _of_side(self, side: Side, order: Ints) -> Callable[[Ints], float]:
        cases = self._pairs.cases
        run, rows = cases.runs[side.run], cases.row_of_case[side.run][side.cases[order]].tolist()
        scores, columns = side.scores[order], {}
        for field in self._fields:
            column = run.scores.get(field) or run.required_field(field)
            columns[field] = np.array([column[row] if row >= 0 else None for row in rows])

        def value(drawn: Ints) -> float:
            found = float(
                self._function(scores[drawn], **{k: v[drawn] for k, v in columns.items()})
            )
            if not np.isfinite(found):
                raise GateError("statistic", f"returned {found}", "give every resample a number")
            return found

        return value
