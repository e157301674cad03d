"""Promised error rates: exactly where they can be counted, and by a small simulation elsewhere."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from benchmarks import calibration, corrections
from benchmarks.scenarios import RULE_SCENARIOS, SCENARIOS
from gate.stats.score import score_estimate
from tests.stats.test_references import moves


@pytest.mark.parametrize("tolerance", [0.02, 0.05])
@pytest.mark.parametrize("cases", [20, 50, 100, 200, 500])
def test_score_passes_a_loss_at_the_tolerance_at_most_3_percent(cases, tolerance):
    @cache
    def passes(fixed, broken):
        return score_estimate(moves(fixed, broken, cases), 1).limits(0.05)[0] > -tolerance

    fixed, broken = np.mgrid[: min(cases, 130) + 1, : min(cases, 160) + 1].reshape(2, -1)
    outcomes = np.column_stack([fixed, broken, cases - fixed - broken])[fixed + broken <= cases]
    worst = 0
    for p_fixed in np.linspace(0, 0.12, 25):
        shares = [p_fixed, p_fixed + tolerance, 1 - 2 * p_fixed - tolerance]
        chances = stats.multinomial.pmf(outcomes, cases, shares)
        likely = chances > 1e-8
        assert chances[likely].sum() > 0.9999
        worst = max(
            worst, chances[likely] @ [passes(f, b) for f, b, _ in outcomes[likely].tolist()]
        )
    assert 0.02 < worst <= 0.03


@pytest.mark.parametrize("name", SCENARIOS)
def test_calibration_in_small(name):
    draws = 300
    rates = calibration.measure(name, 50, "score", draws)
    most = stats.binom.ppf(0.999, draws, 0.025) / draws
    assert rates.false_pass <= most
    # Where some cases really got worse, a collapse may block too. The interval keeps its promise.
    blocked = rates.fails + rates.inconclusive
    assert (rates.fails_by_interval if SCENARIOS[name].equal_merit else blocked) <= most
    assert rates.power >= rates.t_power - 0.05


@pytest.mark.parametrize("name", RULE_SCENARIOS)
def test_the_rules_in_small(name):
    draws = 200
    blocked = sum(calibration.blocks(name, 200 if "crash" in name else 50, draws))
    kind = name.partition(":")[0]
    if kind == "Worse":
        assert blocked >= 0.65
    else:
        assert (
            blocked <= stats.binom.ppf(0.995, draws, 0.035 if kind == "Unchanged" else 0.06) / draws
        )


def test_the_study_can_see_a_bad_method():
    assert calibration.measure("Graded, 5% collapse", 20, "normal", 200).false_pass > 0.2


def test_twenty_unchanged_metrics_share_one_error_rate():
    assert sum(calibration.many_metrics(50, 200)) <= 0.05  # uncorrected, it would be 40%


def test_the_judge_correction_restores_the_false_pass_rate():
    as_judged, corrected = corrections.judge_false_passes(2_000, 0.85, 0.75, 100)
    assert as_judged > 0.15
    assert corrected <= 0.06


def test_factors_keep_coverage_as_cases_grow():
    naive, with_factor = corrections.factor_coverage(400, 3, 200)
    assert naive < 0.8
    assert with_factor >= 0.91
