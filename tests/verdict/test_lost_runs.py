import pytest

import gate
from tests.helpers import codes, pair, rows


def losing(cases, size=200, **columns):
    return rows([None if case in cases else 1 for case in range(size)], **columns)


def test_the_same_few_errors_on_both_sides_do_not_block():
    assert gate.compare(losing(range(4)), losing(range(4, 8))).is_green
    assert gate.compare(losing(()), losing(range(4, 8))).verdict == "inconclusive"


def test_lost_repeats_offset_each_other_too():
    whole = losing(()) * 2
    assert gate.compare(whole + losing(range(9)), whole + losing(range(9, 18))).verdict == "pass"
    assert gate.compare(whole + losing(()), whole + losing(range(9, 18))).verdict == "inconclusive"


def test_the_baseline_s_errors_never_offset_cases_that_broke():
    assert (
        gate.compare(losing(range(8)), rows([1] * 8 + [0] * 4 + [None] + [1] * 187)).verdict
        == "fail"
    )


def test_one_outage_cannot_hide_another():
    result = gate.compare(losing(range(90), 1_000), losing(range(90, 180), 1_000))
    assert (result.verdict, codes(result)) == ("inconclusive", {"lost-cases"})


def test_skipping_cases_in_the_baseline_earns_the_candidate_nothing():
    before = losing(range(4), skipped=lambda case: case < 4)
    assert gate.compare(before, losing(range(4, 8))).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("lost", "size", "verdict"),
    [(20, 200, "pass"), (21, 200, "inconclusive"), (2, 15, "pass"), (3, 15, "inconclusive")],
)
@pytest.mark.parametrize("skipped", [False, True])
def test_a_baseline_that_lost_over_a_tenth_is_a_doubt(lost, size, verdict, skipped):
    before = losing(range(lost), size, skipped=lambda case: skipped and case < lost)
    assert gate.compare(before, losing((), size)).verdict == verdict
    assert gate.compare(before, losing((), size), missing="ignore").verdict == "pass"


def test_a_crash_cannot_hide_a_slice_s_collapse():
    before, after = pair(1_000, fixed=20, broken=20, slice=lambda case: case // 20)
    assert codes(gate.compare(before, after[20:])) == {"lost-cases"}


@pytest.mark.parametrize(
    ("edit", "advice"),
    [
        ({"score": None}, "Run the lost cases again."),
        (
            {"expected": "new"},
            "Run the baseline on the edited cases, or set `accept-judge-change`.",
        ),
        ({"input": "new"}, "Run the baseline on the edited cases, or set `accept-input-change`."),
        (None, "Run the absent cases, or if they were dropped on purpose, set `missing: ignore`."),
    ],
)
def test_the_advice_fits_how_the_cases_were_lost_and_works(edit, advice):
    before, after = pair(100, input=str, expected=str)
    after[:8] = [row | edit for row in after[:8]] if edit else []
    (note,) = gate.compare(before, after).checks[0].notes
    assert note.fix == advice
    if "`" in advice:
        name, _, value = advice.split("`")[1].partition(": ")
        assert gate.compare(before, after, **{name: value or True}).verdict == "pass"


def test_cases_edited_both_ways_name_each_setting_that_is_still_needed():
    before, after = pair(100, input=str, expected=str)
    after[:8] = [row | {"input": f"new {row['id']}", "expected": "new"} for row in after[:8]]
    fixes = [
        gate.compare(before, after, accept_input_change=on).checks[0].notes[0].fix
        for on in (False, True)
    ]
    assert [fix.partition("or set ")[2] for fix in fixes] == [
        "`accept-input-change` and `accept-judge-change`.",
        "`accept-judge-change`.",
    ]


def test_a_repeat_whose_row_is_absent_is_a_lost_run():
    before, after = (side * 3 for side in pair(100, broken=3))
    result = gate.compare(before, after[1:])
    assert (result.verdict, result.checks[0].cases.lost_runs) == ("inconclusive", 1)


def test_fewer_or_more_runs_on_purpose_are_not_lost():
    run = losing(())
    for before, after in ((run * 3, run), (run * 2, run * 2 + run[:9]), (run * 2 + run[9:],) * 2):
        result = gate.compare(before, after)
        assert (result.is_green, result.checks[0].cases.lost_runs) == (True, 0)


def latencies(lost, size=200, **columns):
    return rows(
        [1] * size, latency=lambda case: 1 + case % 3, error=lambda case: case in lost, **columns
    )


@pytest.mark.parametrize(
    ("before", "after", "settings", "verdict"),
    [
        ((), range(10), {}, "pass"),
        ((), range(11), {}, "inconclusive"),
        ((), range(11), {"missing": "ignore"}, "pass"),
        (range(100, 108), range(18), {}, "pass"),
    ],
)
def test_with_no_bound_it_may_lose_a_twentieth_more_than_the_baseline(
    before, after, settings, verdict
):
    sides = latencies(before), latencies(after)
    assert gate.compare(*sides, metric="latency", delta="-50%", **settings).verdict == verdict
    repeats = latencies(before) * 2, latencies(after) + latencies(after)
    assert gate.compare(*repeats, metric="latency", delta="-50%", **settings).verdict == verdict


def test_with_no_bound_lost_repeats_count_by_their_share_and_added_cases_not_at_all():
    def verdict(after):
        return gate.compare(latencies(()) * 2, after, metric="latency", delta="-50%").verdict

    assert [verdict(latencies(()) + latencies(range(n))) for n in (20, 21)] == [
        "pass",
        "inconclusive",
    ]
    assert verdict(latencies(range(200, 300), 300) * 2) == "pass"


def test_cases_that_both_sides_lost_count_as_the_baseline_s_and_only_within_the_check():
    run = losing(range(21), slice=lambda case: case < 100)
    assert codes(gate.compare(run, run)) == {"baseline-lost"}
    run = losing(range(11), slice=lambda case: case < 100)
    assert gate.compare(run, run).verdict == "pass"
    assert gate.compare(run, run, checks=[{"slice": "true"}]).verdict == "inconclusive"


@pytest.mark.parametrize(("shared", "verdict"), [(50, "pass"), (49, "inconclusive")])
def test_half_of_each_side_must_pair(shared, verdict):
    sides = rows([1] * 100), rows([1] * shared)
    assert {gate.compare(*each, missing="ignore").verdict for each in (sides, sides[::-1])} == {
        verdict
    }


def test_one_absent_row_of_two_is_lost_and_an_errored_one_is_counted_once():
    run = losing(())
    for after in (run + run[1:], run + losing([0])):
        assert gate.compare(run * 2, after).checks[0].cases.lost_runs == 1
