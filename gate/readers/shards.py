"""Joining the files of one side."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise, repeat
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gate.model import Column
from gate.model.cells import as_flags
from gate.model.result import Note, Provenance
from gate.model.run import SHARD, TASK, USAGE, Run
from gate.readers.rows import summarise
from gate.text import listed


class Attempt(Run, frozen=True, kw_only=True):
    """A run that its harness can retry. A retry's file holds all that the earlier ones kept."""

    series: str  # what a run shares with its retries, and with no other run
    started: float


class _Joined(Sequence[Any]):
    """A column that only some shards have. Padding each task's metrics would be quadratic."""

    def __init__(self, parts: Mapping[int, Column], starts: list[int]) -> None:
        self._parts, self._starts = parts, starts

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(
            self._parts.get(shard) or repeat(None, end - start)
            for shard, (start, end) in enumerate(pairwise(self._starts))
        )

    def __getitem__(self, row: Any) -> Any:
        shard = bisect_right(self._starts, row) - 1
        return self._parts[shard][row - self._starts[shard]] if shard in self._parts else None


def merge_shards(runs: Sequence[Run]) -> Run:
    runs = _without_retried(runs)
    first = runs[0]
    if len(runs) == 1:
        return first
    runs = _with_scales_apart(_with_errored_files_lost(runs))
    starts = [0, *accumulate(run.size for run in runs)]

    def joined(tables: list[Mapping[str, Column]]) -> dict[str, Column]:
        parts: dict[str, dict[int, Column]] = defaultdict(dict)
        for shard, table in enumerate(tables):
            for name, column in table.items():
                parts[name][shard] = column
        columns = {name: _Joined(each, starts) for name, each in parts.items()}
        return {
            name: list(c) if len(parts[name]) == len(runs) else c for name, c in columns.items()
        }

    def place(row: int) -> str:
        shard = bisect_right(starts, row) - 1
        return runs[shard].place(row - starts[shard])

    def all_of(what: str) -> str | None:
        return summarise(sorted(getattr(run.provenance, what) or "" for run in runs))

    fields, scores = joined([run.fields for run in runs]), joined([run.scores for run in runs])
    fields |= joined([{SHARD: [Path(run.source).as_posix()] * run.size} for run in runs])
    sparse = frozenset().union(*(run.sparse for run in runs))
    if TASK in fields:  # each task has metrics of its own
        sparse |= {name for name in scores if any(name not in run.scores for run in runs)}
    return Run(
        provenance=Provenance(
            first.source, first.provenance.format, *map(all_of, ("model", "judge", "dataset"))
        ),
        size=starts[-1],
        fields=fields,
        scores=scores,
        place=place,
        default_metrics=_default_metrics(runs),
        lower_is_better={name: low for run in runs for name, low in run.lower_is_better.items()},
        sparse=sparse,
        reducers={task: each for run in runs for task, each in run.reducers.items()},
        unfinished=next((run.unfinished for run in runs if run.unfinished), None),
        notes=tuple({note: None for run in runs for note in run.notes}),
    )


def within_0_to_1(column: Column) -> bool:
    return not any(cell < 0 or cell > 1 for cell in column if isinstance(cell, int | float))


def _task(run: Run) -> Any:
    return next(iter(run.fields.get(TASK, ())), None)


def _without_retried(runs: Sequence[Run]) -> list[Run]:
    latest: dict[str, float] = {}
    for run in runs:
        if isinstance(run, Attempt):
            latest[run.series] = max(run.started, latest.get(run.series, run.started))
    return [r for r in runs if not isinstance(r, Attempt) or r.started == latest[r.series]]


def _with_errored_files_lost(runs: Sequence[Run]) -> list[Run]:
    """A file in which every run errored names no metric. It has lost those of its task."""
    scored = {_task(run): run for run in runs if run.scores.keys() - USAGE}

    def filled(run: Run) -> Run:
        if TASK not in run.fields or run.scores.keys() - USAGE or _task(run) not in scored:
            return run
        if not as_flags(run.fields.get("error"), run.size).all():
            return run
        like = scored[_task(run)]
        scores = dict.fromkeys(like.scores, [math.nan] * run.size)
        return replace(run, scores=scores, default_metrics=like.default_metrics)

    return list(map(filled, runs))


def _with_scales_apart(runs: Sequence[Run]) -> list[Run]:
    """Drop each name that means different things in different files, for any `task/name`.

    Tasks that also have their metrics under names of their own pool only scores from 0 to 1.
    """
    directions: dict[str, set[bool]] = defaultdict(set)
    tasks: dict[str, set[str]] = defaultdict(set)
    unbounded = set()
    for run in runs:
        for name, lower in run.lower_is_better.items():
            directions[name].add(lower)
        prefix = f"{_task(run)}/"
        shared = [name for name in run.scores if not name.startswith(prefix)]
        for name in shared if len(shared) < len(run.scores) else ():
            tasks[name].add(prefix)
            if not within_0_to_1(run.scores[name]):
                unbounded.add(name)
    apart = {name for name in unbounded if len(tasks[name]) > 1}
    apart |= {name for name, each in directions.items() if len(each) > 1}
    if not apart:
        return list(runs)
    text = f"Not pooled, as the files may differ in scale or direction: {listed(sorted(apart))}."

    def parted(run: Run) -> Run:
        own = {name: own for name in apart if (own := f"{_task(run)}/{name}") in run.scores}
        defaults = run.default_metrics
        return replace(
            run,
            scores={name: each for name, each in run.scores.items() if name not in apart},
            default_metrics=defaults and tuple(own.get(name, name) for name in defaults),
            notes=(*run.notes, Note("not-pooled", "info", text)),
        )

    return list(map(parted, runs))


def _default_metrics(runs: Sequence[Run]) -> tuple[str, ...] | None:
    """Cover every task, or else leave the choice to the user."""
    if runs[0].default_metrics is None:
        return None
    if any(run.scores and not run.default_metrics for run in runs):
        return ()
    return tuple({name: None for run in runs for name in run.default_metrics or ()})
