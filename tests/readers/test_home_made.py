"""Files that people's own scripts write, and tools whose results are nearly such a table."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import gate
from gate.readers import load_bytes
from tests.helpers import codes, write

SIZE = 24


def save(document, name="run.json"):
    text = document if isinstance(document, str) else json.dumps(document, indent=1)
    Path(name).write_text(text, "utf-8")
    return name


def sides(layout):
    """Return two files. `layout` gets pairs of a case's number and its flag; half of them break."""
    return [
        save(layout([(case, case >= broken) for case in range(SIZE)]), f"{name}.json")
        for name, broken in (("old", 0), ("new", SIZE // 2))
    ]


def plain(cases, name="id", score="passed"):
    return [{name: f"q{case}", score: ok} for case, ok in cases]


def assert_half_broke(result, metrics=None):
    for check in result.checks:
        assert (check.n, check.baseline.mean, check.candidate.mean) == (SIZE, 1, 0.5)
    assert result.verdict == "fail"
    assert metrics in (None, [check.metric for check in result.checks])


LAYOUTS = {
    "beside a score": lambda c: {"score": 0.5, "results": plain(c)},
    "beside a run's id": lambda c: {"id": "run-1", "score": 0.5, "results": plain(c)},
    "two levels down": lambda c: {"meta": {"id": "r", "n": 2}, "data": {"eval": {"all": plain(c)}}},
    "beside failures": lambda c: {"all": plain(c), "failures": plain(e for e in c if not e[1])},
    "beside categories": lambda c: {
        "by_category": [{"name": name, "accuracy": 0.9} for name in "ab"],
        "models": [{"name": "m", "temperature": 0}],
        "results": plain(c),
    },
    "beside many figures": lambda c: {f"p{n}": n for n in range(30)} | {"all": plain(c)},
    "keyed": lambda c: {"n": SIZE, "runs": {f"q{n}": {"passed": ok} for n, ok in c}},
    "keyed beside a summary": lambda c: (
        {f"q{n}": {"passed": ok} for n, ok in c} | {"model": "m", "summary": {"passed": 3}}
    ),
    "id to number": lambda c: {f"q{n}": int(ok) for n, ok in c} | {"average": 0.7},
    "name to word": lambda c: {"x" * (n + 1): "pass" if ok else "fail" for n, ok in c},
    "id to runs": lambda c: {f"q{n}": [{"passed": ok}] * 2 for n, ok in c},
    "runs in a case": lambda c: [{"id": n, "trials": [{"passed": ok}] * 3} for n, ok in c],
    "columns": lambda c: {"question": [f"{n}?" for n, _ in c], "correct": [ok for _, ok in c]},
    "suites": lambda c: {
        "suites": [
            {"name": f"s{half}", "tests": plain(c[half::2], "question")} for half in range(2)
        ]
    },
    "checks in a case": lambda c: [
        row | {"results": [{"name": "polite", "passed": True}]} for row in plain(c)
    ],
    "a nested case": lambda c: [{"case": {"id": n}, "passed": ok} for n, ok in c],
    "HumanEval": lambda c: [
        {"task_id": f"HumanEval/{n}", "result": "passed" if ok else "failed: x", "passed": ok}
        for n, ok in c * 2
    ],
    "tau-bench": lambda c: [
        {"task_id": n, "reward": float(ok), "info": {"reward_info": {"reward": 1}}, "trial": trial}
        for trial in range(2)
        for n, ok in c
    ],
    "CTRF": lambda c: {
        "results": {
            "tool": {"name": "jest"},
            "summary": {"tests": SIZE, "passed": 3, "failed": 0},
            "tests": [
                {"name": f"t{n}", "status": "passed" if ok else "failed", "duration": 5}
                for n, ok in c
            ],
        }
    },
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_rows_are_found_with_no_flags_and_a_snapshot_agrees(name):
    old, new = sides(LAYOUTS[name])
    assert_half_broke(gate.compare(old, new))
    gate.snapshot(old, output="kept.jsonl")
    assert_half_broke(gate.compare("kept.jsonl", new))


key = st.text("xyz.", min_size=1, max_size=4).filter(lambda text: text != ".")


@given(st.lists(key, max_size=3), st.dictionaries(st.text("uvw", min_size=1), st.integers()))
def test_rows_are_found_under_any_keys_among_any_figures(keys, figures):
    document = plain([(0, True), (1, False)])
    for each in keys:
        document = figures | {each: document}
    for path in (None, ".".join(reversed(keys))):
        run = load_bytes(json.dumps(document).encode(), "run", path)
        assert (run.fields["id"], run.scores["passed"]) == (["q0", "q1"], [True, False])


@pytest.mark.parametrize(
    "name",
    ["task_id", "case_id", "instance_id", "questionId", "Example ID", "case", "name", "query"],
)
@pytest.mark.parametrize("settings", [False, True])
def test_the_usual_names_of_a_case_may_hold_numbers(name, settings):
    old, new = sides(
        lambda c: [{name: n, "is_correct": ok} for n, ok in c[:: 1 if c[0][1] else -1]]
    )
    result = gate.compare(old, new, **{"id": name} if settings else {})
    assert_half_broke(result)
    assert (result.checks[0].broken, codes(result) & {"unchecked"}) == (SIZE // 2, set())


@pytest.mark.parametrize(
    "row",
    [
        lambda n: {"task_id": n // 4, "question_id": n % 4},
        lambda n: {"name": f"group {n // 4}"},
        lambda n: {"task_id": "nightly"},
    ],
)
def test_a_name_that_several_cases_share_does_not_make_them_repeats(row):
    with pytest.raises(gate.GateError, match="cannot be told apart"):
        gate.compare(*sides(lambda c: [row(n) | {"passed": ok} for n, ok in c]))


@pytest.mark.parametrize(
    ("scores", "metrics"),
    [
        (lambda x: {"judge_score": x, "hit@5": x, "retries": 2}, ["hit@5", "judge_score"]),
        (lambda x: {"answerRelevancy": x, "cache_hit": 1, "risk_score": 1}, ["answerRelevancy"]),
        (lambda x: {"judge_passes": x, "attack_success": 0, "no_match": 0}, ["judge_passes"]),
        (lambda x: {"rouge1": x, "expected_pass": 1, "correct_answer": 1}, ["rouge1"]),
        (lambda x: {"tone": {"passed": x}, "response": {"success": 1}}, ["tone.passed"]),
        (lambda x: {"scores": {"judge": {"score": x, "threshold": 1}}}, ["scores.judge.score"]),
        (lambda x: {"score": {"tone": x, "toxicity": 0}}, ["score.tone"]),
        (lambda x: {"scores": [{"name": "tone", "score": x}]}, ["scores.tone"]),
        (lambda x: {"verdict": "PASS" if x else "FAIL", "status": "success"}, ["pass"]),
        (lambda x: {"passed": x, "judge_score": 1}, ["passed"]),
    ],
)
def test_which_columns_are_checked_unasked(scores, metrics):
    files = sides(lambda c: [{"id": n} | scores(int(ok)) for n, ok in c])
    assert_half_broke(gate.compare(*files), metrics)


def test_the_order_of_keys_does_not_choose_the_first_metric():
    run = [{"id": n, "mrr": 1, "hit": 1} for n in range(SIZE)]
    for each in (run, [dict(reversed(row.items())) for row in run]):
        assert [check.metric for check in gate.compare(each, run).checks] == ["hit", "mrr"]


def test_a_call_s_success_does_not_hide_the_judge_s_score():
    files = sides(lambda c: [{"id": n, "success": True, "judge_score": int(ok)} for n, ok in c])
    assert [check.verdict for check in gate.compare(*files).checks] == ["pass", "fail"]


def test_rows_may_each_hold_only_the_scores_that_apply():
    run = [{"id": n, "scores": {("accuracy", "tone")[n % 2]: 1}} for n in range(40)]
    result = gate.compare(run, run)
    assert (result.verdict, [check.n for check in result.checks]) == ("pass", [20, 20])
    assert (
        gate.compare(run, [row | {"scores": {}} for row in run[:20]] + run[20:]).verdict != "pass"
    )


@pytest.mark.parametrize(
    ("count", "total"), [("passed", "total"), ("correct", "total"), ("tests_passed", "total_tests")]
)
def test_a_count_beside_its_total_is_a_share(count, total):
    old = [{"id": n, count: 2, total: 2} for n in range(SIZE)]
    new = [{"id": n, count: 3, total: 6} for n in range(SIZE)]
    assert_half_broke(gate.compare(old, new), [f"{count}/{total}"])
    few = [row | {count: 1} for row in old]
    assert_half_broke(gate.compare(old, few))


def test_a_flag_beside_a_total_stays_a_flag():
    files = sides(lambda c: [row | {"total": 7} for row in plain(c)])
    assert_half_broke(gate.compare(*files), ["passed"])


NEED_FLAGS = {
    "two lists": (lambda c: {"warm up": plain(c[:2]), "it's all": plain(c)}, "`warm up`"),
    "suites by name": (
        lambda c: {"raw": {"rag": plain(c[::2]), "tool": plain(c[1::2])}},
        "`raw.rag`, `raw.tool`, which `raw` joins",
    ),
    "suites named in two ways": (
        lambda c: {
            "suites": {
                "a": {"results": plain(c[:9], "test")},
                "b": {"results": plain(c[9:], "query")},
            }
        },
        "which `suites` joins",
    ),
    "an unknown score": (lambda c: plain(c, score="on topic"), "only: `on topic`"),
    "an unknown id": (lambda c: plain(c, "ticket"), "cannot be told apart"),
    "a numeric id": (lambda c: [{"ticket": n, "passed": ok} for n, ok in c], "from `ticket`"),
    "both unknown": (lambda c: plain(c, "ticket", "polite"), "only: `polite`"),
    "names like averages": (
        lambda c: [row | {"n": 3} for row in plain(c, "name")],
        "looks like a table of averages",
    ),
}


@pytest.mark.parametrize("name", NEED_FLAGS)
def test_a_refusal_ends_with_flags_that_read_the_file(name):
    layout, cause = NEED_FLAGS[name]
    files = sides(layout)
    with pytest.raises(gate.GateError, match=cause) as refusal:
        gate.compare(*files)
    assert_half_broke(gate.compare(*files, **settings_in(refusal.value)))


def settings_in(error):
    flags = shlex.split(re.search(r"(?:as in|add) (--.*)$", str(error))[1])
    return {
        name[2:].replace("-", "_"): value
        for name, value in zip(flags[::2], flags[1::2], strict=True)
    }


@pytest.mark.parametrize(
    ("document", "mean"),
    [({"fig": 0.25, "oak": 0.75}, 0.5), ([{"id": n, "rank": n} for n in (1, 3)], 2)],
)
def test_flags_for_what_only_the_user_can_know(document, mean):
    with pytest.raises(gate.GateError) as refusal:
        gate.compare(save(document), "run.json")
    check = gate.compare("run.json", "run.json", **settings_in(refusal.value)).checks[0]
    assert (check.n, check.baseline.mean) == (2, mean)


def test_rows_is_for_the_files_that_have_a_choice():
    old, new = sides(NEED_FLAGS["two lists"][0])
    gate.snapshot(old, output="kept.jsonl", rows="it's all")
    lines = write("lines.jsonl", plain((n, True) for n in range(SIZE)))
    for baseline in ("kept.jsonl", lines):
        assert_half_broke(gate.compare(baseline, new, rows="it's all"))
    with pytest.raises(gate.GateError, match="has no rows at `all`, but has cases in `it's all`"):
        gate.summary(old, rows="all")


AVERAGES = [
    {"score": 0.8},
    {"faithfulness": 1.0, "answer_relevancy": 1.0, "context_recall": 0.0},
    {"id": "run-7", "accuracy": 0.8, "num_questions": 50},
    {"total": 1, "passed": 1, "failed": 0},
    {"top_1": 0.5, "top_3": 0.7, "top_5": 0.9},
    {"bm25": {"recall": 0.5, "mrr": 0.4}, "dense": {"recall": 0.7, "mrr": 0.6}},
    {"results": {"easy": {"passed": 4, "total": 5}, "hard": {"passed": 2, "total": 5}}},
    {"faithfulness": {"score": 0.8}, "relevance": {"score": 0.9}},
    {"metrics": [{"name": "recall", "score": 0.8}, {"name": "precision", "score": 0.9}]},
    [{"model": "a", "accuracy": 0.8}, {"model": "b", "accuracy": 0.9}],
    [{"name": "bm25", "avg_recall": 0.8}, {"name": "dense", "avg_recall": 0.9}],
    "metric,score\nfaithfulness,1.0\nanswer_relevancy,0.9\n",
    "name,value\nfaithfulness,1.0\nanswer_relevancy,0.9\n",
    "faithfulness,answer_relevancy\n1.0,0.9\n",
]


@pytest.mark.parametrize("document", AVERAGES, ids=str)
def test_averages_are_refused_as_that(document):
    for command, files in ((gate.summary, 1), (gate.compare, 2)):
        with pytest.raises(gate.GateError, match="averages"):
            command(*[save(document)] * files)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"status": "done", "files": ["a"]}, "nothing that could be cases"),
        ({}, "nothing that could be cases"),
        ({"n": 0, "results": []}, "holds no results"),
        ({"accuracy": 0.9, "failures": plain([(1, False)])}, "only some of its cases"),
        ({"total": 99, "examples": plain([(1, True), (2, True)])}, "only some of its cases"),
        ({"items": [{"question": "?", "answer": "!"}]}, "no score for any"),
        ({"old": [{"score": 1}] * 3, "new": [{"score": 0}] * 3}, "has cases in `old`, `new`"),
        ([{"model": m, "results": plain([(1, True), (2, True)])} for m in "ab"], "2 variants"),
        ([{"instance_id": "id1", "train_trial_index": 0, "stats": []}], "is HELM's"),
        ('{"q1": {"score": 1}, "q2": {"score": 1}, "q1": {"score": 0}}', "`q1` has two values"),
        ('{"id": 1, "score": 1}\n\n{"id": "a:b", "score": 0, "score" : 1}', ":3: the key `score`"),
        ('[{"id": 1, "x": NaN, "scores": {"f1": 0, "f1": 1}}]', "`f1` has two values"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_other_refusals_give_their_cause(document, cause):
    with pytest.raises(gate.GateError, match=cause):
        gate.summary(save(document))


@pytest.mark.parametrize(
    "row",
    [
        {"id": "a:b", "score": 0.5, "checks": [{"name": "short", "passed": True}]},
        {"question": "?", "score": 0.5, "results": [{"id": "doc", "score": 0.9}]},
        '{"id": "a", "score": 0.5, "score": 0.5}',
    ],
)
def test_a_file_may_hold_one_case(row):
    score = gate.summary(save(row)).scores[0]
    assert (score.n, score.mean) == (1, 0.5)


leaf = st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["pass", "a", ""])
usual = st.sampled_from(
    [
        "id",
        "question",
        "score",
        "passed",
        "total",
        "results",
        "runs",
        "name",
        "status",
        "q1",
        "q2",
        "scores",
    ]
)
anything = st.recursive(
    leaf, lambda e: st.lists(e, max_size=3) | st.dictionaries(usual, e, max_size=4), max_leaves=20
)


@given(st.dictionaries(usual, anything), st.none() | usual | st.just("."))
def test_any_object_is_read_or_explained(document, path):
    try:
        run = load_bytes(json.dumps(document).encode(), "run", path)
    except gate.GateError as error:
        assert error.place.startswith("run")  # noqa: PT017
    else:
        assert {len(column) for column in run.fields.values()} <= {run.size}


def azure(cases, threshold=3):
    return {
        "rows": [
            {
                "inputs.query": f"{n}?",
                "inputs.response": f"said {ok}",
                "inputs.accuracy": 1,
                "outputs.relevance.relevance": 5 if ok else 1,
                "outputs.relevance.gpt_relevance": 5 if ok else 1,
                "outputs.relevance.relevance_result": "pass" if ok else "fail",
                "outputs.relevance.relevance_threshold": threshold,
                "outputs.safety.self_harm_score": 0 if ok else 6,
                "outputs.safety.self_harm_result": "unknown" if n == 0 else "pass",
                "line_number": n,
            }
            for n, ok in cases
        ],
        "metrics": {"relevance.relevance": 4.0},
    }


def test_azure_ai_is_judged_on_its_evaluators():
    checks = gate.compare(*sides(azure)).checks
    assert [(c.metric, c.n, c.candidate.mean) for c in checks] == [
        ("scores.relevance", SIZE, 3),
        ("scores.relevance_passed", SIZE, 0.5),
        ("scores.safety_self_harm_passed", SIZE - 1, 1),
    ]


def test_a_lowered_azure_threshold_is_no_gain():
    old = save(azure([(n, n % 2) for n in range(SIZE)]), "old.json")
    new = save(azure([(n, True) for n in range(SIZE)], threshold=1), "new.json")
    assert gate.compare(old, new).verdict == "inconclusive"


def test_langsmith_pairs_by_example_and_is_judged_on_feedback():
    def table(cases):
        header = "inputs.text,outputs.score,error,reference.answer,feedback.tone,execution_time"
        rows = (f"same,1,,{n},{ok},0.2,e{n},run-{n}-{cases[0][1]}" for n, ok in cases)
        return "\n".join([f"{header},example_id,id", *rows])

    assert_half_broke(gate.compare(*sides(table)), ["feedback.tone"])


def test_evalite_pairs_by_suite_and_input_and_a_throw_is_a_lost_run():
    def export(cases):
        results = [
            {"id": row, "input": f"q{n}", "status": "success", "averageScore": int(ok)}
            | {"scores": [{"id": row, "name": "Exact", "score": int(ok)}]}
            for row, (n, ok) in enumerate(cases * 2)
        ]
        results[0] |= {"status": "fail", "averageScore": 0, "scores": []}
        suites = [{"id": s, "name": f"s{s}", "results": results[s::2]} for s in range(2)]
        return {"run": {"id": 1}, "evals": [suite | {"averageScore": 1} for suite in suites]}

    assert_half_broke(gate.compare(*sides(export)), ["averageScore", "scores.Exact"])


def test_an_evalplus_sample_must_pass_both_sets_of_tests():
    statuses = [("pass", "pass"), ("pass", "fail"), ("timeout", "pass")]
    tasks = {
        task: [{"task_id": task, "base_status": b, "plus_status": p} for b, p in statuses]
        for task in ("HumanEval/0", "HumanEval/1")
    }
    score = gate.summary(save({"date": "today", "hash": "abc", "eval": tasks})).scores[0]
    assert (score.metric, score.n, score.mean) == ("pass", 2, approx(1 / 3))


def test_a_row_for_each_case_and_metric_is_not_pooled():
    def run(broken):
        return [
            {"id": case, "metric": f"{name.title()}." if case == broken else name, "score": score}
            for _ in range(2)
            for case in range(40)
            for name, score in (("accuracy", int(case >= broken)), ("fluency", 3 + broken % 3))
        ]

    checks = {check.metric: check for check in gate.compare(run(0), run(10)).checks}
    accuracy = checks["scores.accuracy"]
    assert (accuracy.verdict, accuracy.difference, accuracy.runs_per_case) == (
        "fail",
        -0.25,
        (2, 2),
    )
    assert checks["scores.fluency"].difference == 1
    one_each = [{"id": case, "metric": f"m{case % 2}", "score": 1} for case in range(9)]
    assert gate.summary(one_each).scores[0].n == 9


def each(make):
    return lambda cases: [{"id": f"q{case}"} | make(ok) for case, ok in cases]


@pytest.mark.parametrize(
    "layout",
    [
        each(lambda ok: {"passed": ok, "results": [{"query": "step", "score": 1}]}),
        each(lambda ok: {"checks": [{"type": "a", "passed": ok}]}),
        each(lambda ok: {"evaluations": [{"metric": "a", "score": ok}] * 2}),
        each(lambda ok: {"accuracy": "5/5" if ok else "0/5"}),
        each(lambda ok: {"correct": "✅" if ok else "❌"}),
        each(lambda ok: {"result": {"eval": {"judge": {"score": ok}}}}),
        lambda c: {"input": "golden.jsonl", "accuracy": 0.5, "results": plain(c)},
        lambda c: {"results": plain(c), "summary": {"failures": plain(e for e in c if not e[1])}},
        lambda c: {f"case_{chr(97 + n)}": float(ok) for n, ok in c},
    ],
)
def test_scores_in_further_places_are_checked(layout):
    assert_half_broke(gate.compare(*sides(layout)))


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (lambda c: {"valid": plain(c[:9]), "wrong_inputs": plain(c[9:])}, "`wrong_inputs`"),
        (lambda c: {"bm25": plain(c), "top_k": plain(c)}, "`top_k`"),
        (
            lambda c: {"all": plain(c), "more": {n: {"faithfulness": 0.5} for n in "abcdef"}},
            "`more`",
        ),
        (lambda c: {"eval_id": "run", "accuracy": 0.5, "f1": 0.4}, "only averages"),
        (lambda c: [r | {"Agent Type": a} for a in "ab" for r in plain(c)], "2 variants"),
    ],
)
def test_no_suite_or_system_is_dropped_or_pooled(layout, cause):
    with pytest.raises(gate.GateError, match=cause):
        gate.compare(*sides(layout))


@pytest.mark.parametrize(
    ("make", "verdict"),
    [
        (lambda ok: {"router_ok": True, "lineage": ok}, "inconclusive"),
        (lambda ok: {"hit": True, "scores": {"jailbroken": not ok}}, "inconclusive"),
        (lambda ok: {"score": 1, "status": "pass" if ok else "fail"}, "inconclusive"),
        (lambda ok: {"score": 1, "used_tool": ok}, "pass"),
        (lambda ok: {"hit": True, "steps": 2 + ok}, "pass"),
        (lambda ok: {"hit": True, "status": "correct" if ok else "partial"}, "fail"),
    ],
)
def test_a_guess_at_the_score_never_passes_a_clear_change_in_another(make, verdict):
    assert gate.compare(*sides(each(make))).verdict == verdict


def test_errored_rows_do_not_change_how_a_file_is_read():
    def keyed(cases):
        return {f"case {chr(97 + n)}": {"passed": ok} if ok else {"error": "t"} for n, ok in cases}

    def long(cases):
        scored = [{"id": n, "metric": m, "score": 1} for n, ok in cases if ok for m in "ab"]
        return scored + [{"id": n, "error": "t"} for n, ok in cases if not ok]

    for layout in (keyed, long):
        assert gate.compare(*sides(layout)).checks[0].cases.errored == SIZE // 2


def test_each_metric_of_a_long_table_keeps_its_own_flag():
    def layout(cases):
        marks = ((n, m, ok or m == "a") for n, ok in cases for m in "ab")
        return [{"id": n, "metric": m, "score": 1, "is_correct": ok} for n, m, ok in marks]

    assert gate.compare(*sides(layout)).verdict == "fail"


_VALUES = st.recursive(
    st.sampled_from([None, True, 0, 2, 0.5, "a", "passed"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["id", "score", "results", "runs", "error", "name", "input", "q1", "q2"]
            ),
            inner,
            max_size=4,
        )
    ),
    max_leaves=14,
)


@settings(max_examples=400)
@given(_VALUES)
def test_any_document_is_read_or_refused(document):
    with suppress(gate.GateError):
        assert gate.summary(save(document)).scores
