"""lm-evaluation-harness: a samples file, with the results file beside it if there is one."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct

from gate.errors import GateError
from gate.model.cells import as_text, fingerprint
from gate.model.result import Note, Provenance
from gate.model.run import Run
from gate.readers.json_text import decode, decode_lines
from gate.readers.rows import Row, run_of
from gate.readers.shards import within_0_to_1
from gate.readers.source import Source
from gate.text import listed, quoted

SIDE_FILES = ("results_*.json",)
_FILE_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl?(\.gz)?")
_BULK = {"doc", "arguments", "resps", "filtered_resps"}
_NOT_METRICS = _BULK | {"doc_id", "target", "filter", "doc_hash", "prompt_hash", "target_hash"}
# lm-eval logs a document's log-likelihood for these, alone or with the document's length. Each
# falls exactly when the mean log-likelihood rises, so that is what is compared.
_PERPLEXITIES = ("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte")
_OF_LIKELIHOODS = ("perplexity", "weighted_perplexity", "bits_per_byte")  # their aggregations
_LIKELIHOOD = "log_likelihood"


class _Config(Struct):
    metric_list: list[dict[str, Any]] | None = None
    filter_list: list[Any] | None = None
    process_results: Any = None


class _Summary(Struct, rename={"samples": "n-samples"}):
    model_name: str | None = None
    versions: dict[str, Any] = {}
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    samples: dict[str, dict[str, int]] = {}
    configs: dict[str, _Config] = {}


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

    config = summary.configs.get(task or "")
    rows, columns = _rows(source, task, _grading(config) if config else None)
    aggregations = {
        as_text(each.get("metric")): each.get("aggregation")
        for each in (config and config.metric_list) or ()
    }
    higher = summary.higher_is_better.get(task or "", {})
    prefix = f"{task}/" if task else ""
    metrics: dict[str, dict[int, Any]] = {}
    lower: dict[str, bool] = {}
    left_out, renamed = [], []
    first = None
    for (metric, filter_name), cells in columns.items():
        name, aggregation = f"{metric},{filter_name}", aggregations.get(metric)
        numbers = _numbers(cells, aggregation)
        if first is None and higher.get(metric) is not False:
            first = numbers or None
        if likelihoods := _likelihoods(metric, aggregation, cells):
            name = f"{_LIKELIHOOD},{filter_name}"
            if metrics.get(name, likelihoods) != likelihoods:
                name = f"{metric}_{name}"
            metrics[name], lower[name] = likelihoods, False
            renamed.append(prefix + metric)
        elif numbers:
            metrics[name] = numbers
            if higher.get(metric) is not None:
                lower[name] = not higher[metric]
        else:
            left_out.append(prefix + metric)
    for name, cells in metrics.items():
        own = prefix + name
        for doc, value in cells.items():
            rows[doc].scores[name] = rows[doc].scores[own] = value
    if first:  # the one metric that older snapshots and policies ask for
        for doc, row in rows.items():
            row.scores["score"] = first.get(doc, math.nan)
    planned = summary.samples.get(task or "", {}).get("effective", 0)
    version = summary.versions.get(task or "")
    return run_of(
        list(rows.values()),
        Provenance(
            source.name,
            "lm-eval",
            summary.model_name,
            dataset=None if version is None else f"{task} v{version}",
        ),
        # Tasks share a name, and so a check, only where they plainly share a scale.
        default_metrics=[
            name if within_0_to_1(list(cells.values())) else prefix + name
            for name, cells in metrics.items()
        ],
        lower_is_better=lower | {prefix + name: low for name, low in lower.items()},
        unfinished=f"it logged {len(rows):,} of {planned:,} samples"
        if len(rows) < planned
        else None,
        notes=_notes(left_out, renamed, bool(metrics)),
        metadata_prefix="doc",
    )


@lru_cache(maxsize=1)  # every task's file asks for the same one
def _summary(data: bytes, name: str) -> _Summary:
    return decode(data, _Summary, name)


def _rows(
    source: Source, task: str | None, grading: str | None
) -> tuple[dict[int, Row], dict[tuple[str, str], dict[int, Any]]]:
    """Return a row for each document, and the documents' values for each metric and filter."""
    rows: dict[int, Row] = {}  # each filter writes a line of its own: another metric, not a repeat
    columns: dict[tuple[str, str], dict[int, Any]] = defaultdict(dict)
    with source.text() as stream:
        for lines in decode_lines(stream, Raw, source.name):
            for line in lines:
                sample = decode(line, _Sample, source.name)
                if sample.doc_id not in rows:
                    rows[sample.doc_id] = _row(sample, task, grading)
                cells = decode(line, dict[str, Raw], source.name)
                for metric in sample.metrics or [key for key in cells if key not in _NOT_METRICS]:
                    column = columns[metric, sample.filter]
                    if sample.doc_id in column:
                        finding = f"document {sample.doc_id} has {quoted(metric)} twice"
                        fix = (
                            "keep one run of one task in a file, from an lm-eval that logs `filter`"
                        )
                        raise GateError(source.name, finding, fix)
                    column[sample.doc_id] = decode(cells.get(metric, b"null"), object, source.name)
    return rows, columns


