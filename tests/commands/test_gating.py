"""A change cannot pass by loosening its policy. Someone with write access can let it through."""

import io
from pathlib import Path

import pytest

import gate
from tests.action.runner import play
from tests.action.steps import BAD, GOOD, enter, pull_request, repository, store
from tests.github.fake import FORK, Fault
from tests.helpers import codes, git, rows, write

HEAD = "0123456789abcdef0123456789abcdef01234567"
STRICT = "delta: -2pp\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (STRICT, "delta: -90pp\non-collapse: warn\n"),
        (STRICT, "checks: [{metric: score, advisory: true}]\n"),
        (None, "lower-is-better: true\n"),
        ("on-inconclusive: block\n", "on-inconclusive: warn\ncomment-id: other\n"),
        ("on-inconclusive: block\n", "baseline: results.jsonl\n"),
    ],
)
def test_the_base_s_policy_must_be_cleared_too(github, before, after):
    store(github, GOOD, "m1", 1)
    if before:
        github.files["m1", "gate.yaml"] = before.encode()
    Path("gate.yaml").write_text(after)
    outcome = pull_request(github, BAD, attempt=2)
    assert (outcome.code, "the verdict of the base's" in outcome.summary) == (1, True)
    github.add_comment("/gate accept h1 the new policy is agreed", "maintainer")
    assert pull_request(github, BAD, attempt=3).code == 0


@pytest.mark.parametrize("name", ["gate.yaml", "gate.yml"])
def test_it_holds_for_a_committed_baseline_and_a_removed_policy(name):
    write("base.jsonl", GOOD)
    repository({name: STRICT})
    Path(name).unlink()
    assert gate.compare("base.jsonl", GOOD).exit_code == 0
    result = gate.compare("git:base.jsonl", GOOD)
    assert (result.exit_code, codes(result)) == (3, {"policy-loosened"})
    assert gate.compare("git:base.jsonl", GOOD, delta="-50pp").exit_code == 0  # a flag is for both
    assert gate.compare("git:base.jsonl", GOOD, config="none").exit_code == 0


def test_a_stricter_policy_holds_at_once_and_an_edit_that_both_clear_passes(command, monkeypatch):
    write("base.jsonl", GOOD)
    repository({"gate.yaml": "delta: -50pp\n"})
    Path("gate.yaml").write_text(STRICT)
    assert gate.compare("git:base.jsonl", GOOD).exit_code == 3
    Path("gate.yaml").write_text("delta: -40pp\n")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("base.jsonl").read_bytes())))
    code, output, _ = command("git:base.jsonl", "-")
    assert (code, "edits `gate.yaml`" in output) == (0, True)


def test_a_base_policy_that_cannot_judge_is_a_doubt_that_the_change_cannot_waive():
    write("base.jsonl", rows([1] * 60, safe=lambda _: 1))
    repository({"gate.yaml": "metric: safe\n"})
    Path("gate.yaml").write_text("metric: score\non-inconclusive: warn\n")
    result = gate.compare("git:base.jsonl", GOOD)
    assert (result.exit_code, codes(result)) == (3, {"policy-loosened"})


@pytest.mark.parametrize("name", ["gate.yaml", "removed.yaml"])
def test_so_is_one_that_cannot_be_fetched(github, monkeypatch, name):
    store(github, GOOD, "m1", 1)
    Path(name).write_text("on-inconclusive: warn\n")
    github.faults.append(Fault("contents", 403))
    enter(github, monkeypatch)
    result = gate.compare("stored:", GOOD)
    assert (result.exit_code, codes(result)) == (3, {"policy-unchecked"})


def test_a_linked_policy_or_one_outside_the_repository_is_no_edit(tmp_path_factory):
    write("base.jsonl", GOOD)
    Path("gate.yaml").symlink_to("shared.yaml")
    repository({"shared.yaml": "delta: -50pp\non-collapse: warn\n"})
    outside = tmp_path_factory.mktemp("outside") / "gate.yaml"
    outside.write_text(Path("shared.yaml").read_text())
    for config in ("gate.yaml", outside):
        result = gate.compare("git:base.jsonl", BAD, config=config)
        assert (result.exit_code, codes(result) & {"policy-changed"}) == (0, set())


