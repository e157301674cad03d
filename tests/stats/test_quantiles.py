import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from gate.stats.quantiles import (
    Runs,
    fewest_to_fail,
    fewest_to_pass,
    independent_units,
    quantile_estimates,
    quantile_of,
)
from tests.stats.promises import assert_coherent, assert_same, groups_of

levels = st.sampled_from([0.05, 0.5, 0.9, 0.95, 0.99])
seeds = st.integers(0, 10**6)


def single(values):
    return Runs(np.asarray(values, float), np.arange(len(values)))


def ragged(random, cases, digits):
    of_run = np.arange(cases).repeat(random.integers(1, 4, cases))
    return Runs((random.lognormal(0, 1, len(of_run)) + random.random()).round(digits), of_run)


@given(seeds, st.integers(1, 60), st.integers(1, 4), st.floats(0.001, 0.999), st.integers(0, 3))
def test_equal_runs_give_numpys_quantile(seed, cases, runs, level, digits):
    values = np.random.default_rng(seed).lognormal(0, 1, cases * runs).round(digits)
    found = quantile_of(Runs(values, np.arange(cases).repeat(runs)), level)
    assert found == approx(np.quantile(values, level), abs=1e-8)


def test_one_slow_run_in_ten_shows_in_p95():
    assert quantile_of(Runs(np.tile([1.0] * 9 + [10], 50), np.arange(50).repeat(10)), 0.95) == 10


def test_a_case_counts_by_its_weight_and_not_by_its_runs():
    cases = np.append(np.arange(20), np.full(100, 20))
    runs = Runs(np.where(cases == 20, 9.0, 1.0), cases)
    assert quantile_of(runs, 0.5) == 1
    assert quantile_of(runs, 0.5, np.append(np.ones(20), 100)) == 9


@given(seeds, st.integers(1, 80), levels, st.integers(0, 2), st.booleans(), st.booleans())
def test_estimates_cohere_in_any_order_and_either_way_round(
    seed, cases, level, digits, clustered, weighted
):
    random = np.random.default_rng(seed)
    sides = [ragged(random, cases, digits) for _ in range(2)]
    groups, weights = groups_of(cases, clustered), random.lognormal(0, weighted, cases)
    found = quantile_estimates(*sides, level, groups, weights)
    backwards = [Runs(side.values[::-1], cases - 1 - side.cases[::-1]) for side in sides]
    settings = level, groups[::-1] if clustered else None, weights[::-1]
    for one, other in zip(found, quantile_estimates(*backwards, *settings), strict=True):
        assert_coherent(one)
        assert_same(one, other)
    swapped = quantile_estimates(*sides[::-1], level, groups, weights)[2]
    assert swapped.value == -found[2].value


@pytest.mark.parametrize("cases", [20, 50, 200, 1000])
def test_one_sides_median_has_the_sign_tests_limits(cases):
    ranks = single(np.arange(1, cases + 1))
    lowest = stats.binom.ppf(0.025, cases, 0.5)
    assert quantile_estimates(ranks, ranks, 0.5)[0].limits(0.05) == (lowest, cases + 1 - lowest)


def test_the_fewest_units():
    assert [fewest_to_pass(q, 0.05) for q in (0.5, 0.9, 0.95, 0.05, 0.99)] == [6, 36, 72, 72, 368]
    assert independent_units(np.ones(72), None) == 72
    assert independent_units(np.ones(72), np.arange(72) // 8) == 9
    assert independent_units(np.append(np.ones(69), [100] * 3), None) < 6


@pytest.mark.parametrize("alpha", [0.1, 0.05, 0.01])
@pytest.mark.parametrize("level", [0.05, 0.5, 0.95, 0.99])
def test_a_leap_is_proven_from_the_fewest_units(level, alpha):
    for cases in range(1, 30):
        times = np.arange(cases)
        change = quantile_estimates(single(times), single(times + 100), level)[2]
        assert (change.limits(alpha)[0] > 0) == (cases >= fewest_to_fail(alpha))


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_a_tail_that_just_reaches_the_percentile_seldom_passes(level):
    """The worst case, counted exactly: the baseline is constant, and nothing else warns."""
    for cases in range(fewest_to_pass(level, 0.05), 220, 7):
        slow, steady = 0, single(np.ones(cases))
        while True:
            spiky = single(np.where(np.arange(cases) < slow, 10, 1))
            if quantile_estimates(steady, spiky, level)[2].limits(0.05)[1] >= 9:
                break
            slow += 1
        assert stats.binom.cdf(slow - 1, cases, 1 - level) <= 0.03


def test_an_identical_rerun_is_no_change_and_no_certainty():
    times = single(np.random.default_rng(0).lognormal(0, 0.5, 200))
    change = quantile_estimates(times, times, 0.95)[2]
    low, high = change.limits(0.05)
    assert (change.value, change.p_value) == (0, 1)
    assert low < 0 < high
