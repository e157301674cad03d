"""The pytest plugin's options. Nothing else is imported unless --gate-baseline is given."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gate", "Paired Gate (other settings come from gate.yaml)")
    group.addoption(
        "--gate-baseline",
        metavar="FILE",
        help="pass or fail by comparison with this JUnit XML or snapshot, not by single failures",
    )
    group.addoption(
        "--gate-early-stop",
        action="store_true",
        help="run the tests in seeded order, and stop once the verdict is settled",
    )
    group.addoption(
        "--gate-recheck",
        action="store_true",
        help="run the tests that errored or moved again, to tell flakes from breaks",
    )
    group.addoption(
        "--gate-history", metavar="FILE", action="append", help="an earlier run, newest first"
    )
    group.addoption("--gate-delta", metavar="DELTA", help="as in --gate-delta=-2pp")
    group.addoption("--gate-seed", metavar="N", help="seeds the early-stop order")
    group.addoption("--gate-config", metavar="FILE", help="the policy file")


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):  # xdist's controller sees every report
        return
    if config.getoption("gate_baseline"):
        from gate.pytest_plugin.session import GateSession

        config.pluginmanager.register(GateSession(config))
        return
    for option in ("--gate-early-stop", "--gate-recheck", "--gate-history"):
        if config.getoption(option):
            raise pytest.UsageError(f"{option} needs --gate-baseline FILE")
