import shutil
import subprocess
import sys

import pytest

from tests.helpers import RIG, ROOT, tool


@pytest.mark.parametrize("name", ["committed", "stored", "stored_by_upload_artifact"])
def test_the_real_action_on_a_real_pull_request(name):
    if not all((RIG / part).exists() for part in ("bin/act", "bin/gitea", "wheels")):
        pytest.skip("act, Gitea and the wheels are not in .rig; .ci/run installs them on Linux")
    if not (RIG / "npm/node_modules/@actions/artifact").exists():
        pytest.skip("@actions/artifact is not in .rig; .ci/run installs it where there is npm")
    if not shutil.which("node"):
        pytest.skip("node, which uploads the artifacts, is not on PATH")
    isolated = [tool("unshare"), "--net"]
    if subprocess.run([*isolated, tool("ip"), "link"], capture_output=True).returncode:
        pytest.skip("the rig needs root, to run in a network namespace of its own")
    story = [*isolated, sys.executable, "-m", "tests.rig.story", name]
    done = subprocess.run(story, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr


def test_the_workflows_and_the_action_are_clean():
    workflows = list((ROOT / ".github/workflows").iterdir())
    for command in (
        [tool("actionlint"), *workflows],
        [tool("zizmor"), "--offline", "action.yml", *workflows],
    ):
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
