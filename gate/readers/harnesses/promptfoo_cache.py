"""Repeats that are only copies of one answer from promptfoo's cache."""

from collections import defaultdict

from gate.model.cells import as_text
from gate.model.result import Note
from gate.readers.rows import Row
from gate.text import counted


def without_copies(rows: list[Row]) -> tuple[list[Row], list[Note]]:
    """Count a cached answer once, however often it was served. No case's mean changes.

    Later releases cache each repeat apart, and then replay answers that were independent. So
    answers are taken for copies only in a column where most repeated cases look like them.
    """
    if not (cached := sum(bool(row.cached) for row in rows)):
        return rows, []
    columns: dict[str | None, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if not row.error:
            case = as_text([row.id, row.label, row.input, row.grading, row.metadata])
            columns[row.variant][case].append(row)
    copies: set[int] = set()
    for cases in columns.values():
        repeated = [runs for runs in cases.values() if len(runs) > 1]
        copied = list(filter(_are_copies, repeated))
        for runs in copied if 2 * len(copied) >= len(repeated) else ():
            original = min(runs, key=lambda row: bool(row.cached))
            copies.update(id(row) for row in runs if row.cached and row is not original)
            original.cached = True  # so that a recheck still learns that the cache was on
    text = f"promptfoo's cache gave {counted(cached, 'answer')}, with no cost or latency."
    if copies:
        text += f" Copies are not repeats, which leaves out {len(copies):,}."
    note = Note("cached", "info", f"{text} For fresh answers, run promptfoo with --no-cache.")
    return [row for row in rows if id(row) not in copies], [note]


def _are_copies(runs: list[Row]) -> bool:
    return (
        any(row.cached for row in runs)
        and all(row.scores == runs[0].scores for row in runs)
        and len({as_text(row.output) for row in runs}) == 1
    )
