import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gate
from gate.cli import console, main
from tests.helpers import pair, write_pair


def process(*arguments, flags=(), **environment):
    command = [sys.executable, *flags, "-m", "gate", *arguments]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | environment
    )


def test_every_report_comes_from_one_result(command):
    files = write_pair(pair(50, broken=9))
    outputs = [f"--output=out/r.{suffix}" for suffix in ("json", "md", "html", "txt")]
    code, text, _ = command(*files, *outputs)
    assert code == 1
    assert json.loads(Path("out/r.json").read_text("utf-8")) == gate.compare(*files).to_dict()
    assert Path("out/r.txt").read_text("utf-8") == text
    assert all(
        "Regression" in Path(f"out/r.{suffix}").read_text("utf-8") for suffix in ("md", "html")
    )


def test_python_prints_nothing_and_returns_a_frozen_result(capsys):
    result = gate.compare(*pair(9))
    assert capsys.readouterr() == ("", "")
    with pytest.raises(AttributeError):
        result.verdict = "fail"


def test_everything_from_gate_yaml(command):
    code, _, errors = command()
    assert (code, "examples:" in errors) == (2, True)
    write_pair(pair(50))
    Path("gate.yaml").write_text("baseline: base.jsonl\ncandidate: cand.jsonl\ndelta: 0\n")
    assert command()[0] == 3
    assert command("--delta", "-10pp")[0] == 0


@pytest.mark.parametrize(
    ("flags", "lower"),
    [
        (["--lower-is-better"], True),
        (["--lower-is-better", "false"], False),
        (["--lower-is-better=true"], True),
        (["--no-lower-is-better"], False),
    ],
)
def test_a_switch_may_stand_before_the_paths(flags, lower, command):
    assert command(*flags, *write_pair(pair(50, broken=9)))[0] == (0 if lower else 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--delat", "0"], "did you mean `--delta`"),
        (["--delta"], "expected one argument"),
        (["--delta", "0", "--delta", "1"], "given twice"),
        (["--config", "absent.yaml"], "absent.yaml"),
        (["--output", "base.jsonl/r.md"], "cannot be written"),
    ],
)
def test_bad_flags(flags, message, command):
    code, _, errors = command(*write_pair(pair(9)), *flags)
    assert code == 2
    assert message in errors


def test_a_report_never_replaces_an_input(command):
    Path("run.json").write_text(before := json.dumps(pair(9)[0]))
    assert command("run.json", "run.json", "--output", "./run.json")[0] == 2
    assert Path("run.json").read_text() == before


def test_a_crash_never_looks_like_a_regression(command, monkeypatch):
    monkeypatch.setattr(main, "compare_change", lambda *_: 1 / 0)
    code, _, errors = command("a", "b")
    assert (code, "Traceback" in errors) == (2, False)


def test_the_demo_exits_0_and_says_that_it_is_invented():
    done = process("demo", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stdout.isascii()) == (0, True)
    assert all(
        words in done.stdout for words in ("5 cases broke for good", "invented", "last 20 runs")
    )


def test_help_leads_with_examples():
    assert "examples:" in process("--help").stdout.splitlines()[2]
    assert process("plan", "--help").stdout.startswith("examples:")


@pytest.mark.parametrize("storing", [False, True])
def test_the_default_path_imports_nothing_heavy(storing):
    files = write_pair(pair(200, 9, 9, cluster=lambda case: case % 20))
    arguments = ["snapshot", files[0], "--output=stored.jsonl"] if storing else files
    imported = {
        line.split("|")[-1].strip()
        for line in process(*arguments, flags=["-X", "importtime"]).stderr.splitlines()
    }
    assert "numpy" in imported
    assert not imported & {"scipy", "yaml", "jinja2", "urllib3", "numpy.ma", "numpy.random"}


@pytest.mark.parametrize(
    ("tty", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour(tty, no_color, coloured, command, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: tty)
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    assert ("\x1b[" in command("demo")[1]) == coloured


@pytest.mark.parametrize("tty", [True, False])
def test_long_work_shows_progress_on_a_terminal_only(tty, command, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: tty
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(console, "_QUIET_SECONDS", 0)
    command(*write_pair(pair(29, 5, 5)), "--method", "bootstrap")
    assert ("Resampling" in stream.getvalue()) == tty
