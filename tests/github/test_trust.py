"""Which artifact is believed, and which pull request a relayed report belongs to."""

from pathlib import Path

import gate
from tests.action.runner import play
from tests.github.fake import FORK
from tests.helpers import pair, write

GOOD, BAD = pair(60, broken=24)


def list_the_newest_in_the_middle(github):
    """Neither the first nor the last listed is then right by luck."""
    oldest, older, newest = github.artifacts
    github.artifacts[:] = oldest, newest, older


def upload_report(github, candidate):
    files = {"report.json": gate.render(gate.compare(GOOD, candidate), "json")}
    github.add_artifact("paired-gate-report-default", files, "h1", 100, "pull_request", FORK)


def relay(github, pull_from):
    """Play the companion after a fork's run, with a pull request open at that run's commit."""
    github.pull["head"] = {"sha": "h1", "repo": {"id": pull_from}}
    run = {
        "id": 100,
        "event": "pull_request",
        "head_sha": "h1",
        "head_branch": "main",
        "head_repository": {"id": FORK, "owner": {"login": "contributor"}},
    }
    payload = {"workflow_run": run}
    return play(github, {}, event="workflow_run", payload=payload, run=900, ref="refs/heads/main")


def test_the_newest_of_a_commit_s_baselines_is_used(github):
    for run, results in enumerate((BAD, BAD, GOOD), 1):
        gate.snapshot(results, "stored.jsonl")
        files = {"baseline.jsonl": Path("stored.jsonl").read_bytes()}
        github.add_artifact("paired-gate-baseline-default", files, "m1", run)
    list_the_newest_in_the_middle(github)
    github.parents["merge"] = ["m1", "head"]
    outcome = play(github, {"candidate": write("results.jsonl", BAD)})
    assert float(outcome.outputs["difference"]) == -24 / 60


def test_the_companion_posts_the_newest_report_of_a_name(github):
    for candidate in (GOOD, GOOD, BAD):
        upload_report(github, candidate)
    list_the_newest_in_the_middle(github)
    assert relay(github, pull_from=FORK).code == 0
    assert ["❌" in comment["body"] for comment in github.comments] == [True]


def test_the_companion_ignores_another_repository_s_pull_request_at_the_same_commit(github):
    upload_report(github, BAD)
    outcome = relay(github, pull_from=FORK + 1)
    assert (outcome.code, github.comments) == (0, [])
    assert "no open pull request" in outcome.log
