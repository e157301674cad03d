"""`git:PATH`: a change cannot pass by rewriting its baseline."""

from pathlib import Path

import pytest

import gate
from tests.helpers import codes, commit, git, pair, write

GOOD, BAD = pair(50, broken=9)


@pytest.fixture
def history(monkeypatch):
    """A branch that broke cases and rewrote its baseline, while main moved on."""
    git("init", "-q", "-b", "main", "origin")
    monkeypatch.chdir("origin")
    write("evals/base.jsonl", GOOD)
    commits = {"fork": commit()}
    git("switch", "-qc", "topic")
    write("evals/base.jsonl", BAD)
    commits["head"] = commit()
    git("switch", "-q", "main")
    commits["main"] = commit("later")
    git("switch", "-qc", "merged")
    git("merge", "-q", "--no-ff", "-m", "merge", "topic")
    commits["merge"] = git("rev-parse", "HEAD")
    git("switch", "-q", "main")
    monkeypatch.chdir("..")
    return commits


def clone(monkeypatch, branch, *flags):
    git("clone", "-q", "-b", branch, *flags, Path("origin").absolute().as_uri(), "clone")
    monkeypatch.chdir("clone")


@pytest.mark.parametrize("flags", [[], ["--depth=1"]])
def test_locally_it_is_read_at_the_merge_base(history, monkeypatch, flags):
    clone(monkeypatch, "topic", *flags)
    monkeypatch.chdir("evals")
    result = gate.compare("git:base.jsonl", BAD)
    assert (result.verdict, result.baseline.source) == (
        "fail",
        f"base.jsonl at commit {history['fork'][:7]}",
    )


def test_a_file_that_the_change_adds_is_no_baseline(history, monkeypatch):
    clone(monkeypatch, "topic")
    result = gate.compare(f"git:{write('new.jsonl', BAD)}", BAD)
    assert (result.verdict, codes(result)) == ("inconclusive", {"no-baseline"})


def test_a_change_to_the_policy_is_reported(history, monkeypatch):
    clone(monkeypatch, "topic")
    Path("gate.yaml").write_text("delta: -90pp\n")
    assert "This change adds `gate.yaml`" in gate.render(gate.compare("git:evals/base.jsonl", BAD))


@pytest.mark.parametrize("padding", [0, 2**20])
@pytest.mark.parametrize(("branch", "base"), [("merged", "main"), ("topic", "fork")])
def test_a_shallow_checkout_reads_it_through_the_api(
    history, github, monkeypatch, branch, base, padding
):
    github.pull["head"]["sha"] = history["head"]
    github.parents = {"main": [history["fork"]], history["head"]: [history["fork"]]}
    github.files[history[base], "evals/base.jsonl"] = (
        Path("origin/evals/base.jsonl").read_bytes() + b"\n" * padding
    )
    for name, value in github.environment(sha=history["merge"]).items():
        monkeypatch.setenv(name, value)
    clone(monkeypatch, branch, "--depth=1")
    result = gate.compare("git:evals/base.jsonl", BAD)
    assert (result.verdict, result.baseline.source[-7:]) == ("fail", history[base][:7])
