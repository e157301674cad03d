"""Stored baselines on a laptop: the clone's repository, a token for it, and a cache."""

import re
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from gate.baselines.git import Git
from gate.baselines.stored import Stored
from gate.errors import GateError
from gate.github.client import Client
from gate.text import quoted

_GITHUB = "https://api.github.com"
# https://user@host:port/owner/name.git, ssh://git@host/owner/name and git@host:owner/name.git
_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?([^/:]+)[:/](?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_MOST_CACHED = 20
_STAND_IN_SECONDS = 600  # an older commit's baseline holds only until the base gets its own


def origin_of(git: Git, environment: Mapping[str, str]) -> tuple[str, str]:
    """Return the API's URL and the repository's name. A remote never chooses where a token goes."""
    remote = _REMOTE.fullmatch(git.text("config", "remote.origin.url"))
    api_url = environment.get("GITHUB_API_URL", "").rstrip("/")
    if repository := environment.get("GITHUB_REPOSITORY"):
        return api_url or _GITHUB, repository
    if not remote:
        fix = (
            "run it in a clone whose `origin` is on GitHub, or set GITHUB_REPOSITORY to OWNER/NAME"
        )
        raise GateError("stored:", "the repository is not known", fix)
    if not api_url and not re.fullmatch(r"((ssh|www)\.)?github\.com(-.+)?", remote[1].lower()):
        fix = f"set GITHUB_API_URL to its API, such as {_GITHUB} or https://HOST/api/v1"
        raise GateError("stored:", f"`origin` is on {quoted(remote[1])}, not on github.com", fix)
    return api_url or _GITHUB, remote[2]


def token_for(api_url: str, environment: Mapping[str, str]) -> str:
    if token := environment.get("GITHUB_TOKEN") or environment.get("GH_TOKEN"):
        return token
    host = urlsplit(api_url).netloc.removeprefix("api.")
    with suppress(OSError, subprocess.SubprocessError):
        command = ["gh", "auth", "token", "--hostname", host]
        done = subprocess.run(command, input=b"", capture_output=True, env=environment, timeout=30)
        if done.returncode == 0 and done.stdout.strip():
            return done.stdout.decode().strip()
    raise GateError("stored:", "needs a token", "set GITHUB_TOKEN, or run `gh auth login`")


def connect(
    api_url: str, repository: str, environment: Mapping[str, str], patience: float
) -> Client:
    token = token_for(api_url, environment)
    return Client(api_url, repository, {**environment, "GATE_TOKEN": token}, patience)


def cached(
    key: tuple[str, ...], environment: Mapping[str, str], fetch: Callable[[], Stored]
) -> Stored:
    """Return what was fetched for this key before, or fetch it. A failing cache costs only time."""
    home = environment.get("XDG_CACHE_HOME") or Path(
        environment.get("HOME") or Path.home(), ".cache"
    )
    folder = Path(home, "paired-gate")
    file = folder / sha256(repr(key).encode()).hexdigest()[:32]
    with suppress(OSError, msgspec.DecodeError):
        stored = msgspec.msgpack.decode(file.read_bytes(), type=Stored)
        if not stored.behind or time.time() - file.stat().st_mtime < _STAND_IN_SECONDS:
            return stored
    stored = fetch()
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(msgspec.msgpack.encode(stored))  # one that is cut short does not decode
        for old in sorted(folder.iterdir(), key=lambda each: each.stat().st_mtime)[:-_MOST_CACHED]:
            old.unlink()
    return stored
