"""promptfoo's CSV: the vars, then a group of columns for each prompt and provider."""

from gate.errors import GateError
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.harnesses.promptfoo import run_of_tests
from gate.readers.harnesses.promptfoo_judges import BOILERPLATE, judge_failed
from gate.readers.ratings import beside
from gate.readers.rows import Row, summarise
from gate.readers.table import Table

_USE_JSON = "export JSON instead: promptfoo eval -o results.json"


def read(table: Table) -> Run:
    header = table.header  # names repeat, so columns are found by position
    starts = [index - 1 for index, name in enumerate(header) if name == "Status" and index]
    starts = [index for index in starts if header[index].startswith("[")]
    if not starts:
        raise GateError(
            table.name,
            "has no Status column after an output: it is edited, or promptfoo's old CSV layout",
            _USE_JSON,
        )
    variables = dict(zip(header[: starts[0]], table.columns, strict=False))
    labels = variables.pop("Description", [None] * table.size)
    rows = []
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(header)], strict=True), 1):
        group = dict(zip(header[start:end], table.columns[start:end], strict=True))
        variant = header[start] + (f" ({number})" if header.count(header[start]) > 1 else "")
        for index in range(table.size):
            cells = {name: column[index] for name, column in group.items()}
            inputs = {name: column[index] for name, column in variables.items() if column[index]}
            if "[object Object]" in inputs.values():
                raise GateError(table.place(index), "a var was saved as [object Object]", _USE_JSON)
            status = cells["Status"].strip().upper()
            output, reason = cells[header[start]], cells.get("Grader Reason", "")
            lost = status == "ERROR" or (status == "FAIL" and judge_failed(reason, bool(output)))
            named = {
                name.removeprefix("Metric: "): cell
                for name, cell in cells.items()
                if name.startswith("Metric: ") and cell
            }
            rows.append(
                Row(
                    scores=beside(named, {"pass": status, "score": cells.get("Score")}),
                    position=index,
                    label=labels[index] or None,
                    input=inputs or labels[index] or None,
                    output=output,
                    reason=None if reason in BOILERPLATE else reason or None,
                    error="error" if lost else None,
                    variant=variant,
                    metadata=inputs,
                )
            )
    model = summarise(header[start][1:].partition("]")[0] for start in starts)
    return run_of_tests(rows, Provenance(table.name, "promptfoo", model))
