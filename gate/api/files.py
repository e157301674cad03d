"""Writing reports and snapshots."""

import os
from collections.abc import Iterable
from pathlib import Path

from gate.errors import GateError
from gate.model.result import Report
from gate.report.render import render
from gate.settings.policy import FORMATS, Policy


def write_reports(report: Report, policy: Policy, inputs: Iterable[object]) -> None:
    protected = [*inputs, policy.baseline, *policy.candidate, policy.judge_labels]
    for name in policy.output:
        format = FORMATS[name[name.rindex(".") :].lower()]
        write_file(name, render(report, format).encode(), protected)


def write_file(name: str | os.PathLike[str], data: bytes, inputs: Iterable[object] = ()) -> None:
    """Write all of a file or none of it, and never over one that was just read."""
    path = Path(name).resolve()
    for each in inputs:
        if (
            isinstance(each, str | os.PathLike)
            and path.is_file()
            and (path == Path(each).resolve() or path.match(str(Path(each).resolve())))
        ):
            raise GateError(str(name), "is also an input", "write to another file")
    partial = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise GateError(
            str(name), f"cannot be written ({error.strerror})", "choose another path"
        ) from None
