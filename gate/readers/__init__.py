"""From a file, a folder, a glob, standard input or rows to one run. `formats` lists the readers."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, TypeAlias

from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Progress, no_progress
from gate.model.run import Run
from gate.readers.formats import (
    harness_of,
    is_ours,
    read_source,
    read_table,
    side_files,
    speaks_for_folder,
)
from gate.readers.source import LARGEST_FILE, Source
from gate.readers.table import table_of_rows
from gate.text import listed

Results: TypeAlias = str | os.PathLike[str] | Sequence[Mapping[str, Any]]

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xml", ".eval")
_PACKED = (".gz", ".bz2", ".xz", ".zst")


def load_run(
    results: Results,
    name: str = "results",
    progress: Progress = no_progress,
    rows: str | None = None,
) -> Run:
    """Read one side. `name` stands for rows in memory in reports and errors."""
    if isinstance(results, str) and results == "-":
        return _with_cases(_read_standard_input(progress, rows))
    if isinstance(results, str | os.PathLike):
        if not os.fspath(results).strip():  # as from a shell variable that is not set
            raise GateError(name, "the path is empty", "name a result file, a folder or a glob")
        return _with_cases(_read_path(os.fspath(results), progress, rows))
    if not isinstance(results, list | tuple):
        raise GateError(name, f"is a {type(results).__name__}", "give a path or a list of dicts")
    return _with_cases(read_table(table_of_rows(name, results)))


def load_bytes(data: bytes, name: str, rows: str | None = None) -> Run:
    with _explained(name):
        return _with_cases(read_source(Source(name, data, rows=rows)))


def _with_cases(run: Run) -> Run:
    if not run.size:
        finding = f"holds no results: {run.unfinished}" if run.unfinished else "holds no results"
        raise GateError(run.source, finding, "check that the eval ran")
    return run


def _read_standard_input(progress: Progress, rows: str | None) -> Run:
    name = "standard input"
    if not hasattr(sys.stdin, "buffer"):
        raise GateError(name, "is not open", "pipe the results in, or name a file")
    if sys.stdin.closed:  # by the first reading, below
        raise GateError(name, "is named twice", "give - once, and save the other run to a file")
    with _explained(name), sys.stdin.buffer as stream:
        return read_source(Source(name, stream.read(LARGEST_FILE + 1), progress, rows))


def _read_path(name: str, progress: Progress, rows: str | None) -> Run:
    if Path(name).exists() and not Path(name).is_dir():
        with _explained(name):
            return read_source(Source(name, progress=progress, rows=rows))
    from gate.readers.shards import merge_shards

    runs = []
    for file in _result_files(name):
        with _explained(file):
            runs.append(read_source(Source(file, progress=progress, rows=rows)))
    _refuse_several_kinds(name, {run.source: run.provenance.format for run in runs})
    run = merge_shards(runs)
    return replace(run, provenance=replace(run.provenance, source=name))


def _result_files(name: str) -> list[str]:
    """Return the files of a folder or glob, less our own and a harness's summaries and logs."""
    from glob import glob

    found = [name] if Path(name).is_dir() else glob(name, recursive=True)  # noqa: PTH207
    if not found:
        raise GateError(name, "no such file", "check the path, and that the eval wrote it")
    kinds: dict[str, str] = {}
    ours, beside = [], set[str]()
    for file in _files_of(list(map(Path, sorted(found))), set()):
        with _explained(file):
            source = Source(file)
            if is_ours(source):
                ours.append(file)
            elif not source.head and not source.is_zip:
                kinds[file] = "empty"
            else:
                kinds[file] = "a harness's" if harness_of(source) else "a table"
                beside.update(side_files(source))
    files = [file for file in kinds if not any(fnmatch(Path(file).name, each) for each in beside)]
    if not kinds:
        fix = f"expected {', '.join(_SUFFIXES)}" + "; give a snapshot by its own path" * bool(ours)
        raise GateError(name, "holds no result file" + f", only {listed(ours)}" * bool(ours), fix)
    _refuse_several_kinds(name, {file: kinds[file] for file in files if kinds[file] != "empty"})
    return files or list(kinds)


def _files_of(paths: list[Path], seen: set[Path]) -> Iterator[str]:
    """Yield each file once, however many links lead to it."""
    for path in _without_logs(paths):
        if (real := Path(os.path.realpath(path))) not in seen:
            seen.add(real)
            if not path.is_dir():
                yield str(path)
                continue
            with _explained(str(path)):
                inside = sorted(each for each in path.iterdir() if not each.name.startswith("."))
            yield from _files_of([e for e in inside if e.is_dir() or _is_named_as_results(e)], seen)


def _without_logs(paths: list[Path]) -> list[Path]:
    """Where one file speaks for its folder, drop the rest unopened: an agent may write anything."""
    speakers: dict[Path, Path] = {}
    for path in sorted(paths, key=lambda path: len(path.parts)):
        with _explained(str(path)):
            if not (speakers and speakers.keys() & path.parents) and speaks_for_folder(path):
                speakers[path.parent] = path
    if not speakers:
        return paths
    return [p for p in paths if speakers.get(p.parent) == p or not speakers.keys() & p.parents]


def _is_named_as_results(path: Path) -> bool:
    name = path.name.lower()  # one that is packed in a way we refuse is still no file to pass over
    return (name.rpartition(".")[0] if name.endswith(_PACKED) else name).endswith(_SUFFIXES)


def _refuse_several_kinds(name: str, kinds: dict[str, str]) -> None:
    if len(different := dict.fromkeys(kinds.values())) > 1:
        groups = (
            f"{listed((file for file in kinds if kinds[file] == kind), 3)} ({kind})"
            for kind in different
        )
        fix = "name one file, or choose one run's files with a glob"
        raise GateError(name, f"holds files of several kinds: {' and '.join(groups)}", fix)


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
