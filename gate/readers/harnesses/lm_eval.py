"""lm-evaluation-harness: a samples file, with the results file beside it if there is one."""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct

from gate.errors import GateError
from gate.model.result import Note, Provenance
from gate.model.run import Run
from gate.readers.json_text import decode, decode_lines
from gate.readers.rows import Row, run_of
from gate.readers.source import Source
from gate.text import listed

SIDE_FILES = ("results_*.json",)
_FILE_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl?(\.gz)?")
_BULK = {"doc", "arguments", "resps", "filtered_resps"}
_NOT_METRICS = _BULK | {"doc_id", "target", "filter", "doc_hash", "prompt_hash", "target_hash"}


class _Summary(Struct, rename={"samples": "n-samples"}):
    model_name: str | None = None
    versions: dict[str, Any] = {}
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    samples: dict[str, dict[str, int]] = {}


class _Sample(Struct):
    doc_id: int
    doc: dict[str, Any]
    target: Any = None
    filtered_resps: Any = None
    filter: str = "none"
    metrics: list[str] | None = None


def read(source: Source) -> Run:
    if "doc_id" not in source.members:
        fix = "run lm_eval with --log_samples, and give the folder or a samples file"
        raise GateError(source.name, "is lm-eval's summary, with no per-case results", fix)
    named = _FILE_NAME.fullmatch(Path(source.name).name)
    task = named[1] if named else None
    summary = _Summary()
    if named and source.path:
        beside = source.path.with_name(f"results_{named[2]}.json")
        if beside.is_file():
            summary = _summary(beside.read_bytes(), str(beside))

    rows: dict[int, Row] = {}  # each filter writes a row of its own: another metric, not a repeat
    metrics: dict[str, str] = {}
    left_out: dict[str, None] = {}
    with source.text() as stream:
        for lines in decode_lines(stream, Raw, source.name):
            for line in lines:
                sample = decode(line, _Sample, source.name)
                if sample.doc_id not in rows:
                    rows[sample.doc_id] = _row(sample, task)
                cells = decode(line, dict[str, Raw], source.name)
                for metric in sample.metrics or [key for key in cells if key not in _NOT_METRICS]:
                    value = decode(cells.get(metric, b"null"), object, source.name)
                    if isinstance(value, list | dict | str):
                        left_out[f"{task}/{metric}" if task else metric] = None
                    else:
                        name = f"{metric},{sample.filter}"
                        metrics[name] = metric
                        rows[sample.doc_id].scores[name] = math.nan if value is None else value

    higher = summary.higher_is_better.get(task or "", {})
    lower = {name: not higher[m] for name, m in metrics.items() if higher.get(m) is not None}
    # `score` is each task's first metric, so that tasks with different metrics can be pooled.
    main = next((name for name in metrics if not lower.get(name)), None)
    prefix = f"{task}/" if task else ""
    for row in rows.values():
        row.scores |= {prefix + name: value for name, value in row.scores.items()}
        if main:
            row.scores["score"] = row.scores.get(main, math.nan)
    planned = summary.samples.get(task or "", {}).get("effective", 0)
    version = summary.versions.get(task or "")
    text = f"Left out, having no mean over cases: {listed(left_out)}."
    return run_of(
        list(rows.values()),
        Provenance(
            source.name,
            "lm-eval",
            summary.model_name,
            dataset=None if version is None else f"{task} v{version}",
        ),
        default_metrics=["score"] if main else None,
        lower_is_better=lower | {prefix + name: low for name, low in lower.items()},
        unfinished=f"it logged {len(rows):,} of {planned:,} samples"
        if len(rows) < planned
        else None,
        notes=[Note("metric-left-out", "info", text)] if left_out else [],
        metadata_prefix="doc",
    )


@lru_cache(maxsize=1)  # every task's file asks for the same one
def _summary(data: bytes, name: str) -> _Summary:
    return decode(data, _Summary, name)


def _row(sample: _Sample, task: str | None) -> Row:
    texts = [value for value in sample.doc.values() if isinstance(value, str)]
    asked = [sample.doc.get(key) for key in ("question", "query", "problem", "text", "prompt")]
    return Row(
        scores={},
        position=sample.doc_id,
        task=task,
        trial=0,  # so that two runs of a task in one folder are refused
        label=next(filter(None, asked), None) or max(texts, key=len, default=None),
        input=sample.doc,  # what `doc_hash` covers
        output=_answer(sample.filtered_resps),
        metadata=sample.doc,
    )


def _answer(responses: Any) -> Any:
    if not isinstance(responses, list) or not responses:
        return responses
    if len(responses) == 1:
        return responses[0]
    try:
        likelihoods = [float(response[0]) for response in responses if isinstance(response, list)]
        return f"choice {likelihoods.index(max(likelihoods))}"
    except (TypeError, ValueError, IndexError, OverflowError):
        return responses
