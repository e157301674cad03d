"""What Inspect's logs mean beyond their plain scores: failures, options, shuffles and retries."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gate
from gate.model.run import CACHED, UNSHUFFLED
from gate.readers import load_bytes, load_run
from tests.helpers import codes, write

RIGHT, WRONG, ERROR = (
    {"scores": {"s": {"value": "C"}}},
    {"scores": {"s": {"value": "I"}}},
    {"error": {"message": "down"}, "total_time": 1},
)


def text_of(samples, first=0, status="success", **spec):
    cases = [{"id": f"q{n}", "input": f"Q{n}"} | each for n, each in enumerate(samples, first)]
    document = {"version": 2, "status": status, "eval": {"task": "t"} | spec, "samples": cases}
    return json.dumps(document)


def log(name, samples, **more):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text_of(samples, **more))
    return name


def scored(value, **more):
    return {"scores": {"s": {"value": value, **more}}}


@pytest.mark.parametrize(
    ("sample", "lost"),
    [
        (scored("I", reason="grader_failed"), 5),
        (scored(0, reason="scoring_failed"), 5),
        (scored("I", explanation="Grade not found in model output: eh"), 5),
        (RIGHT | {"invalidation": {"author": "a"}}, 5),
        (scored("I", reason="refusal"), 0),
        (scored("I", reason="invalid_response_format"), 0),
    ],
)
def test_only_failures_that_are_not_the_model_s_are_lost(sample, lost):
    sides = log("a.json", [RIGHT] * 20), log("b.json", [sample] * 5 + [RIGHT] * 15)
    (check,) = gate.compare(*sides).checks
    assert (check.cases.errored, check.broken) == (lost, 5 - lost)


@pytest.mark.parametrize("value", [float("nan"), {"ok": "I", "kind": "x"}])
def test_a_scorer_with_members_loses_them_all_and_adds_no_metric(value):
    samples = [scored(value, reason="grader_failed"), *[scored({"ok": "C", "kind": "x"})] * 9]
    (score,) = gate.summary(log("a.json", samples)).scores
    assert (score.metric, score.n, score.mean) == ("s.ok", 9, 1)


@pytest.mark.parametrize("labels", [["refund"], list("ABCD"), ["none", "none", "late"]])
def test_text_members_are_named_and_left_out(labels):
    samples = [scored({"ok": "CI"[n % 2], "kind": labels[n % len(labels)]}) for n in range(12)]
    summary = gate.summary(log("a.json", samples))
    assert [(score.metric, score.mean) for score in summary.scores] == [("s.ok", 0.5)]
    assert "`s.kind`" in summary.notes[0].text


@pytest.mark.parametrize(
    "samples", [[scored({"ok": v}) for v in "CCCX"], [scored(v) for v in "CXXX"]]
)
def test_odd_values_do_not_hide_a_score(samples):
    with pytest.raises(gate.GateError, match='is "X"'):
        gate.summary(log("a.json", samples))


def test_a_log_of_errors_says_so():
    with pytest.raises(gate.GateError, match=r"(?i)every .* error"):
        gate.summary(log("a.json", [ERROR] * 3))


def scorer(name="match", **options):
    return {"name": name, "options": options}


def judge(model, url):
    return {"model": model, "config": {}, "base_url": url, "model_args": {}}


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ([scorer(location="exact")], [scorer(location="any")], True),
        ([scorer()], [scorer(numeric=True)], True),
        ([scorer(a=1), scorer(a=2)], [scorer(a=2), scorer(a=1)], True),
        ([scorer() | {"score_name": "s"}], [scorer("includes") | {"score_name": "s"}], True),
        ([scorer(template="/a/strict.txt")], [scorer(template="/a/kind.txt")], True),
        ([scorer(template="/a/strict/r.txt")], [scorer(template="/a/kind/r.txt")], True),
        ([scorer(template="/a/repo/r.txt")], [scorer(template="/b/c/repo/r.txt")], False),
        ([scorer(template="/a/repo/r.txt")], [scorer(template="C:\\b\\repo\\r.txt")], False),
        ([scorer(folder="/a/repo/rubrics")], [scorer(folder="/b/repo/rubrics")], False),
        ([scorer(a=1, b=2), scorer("f1", c=3)], [scorer("f1", c=3), scorer(b=2, a=1)], False),
        ([scorer(model=judge("j", "port 1"))], [scorer(model=judge("j", "port 2"))], False),
        ([scorer(a=1)], [scorer(a=1), scorer("includes")], False),
        (None, [scorer(a=1)], False),
    ],
)
def test_other_scorer_options_are_never_a_gain(before, after, changed):
    gate.snapshot(log("a.json", [WRONG] * 20, scorers=before), "snapshot")
    for baseline in ("a.json", "snapshot"):
        result = gate.compare(baseline, log("b.json", [RIGHT] * 20, scorers=after))
        assert result.verdict == ("inconclusive" if changed else "pass")


def test_a_judge_in_a_role_of_the_user_s_is_part_of_the_grading():
    scorers = [scorer(model_role="critic")]
    sides = [
        log(f"{name}.json", [RIGHT] * 9, scorers=scorers, model_roles={"critic": judge(name, "")})
        for name in "ab"
    ]
    assert "grading-changed" in codes(gate.compare(*sides))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("ab", max_size=3), min_size=1, max_size=30), st.data())
def test_no_order_of_choices_changes_a_case(choices, data):
    places = range(len(choices))
    right = data.draw(st.sets(st.sampled_from(places), min_size=1))
    letters = [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ1234"]

    def case(order):
        target = [letters[order.index(each)] for each in right]
        sample = {"choices": [choices[each] for each in order], "target": target}
        fields = load_bytes(text_of([RIGHT | sample]).encode(), "log").fields
        return [fields[name] for name in UNSHUFFLED.values()]

    assert case(list(places)) == case(data.draw(st.permutations(places)))


def test_the_same_letter_for_another_choice_is_a_changed_answer():
    sides = [
        log(f"{choices[0]}.json", [RIGHT | {"choices": choices, "target": "A"}] * 9)
        for choices in (["red", "blue"], ["blue", "red"])
    ]
    assert "grading-changed" in codes(gate.compare(*sides))


EARLIER, LATER = "2026-01-01T12:00:00+02:00", "2026-01-01T11:00:00+00:00"


@pytest.mark.parametrize("logged", [[], [RIGHT, ERROR]])
@pytest.mark.parametrize("name", ["a", "z"])
def test_a_retry_stands_for_the_run_that_it_mends(logged, name):
    log(f"new/{name}.json", logged, status="error", task_id="x", created=EARLIER)
    log("new/retry.json", [RIGHT] * 20, task_id="x", created=LATER)
    result = gate.compare(log("old.json", [RIGHT] * 20), "new")
    assert (result.verdict, result.checks[0].n, load_run("new").size) == ("pass", 20, 20)


def test_a_retry_that_was_cut_short_is_unfinished():
    log("new/a.json", [RIGHT] * 9, task_id="x", created=EARLIER)
    log("new/b.json", [RIGHT] * 9, status="cancelled", task_id="x", created=LATER)
    assert "cancelled" in load_run("new").unfinished


@pytest.mark.parametrize(("task_id", "created"), [("y", LATER), ("x", EARLIER), ("x", "")])
def test_other_runs_of_the_same_samples_replace_nothing(task_id, created):
    log("new/a.json", [WRONG] * 9, task_id="x", created=EARLIER)
    log("new/b.json", [RIGHT] * 9, task_id=task_id, created=created)
    assert list(load_run("new").scores["s"]) == [0] * 9 + [1] * 9


def test_a_batch_in_which_every_sample_errored_is_lost():
    log("logs/a.json", [ERROR] * 2, task_id="x", created=EARLIER)
    log("logs/b.json", [RIGHT] * 9, first=2, task_id="y", created=LATER)
    (check,) = gate.compare("logs", "logs").checks
    assert (check.n, check.cases.errored) == (9, 2)


def test_a_cached_answer_is_marked_and_has_no_latency():
    hit, scoring = {"event": "model", "cache": "read"}, {"event": "span_begin", "type": "scorers"}
    events = [[hit, scoring], [scoring, hit], [hit | {"cache": "write"}]]
    run = load_run(log("a.json", [RIGHT | {"events": each, "total_time": 2} for each in events]))
    assert (run.fields[CACHED], run.scores["latency"]) == ([True, None, None], [None, 2, 2])


def test_a_first_release_snapshot_of_choices_still_pairs():
    samples = [{"choices": ["no", "yes", "maybe"], "target": "B", **RIGHT}] * 9
    Path("new.json").write_text(text_of(samples), "utf-8")
    header = {"paired-gate-snapshot": 1, "format": "Inspect", "metrics": {"s": "s"}}
    lines = [
        {"id": f"q{n}", "input": f"Q{n}\nno\nyes\nmaybe", "expected": "B", "s": 1} for n in range(9)
    ]
    assert gate.compare(write("old.jsonl", [header, *lines]), "new.json").checks[0].n == 9
