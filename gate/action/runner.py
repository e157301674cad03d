"""Speaking with the Actions runner: inputs, outputs, the job summary and annotations."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from gate.errors import GateError
from gate.github.comment import Posting
from gate.model.cells import as_text
from gate.model.vocabulary import words
from gate.settings import parsers
from gate.settings.definition import Given, settings_of, variable_of
from gate.settings.load import salvage_policy
from gate.settings.policy import Policy
from gate.text import defuse, printable, quoted

HANDOVER_FILE = "handover.json"
_ABOUT_RUNNERS = {"os", "runner", "python", "node"}  # keys that a lone job has by habit
T = TypeVar("T")


class Handover(Struct, frozen=True):
    """What `judge` leaves for `finish`."""

    posting: Posting | None
    notice: str | None  # why there is no posting
    report_artifact: str
    baseline_artifact: str  # "" if this run stores none
    is_merged: bool


def store_input(environment: Mapping[str, str]) -> str:
    return _own_input(environment, "store", parsers.one_of("auto", "always", "never")) or "auto"


def retention_input(environment: Mapping[str, str]) -> int | None:
    return _own_input(environment, "retention-days", parsers.whole(0, 400))


def _own_input(environment: Mapping[str, str], name: str, parse: Callable[[str], T]) -> T | None:
    text = environment.get(variable_of(name), "").strip()
    try:
        return parse(text) if text else None
    except ValueError as error:
        raise GateError(f"input {name}", f"{name} is {quoted(text)}", str(error)) from None


def name_in_matrix(environment: Mapping[str, str], comment_id: str) -> str:
    """Name a job's gate after its matrix values, or one model would get another's baseline."""
    matrix = msgspec.json.decode(environment.get("GATE_MATRIX") or "null") or {}
    if environment.get("GATE_JOBS") == "1":
        matrix = {
            key: each for key, each in matrix.items() if _ABOUT_RUNNERS.isdisjoint(words(key))
        }
    values = [as_text(matrix[key]) for key in sorted(matrix)]
    parts = [
        as_text(e) for each in matrix.values() if isinstance(each, dict) for e in each.values()
    ]
    if comment_id != "default":
        is_own = any(each and each in comment_id for each in (*values, *parts))
        return comment_id if is_own else " ".join([comment_id, *values])
    return comment_id if environment.get("GATE_COMMENT_ID") else " ".join(values) or comment_id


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
    return salvage_policy(given_inputs(environment), ("comment", "comment-id", "candidate"))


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
