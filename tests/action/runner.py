"""Enough of a runner to play the real action.yml against the fake GitHub."""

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


def play(github, inputs, origin=REPOSITORY, **event):
    """Run every step but the installation, for which this interpreter stands in."""
    scratch = Path(tempfile.mkdtemp(dir=".")).absolute()
    environment = github.environment(folder=scratch, **event)
    del environment["GITHUB_TOKEN"]  # a step gets it only as an input
    environment |= {"RUNNER_TEMP": str(scratch), "GITHUB_STEP_SUMMARY": str(scratch / "summary")}
    assert set(inputs) <= set(ACTION["inputs"])
    values = {f"inputs.{name}": value for name, value in ({"token": TOKEN} | inputs).items()}
    values["steps.install.outputs.python"] = Path(sys.executable).as_posix()

    def expand(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values.get(match[1], ""), text)

    code, log = 0, ""
    (scratch / "summary").touch()
    for index, step in enumerate(ACTION["runs"]["steps"][2:]):
        if code or ("if" in step and not values.get(step["if"].removesuffix(" != ''"))):
            continue
        if "uses" in step:
            path = Path(expand(step["with"]["path"]))
            files = {
                file.name: file.read_bytes()
                for file in (path.iterdir() if path.is_dir() else [path])
            }
            made_by = (
                environment["GITHUB_SHA"],
                int(environment["GITHUB_RUN_ID"]),
                environment["GITHUB_EVENT_NAME"],
            )
            number = github.add_artifact(expand(step["with"]["name"]), files, *made_by, origin)
            values[f"steps.{step.get('id')}.outputs.artifact-url"] = (
                f"{github.url}/artifacts/{number}"
            )
            continue
        outputs = scratch / f"outputs-{index}"
        outputs.touch()
        own = {name: expand(value) for name, value in step["env"].items()}
        done = subprocess.run(
            [shutil.which("bash"), "-e", "-c", step["run"]],
            env=os.environ | environment | own | {"GITHUB_OUTPUT": str(outputs)},
            capture_output=True,
            encoding="utf-8",
        )
        code, log = done.returncode, log + done.stdout + done.stderr
        for line in outputs.read_text("utf-8").splitlines():
            name, value = line.split("=", 1)
            values[f"steps.{step['id']}.outputs.{name}"] = value
    assert TOKEN not in log
    assert "Traceback" not in log
    outputs = {name: expand(output["value"]) for name, output in ACTION["outputs"].items()}
    return Outcome(code, outputs, (scratch / "summary").read_text("utf-8"), log)
