"""DeepEval's test runs."""

import math
import re
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from gate.errors import GateError
from gate.model.cells import as_text
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.ratings import beside, mean_by_name, only_labels, outside_pass
from gate.readers.reasons import explained
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.source import Source

# DeepEval's default name, or the name of the pytest function that several cases may share.
_GENERATED = re.compile(r"(conversational_)?test_case_\d+|test_\w*\[.*\d\]")
# How G-Eval logs its settings. Given criteria, the judge may write the steps anew in each run.
_G_EVAL = re.compile(
    r"Criteria:\n(.*?) \n \nEvaluation Steps:\n(.*?) \n \n(Rubric:.*?(?= \n \n|$))?", re.DOTALL
)


_Rules = frozenset[tuple[Any, ...]]


class _Metric(Struct, rename="camel"):
    name: str
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
    reason: Any = None
    error: Any = None
    flaky: bool = False
    strict_mode: bool | None = None
    evaluation_model: str | None = None
    verbose_logs: str | None = None

    @property
    def decides(self) -> bool:
        """Whether the case's `success` depends on it."""
        return not self.flaky and (self.threshold is not None or self.success is not None)


class _Condition(Struct):
    kind: str = ""
    condition: str = ""


class _Expectations(_Metric):
    name: str = "Expectations"
    verdicts: list[_Condition] = []


class _Classification(Struct, rename="camel"):
    """One of the labels that a classifier gave. They all carry the same verdict."""

    name: str
    expected_label: str | list[str] | None = None
    success: bool | None = None
    reason: Any = None
    error: Any = None
    evaluation_model: str | None = None


class _Span(Struct, rename="camel"):
    metrics_data: list[_Metric] | None = None


class _Trace(Struct, rename="camel"):
    base_spans: list[_Span] | None = None
    agent_spans: list[_Span] | None = None
    llm_spans: list[_Span] | None = None
    retriever_spans: list[_Span] | None = None
    tool_spans: list[_Span] | None = None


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
    expected_outcome: Any = None
    expected_tools: Any = None
    success: bool | None = None
    metrics_data: list[_Metric] | None = None
    expectations_data: _Expectations | None = None
    classifications: list[_Classification] | None = None
    trace: _Trace | None = None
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
    if source.members.keys().isdisjoint({"testRunData", "testCases"}):
        finding = "holds only a link to DeepEval's cloud, and no results"
        fix = "set DEEPEVAL_RESULTS_FOLDER, and give the file that DeepEval writes there"
        raise GateError(source.name, finding, fix)
    text = source.members.get("testRunData") or source.whole_text()
    run = decode(text, _TestRun, source.name)
    cases = run.test_cases + run.conversational_test_cases
    settings = {key.lower(): value for key, value in (run.hyperparameters or {}).items()}
    judges = {each.evaluation_model or "" for case in cases for each in case.metrics_data or ()}
    provenance = Provenance(
        source.name,
        "DeepEval",
        summarise([settings.get("model")]),
        summarise(sorted(judges)),
        run.dataset_alias,
    )
    of_cases = list(map(_metrics, cases))
    metrics = [metric for each in of_cases for metric in each]
    classifications = [each for case in cases for each in case.classifications or ()]
    classifiers = {each.name for each in classifications if each.expected_label is not None}
    deciding = classifiers | {each.name for each in metrics if each.decides}
    others = sorted({each.name for each in metrics} - deciding)
    # With no threshold to miss every case passes, and only the scores can show a change.
    by_scores = others and not deciding
    # Which spans a case has is the agent's doing, so their rules count for the run as a whole.
    of_spans = frozenset(_rule(e) for case in cases for e in _of_spans(case) if _shows_rule(e))
    return run_of(
        [_row(case, own, of_spans) for case, own in zip(cases, of_cases, strict=True)],
        provenance,
        default_metrics=others if by_scores else ["pass"],
        lower_is_better=dict.fromkeys(sorted(classifiers), False) | _directions(metrics),
        notes=[
            *outside_pass([] if by_scores else others),
            *only_labels({each.name for each in classifications} - classifiers),
        ],
    )


