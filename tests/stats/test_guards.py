"""What keeps an interval honest on awkward data, against formulas worked out here."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import gate
from gate.stats.clusters import Clusters, cluster_estimate
from gate.stats.factors import Factor
from gate.stats.score import score_estimate
from gate.stats.values import Tally
from tests.helpers import pair, rows

Z = stats.norm.isf(0.025)


def tango(cases, fixed, broken, alpha=0.05):
    """Return Tango's (1998) interval, from its closed-form statistic."""

    def excess(delta, z):
        b = (2 * cases - fixed + broken) * delta - fixed - broken
        breaks = (math.sqrt(b * b + 8 * cases * broken * delta * (1 - delta)) - b) / (4 * cases)
        variance = cases * (2 * breaks + delta * (1 - delta))
        return fixed - broken - cases * delta - z * math.sqrt(variance)

    z, mean = stats.norm.isf(alpha / 2), (fixed - broken) / cases
    return (
        optimize.brentq(excess, -0.999, mean - 1e-9, args=(z,)),
        optimize.brentq(excess, mean + 1e-9, 0.999, args=(-z,)),
    )


def limit_towards(unseen, moves):
    """Return the score limit where an unseen move of that size outweighs the spread seen."""
    return (sum(moves) + Z**2 * unseen) / (len(moves) + Z**2)


def upper_limit_by_signs(moves):
    def excess(delta):
        gaps = np.array(moves) - delta
        return gaps.sum() / math.sqrt(gaps @ gaps) + Z

    return optimize.brentq(excess, np.mean(moves), 9)


def two_sided(z):
    return 2 * stats.norm.sf(abs(z))


