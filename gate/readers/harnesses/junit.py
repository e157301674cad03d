"""JUnit XML, as pytest, Node, jest, vitest, googletest and Java's runners write it."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from msgspec.structs import replace

from gate.errors import GateError
from gate.model.cells import as_score
from gate.model.result import Note
from gate.model.run import Run
from gate.readers.attempts import Attempt, run_of_attempts
from gate.readers.source import Source
from gate.text import counted, quoted

_ENDINGS = ("failure", "error", "skipped")  # subtests can leave several, of which the worst counts
_RETRIED = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")  # Surefire and Gradle
_STATUSES = {
    word: outcome
    for outcome, words in {
        "passed": "run completed pass passed success successful succeeded ok",
        "failure": "fail failed failure timeout timedout",
        "error": "error errored broken aborted cancelled canceled interrupted incomplete",
        "skipped": "skip skipped notrun suppressed disabled ignored pending untested todo",
    }.items()
    for word in words.split()
}


def read(source: Source) -> Run:
    root, comments = _parse(source)
    attempts: list[Attempt] = []
    unfinished, numbered = None, False
    for suite, path in _suites(root, ""):
        cases = suite.findall("testcase")
        named = [_attempt(case, path, source.name) for case in cases if case.get("name")]
        nameless = [case for case in cases if not case.get("name")]
        if nameless:  # as an interrupted pytest leaves
            unfinished = "it was interrupted"
        if any(each.find(tag) is not None for each in (suite, *nameless) for tag in _ENDINGS[:2]):
            unfinished = "it failed outside its tests"
        if any(each.message in ("collection failure", "internal error") for each in named):
            unfinished = "pytest could not collect or run its tests"
        if _is_pytest_s(root, suite, len(cases)):
            attempts += _final_attempts(named)
        elif named:
            # Other runners may use a name twice, in this run or in the one it is compared with.
            attempts += named
            numbered = True
    run = run_of_attempts(attempts, source.name, unfinished, numbered)
    notes = (*_hidden_failures(root, comments, attempts), *_unconfirmed_repeats(run, attempts))
    return replace(run, notes=notes)


def _suites(suite: Element, path: str) -> Iterator[tuple[Element, str]]:
    """Yield whatever can hold tests, with its path. Node puts some directly under the root."""
    yield suite, path
    for inner in suite:
        if inner.tag != "testcase":
            yield from _suites(inner, " > ".join(filter(None, (path, inner.get("name")))))


def _attempt(case: Element, suite: str, source: str) -> Attempt:
    name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
    attempt = Attempt(name, "passed", None, case.get("time"), {}, 0, suite)
    if len(case):
        attempt.properties = {
            each.get("name", ""): each.get("value", each.text) for each in case.iter("property")
        }
        attempt.retries = sum(child.tag in _RETRIED for child in case)
        # Node's todo is pytest's xfail, and a test that its parent cancelled never ran.
        todo = any(each.get("type") == "todo" for each in case.findall("skipped"))
        for tag in ("skipped",) if todo else _ENDINGS:
            if (ending := case.find(tag)) is not None:
                never_ran = ending.get("type") in ("cancelledByParent", "hookFailed")
                attempt.outcome = "error" if never_ran else tag
                attempt.message = ending.get("message") or ending.text
                return attempt
    for key in ("status", "result"):
        if word := case.get(key):
            outcome = _STATUSES.get(re.sub(r"[\s_-]", "", word.lower()))
            if outcome is None and key == "status":  # `result` may be a property of the user's
                finding = f"{quoted(name)} has the unknown status {quoted(word)}"
                raise GateError(source, finding, "expected passed, failed, error or skipped")
            if outcome not in (None, "passed"):
                return replace(attempt, outcome=outcome, message=word)
    return attempt


def _is_pytest_s(root: Element, suite: Element, size: int) -> bool:
    if root.get("name") == "pytest tests" or suite.get("name") == "pytest":
        return True
    # An older pytest, whose suite may be renamed, has a bare root and leaves reruns uncounted.
    bare = root.tag == "testsuites" and not root.attrib
    return bare and (as_score(suite.get("tests")) or size) < size


def _final_attempts(attempts: list[Attempt]) -> list[Attempt]:
    """Keep each test's last attempt: the failed ones before a rerun look like passes."""
    final: dict[str, Attempt] = {}
    for attempt in attempts:
        if earlier := final.get(attempt.name):
            # An error in teardown does not undo the failure before it.
            if earlier.outcome == "failure" and attempt.outcome == "error":
                continue
            attempt.retries = (earlier.retries or 0) + 1
        final[attempt.name] = attempt
    return list(final.values())


def _hidden_failures(root: Element, comments: list[str], attempts: list[Attempt]) -> Iterator[Note]:
    """Node writes a test with subtests as a suite, and its own failure only in the totals."""
    totals = (re.fullmatch(r" (?:fail|cancelled) (\d{1,9}) ", each) for each in comments)
    if stated := sum(int(match[1]) for match in totals if match):
        shown = sum(each.outcome in ("failure", "error") for each in attempts)
        shown += sum(each.find(".//failure") is not None for each in root.iter("testsuite"))
        if stated > shown:
            text = f"Node counted {counted(stated, 'failed test')}, and its report leaves some out."
            fix = "Where a test has subtests, move its own assertions into one."
            yield Note("hidden-failures", "doubt", text, fix)


def _unconfirmed_repeats(run: Run, attempts: list[Attempt]) -> Iterator[Note]:
    """Nothing in the file tells pytest-repeat's suffix from parameters that count the same way."""
    for attempt, case in zip(attempts, run.fields.get("id", ()), strict=False):
        if not case.endswith(attempt.name) and not any(attempt.stated_case):
            text = (
                "Tests named like `[x-2-3]` count as repeats. If they are not, set `id: position`."
            )
            yield Note("read-as-repeats", "info", text)
            return


def _parse(source: Source) -> tuple[Element, list[str]]:
    """Return the root and the comments."""

    def refuse_doctype(*_: Any) -> NoReturn:
        fix = "remove it; JUnit XML needs none, and entities can expand without limit"
        raise GateError(source.name, "has a DOCTYPE, which could declare XML entities", fix)

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    comments: list[str] = []
    parser.CharacterDataHandler, parser.CommentHandler = builder.data, comments.append
    try:
        parser.Parse(source.whole_text().lstrip(), True)
    except expat.ExpatError as error:
        finding = f"not valid XML ({expat.ErrorString(error.code)})"
        fix = "if the file was cut short, run the tests again"
        raise GateError(f"{source.name}:{error.lineno}", finding, fix) from None
    root = builder.close()
    if root.tag not in ("testsuites", "testsuite"):
        raise GateError(source.name, "is XML but not a JUnit report", "expected <testsuites>")
    return root, comments
