import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gate
from benchmarks import corrections
from tests.helpers import pair, rows, write_pair


@pytest.mark.parametrize(
    ("given", "figure", "expected"),
    [
        ({"rate": 0.9, "margin": 0.05}, "cases", 139),
        ({"rate": 0.9, "margin": 0.03}, "cases", 385),
        ({"rate": 0.9, "margin": 0.02}, "cases", 865),
        ({"rate": 0.9, "margin": "1pp"}, "cases", 3_458),
        ({"rate": 0.7, "detect": 0.05}, "cases", 1_248),
        ({"rate": 0.9, "detect": 0.02}, "cases_against_known_rate", 1_666),
        ({"rate": 0.9, "detect": 0.05}, "cases_against_known_rate", 239),
        ({"variance": 1 / 9, "detect": 0.03}, "cases", 969),
        ({"variance": 1 / 9, "noise": 1 / 3, "cases": 198}, "detect", 0.1327333),
        ({"variance": 1 / 9, "noise": 1 / 3, "runs": 10, "cases": 198}, "detect", 0.0756696),
        ({"variance": 1 / 9, "delta": -0.03}, "cases", 969),
        (
            {"variance": 1 / 9, "detect": 0.03, "cluster_size": 5, "correlation": 0.25},
            "cases",
            1_938,
        ),
        ({"discordant": 0, "delta": "-2pp"}, "cases", 189),
    ],
)
def test_published_numbers(given, figure, expected):
    plan = gate.plan(**given)
    assert getattr(plan, figure) == approx(expected, abs=1e-6)
    assert f"{plan.cases:,} cases" in gate.render(plan)


def test_the_detectable_change_undoes_the_size():
    cases = gate.plan(discordant=0.2, detect=0.05, power=0.9).cases
    assert gate.plan(discordant=0.2, cases=cases, power=0.9).detect == approx(0.05, abs=1e-4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rate": 1.2, "margin": 0.1}, "between 0 and 1"),
        ({"rate": 0.98, "detect": 0.05}, "impossible"),
        ({"discordant": 0.02, "detect": 0.05}, "impossible"),
        ({"discordant": 0.1, "detect": 0}, "no sample could"),
        ({"discordant": 0.1, "cases": 5}, "could not show"),
        ({"rate": 0.5}, "needs one of"),
        ({}, "needs a pilot"),
        ({"rate": 0.5, "detect": 0.1, "cluster_size": 4}, "go together"),
    ],
)
def test_impossible_plans(given, message):
    with pytest.raises(gate.GateError, match=message):
        gate.plan(**given)


@pytest.mark.parametrize(
    "name", ["Pass/fail, 8% flip", "Pass/fail, cases only break", "Normal shift"]
)
@pytest.mark.parametrize("tolerance", [False, True])
def test_the_gate_has_the_power_that_a_plan_promises(name, tolerance):
    _, promised, measured = corrections.plan_against_gate(name, tolerance, draws=600)
    assert promised >= 0.785
    assert measured >= promised - 0.05  # three standard errors
    # The promise is for cases that break outright, so a small shift is caught more often.
    assert measured <= promised + 0.15 or (name, tolerance) == ("Normal shift", False)


@pytest.mark.parametrize(("size", "runs"), [(100, 1), (100, 5)])
def test_a_plan_promises_no_more_than_any_kind_of_loss_gives(size, runs):
    promised, *measured = corrections.plan_for_a_suite(size, runs, draws=150)
    assert 0.2 < promised <= min(measured) + 0.08  # two standard errors


def test_a_plan_counts_the_rules_that_block():
    def catches(size, runs, **settings):
        run = rows([1] * size) * runs
        return [chance for _, chance in gate.plan(run, run, **settings).checks[0].catches_drop]

    # Three of 60 break: too few for the interval, and with repeats enough to be a collapse.
    assert catches(60, 1)[1] == catches(60, 3, on_collapse="warn")[1] == 0
    assert catches(60, 3)[1] == approx(stats.poisson.sf(2, 3), abs=0.01)
    assert gate.plan(*pair(12, 3, 3)).blocks_harmless > 0.1  # a 20-point drop is inconclusive


def test_a_plan_for_a_timing_allows_for_the_machine():
    run = rows([1] * 500, latency=lambda case: 1 + case % 5)
    check = gate.plan(run, run, metric="latency").checks[0]
    assert check.catches_drop[2][1] < 0.3
    assert check.options[0].cases is None


