"""`gate rank`."""

import json

import pytest
from pytest import approx
from scipy import stats

import gate
from benchmarks.figures import ranks_one_lower
from tests.helpers import pair, rows, write

PROMPT = "[openai:model] You are a careful support agent. Answer {}: {{{{question}}}}"


def run(passes, **columns):
    return rows(
        [1] * passes + [0] * (100 - passes), **{k: lambda _, v=v: v for k, v in columns.items()}
    )


def test_a_file_s_variants(command):
    ways = {
        "briefly": (78, 1, 2),
        "fully": (80, 9, 3),
        "kindly": (79, 2, 1),
        "rudely": (50, 5, 0.5),
    }
    variants = [
        run(n, variant=PROMPT.format(way), cost=c, latency_s=s) for way, (n, c, s) in ways.items()
    ]
    path = write("results.jsonl", [row for each in variants for row in each])
    code, output, _ = command(
        "rank", path, "--format=json", "--output=rank.html", "--output=rank.md"
    )
    found = [
        (
            e["name"].split(":")[0],
            e["difference"],
            e["worse"],
            e["cost"]["unbeaten"],
            e["latency"]["unbeaten"],
        )
        for e in json.loads(output)["runs"]
    ]
    assert (code, found) == (
        0,
        [
            ("…fully", 0, False, True, True),
            ("…kindly", approx(-0.01), False, True, True),
            ("…briefly", approx(-0.02), False, True, False),
            ("…rudely", approx(-0.3), True, False, True),
        ],
    )
    assert "leads, but 2 cannot be told from it" in command("rank", path)[1]
    names = [check.variant for check in gate.compare(path, variant=[1, 2, 3]).checks]
    assert [name.split(":")[0] for name in names] == ["…fully", "…kindly"]


def test_runs_are_named_by_model_or_else_by_file():
    files = [write(f"{n}.jsonl", run(n, model=f"model-{n}")) for n in (60, 90)]
    assert [each.name for each in gate.rank(*files).runs] == ["model-90", "model-60"]
    files.append(write("again.jsonl", run(70, model="model-90")))
    assert [each.name for each in gate.rank(*files).runs] == ["90.jsonl", "again.jsonl", "60.jsonl"]


def test_a_grid_of_long_names_and_two_units_of_time(command):
    models = [f"provider/a-long-model-name-{n}" for n in (1, 2)]
    grid = [run(70, model=m, prompt=p, cost=0.01, latency_ms=900) for m in models for p in "xy"]
    paths = (
        write("grid.jsonl", [row for each in grid for row in each]),
        write("one.jsonl", run(70, latency=2)),
    )
    table = command("rank", paths[0])[1].split("\n\n")[1]
    assert all(f"name-{n}, {p} " in table for n in (1, 2) for p in "xy")
    assert [each.latency and each.latency.mean for each in gate.rank(*paths).runs] == [900] * 4 + [
        None
    ]


def test_a_difference_is_the_paired_one_at_a_stricter_level():
    best, close = run(80), run(74)
    assert gate.rank(best, close).runs[1].worse
    second = gate.rank(best, close, run(10), run(20), run(30)).runs[1]
    assert not second.worse
    assert second.difference_ci == approx(gate.compare(best, close, confidence=0.995).checks[0].ci)


def test_equal_runs_are_rarely_told_apart():
    assert 150 * ranks_one_lower(6, 100, 150) <= stats.binom.ppf(0.99, 150, 0.05)


def test_lower_is_better_and_the_gate_s_rules_have_no_say():
    slow, quick = (rows([1] * 30, latency=lambda n, s=s: s + n / 99) for s in (2, 1))
    ranking = gate.rank(slow, quick, metric="latency", floor=0.1, must_pass="absent")
    assert [(each.name, each.worse) for each in ranking.runs] == [("run 2", False), ("run 1", True)]


def test_a_run_cannot_lead_unnoticed_by_losing_its_hard_cases():
    steady, lossy = run(80), rows([1] * 81 + [0] * 9 + [None] * 10)
    for row in steady[90:]:
        row["score"] = 1
    ranking = gate.rank(steady, lossy, rows([1] * 5))
    assert [(each.name, each.lost) for each in ranking.runs] == [("run 2", 10), ("run 1", 0)]
    assert ["`run 3`" in ranking.notes[0].text, "`run 1` would lead" in ranking.notes[1].text] == [
        True
    ] * 2
    assert gate.rank(steady, lossy, missing="fail").runs[0].name == "run 1"


@pytest.mark.parametrize("runs", [[pair(9)[0]], [rows([1] * 9), rows([1] * 9, id=lambda n: n)]])
def test_nothing_to_rank_is_an_error(runs):
    with pytest.raises(gate.GateError, match=r"got 1 run|no case in common"):
        gate.rank(*runs)
