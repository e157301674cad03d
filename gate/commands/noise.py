"""`gate noise`: how much an unchanged system moves."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.sides import answered, load_sides, with_history
from gate.commands.summary import run_warnings
from gate.errors import GateError
from gate.model import Floats, Ints
from gate.model.sizing import FlakyCase, MetricNoise, Noise
from gate.planning.pilot import settled_past
from gate.planning.spread import Spread, within_case_variances
from gate.readers import Results
from gate.settings.policy import Policy
from gate.stats.distributions import critical_z
from gate.stats.roots import bisect
from gate.suite import Suite, resolve
from gate.suite.metrics import Metric
from gate.suite.past import Past
from gate.suite.variants import one_variant_each
from gate.verdict.advice import POWER

_MOST_FLAKY = 20


def noise(*runs: Results, **settings: Any) -> Noise:
    """Measure how much reruns of an unchanged system differ, or the repeats in one run."""
    return answered(noise_of, runs, settings)


def noise_of(sides: Sequence[Results], policy: Policy, sources: Sources) -> Noise:
    runs = one_variant_each(load_sides(sides, sources), policy.variant, policy)
    runs[0] = with_history(runs[0], policy, sources, runs[1:])
    suite = resolve(runs, replace(policy, unpaired=False), judging=False)
    return Noise(
        confidence=policy.confidence,
        metrics=tuple(_noise(suite, metric, policy) for metric in suite.metrics),
        notes=run_warnings(runs),
    )


class _Variation(NamedTuple):
    """Each array has an entry for each case."""

    runs: Floats
    means: Floats
    within: Floats  # the variance of a single run; NaN where that is unknown
    gains: Floats  # of one single run over another
    per_suite: int  # a case's repeats in one run of the suite


def _of_reruns(suite: Suite, metric: Metric) -> _Variation:
    cases = suite.cases
    scores = np.concatenate([each.of_rows for each in metric.scores])
    case_of_row = np.concatenate(cases.case_of_row)
    scores[np.logical_or.reduce(cases.changed)[case_of_row]] = np.nan
    runs, means, within = within_case_variances(scores, case_of_row, cases.count)
    if not runs.any():
        return _Variation(runs, means, within, means, 1)
    per_suite = max(1, round(float(runs[runs > 0].mean()) / len(cases.runs)))
    gains = _last_minus_first(scores, case_of_row, cases.count)
    return _Variation(runs, means, within, gains, per_suite)


def _of_past(past: Past) -> _Variation:
    gains = np.nan_to_num(past.scores[:, 0] - past.scores[:, 1]) * math.sqrt(past.repeats)
    return _Variation(past.runs.sum(axis=1), past.mean, past.noise, gains, past.repeats)


def _noise(suite: Suite, metric: Metric, policy: Policy) -> MetricNoise:
    cases, groups, scale = suite.cases, suite.clusters, metric.scale
    # Reruns that are named are known to be of one system, so they come before any history.
    past = settled_past(suite, metric) if len(cases.runs) == 1 else None
    runs, means, within, gains, per_suite = _of_past(past) if past else _of_reruns(suite, metric)
    repeated = np.flatnonzero(~np.isnan(within))
    if not len(repeated):
        fix = "give two or more runs of the same cases, one run with repeats, or a history"
        raise GateError(cases.runs[0].source, "no case was scored twice", fix)
    size = int(np.count_nonzero(runs))
    model = float(within[repeated].mean())
    gains = gains[repeated]
    spread = Spread.of(
        gains,
        None if groups is None else groups[repeated],
        noise=2 * model,
        noise_in_gains=float(gains.var()),
        discordant=2 * model if scale.pass_fail else None,
        scale=scale,
        symmetric=not scale.pass_fail,
        alpha=policy.alpha,
    )
    # Nothing lasts between reruns, but a cluster's cases may flip together, which adds noise.
    together = spread.lasting * spread.unit_size if groups is not None else 0.0
    spread = replace(spread, lasting=0.0, noise=spread.noise + together)

    def usually_clears(tolerance: float) -> bool:
        return spread.chance(0, -tolerance, size, per_suite) >= POWER

    widest = 0.999 * scale.span
    flaky = repeated[within[repeated] > 0]
    flakiest = flaky[np.argsort(-within[flaky], kind="stable")[:_MOST_FLAKY]]
    between = float(
        means[repeated].var(ddof=len(repeated) > 1) - model * (1 / runs[repeated]).mean()
    )
    return MetricNoise(
        metric=metric.name,
        pass_fail=scale.pass_fail,
        n=size,
        runs_per_case=per_suite,
        mean=float(means[runs > 0].mean()),
        noise_floor=critical_z(policy.alpha) * math.sqrt(spread.noise / per_suite / size),
        case_variance=max(0.0, between),
        model_variance=model,
        tightest_tolerance=bisect(usually_clears, 0, widest, 24)
        if usually_clears(widest)
        else None,
        flaky=len(flaky),
        flakiest=tuple(
            FlakyCase(label, int(runs[case]), float(means[case]), math.sqrt(within[case]))
            for case, label in zip(flakiest, cases.labels(flakiest, policy.case_text), strict=True)
        ),
    )


def _last_minus_first(scores: Floats, case_of_row: Ints, count: int) -> Floats:
    rows = np.flatnonzero(~np.isnan(scores))
    first, last = np.full(count, rows[-1]), np.full(count, rows[0])
    np.minimum.at(first, case_of_row[rows], rows)
    np.maximum.at(last, case_of_row[rows], rows)
    changes: Floats = scores[last] - scores[first]
    return changes
