"""Starting where the runner is not one of GitHub's own."""

import base64
import os
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from gate.action.install import pip_environment
from gate.github.client import ApiError, Client
from tests.action.runner import ACTION
from tests.github.fake import TOKEN
from tests.helpers import tool


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for Python is a shell script")
@pytest.mark.parametrize(
    ("variable", "jobs", "expected"),
    [("PYTHON", "", "{}/lib"), ("PYTHON", "/own", "{}/lib:/own"), ("OWN_PYTHON", "/own", "/own")],
)
def test_setup_python_s_interpreter_is_given_its_library(variable, jobs, expected):
    python = Path("tool cache/bin/python").absolute()
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nprintf %s "$LD_LIBRARY_PATH"')
    python.chmod(0o755)
    setup, install = ACTION["runs"]["steps"][:2]
    environment = {"LD_LIBRARY_PATH": jobs, variable: str(python)}
    found = subprocess.check_output([shutil.which("bash"), "-ec", install["run"]], env=environment)
    assert found.decode() == expected.format(python.parent.parent)
    assert setup["if"] == "inputs.python == ''"


def test_pip_keeps_only_where_to_fetch_from(monkeypatch):
    for name in ("PIP_INDEX_URL", "PIP_TARGET", "PIP_USER", "PIP_CONSTRAINT", "PYTHONPATH"):
        monkeypatch.setenv(name, "theirs")
    for name in ("PIP_CERT", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    Path("extra.pem").write_text("the runner's own")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", "extra.pem")
    environment = pip_environment(Path())
    assert [name for name, value in environment.items() if value == "theirs"] == ["PIP_INDEX_URL"]
    bundle = Path(environment["PIP_CERT"]).read_text("utf-8")
    assert ("BEGIN CERTIFICATE" in bundle, bundle.endswith("the runner's own")) == (True, True)


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_proxy_gets_its_credentials_and_each_host_its_own_route(github, monkeypatch, scheme):
    seen = []

    def relay(method, target, headers, body):
        seen.append((target, headers.get("Proxy-Authorization"), headers.get("Authorization")))
        return 200, b"packed", {}

    github.servers.append(proxy := github.serve(relay))
    monkeypatch.setenv("http_proxy", f"{scheme}me:p%40ss@127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("no_proxy", github.url.removeprefix("http://"))
    client = Client(github.url, "acme/app", {"GITHUB_TOKEN": TOKEN})
    assert client.download("/actions/artifacts/1/zip", 99) == b"packed"
    login = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert seen == [(f"{github.storage_url}/1?signature=secret", login, None)]


def test_the_runner_s_extra_certificates_are_trusted(github):
    command = [
        tool("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
    ]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "own.pem"]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("own.pem", "key.pem")
    github.servers.append(server := github.serve(lambda *_: (200, {"id": 1}, {}), context))
    url = f"https://127.0.0.1:{server.server_port}"
    assert Client(url, "acme/app", {"NODE_EXTRA_CA_CERTS": "own.pem"}).get("") == {"id": 1}
    with pytest.raises(ApiError, match="SSLError"):
        Client(url, "acme/app", {}).get("")
