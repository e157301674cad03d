"""One entry point for the four ways to estimate a mean paired difference."""

import numpy as np

from gate.model.types import Floats, Ints, Method
from gate.stats.bootstrap import Resampling, bootstrap_mean
from gate.stats.clusters import Clusters, cluster_estimate
from gate.stats.exact import exact_estimate
from gate.stats.normal import discordant_error, normal_estimate, standard_error
from gate.stats.score import score_estimate
from gate.stats.values import Estimate, Tally


def count_moves(gains: Floats) -> tuple[int, int]:
    """Return how many cases were fixed and how many broken."""
    return int(np.count_nonzero(gains > 0)), int(np.count_nonzero(gains < 0))


def default_estimate(
    gains: Floats, groups: Ints | None, score_range: float, symmetric: bool
) -> Estimate:
    if groups is None:
        return score_estimate(Tally.of(gains), score_range, symmetric)
    return cluster_estimate(Clusters.of(gains, groups), score_range)


def paired_estimate(
    method: Method,
    gains: Floats,
    groups: Ints | None,
    *,
    score_range: float,
    symmetric: bool,
    single_pass_fail: bool,
    resampling: Resampling,
) -> Estimate:
    if method == "score":
        return default_estimate(gains, groups, score_range, symmetric)
    if method == "exact":
        return exact_estimate(*count_moves(gains), len(gains))
    units = Clusters(gains, np.ones(len(gains))) if groups is None else Clusters.of(gains, groups)
    if method == "bootstrap":
        return bootstrap_mean(units, resampling)
    if groups is not None:
        return normal_estimate(units.mean, units.cr0)
    if single_pass_fail:
        return normal_estimate(units.mean, discordant_error(*count_moves(gains), len(gains)))
    return normal_estimate(units.mean, standard_error(Tally.of(gains)))
