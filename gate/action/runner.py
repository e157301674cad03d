"""Speaking with the Actions runner: inputs, outputs, the job summary and annotations."""

from collections.abc import Mapping
from pathlib import Path

from gate.settings.definition import Given, settings_of, variable_of
from gate.settings.load import salvage_policy
from gate.settings.policy import Policy
from gate.text import defuse, printable


def given_inputs(environment: Mapping[str, str]) -> list[Given]:
    given = []
    for name, setting in settings_of(Policy).items():
        text = environment.get(variable_of(name), "").strip()
        if text and setting.in_action:
            lines = [line for line in text.splitlines() if line.strip()]
            given.append(Given(name, lines if setting.many else text, f"input {name}"))
    return given


def comment_policy(environment: Mapping[str, str]) -> Policy:
    """Return enough of a policy to report that the real one is faulty."""
    return salvage_policy(given_inputs(environment), ("comment", "comment-id"))


def append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", newline="\n") as file:
            file.write(text)


def write_outputs(path: str | None, outputs: Mapping[str, object]) -> None:
    """Write values of the gate's own making: never users' text, which could hold a newline."""
    append(path, "".join(f"{name}={value}\n" for name, value in outputs.items()))


def log(line: str) -> None:
    print(defuse(printable(line)), flush=True)


def annotate(level: str, message: str) -> None:
    escaped = defuse(message).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=Paired Gate::{escaped}", flush=True)
