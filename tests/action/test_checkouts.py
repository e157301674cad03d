"""The code that is judged must be the pull request's."""

from pathlib import Path

import pytest

from tests.action.runner import play
from tests.action.steps import BAD, GOOD, pull_request, repository, store
from tests.github.fake import REPOSITORY
from tests.helpers import git, write, write_pair


def event_of(name, head):
    run = {"event": "pull_request", "head_sha": head, "head_branch": "topic", "id": 5}
    return {
        "pull_request_target": {},
        "issue_comment": {"issue": {"number": 7, "pull_request": {"url": "…"}}},
        "workflow_run": {"workflow_run": run | {"head_repository": {"id": REPOSITORY}}},
    }[name]


@pytest.fixture
def commits(github):
    main, topic = repository()
    github.parents |= {"main": [main], topic: [main]}
    github.pull["head"]["sha"] = topic
    store(github, GOOD, main, 1)
    return main, topic


@pytest.mark.parametrize("name", ["pull_request_target", "issue_comment", "workflow_run"])
def test_an_event_that_checks_out_main_is_refused_until_it_checks_out_the_head(
    github, commits, name
):
    main, topic = commits
    event = {"event": name, "payload": event_of(name, topic), "sha": main, "ref": "refs/heads/main"}
    git("switch", "-q", "main")
    refused = play(github, {"candidate": write("results.jsonl", GOOD)}, **event)
    assert (refused.code, "give actions/checkout `ref: " in refused.summary) == (2, True)
    assert "🛑" in github.comments[0]["body"]
    baseline, candidate = write_pair((GOOD, GOOD))
    assert play(github, {"baseline": baseline, "candidate": candidate}, **event).code == 2
    git("switch", "-q", "topic")
    assert play(github, {"candidate": write("results.jsonl", BAD)}, run=101, **event).code == 1
    assert (len(github.comments), "❌" in github.comments[0]["body"]) == (1, True)


def test_the_command_posts_no_green_tick_for_main_either(github, commits, command, monkeypatch):
    git("switch", "-q", "main")
    for name, value in github.environment("pull_request_target", sha=commits[0]).items():
        monkeypatch.setenv(name, value)
    assert (command(*write_pair((GOOD, GOOD)), "--comment=always")[0], github.comments) == (2, [])


def test_a_comment_on_an_issue_or_no_checkout_at_all_is_refused(github):
    inputs = {"candidate": write("results.jsonl", GOOD)}
    on_issue = play(github, inputs, event="issue_comment", payload={"issue": {"number": 3}})
    assert (on_issue.code, "no pull request" in on_issue.summary) == (2, True)
    assert play(github, inputs, event="pull_request_target").code == 2


def test_a_pull_request_that_checked_out_main_is_refused_unless_it_names_its_baseline(
    github, commits
):
    main, topic = commits
    git("switch", "-q", "main")
    assert pull_request(github, GOOD, topic, main).code == 2
    named = {"baseline": write("base.jsonl", GOOD)}
    assert pull_request(github, GOOD, topic, main, named).code == 0


@pytest.mark.parametrize(
    "inputs",
    [
        {"baseline": "git:app/base.jsonl", "candidate": "app/new.jsonl"},
        {"baseline": "git:base.jsonl", "candidate": "new.jsonl", "working-directory": "app"},
    ],
)
def test_a_checkout_in_a_subfolder(github, monkeypatch, inputs):
    write("app/base.jsonl", GOOD)
    with monkeypatch.context() as inside:
        inside.chdir("app")
        main, topic = repository()
    github.parents |= {"main": [main], topic: [main]}
    github.pull["head"]["sha"] = topic
    write("app/base.jsonl", BAD)
    write("app/new.jsonl", BAD)
    assert play(github, inputs).code == 1


@pytest.mark.parametrize("own", ["", "/opt/own/lib"])
def test_a_recheck_runs_in_the_working_directory_with_the_job_s_library_path(github, own):
    write("evals/base.jsonl", GOOD)
    write("evals/new.jsonl", BAD)
    recheck = 'echo "${LD_LIBRARY_PATH-}" > seen; cp new.jsonl "$GATE_RESULTS"'
    inputs = {"baseline": "base.jsonl", "candidate": "new.jsonl", "recheck": recheck}
    play(github, inputs | {"working-directory": "evals"}, variables={"LD_LIBRARY_PATH": own})
    assert Path("evals/seen").read_text().strip() == own


def test_a_workflow_run_after_a_push_compares_the_files_that_gate_yaml_names(github):
    write_pair((GOOD, BAD))
    Path("gate.yaml").write_text("baseline: base.jsonl\ncandidate: cand.jsonl\n")
    github.parents |= {"main": ["m1"]}
    github.files["m1", "gate.yaml"] = Path("gate.yaml").read_bytes()
    payload = {"workflow_run": {"event": "push"}}
    assert play(github, {}, event="workflow_run", payload=payload, sha="m1").code == 1
