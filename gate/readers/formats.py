"""Recognising a file by its content. To add a harness, write its module and list it here."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from gate.errors import GateError
from gate.model.run import Run
from gate.readers import plain
from gate.readers.source import Source
from gate.readers.table import Table, json_table


class Reader(Protocol):
    """A module in `harnesses`. It gets the file, or a table if it was recognised by columns."""

    def read(self, source: Source | Table) -> Run: ...


# A reader is imported only once its sign is seen, so that formats cost nothing until used.
_BY_JSON_KEYS = (
    ("snapshot", {"paired-gate-snapshot"}),
    ("promptfoo", {"evalId", "results"}),
    ("promptfoo", {"results", "config", "shareableUrl"}),
    ("promptfoo", {"version", "results", "stats", "timestamp"}),
    ("promptfoo", {"testIdx", "promptIdx", "success"}),
    ("inspect_ai", {"eval", "status", "version"}),
    ("lm_eval", {"doc_id", "doc", "resps"}),
    ("lm_eval", {"results", "n-shot", "configs"}),
    ("deepeval", {"testRunData"}),
    ("deepeval", {"testRunLink"}),
    ("deepeval", {"testCases", "metricsScores"}),
    ("pydantic_evals", {"cases", "failures", "name"}),
    ("nemo", {"problem_idx", "reward", "model_response"}),
    ("harbor", {"n_total_trials", "stats"}),
    ("harbor", {"task_name", "trial_name", "verifier_result"}),
    ("harbor", {"task_name", "trial_name", "task_checksum"}),
    ("swe_bench", {"resolved_ids", "submitted_ids"}),
    ("swe_bench", {"resolved_ids", "unresolved_ids"}),
    ("adk", {"eval_case_results"}),
    ("adk", {"evalCaseResults"}),
)
_BY_COLUMNS: tuple[tuple[str, Callable[[list[str]], bool]], ...] = (
    ("promptfoo_csv", lambda names: any(name.startswith("[") and "] " in name for name in names)),
    ("mlflow", lambda names: "trace_id" in names and any(n.endswith("/value") for n in names)),
    (
        "ragas",
        lambda names: (
            "user_input" in map(plain.usual_name, names) and not {"id", "score"} & set(names)
        ),
    ),
)


def harness_of(source: Source) -> str | None:
    """Name the reader of a file that has a structure of its own."""
    if source.is_zip:
        return "inspect_ai"
    if source.head.startswith("<"):
        return "junit"
    if source.head.startswith(r'"{\"eval_set_result_id'):  # JSON within a JSON string
        return "adk"
    if source.members.keys() == {"spec"}:  # alone, since a plain row may have a spec too
        return "openai_evals"
    return next((name for name, keys in _BY_JSON_KEYS if keys <= source.members.keys()), None)


def is_ours(source: Source) -> bool:
    """Recognise the gate's own snapshots and JSON reports."""
    keys = source.members.keys()
    report = "schema" in keys and not keys.isdisjoint({"exit_code", "confidence"})
    return harness_of(source) == "snapshot" or (report and not source.has_more_lines)


def side_files(source: Source) -> tuple[str, ...]:
    """Return the names of the summaries and logs that this file's harness writes beside it."""
    harness = harness_of(source)
    return getattr(_reader(harness), "SIDE_FILES", ()) if harness else ()


def speaks_for_folder(path: Path) -> bool:
    """Recognise a file beside and beneath which all is either read through it, or no result."""
    if path.name != "result.json" or not path.is_file():
        return False
    source = Source(str(path))
    # The search spares any other large file a decoding.
    likely = re.search('"(n_total_trials|trial_name)"', source.head)
    return bool(likely) and harness_of(source) == "harbor"


def read_source(source: Source) -> Run:
    if harness := harness_of(source):
        return _reader(harness).read(source)
    if not source.head:
        raise GateError(source.name, "is empty", "check that the eval ran and wrote its results")
    if re.match(r'\{|\[\s*([]\[{"]|[\d.]+\s*,|$)', source.head):  # a CSV header may start with [
        return read_table(json_table(source))
    if re.match(r'[`#/].*\n\s{0,9}\[?\s{0,9}\{\s*"', source.head):
        raise GateError(f"{source.name}:1", "has a comment or a fence before its JSON", "remove it")
    from gate.readers.delimited import delimited_table

    return read_table(delimited_table(source))


def read_table(table: Table) -> Run:
    for name, recognises in _BY_COLUMNS:
        if recognises(table.header):
            return _reader(name).read(table)
    return plain.read(table)


def _reader(name: str) -> Reader:
    return cast(Reader, import_module(f"gate.readers.harnesses.{name}"))
