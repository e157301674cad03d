"""Plain result files: one row is one run of one case."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

from gate.errors import GateError
from gate.model import Column, vocabulary
from gate.model.cells import as_score, as_text, as_texts
from gate.model.result import Provenance
from gate.model.run import GRADING, PASS_FLAGS, REASON, Run
from gate.model.vocabulary import among, tells_apart
from gate.readers import long_tables, reasons
from gate.readers.rows import summarise
from gate.readers.table import Table, columns_of
from gate.text import quoted

_TEXT_FIELDS = ("input", "expected", "output", "error")
_FIELDS = ("id", "trial", "skipped", "variant", "cluster", "slice", "tags", *_TEXT_FIELDS)
_ALIASES = {"expected_output": "expected", "target": "expected"}
_PROVENANCE = {
    "model": ("model",),
    "judge": ("judge", "judge_model", "judge_version"),
    "dataset": ("dataset", "dataset_version"),
}
_VERSIONS = ("model", "judge_model", "judge_version", "dataset", "dataset_version")
_KNOWN = {*_FIELDS, *PASS_FLAGS, *_ALIASES, *_VERSIONS, "score", "judge"}
_KNOWN |= {"case_id", "question", "query"}
_CASE_HOLDERS = ("inputs", "case", "test_case", "example", "item", "sample", "task")
_PROMPTS = ("prompt", "instruction", "q", "user_message", "utterance", "text")
_NO_VERDICT = ("", "error", "skipped", "pending", "other", "timeout", "cancelled")
_PARTLY = ("partial", "partially_correct", "partially correct")
# The columns that mark a function of `tool_tables`.
_TOOLS = {
    "langsmith": {"example_id", "execution_time", "id", "error"},
    "evalite": {"averageScore", "scores", "status", "input"},
    "evalplus": {"base_status", "plus_status"},
    "helm": {"instance_id", "train_trial_index", "stats"},
}


def read(table: Table) -> Run:
    fields = _named_columns(table)
    spent = _adapt_to_tool(fields, table.name)
    _name_cases(fields)
    place, size = table.place, table.size
    by_metric: dict[str, Column] = {}
    if among(fields, long_tables.MARKS) and (wide := long_tables.widened(fields)):
        fields, firsts = wide
        by_metric = {REASON: fields.pop(REASON)} if REASON in fields else {}
        place, size = lambda row: table.place(firsts[row]), len(firsts)
    spent |= _add_pass_flag(fields)
    scores = {n: column for n, column in fields.items() if n not in spent and _is_metric(n, fields)}
    scores |= _shares(scores)
    origin = {
        what: summarise(
            value
            for name in columns
            if name in fields and name not in scores
            for value in sorted(set(as_texts(fields[name])))
        )
        for what, columns in _PROVENANCE.items()
    }
    return Run(
        provenance=Provenance(table.name, "plain", *origin.values()),
        size=size,
        fields=fields | reasons.of_table(fields, scores) | by_metric,
        scores=scores,
        place=place,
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
        if name not in _TEXT_FIELDS:
            fields |= _nested(name, column, 3)
    for alias, name in _ALIASES.items():
        if alias in fields and name not in fields:
            fields[name] = fields.pop(alias)
    return fields


def _nested(name: str, column: Column, depth: int) -> dict[str, Column]:
    """Return the members of a column of objects, as columns named like `scores.f1`."""
    first = next(iter(_filled(column, 1)), None)
    if name in ("scores", "metrics", *vocabulary.CHECK_LISTS) and isinstance(first, list):
        rows = list(map(_by_name, column))
    elif isinstance(first, Mapping):
        rows = [e if type(e) is dict or isinstance(e, Mapping) else {} for e in column]
    else:
        return {}
    # Deeper down, keys that differ from row to row are data, and would each fill a column.
    if depth < 3 and len(set().union(*rows)) > 100:
        return {}
    found = {f"{name}.{key}": cells for key, cells in columns_of([rows]).items()}
    for inner, cells in list(found.items()) if depth > 1 and len(found) <= 100 else ():
        found |= _nested(inner, cells, depth - 1)
    return found


def _by_name(cell: Any) -> Mapping[str, Any]:
    """Turn a list of named scores into an object. Scores that share a name are averaged."""
    found: dict[str, list[Any]] = {}
    for each in cell if isinstance(cell, list) else ():
        if isinstance(each, Mapping):
            name = next((each[key] for key in reasons.SCORE_NAMES if key in each), None)
            for key in [key for key in ("score", "value", *PASS_FLAGS) if key in each][:1]:
                if isinstance(name, str):
                    found.setdefault(name, []).append(each[key])
    return {name: cells[0] if len(cells) == 1 else _mean(cells) for name, cells in found.items()}


def _mean(cells: list[Any]) -> Any:
    scores = [score for score in map(as_score, cells) if score is not None]
    return sum(scores) / len(cells) if len(scores) == len(cells) else as_text(cells)


def _adapt_to_tool(fields: dict[str, Column], source: str) -> set[str]:
    tool = next((tool for tool, sign in _TOOLS.items() if sign <= fields.keys()), None)
    if not tool and any(name.startswith("inputs.") for name in fields) and "inputs" not in fields:
        tool = "azure_ai"
    if not tool:
        return set()
    from gate.readers import tool_tables

    return set(getattr(tool_tables, tool)(fields, source))


def _name_cases(fields: dict[str, Column]) -> None:
    """Give `id` and `input` the columns that serve as them, which keep their own names too."""

    def spelling(wanted: tuple[str, ...]) -> list[str]:
        nested = [f"{holder}_{name}" for holder in _CASE_HOLDERS for name in wanted]
        flat = [name for name in fields if "." not in name and f"{name}.id" not in fields]
        return among(flat, wanted) or among((name for name in fields if "." in name), nested)

    for name in spelling(vocabulary.INPUTS)[:1]:
        fields.setdefault("input", fields[name])
    if "id" in fields:
        return
    ids = spelling(vocabulary.IDS)
    labels = [] if "input" in fields else spelling(vocabulary.LABELS)
    if "case_id" in fields:
        fields["id"] = fields["case_id"]
    elif ids or labels:
        others = [
            fields[name] for name in ids + labels if vocabulary.spelt(name) not in vocabulary.VAGUE
        ]
        for name in ids or labels:
            if _is_id(name, fields, not ids) and _determines(fields[name], others):
                fields["id"] = fields[name]
                return
    if "input" not in fields and not ids:
        for name in spelling(_PROMPTS)[:1]:
            if tells_apart(fields[name], fields):
                fields["input"] = fields[name]


def _is_id(name: str, fields: Mapping[str, Column], is_label: bool) -> bool:
    values = set(as_texts(fields[name]))
    if "" in values:
        return False
    if is_label and vocabulary.spelt(name) != "case":
        is_averages = vocabulary.sum_up(fields) or vocabulary.are_metrics(values)
        return not is_averages and tells_apart(fields[name], fields)
    return len(values) > 1 or tells_apart(fields[name], fields)


def _determines(column: Column, others: list[Column]) -> bool:
    """Rows that share an id are runs of one case only if its other names agree."""
    texts = as_texts(column)
    distinct = len(set(texts))
    return distinct in (len(texts), len(set(zip(texts, *map(as_texts, others), strict=True))))


def _add_pass_flag(fields: dict[str, Column]) -> set[str]:
    """Where the only verdict is a word, as in `"status": "passed"`, it serves as `pass`."""
    if among(fields, vocabulary.OVERALL):
        return set()
    for name in among(fields, vocabulary.VERDICT_FIELDS):
        texts = [text.lower() for text in as_texts(fields[name])]
        said = [text for text in texts if text not in _NO_VERDICT]
        # By majority, so that one odd word is reported and does not hide the verdict.
        if 2 * sum(text in (*vocabulary.VERDICTS, *_PARTLY) for text in said) > len(said):
            meanings = dict.fromkeys(_NO_VERDICT, math.nan) | dict.fromkeys(_PARTLY, 0.5)
            fields["pass"] = [meanings.get(text, text) for text in texts]
            return {name}
    return set()


def _shares(scores: Mapping[str, Column]) -> dict[str, Column]:
    """Return `passed/total` where `passed` counts a case's checks."""
    totals = {
        frozenset(vocabulary.words(name)) - {"total"}: name
        for name in scores
        if "total" in vocabulary.words(name)
    }
    found: dict[str, Column] = {}
    for name in scores if totals else ():
        said = frozenset(vocabulary.words(name))
        total = totals.get(said - {"passed", "correct", "num", "n", "count"})
        if total and said & {"passed", "correct"} and _are_counts(scores[name], scores[total]):
            pairs = zip(map(as_score, scores[name]), map(as_score, scores[total]), strict=True)
            shares = [
                part / whole if part is not None and whole else math.nan for part, whole in pairs
            ]
            found[f"{name}/{total}"] = shares
    return found


def _are_counts(*columns: Column) -> bool:
    texts = {text for column in columns for text in as_texts(column) if text}
    return all(text.removesuffix(".0").isdecimal() for text in texts)


def _is_metric(name: str, fields: Mapping[str, Column]) -> bool:
    if name in _FIELDS or name in _VERSIONS:
        return False
    if name == GRADING or any(isinstance(cell, Mapping) for cell in _filled(fields[name], 1)):
        return False
    if name in ("score", "pass", "passed"):
        return True  # whatever it holds, so that a bad value is reported and not passed over
    # By majority, so that one bad cell is reported and does not hide the metric.
    readable = [as_score(cell) is not None for cell in _filled(fields[name], 9)]
    return 2 * sum(readable) > len(readable) if readable else name in PASS_FLAGS


def _filled(column: Column, most: int) -> list[Any]:
    return list(islice((cell for cell in column if cell is not None and as_text(cell)), most))
