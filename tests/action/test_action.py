import json
import re
from pathlib import Path

import pytest

import gate
from gate.settings.definition import settings_of
from gate.settings.policy import Policy
from tests.action.runner import ACTION, play
from tests.action.steps import BAD, GOOD, baselines, pull_request, push, store
from tests.github.fake import FORK, Fault
from tests.helpers import HARNESSES, pair, rows, write, write_pair
from tests.report.examples import HOSTILE


def test_the_whole_story(github):
    first = push(github, GOOD, "m1", run=1)
    assert (first.code, "now the baseline" in first.summary, len(baselines(github))) == (0, True, 1)

    broken = pull_request(github, BAD, run=2)
    assert (broken.code, broken.outputs["verdict"], float(broken.outputs["difference"])) == (
        1,
        "fail",
        -0.2,
    )
    report = json.loads(Path(broken.outputs["report"]).read_text("utf-8"))
    assert report["checks"][0]["ci"] == [float(broken.outputs[end]) for end in ("lower", "upper")]
    (comment,) = github.comments
    assert all(words in comment["body"] for words in ("❌", "run 1 on commit m1", "[Full report]("))
    assert broken.summary in comment["body"]
    assert Path(broken.outputs["report"]).with_suffix(".html").exists()

    assert pull_request(github, BAD, head="h2", run=3).code == 1
    assert pull_request(github, GOOD, head="h3", run=4).code == 0
    assert (len(github.comments), "✅" in comment["body"], len(baselines(github))) == (1, True, 1)
    assert set(github.storage_tokens) == {None}


def test_the_base_commit_s_own_snapshot_is_used_or_else_the_nearest_ancestor_s(github):
    github.parents |= {f"m{n}": [f"m{n - 1}"] for n in range(1, 200)}
    store(github, BAD, "m1", 1)
    store(github, GOOD, "m2", 2)
    for run in range(3, 130):
        store(github, BAD, "m199", run)
    assert "(the base)" in pull_request(github, BAD, base="m2", run=300).summary
    behind = pull_request(github, BAD, base="m152", run=301)
    assert (behind.code, "is 150 commits behind the base" in behind.summary) == (1, True)


@pytest.mark.parametrize(
    "details",
    [
        {"origin": FORK},
        {"event": "pull_request"},
        {"event": "pull_request_target"},
        {"event": "workflow_run"},
        {"branch": "topic"},
        {"expired": True},
    ],
)
def test_only_this_repository_s_own_runs_give_a_baseline(github, details):
    store(github, BAD, "m1", 1, **details)
    outcome = pull_request(github, BAD)
    assert (outcome.code, outcome.outputs["verdict"]) == (3, "inconclusive")
    assert all(
        words in github.comments[0]["body"]
        for words in ("No baseline", "and then update the branch")
    )


def test_no_permission_and_a_damaged_download_are_no_baseline(github):
    github.blobs[store(github, GOOD, "m1", 1)] += b"x"
    assert "digest" in pull_request(github, GOOD).summary
    github.faults.append(Fault("artifacts", 403))
    outcome = pull_request(github, GOOD)
    assert (outcome.code, "`actions: read`" in outcome.summary) == (3, True)


def test_a_merge_queue_and_a_branch_find_their_bases(github):
    store(github, GOOD, "m1", 1)
    inputs = {"candidate": write("results.jsonl", BAD)}
    queue = {
        "merge_group": {"base_sha": "m1", "head_ref": "refs/heads/gh-readonly-queue/main/pr-7-abc"}
    }
    assert play(github, inputs, event="merge_group", payload=queue).code == 1
    github.parents |= {"main": ["m1"], "b1": ["m1"]}
    assert play(github, inputs, event="push", sha="b1", ref="refs/heads/topic").code == 1
    assert len(baselines(github)) == 1


