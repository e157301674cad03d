"""DeepEval, pydantic-evals, MLflow and ragas: grading, judges' failures and every score."""

import ast
import csv
import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from gate.model.run import GRADING
from gate.readers import load_run
from gate.readers.ratings import mean_by_name
from tests.helpers import DATA, codes, write

REAL = DATA / "grading"


def scores(run, name):
    """Return a metric's scores in the order of the inputs, with None for a lost run."""
    numbers = run.numbers(name, run.scores[name]).tolist()
    pairs = sorted(zip(map(str, run.fields["input"]), numbers, strict=True))
    return [None if math.isnan(number) else number for _, number in pairs]


def notes(run):
    return " ".join(note.text for note in run.notes)


def saved(name, document):
    Path(name).write_text(json.dumps(document))
    return name


def table(name, rows):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return name


def assert_regraded(old, new, **settings):
    gate.snapshot(old, "snapshot")
    for baseline in (old, "snapshot"):
        result = gate.compare(baseline, new, **settings)
        assert result.verdict == "inconclusive"
        assert "grading-changed" in codes(result)


@pytest.mark.parametrize(
    ("name", "metric"),
    [("deepeval_{}.json", "pass"), ("pydantic_{}.json", "pass"), ("mlflow_{}.csv", "per_chunk")],
)
def test_real_runs_differ_in_grading_only_when_it_was_edited(name, metric):
    first, outage, loosened = (REAL / name.format(each) for each in ("first", "outage", "loosened"))
    cases = gate.compare(first, outage, metric=metric).checks[0].cases
    assert (cases.changed, cases.errored) == (0, 1 if "mlflow" in name else 2)
    before, after = (set(load_run(each).fields[GRADING]) - {None} for each in (first, loosened))
    assert len(before) == len(after) > 0
    assert before.isdisjoint(after)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.floats(0, 1))), st.randoms())
def test_scores_that_share_a_name_do_not_depend_on_their_order(pairs, random):
    means = mean_by_name(pairs)
    assert means == mean_by_name(random.sample(pairs, len(pairs)))
    for name, mean in means.items():
        own = [score for each, score in pairs if each == name]
        assert mean * len(own) == pytest.approx(sum(own))


QUALITY = {"name": "Quality", "threshold": 0.5, "score": 0.4, "success": False}
MANNER = {"name": "manner", "expectedLabel": "polite", "success": True}


def deepeval(name, *metrics, **more):
    cases = [
        {"input": f"q{case}", "success": True, "metricsData": metrics} | more for case in range(20)
    ]
    return saved(name, {"testCases": cases, "metricsScores": []})


def g_eval(criteria="None", steps="[]", rubric="None"):
    parts = (
        f"Criteria:\n{criteria}",
        f"Evaluation Steps:\n{steps}",
        f"Rubric:\n{rubric}",
        "Score: 1",
    )
    return {"metricsData": [QUALITY | {"verboseLogs": " \n \n".join(parts)}]}


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        ({}, {"metricsData": [QUALITY | {"threshold": 0.45}]}),
        ({}, {"metricsData": [QUALITY | {"flaky": True}]}),
        ({"metricsData": [QUALITY | {"strictMode": True}]}, {}),
        ({"metricsData": [QUALITY, QUALITY | {"name": "Other"}]}, {}),
        (g_eval(steps="[strict]"), g_eval(steps="[gentle]")),
        (g_eval("Polite", rubric="0-5: rude"), g_eval("Polite", rubric="0-1: rude")),
        ({"classifications": [MANNER]}, {"classifications": [MANNER | {"expectedLabel": "rude"}]}),
        ({"expectedOutcome": "A refund"}, {"expectedOutcome": "A reply"}),
        ({"expectedTools": [{"name": "search"}]}, {"expectedTools": []}),
        ({"trace": {"llmSpans": [{"metricsData": [QUALITY | {"threshold": 0.9}]}]}}, {}),
        tuple(
            {"expectationsData": {"score": 1, "verdicts": [{"kind": "MUST", "condition": text}]}}
            for text in ("refunds", "replies")
        ),
    ],
)
def test_deepeval_s_loosened_grading_is_no_gain(strict, loose):
    old = deepeval("old", QUALITY, success=False, **strict)
    assert_regraded(old, deepeval("new", QUALITY, **loose))


