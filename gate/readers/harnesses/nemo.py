"""NeMo Evaluator's results.jsonl, with the summary and checkpoint beside it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from gate.model.cells import as_text
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode, decode_lines
from gate.readers.ratings import only_if_named
from gate.readers.reasons import Remark, explained, reason_in
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.source import Source
from gate.text import listed

SIDE_FILES = (
    *("eval-*.json", "checkpoint.json", "nel_run.json", "runtime_stats.json"),
    *("failure_analysis.json", "*_log.jsonl", "model_traffic.jsonl", "trajectories.jsonl"),
)
_SCORER = "scorer:"  # starts the key of each further scorer that the run was configured with


class _Result(Struct):
    problem_idx: int
    reward: Any = None
    repeat: int = 0
    prompt: Any = None
    model_response: Any = None
    expected_answer: Any = None
    scoring_details: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    tokens: Any = None
    latency_ms: float | None = None


class _Config(Struct):
    model: str | None = None


class _Summary(Struct):
    config: _Config = field(default_factory=_Config)
    n_results: int = 0


class _Checkpoint(Struct):
    failed_benchmarks: dict[str, Any] = {}


def read(source: Source) -> Run:
    rows: list[Row] = []
    judges = set()
    with source.text() as stream:
        for batch in decode_lines(stream, _Result, source.name):
            rows += map(_row, batch)
            judges |= {as_text(_judgement(each).get("judge_model")) for each in batch}
    model, unfinished = None, None
    if source.path and source.path.name == "results.jsonl":
        model, unfinished = _state(source.path.absolute().parent, len(rows))
    names = dict.fromkeys(name for row in rows for name in row.scores)
    checked = ["reward", *(name for name in names if name.startswith(_SCORER))]
    # `correct` is what the reward is made from. The direction of any other detail is unknown.
    others = [name for name in names if name not in (*checked, "correct", "needs_judge")]
    return run_of(
        rows,
        Provenance(source.name, "NeMo Evaluator", model, summarise(sorted(judges))),
        default_metrics=checked,
        lower_is_better=dict.fromkeys(checked[1:], False),
        unfinished=unfinished,
        notes=only_if_named(others),
    )


def _state(folder: Path, logged: int) -> tuple[str | None, str | None]:
    """Return the model, and any sign that the run did not finish."""
    summary, unfinished = _Summary(), None
    for path in sorted(folder.glob("eval-*.json"))[-1:]:
        summary = decode(path.read_bytes(), _Summary, str(path))
    if logged < summary.n_results:
        unfinished = f"it logged {logged:,} of {summary.n_results:,} results"
    for path in folder.parent.glob("checkpoint.json"):
        if failed := decode(path.read_bytes(), _Checkpoint, str(path)).failed_benchmarks:
            unfinished = f"its checkpoint lists {listed(failed)} as failed"
    return summary.config.model, unfinished


def _judgement(result: _Result) -> dict[str, Any]:
    judge = (result.scoring_details or {}).get("judge")
    return judge if isinstance(judge, dict) else {}


def _failure(result: _Result) -> Any:
    """Return why a reward says nothing of the model. NeMo writes 0 for each of these."""
    details, judge = result.scoring_details or {}, _judgement(result)
    if judge.get("parse_error") or judge.get("error") is not None:
        return judge.get("error") or "the judge gave no score"
    return details.get("error") or details.get("automated_error")


def _reason(result: _Result) -> Any:
    details, judge = result.scoring_details or {}, _judgement(result)
    # A benchmark's own `reasoning` may be the model's.
    own = reason_in(judge) or details.get("reason") or details.get("explanation")
    remarks: list[Remark] = [("judge" if judge else "reward", result.reward == 0, own)]
    for key, value in details.items():
        if isinstance(value, dict) and key.startswith(_SCORER):
            remarks.append((key, value.get("correct") == 0, reason_in(value)))
    return explained(remarks)


def _scores(details: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in details.items():
        if isinstance(value, int | float):
            yield key, value
        elif isinstance(value, dict) and key.startswith(_SCORER):
            # A scorer that ran says `correct`, and may give an `error` that is the answer's.
            crashed = "error" in value and "correct" not in value
            yield key, math.nan if crashed else value.get("reward", math.nan)


def _row(result: _Result) -> Row:
    details, metadata = result.scoring_details or {}, result.metadata or {}
    # The prompt is rendered; the dataset's own row is in the metadata.
    case = {key: value for key, value in metadata.items() if key not in ("source", "benchmark")}
    texts = [value for value in case.values() if isinstance(value, str)]
    return Row(
        scores=dict(_scores(details)) | {"reward": result.reward},
        id=id_in(metadata),
        position=result.problem_idx,
        label=max(texts, key=len, default=None),
        task=str(metadata["benchmark"]) if "benchmark" in metadata else None,
        trial=result.repeat,
        # A row that holds only a category or the like does not tell cases apart.
        input=case if any(text in str(result.prompt) for text in texts) else result.prompt,
        expected=result.expected_answer,
        output=result.model_response,
        reason=_reason(result),
        error=_failure(result),
        metadata=metadata,
        latency=None if result.latency_ms is None else result.latency_ms / 1000,
        tokens=result.tokens,
    )
