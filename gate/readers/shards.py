"""Joining the files of one side."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise, repeat
from pathlib import Path
from typing import Any

from gate.model import Column
from gate.model.result import Provenance
from gate.model.run import SHARD, TASK, Run
from gate.readers.rows import summarise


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
    first = runs[0]
    if len(runs) == 1:
        return first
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
        unfinished=next((run.unfinished for run in runs if run.unfinished), None),
        notes=tuple({note: None for run in runs for note in run.notes}),
    )


def _default_metrics(runs: Sequence[Run]) -> tuple[str, ...] | None:
    """Cover every task, or else leave the choice to the user."""
    if runs[0].default_metrics is None:
        return None
    if any(run.scores and not run.default_metrics for run in runs):
        return ()
    return tuple({name: None for run in runs for name in run.default_metrics or ()})
