"""Which of lm-eval's metrics are checked, together or apart, and in which direction."""

import json
import math
from pathlib import Path

import pytest

import gate
from tests.helpers import HARNESSES, codes, write

TIME = "2026-01-01T00-00-00.000000"


def task(folder, name, scores, config=None, higher=None, filters=("none",)):
    """Add a task of 30 documents. `scores` takes a document's number and a filter."""
    lines = [
        {"doc_id": n, "doc": {"q": f"{name} {n}"}, "resps": [], "filter": each}
        | {"metrics": list(scores(n, each)), **scores(n, each)}
        for each in filters
        for n in range(30)
    ]
    path = Path(write(f"{folder}/samples_{name}_{TIME}.jsonl", lines))
    path = path.with_name(f"results_{TIME}.json")
    summary = {"results": {}, "n-shot": {}, "configs": {}, "higher_is_better": {}}
    summary = json.loads(path.read_text()) if path.exists() else summary
    summary["configs"][name], summary["higher_is_better"][name] = config or {}, higher or {}
    path.write_text(json.dumps(summary))
    return folder


def verdicts(*sides, **policy):
    return {check.metric: check.verdict for check in gate.compare(*sides, **policy).checks}


def test_every_metric_and_filter_of_real_output_is_checked():
    folder = HARNESSES / "lm_eval/multi_task_dir"
    checks = gate.compare(folder / "baseline", folder / "candidate").checks
    assert {check.metric: check.n for check in checks} == {
        "acc,none": 65,
        "acc_norm,none": 65,
        "exact_match,strict-match": 30,
        "exact_match,flexible-extract": 30,
        "triage_ppl/log_likelihood,none": 10,
    }


def test_a_fall_under_the_second_filter_fails():
    task("old", "t", lambda n, f: {"em": int(f == "loose")}, filters=("strict", "loose"))
    task("new", "t", lambda n, f: {"em": 0}, filters=("strict", "loose"))
    assert verdicts("old", "new") == {"em,strict": "pass", "em,loose": "fail"}


def test_one_name_on_two_scales_is_never_pooled():
    for side, share, percent in (("old", 0.9, 40), ("new", 0.2, 45)):
        task(side, "a", lambda n, f, value=share: {"f1": value})
        task(side, "b", lambda n, f, value=percent: {"f1": value + n})
    assert verdicts("old", "new") == {"a/f1,none": "fail", "b/f1,none": "pass"}
    for pooled in ("f1,none", "score"):
        with pytest.raises(gate.GateError, match="Not pooled"):
            verdicts("old", "new", metric=pooled)


def test_one_name_with_two_directions_is_checked_for_each_task():
    for side, value in (("old", 1), ("new", 0)):
        for name, higher in (("a", True), ("b", False)):
            task(side, name, lambda n, f, value=value: {"m": value}, higher={"m": higher})
    assert verdicts("old", "new") == {"a/m,none": "fail", "b/m,none": "pass"}


def aggregated(metric, aggregation):
    return {"metric_list": [{"metric": metric, "aggregation": aggregation}]}


@pytest.mark.parametrize(
    ("metric", "aggregation", "cell"),
    [
        ("perplexity", None, lambda loss: -loss),
        ("ppl", "perplexity", lambda loss: -loss),
        ("word_perplexity", None, lambda loss: [-loss, 7]),
        ("bits_per_byte", "bits_per_byte", lambda loss: [-loss, 40]),
        ("perplexity", "mean", lambda loss: loss),
        ("perplexity", None, lambda loss: loss),
    ],
)
def test_a_higher_perplexity_fails_however_it_is_logged(metric, aggregation, cell):
    for side, loss in (("low", 2), ("high", 3)):
        task(
            side,
            "t",
            lambda n, f, loss=loss: {metric: cell(loss + n / 30)},
            aggregated(metric, aggregation),
            {metric: False},
        )
    assert gate.compare("low", "high").verdict == "fail"
    assert gate.compare("high", "low").verdict == "pass"


def test_nan_under_nanmean_does_not_apply():
    run = task("run", "t", lambda n, f: {"m": n % 2 or math.nan}, aggregated("m", "nanmean"))
    (check,) = gate.compare(run, run).checks
    assert (check.n, check.cases.errored) == (15, 0)


def test_a_task_with_no_checkable_metric_leads_the_report():
    task("run", "a", lambda n, f: {"acc": 1})
    task("run", "b", lambda n, f: {"bleu": ["reference", "answer"]})
    (note,) = gate.compare("run", "run").notes
    assert (note.level, "`b/bleu`" in note.text) == ("warning", True)


def filtered(*steps):
    return {"filter_list": [{"name": str(step)[:9], "filter": [step]} for step in steps]}


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ({}, {"metric_list": [{"metric": "em", "ignore_case": True}]}, True),
        (filtered({"regex_pattern": "^a$"}), filtered({"regex_pattern": "a"}), True),
        ({"process_results": "def f(): return 0"}, {"process_results": "def f(): return 1"}, True),
        (filtered("<function f at 0x7f01>"), filtered("<function f at 0x7e02>"), False),
        (filtered("a", "b"), filtered("b", "a"), False),
        ({"doc_to_text": "Q:"}, aggregated("pass@1", "mean"), False),
    ],
)
def test_looser_grading_is_never_a_gain(before, after, changed):
    task("old", "t", lambda n, f: {"em": 0}, before)
    result = gate.compare("old", task("new", "t", lambda n, f: {"em": 1}, after))
    assert ("grading-changed" in codes(result), result.verdict != "pass") == (changed, changed)


def test_two_values_for_one_document_are_refused():
    with pytest.raises(gate.GateError, match="document 0 has `em` twice"):
        gate.summary(task("run", "t", lambda n, f: {"em": 1}, filters=("none", "none")))