def test_deepeval_s_order_of_metrics_is_not_grading():
    metrics = QUALITY, QUALITY | {"score": 0.2}, QUALITY | {"name": "Other"}
    old, new = load_run(deepeval("old", *metrics)), load_run(deepeval("new", *metrics[::-1]))
    assert old.fields[GRADING] == new.fields[GRADING]
    assert scores(old, "Quality") == scores(new, "Quality") == pytest.approx([0.3] * 20)


def test_deepeval_s_classifiers_and_expectations_are_scores():
    run = load_run(REAL / "deepeval_outage.json")
    assert scores(run, "manner") == [0, 0, None, 0]
    assert scores(run, "Expectations") == [1, None, 1, 1]
    assert scores(run, "pass") == [0, None, None, 0]


def test_deepeval_s_classifiers_need_no_metric_beside_them():
    run = load_run(deepeval("run", classifications=[MANNER, MANNER, {"name": "topic"}]))
    assert scores(run, "pass") == scores(run, "manner") == [1] * 20
    assert "`topic`" in notes(run)


def test_deepeval_s_spans_are_scored():
    run = load_run(REAL / "deepeval_spans.json")
    assert scores(run, "pass") == [1, None, 0, None]
    assert scores(run, "Grounded") == [0.9, None, pytest.approx(0.55), None]


def test_deepeval_s_scores_without_a_threshold_are_checked_or_named():
    old, new = (deepeval(str(score), {"name": "Style", "score": score}) for score in (0.9, 0.1))
    assert gate.compare(old, new).verdict == "fail"
    assert "`Style`" in notes(load_run(deepeval("run", QUALITY, {"name": "Style", "score": 1})))


def test_deepeval_s_link_is_refused_with_the_way_out():
    with pytest.raises(gate.GateError, match="DEEPEVAL_RESULTS_FOLDER"):
        load_run(saved("run", {"testRunLink": "https://example.invalid/run"}))


def pydantic(name, **assertions):
    cases = [{"name": f"c{case}", "inputs": case, "assertions": assertions} for case in range(20)]
    return saved(name, {"name": "report", "cases": cases, "failures": []})


def finding(value, **more):
    return {"value": value, "source": {"name": "Check", "arguments": None}} | more


@pytest.mark.parametrize(
    "loose",
    [
        {"a": finding(True)},
        {"a": finding(True), "b": finding(True, evaluator_version="2")},
        {"a": finding(True), "b": finding(True, source={"name": "Check", "arguments": [1]})},
    ],
)
def test_pydantic_s_loosened_grading_is_no_gain(loose):
    assert_regraded(pydantic("old", a=finding(True), b=finding(False)), pydantic("new", **loose))


def test_pydantic_s_labels_are_scores_or_are_named():
    run = load_run(REAL / "pydantic_first.json")
    assert scores(run, "verdict") == [1, 0, None, 1]
    assert "does not depend on `quality`, `verdict`" in notes(run).replace(" and ", ", ")
    assert "not scores: `tone`" in notes(run)


def test_an_assertion_named_pass_does_not_hide_the_others():
    run = load_run(pydantic("run", **{"pass": finding(True), "other": finding(False)}))
    assert (scores(run, "pass"), scores(run, "scores.pass")) == ([0] * 20, [1] * 20)


