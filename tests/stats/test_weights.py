import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from gate.stats.clusters import Clusters, cluster_estimate
from gate.stats.score import score_estimate
from gate.stats.single import RunMean, unpaired_estimate
from gate.stats.values import Tally
from gate.stats.weights import WeightedRunMean, effective_cases, weighted_estimate
from tests.stats.promises import assert_coherent, assert_same, groups_of

cases = st.lists(
    st.tuples(st.integers(-4, 4).map(lambda k: k / 4), st.sampled_from([0.1, 1.0, 2.0, 100.0])),
    min_size=1,
    max_size=50,
).map(lambda rows: np.array(rows).T)


def test_kish_counts_cases_or_clusters():
    weights = np.array([1.0, 1, 1, 3])
    assert effective_cases(weights) == approx(3)
    assert effective_cases(weights, np.array([0, 0, 0, 5])) == approx(2)


@given(cases, st.booleans(), st.booleans())
def test_equal_weights_give_the_default_intervals(cases, clustered, symmetric):
    gains, groups = cases[0], groups_of(cases.shape[1], clustered)
    weights = np.full(len(gains), 0.3)
    default = (
        cluster_estimate(Clusters.of(gains, groups), 1)
        if clustered
        else score_estimate(Tally.of(gains), 1, symmetric)
    )
    found = weighted_estimate(gains, weights, groups, 1, symmetric)
    assert (found.value, found.p_value) == (default.value, default.p_value)
    assert found.limits(0.05) == default.limits(0.05)
    own = WeightedRunMean(gains, weights, groups, (-1, 1))
    assert own.limits(0.05) == approx(RunMean.of(gains, groups, (-1, 1)).limits(0.05), abs=1e-7)


@given(cases, st.booleans(), st.booleans())
def test_the_mean_is_numpys_in_any_order_and_unit_of_weight(cases, clustered, symmetric):
    (gains, weights), groups = cases, groups_of(cases.shape[1], clustered)
    found = weighted_estimate(gains, weights, groups, 1, symmetric)
    own = WeightedRunMean(gains, weights, groups, (-1, 1))
    assert [found.value, own.value] == approx([np.average(gains, weights=weights)] * 2)
    assert_coherent(found)
    backwards = groups[::-1] if clustered else None
    assert_same(found, weighted_estimate(gains[::-1], 8 * weights[::-1], backwards, 1, symmetric))


def test_one_heavy_case_proves_nothing():
    gains, weights = np.zeros(200), np.ones(200)
    gains[0], weights[0] = -1, 100
    assert weighted_estimate(gains, weights, None, 1).limits(0.05)[1] > 0


def test_light_gains_must_outweigh_the_heavy_cases_that_might_break():
    gains, weights = np.zeros(200), np.ones(200)
    gains[:12], weights[-2:] = 1, 10
    assert weighted_estimate(gains, weights, None, 1).limits(0.05)[0] <= 0
    assert weighted_estimate(-gains, weights, None, 1).limits(0.05)[1] < 0
    gains[:30] = 1
    assert weighted_estimate(gains, weights, None, 1).limits(0.05)[0] > 0


@pytest.mark.parametrize("heavy", [10, 100])
def test_unpaired_runs_allow_for_heavy_cases_that_break(heavy):
    random, weights = np.random.default_rng(heavy), np.where(np.arange(200) < 3, heavy, 1.0)
    rates = np.full(200, 0.98), np.where(weights > 1, 0.6, 0.98)
    loss, passes = np.average(rates[1] - rates[0], weights=weights), 0
    for _ in range(150):
        runs = (
            WeightedRunMean(1.0 * (random.random(200) < r), weights, None, (0, 1)) for r in rates
        )
        passes += unpaired_estimate(*runs).limits(0.05)[0] > loss
    assert passes <= 0.04 * 150
