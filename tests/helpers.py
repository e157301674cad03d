import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests/data"
HARNESSES = DATA / "harnesses"
RIG = Path(os.environ.get("PAIRED_GATE_RIG", ROOT / ".rig"))


def reference(name):
    return json.loads((DATA / f"reference/{name}.json").read_text("utf-8"))


def rows(scores, /, **columns):
    """Return a run with ids c0, c1, ... Each column is a function of the case's number."""
    return [
        {"id": f"c{case}", "score": score} | {name: cell(case) for name, cell in columns.items()}
        for case, score in enumerate(scores)
    ]


def pair(cases, fixed=0, broken=0, **columns):
    """Return two pass/fail runs. The broken cases come first, then the fixed."""
    rest = [1] * (cases - fixed - broken)
    return (
        rows([1] * broken + [0] * fixed + rest, **columns),
        rows([0] * broken + [1] * fixed + rest, **columns),
    )


def write(name, run):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in run), "utf-8")
    return str(name)


def write_pair(sides):
    return write("base.jsonl", sides[0]), write("cand.jsonl", sides[1])


def codes(result):
    return {note.code for holder in (result, *result.checks) for note in holder.notes}


def tool(name):
    found = shutil.which(name, path=str(RIG / "bin")) or shutil.which(name)
    if not found:
        pytest.skip(f"{name} is not installed; .ci/run installs it on Linux")
    return found


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def commit(message="change"):
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", message)
    return git("rev-parse", "HEAD")