def mlflow_rows(name):
    with (REAL / name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("as_json", [False, True])
def test_mlflow_s_scorers_are_told_from_its_expectations(as_json):
    rows = mlflow_rows("mlflow_outage.csv")
    for row in rows if as_json else ():
        assessments = ast.literal_eval(row.pop("assessments"))
        row["trace"] = json.dumps({"info": {"assessments": assessments}})
    run = load_run(table("run.csv", rows))
    assert {name: scores(run, name) for name in run.scores} == {
        "expected_tool_used": [1, None, 1, None],
        "per_chunk": [0.5, 0.5, 0.5, None],
        "clear": [1, 1, None, None],
    }
    assert "`tone`" in notes(run)


def mlflow(name, **values):
    columns = {f"{key}/value": cell for key, cell in values.items()}
    rows = [{"trace_id": case, "request": {"q": case}} | columns for case in range(20)]
    return table(name, rows) if name.endswith(".csv") else write(name, rows)


def test_mlflow_s_bare_columns_keep_every_scorer():
    run = load_run(mlflow("run.csv", expected_tool="yes", down="unknown", expected_city="Oslo"))
    assert (list(run.scores), run.default_metrics, run.notes) == (["expected_tool", "down"], (), ())


def test_mlflow_s_expectations_are_grading_however_they_were_saved():
    old = mlflow("old.csv", right="no", expected_facts=["a", "b"])
    same = mlflow("same.jsonl", right="yes", expected_facts=["a", "b"])
    assert gate.compare(old, same).checks[0].fixed == 20
    assert_regraded(old, mlflow("new.csv", right="yes", expected_facts=["a"]))


def test_mlflow_s_earlier_and_overruled_feedback_is_left_out():
    def said(value, run, **more):
        metadata = {"mlflow.assessment.sourceRunId": run}
        about = {"assessment_name": "right", "create_time": run, "metadata": metadata}
        return about | {"feedback": {"value": value}} | more

    judge = {"source_type": "LLM_JUDGE", "source_id": "scripted"}
    assessments = [said(0, "1"), said(0, "2", valid=False), said(1, "2", source=judge)]
    row = {"trace_id": 1, "request": "q", "right/value": 1, "assessments": assessments}
    run = load_run(write("run", [row, row]))
    assert (scores(run, "right"), run.provenance.judge) == ([1, 1], "scripted")


def ragas(name, **columns):
    rows = [{"user_input": f"q{case}", "response": "a"} | columns for case in range(20)]
    return table(name, rows) if name.endswith(".csv") else write(name, rows)


@pytest.mark.parametrize(
    "metric", ["faithfulness", "factual_correctness(mode=f1)", "nv_accuracy", "tool_call_f1"]
)
def test_a_ragas_metric_that_failed_throughout_is_not_dropped(metric):
    old = ragas("old.csv", context_recall=1, faithfulness_reason="", **{metric: ""})
    assert set(load_run(old).default_metrics) == {"context_recall", metric}


@pytest.mark.parametrize(
    ("field", "strict", "loose"),
    [
        ("rubrics", {"b": "Exact", "a": "Wrong"}, {"b": "Close", "a": "Wrong"}),
        ("reference_contexts", ["one", "two"], ["one"]),
    ],
)
def test_ragas_references_are_grading_however_they_were_saved(field, strict, loose):
    old = ragas("old.csv", context_recall=0, **{field: strict})
    same = ragas("same.jsonl", context_recall=1, **{field: strict})
    assert gate.compare(old, same).checks[0].fixed == 20
    assert_regraded(old, ragas("new.csv", context_recall=1, **{field: loose}))


def test_pydantic_s_assertions_that_depend_on_the_output_are_no_regrading():
    def report(name, failing, **more):
        fails = {"a": finding(False, **more), "why": finding(False, **more)}
        holds = {"a": finding(True, **more), "b": finding(True, **more)}
        cases = [
            {"name": f"c{n}", "assertions": fails if n < failing else holds} for n in range(20)
        ]
        return saved(name, {"name": "report", "cases": cases, "failures": []})

    assert gate.compare(report("old", 0), report("new", 9)).verdict == "fail"
    lenient = {"source": {"name": "Check", "arguments": [0.1]}}
    assert_regraded(report("old", 15), report("new", 0, **lenient))


def test_deepeval_s_spans_are_the_agents_doing_but_their_thresholds_are_not():
    def run(name, skipping, threshold=0.5):
        metric = {"name": "Grounded", "score": 0.9, "threshold": threshold, "success": True}
        cases = [
            {
                "name": f"c{n}",
                "success": True,
                "metricsData": [QUALITY],
                "trace": {"retrieverSpans": [{"metricsData": [metric]}] * (n >= skipping)},
            }
            for n in range(20)
        ]
        return saved(name, {"testCases": cases, "metricsScores": []})

    assert gate.compare(run("old", 0), run("new", 12)).is_green
    assert_regraded(run("old", 0), run("new", 0, threshold=0.1))


def test_an_older_snapshots_further_scores_are_checked():
    old, new = (
        deepeval(n, *({"name": m, "score": s} for m, s in e.items()))
        for n, e in (("old", {"A": 0.9, "B": 0.9}), ("new", {"A": 0.9, "B": 0.1}))
    )
    gate.snapshot(old, "snapshot")
    text = Path("snapshot").read_text("utf-8")
    assert '"default_metrics":["A","B"]' in text
    Path("snapshot").write_text(text.replace('["A","B"]', '["A"]', 1), "utf-8")
    assert gate.compare("snapshot", new).verdict == "fail"
