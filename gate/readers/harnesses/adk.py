"""Google ADK's `*.evalset_result.json` files."""

import math
import re
from enum import IntEnum
from typing import Any

import msgspec
from msgspec import Struct

from gate.model.cells import as_text
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.reasons import Remark, explained
from gate.readers.rows import Row, number_trials, run_of, summarise
from gate.readers.source import Source

_EFFICIENCY = (
    "tool_call_count_v1",
    "inference_call_count_v1",
    "token_usage_v1",
    "invocation_duration_v1",
)
# These ask a judge about each turn, and average over the turns on which it did not fail.
# Other metrics leave turns unevaluated by design.
_JUDGED_BY_TURN = (
    "final_response_match_v2",
    "hallucinations_v1",
    "response_evaluation_score",
    "rubric_based_final_response_quality_v1",
    "rubric_based_tool_use_quality_v1",
    "safety_v1",
)
_AGGREGATED = "This is an aggregated score"  # in place of a rationale, over all of a case's turns
_NOT_GRADING = ("parallelism_limit", "http_options")


class _Status(IntEnum):
    PASSED = 1
    FAILED = 2
    NOT_EVALUATED = 3
    INFORMATIONAL = 4


class _Call(Struct):
    name: str | None = None
    args: dict[str, Any] | None = None


class _Part(Struct):
    text: str | None = None
    thought: bool | None = None
    function_call: _Call | None = None


class _Content(Struct):
    parts: list[_Part] | None = None


class _Event(Struct):
    content: _Content | None = None


class _Steps(Struct):
    tool_uses: list[_Call] = []
    invocation_events: list[_Event] = []


class _Invocation(Struct):
    user_content: _Content | None = None
    final_response: _Content | None = None
    intermediate_data: _Steps | None = None
    rubrics: list[Any] | None = None


class _Outcome(Struct):
    metric_name: str
    eval_status: _Status
    details: Any = None


class _Metric(_Outcome):
    score: float | None = None
    threshold: float | None = None
    criterion: dict[str, Any] | None = None
    custom_function_path: str | None = None

    @property
    def bar(self) -> float | None:
        stated = (self.criterion or {}).get("threshold")
        return stated if isinstance(stated, float) else self.threshold


class _Turn(Struct):
    actual_invocation: _Invocation
    expected_invocation: _Invocation | None = None  # none where the user is simulated
    eval_metric_results: list[_Outcome] = []


class _Case(Struct):
    final_eval_status: _Status
    eval_id: str = ""
    eval_set_id: str = ""
    overall_eval_metric_results: list[_Metric] = []
    eval_metric_result_per_invocation: list[_Turn] = []


class _Results(Struct):
    eval_case_results: list[_Case]
    eval_set_id: str = ""


def read(source: Source) -> Run:
    results = decode(_document(source), _Results, source.name)
    cases = results.eval_case_results
    metrics = [metric for case in cases for metric in case.overall_eval_metric_results]
    names = list(dict.fromkeys(metric.metric_name for metric in metrics))
    rows = [_row(case, results.eval_set_id, names) for case in cases]
    number_trials(rows)  # ADK's history folder keeps every earlier run
    # Direction is not stored, but shows in which side of its threshold a pass lies.
    directions = {
        metric.metric_name: (metric.eval_status is _Status.PASSED) == (metric.score < bar)
        for metric in metrics
        if metric.eval_status in (_Status.PASSED, _Status.FAILED)
        and metric.score is not None
        and (bar := metric.bar) is not None
        and bar != metric.score
    }
    options = ((metric.criterion or {}).get("judge_model_options") for metric in metrics)
    judges = {as_text(each.get("judge_model")) for each in options if isinstance(each, dict)}
    return run_of(
        rows,
        Provenance(source.name, "Google ADK", judge=summarise(sorted(judges))),
        default_metrics=["pass"],
        lower_is_better=directions | {name: True for name in names if name in _EFFICIENCY},
    )


def _document(source: Source) -> str | bytes:
    text = source.whole_text()
    if source.head.startswith('"'):  # older versions encode the JSON twice
        return decode(text, str, source.name)
    if "evalCaseResults" in source.members:  # as the web server gives it
        return msgspec.json.encode(_in_snake_case(decode(text, object, source.name)))
    return text


def _in_snake_case(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_in_snake_case, value))
    if not isinstance(value, dict):
        return value
    return {
        re.sub("(?=[A-Z])", "_", key).lower(): each if key == "args" else _in_snake_case(each)
        for key, each in value.items()
    }


