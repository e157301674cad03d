"""The level at which each check is judged, and which side of a limit decides."""

import math

import pytest
from pytest import approx

import gate
from tests.helpers import pair
from tests.stats.test_guards import tango

JUDGE = "tp=900,fn=100,tn=700,fp=300"  # sees 60% of a change


def metrics(cases, **moves):
    """Return two pass/fail runs, given each metric's numbers of fixed and broken cases."""
    sides = pair(cases)
    for name, counts in moves.items():
        for side, scored in zip(sides, pair(cases, *counts), strict=True):
            for row, other in zip(side, scored, strict=True):
                row[name] = other["score"]
    return sides


@pytest.mark.parametrize(("end", "beyond", "verdict"), [(0, -1, "pass"), (1, 1, "fail")])
def test_a_limit_that_only_touches_the_delta_decides_nothing(end, beyond, verdict):
    sides = pair(400, fixed=16, broken=24)
    limit = gate.compare(*sides, delta=-0.02).checks[0].ci[end]
    touching = gate.compare(*sides, delta=limit).checks[0]
    assert (touching.ci[end], touching.verdict) == (touching.delta, "inconclusive")
    assert gate.compare(*sides, delta=math.nextafter(limit, beyond)).verdict == verdict


def test_a_gain_on_one_check_does_not_loosen_the_level_of_another():
    sides = metrics(100, score=(0, 4), other=(30, 0))
    result = gate.compare(*sides, metric=["score", "other"])
    assert (result.verdict, result.checks[0].confidence) == ("pass", 0.975)
    assert result.checks[0].ci == approx(tango(100, 0, 4, alpha=0.025))


def test_a_shown_loss_on_one_check_frees_its_share_for_another():
    sides = metrics(400, score=(0, 4), other=(0, 30))
    check = gate.compare(*sides, metric=["score", "other"]).checks[0]
    assert (check.verdict, check.confidence) == ("fail", 0.95)
    assert check.ci == approx(tango(400, 0, 4))


@pytest.mark.parametrize(("candidates", "tried"), [(1, 4), (4, 1)])
def test_a_winner_without_a_delta_is_corrected_in_its_lower_limit_only(candidates, tried):
    before, after = pair(200, fixed=14, broken=4)
    check = gate.compare(before, *[after] * candidates, tried=tried).checks[0]
    shared = 0.05 / candidates  # each candidate's check could block
    assert check.ci == approx((tango(200, 14, 4, 0.05 / 4)[0], tango(200, 14, 4, shared)[1]))


def test_a_winner_with_a_delta_is_corrected_in_both_limits():
    check = gate.compare(*pair(200, fixed=14, broken=4), delta=0, tried=4).checks[0]
    assert check.ci == approx(tango(200, 14, 4, 0.05 / 4))
    assert check.verdict == "inconclusive"


def test_a_plan_shares_false_blocks_among_the_blocking_checks_without_a_delta():
    sides = metrics(1_000, **dict.fromkeys("abcd", (50, 50)))
    checks = [
        {"metric": "a"},
        {"metric": "b"},
        {"metric": "c", "advisory": True},
        {"metric": "d", "delta": 0},
    ]
    a, b, _, d = gate.plan(*sides, checks=checks).checks
    assert (a.blocks_harmless, b.blocks_harmless) == approx((0.025 / 2, 0.025 / 2))
    assert 1 - d.blocks_harmless == approx(0.025)


def test_a_plan_divides_false_passes_but_not_false_blocks_among_the_variants_tried():
    sides = pair(1_000, fixed=50, broken=50)
    assert 1 - gate.plan(*sides, delta=0, tried=10).blocks_harmless == approx(0.025 / 10)
    assert gate.plan(*sides, tried=10).blocks_harmless == approx(0.025)


JUDGED_AND_NOT = [{"metric": "score"}, {"metric": "exact", "judged": False}]


def test_a_check_that_is_not_judged_is_not_corrected():
    sides = metrics(400, score=(20, 20), exact=(20, 20))
    judged, plain = gate.compare(
        *sides, checks=JUDGED_AND_NOT, judge_counts=JUDGE, delta=-0.04
    ).checks
    low, high = tango(400, 20, 20)
    assert low / 0.6 < -0.04 < low
    assert (judged.verdict, plain.verdict) == ("inconclusive", "pass")
    assert (plain.corrected, plain.ci) == (None, approx((low, high)))


def test_a_plan_does_not_shrink_a_drop_on_a_check_that_is_not_judged():
    sides = metrics(400, score=(20, 20), exact=(20, 20))
    judged, plain = gate.plan(*sides, checks=JUDGED_AND_NOT, judge_counts=JUDGE).checks
    without_judge = gate.plan(*sides, metric=["score", "exact"]).checks[1]
    assert plain.catches_drop == without_judge.catches_drop
    assert judged.catches_drop[0][1] < plain.catches_drop[0][1]


def test_advisory_unpaired_and_quiet_checks_and_the_family():
    sides = metrics(400, score=(20, 20), other=(20, 20), quiet=(0, 0))

    def level(**settings):
        return gate.compare(*sides, **settings).checks[0].confidence

    assert level(checks=[{}, {"metric": "other", "advisory": True}]) == 0.95
    assert level(metric=["score", "quiet"], unpaired=True) == 0.975
    plan = gate.plan(*sides, metric=["score", "quiet"]).checks[0]
    assert plan.blocks_harmless == approx(0.025, abs=1e-3)
