"""Standard output and standard error."""

import os
import sys
import time
from collections.abc import Mapping
from typing import TextIO

from gate.model.result import Report
from gate.report import encoded, render
from gate.text import defuse, printable

_QUIET_SECONDS = 0.5


def show(report: Report, format: str, environment: Mapping[str, str]) -> None:
    dumb = environment.get("TERM") == "dumb"
    colour = sys.stdout.isatty() and not environment.get("NO_COLOR") and not dumb
    only_ascii = dumb or not (sys.stdout.encoding or "").lower().startswith("utf")
    if format in ("json", "html"):  # these defuse their own text
        emit(encoded(report, format))
    else:
        emit(defuse(render(report, format, colour=colour, ascii=only_ascii)).encode())


def emit(data: bytes) -> None:
    """Write UTF-8 whatever the locale, so that a redirected report is the same everywhere."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # as under `| head`; the exit code is still the verdict
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(message: str) -> None:
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear + defuse(printable(message)), file=sys.stderr)


class ProgressLine:
    """Shows progress on a terminal, once the work has gone on long enough to wonder about."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._visible = stream, False
        self._due = time.monotonic() + _QUIET_SECONDS if stream.isatty() else float("inf")

    def __call__(self, task: str, share: float) -> None:
        if share >= 1 and self._visible:
            self._draw("")
        elif share < 1 and time.monotonic() >= self._due:
            self._draw(f"{task}: {share:.0%}")
            self._due = time.monotonic() + 0.1

    def _draw(self, line: str) -> None:
        print(f"\r{line:<20}\r", end="", file=self._stream, flush=True)
        self._visible = bool(line)
