"""Enough of a runner to play the real action.yml against the fake GitHub."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.github.fake import REPOSITORY, TOKEN
from tests.helpers import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))


class Outcome(NamedTuple):
    code: int
    outputs: dict
    summary: str
    log: str


def play(github, inputs, origin=REPOSITORY, matrix=None, variables=(), quota=True, **event):
    """Run every step but the installation, for which this interpreter stands in."""
    scratch = Path(tempfile.mkdtemp(dir=Path.cwd().parent)).absolute()
    environment = github.environment(folder=scratch, **event) | dict(variables)
    del environment["GITHUB_TOKEN"]  # a step gets it only as an input
    environment |= {"RUNNER_TEMP": str(scratch), "GITHUB_STEP_SUMMARY": str(scratch / "summary")}
    environment["GITHUB_WORKSPACE"] = str(Path.cwd())
    assert set(inputs) <= set(ACTION["inputs"])
    given = {"token": TOKEN, "working-directory": "."} | inputs
    values = {f"inputs.{name}": value for name, value in given.items()}
    values["steps.install.outputs.python"] = Path(sys.executable).as_posix()
    values["steps.install.outputs.libraries"] = "/invented/python/lib"
    values |= {"toJSON(matrix)": json.dumps(matrix), "strategy.job-total": "2" if matrix else "1"}
    run = {
        "sha": environment["GITHUB_SHA"],
        "run": int(environment["GITHUB_RUN_ID"]),
        "event": environment["GITHUB_EVENT_NAME"],
        "origin": origin,
        "branch": environment["GITHUB_REF"].removeprefix("refs/heads/"),
        "workflow": event.get("workflow", "evals.yml"),
    }

    def expand(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values.get(match[1], ""), text)

    def upload(step):
        name, path = (expand(step["with"][key]) for key in ("name", "path"))
        taken = any(
            (e["name"], e["workflow_run"]["id"]) == (name, run["run"]) for e in github.artifacts
        )
        may_replace = step["with"]["overwrite"] is True or event.get("attempt", 1) > 1
        if not quota or (taken and not may_replace):
            assert step["continue-on-error"]
            return "failure"
        files = Path(path).iterdir() if Path(path).is_dir() else [Path(path)]
        number = github.add_artifact(name, {e.name: e.read_bytes() for e in files}, **run)
        github.retention.append(expand(step["with"]["retention-days"]))
        values[f"steps.{step['id']}.outputs.artifact-url"] = f"{github.url}/artifacts/{number}"
        return "success"

    code, log = 0, ""
    (scratch / "summary").touch()
    github.add_run(**run, ended=None)
    for index, step in enumerate(ACTION["runs"]["steps"][2:]):
        if code or ("if" in step and not values.get(step["if"].removesuffix(" != ''"))):
            continue
        if "uses" in step:
            values[f"steps.{step['id']}.outcome"] = upload(step)
            continue
        outputs = scratch / f"outputs-{index}"
        outputs.touch()
        own = {name: expand(value) for name, value in step["env"].items()}
        done = subprocess.run(
            [shutil.which("bash"), "-e", "-c", step["run"]],
            env=os.environ | environment | own | {"GITHUB_OUTPUT": str(outputs)},
            cwd=expand(step["working-directory"]),
            capture_output=True,
            encoding="utf-8",
        )
        code, log = done.returncode, log + done.stdout + done.stderr
        for line in outputs.read_text("utf-8").splitlines():
            name, value = line.split("=", 1)
            values[f"steps.{step['id']}.outputs.{name}"] = value
    github.add_run(**run, ended="failure" if code else "success")
    assert TOKEN not in log
    assert "Traceback" not in log
    assert "crashed with" not in log
    outputs = {name: expand(output["value"]) for name, output in ACTION["outputs"].items()}
    return Outcome(code, outputs, (scratch / "summary").read_text("utf-8"), log)
