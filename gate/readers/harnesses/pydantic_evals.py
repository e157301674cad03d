"""pydantic-evals' reports, as `EvaluationReportAdapter.dump_json` writes them."""

import math
import re
from typing import Any

from msgspec import Struct

from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.source import Source


class _Finding(Struct):
    value: Any = None


class _Case(Struct):
    name: str
    source_case_name: str | None = None
    inputs: Any = None
    expected_output: Any = None
    output: Any = None
    metadata: Any = None
    assertions: dict[str, _Finding] = {}
    scores: dict[str, _Finding] = {}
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
    names = dict.fromkeys(name for case in report.cases for name in case.assertions | case.scores)
    asserts = any(case.assertions for case in report.cases)
    rows = [_row(case, names, asserts, None) for case in report.cases]
    rows += [_row(case, names, asserts, case.error_message or "error") for case in report.failures]
    about = report.experiment_metadata or {}
    provenance = Provenance(
        source.name,
        "pydantic-evals",
        summarise([about.get("model")]),
        summarise([about.get("judge")]),
        report.dataset_name,
    )
    assertions = {name: False for case in report.cases for name in case.assertions}
    return run_of(
        rows,
        provenance,
        default_metrics=["pass"] if assertions else None,
        lower_is_better=assertions,
    )


def _row(case: _Case, names: dict[str, None], asserts: bool, error: str | None) -> Row:
    # A failed evaluator is named, but not the metrics that it would have given.
    incomplete = bool(error or case.evaluator_failures)
    scores: dict[str, Any] = dict.fromkeys(names if incomplete else (), math.nan)
    scores |= {name: each.value for name, each in (case.assertions | case.scores).items()}
    if asserts and (incomplete or case.assertions):
        passed = all(each.value for each in case.assertions.values())
        scores.setdefault("pass", math.nan if incomplete else passed)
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
        error=error,
        tags=(metadata or {}).get("tags"),
        metadata=metadata,
        cost=case.metrics.get("cost"),
        latency=case.task_duration,
        tokens=sum(tokens) if tokens else None,
    )
