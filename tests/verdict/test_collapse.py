"""Each rule that asks whether these very cases broke, on either side of its threshold."""

import pytest
from pytest import approx

import gate
from tests.helpers import codes, pair, rows


def titles(result):
    return [breach.title for breach in result.breaches]


def in_three_clusters(cases, broken, fixed=0):
    """Return runs whose moves are all in three of the clusters, where no interval sees them."""
    moved = broken + fixed
    return pair(cases, fixed, broken, cluster=lambda c: c % 3 if c < moved else 3 + c % 7)


def repeated(*cases, steady=97):
    """Return two runs. Each case is its baseline's runs and its candidate's, as in "111", "010"."""
    runs = len(cases[0][0])
    return [
        [
            {"id": n, "score": int(run)}
            for n, case in enumerate([*cases, *[("1" * runs,) * 2] * steady])
            for run in case[side]
        ]
        for side in (0, 1)
    ]


@pytest.mark.parametrize(
    ("cases", "broken", "fixed", "verdict"),
    [
        (1_000, 300, 0, "fail"),
        (200, 20, 0, "fail"),
        (200, 19, 0, "pass"),
        (100, 10, 0, "fail"),
        (90, 9, 0, "pass"),
        (100, 11, 1, "pass"),
    ],
)
def test_the_suite_collapses_at_ten_points_and_one_chance_in_a_thousand(
    cases, broken, fixed, verdict
):
    assert gate.compare(*in_three_clusters(cases, broken, fixed)).verdict == verdict


def test_a_collapse_leads_the_report():
    report = gate.render(gate.compare(*in_three_clusters(1_000, 300)))
    assert report.startswith("FAIL  Regression: the score collapsed\n`score` fell 30 points")


def test_a_delta_says_what_the_suite_may_lose():
    assert gate.compare(*pair(2_000, broken=240), delta="-15pp").verdict == "pass"
    assert gate.compare(*pair(2_000, broken=440), delta="-25pp").verdict == "pass"
    assert gate.compare(*repeated(*[("111", "000")] * 3), delta="-10pp").verdict == "pass"


