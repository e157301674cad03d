"""The comment, over real HTTP."""

import pytest

from gate.github.client import ApiError, Client
from gate.github.comment import gate_name
from tests.github import description
from tests.github.fake import BOT, TOKEN, Exchange, Fault
from tests.helpers import pair, write_pair

MARKER = "<!-- paired-gate:default -->"


@pytest.fixture
def gate(github, command, monkeypatch):
    def run(broken, *flags, when="on-failure", **event):
        for name, value in github.environment(**event).items():
            monkeypatch.setenv(name, value)
        code, output, errors = command(
            *write_pair(pair(50, broken=broken)), "--comment", when, *flags
        )
        assert TOKEN not in output + errors
        return code, errors

    return run


def icons(github):
    return [comment["body"].split("### ")[-1][0] for comment in github.comments]


@pytest.mark.parametrize("login", [BOT, "some-app[bot]", "token-owner"])
def test_one_comment_turns_green_under_any_kind_of_token(gate, github, login):
    github.login = login
    assert (gate(0), icons(github)) == ((0, ""), [])
    assert (gate(9, run=101), icons(github)) == ((1, ""), ["❌"])
    assert (gate(0, run=102), icons(github)) == ((0, ""), ["✅"])


def test_always_and_never(gate, github):
    gate(0, when="always")
    gate(9, when="never", run=101)
    assert icons(github) == ["✅"]


def test_it_is_found_by_marker_and_author_across_pages(gate, github):
    for login in ["stranger", None, "github-actions"] * 80:
        github.add_comment(f"{MARKER} pasted", login)
    gate(9)
    gate(0, run=101)
    assert icons(github) == ["<"] * 240 + ["✅"]


def test_comment_ids_keep_gates_apart(gate, github):
    ids = ["a", "a/b", "a b", "A", "--> <b>", "默认"]
    for comment_id in ids * 2:
        gate(9, f"--comment-id={comment_id}")
    assert len(github.comments) == len(ids)
    assert all("--" not in gate_name(each) and gate_name(each).isascii() for each in ids)


def test_an_older_run_does_not_overwrite_a_newer_one(gate, github):
    gate(0, when="always", run=200)
    gate(9, run=100)
    assert icons(github) == ["✅"]


def test_a_run_whose_commit_is_no_longer_the_head_stays_silent(gate, github):
    assert gate(9, payload={"pull_request": {"number": 7, "head": {"sha": "older"}}}) == (1, "")
    assert github.comments == []


def test_a_re_run_shows_the_earlier_verdicts_on_that_commit(gate, github):
    for attempt, broken in enumerate((9, 9, 0), 1):
        gate(broken, attempt=attempt)
    assert "Earlier verdicts on this commit: fail, fail." in github.comments[0]["body"]
    github.pull["head"]["sha"] = "next"
    gate(0, run=101)
    assert "Earlier" not in github.comments[0]["body"]


@pytest.mark.parametrize(
    "event",
    [
        {"event": "pull_request_target"},
        {
            "event": "merge_group",
            "payload": {"merge_group": {"head_ref": "refs/heads/gh-readonly-queue/main/pr-7-abc"}},
        },
        {"event": "push", "sha": "head", "ref": "refs/heads/topic"},
        {"event": "workflow_dispatch", "sha": "head", "ref": "refs/heads/topic"},
    ],
)
def test_each_event_finds_its_pull_request(gate, github, event):
    github.pull["head"]["sha"] = "head"
    gate(9, **event)
    assert icons(github) == ["❌"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault("POST", 403), "pull-requests: write"),
        (Fault(".", 403, {"x-ratelimit-remaining": "0"}), "rate limited"),
        (Fault(".", 429, {"Retry-After": "3600"}), "rate limited"),
        (Fault(".", 502), "HTTP 502"),
        (Fault("GET.*comments", 200), "not a list"),
    ],
)
@pytest.mark.parametrize("broken", [0, 9])
def test_a_failing_api_never_changes_the_verdict(gate, github, fault, words, broken):
    github.faults.append(fault)
    code, notice = gate(broken, when="always")
    assert (code, notice.count("\n")) == (int(broken > 0), 1)
    assert words in notice


@pytest.mark.parametrize(
    "fault",
    [
        Fault("GET", 503, times=1),
        Fault("POST.*comments", 403, {"Retry-After": "0"}, times=1),
        Fault("POST.*comments", 502, times=1),
        Fault("POST.*comments", 502, times=1, acts=True),
        Fault("POST /repos/", 301, {"Location": "/repositories/1/issues/7/comments"}),
    ],
)
def test_a_passing_fault_still_leaves_exactly_one_comment(gate, github, fault):
    github.faults.append(fault)
    assert (gate(9), icons(github)) == ((1, ""), ["❌"])


def test_the_wait_is_bounded(github):
    github.faults.append(Fault(".", "hang"))
    client = Client(github.url, "acme/app", {"GITHUB_TOKEN": TOKEN}, patience=0.2)
    for _ in range(2):
        with pytest.raises(ApiError, match="no answer in time"):
            client.get("/pulls/7")


def test_the_token_does_not_follow_a_link_to_another_host(gate, github):
    github.link_host = github.storage_url
    for _ in range(101):
        github.add_comment("text", "stranger")
    assert "led away" in gate(9)[1]
    assert github.storage_tokens == []


def test_a_malformed_token_is_not_echoed(github):
    with pytest.raises(ApiError) as caught:
        Client(github.url, "acme/app", {"GITHUB_TOKEN": "secret\nvalue"}).get("/pulls/7")
    assert "secret" not in str(caught.value)


@pytest.mark.skipif(not description.PATH.exists(), reason="no REST description; .ci/run fetches it")
@pytest.mark.parametrize(
    ("query", "answer"), [({"perpage": "1"}, []), ({}, [{"text": ""}]), ({}, [{"id": "1"}])]
)
def test_the_rest_description_would_catch_a_mistake(query, answer):
    with pytest.raises(AssertionError):
        description.check(Exchange("GET", "/repos/a/b/issues/7/comments", query, None, 200, answer))
