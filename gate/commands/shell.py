"""Running the user's recheck command. Cases reach it in a file, never on its command line."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from gate.baselines import Sources
from gate.errors import GateError
from gate.model.cells import as_text
from gate.model.run import Run
from gate.sequential.answers import Request
from gate.settings.definition import settings_of, variable_of
from gate.settings.policy import Policy

_LONGEST_LINE = 2**16


def run_cases(command: str, request: Request, seconds: float, sources: Sources) -> Run:
    with tempfile.TemporaryDirectory(prefix="gate-", ignore_cleanup_errors=True) as scratch:
        cases, results = Path(scratch, "cases.jsonl"), Path(scratch, "results")
        cases.write_bytes(msgspec.json.Encoder(enc_hook=as_text).encode_lines(request.described()))
        results.mkdir()
        environment = _without_ours(sources.environment)
        environment |= {"GATE_CASES": str(cases), "GATE_RESULTS": str(results)}
        try:
            code = _execute(command, environment, seconds, sources.say)
        except subprocess.TimeoutExpired:
            finding = f"the command took over {seconds:g} seconds"
            raise GateError(request.name, finding, "raise `recheck-timeout`") from None
        except (OSError, ValueError) as error:
            raise GateError(request.name, f"could not start ({error})", "check `recheck`") from None
        if code:
            fix = f"if that only means that some cases failed, add `|| test $? = {code}`"
            raise GateError(request.name, f"the command exited with {code}", fix)
        try:
            return sources.load_again(results, request.name)
        except GateError as error:
            place = error.place.replace(str(results), "$GATE_RESULTS")
            finding = error.finding.replace(str(results), "$GATE_RESULTS")
            raise GateError(f"{request.name}, {place}", finding, error.fix) from None


def _without_ours(environment: Mapping[str, str]) -> dict[str, str]:
    """Leave out the action's token under any name, its inputs, and the file of its outputs."""
    ours = {*map(variable_of, settings_of(Policy)), "GATE_PYTHON", "GITHUB_TOKEN", "GITHUB_OUTPUT"}
    ours.add("ACTIONS_RUNTIME_TOKEN")  # Gitea's, with which a command could store a baseline
    token = environment.get("GATE_TOKEN")
    return {k: v for k, v in environment.items() if k not in ours and not (token and token in v)}


def _execute(
    command: str, environment: dict[str, str], seconds: float, say: Callable[[str], None]
) -> int:
    """Run a command as a workflow's step would, and leave none of its processes behind."""
    process = subprocess.Popen(
        [shutil.which("bash") or "sh", "-e", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        start_new_session=True,
    )

    def relay() -> None:
        assert process.stdout
        with process.stdout as output:
            while line := output.readline(_LONGEST_LINE):
                say(line.decode(errors="replace").rstrip("\r\n"))

    reader = threading.Thread(target=relay, daemon=True)
    reader.start()
    try:
        return process.wait(seconds)
    finally:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        process.wait()
        reader.join(1)
