import re
import shutil

import pytest

import gate

SUITE = """
import os, pytest

@pytest.mark.parametrize("case", range(int(os.environ.get("CASES", 400))))
def test_eval(case, record_property):
    record_property("input", f"question {case}")
    assert case % 10 and case >= int(os.environ.get("BROKEN", 0))
"""


@pytest.fixture
def suite(pytester):
    pytester.makepyfile(test_evals=SUITE)

    def run(*arguments):
        return pytester.runpytest_subprocess("-q", "--tb=no", "-p", "no:cacheprovider", *arguments)

    assert run("--junitxml=base.xml").ret == 1
    return lambda *arguments: run("--gate-baseline", "base.xml", *arguments)


def ran(result):
    return sum(result.parseoutcomes().values())


def test_known_failures_pass_and_a_regression_fails(suite, monkeypatch):
    result = suite()
    assert (result.ret, "No regression shown" in result.stdout.str()) == (0, True)
    assert suite("--gate-delta=0").ret == 3
    monkeypatch.setenv("BROKEN", "30")
    assert suite().ret == 1
    result = suite("-n", "2")
    assert (result.ret, "27 broken" in result.stdout.str()) == (1, True)


def test_a_run_that_is_not_whole_fails(suite, pytester):
    assert suite("--maxfail=39").ret == 3
    pytester.makepyfile(test_broken="import absent_module")
    assert suite().ret == 2
    assert suite("--continue-on-collection-errors").ret == 2


@pytest.mark.parametrize(
    ("broken", "cases", "code"),
    [("0", "400", 0), ("100", "400", 1), ("0", "399", 0), ("0", "300", 3)],
)
def test_early_stop(suite, monkeypatch, broken, cases, code):
    monkeypatch.setenv("BROKEN", broken)
    monkeypatch.setenv("CASES", cases)
    result = suite("--gate-early-stop", "--gate-seed", "5")
    assert (result.ret, ran(result) < 300) == (code, True)
    assert re.search(r"Stopped early at \d+ of 400", result.stdout.str())


def test_early_stop_under_xdist_says_why_not(suite):
    result = suite("--gate-early-stop", "-n", "2")
    assert (result.ret, "seeded order" in result.stderr.str()) == (4, True)


def test_it_imports_nothing_unless_asked(pytester):
    pytester.makepyfile(
        "import sys\ndef test(): assert [m for m in sys.modules if "
        "m.startswith('gate.')] == ['gate.pytest_plugin']"
    )
    assert pytester.runpytest_subprocess().ret == 0


def test_failed_subtests_fail_their_test(pytester, monkeypatch):
    pytester.makepyfile("""
        import os, unittest

        def check(self):
            with self.subTest():
                assert not os.environ.get("BROKEN")

        Test = type("Test", (unittest.TestCase,), {f"test_{n}": check for n in range(9)})
    """)
    assert pytester.runpytest_subprocess("--junitxml=base.xml").ret == 0
    monkeypatch.setenv("BROKEN", "1")
    assert pytester.runpytest_subprocess("--gate-baseline", "base.xml").ret == 1


FLAKY = """
import os, pathlib, pytest

@pytest.fixture
def tries(case):
    log = pathlib.Path(f"tries-{case}")
    log.write_text(log.read_text() + "x" if log.exists() else "x")
    if case == 9 and os.environ.get("CHANGE") and log.read_text() == "x":
        raise ConnectionError
    return len(log.read_text())

@pytest.mark.parametrize("case", range(60))
def test_eval(case, tries):
    change = os.environ.get("CHANGE")
    assert not (change == "breaks" and case < 3)
    assert not (change == "blips" and case < 7 and tries == 1)
    assert case != 59 or change == "blips"
"""


@pytest.mark.parametrize(
    ("change", "options", "code", "words"),
    [
        ("breaks", (), 1, "3 cases broke for good"),
        ("breaks", ("-n", "2"), 1, "3 cases broke for good"),
        ("breaks", ("--gate-early-stop",), 1, "3 cases broke for good"),
        ("blips", (), 0, "only on a second try"),
    ],
)
def test_rechecks(pytester, monkeypatch, change, options, code, words):
    pytester.makepyfile(test_evals=FLAKY)
    pytester.runpytest_subprocess("--junitxml=base.xml")
    for name in ("old.xml", "older.xml"):
        shutil.copy("base.xml", name)
    for log in pytester.path.glob("tries-*"):
        log.unlink()
    monkeypatch.setenv("CHANGE", change)
    history = "--gate-history=old.xml", "--gate-history=older.xml"
    result = pytester.runpytest_subprocess(
        "--gate-baseline=base.xml", "--gate-recheck", *history, "--junitxml=new.xml", *options
    )
    assert (result.ret, words in result.stdout.str(), ran(result)) == (code, True, 60)
    assert "1 lost case (1 came back)" in result.stdout.str()
    first = gate.compare("base.xml", "new.xml").checks[0]
    assert (first.broken, first.cases.errored) == (7 if change == "blips" else 3, 1)
