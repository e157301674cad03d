"""Which stored baseline stands for a base commit, and what it costs to find."""

from pathlib import Path

import pytest

import gate
from tests.action.steps import BAD, GOOD, STORED, enter, line_of_main, pull_request, store
from tests.github.fake import FORK
from tests.helpers import codes


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("gate.baselines.stored.sleep", taken.append)
    return taken


@pytest.fixture
def compare(github, monkeypatch, pauses):
    line_of_main(github, 9)

    def run(results, base, onto="main", **settings):
        enter(github, monkeypatch, base, onto)
        return gate.compare("stored:", results, **settings)

    return run


def test_it_waits_for_the_base_s_run(github, compare, pauses):
    store(github, GOOD, "m1", 1)
    github.add_run("m2", 2, ended=None)
    github.before_answer = lambda path: (
        len(pauses) == 3 and len(github.artifacts) == 1 and store(github, BAD, "m2", 2)
    )
    result = compare(BAD, "m2")
    assert (result.verdict, result.baseline.source) == ("pass", "run 2 on commit m2 (the base)")


@pytest.mark.parametrize(("wait", "seconds"), [({}, 300), ({"baseline_wait": 0}, 0)])
def test_the_wait_has_a_limit(github, compare, pauses, wait, seconds):
    store(github, GOOD, "m1", 1)
    github.add_run("m2", 2, ended=None)
    result = compare(BAD, "m3", **wait)
    assert (result.exit_code, codes(result), sum(pauses)) == (3, {"stale-baseline"}, seconds)
    assert len(github.exchanges) <= 15


@pytest.mark.parametrize("ended", ["failure", "cancelled", "timed_out"])
@pytest.mark.parametrize("results", [GOOD, BAD])
def test_a_run_in_between_that_stored_nothing_leaves_no_verdict(github, compare, ended, results):
    store(github, GOOD, "m1", 1)
    github.add_run("m2", 2, ended=ended)
    github.add_run("m3", 3)  # which skipped the eval
    result = compare(results, "m4")
    assert (result.verdict, codes(result), result.checks) == (
        "inconclusive",
        {"stale-baseline"},
        (),
    )
    store(github, results, "m4", 4, event="workflow_dispatch")
    assert compare(results, "m4").verdict == "pass"


@pytest.mark.parametrize(
    "other",
    [
        {"event": "workflow_dispatch"},
        {"event": "schedule", "ended": None},
        {"workflow": "lint.yml"},
        {"event": "pull_request", "origin": FORK},
        {"sha": "m5"},
    ],
)
def test_other_runs_have_no_say(github, compare, pauses, other):
    store(github, GOOD, "m1", 1)
    github.add_run(**{"sha": "m2", "run": 2, "ended": "failure", **other})
    assert (compare(BAD, "m3").verdict, pauses) == ("fail", [])


def test_a_run_that_failed_after_storing_counts(github, compare):
    store(github, GOOD, "m1", 1, ended="failure")
    assert compare(BAD, "m1").verdict == "fail"


def test_an_older_baseline_does_not_stand_in_for_an_expired_one(github, compare):
    store(github, GOOD, "m1", 1)
    store(github, BAD, "m2", 2, expired=True)
    assert "expired" in compare(BAD, "m2").notes[0].text


def test_a_baseline_of_a_later_commit_needs_an_update_of_the_branch(github, compare):
    store(github, GOOD, "m2", 2)
    assert compare(GOOD, "m1").notes[0].fix.startswith("Update the branch")
    assert compare(GOOD, "m2").verdict == "pass"


def test_a_stacked_pull_request_says_what_it_is_compared_with(github, compare):
    store(github, GOOD, "m1", 1)
    github.parents["f1"] = ["m1"]
    github.add_run("f1", 2, branch="feature", ended="failure")
    title = gate.render(compare(BAD, "f1", onto="feature"), "markdown").splitlines()[0]
    assert title.endswith("(against `main`)")


def busy(github, commits, stored):
    """Main has these commits, of which some ran the eval. The pull request has many comments."""
    line_of_main(github, commits)
    gate.snapshot(GOOD, "stored.jsonl")
    files = {"baseline.jsonl": Path("stored.jsonl").read_bytes()}
    for commit in stored:
        github.add_artifact(STORED, files, f"m{commit}", 2 * commit)
        github.add_artifact(STORED, files, f"m{commit}", 2 * commit + 1, workflow="smoke.yml")
    for _ in range(90):
        github.add_comment("Looks good.", "reviewer")


@pytest.mark.parametrize(
    ("stored", "base", "used"),
    [
        (range(1, 1501), 1500, 1500),
        (range(1, 1501), 20, 20),
        (range(1, 1501, 3), 21, 19),
        (range(1, 201), 1500, 200),
        ([*range(1, 201), *range(1495, 1501)], 1490, 200),
    ],
)
def test_a_busy_repository_takes_at_most_15_requests(github, stored, base, used):
    busy(github, 1500, stored)
    for run in (9_000, 9_001):  # the second also looks for the first one's comment
        github.exchanges.clear()
        outcome = pull_request(github, BAD, base=f"m{base}", run=run)
        assert (outcome.code, f"run {2 * used} on commit m{used} " in outcome.summary) == (1, True)
        assert len(github.exchanges) <= 15, [each.path for each in github.exchanges]


def test_hundreds_of_runs_that_skipped_the_eval_cost_little(github, compare):
    busy(github, 700, range(1, 301))
    for commit in range(301, 701):
        github.add_run(f"m{commit}", 2 * commit)
    assert compare(BAD, "m700").baseline.source.startswith("run 600 on commit m300 (400 commits")
    assert len(github.exchanges) <= 15
