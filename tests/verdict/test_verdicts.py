import json

import pytest
from pytest import approx

import gate
from tests.helpers import DATA, codes, pair, rows, write


def acceptance_cases():
    for suite in ("core", "designs"):
        for case in json.loads((DATA / suite / "cases.json").read_text("utf-8")):
            yield pytest.param(suite, case, id=f"{suite}/{case['name']}")


@pytest.mark.parametrize(("suite", "case"), list(acceptance_cases()))
def test_known_inputs(suite, case, command, monkeypatch):
    monkeypatch.chdir(DATA / suite)
    code, output, errors = command(*case["args"], "--format", "json")
    assert code in case["exit"]
    assert all(word in errors for word in case.get("message", []))
    for path, expected in case.get("check", {}).items():
        found = json.loads(output)["checks"][0]
        for key in path.split("."):
            found = found[int(key) if key.isdigit() else key]
        assert found == approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("missing", "verdict", "cases"),
    [("guard", "inconclusive", 170), ("fail", "fail", 200), ("ignore", "pass", 170)],
)
def test_lost_cases(missing, verdict, cases):
    before, after = pair(200)
    result = gate.compare(before, after[30:], missing=missing)
    assert (result.verdict, result.checks[0].n) == (verdict, cases)


def test_lost_repeats_count_in_the_guard():
    before, after = pair(50)
    result = gate.compare(before * 2, after + rows([None] * 20))
    assert (result.verdict, result.checks[0].cases.lost_runs) == ("inconclusive", 20)


def test_cases_that_both_sides_skip_do_not_block():
    assert gate.compare(*pair(50, skipped=lambda case: case < 20)).verdict == "pass"


def test_a_lost_cost_is_scored_as_the_dearest():
    before = rows([1 + case / 10 for case in range(40)])
    assert gate.compare(before, before[15:], lower_is_better=True).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("cases", "settings", "verdict"),
    [
        (3, {}, "inconclusive"),
        (4, {}, "pass"),
        (5, {"method": "exact"}, "inconclusive"),
        (6, {"method": "exact"}, "pass"),
        (6, {"confidence": 0.99}, "inconclusive"),
    ],
)
def test_a_gate_that_could_never_fail_does_not_pass(cases, settings, verdict):
    assert gate.compare(*pair(cases), **settings).verdict == verdict
    assert (gate.compare(*pair(cases, broken=cases), **settings).verdict == "fail") == (
        verdict == "pass"
    )


def test_three_clusters_are_too_few():
    assert codes(gate.compare(*pair(300, cluster=lambda case: case % 3))) == {"too-few"}


