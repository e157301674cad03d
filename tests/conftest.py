import os

import pytest
from hypothesis import HealthCheck, settings

from gate.cli.main import main
from tests.github import description
from tests.github.fake import FakeGitHub

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Keep a real workflow's token, proxy and gate.yaml away from every test."""
    for name in list(os.environ):
        if name.startswith(
            ("GITHUB_", "GATE_", "RUNNER_", "GH_", "GITEA_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    """Run the command in this process, and return its exit code, output and errors."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def github():
    with FakeGitHub() as server:
        yield server
    if description.PATH.exists():
        for exchange in server.exchanges:
            description.check(exchange)
