"""Who pairs, who is lost and what a lost run scores, against a plain recount."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx

import gate
from tests.helpers import pair, rows


def messy_run(random):
    """Return each case's runs: a score, None for an error, or "skip"."""
    choices = [0, 1, 1, 1, 0.5, None, "skip"]
    cases = {
        case: [choices[n] for n in random.integers(7, size=random.integers(1, 4))]
        for case in range(24)
    }
    return {case: runs for case, runs in cases.items() if random.random() < 0.8}


def as_rows(run, edited=()):
    return [
        {"id": case, "topic": case % 3 > 0, "expected": "new" if case in edited else "old"}
        | ({"skipped": True} if score == "skip" else {"score": score})
        for case, runs in run.items()
        for score in runs
    ]


@pytest.mark.parametrize("seed", range(12))
def test_every_figure_matches_a_recount(seed):
    random = np.random.default_rng(seed)
    before, after, edited = messy_run(random), messy_run(random), set(range(0, 24, 5))

    def scores(run, case):
        return [score for score in run.get(case, ()) if score not in (None, "skip")]

    def fate(case):
        if case % 3 == 0:
            return "not_applicable"
        if case not in before or case not in after:
            return "added" if case in after else "removed"
        if case in edited:
            return "changed"
        if scores(before, case) and scores(after, case):
            return "paired"
        return "skipped" if "skip" in before[case] + after[case] else "errored"

    def at_worst(case):
        usable = fate(case) != "changed" and scores(after, case)
        return sum(usable) / len(after[case]) if usable else 0

    def compare(**settings):
        sides = as_rows(before), as_rows(after, edited)
        return gate.compare(*sides, checks=[{"slice": "topic=true", "floor": 1}], **settings)

    fates = {case: fate(case) for case in before | after}
    paired = [case for case, each in fates.items() if each == "paired"]
    owed = [case for case in before if case % 3 and scores(before, case)]
    counts = compare().to_dict()["checks"][0]["cases"]
    assert counts.pop("lost") == len(owed) - len(paired)
    assert counts.pop("lost_runs") == sum(len(after[c]) - len(scores(after, c)) for c in paired)
    assert Counter(counts) == Counter(fates.values())
    shown, as_worst = compare(), compare(missing="fail")
    assert shown.checks[0].candidate.mean == approx(
        np.mean([np.mean(scores(after, c)) for c in paired])
    )
    assert as_worst.checks[0].candidate.mean == approx(np.mean(list(map(at_worst, owed))))

    scored = [case for case in after if case % 3 and scores(after, case)]
    tried = [case for case in after if case % 3 and "skip" not in after[case]]
    levels = (
        [np.mean(scores(after, c)) for c in scored],
        list(map(at_worst, {*scored, *tried, *owed})),
    )
    for result, level in zip((shown, as_worst), levels, strict=True):
        assert f" is {np.mean(level):.3g}, under its floor" in result.breaches[0].text


def test_with_no_bound_a_lost_run_is_worse_by_the_mean():
    before = rows([1] * 20, cost=lambda case: 2 + 4 * (case % 2))
    for settings, lost_as in (({}, 2 + 4), ({"lower_is_better": False}, 0)):
        check = gate.compare(before, before[1:], metric="cost", missing="fail", **settings).checks[
            0
        ]
        assert check.candidate.mean == approx((80 - 2 + lost_as) / 20)


def test_a_lost_repeat_of_a_lower_is_better_score_counts_as_its_top():
    before = rows([0.25] * 10) * 2
    check = gate.compare(
        before, before[:10] + rows([None] * 10), lower_is_better=True, missing="fail"
    )
    assert check.checks[0].candidate.mean == approx(0.625)


@pytest.mark.parametrize(("lost", "verdict"), [(50, "pass"), (51, "inconclusive")])
def test_the_baseline_s_errors_are_excused_to_three_deviations_above_two_percent(lost, verdict):
    # 20 + 3√20 is 33, and (51 − 33)/√(51 + 33) is the first to pass 1.96.
    def run(first):
        return rows([None if first <= case < first + lost else 1 for case in range(1_000)])

    assert gate.compare(run(0), run(100)).verdict == verdict


def test_ignored_losses_do_not_count_against_a_floor():
    before, after = pair(100)
    assert gate.compare(before, after[3:], floor="99%", missing="ignore").verdict == "pass"


@pytest.mark.parametrize("after", [rows([1] * 9) + rows([1]), rows([1] * 9) + rows([None])])
def test_exact_refuses_even_one_repeat(after):
    with pytest.raises(gate.GateError, match="exact needs one pass/fail run"):
        gate.compare(rows([1] * 9), after, method="exact")


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("unpaired", [False, True])
def test_the_side_that_has_no_scores_is_named(side, unpaired):
    sides = [rows([1] * 9), rows([None] * 9, error=lambda _: "429")][:: 1 if side else -1]
    with pytest.raises(
        gate.GateError, match=f"^{['baseline', 'candidate'][side]}: .*9 errored runs"
    ):
        gate.compare(*sides, unpaired=unpaired)


def test_a_slice_keeps_its_cases_when_some_are_lost_and_a_check_on_one_has_no_slices():
    before, after = pair(40, slice=lambda case: case % 2, topic=lambda case: case % 4)
    whole, part = gate.compare(before, after[1:], checks=[{}, {"slice": "topic=1"}]).checks
    assert ({each.name: each.n for each in whole.slices}, part.slices) == ({"0": 19, "1": 20}, ())


def test_groups_follow_their_cases_in_any_order_and_added_cases_bring_their_own():
    before, after = pair(40, broken=9, slice=lambda case: case // 10)
    slices = gate.compare(before[:0:-1], after).checks[0].slices
    assert (slices[0].name, slices[0].n, slices[0].difference) == ("0", 9, approx(-8 / 9))
    unlabelled = [{"id": row["id"], "score": 1} for row in before]
    assert gate.compare(unlabelled, after[::-1]).checks[0].slices[0].difference == approx(-0.9)


def test_an_unpaired_check_on_a_slice_reads_only_that_slice_of_the_baseline():
    run = rows([1] * 20 + [0] * 20, slice=lambda case: case // 20)
    check = gate.compare(run, run, unpaired=True, checks=[{"slice": "slice=0"}]).checks[0]
    assert (check.baseline.mean, check.candidate.mean) == (1, 1)


def test_a_field_that_only_the_shuffled_candidate_has_follows_its_cases():
    after = pair(40, broken=10, slice=lambda case: case // 10)[1]
    shuffled = after[:1] + after[:0:-1]
    assert gate.compare(rows([1] * 40), shuffled).checks[0].slices[0].difference == -1