@pytest.mark.parametrize(
    "results",
    [
        rows([None] * 20 + [1] * 40),
        GOOD[:40],
        GOOD[:30] * 3,
        rows([1] * 60, skipped=lambda case: case < 20),
        HARNESSES / "inspect/status_cancelled/candidate.eval",
    ],
)
def test_a_crashed_run_is_not_stored(github, results):
    store(github, GOOD, "m1", 1)
    outcome = push(github, results, "m2", run=2, before="m1")
    assert (outcome.code, "not stored" in outcome.summary, len(baselines(github))) == (3, True, 1)


def test_a_merged_regression_or_a_smaller_suite_run_by_hand_is_stored(github):
    store(github, GOOD, "m1", 1)
    assert push(github, BAD, "m2", run=2, before="m1")[:1] == (0,)
    assert push(github, GOOD[:40], "m2", run=3, event="workflow_dispatch", store="always").code == 0
    assert (len(baselines(github)), github.comments) == (3, [])


def test_shards_a_re_run_and_a_changed_policy(github):
    store(github, GOOD, "m1", 1)
    github.files["m1", "gate.yaml"] = b"delta: -40pp\n"
    github.parents["merge"] = ["m1", "head"]
    Path("gate.yaml").write_text("delta: -50pp\n")
    write("shards/1.jsonl", BAD[:30])
    write("shards/2.jsonl", BAD[30:])
    outcome = play(github, {"candidate": "shards/*.jsonl"}, attempt=2)
    assert outcome.code == 0
    assert all(
        words in outcome.summary for words in ("60 paired", "edits `gate.yaml`", "attempt 2")
    )


def test_bad_input_replaces_a_green_comment_and_exits_2(github):
    store(github, GOOD, "m1", 1)
    pull_request(github, GOOD, inputs={"comment": "always"})
    outcome = pull_request(github, GOOD, run=101, inputs={"delta": "$(touch made)\n::error::x"})
    assert (outcome.code, outcome.outputs["verdict"], "🛑" in github.comments[0]["body"]) == (
        2,
        "error",
        True,
    )
    assert not Path("made").exists()
    assert len(re.findall(r"(?m)^\s*::", outcome.log)) == 1


def test_the_caller_s_modules_are_never_imported(github, monkeypatch):
    for name in ("gate/__init__.py", "json.py", "numpy.py"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("raise SystemExit(99)")
    monkeypatch.setenv("PYTHONPATH", ".")
    baseline, candidate = write_pair(pair(9, broken=9, output=lambda _: HOSTILE))
    outcome = play(github, {"baseline": baseline, "candidate": candidate})
    assert (outcome.code, "##[" in outcome.log) == (1, False)


def test_enterprise_server_uploads_nothing_and_says_what_to_do(github, monkeypatch):
    monkeypatch.setattr(github, "url", f"{github.url}/api/v3")
    github.faults.append(Fault(".", 404))
    outcome = pull_request(github, GOOD)
    assert (outcome.code, "git:PATH" in outcome.summary, github.artifacts) == (3, True, [])


def companion(github, head="h1"):
    origin = {"id": FORK, "owner": {"login": "contributor"}}
    run = {
        "id": 100,
        "event": "pull_request",
        "head_sha": head,
        "head_branch": "main",
        "head_repository": origin,
    }
    github.read_only, github.pull["head"]["repo"]["id"] = False, FORK
    return play(
        github,
        {},
        event="workflow_run",
        payload={"workflow_run": run},
        run=900,
        ref="refs/heads/main",
    )


def test_a_fork_gets_its_verdict_and_the_companion_comments(github):
    store(github, GOOD, "m1", 1)
    github.read_only = True
    outcome = pull_request(github, BAD, origin=FORK)
    assert (outcome.code, "Regression" in outcome.summary, outcome.log.count("::notice")) == (
        1,
        True,
        1,
    )
    assert (companion(github, head="another").code, github.comments) == (0, [])
    assert companion(github).code == 0
    assert "❌ Regression" in github.comments[0]["body"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda report: "<html>",
        lambda report: report.replace('"fail"', '"@everyone"'),
        lambda report: report.replace('"schema": 1', '"schema": 2'),
        lambda report: report.replace('"fixed": 0', '"fixed": -99'),
    ],
)
def test_the_companion_posts_no_invalid_report(github, edit):
    report = edit(gate.render(gate.compare(GOOD, BAD), "json"))
    github.add_artifact(
        "paired-gate-report-default", {"report.json": report}, "h1", 100, "pull_request", FORK
    )
    github.pull["head"]["sha"] = "h1"
    outcome = companion(github)
    assert (outcome.code, "not valid" in outcome.log, github.comments) == (0, True, [])


