"""promptfoo's JSON (results versions 2 and 3) and JSON Lines."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import partial
from operator import attrgetter
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.structs import astuple

from gate.errors import GateError
from gate.model.cells import as_text
from gate.model.result import Note, Provenance
from gate.model.run import Run
from gate.readers.harnesses.promptfoo_cache import without_copies
from gate.readers.harnesses.promptfoo_judges import BOILERPLATE, judge_failed
from gate.readers.json_text import decode, decode_lines
from gate.readers.ratings import beside
from gate.readers.reasons import Remark, explained
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.source import Source

_ERROR = 2  # a `failureReason`; `error` is filled on ordinary failures too
_NULL, _EMPTY = Raw(b"null"), Raw(b'""')


class _Named(Struct):
    id: str | None = None
    label: str | None = None
    display: str | None = None  # a prompt's label, in early files

    @property
    def name(self) -> str | None:
        return self.label or self.display


class _Options(Struct, rename="camel", gc=False):
    provider: Any = None
    rubric_prompt: Any = None
    factuality: Any = None  # the score for each of that judge's verdicts
    transform: Any = None
    postprocess: Any = None  # its older name


class _Assertion(_Options, gc=False):
    type: Any = None
    metric: Any = None
    value: Any = None
    threshold: Any = None
    weight: Any = None
    config: Any = None
    context_transform: Any = None
    normalize_unicode: Any = None
    members: "list[_Assertion] | None" = field(default=None, name="assert")  # of an assert-set


_SETTINGS = attrgetter("rubric_prompt", "factuality", "transform", "postprocess")
_NO_LIMITS = ("provider", "metric", "members")
_LIMITS = attrgetter(*(name for name in _Assertion.__struct_fields__ if name not in _NO_LIMITS))


class _Test(Struct, rename={"assertions": "assert", "scoring": "assertScoringFunction"}):
    scoring: Any = None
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
    passed: Any = field(default=None, name="pass")
    reason: Any = None
    score: Any = None
    assertion: _Assertion | None = None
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
    test_case: _Test | None = None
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


class _Head(Struct):
    prompts: list[Any] = []


class _Table(Struct):
    head: _Head = field(default_factory=_Head)


class _Summary(Struct):
    results: list[_Result]
    table: _Table = field(default_factory=_Table)  # only in version 2
    stats: _Stats = field(default_factory=_Stats)


def read(source: Source) -> Run:
    summary = _summary(source)
    results, stated = summary.results, sum(astuple(summary.stats))
    # Rows are in the order that they finished, but the first column is the baseline.
    places = _places(summary, source.name)
    results.sort(key=lambda result: places[_column(result)])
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
    rows, notes = without_copies(rows)
    return run_of_tests(rows, provenance, unfinished, notes)


def run_of_tests(
    rows: list[Row],
    provenance: Provenance,
    unfinished: str | None = None,
    notes: Iterable[Note] = (),
) -> Run:
    # A named metric is an assertion's score, even one named `toxicity` or `latency`.
    higher = {name: False for row in rows for name in row.scores}
    return run_of(
        rows,
        provenance,
        default_metrics=["pass"],
        lower_is_better=higher,
        unfinished=unfinished,
        notes=notes,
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
    test, response = result.test_case or _Test(), result.response or _Response()
    # A row's own vars can gain what the run adds, such as a session id.
    variables = test.vars or result.vars or None
    error = _error(result)
    named = result.named_scores or {}
    cached = response.cached is True
    tokens = response.token_usage.total if response.token_usage else None
    return Row(
        scores=beside(
            dict.fromkeys(named, math.nan) if error else named,
            {"pass": result.success, "score": result.score},
        ),
        id=id_in(test.metadata),
        position=result.test_idx,
        label=test.description,
        input=variables or test.description,
        expected=_expected(test) or None,
        grading=_grading(result),
        output=partial(decode, response.output, object, name),
        reason=_reason(result.grading_result) if result.grading_result else None,
        error=error,
        cached=cached or None,
        variant=variant,
        tags=(test.metadata or {}).get("tags"),
        metadata=(variables or {}) | (test.metadata or {}),
        cost=None if cached else result.cost,
        latency=None if cached or result.latency_ms is None else result.latency_ms / 1000,
        tokens=None if cached and not tokens else tokens,  # some providers replay the count
    )


def _reason(grading: _Grading) -> Any:
    remarks = _remarks(grading)
    # A threshold or a scoring function can fail a test in which every assertion passed.
    if not remarks or (grading.passed is False and not any(each[1] for each in remarks)):
        remarks = [(None, True, None if grading.reason in BOILERPLATE else grading.reason)]
    return explained(remarks)


def _remarks(grading: _Grading) -> list[Remark]:
    remarks: list[Remark] = []
    for part in filter(None, grading.component_results or ()):
        name = part.assertion and (part.assertion.metric or part.assertion.type)
        if name or not part.component_results:  # an assert-set only sums up its members
            reason = None if part.reason in BOILERPLATE else part.reason
            remarks.append((name, part.passed is False, reason))
        if part.component_results:
            remarks += _remarks(part)
    return remarks


def _expected(test: _Test) -> list[Any]:
    """Snapshots hold this text, so what else decides a score belongs in `_grading`."""
    rules = [
        [part for part in (each.type, each.value, each.threshold) if part is not None]
        for each in test.assertions or ()
    ]
    return rules if test.threshold is None else [*rules, test.threshold]


def _grading(result: _Result) -> list[Any] | None:
    if test := result.test_case:
        return [
            _rules(test.assertions or ()),
            test.threshold if test.scoring is None else [test.threshold, test.scoring],
            _SETTINGS(test.options or _Options()),
        ]
    # Early files have no tests, only the assertions that ran.
    grading = result.grading_result or _Grading()
    ran = [part.assertion for part in grading.component_results or () if part and part.assertion]
    known = ran or grading.reason == "No assertions"
    return [_rules(ran), None, _SETTINGS(_Options())] if known else None


def _rules(assertions: Iterable[_Assertion]) -> list[Any]:
    """Leave out the metric's name, which scores nothing, and the judge, which is provenance."""
    rules = [(_LIMITS(each), each.members and _rules(each.members)) for each in assertions]
    if len(rules) < 2:
        return rules
    distinct = {as_text(rule): rule for rule in rules}
    return [distinct[text] for text in sorted(distinct)]


