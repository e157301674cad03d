"""Power, the bootstrap and the estimates that wrap others, against counting and scipy."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import gate
from gate.model import no_progress
from gate.stats.bootstrap import Resampling, bootstrap_mean
from gate.stats.clusters import Clusters, cluster_estimate
from gate.stats.exact import exact_estimate
from gate.stats.factors import Factor, with_factors
from gate.stats.normal import normal_estimate
from gate.stats.power import chance_to_clear, pass_fail_population, units_needed
from gate.stats.score import score_estimate
from gate.stats.single import RunMean
from gate.stats.values import Tally
from tests.helpers import rows


@pytest.mark.parametrize(
    ("cases", "moved", "change"), [(60, 0.15, 0.1), (150, 0.04, 0.04), (40, 0.3, 0)]
)
def test_the_chance_with_few_moves_is_counted_exactly(cases, moved, change):
    fixed, broken = np.mgrid[:41, :41].reshape(2, -1)
    shares = [(moved + change) / 2, (moved - change) / 2, 1 - moved]
    chances = stats.multinomial.pmf(np.c_[fixed, broken, cases - fixed - broken], cases, shares)
    expected = chances[fixed - broken > 1.959964 * np.sqrt(fixed + broken)].sum()
    found = chance_to_clear(pass_fail_population(moved, change), 0, cases, 0.05, 1)
    assert found == approx(expected, abs=1e-4)


def test_a_size_with_few_moves_is_the_first_that_nearly_has_the_power():
    needed = units_needed(pass_fail_population(0.1, 0.1), 0, 0.05, 0.8, 1)
    assert 0.79 <= stats.binom.sf(3, needed, 0.1) < 0.83


@pytest.mark.parametrize(
    ("values", "threshold", "by_signs"),
    [
        ([-0.3, 0.1, 0.32], 0, False),
        ([-0.3, 0.1, 0.32], 0, True),
        ([-1, 0.4, 0.4], -0.2, False),
        ([-0.6, 0.1, 0.1], -0.12, False),
    ],
)
def test_the_chance_with_many_moves_is_that_of_simulated_samples(values, threshold, by_signs):
    values, random = np.array(values), np.random.default_rng(0)

    def clears(counts):
        sample = Tally(values, counts.astype(float))
        if by_signs:
            return score_estimate(sample.mirrored(), 1, symmetric=True).limits(0.05)[1] < 0
        return score_estimate(sample, 1).limits(0.05)[0] > threshold

    simulated = np.mean([clears(each) for each in random.multinomial(200, [1 / 3] * 3, 400)])
    found = chance_to_clear(Tally(values, np.ones(3)), threshold, 200, 0.05, 1, by_signs)
    assert found == approx(simulated, abs=0.05)


@pytest.mark.parametrize("kinds", [3, 60])
def test_the_clustered_bootstrap_agrees_with_scipy_s(kinds):
    random = np.random.default_rng(1)
    sizes = random.integers(1, 9, kinds).astype(float).repeat(60 // kinds)
    totals = random.normal(0.05, 0.4, kinds).repeat(60 // kinds) * sizes
    found = bootstrap_mean(Clusters(totals, sizes), Resampling(0, 0.05, no_progress))
    expected = stats.bootstrap(
        (totals, sizes),
        lambda a, b, axis: a.sum(axis) / b.sum(axis),
        paired=True,
        method="percentile",
        random_state=random,
    )
    assert found.limits(0.05) == approx(tuple(expected.confidence_interval), abs=0.005)
    draws = expected.bootstrap_distribution
    assert found.p_value == approx(2 * min((draws <= 0).mean(), (draws >= 0).mean()), abs=0.02)


def test_a_strict_level_gets_enough_resamples_and_a_sampled_p_is_never_zero():
    counts = [Resampling(0, alpha, no_progress).count(False) for alpha in (0.05, 0.0005, 1e-9)]
    assert counts == [9_999, 40_000, 200_000]
    gains = Clusters(np.arange(1.0, 9), np.ones(8))
    assert bootstrap_mean(gains, Resampling(0, 0.05, no_progress)).p_value == 2 / 10_000


def test_the_exact_estimate_is_the_net_share_fixed():
    assert exact_estimate(8, 3, 100).value == 0.05


@pytest.mark.parametrize("mean", [-0.3, 0.3])
def test_a_known_factor_adds_its_variance(mean):
    found = with_factors(normal_estimate(mean, 0.09), [Factor(0.12**2, None)])
    assert found.limits(0.05) == approx(stats.norm.interval(0.95, mean, 0.15))
    assert found.p_value == approx(2 * stats.norm.sf(2), rel=1e-3)


def test_with_no_error_only_no_change_is_likely():
    assert [normal_estimate(mean, 0).p_value for mean in (0, 0.1)] == [1, 0]


def test_one_run_s_interval_moves_with_its_scale():
    scores = np.array([0.0] * 2 + [1.0] * 18)
    low, high = stats.binomtest(18, 20).proportion_ci(method="wilson")
    assert RunMean.of(scores - 3, None, (-3, -2)).limits(0.05) == approx((low - 3, high - 3))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("clustered", [False, True])
def test_a_p_value_is_the_level_at_which_the_interval_leaves_zero(seed, clustered):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 30, 14) * np.r_[6.0, np.ones(13)]
    gains = random.normal(0.25, 0.3, 14) + np.r_[0.9, np.zeros(13)]
    found = (
        cluster_estimate(Clusters(gains * sizes, sizes), 2)
        if clustered
        else score_estimate(Tally.of(gains), 2)
    )
    edge = optimize.brentq(lambda a: (found.limits(a)[0] > 0) - 0.5, 1e-7, 0.9, xtol=1e-7)
    assert found.p_value == approx(edge, rel=1e-3, abs=1e-6)


def test_a_factor_reads_each_level_s_mean_change_in_the_cases_that_cross_levels():
    def run(effects, repeats):
        return [
            row
            for level, effect in enumerate(effects)
            for row in rows([0.2 + level / 5 + effect] * 30, wording=lambda _, n=level: n)[level:]
            * repeats
        ]

    check = gate.compare(run([0, 0, 0], 1), run([-0.1, 0, 0.1], 2), factor="wording").checks[0]
    assert check.ci[1] == approx(
        np.hypot(stats.t.isf(0.025, 2) * 0.1 / 3**0.5, 1.96**2 / (30 + 1.96**2)), abs=0.02
    )