def _metrics(case: _Case) -> list[_Metric]:
    """Return all that scored a case. A trace's own metrics are already among the case's."""
    return [*(case.metrics_data or ()), *_of_spans(case), *filter(None, [case.expectations_data])]


def _of_spans(case: _Case) -> list[_Metric]:
    kinds = astuple(case.trace) if case.trace else ()
    return [each for spans in kinds for span in spans or () for each in span.metrics_data or ()]


def _directions(metrics: list[_Metric]) -> dict[str, bool]:
    """Direction is not stored, but shows in which side of its threshold a success lies."""
    seen = {
        (metric.name, metric.success == (metric.score < metric.threshold))
        for metric in metrics
        if metric.score is not None
        and metric.threshold != metric.score
        and metric.threshold is not None
        and metric.success is not None
        and not metric.error
    }
    return {name: lower for name, lower in sorted(seen) if (name, not lower) not in seen}


def _shows_rule(metric: _Metric) -> bool:
    """Some metrics' wording is saved only with a verdict."""
    worded = isinstance(metric, _Expectations) or metric.name.endswith("GEval]")
    return not (metric.error and worded)


def _rule(metric: _Metric) -> tuple[Any, ...]:
    limits = metric.threshold, bool(metric.strict_mode), metric.flaky
    return metric.name, limits, metric.evaluation_model, _wording(metric)


def _grading(
    case: _Case, metrics: list[_Metric], classified: list[_Classification], of_spans: _Rules
) -> Any:
    if not all(map(_shows_rule, metrics)):
        return None
    rules = {*map(_rule, metrics), *(of_spans if case.trace else ())}
    for one in classified:
        wanted = one.expected_label
        labels = tuple(sorted(wanted)) if isinstance(wanted, list) else wanted
        rules.add((one.name, labels, one.evaluation_model))
    if not rules:
        return None
    answers = as_text(case.expected_outcome), as_text(case.expected_tools)
    return _in_order(frozenset(rules), answers)


@lru_cache(maxsize=64)  # most cases share their rules
def _in_order(rules: _Rules, answers: tuple[str, str]) -> str:
    return as_text([sorted(map(as_text, rules)), answers])


def _wording(metric: _Metric) -> Any:
    if isinstance(metric, _Expectations):
        return tuple(sorted(map(astuple, metric.verdicts)))
    if not (logged := metric.verbose_logs and _G_EVAL.match(metric.verbose_logs)):
        return None
    criteria, steps, rubric = logged.groups()
    return steps if criteria == "None" else criteria, rubric


def _row(case: _Case, metrics: list[_Metric], of_spans: _Rules) -> Row:
    classified = [each for each in case.classifications or () if each.expected_label is not None]
    scores = [(m.name, math.nan if m.error or m.score is None else m.score) for m in metrics]
    unjudged = not (metrics or classified) or any(m.error and m.decides for m in metrics)
    for each in classified:
        scores.append((each.name, math.nan if each.error else float(bool(each.success))))
        unjudged |= bool(each.error)
    judged: list[_Metric | _Classification] = [*metrics, *classified]
    metadata = case.metadata or case.additional_metadata
    named = case.name and not _GENERATED.fullmatch(case.name)
    asked = [turn.content for turn in case.turns if turn.role == "user"]
    answered = [turn.content for turn in case.turns if turn.role != "user"]
    return Row(
        scores=beside(mean_by_name(scores), {"pass": math.nan if unjudged else case.success}),
        id=case.name if named else id_in(metadata),
        position=case.order,
        input=case.scenario or asked if case.turns else case.input,
        expected=case.expected_output,
        grading=_grading(case, metrics, classified, of_spans),
        output=answered[-1] if answered else case.actual_output,
        reason=explained(
            [(e.name, e.success is False or bool(e.error), e.error or e.reason) for e in judged]
        ),
        tags=case.tags,
        metadata=metadata,
        cost=case.token_cost,
        latency=case.completion_time,
    )
