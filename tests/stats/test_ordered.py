"""The capped tests and the within-case test, against brute force and scipy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

from gate.stats.clusters import Clusters, cluster_estimate
from gate.stats.normal import mantel_haenszel_z
from gate.stats.ordered import capped_totals, sign_statistic
from gate.stats.values import Tally

moves = st.lists(st.integers(-10, 30).map(lambda k: k / 10), min_size=6, max_size=20).map(np.array)


def best_capped_limit(totals, sizes):
    """Return the highest CR2 limit of any clusters that are nowhere better, by scipy's search."""
    shares, means = sizes / sizes.sum(), totals / sizes
    t = stats.t.isf(0.025, Clusters(totals, sizes).df)

    def loss(capped):
        mean = shares @ capped
        return t * np.sqrt((shares**2 / (1 - shares)) @ (capped - mean) ** 2 + 1e-18) - mean

    bounds = [(None, mean) for mean in means]
    return -optimize.minimize(loss, means, bounds=bounds, method="SLSQP", tol=1e-13).fun


@pytest.mark.parametrize("seed", range(12))
def test_a_proven_clustered_gain_takes_the_best_caps(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 20, 9).astype(float) * [[1] * 9, [40] + [1] * 8][seed % 2]
    totals = (1 + random.exponential(1, 9) ** 2) * sizes
    estimate = cluster_estimate(Clusters(totals, sizes), 50)
    assert estimate.limits(0.05)[0] == approx(best_capped_limit(totals, sizes), rel=1e-5)


@given(moves)
def test_the_sign_statistic_is_the_largest_under_any_cap(values):
    capped = np.minimum(values, np.linspace(0.001, 3, 3_000)[:, None])
    found = (capped.sum(axis=1) / np.sqrt((capped**2).sum(axis=1) + 1e-30)).max()
    assert sign_statistic(Tally.of(values)) == approx(max(found, 0), abs=1e-5)


@given(moves)
def test_capped_totals_hold_the_best_cap_that_is_no_smaller_than_a_loss(values):
    caps, totals = capped_totals(Tally.of(values).mirrored().mirrored())
    assert totals == approx([np.minimum(values, cap).sum() for cap in caps])
    assert set(caps) == {each for each in np.maximum(values, -values.min()) if each > 0}


@pytest.mark.parametrize(
    ("values", "shown"),
    [([1, 1, 1, 1], False), ([1, 1, 1, 1, -0.01], False), ([1, 1, 1, 1, 0.01], True)],
)
def test_among_five_units_or_fewer_it_takes_five_to_agree(values, shown):
    assert (sign_statistic(Tally.of(np.array(values, float))) > 1.96) == shown


def test_the_within_case_test_has_the_hypergeometric_mean_and_variance():
    before, after = np.array([5, 3, 2, 0, 4]), np.array([0, 2, 3, 1, 1])
    runs_before, runs_after = np.array([5, 4, 2, 1, 6]), np.array([5, 3, 4, 2, 1])
    null = stats.hypergeom(runs_before + runs_after, before + after, runs_before)
    passes = np.arange(8)
    chances = null.pmf(passes[:, None])
    expected = (before - passes @ chances).sum() / np.sqrt(
        (passes**2 @ chances - (passes @ chances) ** 2).sum()
    )
    found = mantel_haenszel_z(before / runs_before, after / runs_after, runs_before, runs_after)
    assert found == approx(expected)


def test_a_tolerance_takes_the_best_caps_too_and_signs_alone_prove_nothing():
    sizes = np.array([60.0, 9, 8, 7, 6, 5, 4, 3])
    totals = np.array([0.02, 0.9, 0.1, 0.1, 0.12, 0.1, -0.2, 0.1]) * sizes
    low = cluster_estimate(Clusters(totals, sizes), 0.01).limits(0.05)[0]
    clusters = Clusters(totals, sizes)
    assert clusters.mean - stats.t.isf(0.025, clusters.df) * clusters.cr2 < low
    assert low <= best_capped_limit(totals, sizes) + 1e-6 < 0
