"""What `statistic` and `weight` mean, with lost cases, harnesses and snapshots."""

import json
from itertools import combinations
from pathlib import Path
from statistics import median, mode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import f1_score

import gate
from gate.stats.reducers import reduced
from tests.helpers import HARNESSES, codes, pair, rows


def repeated(*cases):
    return [{"id": n, "score": score} for n, runs in enumerate(cases) for score in runs]


def by_tries(function):
    return lambda runs, k: np.mean([function(x >= 1 for x in e) for e in combinations(runs, k)])


DEFINITIONS = {
    "pass@": by_tries(any),
    "pass^": by_tries(all),
    "at_least": lambda runs, k: runs.count(1) >= k,
    "max": lambda runs, k: max(runs),
    "min": lambda runs, k: min(runs),
    "median": lambda runs, k: median(runs),
    "mode": lambda runs, k: mode(runs),
    "majority": lambda runs, k: mode(runs) if 2 * runs.count(mode(runs)) > len(runs) else np.nan,
}


@pytest.mark.parametrize("rule", DEFINITIONS)
@given(st.lists(st.lists(st.sampled_from([0, 0.5, 1]), max_size=6), min_size=1), st.integers(1, 4))
def test_a_reducer_equals_its_definition(rule, cases, k):
    owners = np.array([n for n, runs in enumerate(cases) for _ in runs], int)
    found = reduced(
        rule, k, np.array([x for runs in cases for x in runs], float), owners, len(cases)
    )
    expected = [float(DEFINITIONS[rule](runs, k)) if len(runs) >= k else np.nan for runs in cases]
    assert found.tolist() == approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([[1, 1]] * 30, [[1, 1, 1]] * 30),
        ([[1, 1, 1]] * 30, [[1]] * 30),
        ([[1, 1, 1]] * 29 + [[1, 1]], [[1, 1, 1]] * 29 + [[1, 1]]),
    ],
)
def test_too_few_runs_for_k_is_an_error(before, after):
    with pytest.raises(gate.GateError, match=r"row \d+: pass@3 needs 3 runs of each case"):
        gate.compare(repeated(*before), repeated(*after), statistic="pass@3")


@pytest.mark.parametrize(("statistic", "verdict"), [("pass@3", "pass"), ("pass^3", "inconclusive")])
def test_a_lost_run_counts_as_a_failed_try(statistic, verdict):
    before, after = repeated(*[[1, 1, 1]] * 60), repeated(*[[1, 1, None]] * 9, *[[1, 1, 1]] * 51)
    result = gate.compare(before, after, statistic=statistic)
    assert (result.verdict, result.checks[0].cases.lost) == (verdict, 9)


def test_one_flake_in_three_cases_is_no_break_for_good_under_pass_k():
    before, after = repeated(*[[1] * 4] * 99), repeated(*[[1, 1, 1, 0]] * 3, *[[1] * 4] * 96)
    assert gate.compare(before, after, statistic="pass^4").verdict == "pass"


def inspect_log(name, passes, reducers, task="triage", epochs=4):
    samples = [
        {
            "id": f"s{n}",
            "epoch": e + 1,
            "input": f"{n}?",
            "scores": {"match": {"value": "CI"[e >= c]}},
        }
        for n, c in enumerate(passes)
        for e in range(epochs)
    ]
    spec = {"task": task, "config": {"epochs": epochs, "epochs_reducer": reducers}}
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(
        json.dumps({"version": 2, "status": "success", "eval": spec, "samples": samples})
    )
    return name


STEADY, FLAKY = [4, 4, 4, 0] * 10, [3] * 40  # both pass 75% of their runs


def test_a_harness_s_own_reducer_is_used_and_outlives_a_snapshot():
    old, new = (inspect_log(f"{n}.json", e, ["at_least_4"]) for n, e in enumerate((STEADY, FLAKY)))
    gate.snapshot(old, "old.jsonl")
    unreduced = inspect_log("plain.json", FLAKY, None)  # dropping it in the change does not help
    for sides in ((old, new), ("old.jsonl", new), ("old.jsonl", unreduced)):
        check = gate.compare(*sides).checks[0]
        assert (check.verdict, check.baseline.mean, check.candidate.mean) == ("fail", 0.75, 0)
    assert gate.compare(old, new, statistic="mean").verdict == "pass"
    assert (gate.summary(new).scores[0].mean, codes_of(gate.plan(old, new))) == (
        0,
        {"plan-means-only"},
    )


def codes_of(report):
    return {note.code for note in report.notes}


