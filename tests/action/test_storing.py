"""Which runs become a baseline, and whose baseline it is."""

import json
from pathlib import Path

import pytest

from gate.action.runner import name_in_matrix
from tests.action.steps import BAD, GOOD, baselines, pull_request, push, repository, store
from tests.helpers import git

BY_HAND = {"event": "workflow_dispatch"}


@pytest.mark.parametrize("wish", ["auto", "always"])
def test_a_manual_run_of_a_pull_request_s_code_is_judged_and_not_stored(github, wish):
    main, topic = repository()
    github.parents |= {"main": [main], topic: [main]}
    github.pull["head"]["sha"] = topic
    store(github, GOOD, main, 1)
    outcome = push(github, BAD, main, run=2, store=wish, **BY_HAND)
    assert (outcome.code, len(baselines(github))) == (1, 1)
    assert f"Not stored. The job checked out `{topic[:7]}`" in github.comments[0]["body"]
    git("switch", "-q", "main")
    assert (push(github, BAD, main, run=3, **BY_HAND).code, len(baselines(github))) == (0, 2)


def test_a_push_that_checked_out_other_code_in_a_subfolder_fails(github, monkeypatch):
    Path("app").mkdir()
    with monkeypatch.context() as inside:
        inside.chdir("app")
        main, _ = repository()
    assert (push(github, GOOD, main, run=2).code, baselines(github)) == (3, [])
    git("-C", "app", "remote", "add", "origin", f"{github.url}/acme/tools")
    assert push(github, GOOD, main, run=3).code == 0  # another repository says nothing


@pytest.mark.parametrize(
    ("inputs", "stored"),
    [
        ({"pull": "7"}, False),
        ({"model": "mini", "store": "auto"}, False),
        ({"model": "mini", "store": "always"}, True),
        ({"ref": "main", "pull": "", "verbose": False}, True),
    ],
)
def test_a_manual_run_s_inputs_may_have_chosen_what_ran(github, inputs, stored):
    github.parents["main"] = ["m1"]
    store(github, GOOD, "m1", 1)
    outcome = push(github, BAD, "m1", 2, how={"payload": {"inputs": inputs}}, **BY_HAND)
    assert (outcome.code, len(baselines(github))) == ((0, 2) if stored else (1, 1))


@pytest.mark.parametrize("origin", ["git@data.example.invalid:acme/cases.git", "/app"])
def test_a_second_clone_does_not_keep_main_from_storing(github, origin):
    _, head = repository()
    git("clone", "-q", "-b", "main", ".", "data")
    git("-C", "data", "remote", "set-url", "origin", origin)
    assert (push(github, GOOD, head, run=1).code, len(baselines(github))) == (0, 1)


def test_only_always_shrinks_a_baseline(github):
    store(github, GOOD, "m1", 1)
    smoke = push(github, GOOD[:10], "m1", run=2, **BY_HAND)
    assert (smoke.code, "`store: always`" in smoke.summary, len(baselines(github))) == (3, True, 1)
    assert push(github, GOOD[:10], "m1", run=3, store="always", **BY_HAND).code == 0
    assert len(baselines(github)) == 2


def test_never_only_compares_and_a_pull_request_never_stores(github):
    store(github, GOOD, "m1", 1)
    assert push(github, BAD, "m2", run=2, before="m1", store="never").code == 1
    assert pull_request(github, BAD, inputs={"store": "always"}).code == 1
    assert len(baselines(github)) == 1
    assert "expected one of auto" in push(github, GOOD, "m2", run=4, store="yes").summary


def test_a_nightly_and_a_smoke_eval_do_not_mix(github):
    nightly, smoke = ({"workflow": name} for name in ("nightly.yml", "smoke.yml"))
    assert push(github, GOOD, "m1", run=1, how=nightly).code == 0
    alone = pull_request(github, BAD[:20], run=2, **smoke)
    assert (alone.code, "`stored:nightly.yml`" in alone.summary) == (3, True)
    assert push(github, BAD[:20], "m1", run=3, how=smoke).code == 0
    assert pull_request(github, BAD, run=4, **nightly).code == 1
    assert pull_request(github, BAD[:20], run=5, **smoke).code == 0
    assert ["❌" in each["body"] for each in github.comments] == [False, True]
    borrowed = {"baseline": "stored:nightly.yml"}
    assert pull_request(github, BAD, run=6, inputs=borrowed, workflow="other.yml").code == 1


def test_a_policy_that_names_the_gate_s_own_baseline_still_stores(github):
    Path("gate.yaml").write_text("baseline: 'stored:'\n")
    assert (push(github, GOOD, "m1", run=1).code, len(baselines(github))) == (0, 1)