def whole_clusters(count, fixed=0, broken=0):
    """Compare clusters of five cases that move together. Return the check and their t test."""
    sides = pair(5 * count, 5 * fixed, 5 * broken, cluster=lambda case: case // 5)
    moves = [1] * fixed + [-1] * broken + [0] * (count - fixed - broken)
    return gate.compare(*sides).checks[0], stats.ttest_1samp(moves, 0)


def graded(moves, baseline_runs=1):
    """Compare scores that span 0 to 1. The first case holds the top, so it must not rise."""
    before = np.array([1.0] + [0.5] * (len(moves) - 1))
    return gate.compare(rows(before) * baseline_runs, rows(before + moves)).checks[0]


@pytest.mark.parametrize(("fixed", "broken"), [(0, 1), (0, 3), (3, 0), (1, 2)])
def test_under_four_moved_clusters_get_the_score_interval(fixed, broken):
    check, t_test = whole_clusters(40, fixed, broken)
    assert check.ci == approx(tango(40, fixed, broken))
    by_signs = two_sided((fixed - broken) / math.sqrt(fixed + broken))
    assert check.p_value == approx(max(by_signs, t_test.pvalue))


def test_four_moved_clusters_get_the_t_test():
    check, t_test = whole_clusters(40, broken=4)
    assert (check.ci[1], check.p_value) == approx((t_test.confidence_interval().high, two_sided(2)))


@pytest.mark.parametrize(("fixed", "broken"), [(0, 6), (4, 1)])
def test_a_clustered_lower_limit_under_zero_is_widened_to_the_score_limit(fixed, broken):
    check, t_test = whole_clusters(40, fixed, broken)
    low, high = t_test.confidence_interval()
    assert check.ci == approx((tango(40, fixed, broken)[0], high))
    assert check.ci[0] < low < 0


def test_a_clustered_lower_limit_is_never_narrowed():
    check, t_test = whole_clusters(8, fixed=4, broken=3)
    assert check.ci[0] == approx(t_test.confidence_interval().low)
    assert check.ci[0] < tango(8, 4, 3)[0]


def test_a_proven_clustered_gain_keeps_its_t_interval():
    check, t_test = whole_clusters(20, fixed=10)
    assert check.ci == approx(tuple(t_test.confidence_interval()))
    assert check.ci[0] > tango(20, 10, 0)[0]


@pytest.mark.parametrize("sizes", [[4] * 8, [1, 2, 3, 5, 7, 11, 13, 17]])
@pytest.mark.parametrize("move", [0.25, 0.1])  # sums of 0.1 differ by rounding alone
def test_clusters_that_all_move_alike_leave_room_for_one_that_does_not(sizes, move):
    groups = np.repeat(np.arange(8), sizes)
    totals = np.array(sizes) * move / np.mean(sizes)
    gain, loss = (
        cluster_estimate(Clusters.of(np.full(len(groups), each), groups), 1)
        for each in (move, -move)
    )
    assert gain.limits(0.05) == approx((move, limit_towards(1, totals)))
    assert loss.limits(0.05) == approx((-limit_towards(1, totals), -move))
    assert gain.p_value == approx(two_sided(math.sqrt(8)))


def test_a_cluster_whose_moves_cancel_has_not_moved():
    cancelling = [0.1, 0.2, -0.3]  # not quite zero in floating point
    moves = np.array([-1.0] * 9 + cancelling * 37)
    estimate = cluster_estimate(Clusters.of(moves, np.arange(120) // 3), 1)
    assert estimate.limits(0.05) == approx(tango(40, 0, 3))


@pytest.mark.parametrize(("up", "down"), [(20, 20), (21, 19), (19, 21), (5, 35)])
def test_tolerating_a_loss_allows_for_a_collapse_over_the_whole_range(up, down):
    moves = [0] + [1 / 64] * up + [-1 / 64] * down
    assert graded(moves).ci[0] == approx(limit_towards(-1, moves))


def test_a_gain_is_proven_against_a_little_more_than_the_moves_seen():
    moves = [0] * 30 + [0.02] * 10 + [0.1] * 6
    check = graded(moves)
    assert check.ci[0] == approx(limit_towards(-0.12, moves))
    assert check.p_value == approx(two_sided(math.sqrt(16 / 1.2)))  # all capped at 0.02


HEAVY_TAILED_LOSS = [0] * 20 + [-0.04] * 19 + [-0.4]


def test_a_graded_loss_is_tested_by_flipping_signs_under_the_best_cap():
    moves = np.array(HEAVY_TAILED_LOSS)
    check = graded(moves)
    assert check.p_value == approx(two_sided(math.sqrt(20)))
    caps = np.linspace(0.04, 0.4, 721)
    assert check.ci[1] == approx(
        min(upper_limit_by_signs(moves.clip(-cap)) for cap in caps), rel=1e-4
    )
    assert check.ci[1] < upper_limit_by_signs(moves) < 0


@pytest.mark.parametrize("rounding", [0, 1e-16])
def test_identical_losses_leave_room_for_an_equal_gain(rounding):
    moves = [-0.1, -0.1 + rounding] * 8
    estimate = score_estimate(Tally.of(np.array(moves)), 1, symmetric=True)
    assert estimate.limits(0.05)[1] == approx(limit_towards(0.12, moves))


def test_an_unproven_graded_loss_allows_for_a_leap_over_the_whole_range():
    moves = [0] + [0.01] * 19 + [-0.01] * 21
    assert 0 < upper_limit_by_signs(moves) < limit_towards(1, moves)
    assert graded(moves).ci[1] == approx(limit_towards(1, moves))


def test_an_unproven_graded_loss_keeps_the_limit_by_signs_where_that_is_wider():
    moves = [1.0] * 9 + [-1.0] * 11
    estimate = score_estimate(Tally.of(np.array(moves)), 1, symmetric=True)
    assert upper_limit_by_signs(moves) > tango(20, 9, 11)[1]
    assert estimate.limits(0.05)[1] == approx(upper_limit_by_signs(moves))


def test_unequal_run_counts_are_not_taken_as_symmetric():
    check = graded(HEAVY_TAILED_LOSS, baseline_runs=2)
    assert check.p_value == approx(two_sided(math.sqrt(20 / 1.2)))
    assert check.ci[1] == approx(limit_towards(0.048, np.clip(HEAVY_TAILED_LOSS, -0.04, 0)))


def test_a_pass_fail_loss_is_not_taken_as_symmetric():
    assert gate.compare(*pair(100, fixed=1, broken=9)).checks[0].ci == approx(tango(100, 1, 9))


@pytest.mark.parametrize(("fixed", "broken"), [(40, 10), (10, 40), (22, 20)])
def test_a_corrected_interval_carries_the_judge_s_own_uncertainty(fixed, broken):
    result = gate.compare(*pair(400, fixed, broken), judge_counts="tp=27,fn=3,tn=16,fp=4")
    rates = np.array([27 / 30, 16 / 20])
    wilson = [
        stats.binomtest(*each).proportion_ci(method="wilson") for each in ((27, 30), (16, 20))
    ]
    skill, change = rates.sum() - 1, (fixed - broken) / 400
    under, over = np.linalg.norm(np.transpose(wilson) - rates, axis=1)
    low, high = tango(400, fixed, broken)

    # Donner and Zou (2012): a ratio is a limit when change − ratio × skill has a limit of zero.
    def lower(ratio):
        margin = math.hypot(change - low, ratio * (over if ratio > 0 else under))
        return change - ratio * skill - margin

    def upper(ratio):
        margin = math.hypot(high - change, ratio * (under if ratio > 0 else over))
        return change - ratio * skill + margin

    expected = optimize.brentq(lower, -1, 1), optimize.brentq(upper, -1, 1)
    assert result.checks[0].corrected.ci == approx(expected)


def test_a_factor_adds_its_variance_component_from_a_two_way_anova():
    cases, levels = 12, 3
    gains = np.random.default_rng(0).normal([-0.1, 0, 0.1], 0.1, (cases, levels))
    of_levels = cases * ((gains.mean(axis=0) - gains.mean()) ** 2).sum()
    of_cases = levels * ((gains.mean(axis=1) - gains.mean()) ** 2).sum()
    residual = ((gains - gains.mean()) ** 2).sum() - of_levels - of_cases
    component = (of_levels - residual / (cases - 1)) / (levels - 1) / cases
    assert Factor.of(gains).variance == approx(component / levels)


def test_levels_that_differ_less_than_noise_would_make_them_add_nothing():
    assert Factor.of(np.array([[0.3, -0.3], [-0.2, 0.2]] * 5)).variance == 0


@pytest.mark.parametrize("empty", ["", None])
def test_each_case_without_a_cluster_is_a_cluster_of_its_own(empty):
    sides = pair(100, broken=8, cluster=lambda case: empty if case < 50 else f"g{case // 5}")
    named = pair(100, broken=8, cluster=lambda case: f"c{case}" if case < 50 else f"g{case // 5}")
    check = gate.compare(*sides).checks[0]
    sizes, totals = np.array([1] * 50 + [5] * 10), np.array([-1] * 8 + [0] * 52)
    cr2 = math.sqrt(((totals + 0.08 * sizes) ** 2 / (1 - sizes / 100)).sum()) / 100
    assert (check.clusters.count, check.clusters.standard_error) == (60, approx(cr2))
    assert check.ci == approx(gate.compare(*named).checks[0].ci)
