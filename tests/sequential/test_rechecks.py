"""What rechecks ask for, and what they may and may not do to a verdict."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from benchmarks import rechecks as study
from tests.helpers import codes, rows, write


class Model:
    """Answers rechecks from a script for each case, whose last answer repeats."""

    def __init__(self, scripts, **columns):
        self.scripts, self.columns, self.asked, self.rounds = scripts, columns, Counter(), []

    def __call__(self, ids):
        self.rounds.append(ids)
        self.asked.update(ids)
        scripts = [self.scripts[int(each[1:])] for each in ids]
        return [
            {"id": each, "score": script[min(self.asked[each], len(script)) - 1], **self.columns}
            for each, script in zip(ids, scripts, strict=True)
        ]


def suite(*kinds, size=60):
    """Take counts of cases with their runs: main's, newest first, then the candidate's."""
    lines = [(main, own) for count, main, own in kinds for _ in range(count)]
    lines += [("1" * len(kinds[0][1]), "1")] * (size - len(lines))
    main, own = ([[int(c) for c in line[side]] for line in lines] for side in (0, 1))
    baseline, *history = map(rows, zip(*main, strict=True))
    model = Model([each[1:] or each for each in own])
    return (baseline, rows(each[0] for each in own)), {"history": history, "recheck": model}


def judged(*kinds, size=60, **settings):
    sides, more = suite(*kinds, size=size)
    return gate.compare(*sides, **more | settings), more["recheck"]


BREAKS, MENDS = ("11111", "0"), ("00000", "1")
DIPS, LUCKS = ("10101", "01010"), ("01010", "10101")  # flaky, and down or up this time
BLIPS = ("11111", "01")
SLIPS = ("10111", "01110")  # as flaky as on main
UNLUCKY = (4, *BLIPS), (1, *SLIPS)


def test_breaks_that_flakes_hide_from_one_run_are_caught_and_sorted():
    kinds = (7, *BREAKS), (3, *DIPS), (4, *LUCKS), (1, *MENDS)
    assert gate.compare(*suite(*kinds)[0]).verdict == "pass"
    assert judged((4, *BREAKS), *kinds[1:])[0].verdict == "pass"  # that could be a trade
    result, model = judged(*kinds)
    (check,), (breach,) = result.checks, result.breaches
    assert (result.verdict, breach.rule, len(breach.cases)) == ("fail", "recheck", 7)
    assert check.outcomes == {"broke for good": 7, "fixed for good": 1, "flaky": 7, "unsettled": 0}
    assert [case.outcome for case in check.changed_cases][6:11] == [
        "broke for good",
        *["flaky"] * 3,
        "fixed for good",
    ]
    assert check.changed_cases[0].rechecked.scores == (0,) * 5
    assert result.rechecks.calls == model.asked.total() < 60
    assert len(model.asked) == result.rechecks.rechecked == 15
    text = gate.render(result)
    assert "now failed 5 of 5 runs; passed main's last 5 runs" in text
    assert f"took {result.rechecks.calls} calls" in text


def test_the_figures_are_the_first_runs():
    sides, more = suite((6, *BREAKS), (4, *LUCKS), (2, *DIPS))
    once, full = gate.compare(*sides).checks[0], gate.compare(*sides, **more).checks[0]
    assert (once.verdict, full.verdict) == ("pass", "fail")
    assert (once.baseline, once.candidate, once.ci) == (full.baseline, full.candidate, full.ci)


def test_three_breaks_fail_unless_a_case_was_fixed_or_collapses_only_warn():
    assert judged((3, *BREAKS), (3, *LUCKS))[0].breaches[0].rule == "collapse"
    for result, _ in (
        judged((2, *BREAKS), (1, *LUCKS)),
        judged((3, *BREAKS), (1, *MENDS)),
        judged((3, *BREAKS), on_collapse="warn"),
    ):
        assert (result.verdict, result.is_green) == ("pass", False)


def test_three_steady_failures_are_rechecked_even_in_a_run_that_looks_better():
    assert judged((3, *BREAKS), (30, *LUCKS), size=200)[0].verdict == "fail"


@pytest.mark.parametrize("kinds", [[(0, *BREAKS)], [(2, *DIPS), (3, *LUCKS)], [(9, *MENDS)]])
def test_a_run_that_does_not_lean_worse_costs_nothing(kinds):
    result, model = judged(*kinds)
    assert (result.is_green, model.rounds, result.rechecks.calls) == (True, [], 0)


def test_a_case_that_is_back_to_usual_is_not_run_again():
    _, model = judged((2, *BREAKS), (1, *BLIPS))
    assert model.asked == {"c0": 4, "c1": 4, "c2": 1}


def test_a_settled_fail_gets_only_the_runs_that_name_its_cases():
    assert set(judged((12, *BREAKS))[1].asked.values()) == {2}


def test_mains_own_fall_is_not_blamed_on_the_next_change():
    """These cases became flaky in the base commit, and this time half of them moved each way."""
    result, _ = judged((8, "11111", "00010"), (7, "01111", "10001"), size=100)
    assert result.verdict == "pass"
    result, _ = judged((4, *BREAKS), (4, "01111", "10"))
    assert (result.verdict, result.checks[0].outcomes["broke for good"]) == ("pass", 4)


def test_a_borderline_fail_that_does_not_repeat_passes_with_a_caveat():
    sides, more = suite(*UNLUCKY)
    result = gate.compare(*sides, **more)
    assert (gate.compare(*sides).verdict, result.verdict) == ("fail", "pass")
    assert gate.render(result).startswith("CAVEAT  Passed, but only on a second try")


@pytest.mark.parametrize(
    ("kinds", "settings"),
    [
        ([(6, *BLIPS), (1, *SLIPS)], {}),  # too clear to be luck
        ([(5, *BLIPS)], {}),  # a copy of the baseline would say the same
        ([(4, *BLIPS), (1, "11111", "01011")], {}),  # still flakier than main
        ([(5, "10000", "0")], {}),  # it undoes main's last gain
        (UNLUCKY, {"floor": "95%"}),
        (UNLUCKY, {"must_pass": "c0"}),
        (UNLUCKY, {"delta": 0}),
        (UNLUCKY, {"recheck_budget": 2}),  # most of it is left unchecked
    ],
)
def test_other_fails_stand(kinds, settings):
    assert judged(*kinds, **settings)[0].verdict == "fail"


def test_an_unproven_large_drop_is_settled_either_way():
    assert gate.compare(*suite((3, *BLIPS), size=12)[0]).verdict == "inconclusive"
    assert judged((2, *BLIPS), (1, *SLIPS), size=12)[0].verdict == "pass"
    assert judged((3, *BREAKS), size=12)[0].verdict == "fail"
    assert judged((2, *BREAKS), size=10)[0].verdict == "inconclusive"


def test_a_delta_is_not_overruled():
    result, _ = judged((6, *BREAKS), (4, *LUCKS), size=600, delta="-5pp")
    assert (result.verdict, "broke-for-good" in codes(result)) == ("pass", True)


def test_max_broken_is_settled_by_rechecks():
    flakes = (1, *BLIPS), (3, "00000", "1")
    assert gate.compare(*suite(*flakes)[0], max_broken=0).verdict == "inconclusive"
    assert judged(*flakes, max_broken=0)[0].verdict == "pass"
    assert judged((1, *BREAKS), *flakes, max_broken=0)[0].breaches[0].cases == ("c0",)
    assert judged((1, "10000", "0"), max_broken=0)[0].verdict == "inconclusive"


def test_with_no_history_cases_are_sorted_and_clear_breaks_caught():
    result, _ = judged((3, "1", "0"), (1, "1", "01"), (1, "0", "101"))
    assert (result.verdict, "broke-for-good" in codes(result)) == ("pass", True)
    assert judged((8, "1", "0"), (4, "0", "10101"))[0].verdict == "fail"


def test_lasting_losses_in_one_cluster_are_one_loss():
    sides, more = suite((8, *BREAKS), (4, *LUCKS), (1, *MENDS))
    assert gate.compare(*sides, **more).verdict == "fail"
    sides, more = suite((8, *BREAKS), (4, *LUCKS), (1, *MENDS))
    grouped = [[row | {"cluster": max(n, 7)} for n, row in enumerate(side)] for side in sides]
    assert gate.compare(*grouped, **more).verdict == "pass"


def test_the_baselines_own_repeats_stand_in_for_a_history():
    (baseline, candidate), more = suite((3, "1", "0"))
    assert gate.compare(baseline * 3, candidate, **more).verdict == "fail"


def _graded(seed, lower, worst):
    """Six steady marks fall, among 30 that waver by nearly as much."""
    random, falls = np.random.default_rng(seed), np.array([worst, *[0.3] * 5, *[0] * 54])
    wavers = np.where(np.arange(60) >= 30, 0.2, 0.01)

    def run(shift, cases=range(60)):
        marks = (np.where(wavers > 0.1, 0.5, 0.9) - shift + random.normal(0, wavers)).clip(0, 1)
        return [{"id": n, "score": abs(lower - marks[n])} for n in map(int, cases)]

    sides, history = (run(0), run(falls)), [run(0) for _ in range(4)]
    more = {"history": history, "recheck": lambda ids: run(falls, ids), "recheck_budget": "200%"}
    return [gate.compare(*sides, lower_is_better=lower, **e).verdict == "fail" for e in ({}, more)]


def test_graded_scores_are_rechecked_in_either_direction_and_a_worse_case_does_not_help():
    def caught(*shape):
        return np.sum([_graded(seed, *shape) for seed in range(20)], axis=0).tolist()

    once, rechecked = caught(False, 0.3)
    assert rechecked >= max(2 * once, 12)
    assert caught(True, 0.3) == [once, rechecked]
    assert caught(False, 0.9)[1] >= rechecked


def test_small_gains_on_all_other_cases_offset_a_few_losses_and_are_not_rechecked():
    before, asked = rows([0.9] * 100), set()

    def verdict(rest):
        after = rows([0.5] * 6 + [0.9 + rest + 0.09 * (-1) ** case for case in range(94)])

        def recheck(ids):
            asked.update(ids)
            return after

        return gate.compare(
            before, after, history=[before] * 4, recheck=recheck, range="0..2"
        ).verdict

    assert (verdict(0), len(asked)) == ("fail", 6)
    assert verdict(0.02) == "pass"


def test_the_budget_is_kept_and_blind_to_direction():
    result, model = judged((40, *DIPS), (30, *LUCKS), size=200, recheck_budget=40)
    assert (model.asked.total() <= 40, "recheck-budget" in codes(result)) == (True, True)
    assert 7 <= sum(int(each[1:]) >= 40 for each in model.rounds[0]) <= 10
    assert judged((20, *BREAKS), size=30)[1].asked.total() == 30
    assert judged((6, *BREAKS), recheck_budget=0)[1].rounds == []


def test_lost_cases_are_retried_first_and_take_their_place():
    baseline = rows([1] * 60, slice=lambda case: case % 2)
    candidate = [row | {"error": "timeout", "score": 0} for row in baseline[:6]] + baseline[6:55]
    model = Model([[1]] * 60)
    result = gate.compare(baseline, candidate, recheck=model)
    assert (gate.compare(baseline, candidate).verdict, result.is_green) == ("inconclusive", True)
    assert (result.checks[0].n, result.rechecks.recovered, len(model.rounds)) == (60, 11, 1)
    assert [each.n for each in result.checks[0].slices] == [30, 30]
    assert gate.compare(baseline, candidate, recheck=Model([[0]] * 60)).verdict == "fail"
    still_down = gate.compare(baseline, candidate, recheck=Model([[1]] * 60, error="down"))
    assert (still_down.verdict, still_down.checks[0].cases.removed) == ("inconclusive", 5)


def test_a_retry_never_replaces_a_score():
    baseline = rows([1] * 60, passed=lambda _: 1)
    candidate = rows([None] * 9 + [1] * 51, passed=lambda case: int(case > 8))
    result = gate.compare(baseline, candidate, recheck=Model([[1]] * 60, passed=1))
    assert {c.name: (c.n, c.broken) for c in result.checks} == {"passed": (60, 9), "score": (60, 0)}


def test_cases_that_were_dropped_on_purpose_or_skipped_are_not_asked_for():
    model, baseline = Model([[1]] * 60), rows([1] * 60)
    gate.compare(baseline, baseline[:50], recheck=model, missing="ignore")
    gate.compare(baseline, rows([1] * 60, skipped=lambda case: case < 3), recheck=model)
    assert model.rounds == []


def _raises(ids):
    raise TimeoutError("no answer")


def _misbehaviours(sides):
    first = {row["id"]: row for row in sides[1]}

    def passes(ids, **more):
        return [{"id": each, "score": 1, **more} for each in ids]

    return {
        "raises": _raises,
        "returns nothing": lambda ids: None,
        "returns no rows": lambda ids: [],
        "other cases": lambda ids: passes([f"other-{each}" for each in ids]),
        "other inputs": lambda ids: passes(ids, input="an easier question"),
        "another judge": lambda ids: passes(ids, judge="lenient"),
        "another scale": lambda ids: passes(ids, score=5),
        "another metric": lambda ids: [{"id": each, "accuracy": 1} for each in ids],
        "errors": lambda ids: passes(ids, error="down"),
        "replays": lambda ids: [first[each] for each in ids if each in first],
    }


LETTERS = st.text("01", min_size=5, max_size=5)


@pytest.mark.parametrize("name", _misbehaviours([[], []]))
@given(
    kinds=st.lists(
        st.tuples(st.integers(1, 5), LETTERS, st.sampled_from("001")), min_size=1, max_size=4
    ),
    lost=st.sampled_from([0, 0, 6]),
    settings=st.sampled_from([{}, {}, {"max_broken": 1}]),
    size=st.sampled_from([20, 60]),
)
def test_a_misbehaving_recheck_never_yields_a_new_pass(name, kinds, lost, settings, size):
    sides, more = suite(*kinds, size=size)
    sides = [[row | {"input": row["id"], "judge": "strict"} for row in side] for side in sides]
    sides[1] = sides[1][: size - lost]
    more["recheck"] = _misbehaviours(sides)[name]
    once, full = gate.compare(*sides, **settings), gate.compare(*sides, **more, **settings)
    assert once.verdict == "pass" or full.verdict != "pass"


def test_a_failure_is_a_caveat_and_earlier_rounds_can_still_confirm():
    sides, more = suite((6, *BREAKS), (4, *LUCKS))
    result = gate.compare(*sides, **more | {"recheck": _raises})
    assert (result.verdict, result.is_green) == ("pass", False)
    assert "raised TimeoutError: no answer" in result.notes[0].text

    def twice(model):
        return lambda ids: model(ids) if len(model.rounds) < 2 else _raises(ids)

    assert gate.compare(*sides, **more | {"recheck": twice(more["recheck"])}).verdict == "fail"
    sides, more = suite(*UNLUCKY)
    assert gate.compare(*sides, **more | {"recheck": twice(more["recheck"])}).verdict == "fail"


def test_a_missing_answer_excuses_nothing_and_extra_ones_are_ignored():
    sides, more = suite(*UNLUCKY)
    model = more.pop("recheck")
    assert gate.compare(*sides, **more, recheck=lambda ids: model(ids)[1:]).verdict == "fail"
    model, others = suite(*UNLUCKY)[1]["recheck"], rows([0] * 70)[5:]
    assert gate.compare(*sides, **more, recheck=lambda ids: model(ids) + others).verdict == "pass"


def test_an_unmarked_cache_is_noticed_and_blocks_nothing():
    result, _ = judged((8, "11101", "0"), (5, "01010", "1"))
    assert (result.verdict, "cache" in result.notes[0].text) == ("pass", True)
    assert judged((7, *BREAKS), (2, "01010", "1"))[0].verdict == "fail"  # it may be no cache


def test_rechecks_that_all_error_are_a_failure():
    sides, more = suite((3, *BREAKS))
    more["recheck"].columns = {"error": "401"}
    result = gate.compare(*sides, **more)
    assert (result.is_green, "has no score for" in result.notes[0].text) == (False, True)
    assert result.rechecks.calls == 3


@pytest.mark.parametrize("repeats", [1, 3])
def test_runs_and_calls_are_those_that_were_made(repeats):
    (baseline, candidate), more = suite((2, *BREAKS))
    made = []
    more["recheck"] = lambda ids: made.extend(ids * repeats) or rows([0] * 2) * repeats
    result = gate.compare(baseline * 3, candidate * 3, **more)
    assert result.rechecks.calls == len(made)
    assert result.checks[0].changed_cases[0].rechecked.runs == 3 + len(made) // 2


def test_cases_with_no_ids_are_found_by_input_or_by_the_id_handed_out():
    sides, more = suite((3, *BREAKS))
    unnamed = [
        [{"input": f"Q{row['id']}", "score": row["score"]} for row in side]
        for side in (*sides, *more["history"])
    ]
    for field in ("id", "input"):
        result = gate.compare(
            *unnamed[:2],
            history=unnamed[2:],
            recheck=lambda ids, field=field: ({field: each, "score": 0} for each in ids),
        )
        assert result.breaches[0].cases == ("Qc0", "Qc1", "Qc2")


def test_what_no_recheck_could_settle_is_not_rechecked():
    assert judged((6, *BREAKS), judge=["old", "new"])[1].rounds == []
    assert judged((6, *BREAKS), checks=[{"advisory": True}])[1].rounds == []
    sides, more = suite((6, *BREAKS))
    with pytest.raises(gate.GateError, match="one candidate"):
        gate.compare(*sides, sides[1], **more)


def test_gate_next_hands_out_what_a_function_is_asked(command):
    kinds = (6, *BREAKS), (4, *LUCKS), (2, *DIPS)
    (baseline, candidate), more = suite(*kinds)
    candidate[-2]["score"] = None
    del candidate[-1]
    expected = gate.compare(baseline, candidate, **more)
    gate.snapshot(baseline, "base.jsonl", history=more["history"])
    arguments = "base.jsonl", write("new.jsonl", candidate), "--rechecked", "again"
    model = suite(*kinds)[1]["recheck"]
    while ids := command("next", *arguments)[1].split():
        write(f"again/{len(model.rounds)}.jsonl", model(ids))
    assert list(map(set, model.rounds)) == list(map(set, more["recheck"].rounds))
    code, report, _ = command(*arguments, "--format", "json")
    assert (code, json.loads(report)["checks"]) == (1, expected.to_dict()["checks"])


def test_an_early_stop_that_runs_to_the_end_is_rechecked():
    (baseline, candidate), more = suite((3, *BREAKS))
    stop = gate.EarlyStop(baseline, **more)
    for case in stop:
        stop.record(case, candidate[int(case[1:])]["score"])
    assert stop.result().verdict == "fail"


@pytest.mark.parametrize(
    ("change", "least", "most"),
    [("unchanged", 0, 0.04), ("main just fell", 0, 0.05), ("six break", 0.9, 1)],
)
def test_simulated_rates(change, least, most):
    trials = [study.trial(change, seed, 96, study.STEADY) for seed in range(200)]
    _, blocked, calls = np.mean(trials, axis=0)
    assert least <= blocked <= most
    assert calls < (1.5 if least else 1.2)


def test_one_recheck_confirms_nothing():
    def once(*kinds):
        sides, more = suite(*kinds)
        model = more.pop("recheck")
        return gate.compare(
            *sides, **more, recheck=lambda e: _raises(e) if model.rounds else model(e)
        )

    assert once((6, *BREAKS), (4, *LUCKS)).verdict == "pass"


def test_a_rerun_with_something_wrong_in_it_excuses_nothing():
    kinds = (4, *BLIPS), (1, "10101", "01011")
    assert judged(*kinds, recheck_budget=10)[0].verdict == "pass"
    sides, more = suite(*kinds)
    model = more.pop("recheck")

    def third_round_fails(ids):
        return _raises(ids) if len(model.rounds) == 2 else model(ids)

    assert gate.compare(*sides, **more, recheck=third_round_fails).verdict == "fail"
    sides, more = suite((2, *BLIPS))
    model = more.pop("recheck")
    some = {"max_broken": 1, "recheck": lambda ids: model(ids)[:1]}
    assert gate.compare(*sides, **more, **some).verdict == "inconclusive"


def test_luck_does_not_erase_another_rules_breach_or_a_drop_that_is_still_large():
    assert "bad-luck" not in codes(judged(*UNLUCKY, floor="95%")[0])
    flaky = (5, "10000", "01010")
    assert judged(flaky, size=12, recheck_budget=20)[0].verdict == "fail"
    assert judged(flaky, size=60)[0].verdict == "pass"


def test_a_case_needs_three_runs_on_main_to_block():
    assert judged((3, "11", "0"))[0].verdict == "pass"
    assert judged((3, "111", "0"))[0].verdict == "fail"


def test_a_changed_case_that_is_scored_worst_is_not_rechecked():
    baseline = rows([1] * 60, input=str)
    candidate, model = rows([1] * 60, input=lambda n: f"{n}?" if n < 5 else n), Model([[1]] * 60)
    result = gate.compare(baseline, candidate, recheck=model, missing="fail")
    assert (result.verdict, model.rounds) == ("fail", [])


def test_nothing_is_asked_that_could_not_help():
    model, baseline = Model([[1]] * 400), rows([1] * 400)
    gate.compare(baseline, baseline[:100], recheck=model)  # more is absent than the budget covers
    crossed = [[r | {"judge": j} for j in "ab" for r in side] for side in suite((6, *BREAKS))[0]]
    gate.compare(*crossed, factor="judge", recheck=model)
    stop = gate.EarlyStop(baseline, recheck=model)
    for case in stop:
        stop.record(case, int(case[-1] > "2"))
    assert (bool(stop.result().stopped_early), model.rounds) == (True, [])


def cut_short(run):
    gate.snapshot([*run, {"id": "zz", "score": 1}], "cut.jsonl")
    *lines, _ = Path("cut.jsonl").read_text("utf-8").splitlines()
    Path("cut.jsonl").write_text("\n".join(lines), "utf-8")
    return "cut.jsonl"


def test_an_unfinished_run_is_not_retried_and_is_no_recheck():
    model = Model([[1]] * 60)
    gate.compare(rows([1] * 60), cut_short(rows([1] * 55)), recheck=model)
    result = gate.compare(
        rows([1] * 60), rows([1] * 55), recheck=lambda _: cut_short(rows([1] * 60))
    )
    assert (model.rounds, result.verdict) == ([], "inconclusive")
