"""The recheck command: what it is given, and what happens when it goes wrong."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

import pytest

import gate
from tests.helpers import HARNESSES, pair, write_pair

NASTY = "$(touch pwned); `touch pwned` \"'\n::error::x"
ANSWER = """
import json, os
cases = [json.loads(line) for line in open(os.environ["GATE_CASES"], encoding="utf-8")]
json.dump([cases, os.listdir(os.environ["GATE_RESULTS"]), dict(os.environ)], open("seen.json", "w"))
print("::error::printed by the eval")
with open(os.environ["GATE_RESULTS"] + "/out.csv", "w") as file:
    file.write("id;score\\n" + "".join(case["id"] + ";yes\\n" for case in cases))
"""
PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def recheck(command):
    """Compare runs that fail by a whisker, and that these rechecks would pass."""
    Path("answer.py").write_text(ANSWER, "utf-8")
    sides = write_pair(pair(60, fixed=1, broken=7, input=lambda case: f"{NASTY} {case}"))
    return lambda line, *more: command(*sides, "--recheck", line, "--format", "json", *more)


def test_the_command_gets_cases_in_a_file_and_no_token(recheck, monkeypatch):
    secrets = {"GATE_TOKEN": "s3cret", "INPUT_TOKEN": "s3cret", "GITHUB_TOKEN": "other"}
    for name, value in (secrets | {"GITHUB_OUTPUT": "x", "MODEL_KEY": "k"}).items():
        monkeypatch.setenv(name, value)
    code, report, log = recheck(f"{PYTHON} answer.py")
    cases, folder, environment = json.loads(Path("seen.json").read_text("utf-8"))
    assert (code, json.loads(report)["rechecks"]["calls"]) == (0, 32)
    assert (cases[0], len(cases), folder) == ({"id": "c0", "input": f"{NASTY} 0"}, 8, [])
    assert environment.keys() & {*secrets, "GITHUB_OUTPUT", "MODEL_KEY"} == {"MODEL_KEY"}
    assert not Path("pwned").exists()
    assert not Path(environment["GATE_RESULTS"]).exists()
    assert "Running recheck 2: 8 cases, 16 of at most 60 calls." in log
    assert "\n: :error::printed by the eval" in log


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{PYTHON} answer.py; exit 100", "|| test $? = 100"),
        (f"false\n{PYTHON} answer.py", "exited with 1"),
        ("no-such-program", "exited with 127"),
        ("true", "$GATE_RESULTS: holds no result file"),
        ('echo "{oops" > "$GATE_RESULTS/r.json"', "$GATE_RESULTS/r.json"),
    ],
)
def test_a_command_that_fails_leaves_the_first_verdict(recheck, line, words):
    code, report, _ = recheck(line)
    assert (code, words in json.loads(report)["notes"][0]["text"]) == (1, True)


@pytest.mark.skipif(os.name != "posix", reason="process groups")
def test_a_command_that_hangs_is_ended_with_its_children(recheck):
    line = f"{PYTHON} answer.py; (while :; do echo >> alive; sleep 0.02; done) & sleep 600"
    code, report, _ = recheck(line, "--recheck-timeout", "1.5s")
    assert (code, "took over 1.5 seconds" in report) == (1, True)
    Path("alive").unlink(missing_ok=True)
    time.sleep(0.2)
    assert not Path("alive").exists()


def test_promptfoos_cached_answers_are_refused():
    folder = next(HARNESSES.glob("promptfoo/*/candidate.json")).parent
    sides = sorted((folder / "baseline.json", folder / "candidate.json"), key=_score, reverse=True)
    document = json.loads(sides[0].read_text("utf-8"))
    for row in document["results"]["results"]:
        row["response"] = (row.get("response") or {}) | {"cached": True}
    Path("cached.json").write_text(json.dumps(document), "utf-8")
    result = gate.compare(*sides, recheck='cp cached.json "$GATE_RESULTS"', max_broken=0)
    assert any("came from a cache" in note.text for note in result.notes)


def _score(path):
    return gate.summary(path).scores[0].mean


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("recheck: touch pwned", "cannot hold recheck"),
        ("rechecked: mine.jsonl", "cannot hold rechecked"),
        ("recheck-budget: -1", "a number of calls"),
        ("recheck-budget: 0.5", "a number of calls"),
        ("recheck-timeout: soon", "a time such as"),
    ],
)
def test_bad_settings(command, policy, words):
    Path("gate.yaml").write_text(policy, "utf-8")
    code, _, errors = command(*write_pair(pair(60, broken=5)))
    assert (code, words in errors, Path("pwned").exists()) == (2, True, False)
