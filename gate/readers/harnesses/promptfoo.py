"""promptfoo's JSON (results versions 2 and 3) and JSON Lines."""

import math
from collections import Counter
from functools import partial
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.structs import astuple

from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode, decode_lines
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.source import Source

_ERROR = 2  # a `failureReason`; `error` is filled on ordinary failures too
# CSV and older JSON lack the flag that marks a judge's outage; this is how its reasons start.
JUDGE_ERRORS = (
    "API error:",
    "API call error:",
    "Could not extract JSON from",
    "Could not perform remote grading",
    "Model grader produced a malformed response",
)
_NULL = Raw(b"null")


class _Named(Struct):
    id: str | None = None
    label: str | None = None


class _Options(Struct):
    provider: Any = None


class _Assertion(Struct):
    type: Any = None
    value: Any = None
    threshold: Any = None


class _Test(Struct, rename={"assertions": "assert"}):
    assertions: list[_Assertion] | None = None
    threshold: Any = None
    description: Any = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    options: _Options | None = None


class _Tokens(Struct, rename="camel"):
    total: Any = None


class _Response(Struct, rename="camel"):
    output: Raw = _NULL
    error: Any = None
    cached: Any = None
    token_usage: _Tokens | None = None


class _GraderState(Struct, rename="camel"):
    grader_error: Any = None


class _Grading(Struct, rename="camel"):
    reason: Any = None
    assertion: _Options | None = None
    metadata: _GraderState | None = None
    component_results: "list[_Grading | None] | None" = None

    def parts(self) -> "list[_Grading]":
        found = [self]
        for part in self.component_results or ():
            found += part.parts() if part else ()
        return found


class _Result(Struct, rename="camel"):
    success: bool
    score: Any = None
    named_scores: dict[str, Any] | None = None
    vars: dict[str, Any] | None = None
    test_case: _Test = field(default_factory=_Test)
    test_idx: int | None = None
    prompt_idx: int | None = None
    prompt: _Named = field(default_factory=_Named)
    provider: _Named = field(default_factory=_Named)
    response: _Response | None = None
    grading_result: _Grading | None = None
    failure_reason: int | None = None
    error: Any = None
    cost: Any = None
    latency_ms: float | None = None


class _Stats(Struct):
    successes: int = 0
    failures: int = 0
    errors: int = 0


class _Summary(Struct):
    results: list[_Result]
    stats: _Stats = field(default_factory=_Stats)


def read(source: Source) -> Run:
    summary = _summary(source)
    results, stated = summary.results, sum(astuple(summary.stats))
    # Rows are in the order that they finished, but the first column is the baseline.
    results.sort(key=lambda result: result.prompt_idx or 0)
    variants = _variant_names(results)
    rows = [_row(result, variants[_column(result)], source.name) for result in results]
    judges = {
        _provider_name(holder.provider)
        for result in results
        for holder in _judge_holders(result)
        if holder and holder.provider
    }
    provenance = Provenance(
        source.name,
        "promptfoo",
        model=summarise(dict.fromkeys(result.provider.id for result in results)),
        judge=summarise(sorted(judges)),
    )
    unfinished = f"it holds {len(rows):,} of {stated:,} results" if len(rows) < stated else None
    return run_of_tests(rows, provenance, unfinished)


def run_of_tests(rows: list[Row], provenance: Provenance, unfinished: str | None = None) -> Run:
    # A named metric is an assertion's score, even one named `toxicity` or `latency`.
    higher = {name: False for row in rows for name in row.scores}
    return run_of(
        rows, provenance, default_metrics=["pass"], lower_is_better=higher, unfinished=unfinished
    )


def _summary(source: Source) -> _Summary:
    if "success" in source.members:
        with source.text() as stream:
            return _Summary(
                [row for rows in decode_lines(stream, _Result, source.name) for row in rows]
            )
    if "version" in source.members:  # the Node API writes no outer wrapper
        return decode(source.whole_text(), _Summary, source.name)
    return decode(source.members["results"], _Summary, source.name)


def _row(result: _Result, variant: str, name: str) -> Row:
    test, response = result.test_case, result.response or _Response()
    # A row's own vars can gain what the run adds, such as a session id.
    variables = test.vars or result.vars or None
    error = _error(result)
    named = result.named_scores or {}
    return Row(
        scores=(dict.fromkeys(named, math.nan) if error else named)
        | {"pass": result.success, "score": result.score},
        id=id_in(test.metadata),
        position=result.test_idx,
        label=test.description,
        input=variables or test.description,
        expected=_grading_rules(test) or None,
        output=partial(decode, response.output, object, name),
        error=error,
        cached=response.cached is True or None,
        variant=variant,
        tags=(test.metadata or {}).get("tags"),
        metadata=(variables or {}) | (test.metadata or {}),
        cost=result.cost,
        latency=None if result.latency_ms is None else result.latency_ms / 1000,
        tokens=response.token_usage.total if response.token_usage else None,
    )


def _grading_rules(test: _Test) -> list[Any]:
    rules = [[part for part in astuple(each) if part is not None] for each in test.assertions or ()]
    return rules if test.threshold is None else [*rules, test.threshold]


def _error(result: _Result) -> Any:
    grading = result.grading_result
    failed_to_run = (
        result.failure_reason == _ERROR
        or (result.response and result.response.error)
        or (result.failure_reason is None and result.error and grading is None)
    )
    judge_failed = grading and any(
        (part.metadata and part.metadata.grader_error) or str(part.reason).startswith(JUDGE_ERRORS)
        for part in grading.parts()
    )
    return (result.error or "error") if failed_to_run or judge_failed else None


def _judge_holders(result: _Result) -> list[_Options | None]:
    parts = result.grading_result.parts() if result.grading_result else []
    return [result.test_case.options, *(part.assertion for part in parts)]


def _provider_name(provider: Any) -> str:
    # A provider's config may hold keys, so only its name is kept.
    if isinstance(provider, dict):
        return _provider_name(
            provider.get("id") or provider.get("text") or provider.get("modelName")
        )
    return provider if isinstance(provider, str) else ""


def _column(result: _Result) -> Any:
    if result.prompt_idx is not None:
        return result.prompt_idx
    return result.provider.id, result.prompt.label


def _variant_names(results: list[_Result]) -> dict[Any, str]:
    names = {
        _column(each): f"[{each.provider.label or each.provider.id}] {each.prompt.label}"
        for each in results
    }
    uses = Counter(names.values())
    return {
        column: name if uses[name] == 1 else f"{name} ({number})"
        for number, (column, name) in enumerate(names.items(), 1)
    }
