"""`stored:` on a laptop."""

import os
from pathlib import Path

import pytest

import gate
from gate.baselines.clone import origin_of
from gate.baselines.git import Git
from tests.action.steps import BAD, GOOD, STORED, repository, store
from tests.github.fake import TOKEN
from tests.helpers import codes, git, rows, write


@pytest.fixture
def main(github, monkeypatch):
    main, _ = repository()
    git("remote", "add", "origin", "git@github.com:acme/app.git")
    git("update-ref", "refs/remotes/origin/main", main)
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    return main


def store_as(github, main, name, run, results, history=(), **details):
    gate.snapshot(results, "stored.jsonl", history=history)
    files = {"baseline.jsonl": Path("stored.jsonl").read_bytes()}
    github.add_artifact(STORED.replace("default", name), files, main, run, **details)


def test_it_compares_with_main_and_asks_only_once(github, main, command, monkeypatch):
    store(github, GOOD, main, 1)
    assert command("stored:", write("new.jsonl", BAD))[0] == 1
    asked = len(github.exchanges)
    monkeypatch.delenv("GITHUB_TOKEN")
    assert (command("stored:", "new.jsonl")[0], len(github.exchanges)) == (1, asked)
    (cached,) = Path(os.environ["XDG_CACHE_HOME"], "paired-gate").iterdir()
    cached.write_bytes(cached.read_bytes()[:99])
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    assert (command("stored:", "new.jsonl")[0], len(github.exchanges)) == (1, 2 * asked)


@pytest.mark.parametrize("name", ["history", "plan", "noise", "summary", "snapshot", "next"])
def test_it_serves_wherever_a_baseline_does(github, main, command, name):
    assert command(name, "stored:support")[0] == 2
    store_as(github, main, "support", 1, GOOD, history=[BAD, GOOD])
    assert command(name, "stored:support")[::2] == (0, "")


def test_an_older_commit_s_baseline_is_cached_only_for_a_while(github, main):
    github.parents[main] = ["m1"]
    store(github, GOOD, "m1", 1)
    assert gate.compare("stored:", BAD).verdict == "fail"
    store(github, BAD, main, 2)
    os.utime(*Path(os.environ["XDG_CACHE_HOME"], "paired-gate").iterdir(), (0, 0))
    assert gate.compare("stored:", BAD).verdict == "pass"


def test_it_does_not_choose_among_workflows(github, main):
    store_as(github, main, "default", 1, BAD, workflow="nightly.yml")
    store_as(github, main, "default", 2, GOOD)
    with pytest.raises(gate.GateError, match=r"`evals.yml` and `nightly.yml` both"):
        gate.compare("stored:", BAD)
    verdicts = [gate.compare(f"stored:{e}.yml", BAD).verdict for e in ("evals", "nightly")]
    assert verdicts == ["fail", "pass"]


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for gh is a shell script")
def test_the_token_can_come_from_gh(github, main, command, monkeypatch):
    store(github, GOOD, main, 1)
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    Path("gh").write_text("#!/bin/sh\nexit 1")
    Path("gh").chmod(0o755)
    code, _, errors = command("stored:", write("new.jsonl", BAD))
    assert (code, "gh auth login" in errors) == (2, True)
    Path("gh").write_text(f'#!/bin/sh\ntest "$4" = {github.url[7:]} && echo {TOKEN}')
    assert command("stored:", "new.jsonl")[0] == 1


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/app",
        "https://me:password@github.com/acme/app.git/",
        "git@github.com-work:acme/app.git",
        "ssh://git@ssh.github.com:443/acme/app.git",
    ],
)
def test_each_spelling_of_a_remote(main, remote):
    git("remote", "set-url", "origin", remote)
    assert origin_of(Git(os.environ), {}) == ("https://api.github.com", "acme/app")


def test_a_remote_does_not_choose_where_the_token_goes(main):
    git("remote", "set-url", "origin", "https://me:password@git.example.invalid/acme/app")
    with pytest.raises(gate.GateError, match="set GITHUB_API_URL") as caught:
        origin_of(Git(os.environ), {})
    assert "password" not in str(caught.value)


def test_a_subset_gets_its_own_verdict(github, main):
    def topic(case):
        return ["refunds", "billing"][case >= 30]

    whole = rows([1] * 200, slice=topic)
    store(github, whole, main, 1)
    Path("gate.yaml").write_text("must-pass: c199\nchecks: [{metric: score}, {slice: billing}]\n")
    same, worse = whole[:30], rows([0] * 9 + [1] * 21, slice=topic)
    result = gate.compare(
        "stored:", same, missing="ignore", recheck=lambda ids: pytest.fail(str(ids))
    )
    assert (result.is_green, result.checks[0].n, codes(result)) == (True, 30, {"subset"})
    assert gate.compare("stored:", worse, missing="ignore").verdict == "fail"
    Path("gate.yaml").unlink()
    assert gate.compare("stored:", same).verdict == "inconclusive"
    assert gate.compare("stored.jsonl", same, missing="ignore").verdict == "inconclusive"
