"""Make the action's private environment. Run by path, with the standard library alone."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path


def main() -> None:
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
        if subprocess.run([*pip, *options, "--disable-pip-version-check", "-r", lock]).returncode:
            print("::error title=Paired Gate::pip could not install the dependencies; see above")
            sys.exit(2)
        link.write_text(f"import sys; sys.path.append({str(root)!a})\n", "ascii")
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"python={python.as_posix()}\n")


if __name__ == "__main__":
    main()
