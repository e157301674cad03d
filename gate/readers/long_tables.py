"""Tables with a row for each case and metric, turned into ones with a column for each metric."""

import math
from collections import Counter
from typing import Any
from unicodedata import normalize

import numpy as np

from gate.model import Column
from gate.model.cells import as_flags, as_text, as_texts
from gate.model.run import REASON
from gate.model.vocabulary import FLAGS, REPEATS, among
from gate.readers.reasons import Deferred, reasons_among, says_no, text_of

MARKS = ("metric", "metric_name", "scorer", "evaluator")
_VALUES = ("score", "value", *FLAGS, "reward", "result")
_MOST_METRICS = 200


def widened(fields: dict[str, Column]) -> tuple[dict[str, Column], list[int]] | None:
    """Return the wide table and the first old row of each new one, if cases recur by metric."""
    mark, values = among(fields, MARKS)[0], among(fields, _VALUES)
    naming = [name for name in ("id", "input") if name in fields][:1]
    typed = as_texts(fields[mark])
    spellings = {text: _name_of(text) for text in set(typed)}
    metrics = list(map(spellings.__getitem__, typed))
    if not (values and naming and 1 < len(set(metrics) - {""}) <= _MOST_METRICS):
        return None
    runs = list(
        zip(*(as_texts(fields[n]) for n in (*naming, *among(fields, REPEATS))), strict=True)
    )
    if len(set(zip(runs, metrics, strict=True))) == len(set(runs)):
        return None  # each case has one metric, which only says how it is graded
    seen: Counter[tuple[Any, str]] = Counter()
    line_of: dict[tuple[Any, int], int] = {}
    lines: list[int] = []
    firsts: list[int] = []
    for row, key in enumerate(zip(runs, metrics, strict=True)):
        seen[key] += 1  # the same metric again is a further run
        lines.append(line_of.setdefault((key[0], seen[key]), len(line_of)))
        firsts += [row] * (lines[-1] == len(firsts))
    dropped = {mark, *values, "error"}
    wide: dict[str, Any] = {
        name: [column[row] for row in firsts]
        for name, column in fields.items()
        if name not in dropped
    }
    errors = as_flags(fields.get("error"), len(metrics))
    # An error with no metric is the whole case's.
    of_case = {lines[row] for row, metric in enumerate(metrics) if errors[row] and not metric}
    wide["error"] = [line in of_case or None for line in range(len(firsts))]
    for value in values:
        for row, (metric, cell) in enumerate(zip(metrics, fields[value], strict=True)):
            if not metric and errors[row]:
                continue
            metric = metric or "overall"
            name = f"scores.{metric}" if value == values[0] else f"{metric}.{value}"
            if name not in wide:
                wide[name] = [None] * len(firsts)
            wide[name][lines[row]] = math.nan if errors[row] or cell in (None, "") else cell
    if said := reasons_among(fields, ()).get(REASON):
        wide[REASON] = _reasons(said, typed, [fields[value] for value in values], lines)
    return wide, firsts


def _reasons(said: Column, metrics: list[str], values: list[Column], lines: list[int]) -> Column:
    """Return each new row's reason, made of those of the old rows that `lines` sends to it."""
    line_of = np.array(lines)

    def reason(line: int) -> str | None:
        return text_of(
            [
                (metrics[row], any(says_no(each[row]) for each in values), as_text(said[row]))
                for row in np.flatnonzero(line_of == line).tolist()
            ]
        )

    return Deferred(reason, int(line_of.max()) + 1)


def _name_of(typed: str) -> str:
    """Return one name for `Fluency` and `fluency.`. A dot inside it would read as nesting."""
    return normalize("NFKC", typed).casefold().strip(" .").replace(".", "_")
