"""OpenAI evals' record files: a spec, a final report, and several events for each sample."""

from typing import Any

from msgspec import Struct

from gate.model.cells import as_text
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode, decode_lines
from gate.readers.rows import Row, run_of, summarise
from gate.readers.source import Source


class _Spec(Struct):
    completion_fns: list[str] = []
    eval_name: str | None = None


class _Line(Struct):
    final_report: Any = None
    sample_id: str | None = None
    type: str = ""
    data: dict[str, Any] = {}


def read(source: Source) -> Run:
    spec = decode(source.members["spec"], _Spec, source.name)
    with source.text() as stream:
        lines = [line for batch in decode_lines(stream, _Line, source.name) for line in batch]
    rows: dict[str, Row] = {}
    for line in lines:
        if line.sample_id is None:
            continue
        data = line.data
        row = rows.setdefault(
            line.sample_id, Row(scores={}, position=line.sample_id.split(".")[-1])
        )
        # Any later sampling is a grader's.
        if line.type in ("sampling", "match") and row.input is None and "prompt" in data:
            sampled = data.get("sampled")
            row.input = _question(data["prompt"])
            row.output = sampled[0] if isinstance(sampled, list) and sampled else sampled
        if line.type == "match":
            row.scores["correct"], row.expected = data.get("correct"), data.get("expected")
        elif line.type == "metrics":
            row.scores |= {k: v for k, v in data.items() if isinstance(v, int | float)}
        elif line.type == "error":
            row.error = data.get("message") or "error"
    names = {name: None for row in rows.values() for name in row.scores}
    for row in rows.values():
        row.scores = names | row.scores  # a sample with no verdict is lost
    finished = any(line.final_report is not None for line in lines)
    return run_of(
        list(rows.values()),
        Provenance(
            source.name, "OpenAI evals", summarise(spec.completion_fns), None, spec.eval_name
        ),
        default_metrics=[name for name in ("correct", "score") if name in names][:1] or None,
        unfinished=None if finished else "it has no final report",
    )


def _question(prompt: Any) -> Any:
    if not isinstance(prompt, list):
        return prompt
    messages = [each for each in prompt if isinstance(each, dict)]
    asked = [each for each in messages if each.get("role") == "user"] or messages
    return "\n".join(as_text(each.get("content")) for each in asked)
