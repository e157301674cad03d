"""Answering a question's statistical half: a sample of cases in, an estimated gain out."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from gate.errors import GateError
from gate.model.cells import as_texts
from gate.model.types import Floats, Ints
from gate.pairing.numbering import number_texts
from gate.pairing.pairs import Pairs, Sample, Side
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling, resample
from gate.stats.factors import Factor, with_factors
from gate.stats.judge import Judge
from gate.stats.paired import paired_estimate
from gate.stats.single import RunMean, unpaired_estimate
from gate.stats.values import Estimate
from gate.text import quoted
from gate.verdict.questions import Question

_MOST_LEVELS = 100


class Measured(Struct, frozen=True):
    baseline: RunMean | Estimate
    candidate: RunMean | Estimate
    gain: Estimate
    decisive: Estimate  # the gain after any correction for the judge
    factors: dict[str, Factor]
    judge: Judge | None


def measure(
    question: Question, sample: Sample, policy: Policy, judge: Judge | None, resampling: Resampling
) -> Measured:
    pairs, scale = question.pairs, question.pairs.scale
    if policy.statistic:
        return _measure_statistic(policy.statistic, pairs, sample, resampling)
    before, after = (
        RunMean.of(side.scores, side.groups, scale.bounds)
        for side in (sample.baseline, sample.candidate)
    )
    if pairs.unpaired:
        gain = _oriented(unpaired_estimate(before, after), scale.sign)
    else:
        gain = paired_estimate(
            question.method,
            sample.gains,
            sample.candidate.groups,
            score_range=scale.range,
            symmetric=pairs.symmetric,
            single_pass_fail=pairs.single_pass_fail,
            resampling=resampling,
        )
    factors = {field: _factor(pairs, field) for field in policy.factor}
    if factors:
        gain = with_factors(gain, list(factors.values()))
    judge = judge if question.judged else None
    return Measured(before, after, gain, judge.corrected(gain) if judge else gain, factors, judge)


def _oriented(change: Estimate, sign: int) -> Estimate:
    if sign > 0:
        return change

    def limits(alpha: float) -> tuple[float, float]:
        low, high = change.limits(alpha)
        return -high, -low

    return Estimate(-change.value, limits, change.p_value)


def _factor(pairs: Pairs, field: str) -> Factor:
    cases = pairs.cases
    level_of_row, firsts = number_texts(
        *(as_texts(run.required_field(field)) for run in cases.runs)
    )
    levels = len(firsts)
    if levels > _MOST_LEVELS:
        finding = f"{quoted(field)} has {levels:,} levels, over the limit of {_MOST_LEVELS}"
        raise GateError("factor", finding, "for groups of cases, set cluster instead")

    def table(side: int, level: Ints, scores: Floats) -> Floats:
        scored = ~np.isnan(scores)
        cells = (cases.case_of_row[side].astype(np.int64) * levels + level)[scored]
        counts = np.bincount(cells, minlength=cases.count * levels)
        means = np.bincount(cells, scores[scored], len(counts)) / np.where(counts, counts, np.nan)
        paired: Floats = means.reshape(-1, levels)[pairs.sample.candidate.cases]
        return paired

    split = cases.runs[0].size
    changes = table(1, level_of_row[split:], pairs.candidate.row_scores)
    changes -= table(0, level_of_row[:split], pairs.baseline.row_scores)
    known = ~np.isnan(changes)
    crossed = known.sum(axis=1) > 1
    if not crossed.any():
        finding = f"no case was run under two levels of {quoted(field)} on both sides"
        raise GateError("factor", finding, "run each case under every level, or remove the factor")
    return Factor.of(changes[crossed][:, known[crossed].any(axis=0)])


def _measure_statistic(
    statistic: Callable[..., float], pairs: Pairs, sample: Sample, resampling: Resampling
) -> Measured:
    """Bootstrap a user's function of the scores and of any fields that its parameters name."""
    from inspect import Parameter, signature

    try:
        _, *parameters = signature(statistic).parameters.values()
    except ValueError:  # built-ins need not have a signature
        parameters = []
    named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    fields = [p.name for p in parameters if p.default is p.empty and p.kind in named]
    cases = pairs.cases
    order = np.argsort(np.array(cases.keys_of(sample.candidate.cases), object))

    def of_side(index: int, side: Side) -> Callable[[Ints], float]:
        run, rows = cases.runs[index], cases.row_of_case[index][side.cases[order]].tolist()
        columns = {}
        for field in fields:
            column = run.field(field) or run.scores.get(field) or run.required_field(field)
            columns[field] = np.array([column[row] if row >= 0 else None for row in rows])
        scores = side.scores[order]

        def value(drawn: Ints) -> float:
            found = float(statistic(scores[drawn], **{k: v[drawn] for k, v in columns.items()}))
            if not np.isfinite(found):
                raise GateError("statistic", f"returned {found}", "give every resample a number")
            return found

        return value

    before, after = of_side(0, sample.baseline), of_side(1, sample.candidate)
    groups = sample.candidate.groups
    units = (
        np.arange(len(order))
        if groups is None
        else number_texts(as_texts(groups[order].tolist()))[0]
    )
    baseline, candidate, change = resample(
        lambda drawn: (before(drawn), after(drawn)), units, resampling
    )
    gain = _oriented(change, pairs.scale.sign)
    return Measured(baseline, candidate, gain, gain, {}, None)
