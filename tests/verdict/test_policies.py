"""Several checks, slices, hard rules, many variants, and a statistic of the user's own."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gate
from tests.helpers import pair, rows


def test_checks_without_a_delta_share_one_error_rate():
    sides = pair(100, broken=4, **{"a,b": lambda case: case % 2})
    for row in sides[1][:4]:
        row["a,b"] = 1 - row["a,b"]
    assert gate.compare(*sides).verdict == "fail"
    result = gate.compare(*sides, metric=["score", "a,b"])
    assert (result.verdict, result.checks[0].confidence) == ("pass", 0.975)
    assert result.checks[0].ci[1] > 0


def test_checks_with_a_delta_must_all_clear_and_need_no_correction():
    sides = pair(100, broken=4, other=lambda _: 1)
    result = gate.compare(*sides, metric=["other", "score"], delta=-0.05)
    assert [(c.verdict, c.confidence) for c in result.checks] == [
        ("pass", 0.95),
        ("inconclusive", 0.95),
    ]
    assert result.verdict == "inconclusive"


def test_an_advisory_check_never_blocks_or_weakens_the_others():
    sides = pair(100, broken=20, other=lambda _: 1)
    result = gate.compare(
        *sides, checks=[{"metric": "score", "advisory": True, "floor": 0.9}, {"metric": "other"}]
    )
    assert (result.verdict, [c.verdict for c in result.checks]) == ("pass", ["fail", "pass"])
    assert result.checks[1].confidence == 0.95


def test_a_slice_short_of_a_collapse_blocks_only_as_a_check():
    sides = pair(
        200,
        fixed=12,
        broken=12,
        slice=lambda case: "refunds" if case < 12 or case > 150 else "rest",
    )
    result = gate.compare(*sides)
    worst = result.checks[0].slices[0]
    assert (result.verdict, worst.name, worst.suspect) == ("pass", "refunds", True)
    assert worst.adjusted_p == approx(2 * 2 * stats.norm.sf(12**0.5))
    assert "Passed, but a slice looks worse" in gate.render(result)
    assert gate.compare(*sides, checks=[{}, {"slice": "refunds"}]).verdict == "fail"


def test_slices_by_several_fields_and_tags():
    sides = pair(12, tags=lambda case: ["x", "y"][: case % 3], lang=lambda case: case % 2)
    found = {
        each.name: each.n for each in gate.compare(*sides, slice=["tags", "lang"]).checks[0].slices
    }
    assert found == {"tags=x": 8, "tags=y": 4, "lang=0": 6, "lang=1": 6}


@pytest.mark.parametrize("named", ["c0", "safety", "tags=safety", {"tags": "safety"}])
def test_a_must_pass_case_that_fails_or_is_lost_fails_the_gate(named):
    before, after = pair(100, tags=lambda case: ["safety"] if case == 0 else [])
    assert gate.compare(before, after, must_pass=named).verdict == "pass"
    for candidate in (after[1:], rows([0]) + after[1:], rows([None]) + after, rows([0]) + after):
        result = gate.compare(before, candidate, must_pass=named, missing="ignore")
        assert (result.verdict, result.breaches[0].cases) == ("fail", ("c0",))


def test_a_floor_stops_tolerated_losses_from_adding_up():
    before, after = rows([1] * 80 + [0] * 20), rows([1] * 79 + [0] * 21)
    assert gate.compare(before, before, floor="80%").verdict == "pass"
    result = gate.compare(before, after, floor="80%")
    assert (result.verdict, result.breaches[0].text) == (
        "fail",
        "`score` is 79%, under its floor of 80%.",
    )
    assert gate.compare(rows([1] * 100), rows([1] * 99), floor=0.995).verdict == "inconclusive"
    assert (
        gate.compare(rows([2.5] * 9), rows([2.5] * 9), floor=2, lower_is_better=True).verdict
        == "fail"
    )


def test_a_winner_among_many_needs_more_evidence():
    before, after = pair(100, fixed=5)
    assert gate.compare(before, after, delta=0).verdict == "pass"
    result = gate.compare(before, after, delta=0, tried=20)
    assert (result.verdict, result.checks[0].confidence) == ("inconclusive", 1 - 0.05 / 20)
    several = gate.compare(before, after, before, before, delta=0)
    assert [check.confidence for check in several.checks] == approx([1 - 0.05 / 3] * 3)


def test_trying_many_variants_does_not_hide_a_regression():
    assert gate.compare(*pair(100, broken=5), tried=20).verdict == "fail"


def test_the_bootstrap_agrees_with_scipy_s_on_a_median():
    random = np.random.default_rng(0)
    before = random.lognormal(size=300)
    after = before * random.lognormal(0.2, 0.3, 300)
    result = gate.compare(rows(before), rows(after), statistic=np.median, lower_is_better=True)
    expected = stats.bootstrap(
        (before, after),
        lambda a, b, axis: np.median(b, axis) - np.median(a, axis),
        paired=True,
        method="percentile",
        random_state=random,
    )
    assert result.checks[0].difference == approx(np.median(after) - np.median(before))
    assert result.checks[0].ci == approx(tuple(expected.confidence_interval), abs=0.02)


def test_a_statistic_gets_the_fields_that_it_names():
    def f1(correct, positive):
        hits = (correct * positive).sum()
        return 2 * hits / (2 * hits + (1 - correct).sum())

    result = gate.compare(*pair(100, broken=20, positive=lambda case: case % 2), statistic=f1)
    assert (result.verdict, result.checks[0].candidate.mean) == ("fail", approx(0.8))


@pytest.mark.parametrize("settings", [{"method": "bootstrap"}, {"statistic": np.mean}])
def test_the_bootstrap_draws_whole_clusters(settings):
    sides = pair(200, broken=10, cluster=lambda case: case // 5)
    assert gate.compare(*sides, **settings).verdict == "pass"
    assert gate.compare(*sides, cluster="none", **settings).verdict == "fail"


def test_must_pass_follows_direction_and_every_blocking_flag():
    clean, toxic = rows([0] * 100), rows([1] + [0] * 99)
    assert gate.compare(clean, clean, lower_is_better=True, must_pass="c0").verdict == "pass"
    assert gate.compare(clean, toxic, lower_is_better=True, must_pass="c0").verdict == "fail"
    sides = rows([1] * 100, safe=lambda _: 1), rows([1] * 100, safe=lambda case: int(case > 0))
    assert gate.compare(*sides, metric=["score", "safe"], must_pass="c0").verdict == "fail"


def test_a_must_pass_case_cannot_be_rewritten():
    before, after = pair(100, input=lambda case: f"question {case}")
    after[0]["input"] = "an easier question"
    assert gate.compare(before, after, must_pass="c0").verdict == "fail"


@pytest.mark.parametrize("partial", [0, 50])
def test_one_partial_score_does_not_disable_must_pass(partial):
    before = rows([1] * 100, safe=lambda case: 0.5 if case == 99 else 1)
    after = [
        row | {"safe": {0: 0, partial: 0.5}.get(n, row["safe"])} for n, row in enumerate(before)
    ]
    for metric in ("safe", ["score", "safe"]):
        assert gate.compare(before, after, metric=metric, must_pass="c0").breaches[0].cases == (
            "c0",
        )
        assert gate.compare(before, after, metric=metric, must_pass="c1").breaches == ()


def test_must_pass_asks_full_marks_of_the_main_flag_only():
    before, after = rows([1] * 50), rows([0.9] + [1] * 49)
    assert gate.compare(before, after, must_pass="c0").verdict == "fail"
    flagged = ([row | {"passed": True} for row in side] for side in (before, after))
    assert gate.compare(*flagged, must_pass="c0").verdict == "pass"


@pytest.mark.parametrize("statistic", [None, np.mean])
@pytest.mark.parametrize("before", [rows([1] * 18), rows([1] * 18 + [None] * 2)])
def test_a_floor_reads_all_that_the_candidate_scored(before, statistic):
    result = gate.compare(before, rows([1] * 18 + [0] * 2), floor="95%", statistic=statistic)
    assert result.breaches[0].text == "`score` is 90%, under its floor of 95%."


def test_a_floor_is_not_cleared_by_losing_added_cases():
    result = gate.compare(rows([1] * 18), rows([1] * 18 + [None] * 2), floor="95%")
    assert result.verdict == "inconclusive"


def test_hard_rules_hold_and_the_candidate_is_read_with_no_baseline():
    _, after = pair(20, broken=2)
    absent = "git:baseline.jsonl"  # there is no repository here
    assert gate.compare(absent, after, floor="90%", must_pass="c5").verdict == "inconclusive"
    assert gate.compare(absent, after, checks=[{"floor": 1, "advisory": True}]).exit_code == 3
    for rule in ({"floor": "95%"}, {"must_pass": "c0"}):
        assert gate.compare(absent, after, on_inconclusive="warn", **rule).exit_code == 1
    for unreadable in ("absent.jsonl", rows(["high"]), rows([None])):
        with pytest.raises(gate.GateError):
            gate.compare(absent, unreadable, on_inconclusive="warn")


def test_must_pass_reads_the_pass_flag_even_where_it_is_not_checked():
    before, after = pair(99, broken=1, tone=lambda _: 0.5)
    assert gate.compare(before, after, metric="tone", must_pass="c0").verdict == "fail"
    partial = [{"id": n, "passed": 1 if n == 5 else 0.5} for n in range(9)]
    assert [gate.compare(partial, partial, must_pass=n).verdict for n in (5, 0)] == ["pass", "fail"]
    mostly = rows([1] * 6 + [0.5] * 4)
    assert gate.compare(mostly, mostly, must_pass="c9").verdict == "fail"
    marks = rows([0] * 6 + [5] * 4)
    with pytest.raises(gate.GateError, match="no pass/fail metric"):
        gate.compare(marks, marks, must_pass="c9", range="0..5")


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"cluster": lambda case: case % 25}, {}),
        ({}, {"unpaired": True}),
        ({}, {"judge_counts": "tp=9000,fn=1000,tn=8000,fp=2000"}),
    ],
)
def test_the_advised_cases_would_settle_it_about_four_times_in_five(columns, settings):
    def compare(size, random):
        sides = (random.random((2, size)) < 0.8).tolist()
        clusters = {name: lambda case: case // 4 for name in columns}
        return gate.compare(*(rows(side, **clusters) for side in sides), delta="-10pp", **settings)

    pilot = rows([1] * 80 + [0] * 20, **columns), rows([0] * 16 + [1] * 80 + [0] * 4, **columns)
    if columns:  # a cluster's moves spread as those of four independent cases do
        order = np.random.default_rng(3).permutation(100)
        pilot = [
            [row | {"cluster": int(order[n]) // 4} for n, row in enumerate(side)] for side in pilot
        ]
    needed = gate.compare(*pilot, delta="-10pp", **settings).checks[0].cases_needed
    random = np.random.default_rng(0)
    passes = [compare(needed, random).verdict == "pass" for _ in range(120)]
    assert np.mean(passes) == approx(0.8, abs=0.12)


def test_no_size_is_advised_for_a_settled_check_or_a_change_that_falls_short():
    sizes = [
        gate.compare(*pair(100, 4, 8), delta=d).checks[0].cases_needed
        for d in (None, -0.3, 0.3, -0.02)
    ]
    assert sizes == [None] * 4


def test_a_slice_is_a_suspect_only_once_adjusted_for_the_others():
    def worst(slices):
        sides = pair(400, broken=5, slice=lambda case: case * slices // 400)
        return gate.compare(*sides).checks[0].slices[0]

    assert (worst(2).adjusted_p, worst(4).suspect) == (approx(4 * stats.norm.sf(5**0.5)), False)
    assert (
        gate.compare(*pair(400, broken=6, slice=lambda case: case // 100))
        .checks[0]
        .slices[0]
        .suspect
    )


def test_the_cases_listed_are_the_changed_ones_with_the_outputs_that_show_them():
    before = rows([1, 1, 1, 0], output=lambda _: "good", input=str) + rows(
        [1, 0, 1, 0], output=lambda c: "bad" if c == 1 else "good", input=str
    )
    after = rows([0, 0, 1, 1], output=lambda c: "bad" if c < 2 else "good", input=str) + rows(
        [1, 0, 1, 1], output=lambda c: "bad" if c == 1 else "good", input=str
    )
    check = gate.compare(before, after).checks[0]
    assert [(c.id, c.change, c.flaky, c.input) for c in check.changed_cases] == [
        ("c0", "broken", True, "0"),
        ("c1", "broken", True, "1"),
        ("c3", "fixed", False, "3"),
    ]
    assert [(c.baseline_output, c.candidate_output) for c in check.changed_cases[:2]] == [
        ("good", "bad")
    ] * 2
    assert check.flaky == 2
