"""The docs' commands, examples, workflows and tables are run or compared with the product."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

import gate
from gate.settings.assumptions import Assumptions
from gate.settings.definition import settings_of
from gate.settings.policy import CheckPolicy, Policy
from tests.action.runner import ACTION
from tests.helpers import ROOT, pair, tool, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = rf"(?ms)^```{language}\n(.*?)^```"
    return [block for page in PAGES for block in re.findall(pattern, page.read_text("utf-8"))]


@pytest.fixture(autouse=True)
def _results():
    before, after = pair(
        100,
        8,
        4,
        topic=lambda case: ["refunds", "billing"][case % 2],
        conversation=lambda case: case // 3,
        tags=lambda case: ["safety"] * (case > 90),
        latency=lambda case: 1 + case % 7,
    )
    for name, run in (("old", before), ("new", after), ("rerun", after)):
        write(f"{name}.jsonl", run)


@pytest.mark.parametrize("line", [line for block in blocks("sh") for line in block.splitlines()])
def test_commands(line, command):
    program, *arguments = shlex.split(line, comments=True)
    code, _, errors = command(*arguments)
    assert (program, code != 2, errors) == ("gate", True, "")


@pytest.mark.parametrize("source", blocks("python"))
def test_python_examples(source):
    names = {"evaluate": lambda case_id: 1}
    exec(source, names)
    assert names["gate"] is gate


@pytest.mark.parametrize("source", [each for each in blocks("yaml") if "jobs:" not in each])
def test_policies(source):
    Path("gate.yaml").write_text(source, "utf-8")
    assert gate.compare("old.jsonl", "new.jsonl").verdict == "pass"


@pytest.mark.parametrize("source", [each for each in blocks("yaml") if "jobs:" in each])
def test_workflows(source):
    steps = [step for job in yaml.safe_load(source)["jobs"].values() for step in job["steps"]]
    (ours,) = [step for step in steps if "paired-gate" in step.get("uses", "")]
    assert set(ours.get("with", ())) <= set(ACTION["inputs"])
    done = subprocess.run([tool("actionlint"), "-"], input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def assert_current(page, name, text):
    """Set UPDATE_EXPECTED=1 to write it into the page."""
    path, region = ROOT / page, rf"(?s)(?<=<!-- {name} -->\n).*(?=<!-- /{name} -->)"
    if os.environ.get("UPDATE_EXPECTED"):
        path.write_text(re.sub(region, lambda _: text, path.read_text("utf-8")), "utf-8")
    assert re.search(region, path.read_text("utf-8"))[0] == text


def test_the_readme_shows_a_real_report(command):
    top, _, cases, table, _, calls, *_ = command("demo")[1].split("\n\n")
    top = "\n\n".join([top.splitlines()[0], "\n".join(cases.splitlines()[:6]), table, calls])
    assert_current("README.md", "demo", f"```text\n{top}\n```\n")


@pytest.mark.parametrize(
    ("name", "kind"), [("settings", Policy), ("checks", CheckPolicy), ("plan", Assumptions)]
)
def test_the_reference_lists_every_setting(name, kind):
    lines = ["| Setting | Meaning |", "|---|---|"]
    for key, setting in settings_of(kind).items():
        where = (
            ""
            if setting.in_action
            else " Not an action input."
            if setting.typed
            else " Not a flag or an action input."
        )
        lines.append(f"| `{key}` | {setting.help}.{' Repeatable.' * setting.many}{where} |")
    assert_current("docs/reference.md", name, "\n".join(lines) + "\n")


def test_the_reference_names_every_json_key():
    report, page = gate.compare(*pair(9)).to_dict(), (ROOT / "docs/reference.md").read_text("utf-8")
    keys = [*report, *report["checks"][0], *report["checks"][0]["cases"]]
    assert [key for key in keys if f"`{key}`" not in page] == ["schema"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = (page.parent / name if name else page).read_text("utf-8")
        headings = [each.lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", target)]
        assert not anchor or anchor in headings
