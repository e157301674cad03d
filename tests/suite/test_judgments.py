"""A pairwise judge's file, as each tool writes it."""

import json
from pathlib import Path

import pytest
from pytest import approx
from scipy import stats

import gate
from tests.action.runner import play
from tests.helpers import codes, write

WON = [1] * 20 + [0.5] * 10 + [0] * 50  # the candidate's share of each case: 31.25% in all


def judged(row_of, shares=WON, orders=(False,)):
    return [{"id": n, **row_of(x, swapped)} for n, x in enumerate(shares) for swapped in orders]


def placed(words):
    """Write the winner's place, given the words for the first, a tie and the second."""
    return lambda share, swapped: words[int(2 * (1 - share if swapped else share))]


NAMES, SECOND = ("baseline", "candidate"), ("candidate_second", "baseline_second")
AB, BOTH = placed(["A", "tie", "B"]), (False, True)


def arena(share, swapped, names=("old-prompt", "new-prompt")):
    first, second = names[::-1] if swapped else names
    winner = placed(["model_a", "tie (bothbad)", "model_b"])(share, swapped)
    return {"model_a": first, "model_b": second, "winner": winner}


@pytest.mark.parametrize(
    "run",
    [
        judged(lambda x, _: {"winner": ["Baseline", "TIE", "Candidate"][int(2 * x)]}),
        judged(lambda x, _: {"winner": ["loss", "draw", "win"][int(2 * x)]}),
        judged(lambda x, _: {"winner": ["prompt old", "tie", "prompt new"][int(2 * x)]}),
        judged(lambda x, _: {"winner": x}),
        judged(lambda x, _: {"winner": f"{100 * x:g}%"}),
        judged(lambda x, _: {"winner": 2 * x - 1}),
        judged(lambda x, _: {"winner": 1 + x}),
        judged(lambda x, s: {"winner": AB(x, s)}),
        judged(lambda x, s: {"winner": AB(x, s), "swapped": s}, orders=BOTH),
        judged(
            lambda x, s: {"winner": AB(x, s), "order": ["AB", "BA"][s], "trial": 1}, orders=BOTH
        ),
        judged(
            lambda x, s: {"winner": AB(x, s), "First": ["baseline", "candidate"][s]}, orders=BOTH
        ),
        judged(
            lambda x, s: {"winner": placed(["A>>B", "A=B", "[[B>A]]"])(x, s), "swapped": s},
            orders=BOTH,
        ),
        judged(
            lambda x, s: {"winner": ["old", "tie", "new"][int(2 * x)], "swapped": s}, orders=BOTH
        ),
        judged(lambda x, s: {"winner": AB(x, s), "baseline_first": not s}, orders=BOTH),
        judged(lambda x, s: {"winner": AB(x, s), "candidate_position": "BA"[s]}, orders=BOTH),
        judged(lambda x, s: {"winner": AB(x, s), "order": SECOND[s]}, orders=BOTH),
        judged(lambda x, s: {"winner": AB(x, s), "a": NAMES[s], "b": NAMES[not s]}, orders=BOTH),
        judged(lambda x, s: arena(x, s) | {"swapped": False}, orders=(True,)),
        judged(lambda x, s: arena(x, s, ("baseline", "gpt-new")) | {"order": "AB"}, orders=(True,)),
        judged(arena, orders=BOTH),
        judged(arena, orders=BOTH[::-1]),
        judged(arena, orders=(True,)),
    ],
)
def test_each_way_to_write_it_gives_one_result(run):
    result = gate.compare(run, preference="winner")
    check = result.checks[0]
    assert (result.verdict, check.n, check.candidate.mean) == ("fail", 80, approx(0.3125))
    assert (check.preference.wins, check.preference.ties, check.preference.losses) == (20, 10, 50)
    assert "the candidate wins 31.2%" in gate.render(result)


@pytest.mark.parametrize("written", [float, bool, lambda x: ["loss", "win"][x]])
@pytest.mark.parametrize(
    ("field", "is_candidate_s"),
    [
        *((each, True) for each in ("won", "beats_baseline", "better_than_reference", "b_wins")),
        *((each, False) for each in ("baseline_result", "p_a", "a_wins", "winner_model_a")),
    ],
)
def test_a_field_s_name_says_whose_win_it_is(field, is_candidate_s, written):
    run = judged(lambda x, _: {field: written(x == is_candidate_s)}, [1] * 25 + [0] * 75)
    result = gate.compare(run, preference=field)
    assert result.checks[0].candidate.mean == 0.25
    assert result.notes[-1].text.endswith("goes to the candidate.")


def test_variant_can_name_the_places():
    run = judged(lambda x, _: {"winner": "BA"[x]}, [1] * 25 + [0] * 75)
    assert (
        gate.compare(run, preference="winner", variant=["B", "A"]).checks[0].candidate.mean == 0.25
    )


def alpaca(name, preferences):
    fixed = {
        "generator_1": "reference",
        "generator_2": name,
        "output_1": "theirs",
        "output_2": "ours",
    }
    run = [{"instruction": f"Ask {n}", **fixed, "preference": x} for n, x in enumerate(preferences)]
    Path(f"{name}.json").write_text(json.dumps(run))
    return f"{name}.json"


def test_alpaca_eval():
    old, new = alpaca("new-v1", [1.9] * 30 + [0] * 10), alpaca("baseline", [1.0] * 40)
    assert gate.compare(old, preference="preference").checks[0].candidate.mean == approx(0.8)
    result = gate.compare(new, preference="preference")
    case = result.checks[0].changed_cases[0]
    assert (result.verdict, case.baseline_output, case.candidate_output) == (
        "fail",
        "theirs",
        "ours",
    )
    assert gate.compare(old, new, preference="preference").checks[0].difference == approx(-0.8)
    assert [each.name for each in gate.rank(new, old, preference="preference").runs] == [
        "new-v1",
        "baseline",
    ]


