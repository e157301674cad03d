"""Gating one pytest session on its comparison with a baseline."""

import os
import re
from collections import defaultdict
from collections.abc import Generator

import pytest

from gate.baselines import Sources
from gate.commands.compare import compare_runs, without_baseline
from gate.commands.writing import write_reports
from gate.errors import GateError, NoBaselineError, describe
from gate.model.cells import as_texts
from gate.model.result import EXIT_CODES
from gate.model.run import Run
from gate.readers.harnesses.junit import Attempt, case_names, run_of_attempts
from gate.report import render
from gate.sequential import look
from gate.sequential.order import Order, seeded_order
from gate.settings.definition import Given
from gate.settings.load import load_policy
from gate.suite import resolve
from gate.text import defuse

_SETTINGS = ("baseline", "delta", "seed", "config", "early-stop")


class GateSession:
    def __init__(self, config: pytest.Config) -> None:
        self._attempts: dict[str, Attempt] = {}
        self._stopped = self._uncollected = False
        self._report = ""
        self._order: Order | None = None
        self._looks: dict[str, list[int]] = defaultdict(list)  # by the test after which they fall
        self._absent: list[str] = []
        self._prefix = config.getoption("junitprefix", None)
        self._baseline: Run | NoBaselineError
        given = [
            Given(name, config.getoption(f"--gate-{name}") or None, f"--gate-{name}")
            for name in _SETTINGS
        ]
        try:
            self._policy = load_policy(given)
            self._baseline = Sources(os.environ).load(str(self._policy.baseline), "baseline")
            if self._policy.early_stop:
                self._order = seeded_order(self._baseline, self._policy)
        except NoBaselineError as absence:
            self._baseline = absence
        except GateError as error:
            raise pytest.UsageError(defuse(str(error))) from None
        ids = (
            ()
            if isinstance(self._baseline, NoBaselineError)
            else self._baseline.fields.get("id", ())
        )
        self._by_node_id = any(".py::" in each.partition("[")[0] for each in as_texts(ids)[:1])
        if self._order and config.getoption("dist", "no") != "no":
            raise pytest.UsageError(
                "--gate-early-stop cannot run under xdist, whose workers finish tests out of the "
                "seeded order; add -n 0, or leave early stopping out"
            )

    def _name(self, node_id: str) -> str:
        """Name a test as the baseline does: by node id, or as --junitxml would."""
        if self._by_node_id:
            return node_id
        address, bracket, parameters = node_id.partition("[")
        path, *classes, test = address.split("::")
        module = re.sub(r"\.py$", "", path).replace("/", ".")
        return (
            ".".join(filter(None, (self._prefix, module, *classes)))
            + f"::{test}{bracket}{parameters}"
        )

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Order the tests here, after every plugin that shuffles or deselects them."""
        if self._order is None:
            return
        items = defaultdict(list)
        names = case_names([self._name(item.nodeid) for item in session.items])
        for name, item in zip(names, session.items, strict=True):
            items[name].append(item)
        ids = self._order.cases.keys_of(self._order.sequence)
        known, looks = set(ids), set(self._order.looks[:-1])
        # New tests have no place in the order, and run first so that none is skipped.
        ordered = [item for name, group in items.items() if name not in known for item in group]
        for count, name in enumerate(ids, 1):
            ordered += items.get(name, ())
            if count in looks and ordered:
                self._looks[ordered[-1].nodeid].append(count)
        self._absent = [name for name in ids if name not in items]
        session.items[:] = ordered

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._uncollected |= report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        name = self._name(report.nodeid)
        if report.when == "setup":  # a rerun starts afresh
            self._attempts[name] = Attempt(name, "error", "did not finish")
        attempt = self._attempts.setdefault(name, Attempt(name, "error"))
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

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        outcome = yield
        for count in self._looks.get(item.nodeid, ()):
            if self._is_settled(count):
                self._stopped = True
                item.session.shouldstop = "the gate's verdict is settled"
                break
        return outcome

    def _is_settled(self, count: int) -> bool:
        assert self._order
        due = set(self._order.cases.keys_of(self._order.sequence[:count]))
        gone = [Attempt(name, "skipped") for name in self._absent if name in due]
        candidate = run_of_attempts([*self._attempts.values(), *gone], "this session", None)
        try:
            suite = resolve([self._order.cases.runs[0], candidate], self._policy)
            settled = look(suite, self._order, count, self._policy)
        except GateError:
            return False  # the comparison at the end reports it
        if settled:
            self._attempts |= {attempt.name: attempt for attempt in gone}
        return settled is not None

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        ended_well = self._stopped or exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
        )
        if session.config.getoption("collectonly") or not (ended_well and self._attempts):
            return
        cut_short = "pytest stopped at --maxfail" if session.shouldfail else None
        if not self._stopped:
            self._attempts |= {name: Attempt(name, "skipped") for name in self._absent}
        try:
            candidate = run_of_attempts(list(self._attempts.values()), "this session", cut_short)
            if isinstance(self._baseline, NoBaselineError):
                result = without_baseline([candidate], self._baseline, self._policy)
            else:
                result = compare_runs([self._baseline, candidate], self._policy)
            write_reports(result, self._policy, ())
            self._report, session.exitstatus = render(result), result.exit_code
        except GateError as error:
            self._report, session.exitstatus = describe(error), EXIT_CODES["error"]
        if self._uncollected:
            self._report += "\nSome tests could not be collected, which fails the run."
            session.exitstatus = EXIT_CODES["error"]

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("Paired Gate")
            terminalreporter.write_line(defuse(self._report))
