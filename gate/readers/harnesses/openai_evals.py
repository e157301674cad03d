"""OpenAI evals' record files: a spec, a final report, and several events for each sample."""

from collections import defaultdict
from typing import Any

from msgspec import Struct, field

from gate.model.cells import as_text, fingerprint
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode, decode_lines
from gate.readers.ratings import only_if_named, rating
from gate.readers.reasons import explained
from gate.readers.rows import Row, run_of, summarise
from gate.readers.source import Source

_REPORTED = ("correct", "score", "f1_score", "metascore")  # by the built-in templates
_INVALID = "__invalid__"  # a judge's reply with no choice in it, which gets the lowest score
# The templates' arguments that bear on a score. Others name the data or shape the prompt.
_GRADING_ARGUMENTS = (
    *("ignore_case", "modelgraded_spec", "modelgraded_spec_args"),
    *("eval_type", "eval_kwargs", "match_fn"),
)


class _Eval(Struct):
    cls: str | None = None
    args: dict[str, Any] | None = None


class _Config(Struct):
    eval_spec: _Eval = field(default_factory=_Eval)


class _Spec(Struct):
    completion_fns: list[str] = []
    eval_name: str | None = None
    run_config: _Config = field(default_factory=_Config)


class _Line(Struct, gc=False):
    final_report: Any = None
    sample_id: str | None = None
    type: str = ""
    data: dict[str, Any] = {}


def read(source: Source) -> Run:
    spec = decode(source.members["spec"], _Spec, source.name)
    with source.text() as stream:
        lines = [line for batch in decode_lines(stream, _Line, source.name) for line in batch]
    events = defaultdict(list)
    for line in lines:
        if line.sample_id is not None:
            events[line.sample_id].append(line)
    template = spec.run_config.eval_spec
    arguments = {k: v for k, v in (template.args or {}).items() if k in _GRADING_ARGUMENTS}
    grading = fingerprint([template.cls, arguments]) if template.cls else None
    rows = [_row(name, each, grading) for name, each in events.items()]
    names = {name: None for row in rows for name in row.scores}
    for row in rows:
        row.scores = names | row.scores  # a sample with no verdict is lost
    checked = [name for name in _REPORTED if name in names]
    # Beside `correct`, the templates' `accuracy` is a copy of it.
    others = [name for name in names if name not in checked and name != "accuracy"]
    # A model-graded eval takes the last of several completion functions as its judge.
    judge = summarise(spec.completion_fns[1:][-1:]) if "modelgraded_spec" in arguments else None
    finished = any(line.final_report is not None for line in lines)
    return run_of(
        rows,
        Provenance(
            source.name, "OpenAI evals", summarise(spec.completion_fns), judge, spec.eval_name
        ),
        default_metrics=checked or None,
        unfinished=None if finished else "it has no final report",
        notes=only_if_named(others) if checked else [],
    )


def _row(sample_id: str, events: list[_Line], grading: str | None) -> Row:
    row = Row(scores={}, position=sample_id.split(".")[-1], grading=grading)
    values: dict[str, list[Any]] = {}
    expected = []
    later = None  # the last reply after the model's own
    for event in events:
        data = event.data
        # Any later sampling is a grader's.
        if event.type in ("sampling", "match") and row.input is None and "prompt" in data:
            sampled = data.get("sampled")
            row.input = _question(data["prompt"])
            row.output = sampled[0] if isinstance(sampled, list) and sampled else sampled
        elif event.type == "sampling":
            later = data.get("sampled")
        if event.type == "match":
            values.setdefault("correct", []).append(data.get("correct"))
            expected.append(data.get("expected"))
            row.prediction = data.get("picked") or row.output  # it picks only among the options
        elif event.type == "metrics":
            for name, value in data.items():
                if isinstance(value, int | float):
                    values.setdefault(name, []).append(value)
            if "choice" in data:  # which a model-graded eval has just read from its judge's reply
                row.reason = explained([(None, False, later)])
            if data.get("choice") == _INVALID:
                row.error = "the judge gave no valid choice"
        elif event.type == "error":
            row.error = data.get("message") or "error"
    row.expected = expected[0] if len(expected) == 1 else expected or None
    # The harness counts every event, so a sample with several has their mean.
    row.scores = {name: each[0] if len(each) == 1 else _mean(each) for name, each in values.items()}
    return row


def _mean(values: list[Any]) -> float:
    return sum(map(rating, values)) / len(values)


def _question(prompt: Any) -> Any:
    if not isinstance(prompt, list):
        return prompt
    messages = [each for each in prompt if isinstance(each, dict)]
    asked = [each for each in messages if each.get("role") == "user"] or messages
    return "\n".join(as_text(each.get("content")) for each in asked)