@pytest.mark.parametrize("wins", [18, 31, 44])
def test_on_wins_and_losses_the_interval_is_wilson_s(wins):
    run = judged(lambda x, _: {"winner": x}, [1] * wins + [0] * (60 - wins))
    expected = stats.binomtest(wins, 60).proportion_ci(method="wilson")
    low, high = gate.compare(run, preference="winner").checks[0].candidate.ci
    assert (low < 0.5, high > 0.5) == (expected.low < 0.5, expected.high > 0.5)
    assert (low, high) == approx(tuple(expected), abs=0.012)


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (judged(lambda x, s: {"winner": AB(x, s)}, orders=BOTH), "add a `swapped` column"),
        (judged(lambda x, s: arena(x, s, ("alpha", "beta")), orders=BOTH), "--variant OLD"),
        (judged(lambda x, _: {"winner": ["alpha", "tie", "beta"][int(2 * x)]}), "--variant OLD"),
        (judged(lambda x, s: arena(x, s, ("gpt-5", "llama-base"))), "--variant OLD"),
        (
            judged(lambda x, s: {"winner": AB(x, s), "position": "AB"[s]}, orders=BOTH),
            "not understood",
        ),
        (judged(lambda x, s: arena(x, False) | {"swapped": s}, orders=BOTH), "keep their columns"),
        (judged(lambda x, s: {"winner": int(x), "swapped": s}, orders=BOTH), "whose win"),
        (judged(lambda x, _: {"winner": 1}), "whose win"),
        (judged(lambda x, s: arena(x, s) | {"winner": x}), "whose win"),
        (judged(lambda x, _: {"winner": 7 * x}), r'row 1: winner is "7"'),
        (judged(lambda x, _: {"winner": "candidate" if x else "unsure"}), 'winner is "unsure"'),
        (judged(lambda x, _: {"verdict": x}), "no field is named `winner`"),
    ],
)
def test_what_could_mean_either_side_is_refused(run, words):
    with pytest.raises(gate.GateError, match=words):
        gate.compare(run, preference="winner")


def test_variant_chooses_two_of_several_systems():
    run = judged(lambda x, s: arena(x, s, ("alpha", "beta")), orders=BOTH)
    run += judged(lambda x, s: arena(1, s, ("alpha", "gamma")))
    rates = [
        gate.compare(run, preference="winner", variant=each).checks[0].candidate.mean
        for each in (["alpha", "beta"], ["beta", "alpha"], ["alpha", "gamma"])
    ]
    assert rates == approx([0.3125, 0.6875, 1])


def test_a_position_bias_is_shown_and_cancels():
    run = judged(
        lambda x, s: {"winner": "A" if x else "tie", "swapped": s}, [1] * 40 + [0] * 60, BOTH
    )
    gate.snapshot(run, "judged.jsonl", preference="winner")
    for source in (run, "judged.jsonl"):
        result = gate.compare(source, preference="winner")
        assert (result.verdict, result.checks[0].preference.first_wins) == ("pass", approx(0.7))
        assert "> Position bias: the answer shown first wins 70%" in gate.render(result, "markdown")


def test_a_biased_judge_that_mostly_saw_the_candidate_first_proves_nothing():
    run = [{"id": n, "swapped": n % 5 > 0, "winner": "AB"[n % 11 == 0]} for n in range(200)]
    result = gate.compare(run, preference="winner", delta=0)
    assert (result.verdict, "favoured the candidate" in gate.render(result)) == (
        "inconclusive",
        True,
    )


def test_win_rates_against_two_references_do_not_compare():
    old, new = alpaca("v1", [1.2] * 40), Path(alpaca("v2", [1.6] * 40))
    new.write_text(new.read_text().replace('"reference"', '"weaker"'))
    assert "judge-changed" in codes(gate.compare(old, new, preference="preference"))


@pytest.mark.parametrize(
    "settings", [{"lower_is_better": True}, {"checks": [{"lower-is-better": 1}]}]
)
def test_a_win_rate_cannot_be_turned(settings):
    with pytest.raises(gate.GateError, match=r"lower-is-better are both set|better when higher"):
        gate.compare(judged(arena), preference="winner", **settings)


def test_floor_delta_and_lost_judgments():
    even = judged(lambda x, _: {"winner": x}, [1, 0] * 100)
    settings = ({}, {"delta": "-10pp"}, {"delta": 0}, {"floor": "51%"})
    verdicts = [gate.compare(even, preference="winner", **each).verdict for each in settings]
    assert verdicts == ["pass", "pass", "inconclusive", "fail"]
    tied = judged(lambda x, _: {"winner": "tie"}, [0.5] * 60)  # an unseen loss costs half a win
    assert gate.compare(tied, preference="winner", delta="-4pp").verdict == "pass"
    lost = judged(lambda x, _: {"winner": x}, [1, 0] * 80 + [None] * 40)
    result = gate.compare(lost, preference="winner")
    assert (result.verdict, "lost-cases" in codes(result)) == ("inconclusive", True)


def test_the_action_needs_no_baseline(github):
    inputs = {
        "candidate": write("judged.jsonl", judged(arena, orders=BOTH)),
        "preference": "winner",
    }
    outcome = play(github, inputs)
    assert (outcome.code, float(outcome.outputs["difference"])) == (1, approx(-0.1875))
    assert "the candidate wins 31.2%" in github.comments[0]["body"]