def _error(result: _Result) -> Any:
    grading = result.grading_result
    failed_to_run = (
        result.failure_reason == _ERROR
        or (result.response and result.response.error)
        or (not result.failure_reason and result.error and grading is None)
    )
    answered = not result.response or result.response.output != _EMPTY
    lost = failed_to_run or (grading and _unjudged(grading, answered))
    return (result.error or "error") if lost else None


def _unjudged(grading: _Grading, answered: bool) -> bool:
    if grading.metadata and grading.metadata.grader_error:
        return True
    repeated = False  # a test repeats its assertion's reason, but not its kind
    for part in filter(None, grading.component_results or ()):
        if _unjudged(part, answered):
            return True
        repeated |= part.reason == grading.reason
    if repeated or not isinstance(grading.reason, str):
        return False
    kind = as_text(grading.assertion.type) if grading.assertion else ""
    return judge_failed(grading.reason, answered, kind, grading.score == 0)


def _judge_holders(result: _Result) -> list[_Options | None]:
    parts = result.grading_result.parts() if result.grading_result else []
    return [
        result.test_case.options if result.test_case else None,
        *(part.assertion for part in parts),
    ]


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
    return result.provider.id, result.provider.label, result.prompt.name


def _places(summary: _Summary, name: str) -> dict[Any, int]:
    """Return each column's place. Early files number none, but list them in a table's head."""
    columns = dict.fromkeys(map(_column, summary.results))
    heads = [
        each if isinstance(each, dict) else {"label": each} for each in summary.table.head.prompts
    ]
    if 0 < len(columns) < len(heads) and not any(isinstance(each, int) for each in columns):
        finding = f"has {len(heads)} columns, but its results name only {len(columns)}"
        raise GateError(name, finding, "give each prompt and provider its own label")
    listed = {
        (as_text(head.get("provider")), as_text(head.get("label") or head.get("display"))): place
        for place, head in enumerate(heads)
    }

    def place(column: Any) -> int:
        if isinstance(column, int):
            return column
        *providers, prompt = map(as_text, column)
        return next((listed[p, prompt] for p in (*providers, "") if (p, prompt) in listed), 0)

    return {column: place(column) for column in columns}


def _variant_names(results: list[_Result]) -> dict[Any, str]:
    names = {
        column: f"[{each.provider.label or each.provider.id}] {each.prompt.name}"
        for column, each in {_column(each): each for each in results}.items()
    }
    uses = Counter(names.values())
    return {
        column: name if uses[name] == 1 else f"{name} ({number})"
        for number, (column, name) in enumerate(names.items(), 1)
    }
