"""pydantic-evals' reports, as `EvaluationReportAdapter.dump_json` writes them."""

import math
import re
from collections import Counter
from functools import cache
from itertools import starmap
from typing import Any

from msgspec import Raw, Struct

from gate.model.cells import as_text
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.ratings import are_ratings, beside, only_labels, outside_pass, rating
from gate.readers.reasons import explained, says_no
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.source import Source

_Source = tuple[bytes, str | None]  # an evaluator with its arguments, and its version


class _Finding(Struct, gc=False):
    value: Any = None
    reason: Any = None
    source: Raw = Raw(b"null")  # the evaluator's name and arguments
    evaluator_version: str | None = None


class _Case(Struct):
    name: str
    source_case_name: str | None = None
    inputs: Any = None
    expected_output: Any = None
    output: Any = None
    metadata: Any = None
    assertions: dict[str, _Finding] = {}
    scores: dict[str, _Finding] = {}
    labels: dict[str, _Finding] = {}
    metrics: dict[str, float] = {}
    task_duration: float | None = None
    evaluator_failures: list[Any] = []
    error_message: str | None = None


class _Report(Struct):
    cases: list[_Case]
    failures: list[_Case]  # the task raised: errors, not wrong answers
    dataset_name: str | None = None
    experiment_metadata: dict[str, Any] | None = None


def read(source: Source) -> Run:
    report = decode(source.whole_text(), _Report, source.name)
    labels: dict[str, list[Any]] = {}
    for case in report.cases:
        for name, each in case.labels.items():
            labels.setdefault(name, []).append(each.value)
    rated = dict.fromkeys(name for name, values in labels.items() if are_ratings(values))
    assertions = {name: False for case in report.cases for name in case.assertions}
    names = dict.fromkeys(n for case in report.cases for n in case.assertions | case.scores) | rated
    asserts = bool(assertions)
    rows = [_row(case, names, asserts, None) for case in report.cases]
    for row, grading in zip(rows, _gradings(report.cases, source.name), strict=True):
        row.grading = grading
    rows += [_row(case, names, asserts, case.error_message or "error") for case in report.failures]
    about = report.experiment_metadata or {}
    provenance = Provenance(
        source.name,
        "pydantic-evals",
        summarise([about.get("model")]),
        summarise([about.get("judge")]),
        report.dataset_name,
    )
    return run_of(
        rows,
        provenance,
        default_metrics=["pass"] if assertions else None,
        lower_is_better=assertions,
        notes=[
            *outside_pass(names.keys() - assertions if assertions else ()),
            *only_labels(labels.keys() - rated),
        ],
    )


def _gradings(cases: list[_Case], name: str) -> list[str | None]:
    """Return each case's evaluators, and the assertions that those make in the run as a whole.

    Which ones a case gets may depend on its output, so one that only explains failures is none.
    """
    of_cases = list(map(_sources, cases))
    uses = Counter(source for sources in of_cases for source in sources)
    made: Counter[tuple[_Source, str]] = Counter()
    for case in cases:
        for assertion, each in case.assertions.items():
            source = _source(assertion, each)
            made[source, assertion] += uses[source] if each.value else 1
    usual = [key for key, count in made.items() if count >= uses[key[0]]]

    @cache  # most cases share their evaluators
    def grading(sources: frozenset[_Source]) -> str:
        specs = ([_unordered(decode(spec, object, name)), version] for spec, version in sources)
        assertions = {assertion for source, assertion in usual if source in sources}
        return as_text([sorted(set(map(as_text, specs))), sorted(assertions)])

    pairs = zip(cases, of_cases, strict=True)
    return [None if case.evaluator_failures else grading(sources) for case, sources in pairs]


def _sources(case: _Case) -> frozenset[_Source]:
    findings = (*case.assertions.items(), *case.scores.items(), *case.labels.items())
    return frozenset(starmap(_source, findings))


def _source(name: str, finding: _Finding) -> _Source:
    """Where a finding does not say which evaluator made it, its name must do."""
    spec = bytes(finding.source)
    return spec, name if spec == b"null" else finding.evaluator_version


def _unordered(value: Any) -> Any:
    """An argument that is a set is saved as a list, in another order by each process."""
    if isinstance(value, dict):
        return {key: _unordered(each) for key, each in value.items()}
    return sorted(map(_unordered, value), key=as_text) if isinstance(value, list) else value


def _reason(case: _Case) -> Any:
    if crashes := [each for each in case.evaluator_failures if isinstance(each, dict)]:
        return explained([(each.get("name"), True, each.get("error_message")) for each in crashes])
    findings = (*case.assertions.items(), *case.scores.items(), *case.labels.items())
    return explained([(name, says_no(each.value), each.reason) for name, each in findings])


def _row(case: _Case, names: dict[str, None], asserts: bool, error: str | None) -> Row:
    # A failed evaluator is named, but not the metrics that it would have given.
    incomplete = bool(error or case.evaluator_failures)
    scores: dict[str, Any] = dict.fromkeys(names if incomplete else (), math.nan)
    scores |= {name: each.value for name, each in (case.assertions | case.scores).items()}
    scores |= {name: rating(each.value) for name, each in case.labels.items() if name in names}
    if asserts and (incomplete or case.assertions):
        passed = all(each.value for each in case.assertions.values())
        scores = beside(scores, {"pass": math.nan if incomplete else passed})
    name = case.source_case_name or case.name
    metadata = case.metadata if isinstance(case.metadata, dict) else None
    tokens = [case.metrics[key] for key in ("input_tokens", "output_tokens") if key in case.metrics]
    return Row(
        scores=scores,
        id=id_in(metadata) if re.fullmatch(r"Case \d+", name) else name,
        position=name,
        input=case.inputs,
        expected=case.expected_output,
        output=case.output,
        reason=_reason(case),
        error=error,
        tags=(metadata or {}).get("tags"),
        metadata=metadata,
        cost=case.metrics.get("cost"),
        latency=case.task_duration,
        tokens=sum(tokens) if tokens else None,
    )