def _row(case: _Case, eval_set: str, names: list[str]) -> Row:
    turns = case.eval_metric_result_per_invocation
    script = [turn.expected_invocation for turn in turns if turn.expected_invocation]
    metrics = [each for each in case.overall_eval_metric_results if _applies(each, script)]
    lost = {each.metric_name for each in metrics if each.eval_status is _Status.NOT_EVALUATED}
    lost |= {
        each.metric_name
        for turn in turns
        for each in turn.eval_metric_results
        if each.eval_status is _Status.NOT_EVALUATED
        and each.metric_name in _JUDGED_BY_TURN
        and _text(turn.actual_invocation.final_response)  # or there was nothing to judge
    }
    scores = {
        each.metric_name: math.nan if each.metric_name in lost or each.score is None else each.score
        for each in metrics
    }
    # ADK marks a case on which the agent raised as failed, and grades nothing.
    crashed = not case.overall_eval_metric_results and case.final_eval_status is _Status.FAILED
    asked = [_text(each.user_content) for each in script]
    return Row(
        scores=(dict.fromkeys(names, math.nan) if crashed else scores)
        | {"pass": _passed(case, lost)},
        id=case.eval_id,
        task=case.eval_set_id or eval_set,
        input=asked[0] if len(asked) == 1 else asked or None,
        expected=[[_text(each.final_response), *_calls(each)] for each in script] or None,
        grading=_grading(metrics, turns) if metrics else None,
        output=_text(turns[-1].actual_invocation.final_response) if turns else None,
        reason=_reason(metrics, turns),
        error="the agent did not run to the end" if crashed else None,
    )


def _reason(metrics: list[_Metric], turns: list[_Turn]) -> Any:
    """Only the metrics that have rubrics keep their judge's words."""
    outcomes = [*(each for turn in turns for each in turn.eval_metric_results), *metrics]
    remarks: list[Remark] = [
        (rubric.get("rubric_id"), rubric.get("score") == 0, rubric.get("rationale"))
        for each in outcomes
        if isinstance(each.details, dict)
        and isinstance(rubrics := each.details.get("rubric_scores"), list)
        for rubric in rubrics
        if isinstance(rubric, dict) and not as_text(rubric.get("rationale")).startswith(_AGGREGATED)
    ]
    remarks += [(each.metric_name, each.eval_status is _Status.FAILED, None) for each in metrics]
    return explained(remarks)


def _applies(metric: _Metric, script: list[_Invocation]) -> bool:
    """Where no tool call is expected, there are no parameters to evaluate."""
    return metric.metric_name != "tool_parameter_match" or any(map(_calls, script))


def _passed(case: _Case, lost: set[str]) -> float:
    """ADK's own status overlooks a metric that was not evaluated, which might have failed."""
    metrics = case.overall_eval_metric_results
    if any(e.eval_status is _Status.FAILED and e.metric_name not in lost for e in metrics):
        return 0
    passed = case.final_eval_status is _Status.PASSED and lost.issubset(_EFFICIENCY)
    return 1 if passed else math.nan


def _text(content: _Content | None) -> str:
    return "\n".join(part.text for part in _parts(content) if part.text and not part.thought)


def _parts(content: _Content | None) -> list[_Part]:
    return (content.parts or []) if content else []


def _calls(invocation: _Invocation) -> list[Any]:
    steps = invocation.intermediate_data or _Steps()
    parts = (part for event in steps.invocation_events for part in _parts(event.content))
    calls = steps.tool_uses or [part.function_call for part in parts if part.function_call]
    return [[call.name, call.args or {}] for call in calls]


def _grading(metrics: list[_Metric], turns: list[_Turn]) -> Any:
    rules = {
        each.metric_name: [each.bar, each.custom_function_path, _stated(each.criterion or {})]
        for each in metrics
        if each.bar is not None
    }
    # A case's rubrics are copied to each turn, and a simulated user takes any number of turns.
    rubrics = (rubric for turn in turns for rubric in turn.actual_invocation.rubrics or ())
    return [rules, sorted({as_text(_stated(rubric)) for rubric in rubrics})]


def _stated(options: Any) -> Any:
    """Drop order and empty defaults, to which each version of ADK adds."""
    if isinstance(options, list):
        return sorted(map(_stated, options), key=as_text)
    if not isinstance(options, dict):
        return options
    kept = {name: _stated(each) for name, each in options.items() if name not in _NOT_GRADING}
    return {name: each for name, each in kept.items() if each}