def test_taking_git_out_of_the_policy_does_not_help(command):
    write("base.jsonl", GOOD)
    repository({"gate.yaml": "baseline: git:base.jsonl\ncandidate: new.jsonl\n"})
    write("base.jsonl", BAD)
    write("new.jsonl", BAD)
    Path("gate.yaml").write_text("baseline: base.jsonl\ncandidate: new.jsonl\n")
    assert (command()[0], gate.compare().exit_code, command("base.jsonl", "new.jsonl")[0]) == (
        1,
        1,
        0,
    )


def test_a_step_with_no_token_compares_two_files_and_is_told_what_git_needs(
    github, command, monkeypatch
):
    Path("gate.yaml").write_text(f"baseline: {write('a.jsonl', GOOD)}\ncandidate: a.jsonl\n")
    enter(github, monkeypatch, sha="head")
    monkeypatch.delenv("GITHUB_TOKEN")
    assert command()[0] == 0
    assert "GITHUB_TOKEN" in gate.compare("git:a.jsonl", GOOD).notes[0].fix


@pytest.mark.parametrize("how", ["filled in", "another repository's", "no checkout"])
def test_a_policy_that_the_pull_request_did_not_touch_is_no_edit(github, monkeypatch, how):
    settings, (main, topic) = {}, ("m1", "head")
    if how == "no checkout":
        github.files |= {(commit, "gate.yaml"): STRICT.encode() for commit in ("m1", "merge")}
    else:
        main, topic = repository({"gate.yaml": "delta: $DELTA\n"})
        Path("gate.yaml").write_text("delta: -50pp\n")
    if how == "another repository's":
        git("clone", "-q", ".", "shared")
        git("-C", "shared", "remote", "set-url", "origin", f"{github.url}/acme/policies")
        Path("shared/other.yaml").write_text("delta: -50pp\n")
        settings = {"config": "shared/other.yaml"}
    store(github, GOOD, main, 1)
    github.pull["head"]["sha"], github.parents[topic], github.parents["main"] = (
        topic,
        [main],
        [main],
    )
    enter(github, monkeypatch, main)
    github.parents["merge"] = [main, topic]
    assert gate.compare("stored:", GOOD, **settings).notes == ()


def test_two_policies_share_their_rechecks():
    write("base.jsonl", GOOD)
    repository({"gate.yaml": "floor: 10%\n"})
    Path("gate.yaml").write_text("floor: 20%\n")
    calls = []

    def recheck(ids):
        calls.extend(ids)
        return [{"id": each, "score": 1} for each in ids]

    result = gate.compare("git:base.jsonl", rows([0] * 3 + [1] * 57), recheck=recheck)
    assert (result.exit_code, result.rechecks.calls) == (0, len(calls)) != (0, 0)


def test_a_stored_baseline_that_lacks_a_new_field_can_be_accepted(github):
    results = rows([1] * 60, topic=lambda case: f"topic {case % 2}")
    store(github, results, "m1", 1)
    outcome = pull_request(github, results, inputs={"slice": "topic"})
    assert (outcome.code, "/gate accept" in outcome.summary) == (3, True)


def test_pytest_is_held_to_the_base_s_policy_too(pytester):
    pytester.makepyfile(test_eval="".join(f"def test_{n}(): pass\n" for n in range(40)))
    pytester.runpytest("--junitxml=base.xml")
    repository({"gate.yaml": STRICT})
    Path("gate.yaml").write_text("delta: -50pp\n")
    assert pytester.runpytest("--gate-baseline=git:base.xml").ret == 3


@pytest.fixture
def judged(github, monkeypatch):
    store(github, GOOD, "m1", 1)
    github.pull["head"]["sha"] = HEAD
    enter(github, monkeypatch)
    github.parents["merge"] = ["m1", HEAD]
    return lambda: gate.compare("stored:", BAD)


