"""Gating one pytest session on its comparison with a baseline."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import suppress

import pytest
from _pytest.runner import runtestprotocol  # as pytest-rerunfailures does: no public way is silent
from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.compare import compare_runs, safeguarded, without_baseline
from gate.commands.writing import write_reports
from gate.errors import GateError, NoBaselineError, describe
from gate.model.cells import as_texts
from gate.model.result import EXIT_CODES, Result
from gate.model.run import Run
from gate.pytest_plugin.reports import Namer, note_report
from gate.readers.attempts import Attempt, case_names, run_of_attempts
from gate.report import render
from gate.sequential import Session
from gate.sequential.order import Order, seeded_order
from gate.settings.definition import Given
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.text import defuse

_SETTINGS = ("baseline", "history", "delta", "seed", "config", "early-stop")


class GateSession:
    def __init__(self, config: pytest.Config) -> None:
        self._attempts: dict[str, Attempt] = {}
        self._uncollected = self._rechecking = self._stopped = False
        self._report = ""
        self._order: Order | None = None
        self._baseline: Run | NoBaselineError
        self._items: dict[str, list[pytest.Item]] = {}  # by case
        self._properties: dict[str, list[tuple[str, object]]] = {}  # as they were at collection
        self._stops: Iterator[None] = iter(())
        self._given = [
            Given(name, config.getoption(f"--gate-{name}") or None, f"--gate-{name}")
            for name in _SETTINGS
        ]
        try:
            self._policy = load_policy(self._given)
            self._baseline = Sources(os.environ, self._policy).load(
                str(self._policy.baseline), "baseline"
            )
            if self._policy.early_stop:
                self._order = seeded_order(self._baseline, self._policy)
        except NoBaselineError as absence:
            self._baseline = absence
        except GateError as error:
            raise pytest.UsageError(defuse(str(error))) from None
        baseline = self._baseline if isinstance(self._baseline, Run) else None
        self._name = Namer(baseline, config.getoption("junitprefix", None))
        if self._order and config.getoption("dist", "no") != "no":
            raise pytest.UsageError(
                "--gate-early-stop cannot run under xdist, whose workers finish tests out of the "
                "seeded order; add -n 0, or leave early stopping out"
            )

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Order the tests here, after every plugin that shuffles or deselects them."""
        items = defaultdict(list)
        names = case_names([self._name(item.nodeid) for item in session.items])
        in_baseline = set(
            as_texts(self._baseline.fields.get("id", ())) if isinstance(self._baseline, Run) else ()
        )
        for name, item in zip(names, session.items, strict=True):
            # Only what a test records can show that its parameters are no repeats.
            whole = self._name(item.nodeid)
            items[whole if whole in in_baseline else name].append(item)
            self._properties[item.nodeid] = list(item.user_properties)
        self._items = dict(items)
        if self._order:
            ids = self._order.cases.keys_of(self._order.sequence)
            # New tests have no place in the order, and run first so that none is skipped.
            known = set(ids)
            new = self._items_of([name for name in items if name not in known])
            session.items[:] = new + self._items_of(ids)
            self._stops = self._until_settled(self._order, len(new), session)

    def _items_of(self, ids: list[str]) -> list[pytest.Item]:
        return [item for each in ids for item in self._items.get(each, ())]

    def _until_settled(self, order: Order, new: int, tests: pytest.Session) -> Iterator[None]:
        """Take a step after each test. Stop the tests if the gate's session wants no more."""
        session, ahead = Session(order.cases.runs[0], self._policy), new - 1
        for ids in session.first_run(order):
            for _ in range(ahead := ahead + len(self._items_of(ids))):
                yield
            ahead = min(ahead, 0)
            self._attempts |= {e: Attempt(e, "skipped") for e in ids if e not in self._items}
            session.record(run_of_attempts(list(self._attempts.values()), "this session", None))
        if session.stopped_early:
            self._stopped, tests.shouldstop = True, "the gate's verdict is settled"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._uncollected |= report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        note_report(self._attempts, self._name(report.nodeid), report)

    @pytest.hookimpl(wrapper=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_then_look(self) -> Generator[None, object, object]:
        outcome = yield
        with suppress(GateError):  # the comparison at the end reports it
            next(self._stops, None)
        return outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        """Run a recheck unseen by other reports, in which it would replace the first result."""
        if not self._rechecking:
            return None
        item.user_properties[:] = self._properties[item.nodeid]
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._rechecking:
            self.pytest_runtest_logreport(report)
        return report

    def _recheck(self, ids: list[str], session: pytest.Session) -> Run:
        self._attempts, self._rechecking, self._stops = {}, True, iter(())
        if not self._items:  # under xdist, only the workers have collected
            session.perform_collect()
        items = self._items_of(ids)
        for item, following in zip(items, [*items[1:], None], strict=False):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return run_of_attempts(list(self._attempts.values()), "the recheck", None)

    @pytest.hookimpl(tryfirst=True)  # before anything that the tests need is shut down
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        ended_well = self._stopped or exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
        )
        if session.config.getoption("collectonly") or not (ended_well and self._attempts):
            return
        try:
            result = self._compare(session)
            write_reports(result, self._policy, ())
            self._report, session.exitstatus = render(result), result.exit_code
        except GateError as error:
            self._report, session.exitstatus = describe(error), EXIT_CODES["error"]
        if self._uncollected:
            self._report += "\nSome tests could not be collected, which fails the run."
            session.exitstatus = EXIT_CODES["error"]

    def _compare(self, session: pytest.Session) -> Result:
        cut_short = "pytest stopped at --maxfail" if session.shouldfail else None
        candidate = run_of_attempts(list(self._attempts.values()), "this session", cut_short)
        rechecks = session.config.getoption("gate_recheck")

        def judging(policy: Policy, sources: Sources) -> Result:
            if isinstance(self._baseline, NoBaselineError):
                return without_baseline([candidate], self._baseline, policy)
            if rechecks:
                policy = replace(policy, recheck=lambda ids: self._recheck(ids, session))
            return compare_runs([self._baseline, candidate], policy, sources)

        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        if terminal and rechecks:
            terminal.line("")  # the last test's line is still open
        say = terminal.write_line if terminal else lambda line: None
        policy, sources = self._policy, Sources(os.environ, self._policy, say=say)
        return safeguarded(judging, str(policy.baseline), self._given, policy, sources)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("Paired Gate")
            terminalreporter.write_line(defuse(self._report))
