"""DeepEval's test runs."""

import math
import re
from typing import Any

from msgspec import Struct

from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.source import Source

# DeepEval's default name, or the name of the pytest function that several cases may share.
_GENERATED = re.compile(r"(conversational_)?test_case_\d+|test_\w*\[.*\d\]")


class _Metric(Struct, rename="camel"):
    name: str
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
    error: Any = None
    flaky: bool = False
    evaluation_model: str | None = None


class _Turn(Struct):
    role: str = ""
    content: Any = None


class _Case(Struct, rename="camel"):
    name: str | None = None
    input: Any = None
    turns: list[_Turn] = []
    scenario: Any = None
    actual_output: Any = None
    expected_output: Any = None
    success: bool | None = None
    metrics_data: list[_Metric] | None = None
    order: int | None = None
    tags: Any = None
    metadata: dict[str, Any] | None = None
    additional_metadata: dict[str, Any] | None = None
    token_cost: Any = None
    completion_time: Any = None


class _TestRun(Struct, rename="camel"):
    test_cases: list[_Case] = []
    conversational_test_cases: list[_Case] = []
    hyperparameters: dict[str, Any] | None = None
    dataset_alias: str | None = None


def read(source: Source) -> Run:
    text = source.members.get("testRunData") or source.whole_text()
    run = decode(text, _TestRun, source.name)
    cases = run.test_cases + run.conversational_test_cases
    metrics = [metric for case in cases for metric in case.metrics_data or ()]
    settings = {key.lower(): value for key, value in (run.hyperparameters or {}).items()}
    provenance = Provenance(
        source.name,
        "DeepEval",
        summarise([settings.get("model")]),
        summarise(sorted({metric.evaluation_model or "" for metric in metrics})),
        run.dataset_alias,
    )
    # Direction is not stored, but shows in which side of its threshold a success lies.
    directions = {
        metric.name: metric.success == (metric.score < metric.threshold)
        for metric in metrics
        if metric.score is not None
        and metric.threshold != metric.score
        and metric.threshold is not None
        and metric.success is not None
        and not metric.error
    }
    return run_of(
        list(map(_row, cases)), provenance, default_metrics=["pass"], lower_is_better=directions
    )


def _row(case: _Case) -> Row:
    metrics = case.metrics_data or []
    scores: dict[str, Any] = {
        each.name: math.nan if each.error or each.score is None else each.score for each in metrics
    }
    unjudged = not metrics or any(each.error and not each.flaky for each in metrics)
    metadata = case.metadata or case.additional_metadata
    named = case.name and not _GENERATED.fullmatch(case.name)
    asked = [turn.content for turn in case.turns if turn.role == "user"]
    answered = [turn.content for turn in case.turns if turn.role != "user"]
    return Row(
        scores=scores | {"pass": math.nan if unjudged else case.success},
        id=case.name if named else id_in(metadata),
        position=case.order,
        input=case.scenario or asked if case.turns else case.input,
        expected=case.expected_output,
        output=answered[-1] if answered else case.actual_output,
        tags=case.tags,
        metadata=metadata,
        cost=case.token_cost,
        latency=case.completion_time,
    )
