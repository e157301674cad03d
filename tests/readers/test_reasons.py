"""A judge's reason and a trace's link: read where a file has them, and kept out of all else."""

import gzip
import json
from pathlib import Path

import pytest

import gate
from gate.model.cells import as_text, as_texts
from gate.model.run import GRADING, LINK, REASON
from gate.readers import load_run
from tests.helpers import DATA, HARNESSES, write
from tests.readers.test_judged_logs import nemo, record

URL = "https://traces.example/t/1?a=b"
ODD_VALUES = [7, True, {"a": {"b": 1}}, [1, {}], None]


def reasons(results, field=REASON):
    run = load_run(results)
    return as_texts(run.fields.get(field, [None] * run.size))


def edited(path, edit):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as file:
        document = json.load(file)
    document = json.loads(document) if isinstance(document, str) else document
    edit(document)
    return write("edited.json", [document])


def inspect_log(*scores):
    output = {"choices": [{"message": {"content": "red"}}]}
    samples = [{"id": f"s{n}", "output": output, "scores": each} for n, each in enumerate(scores)]
    log = {"version": 2, "status": "success", "eval": {"task": "t"}, "samples": samples}
    return write("log.json", [log])


@pytest.mark.parametrize(
    ("path", "text", "count"),
    [
        ("promptfoo/judge_errors/candidate.json", "scripted verdict", 37),
        ("promptfoo/prompt_changed/candidate.json", "", 22),
        (
            "promptfoo/prompt_changed/candidate.json",
            "concise: Custom function returned false output.length < 30\n"
            'correct: Expected output to start with "billing"',
            2,
        ),
        ("promptfoo/prompt_changed/candidate.csv", "", 22),
        ("promptfoo/prompt_changed/candidate.csv", 'Expected output to start with "account"', 7),
        ("deepeval/unnamed_reordered/candidate.json", "Label Match: scripted check", 5),
        (
            "deepeval/unnamed_reordered/candidate.json",
            "Label Match: scripted check\nEscalation Risk: scripted check",
            38,
        ),
        ("pydantic_evals/named_cases/candidate.json", "Correct: prefix comparison", 31),
        ("mlflow/result_df_csv/candidate.csv", "concise: length check", 18),
        (
            "mlflow/result_df_csv/candidate.csv",
            "concise: length check\ncorrect: grader timed out",
            1,
        ),
    ],
)
def test_reasons_in_real_files(path, text, count):
    assert reasons(HARNESSES / path).count(text) == count


@pytest.mark.parametrize(
    "path",
    [
        "inspect/single_epoch_eval/candidate.eval",  # its explanations are copies of the outputs
        "pytest/parametrized_outcomes/candidate.xml",  # its messages serve as the outputs
        "openai_evals/match/candidate.jsonl",
        "nemo_evaluator/byob_single/candidate",
        "adk/judge_errors/candidate.json.gz",
    ],
)
def test_nothing_is_made_up(path):
    assert load_run(HARNESSES / path).fields.keys().isdisjoint({REASON, LINK})


def test_an_assert_set_gives_its_failed_members_once():
    assert reasons(DATA / "grading/promptfoo.jsonl").count("factuality: No output") == 1


def test_promptfoo_s_own_reason_counts_where_no_assertion_failed():
    parts = [{"pass": True, "reason": "Fine", "assertion": {"type": "llm-rubric"}}]
    grading = {"pass": False, "reason": "Below the threshold", "componentResults": parts}
    row = {"testIdx": 0, "promptIdx": 0, "success": False, "gradingResult": grading}
    assert reasons(write("r.jsonl", [row])) == ["Below the threshold"]


def test_inspect_gives_the_explanations_of_the_scores_that_failed():
    def scores(fact, tone):
        return {
            "fact": {"value": fact, "explanation": "Checked.\n\nGRADE"},
            "tone": {"value": tone, "explanation": "Curt"},
        }

    log = inspect_log(scores("I", 0), scores("C", False), scores("C", 0))
    assert reasons(log) == [
        "fact: Checked. GRADE",
        "tone: Curt",
        "fact: Checked. GRADE\ntone: Curt",
    ]


def test_nemo_s_judge_and_scorers():
    judge = {"judge": {"score": 1, "reasoning": "Off topic"}}
    scorer = {"scorer:s": {"correct": False, "reward": 0, "reason": "Too long"}}
    results = [(0, judge), (1, judge | scorer), (1, {"reasoning": "Let me think"})]
    assert reasons(nemo("r", results)) == ["Off topic", "scorer:s: Too long", ""]


def test_only_a_model_graded_eval_s_last_reply_is_a_reason():
    reply = "sampling", {"prompt": "Is it right?", "sampled": ["It is not.\nN"]}
    samples = [[reply, ("metrics", each)] for each in ({"choice": "N", "score": 0}, {"score": 0})]
    assert reasons(record("r", samples)) == ["It is not.\nN", ""]


def test_adk_gives_each_turn_s_rationale_and_not_the_aggregate_s():
    def edit(document):
        case = next(e for e in document["eval_case_results"] if e["overall_eval_metric_results"])
        document["eval_case_results"] = [case]
        turn = case["eval_metric_result_per_invocation"][0]
        for results, said in (
            (turn["eval_metric_results"], "No greeting"),
            (case["overall_eval_metric_results"], "This is an aggregated score derived from"),
        ):
            rubrics = [
                {"rubric_id": "polite", "score": 0.0, "rationale": said},
                {"rubric_id": "brief", "score": 1.0, "rationale": "Short"},
            ]
            results[0]["details"] = {"rubric_scores": rubrics}

    path = edited(HARNESSES / "adk/judge_errors/baseline.json.gz", edit)
    assert reasons(path) == ["polite: No greeting"]


