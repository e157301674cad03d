"""Turning pytest's reports into a run, with each test named as the baseline names it."""

import re

import pytest

from gate.model.cells import as_texts
from gate.model.run import Run
from gate.readers.attempts import Attempt


class Namer:
    """Names a test by its node id if the baseline does, or else as --junitxml would."""

    def __init__(self, baseline: Run | None, prefix: str | None) -> None:
        ids = as_texts(baseline.fields.get("id", ())[:1]) if baseline else ()
        self._by_node_id = any(".py::" in each.partition("[")[0] for each in ids)
        self._prefix = prefix

    def __call__(self, node_id: str) -> str:
        if self._by_node_id:
            return node_id
        address, bracket, parameters = node_id.partition("[")
        path, *classes, test = address.split("::")
        module = re.sub(r"\.py$", "", path).replace("/", ".")
        holder = ".".join(filter(None, (self._prefix, module, *classes)))
        return f"{holder}::{test}{bracket}{parameters}"


def note_report(attempts: dict[str, Attempt], name: str, report: pytest.TestReport) -> None:
    if report.when == "setup":  # a rerun starts afresh
        retries = (attempts[name].retries or 0) + 1 if name in attempts else 0
        attempts[name] = Attempt(name, "error", "did not finish", retries=retries)
    attempt = attempts.setdefault(name, Attempt(name, "error"))
    attempt.properties = dict(report.user_properties)
    crash = getattr(report.longrepr, "reprcrash", None)
    if attempt.outcome == "failure":  # a test's own pass comes after its failed subtests
        return
    if report.skipped:
        attempt.outcome, attempt.message = "skipped", None
    elif report.when == "call":
        attempt.outcome = "passed" if report.passed else "failure"
        attempt.message, attempt.seconds = crash and crash.message, report.duration
    elif report.failed:
        attempt.outcome, attempt.message = "error", crash and crash.message
