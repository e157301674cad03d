"""Normal, t and binomial tails.

scipy.special has these, but its import takes twice as long as a whole default comparison.
The tests hold them to scipy's values.
"""

import math
from statistics import NormalDist

from gate.stats.roots import newton

normal_quantile = NormalDist().inv_cdf


def normal_cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2  # NormalDist's own rounds to zero past 8 sigma


def critical_z(alpha: float) -> float:
    return -normal_quantile(alpha / 2)


def normal_p(z: float) -> float:
    return 2 * normal_cdf(-abs(z))


def t_p(t: float, df: float) -> float:
    """Return the two-sided tail of Student's t."""
    return incomplete_beta(df / 2, 0.5, df / (df + t * t))


def critical_t(alpha: float, df: float) -> float:
    log_peak = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2

    def excess(t: float) -> tuple[float, float]:
        density = math.exp(log_peak - (df + 1) / 2 * math.log1p(t * t / df))
        return alpha - t_p(t, df), 2 * density

    return newton(excess, critical_z(alpha), 0, 1e30)


def sign_test_p(ups: int, downs: int) -> float:
    """Return the two-sided exact p of an even split: McNemar's exact test."""
    if ups == downs:
        return 1.0
    return min(1.0, 2 * incomplete_beta(max(ups, downs), min(ups, downs) + 1, 0.5))


def incomplete_beta(a: float, b: float, x: float) -> float:
    """Return the regularised incomplete beta function, by its continued fraction (DLMF 8.17.22)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - incomplete_beta(b, a, 1 - x)
    fraction, upper, lower = 1.0, 1.0, 0.0
    for index in range(1, 100_000):
        m = index // 2
        top = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = x * top / ((a + index - 1) * (a + index))
        lower = 1 / ((1 + term * lower) or 1e-300)
        upper = (1 + term / upper) or 1e-300
        fraction *= upper * lower
        if index % 2 and abs(upper * lower - 1) < 1e-14:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)
