"""`-` as a path."""

import gzip
import io
import json
import sys
from pathlib import Path

import pytest

import gate
from gate.cli.main import main
from tests.helpers import pair, write_pair


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "arguments",
    [["base.jsonl", "-"], ["-", "cand.jsonl"], ["base.jsonl", "--candidate", "-"]],
    ids=" ".join,
)
def test_either_side_can_be_piped(pipe, capsys, arguments, packed):
    sides = write_pair(pair(30, broken=12))
    pipe(packed(Path(sides[arguments[0] != "-"]).read_bytes()))
    assert main([*arguments, "--format", "json"], {}) == 1
    assert json.loads(capsys.readouterr().out)["checks"][0]["broken"] == 12


def test_a_snapshot_can_be_made_from_a_pipe(pipe):
    pipe(b"id,score\na,1\nb,0\n")
    assert main(["snapshot", "-", "--output", "s.jsonl"], {}) == 0
    assert gate.summary("s.jsonl").scores[0].mean == 0.5


@pytest.mark.parametrize(
    ("data", "finding"),
    [
        (b"id,score\na,1\n", "standard input: is named twice"),
        (b"", "standard input: is empty"),
        (b"id,score\n\xe9,1\n", "standard input: is not UTF-8"),
    ],
)
def test_errors_name_standard_input(pipe, capsys, data, finding):
    pipe(data)
    assert main(["-", "-"], {}) == 2
    assert finding in capsys.readouterr().err


def test_without_standard_input_a_file_named_dash_is_still_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    Path("-").write_text("id,score\na,1\nb,0\n")
    assert gate.summary("./-").scores[0].mean == gate.summary(Path("-")).scores[0].mean == 0.5
    with pytest.raises(gate.GateError, match="is not open"):
        gate.summary("-")
