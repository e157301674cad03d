"""The statistics against values from R, statsmodels and scipy."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gate
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_t, critical_z, sign_test_p, t_p
from gate.stats.exact import exact_estimate
from gate.stats.holm import holm_adjusted
from gate.stats.judge import Judge
from gate.stats.normal import normal_estimate, standard_error
from gate.stats.score import score_estimate
from gate.stats.single import RunMean, unpaired_estimate
from gate.stats.values import Tally
from tests.helpers import pair, reference
from tests.stats.test_ordered import best_capped_limit

LEVELS = {"95": 0.05, "90": 0.1}


def moves(fixed, broken, cases):
    return Tally.of(np.repeat([1.0, -1.0, 0.0], [fixed, broken, cases - fixed - broken]))


@pytest.mark.parametrize("row", reference("paired_binary")["rows"])
def test_paired_intervals_match_r(row):
    counts = row["fixed"], row["broken"], row["n"]
    exact = exact_estimate(*counts)
    assert exact.p_value == approx(row["p_two_sided"], rel=1e-8, abs=1e-300)
    for level, alpha in LEVELS.items():
        assert exact.limits(alpha) == approx(row[f"melded_precise_{level}"], abs=2e-5)
        if tango := row[f"tango_{level}"]:
            assert score_estimate(moves(*counts), 1).limits(alpha) == approx(tango, abs=1e-6)


@pytest.mark.parametrize("row", reference("proportions")["rows"])
def test_one_rate_gets_wilsons_interval(row):
    for level, alpha in LEVELS.items():
        limits = RunMean.of_rate(row["k"], row["n"]).limits(alpha)
        assert limits == approx(row[f"wilson_{level}"], abs=1e-9)


@pytest.mark.parametrize("dataset", reference("clustered")["datasets"], ids=lambda d: d["name"])
def test_clustered_figures_match_r(dataset):
    expected, data = dataset["expected"], dataset["data"]
    sides = [
        [{"id": row["case"], "cluster": row["cluster"], "score": row[side]} for row in data]
        for side in ("baseline", "candidate")
    ]
    check = gate.compare(*sides).checks[0]
    assert check.difference == approx(expected["mean_diff"])
    assert check.clusters.standard_error == approx(expected["se_cr2"])
    assert check.clusters.degrees_of_freedom == approx(expected["df_satterthwaite"])
    assert check.clusters.design_effect == approx((expected["se_cr2"] / expected["paired_se"]) ** 2)

    gains = np.array([row["candidate"] - row["baseline"] for row in data], float)
    groups = np.unique([row["cluster"] for row in data], return_inverse=True)[1]
    clusters = Clusters.of(gains, groups)
    assert t_p(clusters.mean / clusters.cr2, clusters.df) == approx(expected["cr2_p"])
    if np.count_nonzero(clusters.totals) >= 4:
        # Caps can only raise a limit that proves a change, and the guards only widen the rest.
        for side, (ours, theirs) in zip(
            (1, -1), zip(check.ci, expected["cr2_95"], strict=True), strict=True
        ):
            if side * ours > 0:
                assert side * ours == approx(
                    best_capped_limit(side * clusters.totals, clusters.sizes), abs=1e-5
                )
            elif side * theirs < 0 and side < 0:
                assert ours == approx(theirs)
            else:
                assert (
                    side * ours <= best_capped_limit(side * clusters.totals, clusters.sizes) + 1e-6
                )
    low, high = gate.compare(*sides, method="normal").checks[0].ci
    assert (high - low) / 2 == approx(critical_z(0.05) * expected["se_cr0"])
    assert standard_error(Tally.of(gains)) == approx(expected["paired_se"])


@pytest.mark.parametrize("row", reference("multiplicity")["rows"])
def test_holm_matches_r(row):
    assert holm_adjusted(row["p"]) == approx(row["holm"])


@pytest.mark.parametrize("row", reference("worked_examples")["judge_correction"]["rows"])
def test_judge_correction_matches_its_authors(row):
    tp, tn = round(row["q1"] * row["m1"]), round(row["q0"] * row["m0"])
    judge = Judge(tp, row["m1"] - tp, tn, row["m0"] - tn)
    assert judge.true_rate(row["p"]) == approx(row["estimate"])
    assert judge.true_rate_limits(row["p"], row["n"], 0.05) == approx(row["ci_95"])


@pytest.mark.parametrize("df", [1, 1.3, 2, 4.7, 30, 999, 500_000])
@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-4, 1e-9])
def test_tails_match_scipy(df, alpha):
    t = stats.t.isf(alpha / 2, df)
    assert critical_t(alpha, df) == approx(t, rel=1e-6)
    assert t_p(t, df) == approx(alpha, rel=1e-6)
    assert critical_z(alpha) == approx(stats.norm.isf(alpha / 2))


def test_mcnemar_holds_on_a_million_cases():
    assert sign_test_p(501_000, 499_000) == approx(stats.binomtest(501_000, 10**6).pvalue)


def test_unpaired_interval_matches_newcombes_example():
    estimate = unpaired_estimate(RunMean.of_rate(48, 80), RunMean.of_rate(56, 70))
    assert estimate.limits(0.05) == approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(
    ("passes", "cases", "limits"),
    [
        (98, 100, (93.0, 99.4)),
        (49, 50, (89.5, 99.6)),
        (90, 100, (82.6, 94.5)),
        (900, 1000, (88.0, 91.7)),
    ],
)
def test_worked_wilson_intervals(passes, cases, limits):
    assert np.multiply(RunMean.of_rate(passes, cases).limits(0.05), 100) == approx(limits, abs=0.05)


def test_worked_normal_intervals():
    assert gate.plan(rate=0.7, cases=100).margin == approx(0.09, abs=5e-4)
    assert gate.plan(rate=0.6, cases=20).margin == approx(0.21, abs=5e-3)
    for counts, limits in (((9, 5, 200), (-0.017, 0.057)), ((90, 50, 2000), (0.008, 0.032))):
        tally = moves(*counts)
        assert normal_estimate(tally.mean, standard_error(tally)).limits(0.05) == approx(
            limits, abs=5e-4
        )


def test_worked_paired_and_unpaired_margins():
    before, after = pair(100, fixed=8, broken=4)
    for row in before[-22:] + after[-22:]:
        row["score"] = 0
    check = gate.compare(before, after).checks[0]
    assert (check.baseline.mean, check.candidate.mean) == approx((0.70, 0.74))
    assert (check.normal_margin, check.unpaired_margin) == approx((0.068, 0.124), abs=5e-4)
