"""Which metrics are checked, which way is better, and on what scale."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import gate
from tests.helpers import codes, pair, rows


def table(size=40, **columns):
    """Return a run. A column is a list, repeated to fill it, or one value."""
    lists = {name: each if isinstance(each, list) else [each] for name, each in columns.items()}
    return [
        {"id": case} | {name: each[case % len(each)] for name, each in lists.items()}
        for case in range(size)
    ]


def test_every_known_quality_column_is_checked_and_amounts_go_to_the_first():
    before = table(accuracy=1, score=80, success=True, retries=0, scores={"F1": 0.5})
    after = table(accuracy=0, score=80, success=True, retries=3, scores={"F1": 0.5})
    result = gate.compare(before, after, delta="-20pp", floor="90%")
    assert [(c.metric, c.delta, c.floor, c.verdict) for c in result.checks] == [
        ("success", -0.2, 0.9, "pass"),
        ("score", None, None, "pass"),
        ("accuracy", None, None, "fail"),
        ("scores.F1", None, None, "pass"),
    ]
    assert "Not checked: `retries`" in gate.render(result)


@pytest.mark.parametrize("name", ["retries", "case_index", "latency", "helpfulness"])
def test_the_only_number_is_no_default(name):
    run = table(**{name: [1, 2, 3]})
    with pytest.raises(gate.GateError, match=f"`{name}`; choose with `metric: NAME`"):
        gate.compare(run, run)
    assert gate.summary(run).scores[0].metric == name


@pytest.mark.parametrize("other", [{"retries": 3}, {"passed": True}])
def test_both_sides_must_have_the_metric(other):
    with pytest.raises(gate.GateError, match="candidate: no metric is named `score`"):
        gate.compare(table(score=1), table(**other))


def test_a_column_that_the_change_adds_is_named_and_does_not_block():
    result = gate.compare(table(score=1), table(score=1, accuracy=0))
    assert (result.verdict, codes(result)) == ("pass", {"unchecked"})


@pytest.mark.parametrize("empty", [None, ""])
def test_a_further_column_may_be_filled_only_where_it_applies(empty):
    run = table(passed=True, f1=[0.5, empty, empty], recall=empty)
    result = gate.compare(run, run)
    assert (result.verdict, [check.n for check in result.checks]) == ("pass", [40, 14])
    emptied = table(passed=True, f1=[0.5] + [empty] * 5, recall=empty)
    assert gate.compare(run, emptied).verdict == "inconclusive"


@pytest.mark.parametrize(
    "name",
    [
        "latency",
        "latency_ms",
        "Total Cost",
        "usage.outputTokens",
        "WER",
        "costs",
        "wall_secs",
        "ppl",
    ],
)
def test_a_cost_is_better_when_lower(name):
    check = gate.compare(table(**{name: [2, 3]}), table(**{name: [4, 6]}), metric=name).checks[0]
    assert (check.verdict, check.reading.reasons["direction"]) == ("fail", "its name says so")


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("hallucination", [0.1, 0.2]),
        ("toxicity_score", [0.1, 0.2]),
        ("cost/query", [2, 3]),
        ("hallucination/score", [0.1, 0.2]),
        ("false_positive_rate", [0.1, 0.2]),
        ("error_rate", [0.1, 0.2]),
        ("tokens_per_second", [50, 60]),
        ("latency", [True, False]),
    ],
)
def test_a_name_that_could_go_either_way_must_be_given_a_direction(name, scores):
    run = table(**{name: scores})
    with pytest.raises(gate.GateError, match="add `lower-is-better: true`, or `false`"):
        gate.compare(run, run, metric=name)
    for lower in (True, False):
        check = gate.compare(run, run, metric=name, lower_is_better=lower).checks[0]
        assert check.lower_is_better == lower
    assert gate.summary(run, metric=name).scores[0].n == 40


def test_a_quality_measured_in_tokens_is_better_when_higher():
    run = table(token_f1=0.5)
    assert not gate.compare(run, run, metric="token_f1").checks[0].lower_is_better


@pytest.mark.parametrize(("other", "lower"), [("passed", True), ("tone", True), ("tone", False)])
def test_one_direction_cannot_turn_two_metrics(other, lower):
    run = table(latency=[2, 3], cost=[2, 3], **{other: 1})
    with pytest.raises(gate.GateError, match="lower-is-better: is set once for"):
        gate.compare(run, run, metric=[other, "latency"], lower_is_better=lower)
    assert (
        gate.compare(run, run, metric=["cost", "latency"], lower_is_better=True).verdict == "pass"
    )


def test_one_check_states_a_metric_s_direction_and_range_for_the_others():
    run = table(steps=[2, 3], slice=["a", "b"])
    checks = [
        {"metric": "steps", "slice": "a"},
        {"metric": "steps", "lower-is-better": True, "range": "1..9"},
    ]
    found = gate.compare(run, run, checks=checks).checks
    assert [(each.lower_is_better, each.reading.range) for each in found] == [(True, (1, 9))] * 2


@pytest.mark.parametrize("typed", ["0..100", "0 .. 100", "0-100", "0 to 100", [0, 100], (0, "1e2")])
def test_a_stated_range_sets_how_far_an_unseen_case_could_fall(typed):
    run = table(score=[3, 4], passed=True)
    flag, score = gate.compare(run, run, range=typed).checks
    assert (flag.reading.range, score.reading.range) == ((0, 1), (0, 100))
    (score,) = gate.compare(run, run, checks=[{"metric": "score", "range": typed}]).checks
    assert score.ci[0] == approx(-100 * 1.96**2 / (40 + 1.96**2), rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"range": "0..50"}, r"row 2: `score` is 60, outside 0\.\.50"),
        ({"range": "55..99"}, r"row 1: `score` is 40, outside 55\.\.99"),
        ({"range": "9..1"}, "lowest and the highest"),
        ({"floor": "80%"}, "80% needs a range"),
        ({"floor": 101, "range": "0..100"}, "outside the range"),
    ],
)
def test_a_range_that_does_not_fit(settings, message):
    with pytest.raises(gate.GateError, match=message):
        gate.compare(table(score=[40, 60]), table(score=[40, 60]), **settings)


def test_percentages_and_points_are_shares_of_a_stated_range():
    run = table(score=[30, 70])
    check = gate.compare(run, run, range="10..110", floor="80%", delta="-2pp").checks[0]
    assert (check.floor, check.delta, check.verdict) == (approx(90), approx(-2), "fail")


@pytest.mark.parametrize(
    ("usual", "odd", "lower"),
    [(95, 100.5, False), (0.95, 1.005, False), (0.95, -0.01, False), (0.01, 1.005, True)],
)
def test_one_odd_score_never_narrows_an_interval(usual, odd, lower):
    def width(first):
        run = rows([first] + [usual] * 39)
        low, high = gate.compare(run, run, lower_is_better=lower).checks[0].ci
        return high - low

    assert width(odd) >= width(usual)


score = st.integers(0, 16).map(lambda k: k / 16)


@given(st.lists(st.tuples(score, score | st.none()), max_size=40), st.sampled_from([None, -0.1, 0]))
@pytest.mark.parametrize(
    ("size", "mirror", "stated"),
    [(1, lambda x: 1 - x, None), (64, lambda x: 64 - x, "0..64"), (64, lambda x: -x, None)],
)
def test_lower_is_better_mirrors_higher_is_better(size, mirror, stated, scores, delta):
    def check(turn, lower):
        sides = zip((0.5, 0.5), *scores, strict=True) if scores else [(0.5,), (0.5,)]
        runs = [rows([x if x is None else turn(x * size) for x in side]) for side in sides]
        return gate.compare(*runs, lower_is_better=lower, range=stated, delta=delta).checks[0]

    higher, lower = check(lambda x: x, False), check(mirror, True)
    assert (lower.verdict, lower.ci) == (higher.verdict, approx((-higher.ci[1], -higher.ci[0])))


def test_a_lost_run_scores_the_range_s_worst():
    before = rows([0.01, 0.02] * 10)
    check = gate.compare(before, before[2:], lower_is_better=True, missing="fail").checks[0]
    assert check.candidate.mean == approx((2 + 9 * 0.03) / 20)


@pytest.mark.parametrize("delta", [None, "-10%", "-90%"])
@pytest.mark.parametrize(("timeouts", "verdict"), [(1, "pass"), (60, "inconclusive")])
def test_with_no_bound_a_rare_timeout_passes_and_many_do_not(delta, timeouts, verdict):
    before = table(200, latency=[1, 1.5, 2, 1, 3, 1, 1, 2, 1, 40])
    after = [row | {"error": "timeout"} for row in before[:timeouts]] + before[timeouts:]
    assert gate.compare(before, after, metric="latency", delta=delta).verdict == verdict


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("score", [0.8, 0.9], [40, 60]),
        ("score", [80, 90], [0.8, 0.9]),
        ("score", [0, 1], [2, 4, 5]),
        ("score", [0, 1], [1, 1, 1, 2, 5]),
        ("score", [4, 5], [5, 6, 7, 8]),
        ("score", [0.9], [0.5] * 39 + [95]),
        ("wer", [20, 30], [0.2, 0.3]),
        ("latency", [800, 900], [4, 5]),
        ("score", [7, 9], [70, 90]),
        ("latency", [900, 1200], [0.9, 1.2]),
    ],
)
def test_two_scales_do_not_compare_unless_a_range_says_that_they_are_one(name, before, after):
    sides = table(**{name: before}), table(**{name: after})
    with pytest.raises(gate.GateError, match="another scale"):
        gate.compare(*sides, metric=name)
    if name == "wer" or min(before + after) == 0.8:  # shares against percentages
        with pytest.raises(gate.GateError, match=r"score both runs alike$"):
            gate.compare(*sides, metric=name, range="0..100")
    else:
        assert gate.compare(*sides, metric=name, range="0..2000").checks[0].n == 40


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([4, 5], [1], "fail"),
        ([80, 90], [0], "fail"),
        ([0.8], [0.8] * 9 + [1.7], "pass"),
        ([90, 99], [110, 130], "pass"),
        ([1, 2], [4, 5], "pass"),
    ],
)
def test_a_large_change_on_one_scale_is_a_change(before, after, verdict):
    assert gate.compare(table(score=before), table(score=after)).verdict == verdict


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_every_report_says_what_it_compared_and_how(format):
    result = gate.compare(*pair(20, cost=lambda case: case + 2), metric=["score", "cost"])
    text = " ".join(
        gate.render(result, format).replace("</code>", "`").replace("<code>", "`").split()
    )
    assert "`score` (higher is better) and `cost` (lower is better), cases paired by `id`" in text
    assert result.to_dict()["checks"][1]["reading"]["kind"] == "amount"


def test_a_nested_name_is_no_score_unless_it_is_among_scores():
    run = table(score=0.9, response={"success": True}, metrics={"passed": True}, resolved=True)
    result = gate.compare(run, run, floor=0.95)
    assert [check.metric for check in result.checks] == ["score", "resolved", "metrics.passed"]
    assert result.verdict == "fail"


@pytest.mark.parametrize(
    "settings",
    [{}, {"checks": [{"metric": "passed"}, {"metric": "latency", "lower-is-better": True}]}],
)
def test_a_direction_meant_for_a_cost_never_turns_the_pass_flag(settings):
    run = table(passed=True, latency=[2, 3])
    with pytest.raises(gate.GateError, match="is set once for `passed`, `latency`"):
        gate.compare(run, run, lower_is_better=True, **settings)
    assert gate.compare(run, run, lower_is_better=True, metric="passed").checks[0].lower_is_better


def test_a_top_level_range_passes_over_a_metric_that_lies_within_0_to_1():
    sides = table(score=80, f1=0.9), table(score=80, f1=0.4)
    result = gate.compare(*sides, metric=["score", "f1"], range="0..100", delta="-15pp")
    assert [check.verdict for check in result.checks] == ["pass", "fail"]


def test_an_error_rate_that_passes_1_has_got_worse():
    assert gate.compare(table(wer=0.07), table(wer=1.9), metric="wer").verdict == "fail"


def test_a_further_column_on_a_few_cases_does_not_block():
    run = table(passed=True, score=[0.5] * 3 + [None] * 37)
    assert (gate.compare(run, run).verdict, codes(gate.compare(run, run))) == (
        "pass",
        {"unchecked"},
    )


def test_a_check_s_own_settings_beat_the_top_level_and_named_metrics_all_get_it():
    run = table(passed=True, score=[0.6, 0.7])
    own = {"metric": "passed", "name": "mine", "delta": -0.3, "floor": 0.9, "method": "exact"}
    found = gate.compare(run, run, checks=[own, {"metric": "score"}], delta=-0.2, floor=0.5).checks
    assert [(c.name, c.delta, c.floor, c.method) for c in found] == [
        ("mine", -0.3, 0.9, "exact"),
        ("score", -0.2, 0.5, "score"),
    ]
    named = gate.compare(run, run, metric=["passed", "score"], delta=-0.2).checks
    assert [(c.delta, c.reading.reasons["metric"]) for c in named] == [
        (-0.2, "the policy names it")
    ] * 2


def test_all_of_a_harness_s_default_metrics_get_the_delta():
    run = [{"user_input": f"q{n}", "faithfulness": 0.5, "context_recall": 0.5} for n in range(9)]
    found = gate.compare(run, run, delta=-0.2).checks
    assert [(c.delta, c.reading.reasons["metric"]) for c in found] == [
        (-0.2, "the harness reports it")
    ] * 2


def test_a_named_metric_is_never_dropped_for_having_few_cases():
    run = table(passed=True, f1=[0.5] * 3 + [None] * 37)
    for named in (
        {"metric": ["passed", "f1"]},
        {"checks": [{"metric": "passed"}, {"metric": "f1"}]},
    ):
        assert gate.compare(run, run, **named).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("name", "before", "after", "settings", "kind", "limits", "fall"),
    [
        ("score", [0, 1], [0, 1], {"range": "0..1"}, "pass/fail", (0, 1), 1),
        ("score", [0, 1], [0, 1], {"range": "0..5"}, "graded", (0, 5), 5),
        ("score", [0.5], [0.5], {"range": "0..1"}, "graded", (0, 1), 1),
        ("score", [0.5], [0.5] * 39 + [1.2], {}, "graded", (0, 1.2), None),
        ("score", [0.5], [0.5] * 39 + [-0.2], {}, "graded", (-0.2, 1), None),
        ("score", [2, 4], [2, 4], {}, "graded", (0, None), 4),
        ("score", [-2, -4], [-2, -4], {}, "graded", (None, 0), 4),
        ("score", [-0.5, 0.9], [-0.5, 0.9], {}, "graded", (None, None), 1.4),
        ("cost", [2, 4], [2, 4], {}, "amount", (0, None), 1.5),
        ("cost", [2, 4], [2, 4], {"lower_is_better": False}, "graded", (0, None), 4),
        ("cost", [0], [0], {}, "amount", (0, None), 1),
    ],
)
def test_the_range_and_how_far_a_case_could_fall(name, before, after, settings, kind, limits, fall):
    check = gate.compare(
        table(**{name: before}), table(**{name: after}), metric=name, **settings
    ).checks[0]
    assert (check.reading.kind, check.reading.range) == (kind, limits)
    if fall:
        assert check.ci[1] == approx(fall * 1.96**2 / (40 + 1.96**2), rel=1e-4)


def test_a_cost_can_rise_by_more_than_any_cost_seen_but_not_fall_by_more():
    sides = table(6, cost=[1, 9]), table(6, cost=[9, 1])
    for each in sides:
        for row in each:
            row["cluster"] = row["id"] // 3
    low, high = (
        gate.compare(*sides, metric="cost", method="normal", confidence=0.999999).checks[0].ci
    )
    assert (low, high > 9) == (-9, True)


@pytest.mark.parametrize(
    ("scores", "delta", "expected"),
    [([0, 1], "0%", 0), ([0.2, 0.6], "-150%", -0.6), ([20, 60], -5, -5)],
)
def test_deltas_that_are_not_ambiguous(scores, delta, expected):
    run = table(score=scores)
    assert gate.compare(run, run, delta=delta).checks[0].delta == approx(expected)


def test_a_top_level_range_is_not_for_a_cost_and_a_floor_in_percent_needs_both_ends():
    run = table(score=[0, 80], cost=[200, 300])
    found = gate.compare(run, run, metric=["score", "cost"], range="0..100").checks
    assert [check.reading.range for check in found] == [(0, 100), (0, None)]
    with pytest.raises(gate.GateError, match="needs a range"):
        gate.compare(table(score=-2), table(score=-2), floor="80%")
    assert gate.compare(table(score=-2), table(score=-2), floor=-3).verdict == "pass"


def test_the_top_level_direction_serves_the_one_metric_that_lacks_its_own():
    run = table(steps=[2, 3], tone=[2, 3], cost=[2, 3])
    checks = [{"metric": "steps"}, {"metric": "tone", "lower-is-better": False}]
    for some in (checks, checks[:1]):
        found = gate.compare(run, run, checks=some, lower_is_better=True).checks
        assert [check.lower_is_better for check in found] == [True, False][: len(some)]
