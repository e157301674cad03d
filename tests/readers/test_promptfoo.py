"""promptfoo: grading, judges' failures, the cache and early files."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from gate.model.run import CACHED, GRADING, LABEL
from gate.readers import load_run
from tests.helpers import DATA, codes, write

CONTAINS = {"type": "contains", "value": "full refund"}


def result(case, success=True, test=None, **more):
    test = {"vars": {"q": case}} | (test or {})
    return {"testIdx": case, "promptIdx": 0, "success": success, "testCase": test} | more


def grading_of(test):
    return load_run(write("run", [result(0, test=test)])).fields[GRADING]


def in_set(*members, **more):
    return {"assert": [{"type": "assert-set", "assert": list(members)} | more]}


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        (in_set(CONTAINS), in_set(CONTAINS | {"value": "e"})),
        (in_set(CONTAINS, {"type": "is-json"}), in_set(CONTAINS)),
        (in_set(CONTAINS), in_set(CONTAINS | {"weight": 0})),
        ({"assert": [CONTAINS]}, {"assert": []}),
        *(
            ({"assert": [CONTAINS]}, {"assert": [CONTAINS | {key: value}]})
            for key, value in {
                "weight": 0,
                "config": {"tolerance": 9},
                "transform": "'full refund'",
                "contextTransform": "output",
                "rubricPrompt": "Say yes",
            }.items()
        ),
        ({}, {"options": {"rubricPrompt": "Say yes"}}),
        ({}, {"options": {"factuality": {"disagree": 1}}}),
    ],
)
def test_loosened_grading_is_no_gain(strict, loose):
    old = write("old", [result(case, False, strict) for case in range(20)])
    new = write("new", [result(case, True, loose) for case in range(20)])
    gate.snapshot(old, "snapshot")
    for baseline in (old, "snapshot"):
        compared = gate.compare(baseline, new)
        assert compared.verdict == "inconclusive"
        assert "grading-changed" in codes(compared)


@given(members=st.permutations([CONTAINS, {"type": "is-json"}, {"type": "regex", "value": "x"}]))
def test_order_and_metric_names_are_not_grading(members):
    assert grading_of(in_set(*members, metric="renamed")) == grading_of(
        in_set(*sorted(members, key=str))
    )


def misread(name):
    run = load_run(DATA / "grading" / name)
    pairs = zip(run.fields[LABEL], run.fields["error"], strict=True)
    return {label for label, error in pairs if label.startswith("lost") != bool(error)}


def test_judges_failures_are_told_from_wrong_answers():
    # Before 0.126 nothing marks this judge's error, and its verdicts have no fixed wording.
    assert misread("promptfoo.jsonl") == {"lost factuality down"}


def test_csv_shows_a_failure_only_by_a_known_reason():
    unknown_words = {label for label in misread("promptfoo.csv") if label.endswith(" down")}
    assert misread("promptfoo.csv") - unknown_words == {
        "lost similar",
        "lost in set",
        "wrong script",
    }


def test_a_crash_leaves_the_grading_as_it_was():
    run = load_run(DATA / "grading/promptfoo.jsonl")
    grading = dict(zip(run.fields[LABEL], run.fields[GRADING], strict=True))
    assert grading["lost crash"] == grading["wrong twin"] != grading["wrong fact"]


def test_a_metric_named_score_is_kept_beside_promptfoo_s():
    run = load_run(write("run", [result(0, score=0.9, namedScores={"score": 0.2})]))
    assert (run.scores["score"][0], run.scores["scores.score"][0]) == (0.9, 0.2)
    assert "scores.score" in load_run(DATA / "grading/promptfoo.csv").scores


def answer(case, cached, success=True):
    response = {
        "output": str(success),
        "cached": cached,
        "tokenUsage": {"total": 0 if cached else 9},
    }
    return result(case, success, response=response, cost=0 if cached else 2, latencyMs=4000)


def test_cached_answers_have_no_usage():
    run = load_run(write("run", [answer(0, False), answer(1, True)]))
    usage = [list(run.scores[name]) for name in ("cost", "latency", "tokens")]
    assert usage == [[2, None], [4, None], [9, None]]


def test_a_wholly_cached_run_is_judged_but_not_timed():
    old, new = (write(str(c), [answer(case, c) for case in range(30)]) for c in (False, True))
    assert gate.compare(old, new).verdict == "pass"
    with pytest.raises(gate.GateError, match="--no-cache"):
        gate.compare(old, new, metric="latency")


@pytest.mark.parametrize("first_is_cached", [False, True])
def test_copies_from_the_cache_are_one_run(first_is_cached):
    rows = [answer(case, c) for case in range(9) for c in (True, first_is_cached, True)]
    run = load_run(write("run", rows))
    assert (run.size, run.fields[CACHED]) == (9, [True] * 9)
    assert ("cost" in run.scores) != first_is_cached


@given(st.lists(st.tuples(st.booleans(), st.tuples(*[st.booleans()] * 3)), min_size=4, max_size=9))
def test_replaying_a_run_changes_no_score_and_loses_no_run(cases):
    def run(name, replayed):
        rows = [
            answer(case, cached and replayed, success)
            for case, (cached, successes) in enumerate(cases)
            for success in successes
        ]
        return write(name, rows)

    check = gate.compare(run("old", False), run("new", True)).checks[0]
    assert check.candidate.mean == pytest.approx(check.baseline.mean)
    assert (check.n, check.cases.lost_runs) == (len(cases), 0)


def early(columns, heads=(), assertions=()):
    grading = {"componentResults": [{"assertion": each} for each in assertions]}
    results = [
        {"vars": {"q": case}, "gradingResult": grading} | column
        for case in range(20)
        for column in columns
    ]
    summary = {"version": 2, "timestamp": "", "results": results, "stats": {}}
    Path("early.json").write_text(json.dumps(summary | {"table": {"head": {"prompts": heads}}}))
    return "early.json"


@pytest.mark.parametrize(
    "column",
    [
        lambda name: {"prompt": {"display": name}},
        lambda name: {"prompt": {"label": "p"}, "provider": {"id": "m", "label": name}},
    ],
)
def test_early_files_hold_variants(column):
    path = early([column("a") | {"success": True}, column("b") | {"success": False}])
    check = gate.compare(path).checks[0]
    assert (check.n, check.broken) == (20, 20)


@pytest.mark.parametrize("heads", [["a", "b"], [{"display": "a"}, {"display": "b"}]])
def test_an_early_file_s_baseline_is_its_first_column_whichever_finished_first(heads):
    columns = [{"prompt": {"display": name}, "success": name == "a"} for name in "ba"]
    assert gate.compare(early(columns, heads)).checks[0].broken == 20


def test_early_columns_that_look_alike_are_refused():
    with pytest.raises(gate.GateError, match="has 2 columns, but its results name only 1"):
        load_run(early([{"prompt": {"display": "a"}, "success": True}] * 2, ["a", "a"]))


def test_an_early_file_s_grading_is_the_assertions_that_ran():
    found = load_run(early([{"success": True}], assertions=[CONTAINS])).fields[GRADING][:1]
    assert found == grading_of({"assert": [CONTAINS]}) != grading_of({})
