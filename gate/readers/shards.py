"""Joining the files of one side."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from gate.errors import GateError
from gate.model.result import Provenance
from gate.model.run import SHARD, TASK, Run
from gate.model.types import Column
from gate.readers.rows import summarise


def merge_shards(runs: Sequence[Run]) -> Run:
    first = runs[0]
    if len(runs) == 1:
        return first
    for run in runs:
        if run.provenance.format != first.provenance.format:
            finding = f"is {run.provenance.format} but {first.source} is {first.provenance.format}"
            raise GateError(run.source, finding, "choose one run's files with a glob")
    starts = [0, *accumulate(run.size for run in runs)]

    def joined(tables: list[Mapping[str, Column]]) -> dict[str, Column]:
        columns: dict[str, list[Any]] = {name: [] for table in tables for name in table}
        for run, table in zip(runs, tables, strict=True):
            for name, column in columns.items():
                column += table.get(name) or [None] * run.size
        return dict(columns)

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
        default_metrics=tuple({name: None for run in runs for name in run.default_metrics}),
        lower_is_better={name: low for run in runs for name, low in run.lower_is_better.items()},
        sparse=sparse,
        unfinished=next((run.unfinished for run in runs if run.unfinished), None),
        notes=tuple({note: None for run in runs for note in run.notes}),
    )