@pytest.mark.parametrize(("lower", "top"), [(False, 1), (True, 1), (False, 100)])
def test_graded_scores_collapse_in_hundredths_of_their_range(lower, top):
    def run(fall):
        merits = [0.9 - fall * (case < 30) + case % 2 / 50 for case in range(100)]
        scores = [top * (1 - merit if lower else merit) for merit in merits]
        return rows(scores, cluster=lambda case: case // 10)

    verdicts = [
        gate.compare(run(0), run(fall), lower_is_better=lower, range=(0, top)).verdict
        for fall in (0.33, 0.34)
    ]
    assert verdicts == ["pass", "fail"]


def sliced(size, broken, slices=2, field="slice"):
    """Return runs in which the first slice loses cases and the others gain as many."""
    return pair(
        1_000,
        broken,
        broken,
        **{
            field: lambda c: (
                "first" if c < broken or c >= 1_000 - size + broken else f"s{c % (slices - 1)}"
            )
        },
    )


@pytest.mark.parametrize(
    ("size", "broken", "slices", "verdict"),
    [
        (100, 30, 2, "fail"),
        (100, 29, 2, "pass"),
        (7, 7, 2, "fail"),
        (6, 6, 2, "pass"),
        (9, 9, 10, "pass"),
        (10, 10, 10, "fail"),
    ],
)
@pytest.mark.parametrize("delta", [None, "-5pp"])
def test_a_slice_collapses_at_thirty_points_and_a_shared_one_percent(
    size, broken, slices, verdict, delta
):
    assert gate.compare(*sliced(size, broken, slices), delta=delta).verdict == verdict


def test_slices_too_small_to_show_anything_take_no_share():
    sides = pair(1_000, 7, 7, slice=lambda c: "first" if c < 7 else f"s{c}" if c < 100 else "rest")
    assert titles(gate.compare(*sides)) == ["slice `first` collapsed"]


@pytest.mark.parametrize("field", ["slice", "category", "harness.task"])
def test_the_usual_fields_are_slices_without_being_asked(field):
    result = gate.compare(*sliced(20, 20, field=field))
    assert gate.render(result).startswith("FAIL  Regression: slice `first` collapsed")
    assert gate.compare(*sliced(20, 20, field=field), slice="none").verdict == "pass"


def test_a_slice_column_does_not_hide_a_category():
    sides = [
        [row | {"slice": n % 2} for n, row in enumerate(s)]
        for s in sliced(20, 20, field="category")
    ]
    for settings in ({}, {"slice": "slice"}, {"slice": "category"}, {"unpaired": True}):
        assert titles(gate.compare(*sides, **settings)) == ["slice `category=first` collapsed"]


def test_a_slice_that_is_a_check_with_a_delta_can_still_collapse():
    sides = in_three_clusters(100, 30)
    whole = [[row | {"slice": "all"} for row in side] for side in sides]
    assert gate.compare(*sides, delta="-5pp").verdict == "inconclusive"
    assert gate.compare(*whole, checks=[{"slice": "all", "delta": "-5pp"}]).verdict == "fail"


def test_a_shown_regression_still_names_the_slice():
    result = gate.compare(*pair(200, broken=30, slice=lambda case: case // 20))
    assert gate.render(result, "markdown").startswith(
        "### ❌ Regression: −15.0 points; slice `0` collapsed"
    )


BROKE = ("11111", "00000")


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([BROKE] * 3, "fail"),
        ([BROKE] * 2, "pass"),
        ([BROKE, BROKE, ("11111", "00001")], "fail"),
        ([BROKE, BROKE, ("11111", "00011")], "pass"),
        ([*[BROKE] * 3, ("00000", "00011")], "fail"),
        ([*[BROKE] * 3, ("00000", "00111")], "pass"),
        ([("111", "000")] * 3, "fail"),
        ([("11", "000")] * 3, "pass"),
        ([("111", "00")] * 3, "inconclusive"),
    ],
)
def test_three_cases_that_broke_for_good_fail_unless_one_was_fixed(cases, verdict):
    result = gate.compare(*repeated(*cases))
    assert (result.verdict, titles(result)) == (
        verdict,
        ["3 cases broke for good"] * (verdict == "fail"),
    )


@pytest.mark.parametrize(("cases", "verdict"), [(15, "inconclusive"), (16, "pass")])
def test_an_unproven_drop_of_twenty_points_is_inconclusive(cases, verdict):
    assert gate.compare(*pair(cases, broken=3)).verdict == verdict
    assert gate.compare(pair(cases)[0], pair(cases, broken=3)[1], unpaired=True).verdict == verdict


@pytest.mark.parametrize(
    "sides",
    [in_three_clusters(1_000, 300), sliced(20, 20), repeated(*[BROKE] * 3), pair(12, broken=3)],
)
def test_warn_goes_by_the_interval_alone_but_is_not_green(sides):
    assert gate.compare(*sides).exit_code != 0
    assert gate.compare(*sides, checks=[{"advisory": True}]).is_green
    result = gate.compare(*sides, on_collapse="warn")
    assert (result.verdict, result.exit_code, result.is_green) == ("pass", 0, False)


@pytest.mark.parametrize("settings", [{}, {"delta": "-20pp"}, {"on_collapse": "warn"}])
def test_max_broken_counts_whatever_was_fixed(settings):
    sides = repeated(BROKE, BROKE, *[BROKE[::-1]] * 9)
    assert gate.compare(*sides, max_broken=2, **settings).verdict == "pass"
    (breach,) = gate.compare(*sides, max_broken=1, **settings).breaches
    assert (breach.rule, breach.cases) == ("max-broken", ("0", "1"))


def test_max_broken_is_not_met_by_too_few_runs_or_by_losing_the_case():
    assert gate.compare(*pair(100, 5, 1), max_broken=1).verdict == "pass"
    assert codes(gate.compare(*pair(100, 5, 2), max_broken=1)) == {"unconfirmed-breaks"}
    before, after = repeated(BROKE)
    assert gate.compare(before, after[5:], max_broken=0).verdict == "inconclusive"
    with pytest.raises(gate.GateError, match="no check has cases that could break"):
        gate.compare(before, after, max_broken=0, unpaired=True)


def with_metrics(sides, count, improved, first=True):
    """Add metrics in which some cases improved and as many got worse."""
    for index, side in enumerate(sides):
        for case, row in enumerate(side):
            row |= {f"m{n}": (case + index * (case < 2 * improved)) % 2 for n in range(count)}
    return gate.compare(
        *sides, metric=["score", *(f"m{n}" for n in range(count))][:: 1 if first else -1]
    )


@pytest.mark.parametrize(("improved", "confidence"), [(0, 0.95), (1, 0.95), (2, 1 - 0.05 / 20)])
def test_checks_that_hardly_moved_take_no_share_of_the_error_rate(improved, confidence):
    result = with_metrics(pair(100, 1, 9), 19, improved)
    assert result.checks[0].confidence == approx(confidence)
    assert (result.verdict == "fail") == (confidence == 0.95)


@pytest.mark.parametrize(
    ("others", "first", "verdict"),
    [(1, False, "inconclusive"), (9, False, "pass"), (9, True, "inconclusive")],
)
def test_among_many_noisy_checks_a_further_one_s_large_drop_must_be_unlikely(
    others, first, verdict
):
    assert with_metrics(pair(12, broken=3), others, 2, first).verdict == verdict


def timings(factor, name="latency", cases=200):
    return [{"id": case, name: factor * (1 + case % 7), "slice": case % 2} for case in range(cases)]


def test_a_slower_machine_is_no_regression_unless_a_delta_says_so():
    assert gate.compare(timings(1), timings(1.13), metric="latency").is_green
    assert "then set a `delta`" in gate.render(
        gate.compare(timings(1), timings(1.13), metric="latency"), "markdown"
    )
    assert gate.compare(timings(1), timings(1.17), metric="latency").verdict == "fail"
    assert gate.compare(timings(1), timings(1.13), metric="latency", delta="-5%").verdict == "fail"
    assert gate.compare(timings(1, "cost"), timings(1.02, "cost"), metric="cost").verdict == "fail"


def test_identical_token_counts_clear_a_tolerance():
    run = [*timings(100, "tokens", 5), {"id": "long", "tokens": 9_000}]
    assert gate.compare(run, run, metric="tokens", delta="-20%").verdict == "pass"


@pytest.mark.parametrize("method", ["score", "normal"])
def test_no_interval_leaves_the_possible_range(method):
    sides = pair(10, fixed=2, broken=6, cluster=lambda case: case // 2, slice=lambda case: case % 2)
    check = gate.compare(*sides, method=method).checks[0]
    assert {each.ci[0] for each in (check, *check.slices)} == {-1}


def test_noisy_checks_share_the_slices_error_rate_too():
    assert with_metrics(sliced(7, 7), 1, 0).verdict == "fail"
    assert with_metrics(sliced(7, 7), 1, 2).verdict == "pass"


def test_a_range_need_not_start_at_zero():
    sides = [
        [row | {"score": 11 + 4 * row["score"]} for row in s]
        for s in repeated(*[("111", "000")] * 2, steady=10)
    ]
    result = gate.compare(sides[0], sides[1] * 2, range="11..15")
    assert titles(result) == ["the score collapsed"]


def test_a_statistic_or_unpaired_clusters_have_no_collapse_and_max_broken_needs_one_score():
    assert gate.compare(*sliced(20, 20), statistic=min).breaches == ()
    clustered = [[row | {"cluster": n // 20} for n, row in enumerate(s)] for s in sliced(20, 20)]
    assert gate.compare(*clustered, unpaired=True).breaches == ()
    run = rows([1] * 20, cost=lambda _: 2)
    assert gate.compare(run, run, metric=["score", "cost"], max_broken=0).verdict == "pass"
    with pytest.raises(gate.GateError, match="no check has cases that could break"):
        gate.compare(run, run, metric="cost", max_broken=0)


def test_only_the_candidate_that_lost_cases_is_doubted():
    before, after = pair(100)
    result = gate.compare(before, after, after[9:])
    assert [(c.variant, c.verdict) for c in result.checks] == [
        ("candidate 1", "pass"),
        ("candidate 2", "inconclusive"),
    ]


def test_cases_break_for_good_by_a_share_of_their_range():
    def marks(low):
        return [
            [row | {"score": 5 if row["score"] else low} for row in s]
            for s in repeated(*[BROKE] * 3)
        ]

    assert [gate.compare(*marks(low)).verdict for low in (1, 2)] == ["fail", "pass"]


def test_marks_out_of_five_collapse_as_shares_do():
    sides = [
        [row | {"score": 5 * row["score"]} for row in side] for side in in_three_clusters(100, 10)
    ]
    assert gate.compare(sides[0], sides[1] * 2).verdict == "fail"


def test_a_small_slice_as_a_check_needs_the_same_evidence_and_unpaired_runs_have_no_suite_rule():
    assert gate.compare(*sliced(5, 5), checks=[{"slice": "first", "delta": "-90pp"}]).breaches == ()
    result = gate.compare(
        *pair(1_000, broken=150), unpaired=True, on_collapse="warn", confidence=0.99
    )
    assert (result.verdict, result.breaches) == ("fail", ())


@pytest.mark.parametrize(("fixed", "broken", "verdict"), [(1, 4, "inconclusive"), (2, 5, "pass")])
def test_beside_one_noisy_check_a_large_drop_needs_one_chance_in_eight(fixed, broken, verdict):
    # Their one-sided p-values are 0.090 and 0.128.
    assert with_metrics(pair(12, fixed, broken), 1, 2, first=False).verdict == verdict
