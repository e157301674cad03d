"""A Gitea Actions runner: it takes real tasks, and has act run them on this host."""

import base64
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import urllib3

from tests.helpers import RIG, ROOT, git
from tests.rig.server import URL, git_login, until

STAND_INS = Path(__file__).with_name("actions")
# The artifact library takes any host but GitHub's and *.localhost for one without the service.
SERVER_URL = URL.replace("127.0.0.1", "gitea.localhost")
FROM_CONTEXT = ("actor", "api_url", "ref", "ref_name", "ref_type", "repository")
FROM_CONTEXT += ("repository_owner", "run_attempt", "run_id", "run_number")


class Job(NamedTuple):
    code: int
    log: str
    run: int


class Runner:
    def __init__(self, home, registration_token):
        self._home, self._headers = home, {}
        # Otherwise the action takes the host for GitHub, and uploads through upload-artifact.
        self.says_gitea = True
        self._action = home / "action"
        shutil.copytree(ROOT / "gate", self._action / "gate")
        for name in ("action.yml", "requirements.txt"):
            shutil.copy(ROOT / name, self._action)
        me = self._call("Register", name="rig", token=registration_token, labels=["ubuntu-latest"])
        self._headers = {f"x-runner-{key}": me["runner"][key] for key in ("uuid", "token")}

    def _call(self, method, **body):
        url = f"{URL}/api/actions/runner.v1.RunnerService/{method}"
        response = urllib3.request("POST", url, json=body, headers=self._headers)
        assert response.status == 200, (method, response.data)
        return response.json()

    def take(self):
        """Wait for the oldest queued task. Its run is in progress until it is reported."""
        return until(lambda: self._call("FetchTask").get("task"), "a queued task")

    def report(self, task, code):
        """End a task, and with it the task's token."""
        result = "RESULT_FAILURE" if code else "RESULT_SUCCESS"
        self._call("UpdateTask", state={"id": task["id"], "result": result})

    def run(self, task, token=None):
        """Run a task and report it. A `token` takes the place of the job's own."""
        context = task["context"]
        workflow = base64.b64decode(task["workflowPayload"]).decode()  # cut down to this job
        secrets = task["secrets"] | {"GITHUB_TOKEN": token or context["token"]}
        with tempfile.TemporaryDirectory(dir=self._home) as name:
            folder = Path(name)
            (folder / "event.json").write_text(json.dumps(context["event"]))
            (folder / context["workflow"]).write_text(workflow)
            _check_out(context, folder / "checkout")
            command = [RIG / "bin/act", context["event_name"], "--eventpath", folder / "event.json"]
            command += ["--workflows", folder / context["workflow"], "--actor", context["actor"]]
            command += ["--platform=ubuntu-latest=-self-hosted", "--use-gitignore=false"]
            command += ["--action-offline-mode", "--no-cache-server"]
            command += ["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"]
            command += [f"--secret={key}={value}" for key, value in secrets.items()]
            command += [f"--env={key}={value}" for key, value in _variables(context).items()]
            command += ["--env=GITEA_ACTIONS=true"] * self.says_gitea
            command += [f"--local-repository={use}={path}" for use, path in self._local(workflow)]
            path = f"/usr/bin:/bin:{Path(shutil.which('node')).parent}"
            done = subprocess.run(
                command,
                cwd=folder / "checkout",
                env={"HOME": folder, "PATH": path, "ACT_DISABLE_VERSION_CHECK": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=300,
            )
        self.report(task, done.returncode)
        return Job(done.returncode, done.stdout, int(context["run_id"]))

    def _local(self, workflow):
        """Yield a folder for each action that act would otherwise fetch from github.com."""
        yield "OWNER/paired-gate@main", self._action
        text = workflow + (self._action / "action.yml").read_text()
        for use in re.finditer(r"actions/([\w-]+)@[\w.]+", text):
            if (STAND_INS / use[1]).exists():
                yield use[0], STAND_INS / use[1]


def _check_out(context, folder):
    """Fetch the task's commit alone, as actions/checkout does. act copies it into the job."""
    git("init", "-q", "-b", "main", folder)
    git("-C", folder, "remote", "add", "origin", f"{URL}/{context['repository']}")
    git("-C", folder, "config", *git_login(context["token"]))
    # act copies no empty folder, and git knows no repository without refs/.
    refspec = f"{context['sha']}:refs/remotes/origin/{context['ref_name']}"
    git("-C", folder, "fetch", "-q", "--depth=1", "origin", refspec)
    git("-C", folder, "checkout", "-q", "--detach", context["sha"])


def _variables(context):
    return {f"GITHUB_{key.upper()}": context[key] for key in FROM_CONTEXT} | {
        "SHA_REF": context["sha"],  # act's name for GITHUB_SHA
        "GITHUB_SERVER_URL": SERVER_URL,
        "GITHUB_GRAPHQL_URL": f"{URL}/api/graphql",  # or act would name GitHub's
        "ACTIONS_RESULTS_URL": URL,
        "ACTIONS_RUNTIME_TOKEN": context["gitea_runtime_token"],
        "PIP_NO_INDEX": 1,
        "PIP_FIND_LINKS": RIG / "wheels",
        "RIG_PYTHON": sys.executable,
        "RIG_TOOLKIT": RIG / "npm/node_modules/@actions",
    }