def test_inputs_and_settings_are_in_step():
    settings = {name: each for name, each in settings_of(Policy).items() if each.in_action}
    assert list(ACTION["inputs"]) == [
        *settings,
        "store",
        "retention-days",
        "working-directory",
        "python",
        "token",
    ]
    judge = next(step for step in ACTION["runs"]["steps"] if step.get("id") == "judge")
    for name, setting in settings.items():
        assert ACTION["inputs"][name]["description"].startswith(setting.help)
        assert judge["env"][f"GATE_{name.upper().replace('-', '_')}"] == f"${{{{ inputs.{name} }}}}"
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_two_providers_in_one_file_are_not_each_other_s_baseline(github):
    results = [row | {"variant": name} for name in ("first", "second") for row in GOOD]
    outcome = pull_request(github, results)
    assert (outcome.code, "holds 2 variants" in outcome.summary) == (2, True)
    assert pull_request(github, results, inputs={"variant": "1\n2"}).code == 0
    assert push(github, results, "m1", run=1, variant="2").code == 0
    broken = results[:60] + [row | {"variant": "second"} for row in BAD]
    assert pull_request(github, broken, inputs={"variant": "2"}).code == 1


def test_a_run_that_cannot_be_checked_against_the_last_is_not_stored(github):
    github.faults.append(Fault("artifacts", 502))
    assert (push(github, GOOD, "m2", run=2, before="m1").code, baselines(github)) == (3, [])


def test_a_stale_base_does_not_stand_in_when_the_api_fails(github):
    store(github, BAD, "stated", 1)
    github.faults.append(Fault("git/commits", 502))
    assert pull_request(github, BAD).code == 3


def test_an_error_quotes_no_case_when_case_text_is_off(github):
    store(github, GOOD, "m1", 1)
    outcome = pull_request(github, rows(["PRIVATE", 1]), inputs={"case-text": "false"})
    assert (outcome.code, "results.jsonl:1" in outcome.summary) == (2, True)
    assert "PRIVATE" not in outcome.summary + outcome.log + github.comments[0]["body"]


def test_a_faulty_policy_keeps_its_comment_settings(github):
    Path("gate.yaml").write_text("delta: oops\ncomment-id: evals\n")
    pull_request(github, GOOD)
    assert github.comments[0]["body"].startswith("<!-- paired-gate:evals -->")


def test_the_companion_honours_comment_never(github):
    pull_request(github, BAD, origin=FORK, inputs={"comment": "never"})
    assert (companion(github).code, github.comments) == (0, [])


def test_a_floor_holds_before_any_baseline_is_stored(github):
    outcome = pull_request(github, BAD, inputs={"floor": "90%", "on-inconclusive": "warn"})
    assert (outcome.code, "under its floor" in github.comments[0]["body"]) == (1, True)


def test_a_pass_with_a_caveat_is_commented_on(github):
    store(github, GOOD, "m1", 1)
    assert (pull_request(github, GOOD).code, github.comments) == (0, [])
    outcome = pull_request(github, pair(60, broken=3)[1], head="h2", run=101)
    assert (outcome.code, outcome.outputs["verdict"]) == (0, "pass")
    assert "🟡 Passed, but the score got worse" in github.comments[0]["body"]
