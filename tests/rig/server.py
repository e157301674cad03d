"""A real Gitea on loopback, with Actions and its artifact service switched on."""

import base64
import os
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import urllib3

from tests.helpers import RIG

URL = "http://127.0.0.1:3917"
NOBODY = 65534
SETTINGS = f"""
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = 3917
ROOT_URL = {URL}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000
[security]
INSTALL_LOCK = true
[actions]
ENABLED = true
[cron.update_checker]
ENABLED = false
"""


def until(attempt, what, seconds=60):
    """Return the first true result. Gitea does much of its work in background queues."""
    deadline = time.monotonic() + seconds
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} seconds for {what}")
        time.sleep(0.1)
    return result


def git_login(token):
    """Return the git setting that signs requests in with a token."""
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return "http.extraHeader", f"Authorization: Basic {login}"


class User:
    def __init__(self, login, password):
        self.login, self._password = login, password
        self.token = self.new_token("all")

    def new_token(self, *scopes):
        response = urllib3.request(
            "POST",
            f"{URL}/api/v1/users/{self.login}/tokens",
            json={"name": secrets.token_hex(4), "scopes": scopes},
            headers=urllib3.make_headers(basic_auth=f"{self.login}:{self._password}"),
        )
        return response.json()["sha1"]

    def request(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        return urllib3.request(method, f"{URL}/api/v1{path}", json=body, headers=headers)

    def api(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.status < 300, (method, path, response.status, response.data)
        return response.json() if response.data else None

    def press(self, url):
        """Sign in to the web pages and press a button that the API does not have."""
        cookies = CookieJar()
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(cookies))

        def submit(address, **fields):
            fields |= {cookie.name: cookie.value for cookie in cookies if cookie.name == "_csrf"}
            with browser.open(address, urlencode(fields).encode()) as response:
                return response.read()

        submit(f"{URL}/user/login", user_name=self.login, password=self._password)
        submit(url)


@contextmanager
def running_gitea(home, logins):
    """Start Gitea with its files under `home`, and yield its users by login."""
    # Gitea will not run as root, and nobody may not be able to reach the checkout.
    data = home / "gitea"
    home.chmod(0o755)
    data.mkdir()
    (data / "app.ini").write_text(SETTINGS)
    for path in (data, data / "app.ini"):
        os.chown(path, NOBODY, NOBODY)
    program = shutil.copy(RIG / "bin/gitea", home / "gitea-server")
    gitea = [program, "-w", data, "-c", data / "app.ini"]
    as_nobody = {
        "user": NOBODY,
        "group": NOBODY,
        "cwd": data,
        "env": {"HOME": data, "PATH": "/usr/bin:/bin"},
        "stdout": subprocess.DEVNULL,
    }

    def sign_up(login):
        password = secrets.token_hex()
        account = [f"--username={login}", f"--email={login}@example.invalid"]
        account += [f"--password={password}", "--must-change-password=false"]
        subprocess.run([*gitea, "admin", "user", "create", *account], check=True, **as_nobody)
        return User(login, password)

    server = subprocess.Popen([*gitea, "web"], **as_nobody)
    try:
        patience = urllib3.Retry(120, backoff_factor=0.1, backoff_max=0.5)
        urllib3.request("GET", f"{URL}/api/healthz", retries=patience)
        yield {login: sign_up(login) for login in logins}
    finally:
        server.terminate()
        server.wait()