@pytest.mark.parametrize("named", [{}, {"comment-id": "evals"}])
def test_each_job_of_a_matrix_has_its_own_baseline_and_comment(github, named):
    legs = {"large": GOOD, "small": BAD}
    for model, results in legs.items():
        assert push(github, results, "m1", 1, how={"matrix": {"model": model}}, **named).code == 0
    codes = [pull_request(github, BAD, inputs=named, matrix={"model": e}).code for e in legs]
    assert (codes, ["❌" in each["body"] for each in github.comments]) == ([1, 0], [True])


@pytest.mark.parametrize(
    ("matrix", "jobs", "typed", "name"),
    [
        ({"model": "large", "os": "linux"}, 1, "", "large"),
        ({"python-version": "3.12"}, 1, "", "default"),
        ({"python-version": "3.12"}, 2, "", "3.12"),
        ({"model": {"name": "large", "size": 70}}, 2, "evals-large", "evals-large"),
        ({"model": "large"}, 2, "default", "default"),
    ],
)
def test_a_gate_s_name_in_a_matrix(matrix, jobs, typed, name):
    environment = {
        "GATE_MATRIX": json.dumps(matrix),
        "GATE_JOBS": str(jobs),
        "GATE_COMMENT_ID": typed,
    }
    assert name_in_matrix(environment, typed or "default") == name


def test_a_passing_job_with_the_same_comment_id_leaves_a_failing_one_s_comment(github):
    store(github, GOOD, "m1", 1)
    same = {"comment-id": "default"}
    pull_request(github, BAD, inputs=same, matrix={"os": "a"})
    pull_request(github, GOOD, inputs=same, matrix={"os": "a"})  # a second step
    pull_request(github, GOOD, inputs=same, matrix={"os": "b"}, attempt=2)
    assert ["❌" in each["body"] for each in github.comments] == [True]
    pull_request(github, GOOD, inputs=same, matrix={"os": "a"}, attempt=2)
    assert ["✅" in each["body"] for each in github.comments] == [True]


def test_a_release_branch_stores_for_pull_requests_into_it(github):
    github.parents |= {"r1": ["m1"], "main": ["m1"]}
    store(github, GOOD, "m1", 1)
    assert push(github, BAD, "r1", run=2, branch="release/1.0").code == 0
    github.pull["base"] = into = {"sha": "r1", "ref": "release/1.0"}
    payload = {"pull_request": {"number": 7, "head": {"sha": "h1"}, "base": into}}
    outcome = pull_request(github, BAD, base="r1", payload=payload)
    assert (outcome.code, "(against `release/1.0`)" in outcome.summary) == (0, True)
    assert pull_request(github, BAD, run=101).code == 1


def test_a_protected_branch_stores_but_a_topic_does_not_and_both_are_judged(github):
    github.parents |= {"b1": ["m1"], "main": ["m1"]}
    store(github, GOOD, "m1", 1)
    assert (push(github, BAD, "b1", 2, branch="release-notes").code, len(baselines(github))) == (
        1,
        1,
    )
    protected = {"variables": {"GITHUB_REF_PROTECTED": "true"}}
    assert push(github, BAD, "b1", 3, branch="develop", how=protected).code == 1
    assert push(github, BAD, "b1", 4, branch="release/new-prompt").code == 1
    assert len(baselines(github)) == 3


def test_a_protected_branch_shrinks_once_and_fails_if_it_cannot_store(github):
    github.parents |= {"d1": ["m1"], "d2": ["d1"], "d3": ["d2"], "main": ["m1"]}
    store(github, GOOD, "m1", 1)
    how = {"variables": {"GITHUB_REF_PROTECTED": "true"}}
    usual = {"branch": "develop", "missing": "ignore"}
    assert push(github, GOOD[:40], "d1", 2, how=how, **usual).code == 3
    assert push(github, GOOD[:40], "d1", 3, how=how, store="always", **usual).code == 0
    assert push(github, GOOD[:40], "d2", 4, "d1", how=how, **usual).code == 0
    assert push(github, GOOD[:40], "d3", 5, "d2", how=how | {"quota": False}, **usual).code == 3


def test_stored_is_said_only_once_the_upload_has_worked(github):
    outcome = push(github, GOOD, "m1", run=1, how={"quota": False})
    report = json.loads(Path(outcome.outputs["report"]).read_text("utf-8"))
    assert (outcome.code, report["exit_code"], "upload failed" in outcome.summary) == (3, 3, True)
    assert "now the baseline" not in outcome.summary + outcome.log


def test_retention_days_reach_both_uploads(github):
    push(github, GOOD, "m1", run=1, **{"retention-days": "14"})
    assert github.retention == ["14", "14"]
    assert push(github, GOOD, "m1", run=2, **{"retention-days": "a week"}).code == 2
