"""From a file, a folder, a glob or rows in memory to one run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from msgspec.structs import replace

from gate.errors import GateError
from gate.model.run import Run
from gate.model.types import Progress, no_progress
from gate.readers.formats import holds_harness_cases, read_source, read_table
from gate.readers.source import Source
from gate.readers.table import table_of_rows

Results: TypeAlias = str | os.PathLike[str] | Sequence[Mapping[str, Any]]

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xml", ".eval")


def load_run(results: Results, name: str = "results", progress: Progress = no_progress) -> Run:
    """Read one side. `name` stands for rows in memory in reports and errors."""
    if isinstance(results, str | os.PathLike):
        return _with_cases(_read_path(os.fspath(results), progress))
    if not isinstance(results, list | tuple):
        raise GateError(name, f"is a {type(results).__name__}", "give a path or a list of dicts")
    return _with_cases(read_table(table_of_rows(name, results)))


def load_bytes(data: bytes, name: str) -> Run:
    with _explained(name):
        return _with_cases(read_source(Source(name, data)))


def _with_cases(run: Run) -> Run:
    if not run.size:
        finding = f"holds no results: {run.unfinished}" if run.unfinished else "holds no results"
        raise GateError(run.source, finding, "check that the eval ran")
    return run


def _read_path(name: str, progress: Progress) -> Run:
    if Path(name).exists() and not Path(name).is_dir():
        with _explained(name):
            return read_source(Source(name, progress=progress))
    from gate.readers.shards import merge_shards

    runs = []
    for file in _result_files(name):
        with _explained(file):
            runs.append(read_source(Source(file, progress=progress)))
    run = merge_shards(runs)
    return replace(run, provenance=replace(run.provenance, source=name))


def _result_files(name: str) -> list[str]:
    from glob import glob

    found = [name] if Path(name).is_dir() else glob(name, recursive=True)  # noqa: PTH207
    if not found:
        raise GateError(name, "no such file", "check the path, and that the eval wrote it")
    files = set()
    for path in map(Path, found):
        files |= set(map(str, _files_below(path))) if path.is_dir() else {str(path)}
    if not files:
        raise GateError(name, "holds no result file", f"expected {', '.join(_SUFFIXES)}")
    return _without_side_files(sorted(files))


def _files_below(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not hidden and path.name.lower().removesuffix(".gz").endswith(_SUFFIXES):
            yield path


def _without_side_files(files: list[str]) -> list[str]:
    """Leave out the summaries and logs that a harness writes beside its results."""
    results, empty = [], []
    for file in files:
        with _explained(file):
            source = Source(file)
            if holds_harness_cases(source):
                results.append(file)
            elif not source.head:
                empty.append(file)
    # An empty file named like the results is a shard that crashed, and must be reported.
    prefixes = {Path(file).name[:4] for file in results}
    return results + [file for file in empty if Path(file).name[:4] in prefixes] or files


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GateError(name, error.strerror or str(error), "check the file") from None
    except UnicodeError:
        fix = 'save it as UTF-8 (in Excel, "CSV UTF-8") if it is text in a legacy code page'
        raise GateError(name, "is not UTF-8 or UTF-16 text", fix) from None
    except RecursionError:
        raise GateError(name, "is nested too deeply", "keep it under 200 levels") from None
