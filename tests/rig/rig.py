"""A repository on a real Gitea, whose jobs run the real action.yml under act.

Run it only where there is nothing but loopback: act looks for an outward route as it starts.
"""

import io
import socket
import subprocess
import tempfile
import zipfile
from contextlib import chdir, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from tests.helpers import commit, git
from tests.rig.runner import Runner
from tests.rig.server import URL, git_login, running_gitea, until

REPOSITORY = "owner/app"


class Rig:
    """The current folder is the owner's clone. A run is named by its id."""

    def __init__(self, home, users, private):
        self.users = users
        settings = {"name": "app", "default_branch": "main", "private": private}
        users["owner"].api("POST", "/user/repos", settings)
        self.api("PUT", "/collaborators/writer", {"permission": "write"})
        self.api("PUT", "/collaborators/reader", {"permission": "read"})
        self.runner = Runner(home, self.api("POST", "/actions/runners/registration-token")["token"])
        git("init", "-q", "-b", "main")
        git("remote", "add", "origin", f"{URL}/{REPOSITORY}")
        git("config", *git_login(users["owner"].token))

    def api(self, method, path, body=None, by="owner"):
        """Call a path below the repository."""
        return self.users[by].api(method, f"/repos/{REPOSITORY}{path}", body)

    def push(self, branch, files=None):
        """Write `files`, commit the work tree on top of HEAD, and push that as `branch`."""
        for name, text in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        git("checkout", "-qB", branch)
        sha = commit()
        _quietly("push", "origin", branch)
        # A pull request that is opened before Gitea has digested the push would get two runs.
        until(lambda: sha in str(self.api("GET", "/activities/feeds")), f"the push to {branch}")
        return sha

    def pull_request(self, branch, files=None):
        """Push, and return the branch's pull request into main, which is opened if need be."""
        sha = self.push(branch, files)

        def current():
            found = [pull for pull in self.api("GET", "/pulls") if pull["head"]["ref"] == branch]
            new = {"title": branch, "head": branch, "base": "main"}
            pull = found[0] if found else self.api("POST", "/pulls", new)
            return pull["head"]["sha"] == sha and pull

        return until(current, f"the pull request for {branch}")

    def merge(self, pull, style="merge"):
        """Merge, squash or rebase. Move the clone to main's new commit, and return it."""
        path = f"/repos/{REPOSITORY}/pulls/{pull['number']}/merge"
        # Gitea answers 405 while it is still checking for conflicts.
        until(lambda: self.users["owner"].request("POST", path, {"Do": style}).status == 200, path)
        _quietly("fetch", "origin", "main")
        git("checkout", "-qB", "main", "FETCH_HEAD")
        return git("rev-parse", "HEAD")

    def comment(self, pull, body, by="owner"):
        return self.api("POST", f"/issues/{pull['number']}/comments", {"body": body}, by)

    def comments(self, pull):
        return [each["body"] for each in self.api("GET", f"/issues/{pull['number']}/comments")]

    def run_next(self, token=None):
        """Run the oldest queued job. Jobs wait for this, or for a newer push to cancel them."""
        return self.runner.run(self.runner.take(), token)

    def queued(self, sha):
        """Wait until a run for this commit is in the queue, and return it."""
        path = f"/actions/runs?status=queued&head_sha={sha}"
        return until(lambda: self.api("GET", path)["workflow_runs"], f"a run of {sha}")[0]["id"]

    def state(self, run):
        """Return the run's conclusion, or its status while it has none."""
        found = self.api("GET", f"/actions/runs/{run}")
        return found.get("conclusion") or found["status"]

    def cancel(self, run):
        self._press(run, "cancel")

    def rerun(self, run):
        """Queue the next attempt of a run that has ended."""
        self._press(run, "rerun")

    def _press(self, run, button):
        self.users["owner"].press(f"{self.api('GET', f'/actions/runs/{run}')['html_url']}/{button}")

    def artifacts(self, name=""):
        return self.api("GET", f"/actions/artifacts?{urlencode({'name': name})}")["artifacts"]

    def unpack(self, artifact):
        """Return an artifact's files, as bytes by name."""
        path = f"/repos/{REPOSITORY}/actions/artifacts/{artifact['id']}/zip"
        with zipfile.ZipFile(io.BytesIO(self.users["owner"].request("GET", path).data)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}


def _quietly(*arguments):
    done = subprocess.run(["git", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@contextmanager
def running_rig(private=False):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "clone").mkdir()
        logins = ("owner", "writer", "reader", "stranger")
        with running_gitea(home, logins) as users, chdir(home / "clone"):
            yield Rig(home, users, private)
