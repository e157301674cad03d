"""Plain result files: one row is one run of one case."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from gate.errors import GateError
from gate.model import Column
from gate.model.cells import as_score, as_text, as_texts
from gate.model.result import Provenance
from gate.model.run import PASS_FLAGS, Run
from gate.readers.rows import summarise
from gate.readers.table import Table, columns_of
from gate.text import quoted

_TEXT_FIELDS = ("input", "expected", "output", "error")
_FIELDS = ("id", "trial", "skipped", "variant", "cluster", "slice", "tags", *_TEXT_FIELDS)
_ALIASES = {"expected_output": "expected", "target": "expected", "case_id": "id"}
_QUESTIONS = ("question", "query")
_PROVENANCE = {
    "model": ("model",),
    "judge": ("judge", "judge_model", "judge_version"),
    "dataset": ("dataset", "dataset_version"),
}
_VERSIONS = ("model", "judge_model", "judge_version", "dataset", "dataset_version")
_KNOWN = {*_FIELDS, *PASS_FLAGS, *_ALIASES, *_QUESTIONS, *_VERSIONS, "score", "judge"}


def read(table: Table) -> Run:
    fields = _named_columns(table)
    scores = {name: column for name, column in fields.items() if _is_metric(name, fields)}
    origin = {
        what: summarise(
            value
            for name in names
            if name in fields and name not in scores
            for value in sorted(set(as_texts(fields[name])))
        )
        for what, names in _PROVENANCE.items()
    }
    return Run(
        provenance=Provenance(table.name, "plain", *origin.values()),
        size=table.size,
        fields=fields,
        scores=scores,
        place=table.place,
    )


def usual_name(typed: str) -> str:
    return typed.strip().lower().replace(" ", "_")


def _named_columns(table: Table) -> dict[str, Column]:
    fields: dict[str, Column] = {}
    for typed, column in zip(table.header, table.columns, strict=True):
        usual = usual_name(typed)
        name = usual if usual in _KNOWN else typed.strip()
        if not name or name.startswith("Unnamed: "):  # pandas' row numbers
            continue
        if name in fields:
            raise GateError(table.name, f"two columns are named {quoted(name)}", "rename one")
        fields[name] = column
        if name not in _TEXT_FIELDS and any(
            isinstance(cell, Mapping) for cell in _filled(column, 1)
        ):
            rows = [cell if isinstance(cell, Mapping) else {} for cell in column]
            fields |= {f"{name}.{key}": cells for key, cells in columns_of([rows]).items()}
    for alias, name in _ALIASES.items():
        if alias in fields and name not in fields:
            fields[name] = fields.pop(alias)
    if asked := next((name for name in _QUESTIONS if name in fields), None):
        fields.setdefault("input", fields[asked])
    return fields


def _is_metric(name: str, fields: Mapping[str, Column]) -> bool:
    if name in _FIELDS or name in _VERSIONS:
        return False
    if name in ("score", "pass", "passed"):
        return True  # whatever it holds, so that a bad value is reported and not passed over
    # By majority, so that one bad cell is reported and does not hide the metric.
    readable = [as_score(cell) is not None for cell in _filled(fields[name], 9)]
    return 2 * sum(readable) > len(readable) if readable else name in PASS_FLAGS


def _filled(column: Column, most: int) -> list[Any]:
    return list(islice((cell for cell in column if cell is not None and as_text(cell)), most))
