"""JUnit XML, from pytest, jest and Java's runners."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from msgspec import Struct

from gate.errors import GateError
from gate.model.cells import as_score
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.rows import Row, run_of, summarise
from gate.readers.source import Source

_REPEAT = re.compile(r"([^[]*)\[(?:(.*)-)?(\d{1,6})-(\d{1,6})\]", re.DOTALL)
_FIELDS = ("input", "expected", "output", "tags", "cost", "tokens")
_PROVENANCE = ("model", "judge", "dataset")


class Attempt(Struct):
    name: str  # classname::name
    outcome: str  # "passed", "failure", "error" or "skipped"
    message: str | None = None
    seconds: Any = None
    properties: dict[str, Any] = {}


def read(source: Source) -> Run:
    root = _parse(source)
    attempts: list[Attempt] = []
    unfinished = None
    for suite in root.iter("testsuite"):
        cases = suite.findall("testcase")
        # An interrupted pytest leaves an element with no name.
        named = [_attempt(case) for case in cases if case.get("name")]
        if len(named) < len(cases):
            unfinished = "it was interrupted"
        if any(each.message in ("collection failure", "internal error") for each in named):
            unfinished = "pytest could not collect or run its tests"
        stated = as_score(suite.get("tests")) or len(cases)
        by_pytest = "pytest" in f"{root.get('name')} {suite.get('name')}" or stated < len(cases)
        attempts += final_attempts(named) if by_pytest else named
    return run_of_attempts(attempts, source.name, unfinished)


def final_attempts(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Keep each test's last attempt: the failed ones before a rerun look like passes."""
    final: dict[str, Attempt] = {}
    for attempt in attempts:
        earlier = final.get(attempt.name)
        # An error in teardown does not undo the failure before it.
        if not (earlier and earlier.outcome == "failure" and attempt.outcome == "error"):
            final[attempt.name] = attempt
    return list(final.values())


def case_names(names: Sequence[str]) -> list[str]:
    """Strip pytest-repeat's suffix, where a test's every case has it and the repeats are whole."""
    tests = defaultdict(list)
    for name in names:
        tests[name.partition("[")[0]].append(name)
    cases: dict[str, str] = {}
    for test, members in tests.items():
        matches = [match for name in members if (match := _REPEAT.fullmatch(name))]
        totals = {int(match[4]) for match in matches}
        if len(matches) < len(members) or len(totals) != 1:
            continue
        (total,) = totals
        repeats = Counter(match[2] for match in matches)
        whole = sum(count == total for count in repeats.values())
        in_range = all(1 <= int(match[3]) <= total for match in matches)
        if total > 1 and in_range and 2 * whole >= len(repeats):
            cases |= {m[0]: test if m[2] is None else f"{test}[{m[2]}]" for m in matches}
    return [cases.get(name, name) for name in names]


def run_of_attempts(attempts: Sequence[Attempt], source: str, unfinished: str | None) -> Run:
    names = [attempt.name for attempt in attempts]
    # Java's data providers give different cases one name, which then identifies nothing.
    unique = len(set(names)) == len(names)
    seen: Counter[str] = Counter()
    rows = []
    for attempt, case in zip(attempts, case_names(names), strict=True):
        seen[attempt.name] += 1
        properties = attempt.properties
        numbers = {
            key: value
            for key, value in properties.items()
            if key not in _FIELDS + _PROVENANCE and as_score(value) is not None
        }
        rows.append(
            Row(
                scores=numbers | {"pass": attempt.outcome == "passed"},
                id=case if unique else None,
                position=None if unique else f"{attempt.name} #{seen[attempt.name]}",
                label=None if unique else attempt.name,
                error=(attempt.message or "error") if attempt.outcome == "error" else None,
                skipped=attempt.outcome == "skipped" or None,
                latency=attempt.seconds,
                metadata={key: value for key, value in properties.items() if key not in _FIELDS},
                **{key: properties.get(key) for key in _FIELDS}
                | {"output": properties.get("output", attempt.message)},
            )
        )
    origin = [
        summarise(sorted({str(each.properties.get(key, "")) for each in attempts}))
        for key in _PROVENANCE
    ]
    return run_of(
        rows,
        Provenance(source, "JUnit", *origin),
        default_metrics=["pass"],
        unfinished=unfinished,
        metadata_prefix="property",
    )


def _attempt(case: Element) -> Attempt:
    # Subtests can leave several endings, of which the worst counts.
    endings = (case.find(tag) for tag in ("failure", "error", "skipped"))
    ending = next((each for each in endings if each is not None), None)
    return Attempt(
        "::".join(filter(None, (case.get("classname"), case.get("name")))),
        "passed" if ending is None else ending.tag,
        None if ending is None else ending.get("message") or ending.text,
        case.get("time"),
        {each.get("name", ""): each.get("value", each.text) for each in case.iter("property")},
    )


def _parse(source: Source) -> Element:
    def refuse_doctype(*_: Any) -> NoReturn:
        fix = "remove it; JUnit XML needs none, and entities can expand without limit"
        raise GateError(source.name, "has a DOCTYPE, which could declare XML entities", fix)

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(source.whole_text().lstrip(), True)
    except expat.ExpatError as error:
        finding = f"not valid XML ({expat.ErrorString(error.code)})"
        fix = "if the file was cut short, run the tests again"
        raise GateError(f"{source.name}:{error.lineno}", finding, fix) from None
    root = builder.close()
    if root.tag not in ("testsuites", "testsuite"):
        raise GateError(source.name, "is XML but not a JUnit report", "expected <testsuites>")
    return root