def test_junit_s_failure_is_the_reason_once_the_output_is_recorded():
    def case(name, **recorded):
        listed = "".join(f'<property name="{k}" value="{v}"/>' for k, v in recorded.items())
        inside = f'<properties>{listed}</properties><failure message="not blue"/>'
        return f'<testcase name="{name}">{inside}</testcase>'

    cases = case("a", output="red"), case("b"), case("c", judge_reason="Rude", trace_url=URL)
    Path("r.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    assert reasons("r.xml") == ["not blue", "", "Rude"]
    assert reasons("r.xml", LINK) == ["", "", URL]


@pytest.mark.parametrize(
    "name",
    ["reason", "Judge Reason", "judgeReasoning", "Explanation", "feedback", "judge.reasoning"],
)
def test_a_plain_file_s_reason_keeps_its_own_name_too(name):
    run = load_run([{"id": 1, "pass": False, name: "Wrong city"}])
    assert as_texts(run.fields[REASON]) == run.fields[name] == ["Wrong city"]
    assert list(run.scores) == ["pass"]


@pytest.mark.parametrize(
    "more",
    [
        {"reasoning": "First, add"},
        {"finish_reason": "stop"},
        {"answer": 4, "answer_explanation": "Two and two"},
        {"feedback": "4"},
        {"trace": "Traceback: see https://docs.example"},
        {"trace_id": "abc", "trace_url": "javascript:alert(1)", "url": URL},
    ],
)
def test_other_columns_are_neither(more):
    assert load_run([{"id": 1, "pass": False} | more]).fields.keys().isdisjoint({REASON, LINK})


@pytest.mark.parametrize("name", ["trace_url", "Trace Link", "runUrl", "trace", "link"])
def test_only_an_address_is_a_link(name):
    rows = [{"id": n, "pass": True, name: e} for n, e in enumerate([URL, "file:///t", *ODD_VALUES])]
    assert reasons(rows, LINK) == [URL, *[""] * 6]


@pytest.mark.parametrize("layout", ["flat", "nested", "listed", "long"])
def test_a_plain_file_s_reasons_for_each_metric(layout):
    rows = []
    for case, tone in enumerate([False, True]):
        checks = {
            "fact": {"pass": True, "reason": "Right"},
            "tone": {"pass": tone, "reason": "Dry"},
        }
        flat = {f"{name}_{key}": e for name, each in checks.items() for key, e in each.items()}
        listed = [{"metric": name} | each for name, each in checks.items()]
        shapes = {"flat": [flat], "nested": [{"scores": checks}], "listed": [{"checks": listed}]}
        rows += [{"id": case} | each for each in shapes.get(layout, listed)]
    assert reasons(rows) == ["tone: Dry", "fact: Right\ntone: Dry"]


def test_shards_keep_each_reason_with_its_case():
    write("run/a.jsonl", [{"id": "a", "pass": True}])
    write("run/b.jsonl", [{"id": "b", "pass": False, "reason": ["Late", "Rude"], "link": URL}])
    run = load_run("run").take([1, 0])
    assert [as_texts(run.fields[name]) for name in (REASON, LINK)] == [
        ["Late; Rude", ""],
        [URL, ""],
    ]


@pytest.mark.parametrize("odd", ODD_VALUES)
def test_an_odd_reason_is_none(odd):
    assert reasons(inspect_log({"s": {"value": "C", "explanation": odd, "reason": odd}})) == [""]
    assert reasons(nemo("r", [(0, {"judge": {"reasoning": odd}})])) == [""]
    rows = [{"id": n, "pass": True, "reason": each} for n, each in enumerate(["Fine", odd])]
    assert reasons(rows) == ["Fine", ""]


@pytest.mark.parametrize("said", ["It said hunter2", *ODD_VALUES])
@pytest.mark.parametrize(
    "path",
    [
        "promptfoo/judge_errors/baseline.json",
        "deepeval/unnamed_reordered/baseline.json",
        "pydantic_evals/named_cases/baseline.json",
    ],
)
def test_a_reason_changes_neither_the_grading_nor_a_snapshot(path, said):
    def edit(value):
        if isinstance(value, dict):
            value |= {"reason": said} if "reason" in value else {}
        for each in value.values() if isinstance(value, dict) else value:
            if isinstance(each, dict | list):
                edit(each)

    sides = HARNESSES / path, edited(HARNESSES / path, edit)
    old, new = map(load_run, sides)
    assert old.fields[GRADING] == new.fields[GRADING]
    assert ("hunter2" in as_text(reasons(sides[1]))) == isinstance(said, str)
    gate.snapshot(sides[0], "old")
    gate.snapshot(sides[1], "new")
    assert Path("old").read_text("utf-8") == Path("new").read_text("utf-8")


def test_a_snapshot_holds_no_reason_even_if_the_policy_names_it():
    rows = [{"id": n, "pass": True, "critique": "It said hunter2", "link": URL} for n in range(9)]
    gate.snapshot(write("r.jsonl", rows), "snapshot", slice=REASON)
    text = Path("snapshot").read_text("utf-8")
    assert not any(each in text for each in ("hunter2", URL, REASON, LINK))
