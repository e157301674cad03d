"""Each workflow of docs/rechecks.md, played with the real harness and a scripted flaky model.

promptfoo and Inspect are large, so their tests run only where they are on PATH.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.action.runner import play
from tests.action.test_action import push
from tests.helpers import ROOT, tool

PAGE = (ROOT / "docs/rechecks.md").read_text("utf-8")
JOBS = {
    name: job
    for block in re.findall(r"(?ms)^```yaml\n(.*?)^```", PAGE)
    for name, job in yaml.safe_load(block)["jobs"].items()
}

# Cases 0 to 3 break under BROKEN, and 4 is down on its first try. Cases from 24 on take turns.
MODEL = """
import os, pathlib

def answer(case):
    log = pathlib.Path(os.environ["CALLS"], str(case))
    with log.open("a") as file:
        file.write("x")
    calls, broken = log.stat().st_size, os.environ.get("BROKEN")
    if broken and case == 4 and calls == 4:
        raise RuntimeError("the provider is down")
    wrong = (broken and case < 4) or (case >= 24 and (case + calls) % 2)
    return "wrong" if wrong else "right"

def call_api(prompt, options, context):
    return {"output": answer(int(context["vars"]["case"]))}
"""
FILES = {
    "promptfoo": {
        "promptfooconfig.yaml": json.dumps(
            {
                "prompts": ["Question {{case}}"],
                "providers": ["file://model.py"],
                "defaultTest": {"assert": [{"type": "equals", "value": "right"}]},
                "tests": [{"vars": {"case": str(case)}} for case in range(30)],
            }
        )
    },
    "inspect": {
        "task.py": """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import solver
from model import answer

@solver
def scripted():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("scripted", answer(int(state.input_text[9:])))
        return state
    return solve

@task
def questions():
    samples = [Sample(f"Question {case}", target="right") for case in range(30)]
    return Task(samples, solver=scripted(), scorer=match(), model="mockllm/model")
"""
    },
    "pytest": {
        "conftest.py": re.search(r"(?ms)^```py\n(.*?)^```", PAGE)[1],
        "evals/test_questions.py": """
import pytest
from model import answer

@pytest.fixture
def output(case):
    return answer(case)

@pytest.mark.parametrize("case", range(30))
def test_question(case, output):
    assert output == "right"
""",
    },
}


@pytest.mark.parametrize("harness", JOBS)
def test_the_workflow_catches_what_one_run_misses(harness, github, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if harness != "pytest":
        tool("jq")
        if not shutil.which(harness):
            pytest.skip(f"{harness} is not on PATH")
    if harness == "promptfoo":  # where npx looks first
        Path("node_modules/.bin").mkdir(parents=True)
        Path("node_modules/.bin/promptfoo").symlink_to(shutil.which(harness))
        monkeypatch.setenv("PROMPTFOO_CONFIG_DIR", str(Path("state").absolute()))
        for switch in ("TELEMETRY", "UPDATE", "SHARING"):
            monkeypatch.setenv(f"PROMPTFOO_DISABLE_{switch}", "1")
    for name, text in ({"model.py": MODEL, "calls/.keep": ""} | FILES[harness]).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")
    monkeypatch.setenv("CALLS", str(Path("calls").absolute()))
    *_, step, ours = JOBS[harness]["steps"]

    def evaluate():
        shutil.rmtree("logs", ignore_errors=True)
        subprocess.run(["bash", "-e", "-c", step["run"]], check=True, capture_output=True)

    for run in (1, 2, 3):
        evaluate()
        github.parents[f"m{run}"] = [f"m{run - 1}"]
        inputs = dict(ours["with"])
        assert (
            push(github, inputs.pop("candidate"), f"m{run}", run, f"m{run - 1}", **inputs).code == 0
        )

    monkeypatch.setenv("BROKEN", "1")
    evaluate()
    github.pull["head"]["sha"], github.parents["merge-h1"] = "h1", ["m3", "h1"]
    once = play(github, {"candidate": ours["with"]["candidate"]}, sha="merge-h1", run=4)
    outcome = play(github, ours["with"], sha="merge-h1", run=5)
    assert (once.code, outcome.code) == (0, 1), outcome.log
    report = json.loads(Path(outcome.outputs["report"]).read_text("utf-8"))
    assert report["checks"][0]["outcomes"] == {
        "broke for good": 4,
        "fixed for good": 0,
        "flaky": 6,
        "unsettled": 0,
    }
    assert (report["rechecks"]["retried"], report["rechecks"]["recovered"]) == (1, 1)
    made = sum(log.stat().st_size for log in Path("calls").iterdir()) - 4 * 30
    assert made == report["rechecks"]["calls"] <= 30
    assert "passed main's last 3 runs" in outcome.summary