def test_one_large_cluster_is_one_observation():
    sides = pair(200, broken=100, cluster=lambda case: 0 if case < 100 else case // 5)
    assert gate.compare(*sides, on_collapse="warn").verdict == "pass"


def test_steady_scores_far_from_zero_could_still_collapse():
    before = rows([0.9 + case / 1000 for case in range(20)])
    assert gate.compare(before, before, delta=-0.02).verdict == "inconclusive"
    assert gate.compare(rows([5] * 20), rows([5] * 20)).checks[0].ci[0] < -0.5


def test_warn_exits_0_but_keeps_the_verdict():
    result = gate.compare(*pair(20), delta=0, on_inconclusive="warn")
    assert (result.verdict, result.exit_code) == ("inconclusive", 0)
    assert gate.compare(*pair(20, broken=9), on_inconclusive="warn").exit_code == 1


def test_inconclusive_says_what_would_settle_it():
    assert gate.compare(*pair(25), delta=-0.02).checks[0].cases_needed == 189
    assert (
        gate.compare(*pair(188), delta=-0.02).verdict,
        gate.compare(*pair(189), delta=-0.02).verdict,
    ) == ("inconclusive", "pass")
    advised = gate.compare(*pair(100, 8, 4), delta=0).checks[0].cases_needed
    assert advised == gate.plan(discordant=0.12, detect=0.04).cases
    assert "No number of cases" in gate.render(gate.compare(*pair(100, 4, 5), delta=0))


@pytest.mark.parametrize(
    ("delta", "verdict"), [("-10%", "fail"), ("-30%", "pass"), (-0.2, "fail"), ("10%", "fail")]
)
def test_a_negative_delta_tolerates_a_rising_cost(delta, verdict):
    costs = [1.5 + case / 400 for case in range(400)]
    result = gate.compare(
        rows(costs), rows([1.2 * cost for cost in costs]), delta=delta, lower_is_better=True
    )
    assert (result.verdict, result.checks[0].difference) == (verdict, approx(0.4, abs=1e-3))


@pytest.mark.parametrize(
    ("scores", "settings", "message"),
    [
        ([0, 1], {"delta": "-2%"}, "write -2pp"),
        ([3, 9], {"delta": "-2pp"}, "needs scores from 0 to 1"),
        ([0.2, 0.9], {"delta": -2}, "write -2pp"),
        ([0.2, 0.9], {"method": "exact"}, "not repeats or graded"),
        ([0, 1], {"floor": 80}, "write 80%"),
        ([0, 1], {"cluster": "topic"}, "no field is named `topic`"),
        ([0, 1], {"must_pass": "c9"}, "no case, tag or slice is named `c9`"),
        ([0.2, 0.9], {"must_pass": "c0"}, "no pass/fail metric"),
        ([None, None], {}, "no case has a score"),
    ],
)
def test_settings_that_do_not_fit_the_data(scores, settings, message):
    with pytest.raises(gate.GateError, match=message):
        gate.compare(rows(scores), rows(scores), **settings)


@pytest.mark.parametrize("method", ["normal", "bootstrap"])
def test_a_zero_width_interval_comes_with_what_score_finds(method):
    report = gate.render(gate.compare(*pair(20), delta=-0.02, method=method))
    assert "−16.1 to +16.1 points: inconclusive" in " ".join(report.split())


def test_flaky_cases_are_told_from_broken_ones():
    result = gate.compare(rows([1] * 9) * 2, rows([0, 0] + [1] * 7) + rows([0] + [1] * 8))
    check = result.checks[0]
    assert [(case.id, case.flaky) for case in check.changed_cases] == [("c0", False), ("c1", True)]
    assert check.runs_per_case == (2, 2)
    assert "broken every time" in gate.render(result)


def test_a_changed_judge_or_dataset_blocks_and_a_changed_model_does_not():
    def compare(field, **settings):
        return gate.compare(
            *(rows([1] * 9, **{field: lambda _, v=v: v}) for v in ("v1", "v2")), **settings
        )

    assert compare("judge").verdict == "inconclusive"
    assert compare("judge", accept_judge_change=True).verdict == "pass"
    assert (compare("dataset").verdict, codes(compare("dataset"))) == (
        "inconclusive",
        {"dataset-changed"},
    )
    assert compare("dataset", accept_input_change=True).verdict == "pass"
    assert (compare("model").verdict, codes(compare("model"))) == ("pass", set())


def test_unpaired_runs_must_be_asked_for():
    before, after = rows([1] * 90 + [0] * 10), [{"score": int(case < 30)} for case in range(50)]
    result = gate.compare(before, after, unpaired=True)
    assert (result.verdict, result.checks[0].difference) == ("fail", approx(-0.3))
    assert "not paired" in gate.render(result)


JUDGE = "tp=180,fn=20,tn=140,fp=60"


def test_the_verdict_reads_the_difference_corrected_for_the_judge():
    sides = pair(5_000, fixed=100, broken=300)
    assert gate.compare(*sides, delta=-0.05).verdict == "pass"
    result = gate.compare(*sides, delta=-0.05, judge_counts=JUDGE)
    assert (result.verdict, result.checks[0].corrected.difference) == ("fail", approx(-0.04 / 0.6))
    assert "TPR 90%" in gate.render(result)


def test_judge_labels_give_the_same_as_their_counts():
    cells = {
        ("pass", "pass"): 180,
        ("fail", "pass"): 20,
        ("fail", "fail"): 140,
        ("pass", "fail"): 60,
    }
    labels = write(
        "labels.jsonl",
        [{"judge": j, "human": h} for (j, h), count in cells.items() for _ in range(count)],
    )
    assert gate.compare(*pair(50, 3), judge_labels=labels) == gate.compare(
        *pair(50, 3), judge_counts=JUDGE
    )


@pytest.mark.parametrize("counts", ["tp=50,fn=50,tn=50,fp=50", "tp=2,fn=1,tn=2,fp=1"])
def test_a_judge_no_better_than_chance_is_an_error(counts):
    with pytest.raises(gate.GateError, match="no better than chance"):
        gate.compare(*pair(50), judge_counts=counts)


def test_a_factor_s_variance_is_shown_and_counts():
    def run(effects):
        return [
            each
            for level, effect in enumerate(effects)
            for each in rows(
                [0.5 + effect + case % 3 / 100 for case in range(99)],
                wording=lambda _, level=level: level,
            )
        ]

    sides = run([0, 0, 0]), run([-0.2, -0.05, 0.1])
    assert gate.compare(*sides).verdict == "fail"
    check = gate.compare(*sides, factor="wording").checks[0]
    assert (check.verdict, check.variance_shares["wording"]) == ("pass", approx(1))
    assert check.ci[1] == approx(-0.05 + 4.3027 * 0.15 / 3**0.5, abs=1e-3)


def test_added_cases_that_fail_are_pointed_out():
    result = gate.compare(rows([1] * 20), rows([1] * 21 + [0] * 3))
    assert "4 added cases cannot count; 3 did not pass" in " ".join(gate.render(result).split())


def test_a_tolerated_drop_is_not_called_no_regression():
    result = gate.compare(
        *pair(1_000, broken=40, other=lambda _: 1), metric=["score", "other"], delta=-0.1
    )
    assert gate.render(result).splitlines()[1] == "Every delta is cleared."


@pytest.mark.parametrize(
    "run", [lambda n: rows([0.5] * n), lambda n: rows([1] * 9 * n, cluster=lambda c: c // 9)]
)
def test_graded_cases_and_clusters_take_five(run):
    assert [gate.compare(run(n), run(n)).verdict for n in (4, 5)] == ["inconclusive", "pass"]
    assert gate.compare(run(6), run(6), confidence=0.99).verdict == "inconclusive"


def test_the_judge_is_not_applied_to_a_graded_check():
    sides = pair(50, tone=lambda _: 0.5)
    checks = gate.compare(*sides, metric=["score", "tone"], judge_counts=JUDGE).checks
    assert [check.corrected is None for check in checks] == [False, True]


def test_the_same_judge_or_one_that_only_one_side_names_is_no_change():
    named = rows([1] * 9, judge=lambda _: "v1", dataset=lambda _: "d1")
    for sides in ((named, named), (named, rows([1] * 9)), (rows([1] * 9), named)):
        assert codes(gate.compare(*sides)) == set()
