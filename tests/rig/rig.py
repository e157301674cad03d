"""The real action.yml under act, commenting on a real Gitea pull request.

Run it only where there is nothing but loopback: act looks for an outward route as it starts.
"""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import urllib3
import yaml

from tests.action.runner import ACTION
from tests.helpers import RIG, ROOT, commit, git

URL = "http://127.0.0.1:3917"
NOBODY = 65534
GITEA_SETTINGS = f"""
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = 3917
ROOT_URL = {URL}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
# Stand-ins for the two actions that act would fetch from github.com.
STUBS = {
    "setup-python": 'echo "python-path=$RIG_PYTHON" >> "$GITHUB_OUTPUT"',
    "upload-artifact": 'cp -r "$INPUT_PATH" "$RIG_ARTIFACTS/$INPUT_NAME"',
}


class Rig:
    def __init__(self, home, tokens):
        self.home, self.tokens, self.runs = home, tokens, 0
        self.workspace, self.artifacts = home / "workspace", home / "artifacts"
        self.artifacts.mkdir()
        for name in ("action.yml", "requirements.txt", "gate"):
            (home / "action").mkdir(exist_ok=True)
            (shutil.copytree if name == "gate" else shutil.copy)(
                ROOT / name, home / "action" / name
            )
        self.local = {"OWNER/paired-gate@main": home / "action"}
        for step in (step for step in ACTION["runs"]["steps"] if "uses" in step):
            name = step["uses"].split("/")[1].split("@")[0]
            stub = {
                "name": name,
                "inputs": {key: {"description": key} for key in step["with"]},
                "outputs": {"python-path": {"value": "${{ steps.stub.outputs.python-path }}"}},
                "runs": {
                    "using": "composite",
                    "steps": [{"id": "stub", "shell": "bash", "run": STUBS[name]}],
                },
            }
            self.local[step["uses"]] = home / name
            (home / name).mkdir(exist_ok=True)
            (home / name / "action.yml").write_text(yaml.safe_dump(stub))
        self.api("/user/repos", {"name": "app", "default_branch": "main"})
        git("init", "-q", "-b", "main", str(self.workspace))
        os.chdir(self.workspace)

    def api(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.tokens['all']}"}
        response = urllib3.request(
            "POST" if body else "GET", f"{URL}/api/v1{path}", json=body, headers=headers
        )
        assert response.status < 300, response.data
        return response.json()

    def push(self, branch):
        git("checkout", "-qB", branch)
        sha = commit()
        login = base64.b64encode(f"ci:{self.tokens['all']}".encode()).decode()
        git(
            "-c",
            f"http.extraHeader=Authorization: Basic {login}",
            "push",
            "-q",
            f"{URL}/ci/app.git",
            branch,
        )
        return sha

    def pull_request(self, branch):
        """Push the work tree, and return the branch's pull request once Gitea has caught up."""
        sha = self.push(branch)
        for _ in range(100):
            with suppress(AssertionError):
                found = [p for p in self.api("/repos/ci/app/pulls") if p["head"]["ref"] == branch]
                pull = (
                    found[0]
                    if found
                    else self.api(
                        "/repos/ci/app/pulls", {"title": branch, "head": branch, "base": "main"}
                    )
                )
                if pull["head"]["sha"] == sha:
                    return pull
            time.sleep(0.2)
        raise TimeoutError("Gitea did not show the push")

    def act(self, pull, scope="all", path="/usr/bin:/bin"):
        self.runs += 1
        event = self.home / "event.json"
        event.write_text(
            json.dumps(
                {"number": pull["number"], "pull_request": pull, "repository": pull["base"]["repo"]}
            )
        )
        runner = {
            "GITHUB_REPOSITORY": "ci/app",
            "GITHUB_SERVER_URL": URL,
            "GITHUB_API_URL": f"{URL}/api/v1",
            "GITHUB_GRAPHQL_URL": f"{URL}/api/graphql",
            "GITHUB_RUN_ID": self.runs,
            "PIP_NO_INDEX": 1,
            "PIP_FIND_LINKS": RIG / "wheels",
            "RIG_PYTHON": sys.executable,
            "RIG_ARTIFACTS": self.artifacts,
        }
        command = [RIG / "bin/act", "pull_request", "-e", event, "-P", "ubuntu-latest=-self-hosted"]
        command += [
            "--action-offline-mode",
            "--no-cache-server",
            "-s",
            f"GITHUB_TOKEN={self.tokens[scope]}",
        ]
        command += ["--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]
        command += [f"--env={name}={value}" for name, value in runner.items()]
        command += [f"--local-repository={name}={folder}" for name, folder in self.local.items()]
        environment = {"HOME": self.home, "PATH": path, "ACT_DISABLE_VERSION_CHECK": "1"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        return done.returncode, done.stdout + done.stderr

    def comments(self, pull):
        return [
            each["body"] for each in self.api(f"/repos/ci/app/issues/{pull['number']}/comments")
        ]


@contextmanager
def running_rig():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        # Gitea will not run as root, and nobody may not be able to reach the checkout.
        home, data = Path(folder), Path(folder, "gitea")
        home.chmod(0o755)
        data.mkdir()
        (data / "app.ini").write_text(GITEA_SETTINGS)
        for path in (data, data / "app.ini"):
            os.chown(path, NOBODY, NOBODY)
        gitea = [
            shutil.copy(RIG / "bin/gitea", home / "gitea-server"),
            "-w",
            data,
            "-c",
            data / "app.ini",
        ]
        as_nobody = {
            "user": NOBODY,
            "group": NOBODY,
            "cwd": data,
            "env": {"HOME": data, "PATH": "/usr/bin:/bin"},
        }
        server = subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **as_nobody)
        try:
            urllib3.request(
                "GET",
                f"{URL}/api/healthz",
                retries=urllib3.Retry(120, backoff_factor=0.1, backoff_max=0.5),
            )

            def admin(*arguments):
                return subprocess.check_output(
                    [*gitea, "admin", "user", *arguments, "--username=ci"], text=True, **as_nobody
                ).strip()

            admin(
                "create",
                "--email=ci@example.invalid",
                "--random-password",
                "--must-change-password=false",
            )
            scopes = {"all": "all", "read": "read:issue,read:repository"}
            yield Rig(
                home,
                {
                    name: admin(
                        "generate-access-token",
                        "--raw",
                        f"--token-name={name}",
                        f"--scopes={scope}",
                    )
                    for name, scope in scopes.items()
                },
            )
        finally:
            server.terminate()
            server.wait()
