"""Time the action's cold set-up against venv plus pip, on the same pinned packages.

python -m benchmarks.action_setup
"""

import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import print_header, print_row, race

ROOT = Path(__file__).parent.parent
# Each ends with a first comparison, which pays for whatever was left uncompiled.
SCRIPTS = {
    "The action": '{python} -I gate/action/install.py && "$RUNNER_TEMP"/*/bin/python -Im gate demo',
    "venv and pip": (
        '{python} -m venv "$RUNNER_TEMP/v" && "$RUNNER_TEMP/v/bin/pip" install -r requirements.txt'
        ' && "$RUNNER_TEMP/v/bin/python" -m gate demo'
    ),
}


def main():
    with tempfile.TemporaryDirectory() as folder:
        cold = f"export RUNNER_TEMP=$(mktemp -d -p {shlex.quote(folder)}); "
        commands = {
            name: [
                "bash",
                "-c",
                cold + script.format(python=shlex.quote(sys.executable)) + " || exit 2",
            ]
            for name, script in SCRIPTS.items()
        }
        environment = {"GITHUB_OUTPUT": f"{folder}/outputs", "PIP_NO_CACHE_DIR": "1"}
        print_header("Set-up", "Seconds")
        for name, timing in race(commands, 3, ROOT, environment).items():
            print_row(name, f"{timing.seconds:.1f}")


if __name__ == "__main__":
    main()
