"""MLflow's GenAI evaluation table (`result_df`), saved with pandas."""

import ast
import json
import math
import warnings
from typing import Any

from gate.model.cells import as_score, as_text
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.rows import Row, id_in, run_of
from gate.readers.table import Table


def read(table: Table) -> Run:
    columns = table.by_name()
    values = {
        name.removesuffix("/value"): column
        for name, column in columns.items()
        if name.endswith("/value")
    }
    # Expectations get such columns too.
    metrics = {
        name: column
        for name, column in values.items()
        if not name.startswith(("expected_", "expectation"))
        and all(as_score(cell) is not None for cell in column)
    }
    rows = []
    for index in range(table.size):
        cells = {name: column[index] for name, column in columns.items()}
        tags = _literal(cells.get("tags"))
        tags = tags if isinstance(tags, dict) else {}
        tags = {str(key): tag for key, tag in tags.items() if not str(key).startswith("mlflow.")}
        milliseconds = as_score(cells.get("execution_duration"))
        rows.append(
            Row(
                scores={
                    name: math.nan if column[index] is None else column[index]
                    for name, column in metrics.items()
                },
                id=id_in(tags),
                position=index,
                input=_literal(cells.get("request")),
                expected=cells.get("expected_response/value"),
                output=cells.get("response"),
                error="error" if "ERROR" in as_text(cells.get("state")) else None,
                metadata=tags,
                latency=None if milliseconds is None else milliseconds / 1000,
            )
        )
    return run_of(rows, Provenance(table.name, "MLflow"))


def _literal(cell: Any) -> Any:
    """Read an object that CSV turned into text, so that it equals the one in JSON Lines."""
    if not (isinstance(cell, str) and cell.startswith("{")):
        return cell
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(cell)))
    except (ValueError, SyntaxError, TypeError, MemoryError):
        return cell
