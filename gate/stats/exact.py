"""McNemar's exact test, with the melded interval that agrees with it (Fay and Lumbard 2021).

The difference is T·(2B − 1), where T is the share of cases that moved and B the share of those
that were fixed. Each has a Clopper-Pearson confidence distribution, and a limit is a quantile of
their product.
"""

import numpy as np

from gate.stats.distributions import sign_test_p
from gate.stats.roots import bisect
from gate.stats.values import Estimate

_NODES = 1200


def exact_estimate(fixed: int, broken: int, cases: int) -> Estimate:
    return Estimate(
        (fixed - broken) / cases,
        lambda alpha: (
            _lower_limit(fixed, broken, cases, alpha / 2),
            -_lower_limit(broken, fixed, cases, alpha / 2),
        ),
        sign_test_p(fixed, broken),
    )


def _lower_limit(fixed: int, broken: int, cases: int, tail: float) -> float:
    from scipy.special import betainc, betaincinv, expit

    moved = fixed + broken
    gain = fixed > broken and sign_test_p(fixed, broken) / 2 < tail
    # A gain is least when few cases move; a loss is worst when many do.
    shape = (moved, cases - moved + 1) if gain else (moved + 1, cases - moved)
    if fixed == 0:
        return -float(betaincinv(*shape, 1 - tail)) if shape[1] else -1.0

    # The trapezoid rule over T's quantiles, with the nodes crowded into its tails.
    levels = expit(np.linspace(-22, 22, _NODES))
    weights = levels * (1 - levels) / (levels @ (1 - levels))
    shares = betaincinv(*shape, levels) if shape[1] else np.ones(_NODES)

    def reaches_tail(limit: float) -> bool:
        below = betainc(fixed, broken + 1, np.clip((1 + limit / shares) / 2, 0, 1))
        return bool(weights @ below >= tail)

    return bisect(reaches_tail, *((0, 1) if gain else (-1, 0)), steps=36)