def test_a_pilot_says_how_the_policy_would_behave():
    sides = pair(200, fixed=10, broken=10)
    loose, strict = gate.plan(*sides), gate.plan(*sides, delta="-2pp")
    assert loose.blocks_harmless == approx(0.025, abs=0.003)
    assert strict.blocks_harmless > 0.8
    chances = [chance for _, chance in loose.checks[0].catches_drop]
    assert chances == sorted(chances)
    assert "Add cases" in gate.render(strict)


def noisy_run(seed, runs=1):
    """Half the cases are coin flips and half always pass."""
    random = np.random.default_rng(seed)
    return [
        each
        for _ in range(runs)
        for each in rows((random.random(2_000) < [0.5, 1] * 1_000).tolist())
    ]


def test_repeats_split_a_pilot_s_variance():
    check = gate.plan(noisy_run(1, 3), noisy_run(2, 3)).checks[0]
    assert (check.noise, check.variance) == approx((0.25, 0), abs=0.01)


def test_noise_from_reruns_or_from_repeats():
    (noise,) = gate.noise(noisy_run(1), noisy_run(2), noisy_run(3)).metrics
    assert (noise.model_variance, noise.case_variance) == approx((0.125, 0.0625), abs=0.01)
    assert noise.noise_floor == approx(1.96 * (0.25 / 2_000) ** 0.5, rel=0.03)
    assert noise.tightest_tolerance == approx(2.8 * (0.25 / 2_000) ** 0.5, rel=0.03)
    assert all(int(case.id[1:]) % 2 == 0 for case in noise.flakiest)
    assert gate.noise(noisy_run(1, 4)).metrics[0].noise_floor == approx(
        noise.noise_floor / 2, rel=0.05
    )
    with pytest.raises(gate.GateError, match="no case was scored twice"):
        gate.noise(noisy_run(1))


def test_a_summary_respects_repeats_and_clusters():
    run = rows([1] * 90 + [0] * 10, slice=lambda case: case % 2, group=lambda case: case // 10)
    (score,) = gate.summary(run).scores
    assert (score.n, score.mean, *score.ci) == approx((100, 0.9, 0.826, 0.945), abs=1e-3)
    assert score.standard_error == approx((0.09 / 99) ** 0.5)
    assert gate.summary(run * 5).scores[0].ci == score.ci
    assert gate.summary(run, cluster="group").scores[0].ci[0] < 0.6
    assert [part.n for part in score.slices] == [50, 50]


@pytest.mark.parametrize("name", ["summary", "noise", "plan"])
def test_each_command_in_each_format(name, command):
    files = write_pair(pair(60, 4, 3))[: 1 if name == "summary" else 2]
    assert (
        json.loads(command(name, *files, "--format", "json")[1])
        == getattr(gate, name)(*files).to_dict()
    )
    for format in ("text", "markdown", "html"):
        code, output, _ = command(name, *files, "--format", format)
        assert (code, "case" in output) == (0, True)


def test_near_100_percent_the_detectable_change_is_a_drop():
    drop = gate.plan(rate=0.95, cases=100).detect
    assert 2.8016**2 * (0.95 * 0.05 + (0.95 + drop) * (0.05 - drop)) / drop**2 == approx(
        100, rel=1e-3
    )
    assert drop < 0


def test_a_plan_allows_for_the_variants_tried():
    assert (
        gate.plan(variance=0.1, detect=0.05, tried=20).cases
        == gate.plan(variance=0.1, detect=0.05, confidence=0.9975).cases
    )


def test_repeats_do_not_help_a_model_that_never_varies():
    plan = gate.plan(*pair(100), floor=0.9)
    assert len({option.cases for option in plan.checks[0].options}) == 1
    assert "leave out `must-pass`, `floor`" in gate.render(plan)


def test_a_plan_allows_for_whole_clusters_breaking():
    sides = pair(200, 1, 1, cluster=lambda case: case % 20)
    assert dict(gate.plan(*sides).checks[0].catches_drop)[0.05] < 0.05
    assert gate.plan(*pair(200)).blocks_harmless == 0


def test_a_wide_range_never_lowers_the_size_that_a_tolerance_needs():
    _, promised, measured = corrections.plan_against_gate("Likert", True, draws=600)
    assert measured == approx(promised, abs=0.05)


def test_a_plan_says_where_its_search_for_runs_stopped():
    before, after = pair(30, 3, 3)
    report = " ".join(gate.render(gate.plan(before * 2, after * 2, delta="-1pp")).split())
    assert "Even 20 runs of each of today's cases fall short, and no more were tried." in report