def test_each_task_keeps_its_reducer():
    for side, passes in (("old", STEADY), ("new", FLAKY)):
        inspect_log(f"{side}/a.json", passes, ["pass_k_4", "max"])
        inspect_log(f"{side}/b.json", [1] * 40, None, "summary", epochs=1)
    verdicts = {check.name: check.verdict for check in gate.compare("old", "new").checks}
    assert verdicts == {
        "pass_k_4 of match on task=triage": "fail",
        "max run of match on task=triage": "pass",
        "match": "pass",
    }


def test_a_reducer_that_cannot_be_followed_is_named():
    once, new = (
        inspect_log("a.json", [1] * 40, None, epochs=1),
        inspect_log("b.json", [4] * 40, ["pass_at_3"]),
    )
    result = gate.compare(once, new)
    assert (result.verdict, len(result.checks), codes(result)) == ("pass", 1, {"reducer-unsure"})
    odd = gate.compare(*[inspect_log("c.json", FLAKY, ["my_own"])] * 2)
    assert (odd.is_green, codes(odd)) == (False, {"unknown-reducer"})


def test_a_counting_reducer_on_partial_scores_does_not_hide_a_fall():
    for name, value in (("a.json", "0.8"), ("b.json", "0.2")):
        log = Path(inspect_log(name, [4] * 40, ["at_least_3"]))
        log.write_text(log.read_text().replace('"C"', value))
    assert [e.verdict for e in gate.compare("a.json", "b.json").checks] == ["pass", "fail"]


def timed(*cases):
    return [{"id": n, "pass": 1, "latency": x} for n, runs in enumerate(cases) for x in runs]


P95 = {"metric": "latency", "statistic": "p95"}


@pytest.mark.parametrize("cases", [50, 60])
def test_a_percentile_is_over_runs(cases):
    result = gate.compare(timed(*[[1] * 10] * cases), timed(*[[1] * 9 + [10]] * cases), **P95)
    assert (result.verdict, result.checks[0].candidate.mean) == ("fail", 10)


def test_a_tail_that_rose_far_on_too_few_runs_is_not_green():
    result = gate.compare(timed(*[[1]] * 30), timed(*[[1]] * 27, *[[10]] * 3), **P95)
    assert (result.verdict, result.is_green, "score-fell" in codes(result)) == ("pass", False, True)


@pytest.mark.parametrize(("cases", "verdict"), [(71, "inconclusive"), (72, "pass")])
def test_a_tail_that_was_not_seen_clears_no_delta(cases, verdict):
    run = timed(*[[1 + n / 1000] for n in range(cases)])
    assert gate.compare(run, run, delta="-50%", **P95).verdict == verdict
    assert gate.compare(run, run, **P95).verdict == "pass"


@pytest.mark.parametrize(("lost", "verdict"), [(1, "pass"), (9, "inconclusive")])
def test_lost_runs_may_have_been_the_slowest(lost, verdict):
    times = [[1 + n / 1000] for n in range(200)]
    after = timed(*[[None]] * lost, *times[lost:])
    assert gate.compare(timed(*times), after, delta="-20%", **P95).verdict == verdict


def test_more_lost_runs_than_lie_beyond_a_percentile_leave_it_unknown():
    before, after = timed(*[[2]] * 500), timed(*[[None]] * 20, *[[2]] * 480)
    result = gate.compare(before, after, metric="latency", statistic="p99", delta=-1)
    assert (result.verdict, codes(result)) == ("inconclusive", {"lost-cases"})


@pytest.mark.parametrize("statistic", ["p95", np.median])
@pytest.mark.parametrize(
    "several", [{"metric": ["pass", "latency"]}, {"checks": [{}, {"metric": "latency"}]}]
)
def test_one_statistic_is_not_for_every_check(statistic, several):
    run = timed(*[[n] for n in range(1, 30)])
    with pytest.raises(gate.GateError, match="statistic: is set once for"):
        gate.compare(run, run, statistic=statistic, **several)


def test_a_function_on_one_check_leaves_the_pass_rate_its_own():
    sides = pair(100, broken=20, latency=lambda n: 1 + n)
    checks = [{"metric": "score"}, {"metric": "latency", "statistic": np.median}]
    assert [e.verdict for e in gate.compare(*sides, checks=checks).checks] == ["fail", "pass"]


def classified(expected, said):
    return [
        {"id": n, "expected": e, "output": o}
        for n, (e, o) in enumerate(zip(expected, said, strict=True))
    ]


TRUTH = ["spam"] * 30 + ["ham"] * 270
F1 = {"statistic": "f1", "positive": "spam"}


