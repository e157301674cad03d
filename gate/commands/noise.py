"""`gate noise`: how much an unchanged system moves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.sides import from_python, load_sides
from gate.commands.summary import run_warnings
from gate.errors import GateError
from gate.model import Floats, Ints
from gate.model.sizing import FlakyCase, MetricNoise, Noise
from gate.planning.spread import Spread, within_case_variances
from gate.readers import Results
from gate.settings.policy import Policy
from gate.stats.distributions import critical_z
from gate.stats.roots import bisect
from gate.suite import Suite, resolve
from gate.suite.metrics import Metric
from gate.suite.variants import one_variant_each
from gate.verdict.advice import POWER

_MOST_FLAKY = 20


def noise(*runs: Results, **settings: Any) -> Noise:
    """Measure how much reruns of an unchanged system differ, or the repeats in one run."""
    return noise_of(runs, *from_python(settings))


def noise_of(sides: Sequence[Results], policy: Policy, sources: Sources) -> Noise:
    runs = one_variant_each(load_sides(sides, sources), policy.variant, policy)
    suite = resolve(runs, replace(policy, unpaired=False), judging=False)
    return Noise(
        confidence=policy.confidence,
        metrics=tuple(_noise(suite, metric, policy) for metric in suite.metrics),
        notes=run_warnings(runs),
    )


def _noise(suite: Suite, metric: Metric, policy: Policy) -> MetricNoise:
    cases, groups, scale = suite.cases, suite.clusters, metric.scale
    scores = np.concatenate([each.of_rows for each in metric.scores])
    case_of_row = np.concatenate(cases.case_of_row)
    scores[np.logical_or.reduce(cases.changed)[case_of_row]] = np.nan
    runs, means, within = within_case_variances(scores, case_of_row, cases.count)
    repeated = np.flatnonzero(runs > 1)
    if not len(repeated):
        fix = "give two or more runs of the same cases, or one run with repeats"
        raise GateError(cases.runs[0].source, "no case was scored twice", fix)
    size = int(np.count_nonzero(runs))
    model = float(within[repeated].mean())
    per_suite = max(1, round(float(runs[runs > 0].mean()) / len(cases.runs)))

    gains = _last_minus_first(scores, case_of_row, cases.count)[repeated]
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
