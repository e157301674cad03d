"""What happens in a repository: pushes, pull requests, and baselines that were stored earlier."""

from pathlib import Path

import gate
from tests.action.runner import play
from tests.helpers import commit, git, pair, write

GOOD, BAD = pair(60, broken=12)
STORED = "paired-gate-baseline-default"


def push(github, results, sha, run, before="0" * 40, event="push", branch="main", how=(), **inputs):
    """`how` holds further arguments for `play`."""
    candidate = write("results.jsonl", results) if isinstance(results, list) else str(results)
    how = {"payload": {"before": before} if event == "push" else {}, **dict(how)}
    inputs = {"candidate": candidate, **inputs}
    return play(github, inputs, event=event, sha=sha, ref=f"refs/heads/{branch}", run=run, **how)


def pull_request(github, results, head="h1", base="m1", inputs=(), **event):
    github.pull["head"]["sha"], github.parents[f"merge-{head}"] = head, [base, head]
    return play(
        github,
        {"candidate": write("results.jsonl", results), **dict(inputs)},
        sha=f"merge-{head}",
        **event,
    )


def store(github, results, sha, run, **details):
    gate.snapshot(results, "stored.jsonl")
    return github.add_artifact(
        STORED, {"baseline.jsonl": Path("stored.jsonl").read_bytes()}, sha, run, **details
    )


def baselines(github):
    return [each for each in github.artifacts if each["name"] == STORED]


def line_of_main(github, commits):
    github.parents |= {f"m{n}": [f"m{n - 1}"] for n in range(2, commits + 1)}


def enter(github, monkeypatch, base="m1", onto="main", **event):
    """Become a pull request's job in this process, which is quicker than playing the action."""
    github.parents["merge"] = [base, "head"]
    for name, value in github.environment(**{"run": 10**6, "base": onto, **event}).items():
        monkeypatch.setenv(name, value)


def repository(files=()):
    """Make this folder a checkout with a commit on main and one on a branch. Return both."""
    git("init", "-q", "-b", "main")
    for name, text in dict(files).items():
        Path(name).write_text(text)
    main = commit()
    git("switch", "-qc", "topic")
    return main, commit("topic")