@pytest.mark.parametrize(
    ("settings", "run", "words"),
    [
        ({"statistic": "p95"}, rows([1, 0]), "could only be 0 or 1"),
        ({"statistic": "pass@1"}, rows([0.3, 0.4]), "is not pass or fail"),
        ({"statistic": "f1"}, classified(TRUTH, TRUTH), "set `positive` to one of `ham`, `spam`"),
        (F1 | {"positive": "spom"}, classified(TRUTH, TRUTH), "did you mean `spam`"),
        (F1, rows([1, 0]), "needs the fields `expected` and `output`"),
        (F1, classified(TRUTH, [f"It is {e}." for e in TRUTH]), "none of the expected labels"),
        (F1 | {"unpaired": True}, classified(TRUTH, TRUTH), "needs paired cases"),
        ({"weight": "w"}, rows([1, 0]), "no field is named `w`"),
        ({"weight": "w"}, rows([1, 0], w=lambda n: -n), "row 2: `w` is -1"),
        ({"weight": "w"}, rows([1, 0], w=lambda n: n or None), "row 1: `w` is empty"),
        ({"weight": "w"}, rows([1, 0], w=lambda n: "high"), 'w is "high"'),
        ({"weight": "w"}, rows([1, 0], w=lambda n: 0), "is 0 for every case"),
        ({"weight": "w", "method": "exact"}, rows([1, 0], w=lambda n: 1), "not for weights"),
        ({"weight": "w", "statistic": np.mean}, rows([1, 0], w=lambda n: 1), "as a parameter"),
    ],
)
def test_what_would_mean_nothing_is_refused(settings, run, words):
    with pytest.raises(gate.GateError, match=words):
        gate.compare(run, run, **settings)


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(1, 9)), min_size=4))
def test_a_weighted_f1_is_scikit_learn_s_however_the_labels_are_spelt(cases):
    cases += [(True, True, 1), (False, False, 2)]
    run = [
        {"id": n, "label": e, "prediction": str(o).upper(), "w": w}
        for n, (e, o, w) in enumerate(cases)
    ]
    expected, said, weights = zip(*cases, strict=True)
    check = gate.compare(run, run, statistic="F1", weight="w").checks[0]
    assert check.candidate.mean == approx(f1_score(expected, said, sample_weight=weights))


def test_f1_sees_what_accuracy_hides():
    before = ["spam"] * 24 + ["ham"] * 6 + ["spam"] * 10 + ["ham"] * 260
    sides = classified(TRUTH, before), classified(TRUTH, ["spam"] * 10 + ["ham"] * 290)
    for row in (*sides[0], *sides[1]):
        row["pass"] = row["expected"] == row["output"]
    assert gate.compare(*sides).is_green
    assert gate.compare(*sides, statistic="recall", positive="spam").verdict == "fail"
    assert not gate.compare(*sides, **F1).is_green
    slight = gate.compare(
        classified(TRUTH, TRUTH), classified(TRUTH, ["ham"] * 3 + TRUTH[3:]), **F1
    )
    assert (slight.verdict, codes(slight)) == ("pass", {"score-fell"})


@pytest.mark.parametrize("named", [{"metric": "pass"}, {"checks": [{"metric": "pass"}]}])
def test_a_metric_that_is_named_beside_an_f1_keeps_its_check(named):
    before, after = ([row | {"pass": x} for row in classified(TRUTH, TRUTH)] for x in (1, 0))
    assert [e.verdict for e in gate.compare(before, after, **named, **F1).checks] == [
        "pass",
        "fail",
    ]


@pytest.mark.parametrize(
    "row_of",
    [
        lambda e, o: {"expected": e, "output": f"I would say {o}.", "prediction": o},
        lambda e, o: {"expected": e, "output": o, "prediction": 0.93},
        lambda e, o: {"label": "Ticket", "gold": e, "pred": o},
        lambda e, o: {"actual": e, "predicted": o},
        lambda e, o: {"expected": [e, "mail"], "actual": ["mail", o]},
    ],
)
def test_the_columns_that_hold_the_labels(row_of):
    said = ["ham"] * 10 + TRUTH[10:]
    run = [{"id": n} | row_of(*each) for n, each in enumerate(zip(TRUTH, said, strict=True))]
    gate.snapshot(run, "base.jsonl", statistic="macro-f1", keep_outputs=True)
    checks = gate.compare("base.jsonl", run, statistic=["macro-f1", "mean"]).checks
    assert (
        checks[0].baseline.mean
        == checks[0].candidate.mean
        == approx(f1_score(TRUTH, said, average="macro"))
    )


