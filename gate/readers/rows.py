"""What a harness reader hands over: one `Row` for each run of each case."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import Struct

from gate.model import Column
from gate.model.cells import as_text, normalised
from gate.model.result import Note, Provenance
from gate.model.run import (
    CACHED,
    GRADING,
    LABEL,
    LINK,
    POSITION,
    REASON,
    TASK,
    UNSHUFFLED,
    USAGE,
    Run,
)
from gate.readers.reasons import links_among
from gate.readers.table import columns_of

_ID_KEYS = ("id", "case_id", "caseId", "test_id", "testId", "sample_id", "question_id")


class Row(Struct, kw_only=True):
    """Give only what the harness really knows; the suite chooses the identity from it."""

    scores: dict[str, Any]  # NaN for a metric that failed; leave out one that does not apply
    id: Any = None  # only a name that the user chose
    position: Any = None  # the harness's own numbering
    label: Any = None
    task: str | None = None
    input: Any = None  # the case, not the rendered prompt
    expected: Any = None
    unshuffled_input: Any = None
    unshuffled_expected: Any = None
    # Whatever decides the score, beside the answer: scorers, thresholds, options. Any change to
    # it counts as an edit, so it must hold nothing that varies from run to run, and no secret.
    grading: Any = None
    output: Any = None  # or a function that returns it
    prediction: Any = None  # the label that the harness found in the output
    reason: Any = None  # the judge's own words on the score, or a function that returns them
    link: Any = None  # an http(s) address that the file holds for the trace, or such a function
    trial: Any = None
    error: Any = None
    skipped: bool | None = None
    cached: bool | None = None
    variant: str | None = None
    tags: Any = None
    metadata: Mapping[str, Any] | None = None
    cost: Any = None
    latency: Any = None  # seconds
    tokens: Any = None


_FIELD_NAMES = {
    "position": POSITION,
    "label": LABEL,
    "task": TASK,
    "cached": CACHED,
    "grading": GRADING,
    "reason": REASON,
    "link": LINK,
    **{f"unshuffled_{name}": field for name, field in UNSHUFFLED.items()},
}


def run_of(
    rows: Sequence[Row],
    provenance: Provenance,
    *,
    default_metrics: Iterable[str] | None = None,
    lower_is_better: Mapping[str, bool] | None = None,
    unfinished: str | None = None,
    notes: Iterable[Note] = (),
    metadata_prefix: str = "metadata",
) -> Run:
    """Return the run. With no `default_metrics`, the harness's only scorer is the default."""
    fields: dict[str, Column] = {}
    scores: dict[str, Column] = dict(columns_of([[row.scores for row in rows]]))
    sparse = frozenset(name for name in scores if any(name not in row.scores for row in rows))
    only_scorer = list(scores) if len(scores) == 1 else []
    directions = dict(lower_is_better or {})
    for name in Row.__struct_fields__:
        column = list(map(attrgetter(name), rows))
        if name in ("scores", "metadata") or column.count(None) == len(rows):
            continue
        if name == "grading":
            column = list(map(digest, column))
        if name not in USAGE:
            fields[_FIELD_NAMES.get(name, name)] = column
        elif name not in scores:
            scores[name], directions[name] = column, True
    metadata = columns_of([[row.metadata or {} for row in rows]])
    metadata = {f"{metadata_prefix}.{key}": cells for key, cells in metadata.items()}
    fields |= metadata if LINK in fields else metadata | links_among(metadata)
    return Run(
        provenance=provenance,
        size=len(rows),
        fields=fields,
        scores=scores,
        place=lambda row: f"{provenance.source}: result {row + 1}",
        default_metrics=tuple(only_scorer if default_metrics is None else default_metrics),
        lower_is_better=directions,
        sparse=sparse,
        unfinished=unfinished,
        notes=tuple(notes),
    )


def number_trials(rows: Iterable[Row]) -> None:
    """Number each case's runs, so that another file's runs of it are not taken for repeats."""
    runs = Counter[Any]()
    for row in rows:
        runs[case := (row.variant, row.task, row.id)] += 1
        row.trial = runs[case]


def digest(rules: Any) -> str | None:
    """Only a change in the rules matters, and their text could be long or private."""
    return None if rules is None else _hashed(as_text(rules))


@lru_cache(maxsize=64)  # most cases share their rules
def _hashed(text: str) -> str:
    from hashlib import sha256

    return sha256(normalised(text).encode(errors="replace")).hexdigest()[:12]


def id_in(metadata: Mapping[str, Any] | None) -> Any:
    """Return the id that a user put in a case's metadata, if any."""
    return next((metadata[key] for key in _ID_KEYS if metadata and key in metadata), None)


def summarise(values: Iterable[Any]) -> str | None:
    """Join the distinct values, such as a run's models, for its provenance."""
    return ", ".join(dict.fromkeys(filter(None, map(as_text, values)))) or None
