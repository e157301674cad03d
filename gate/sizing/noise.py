"""`gate noise`: how much an unchanged system moves."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError
from gate.model.run import Run
from gate.model.sizing import FlakyCase, MetricNoise, Noise
from gate.model.types import Floats, Ints
from gate.pairing.cases import Cases
from gate.pairing.folding import Scale, row_scores
from gate.pairing.groups import cluster_of_cases
from gate.pairing.identity import match_cases
from gate.pairing.metrics import Metric
from gate.settings.policy import Policy
from gate.sizing.spread import Spread, within_case_variances
from gate.sizing.summary import metrics_to_describe, run_warnings
from gate.stats.distributions import critical_z
from gate.stats.roots import bisect
from gate.verdict.advice import POWER

_MOST_FLAKY = 20


def measure_noise(runs: Sequence[Run], policy: Policy) -> Noise:
    cases = match_cases(runs, replace(policy, unpaired=False))
    groups = cluster_of_cases(cases, policy.cluster)
    metrics = metrics_to_describe(runs, policy)
    return Noise(
        confidence=policy.confidence,
        metrics=tuple(_noise(cases, metric, groups, policy) for metric in metrics),
        notes=run_warnings(runs),
    )


def _noise(cases: Cases, metric: Metric, groups: Ints | None, policy: Policy) -> MetricNoise:
    sides = range(len(cases.runs))
    scores = np.concatenate([row_scores(cases, side, metric) for side in sides])
    case_of_row = np.concatenate(cases.case_of_row)
    scores[cases.changed[case_of_row]] = np.nan
    runs, means, within = within_case_variances(scores, case_of_row, cases.count)
    repeated = np.flatnonzero(runs > 1)
    if not len(repeated):
        fix = "give two or more runs of the same cases, or one run with repeats"
        raise GateError(cases.runs[0].source, "no case was scored twice", fix)
    scale, size = Scale.of([scores], metric.lower_is_better), int(np.count_nonzero(runs))
    model = float(within[repeated].mean())
    per_suite = max(1, round(float(runs[runs > 0].mean()) / len(sides)))

    gains = _last_minus_first(scores, case_of_row, cases.count)[repeated]
    spread = Spread.of(
        gains,
        None if groups is None else groups[repeated],
        noise=2 * model,
        noise_in_gains=float(gains.var()),
        discordant=2 * model if scale.pass_fail else None,
        scores=scores,
        lower_is_better=scale.lower_is_better,
        symmetric=not scale.pass_fail,
        alpha=policy.alpha,
    )
    # Nothing lasts between reruns, but a cluster's cases may flip together, which adds noise.
    together = spread.lasting * spread.unit_size if groups is not None else 0.0
    spread = replace(spread, lasting=0.0, noise=spread.noise + together)

    def usually_clears(tolerance: float) -> bool:
        return spread.chance(0, -tolerance, size, per_suite) >= POWER

    widest = 0.999 * scale.range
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