def test_openai_evals_label_is_the_one_that_it_picked():
    path = next((HARNESSES / "openai_evals/match").glob("base*"))
    events = [
        e["data"]
        for e in map(json.loads, path.read_text().splitlines())
        if e.get("type") == "match"
    ]
    right, said = (
        [e["expected"] for e in events],
        [e["picked"] or e["sampled"].strip().lower() for e in events],
    )
    expected = f1_score(right, said, labels=sorted(set(right)), average="macro")
    assert gate.summary(path, statistic="macro-f1").scores[0].mean == approx(expected)


def test_too_few_positives_are_never_sure():
    silent = classified(TRUTH, ["ham"] * 300)
    result = gate.compare(classified(TRUTH, TRUTH), silent, statistic="precision", positive="spam")
    assert (result.verdict, codes(result)) == ("inconclusive", {"too-few"})
    rare = classified(TRUTH[26:], TRUTH[26:])
    assert gate.compare(rare, rare, **F1).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("statistic", "lost", "verdict"),
    [
        ("recall", range(8), "inconclusive"),
        ("recall", range(40, 48), "pass"),
        ("precision", range(40, 48), "inconclusive"),
    ],
)
@pytest.mark.parametrize("absent", [False, True])
def test_a_lost_run_said_the_worst_label(statistic, lost, verdict, absent):
    after = classified(TRUTH, ["" if n in lost else each for n, each in enumerate(TRUTH)])
    after = [row for row in after if row["output"] or not absent]
    result = gate.compare(classified(TRUTH, TRUTH), after, statistic=statistic, positive="spam")
    assert result.verdict == verdict


def test_a_lost_label_is_retried():
    after = classified(TRUTH, [""] * 8 + TRUTH[8:])
    whole = classified(TRUTH, TRUTH)
    result = gate.compare(whole, after, recheck=lambda ids: [whole[int(n)] for n in ids], **F1)
    assert (result.is_green, result.rechecks.recovered) == (True, 8)


def test_a_snapshot_keeps_labels_and_no_other_output():
    run = classified(TRUTH, ["PRIVATE words", *TRUTH[1:]])
    gate.snapshot(run, "plain.jsonl", metric="id")
    with pytest.raises(gate.GateError, match="lacks the outputs that f1 needs"):
        gate.compare("plain.jsonl", run, **F1)
    gate.snapshot(run, "first.jsonl", **F1)
    gate.snapshot(run, "base.jsonl", history=["first.jsonl"], **F1)
    assert "private" not in Path("base.jsonl").read_text().lower()
    assert gate.compare("base.jsonl", run, **F1).checks[0].baseline.mean == approx(58 / 59)
    assert len(gate.history("base.jsonl", **F1).metrics[0].points) == 2


def test_the_baseline_s_weights_decide():
    before, after = pair(200, fixed=20, broken=20, w=lambda n: 9 if n < 20 else 1)
    for row in after:
        row["w"] = 1
    result = gate.compare(before, after, weight="w")
    check = result.checks[0]
    assert (result.verdict, check.difference) == ("fail", approx(-160 / 360))
    assert check.weights.effective_cases == approx(360**2 / (20 * 81 + 180))
    assert "worth 72 equal ones" in gate.render(result)
    assert gate.compare(before, after, weight="w", checks=[{"weight": "none"}]).verdict == "pass"


def test_light_cases_do_not_collapse_a_weighted_score():
    sides = pair(200, broken=30, w=lambda n: 0.001 if n < 30 else 1, slice=lambda n: n % 2)
    result = gate.compare(*sides, weight="w", delta="-10pp")
    assert (result.verdict, result.checks[0].slices[0].difference) == ("pass", approx(0, abs=1e-3))
    traded = pair(200, fixed=3, broken=40, w=lambda n: 0.01 if n < 40 else 1)
    assert gate.compare(*traded, weight="w").verdict == "pass"
    unweighed = pair(200, broken=30, w=lambda n: int(n >= 30))
    assert gate.compare(*unweighed, weight="w").checks[0].n == 170


@pytest.mark.parametrize("settings", [{"weight": "w"}, {"statistic": "pass@1"}])
def test_early_stops_and_rechecks_are_for_plain_means(settings):
    before, after = pair(400, broken=100, w=lambda n: 1 + n % 2)
    assert len(next(gate.EarlyStop(before, seed=1, **settings).batches())) == 400
    assert gate.compare(before, after, recheck=lambda ids: before, **settings).rechecks.calls == 0
