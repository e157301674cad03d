"""Speaking to the Actions runner: outputs, the job summary and annotations."""

import os
from collections.abc import Mapping
from pathlib import Path

from gate.text import defuse


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8", newline="\n") as file:
            file.write(text)


def write_outputs(outputs: Mapping[str, object]) -> None:
    """Write values of the gate's own making: never users' text, which could hold a newline."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def write_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def annotate(level: str, message: str) -> None:
    escaped = defuse(message).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=Paired Gate::{escaped}", flush=True)
