"""Each line of the table "I report X" is run, and gives the number that it names."""

import re
from math import comb
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

import gate
from tests.helpers import ROOT, write

PAGE = (ROOT / "docs/numbers.md").read_text("utf-8")
TABLE = re.search(r"(?s)<!-- numbers -->\n(.*)\n<!-- /numbers", PAGE)[1].splitlines()[2:]
CASES, RUNS = 300, 5


def drawn(quality, slowness, seed):
    """Return columns, as tables of cases by runs."""
    random, shape = np.random.default_rng(seed), (CASES, RUNS)
    cases = np.arange(CASES)[:, None] + np.zeros(shape, int)
    right, labels = random.random(shape) < quality, np.array(["spam", "ham", "news"])
    return {
        "id": cases,
        "cluster": cases // 2,
        "importance": 1 + cases % 4,
        "expected": labels[cases % 3],
        "output": labels[(cases + ~right) % 3],
        "pass": right,
        "latency": slowness * random.lognormal(0, 0.3, shape),
        "winner": np.where(random.random(shape) < quality - 0.45, "candidate", "baseline"),
    }


def labelled(function, **how):
    return lambda run: function(run["expected"].ravel(), run["output"].ravel(), **how)


def of_passes(function):
    return lambda run: np.mean([function(int(each)) for each in run["pass"].sum(axis=1)])


SPAM = {"labels": ["spam"], "average": "macro"}
PASS_RATE, P95 = (lambda run: run["pass"].mean()), lambda run: np.percentile(run["latency"], 95)
WIN_RATE = [lambda run: (run["winner"] == "candidate").mean()]
EXPECTED = [
    [PASS_RATE],
    [of_passes(lambda c: 1 - comb(RUNS - c, 3) / comb(RUNS, 3))],
    [of_passes(lambda c: comb(c, 3) / comb(RUNS, 3))],
    [lambda run: np.median(run["latency"])],
    [P95],
    [labelled(metrics.f1_score, **SPAM)],
    [labelled(metrics.precision_score, **SPAM), labelled(metrics.recall_score, **SPAM)],
    [labelled(metrics.f1_score, average="macro")],
    [lambda run: np.average(run["pass"], weights=run["importance"])],
    [PASS_RATE, P95],
    WIN_RATE,
    WIN_RATE,
]


def saved(name, run):
    cells = zip(*(column.ravel().tolist() for column in run.values()), strict=True)
    return write(name, [dict(zip(run, row, strict=True)) for row in cells])


@pytest.mark.parametrize(
    ("line", "figures"), [*zip(TABLE, EXPECTED, strict=True)], ids=range(len(TABLE))
)
def test_the_line_gates_its_number(line, figures, command):
    policy = line.split(" | ")[1].strip(" |").replace("<br>", "\n").replace("`", "")
    Path("gate.yaml").write_text(policy)
    runs = {"old": drawn(0.97, 1, 0), "same": drawn(0.97, 1, 1), "worse": drawn(0.55, 1.6, 2)}
    old, same, worse = (saved(f"{name}.jsonl", run) for name, run in runs.items())
    before = [] if "preference" in policy else [old]
    assert command(*before, same)[0] == 0
    result = gate.compare(*before, worse)
    assert [check.verdict for check in result.checks] == ["fail"] * len(figures)
    assert [e.candidate.mean for e in result.checks] == approx([f(runs["worse"]) for f in figures])
    assert all(check.clusters.count == CASES / 2 for check in result.checks)
    assert all(
        "Regression" in gate.render(result, e) or result.breaches for e in ("markdown", "html")
    )
    assert [e.mean for e in gate.summary(worse).scores] == approx(
        [f(runs["worse"]) for f in figures]
    )
    assert gate.rank(worse, same).runs[1].score == approx(figures[0](runs["worse"]))

    gate.snapshot((*before, worse)[0], "snapshot.jsonl")
    again = gate.compare("snapshot.jsonl", *[worse] * len(before))
    assert [e.ci for e in again.checks] == [approx(e.ci) for e in result.checks]
