"""What a baseline remembers of main, and what the reports make of it."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import gate
from benchmarks import rechecks as study
from tests.helpers import DATA, codes, commit, git, rows, write


def stored(runs, **settings):
    """Store each run after the last, oldest first, as main would."""
    for count, run in enumerate(runs):
        gate.snapshot(run, "main.jsonl", history=["main.jsonl"] * bool(count), **settings)
    return "main.jsonl"


def remembered(baseline, candidate, **settings):
    cases = gate.compare(baseline, candidate, **settings).checks[0].changed_cases
    return {case.id: case.history and case.history.scores for case in cases}


def flaky_runs(count, size=60, seed=0, repeats=1):
    random = np.random.default_rng(seed)
    chances = study.chances(random, size, study.FLAKY)
    return [study.evaluate(random, chances, np.arange(size), repeats=repeats) for _ in range(count)]


def test_changed_cases_say_what_they_were_and_steady_ones_come_first():
    runs = [rows([int(n % 3 != 1), int(n > 9), 1, 0, *[1] * 20]) for n in range(5, 30)]
    result = gate.compare(stored(runs), rows([0, 0, 0, 1, *[1] * 20]))
    (check,) = result.checks
    assert ([case.id for case in check.changed_cases], check.flaky) == (["c1", "c2", "c0", "c3"], 1)
    for format in ("text", "markdown", "html"):
        text = gate.render(result, format).replace("&#39;", "'")
        for words in ("passed main's last 20", "failed main's last 20", "main: failed 7 of 20"):
            assert words in text


def test_a_case_that_was_mended_says_so():
    runs = [rows([int(n > 3), *[1] * 20]) for n in range(10)]
    text = gate.render(gate.compare(stored(runs), runs[0]))
    assert "failed 4 of 10, none of them in the last 6" in text


def test_history_never_enters_the_figures_or_the_verdict():
    before, after = rows([0] * 10 + [1] * 50), rows([0] * 11 + [1] * 49)
    plain, informed = (
        gate.compare(before, after, history=history).checks[0]
        for history in ([], [rows([1] * 60)] * 9)
    )
    assert (plain.verdict, plain.baseline, plain.ci) == ("pass", informed.baseline, informed.ci)
    assert informed.verdict == "pass"


SCORES = [st.sampled_from([0, 1, None]), st.sampled_from([0, 0.125, 3, 40, -2, None])]


@given(
    st.sampled_from(SCORES).flatmap(
        lambda score: st.lists(st.lists(score, min_size=6, max_size=6), min_size=1, max_size=23)
    )
)
def test_a_chain_of_snapshots_remembers_what_the_files_say(table):
    anchors = [50] * 60 if any(x not in (0, 1, None) for line in table for x in line) else [1] * 60
    runs = [rows([*line, *anchors]) for line in (*table, [1] * 6)]
    candidate = rows([0] * 6 + anchors)
    expected = {
        f"c{n}": (1, *(line[n] for line in table[::-1][:19] if line[n] is not None))
        for n in range(6)
    }
    for found in (
        remembered(stored(runs), candidate),
        remembered(runs[-1], candidate, history=runs[-2::-1]),
    ):
        assert {name: scores or (1,) for name, scores in found.items()} == expected


@pytest.mark.parametrize("repeats", [1, 3])
def test_it_adds_under_40_bytes_a_case(repeats):
    runs = flaky_runs(20, 100, repeats=repeats)
    alone = Path(stored(runs[-1:])).stat().st_size
    assert (Path(stored(runs)).stat().st_size - alone) / 100 < 40
    passes = sum(row["score"] for run in runs for row in run if row["id"] == 0)
    candidate = [row | {"score": 0.5} for row in runs[-1]]
    (case,) = [
        c for c in gate.compare("main.jsonl", candidate).checks[0].changed_cases if c.id == "0"
    ]
    assert (case.history.runs, case.history.mean) == (20 * repeats, approx(passes / 20 / repeats))


def edited(**changes):
    run = rows([1] * 20, input=str, expected=str)
    return [run[0] | changes, *run[1:]]


@pytest.mark.parametrize(
    ("old", "settings", "kept"),
    [
        (edited(), {}, (4, 4)),
        (edited(input="other"), {}, (2, 4)),
        (edited(input="other"), {"accept_input_change": True}, (4, 4)),
        (edited(expected="other"), {"accept_judge_change": True}, (2, 4)),
        ([row | {"judge": "old"} for row in edited()], {"accept_judge_change": True}, (2, 2)),
        ([row | {"score": 100} for row in edited()], {}, (2, 2)),
    ],
)
def test_history_ends_where_the_case_or_its_grading_changed(old, settings, kept):
    now = [row | {"judge": "new"} for row in edited()]
    runs, candidate = [now, old, now, now], [row | {"score": 0} for row in now]
    if old[0]["score"] == 1 and "judge" not in old[0]:
        runs[1] = [row | {"judge": "new"} for row in old]
    for found in (
        remembered(stored(runs, **settings), candidate, **settings),
        remembered(now, candidate, history=runs[-2::-1], **settings),
    ):
        assert (len(found["c0"]), len(found["c1"])) == kept


def test_a_new_dataset_ends_it_where_no_input_can_be_checked():
    old, new = (rows([1] * 20, dataset=lambda _, name=name: name) for name in ("v1", "v2"))
    result = gate.compare(new, new, history=[old])
    assert "no-history" in codes(result)


def test_version_1_starts_a_history():
    old = DATA / "snapshot-v1.jsonl"
    Path("copy.jsonl").write_bytes(old.read_bytes())
    gate.snapshot("copy.jsonl", "new.jsonl", history=[old])
    assert (
        json.loads(Path("new.jsonl").read_text("utf-8").splitlines()[0])["paired-gate-snapshot"]
        == 2
    )
    first, second = gate.history("new.jsonl").metrics[0].points
    assert first.mean == second.mean == approx(gate.summary(old).scores[0].mean, abs=1e-4)


def test_version_2_opens_whole():
    timeline = gate.history(DATA / "snapshot-v2.jsonl")
    assert (len(timeline.runs), timeline.runs[0].date) == (20, "2026-03-21")
    assert timeline.metrics[0].flakiest[0].history.scores[:6] == (1, 1, 0, 1, 0, 0)


@pytest.mark.parametrize("cell", ['["1!"]', "7", "[[1]]", '[["x"]]', "[]", '["é"]', "[{}]"])
def test_a_damaged_history_is_refused(cell):
    path = Path(stored([rows([1] * 9)] * 3))
    path.write_text(path.read_text("utf-8").replace('["1"]', cell, 1), "utf-8")
    with pytest.raises(gate.GateError, match="history is damaged"):
        gate.compare(path, rows([1] * 9))


def test_a_run_is_never_counted_twice_or_taken_for_a_candidate(command):
    old, new, a, b = (write(f"{name}.jsonl", rows([1] * 9)) for name in ("old", "new", "a", "b"))
    for named in ([old], [new], [a, "--history", f"./{a}"]):
        assert "is named twice" in command(old, new, "--history", *named)[2]
    assert "is named twice" in command(old, new, "--history", "*.jsonl")[2]
    assert "--history before each" in command(old, new, "--history", a, b)[2]
    assert command("--history", a, old, new)[0] == 0
    assert "remembers no earlier runs" in command("history", old)[2]


def test_the_commit_that_broke_a_case_is_named(command):
    git("init", "-q")
    Path(".gitignore").write_text("*.jsonl\n*.html")
    commits = []
    for count, run in enumerate(flaky_runs(16)):
        commits.append(commit())
        run += [
            {"id": "breaks", "score": int(count < 11)},
            {"id": "mends", "score": int(count > 7)},
        ]
        gate.snapshot(run, "main.jsonl", history=["main.jsonl"] * bool(count))
    timeline = gate.history("main.jsonl")
    (metric,) = timeline.metrics
    blamed = [(c.id, timeline.runs[c.run].commit) for c in metric.broken_cases + metric.fixed_cases]
    assert blamed == [("breaks", commits[11][:12]), ("mends", commits[8][:12])]
    assert not {"breaks", "mends"} & {case.id for case in metric.flakiest}
    score = gate.summary(run).scores[0]
    assert (metric.points[0].mean, *metric.points[0].ci) == approx(
        (score.mean, *score.ci), abs=1e-4
    )
    code, text, _ = command("history", "main.jsonl", "--output", "main.html")
    assert (code, commits[11][:7] in text, "···········×××××" in text) == (0, True, True)
    assert Path("main.html").read_text("utf-8").count("<circle") == 16

    Path(".gitignore").write_text("*.jsonl")  # so the commit is not what ran
    gate.snapshot(run, "main.jsonl", history=["main.jsonl"])
    assert gate.history("main.jsonl").runs[0].commit is None


def test_flaky_cases_are_seldom_said_to_have_broken():
    suites = [flaky_runs(runs, seed=seed) for runs in (6, 20) for seed in range(30)]
    found = [gate.history(runs[0], history=runs[1:]).metrics[0] for runs in suites]
    assert sum(each.broke + each.fixed for each in found) <= 6


def test_scores_are_kept_for_100_runs():
    runs = flaky_runs(104, size=12)
    gate.snapshot(runs[3], "main.jsonl", history=runs[4:])
    for run in runs[2::-1]:
        gate.snapshot(run, "main.jsonl", history=["main.jsonl"])
    means = [np.mean([row["score"] for row in run]) for run in runs[:100]]
    assert [p.mean for p in gate.history("main.jsonl").metrics[0].points] == approx(means, abs=1e-4)


@pytest.mark.parametrize("lower", [False, True])
def test_small_losses_add_up_to_one_line_that_never_blocks(lower):
    runs = [rows(int((case < run // 2) == lower) for case in range(60)) for run in range(20)]
    result = gate.compare(stored(runs, lower_is_better=lower), runs[-1], lower_is_better=lower)
    assert (result.is_green, gate.render(result, "markdown").count("drifted")) == (True, 1)
    assert "drift" not in codes(gate.compare("main.jsonl", runs[-1], lower_is_better=not lower))


@pytest.mark.parametrize(
    "mended", [rows([1] * 60), rows([1] * 60)[10:], rows([1] * 60, expected=lambda case: case < 10)]
)
def test_drift_ends_with_its_cause(mended):
    runs = [rows([int(run < 10)] * 10 + [1] * 50, expected=lambda _: False) for run in range(15)]
    assert gate.history(stored(runs)).metrics[0].drift == approx(1 / 6, abs=1e-4)
    after = gate.history(stored([*runs, mended]))
    assert (after.notes, after.metrics[0].broke) == ((), 0)


def test_hard_new_cases_or_two_broken_ones_are_no_drift():
    growing = [rows([1] * 40 + [0] * run) for run in range(20)]
    slipping = [rows([int(run < 10)] * 2 + [1] * 38) for run in range(20)]
    assert [gate.history(stored(runs)).notes for runs in (growing, slipping)] == [(), ()]


@pytest.mark.parametrize("shape", [{}, {"errors": 0.03}, {"churn": 0.02}, {"weather": 0.05}])
def test_an_unchanged_main_seldom_seems_to_drift(shape):
    assert np.mean([study.drift_alarms(seed, 40, **shape) for seed in range(12)]) <= 0.01


def test_noise_from_history_is_that_of_the_reruns():
    runs = flaky_runs(12, 100)
    remembered, rerun = gate.noise(stored(runs)).metrics[0], gate.noise(*runs).metrics[0]
    for name in (
        "noise_floor",
        "model_variance",
        "case_variance",
        "flaky",
        "mean",
        "runs_per_case",
    ):
        assert getattr(remembered, name) == approx(getattr(rerun, name))


def test_a_plan_from_history_agrees_with_the_gate():
    random, every = np.random.default_rng(5), np.arange(96)
    chances = study.chances(random, 96, study.STEADY)
    runs = [study.evaluate(random, chances, every) for _ in range(20)]
    plan = gate.plan(stored(runs))
    (check,) = plan.checks
    assert (check.cases, check.noise) == (
        96,
        approx(2 * (chances * (1 - chances)).mean(), rel=0.15),
    )
    blocked = []
    for _ in range(150):
        after = chances.copy()
        after[random.choice(np.flatnonzero(chances > 0.9), 5, replace=False)] = 0
        before, *history = (study.evaluate(random, chances, every) for _ in range(5))

        def recheck(ids, after=after):
            return study.evaluate(random, after, np.array(ids, int))

        sides = before, recheck(every)
        both = gate.compare(*sides), gate.compare(*sides, history=history, recheck=recheck)
        blocked.append([each.verdict != "pass" for each in both])
    odds = next(each for each in check.rechecks if each.drop == 0.05)
    assert [odds.one_run, odds.rechecked] == approx(np.mean(blocked, axis=0), abs=0.12)
    assert "With rechecks" in gate.render(plan)


def test_a_cached_answer_is_one_run_however_often_it_is_stored():
    def run(cached):
        return rows([1] * 20, **{"harness.cached": lambda case: cached and case == 0})

    runs, candidate = [run(False), run(False), run(True), run(True)], rows([0] * 20)
    for found in (
        remembered(stored(runs), candidate),
        remembered(runs[-1], candidate, history=runs[-2::-1]),
        remembered(stored(runs[-1:]), candidate, history=runs[-2::-1]),
    ):
        assert (len(found["c0"]), len(found["c1"])) == (2, 4)
