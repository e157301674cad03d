"""The gate's own snapshot: plain JSON Lines under one header line. Both directions are here."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from gate.errors import GateError
from gate.masking import MASK, SHORTEST_SECRET, Secrets, names_a_secret
from gate.model import Column
from gate.model.cells import as_flags, as_labels, as_text, as_texts, fingerprint, hash_of, is_empty
from gate.model.remembered import History, Level, Origin
from gate.model.result import Note, Provenance
from gate.model.run import (
    ABOUT_A_RUN,
    CACHED,
    GRADING,
    LABEL,
    LINK,
    PASS_FLAGS,
    POSITION,
    REASON,
    SHARD,
    SUITE,
    TASK,
    UNSHUFFLED,
    Run,
    find_name,
)
from gate.readers.history_cells import cells_of, rounded, track_of
from gate.readers.json_text import decode, decode_lines
from gate.readers.source import Source
from gate.readers.table import columns_of
from gate.text import one_line, shorten

VERSION = 2  # version 1 is the same, less the history
_EARLIER = "~"  # the key of a case's earlier scores, with an entry for each metric under `levels`
_SORTED_BY = ("variant", TASK, "id")
_TEXTS = ("input", "expected", "output", *UNSHUFFLED.values())
_LONGEST_METADATA = 64
# Elsewhere metadata is written while the eval runs, and can hold what the model said.
_DATASET_METADATA = ("promptfoo", "lm-eval", "pydantic-evals", "NeMo Evaluator")


class _Header(Struct, omit_defaults=True, rename={"version": "paired-gate-snapshot"}):
    version: int
    format: str
    metrics: dict[str, str]  # each metric's name, and the key that holds it
    model: str | None = None
    judge: str | None = None
    dataset: str | None = None
    default_metrics: tuple[str, ...] = ()
    lower_is_better: dict[str, bool] = {}
    sparse: tuple[str, ...] = ()
    unfinished: str | None = None
    notes: tuple[Note, ...] = ()
    rows: int = 0
    variants: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    masked: tuple[str, ...] = ()
    reducers: dict[str, tuple[str, ...]] = {}
    runs: tuple[Origin, ...] = ()
    levels: dict[str, tuple[Level | None, ...]] = {}


def read(source: Source) -> Run:
    version = decode(source.members["paired-gate-snapshot"], int, source.name)
    if version > VERSION:
        finding = f"is a version {version} snapshot, and this release reads up to {VERSION}"
        raise GateError(source.name, finding, "upgrade paired-gate")
    with source.text() as stream:
        header = decode(next(filter(str.strip, stream)), _Header, source.name, 1)
        columns = columns_of(decode_lines(stream, dict[str, Any], source.name, first_line=2))
    size = len(next(iter(columns.values()), ()))
    history = _history(header, columns.pop(_EARLIER, ()), source.name) if header.runs else None
    scores = {name: columns.get(key, [None] * size) for name, key in header.metrics.items()}
    line_of = source.line_finder()
    cut_short = f"it holds {size:,} of {header.rows:,} rows" if size < header.rows else None
    return Run(
        provenance=Provenance(
            source.name, header.format, header.model, header.judge, header.dataset
        ),
        size=size,
        fields=columns,
        scores=scores,
        place=lambda row: line_of(row + 1),
        default_metrics=_default_metrics(header),
        lower_is_better=header.lower_is_better,
        sparse=frozenset(header.sparse),
        unfinished=header.unfinished or cut_short,
        # The first release noted that it averaged where a harness did not.
        notes=tuple(note for note in header.notes if note.code != "epochs-averaged"),
        variants=header.variants,
        left_out=frozenset(header.left_out),
        masked=frozenset(header.masked),
        reducers=header.reducers,
        history=history,
    )


def _history(header: _Header, column: Column, name: str) -> History:
    rows = [row for row, cell in enumerate(column) if cell is not None]
    try:
        if any(len(each) != len(header.runs) for each in header.levels.values()):
            raise ValueError
        tracks = {
            metric: track_of(levels, [column[row][index] for row in rows])
            for index, (metric, levels) in enumerate(header.levels.items())
        }
    except (ValueError, TypeError, LookupError):
        raise GateError(name, "its history is damaged", "write the snapshot again") from None
    return History(header.runs, np.array(rows, np.intp), tracks)


def _default_metrics(header: _Header) -> tuple[str, ...] | None:
    if header.format == "plain" or (
        header.format == "ragas" and header.metrics.keys() & PASS_FLAGS
    ):
        return None
    # The first release left a harness's only scorer unnamed.
    scorers = tuple(name for name in header.metrics if not header.lower_is_better.get(name))
    return header.default_metrics or (scorers if len(scorers) == 1 else ())


def write(
    run: Run,
    variants: Sequence[str],
    named: Collection[str],
    checked: Collection[str],
    outputs: bool,
    secrets: Secrets,
) -> bytes:
    """Return a run's snapshot. Fields that could hold model output stay out unless named.

    `variants` are the fields that tell variants apart. The `checked` metrics must be readable.
    """
    # A reason may quote the output, so it stays out even if named. Nothing needs it, or a link.
    run = replace(run, fields={n: e for n, e in run.fields.items() if n not in (REASON, LINK)})
    columns = _kept_fields(run, (*variants, *named), outputs)
    about = {what: [getattr(run.provenance, what)] for what in ABOUT_A_RUN}
    masked = {*run.masked, *_mask(columns, secrets), *_mask(about, secrets)}
    left_out = set(run.left_out)
    keys, needed = {}, {find_name(name, run.scores) for name in checked}
    for name, column in run.scores.items():
        if (cells := _score_cells(run, name, name in needed)) is not None:
            keys[name] = (
                f"metric.{name}" if name in columns and columns[name] is not column else name
            )
            # As a number, a `yes` or a `50%` no longer matches a policy that names it.
            if keys[name] not in columns and _is_respelt(column, cells):
                left_out.add(name)
            columns.setdefault(keys[name], cells)
    history = run.history or History((), np.empty(0, np.intp), {})
    if len(history.origins) > 1:
        columns[_EARLIER] = _earlier_column(history, run.size)
    encode = msgspec.json.Encoder(enc_hook=as_text).encode
    lines = [
        encode({name: cell for name, cell in zip(columns, cells, strict=True) if cell is not None})
        for cells in zip(*columns.values(), strict=True)
    ]
    names = as_texts(run.fields[variants[0]]) if variants else [""] * run.size
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(names))}  # their order counts
    lines = [line for _, line in sorted(zip(map(ranks.get, names), lines, strict=True))]
    header = _Header(VERSION, run.provenance.format, keys, *(each[0] for each in about.values()))
    header = replace(
        header,
        default_metrics=run.default_metrics or (),
        lower_is_better=dict(run.lower_is_better),
        sparse=tuple(sorted(run.sparse)),
        unfinished=secrets.hidden_in(run.unfinished),
        notes=secrets.hidden_in(run.notes),
        rows=run.size,
        variants=tuple(_mask_cell("variant", each, secrets) for each in run.variants),
        masked=tuple(sorted(masked)),
        reducers=dict(run.reducers),
        left_out=tuple(sorted(left_out | ({*run.fields, *run.scores} - {*columns, *keys}))),
        runs=history.origins,
        levels={name: tuple(map(_short, each.levels)) for name, each in history.tracks.items()},
    )
    return b"\n".join([encode(header), *lines, b""])


def _mask(columns: dict[str, Any], secrets: Secrets) -> list[str]:
    """Mask the columns that hold a secret, and return their names."""
    masked = []
    for name, column in columns.items():
        own = secrets if name in _TEXTS else secrets.unlike_words()
        if names_a_secret(name) or own.occur_in(column):
            cells = [_mask_cell(name, cell, own) for cell in column]
            if cells != list(column):
                columns[name] = cells
                masked.append(name)
    return masked


def _mask_cell(name: str, cell: Any, secrets: Secrets) -> Any:
    """A cell that is masked keeps a hash of what it was, by which its case still pairs."""
    text = as_text(cell)
    is_secret = names_a_secret(name) and len(text) >= SHORTEST_SECRET and MASK not in text
    hidden = MASK if is_secret else secrets.masked(text)
    if hidden != text and name == "tags":  # its other tags must still choose the case
        return as_labels(hidden, ",;|\n")
    return cell if hidden == text else f"{shorten(hidden, 150)} {hash_of(fingerprint(text))}"


def _earlier_column(history: History, size: int) -> Column:
    column: list[Any] = [None] * size
    of_cases = zip(*map(cells_of, history.tracks.values()), strict=True)
    for row, cells in zip(history.rows.tolist(), of_cases, strict=False):
        column[row] = cells if any(cells) else None
    return column


def _short(level: Level | None) -> Level | None:
    cells = astuple(level) if level else ()
    return level and Level(*(rounded(x) if isinstance(x, float) else x for x in cells))  # type: ignore[arg-type]


def _kept_fields(run: Run, named: Collection[str], outputs: bool) -> dict[str, Column]:
    fields = run.fields
    kept = {name: fields[name] for name in _SORTED_BY if name in fields}
    if LABEL in fields:
        kept[LABEL] = [None if cell is None else one_line(as_text(cell)) for cell in fields[LABEL]]
    for name in ("input", "expected", *UNSHUFFLED.values()):
        if name in fields:
            kept[name] = [fingerprint(cell) or None for cell in fields[name]]
    if GRADING in fields:
        kept[GRADING] = fields[GRADING]
    kept |= {
        name: fields[name] for name in ("trial", SHARD, POSITION, CACHED, SUITE) if name in fields
    }
    wanted = {find_name(name, fields) for name in named}
    for name, column in fields.items():
        from_dataset = run.provenance.format in _DATASET_METADATA and name.startswith(
            ("metadata.", "doc.")
        )
        short = from_dataset and all(len(as_text(cell)) <= _LONGEST_METADATA for cell in column)
        if name not in kept and (name in wanted or short):
            kept[name] = column
    for name in ("error", "skipped"):  # an error's text can quote the output
        kept[name] = [True if flag else None for flag in as_flags(fields.get(name), run.size)]
    if outputs and "output" in fields:
        kept["output"] = [as_text(cell) or None for cell in fields["output"]]
    return kept


def _score_cells(run: Run, name: str, needed: bool) -> list[Any] | None:
    column = run.scores[name]
    try:
        numbers = run.numbers(name, column).tolist()
    except GateError:
        if needed:
            raise
        return None  # not a metric after all, and its text may be model output
    cells = zip(column, numbers, strict=True)
    return [None if is_empty(cell) else _compact(number) for cell, number in cells]


def _is_respelt(column: Column, cells: list[Any]) -> bool:
    texts = {(old, new) for old, new in zip(column, cells, strict=True) if isinstance(old, str)}
    return any(
        old.strip().lower() not in (as_text(new).lower(), "true", "false") for old, new in texts
    )


def _compact(number: float) -> float | str:
    if math.isnan(number):
        return "NaN"  # lost, as against null for a metric that does not apply
    return int(number) if number in (0, 1) else number