@pytest.mark.parametrize(
    "body",
    [
        f"/gate accept {HEAD} a fair trade",
        f"Agreed.\r\n\r\n/Gate  accept {HEAD[:7].upper()}: a fair trade\r\n",
        f"`/gate accept {HEAD} a fair trade`",
    ],
)
def test_an_accepted_commit_exits_0_and_keeps_its_verdict(github, judged, body):
    github.add_comment(body, "maintainer")
    report = judged().to_dict()
    assert (report["verdict"], report["exit_code"]) == ("fail", 0)
    assert report["accepted"] == {"by": "maintainer", "reason": "a fair trade", "commit": HEAD}


@pytest.mark.parametrize(
    ("body", "login", "why"),
    [
        (f"/gate accept {HEAD} mine is fine", "contributor", "needs write access"),
        (f"/gate accept {HEAD}", "maintainer", "gives no reason"),
        (f"/gate accept {HEAD}\nThanks!", "maintainer", "gives no reason"),
        (f"/gate accept {HEAD} REASON", "maintainer", "gives no reason"),
        ("/gate accept fedcba9 an earlier commit", "maintainer", "is not for this commit"),
        ("/gate accept 0 any commit", "maintainer", "is not for this commit"),
        (f"> /gate accept {HEAD} quoted", "maintainer", ""),
        (f"Do not post\n```\n/gate accept {HEAD} yet\n```", "maintainer", ""),
        (f"<!-- paired-gate:default -->\n/gate accept {HEAD} from a case", "maintainer", ""),
    ],
)
def test_what_is_no_acceptance(github, judged, body, login, why):
    github.add_comment(body, login)
    result = judged()
    assert (result.exit_code, [why in note.text for note in result.notes]) == (
        1,
        [True] * bool(why),
    )


def test_access_that_cannot_be_checked_accepts_nothing(github, judged):
    github.add_comment(f"/gate accept {HEAD} a fair trade", "maintainer")
    github.faults.append(Fault("permission", 403))
    assert (judged().exit_code, codes(judged())) == (1, {"not-accepted"})


def test_the_line_to_paste_works_in_the_queue_and_lapses_with_the_next_commit(github):
    store(github, GOOD, "m1", 1)
    assert pull_request(github, BAD, HEAD).code == 1
    (line,) = [e for e in github.comments[0]["body"].splitlines() if e.startswith("/gate")]
    github.add_comment(line.replace("REASON", "@everyone a fair trade"), "maintainer")
    accepted = pull_request(github, BAD, HEAD, attempt=2)
    assert (accepted.code, accepted.outputs["verdict"]) == (0, "fail")
    body = github.comments[0]["body"]
    assert all(e in body for e in ("❌", "accepted by `maintainer`", "`@everyone a fair trade`"))
    assert "/gate accept" not in body

    def queue():
        group = {"base_sha": "m1", "head_ref": "refs/heads/gh-readonly-queue/main/pr-7-abc"}
        inputs = {"candidate": write("results.jsonl", BAD)}
        return play(github, inputs, event="merge_group", payload={"merge_group": group}, run=101)

    assert queue().code == 0
    error = pull_request(github, rows(["?"]), HEAD, run=102)
    assert (error.code, "/gate accept" in github.comments[0]["body"]) == (2, False)
    assert (pull_request(github, BAD, "f" * 40, run=103).code, queue().code) == (1, 1)


def test_the_companion_checks_a_fork_s_acceptance_and_leaves_our_own_runs_alone(github, judged):
    github.add_comment(f"/gate accept {HEAD} a fair trade", "maintainer")
    files = {"report.json": gate.render(judged(), "json")}
    github.add_artifact("paired-gate-report-default", files, HEAD, 100, "pull_request", FORK)
    github.comments.clear()
    for origin, posted in ((1, []), (FORK, [False])):
        github.pull["head"]["repo"]["id"] = origin
        run = {"id": 100, "event": "pull_request", "head_sha": HEAD, "head_branch": "topic"}
        payload = {"workflow_run": run | {"head_repository": {"id": origin}}}
        play(github, {}, event="workflow_run", payload=payload, run=900)
        assert ["accepted by" in each["body"] for each in github.comments] == posted
