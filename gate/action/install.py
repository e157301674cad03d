"""Make the action's private environment. Run by path, with the standard library alone."""

import hashlib
import os
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

# These say where packages come from. The job's other settings, such as PIP_USER or PIP_CONSTRAINT,
# are about its own packages.
_FETCHING = (
    "INDEX_URL EXTRA_INDEX_URL NO_INDEX FIND_LINKS TRUSTED_HOST CERT CLIENT_CERT PROXY TIMEOUT "
    "DEFAULT_TIMEOUT RETRIES CACHE_DIR NO_CACHE_DIR CONFIG_FILE KEYRING_PROVIDER"
)


def stop(message: str) -> NoReturn:
    print(f"::error title=Paired Gate::{message}")
    sys.exit(2)


def pip_environment(home: Path) -> "dict[str, str]":
    kept = {f"PIP_{name}" for name in _FETCHING.split()}
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in kept or not name.upper().startswith(("PIP_", "PYTHON"))
    }
    extra = Path(environment.get("NODE_EXTRA_CA_CERTS", ""))
    if extra.is_file() and not environment.keys() & {"PIP_CERT", "REQUESTS_CA_BUNDLE"}:
        from pip._vendor import certifi  # PIP_CERT replaces pip's own bundle, so extend that

        bundle = home / "certificates.pem"
        bundle.write_bytes(Path(certifi.where()).read_bytes() + b"\n" + extra.read_bytes())
        environment["PIP_CERT"] = str(bundle)
    return environment | {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}  # whatever pip.conf says


def main() -> None:
    if sys.version_info < (3, 11) or not find_spec("pip"):
        stop("the `python` input must name Python 3.11 or later, with pip")
    root = Path(__file__).resolve().parents[2]
    lock = root / "requirements.txt"
    key = hashlib.sha256(lock.read_bytes() + f"{root} {sys.executable}".encode()).hexdigest()
    home = Path(os.environ["RUNNER_TEMP"]) / f"paired-gate-env-{key[:12]}"
    windows = os.name == "nt"
    python = home / ("Scripts/python.exe" if windows else "bin/python")
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    link = home / ("Lib" if windows else f"lib/{version}") / "site-packages/paired-gate.pth"
    if not link.exists():  # a job may hold several gates
        # Borrowing the outer pip and compiling only what is imported saves most of the time.
        venv.create(home, symlinks=not windows, clear=True)
        pip = [sys.executable, "-I", "-m", "pip", "--python", str(python), "install", "--quiet"]
        options = ["--no-compile", "--no-deps", "--require-hashes", "--only-binary=:all:"]
        command = [*pip, *options, "--disable-pip-version-check", "-r", str(lock)]
        if subprocess.run(command, env=pip_environment(home)).returncode:
            stop("pip could not install the dependencies; see above")
        link.write_text(f"import sys; sys.path.append({str(root)!a})\n", "ascii")
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"python={python.as_posix()}\n")
        outputs.write(f"libraries={os.environ.get('LD_LIBRARY_PATH', '')}\n")


if __name__ == "__main__":
    main()