def _numbers(cells: dict[int, Any], aggregation: Any) -> dict[int, Any]:
    """Under `nanmean`, a task marks with NaN the documents that a metric is not for."""
    return {
        doc: math.nan if value is None else value
        for doc, value in cells.items()
        if isinstance(value, int | float) or (value is None and aggregation != "nanmean")
    }


def _likelihoods(metric: str, aggregation: Any, cells: dict[int, Any]) -> dict[int, Any]:
    if not (aggregation in _OF_LIKELIHOODS if aggregation else metric in _PERPLEXITIES):
        return {}
    firsts = {
        doc: each[0] if isinstance(each, list) and each else each for doc, each in cells.items()
    }
    numbers = _numbers(firsts, aggregation)
    # With no results file to say so, a task's own `perplexity` may be just that.
    return numbers if aggregation or not any(each > 0 for each in numbers.values()) else {}


def _grading(config: _Config) -> str:
    """Return what turns an answer into scores. A metric with no options is all in its name."""
    metrics = [
        {
            key: each
            for key, each in metric.items()
            if key not in ("aggregation", "higher_is_better")
        }
        for metric in config.metric_list or ()
    ]
    rules = [each for each in metrics if len(each) > 1 or not _is_name(each.get("metric"))]
    texts = map(as_text, [*rules, *(config.filter_list or ()), config.process_results])
    # A function whose source lm-eval does not log is written with its address in memory.
    return fingerprint(sorted(re.sub(r" at 0x[0-9A-Fa-f]+", "", text) for text in texts))


def _is_name(metric: Any) -> bool:
    return len(as_text(metric).split()) == 1  # or else it is a function's source


def _notes(left_out: list[str], renamed: list[str], checked: bool) -> Iterator[Note]:
    if left_out:
        text = f"Left out, having no mean over cases: {listed(dict.fromkeys(left_out))}."
        yield Note("metric-left-out", "info" if checked else "warning", text)
    if renamed:
        text = f"Read as `{_LIKELIHOOD}`, where higher is better: {listed(dict.fromkeys(renamed))}."
        yield Note("metric-renamed", "info", text)


def _row(sample: _Sample, task: str | None, grading: str | None) -> Row:
    texts = [value for value in sample.doc.values() if isinstance(value, str)]
    asked = [sample.doc.get(key) for key in ("question", "query", "problem", "text", "prompt")]
    return Row(
        scores={},
        position=sample.doc_id,
        task=task,
        trial=0,  # so that two runs of a task in one folder are refused
        label=next(filter(None, asked), None) or max(texts, key=len, default=None),
        input=sample.doc,  # what `doc_hash` covers
        grading=grading,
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
