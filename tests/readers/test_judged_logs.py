"""Judges and further scores in NeMo Evaluator's results and OpenAI evals' records."""

import pytest

import gate
from tests.helpers import codes, write


def nemo(name, results):
    common = {"model_response": "a", "expected_answer": "a"}
    return write(
        name,
        [
            common
            | {"problem_idx": n, "prompt": f"q{n}", "reward": reward, "scoring_details": more}
            for n, (reward, more) in enumerate(results)
        ],
    )


@pytest.mark.parametrize(
    ("details", "lost"),
    [
        ({"judge": {"error": "TimeoutError: ", "total": None}}, 5),
        ({"judge": {"score": 0, "parse_error": True}}, 5),
        ({"automated_error": "no such file"}, 5),
        ({"judge": {"score": 0, "error": None}}, 0),
        ({"judge": "strict"}, 0),
    ],
)
def test_a_failed_nemo_judge_is_a_lost_run(details, lost):
    sides = nemo("a", [(1, {})] * 20), nemo("b", [(0, details)] * 5 + [(1, {})] * 15)
    (check,) = gate.compare(*sides).checks
    assert (check.cases.errored, check.broken) == (lost, 5 - lost)


def test_another_nemo_judge_is_never_a_gain():
    sides = [
        nemo(name, [(n, {"judge": {"judge_model": name}})] * 20) for n, name in enumerate("ab")
    ]
    assert "judge-changed" in codes(gate.compare(*sides))


def test_nemo_s_further_scorers_are_checked_and_other_details_named():
    right, wrong = ({"scorer:s": {"correct": n, "reward": n}, "concise": 1} for n in (1, 0))
    crashed = {"scorer:s": {"error": "KeyError", "reward": 0}}
    sides = nemo("a", [(1, right)] * 20), nemo("b", [(1, wrong)] * 18 + [(1, crashed)] * 2)
    result = gate.compare(*sides)
    assert [(c.metric, c.broken, c.cases.errored) for c in result.checks] == [
        ("reward", 0, 0),
        ("scorer:s", 18, 2),
    ]
    assert "`concise`" in gate.render(result)


def record(name, samples, functions=("m",), cls="Template", **args):
    spec = {"completion_fns": functions, "run_config": {"eval_spec": {"cls": cls, "args": args}}}
    events = [
        {"sample_id": f"e.dev.{n}", "type": kind, "data": data}
        for n, own in enumerate(samples)
        for kind, data in (("sampling", {"prompt": f"q{n}"}), *own)
    ]
    return write(name, [{"spec": spec}, {"final_report": {}}, *events])


def match(correct):
    return "match", {"correct": correct, "expected": "a"}


def test_an_invalid_choice_is_a_lost_run():
    yes, no, invalid = (
        [("metrics", {"choice": choice, "score": float(choice == "Y")})]
        for choice in ("Y", "N", "__invalid__")
    )
    sides = record("a", [yes] * 20), record("b", [invalid] * 5 + [no] + [yes] * 14)
    (check,) = gate.compare(*sides).checks
    assert (check.cases.errored, check.broken) == (5, 1)


def test_several_verdicts_on_a_sample_all_count():
    assert gate.summary(record("a", [[match(False), match(True)]] * 9)).scores[0].mean == 0.5


def test_each_of_a_template_s_scores_is_checked_and_others_named():
    sides = [
        record(str(f1), [[match(True), ("metrics", {"f1_score": f1, "turns": 3})]] * 20)
        for f1 in (0.9, 0.4)
    ]
    result = gate.compare(*sides)
    assert {c.metric: c.verdict for c in result.checks} == {"correct": "pass", "f1_score": "fail"}
    assert "`turns`" in gate.render(result)


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"cls": "Looser"}, "inconclusive"),
        ({"ignore_case": True}, "inconclusive"),
        ({"functions": ("m", "kind judge")}, "inconclusive"),
        ({"functions": ("new model", "judge"), "max_tokens": 9, "samples_jsonl": "/x"}, "pass"),
    ],
)
def test_another_template_or_judge_is_never_a_gain(change, verdict):
    usual = {"functions": ("m", "judge"), "modelgraded_spec": "closedqa"}
    before = record("a", [[match(False)]] * 20, **usual)
    after = record("b", [[match(True)]] * 20, **usual | change)
    assert gate.compare(before, after).verdict == verdict
