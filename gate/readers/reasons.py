"""What a judge said of a run, and the address of the run's trace. Neither bears on a score."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import filterfalse, islice, repeat
from typing import Any

from msgspec import Struct

from gate.model import Column
from gate.model.cells import as_score, is_empty
from gate.model.run import LINK, PASS_FLAGS, REASON
from gate.model.vocabulary import CHECK_LISTS, among, listing, spelt, words

Remark = tuple[Any, bool, Any]  # a metric's name, whether it failed, and the reason that it gave

SCORE_NAMES = ("name", "metric", "key", "criterion", "evaluator", "type")

_ALONE = listing("reason reasons explanation rationale justification critique feedback")
# A bare `reasoning` is often the model's own, so the further names need a judge or a metric.
_KEYS = (*_ALONE, "reasoning", "comment", "comments")
_JUDGES = listing(
    "judge judgment judgement grader grading grade evaluator evaluation eval scorer score"
    " verdict fail failure"
)
_NO_METRICS = {*listing("answer output response prediction expected gold reference")}
_NO_METRICS |= {*listing("finish stop skip skipped error")}
_VERDICTS = (*PASS_FLAGS, "result", "verdict")
_TRACES = listing("trace run span langsmith langfuse")
_ADDRESS = re.compile(r"\s*(https?://[^\s/]\S*)\s*", re.IGNORECASE)


def explained(remarks: Sequence[Remark]) -> Any:
    """Return a run's reason: that of its only metric, or a line for each that failed.

    If none failed, each has a line. Give the metrics that have no reason too, so that praise from
    one that passed is never taken for the cause of a failure.
    """
    if len(remarks) == 1:
        return _text(remarks[0][2])
    chosen = [each for each in remarks if each[1]] or remarks
    said = [part for name, _, reason in chosen if reason for part in (name, reason)]
    return _Lines(tuple(said)) if said else None


def says_no(verdict: Any) -> bool:
    """Recognise false, no or fail. A number is no verdict, since lower may be better."""
    if isinstance(verdict, str):
        return as_score(verdict) == 0 and not any(map(str.isdigit, verdict))
    return verdict is False


def reason_in(result: Mapping[str, Any]) -> str | None:
    """Return the reason in an object that a judge or a scorer made."""
    return next(filter(None, (_text(result[key]) for key in _KEYS if key in result)), None)


def reason_names(names: Iterable[str]) -> list[str]:
    """Return the names that stand for the reason of a whole run, with a judge's first."""
    return sorted(filter(_names_a_reason, names), key=lambda name: len(words(name)) == 1)


def of_table(fields: Mapping[str, Column], scores: Collection[str]) -> dict[str, Column]:
    """Return the reasons and the links, if the columns of a user's own table hold them."""
    return reasons_among(fields, scores) | links_among(fields, ("trace", "link"))


def reasons_among(fields: Mapping[str, Column], scores: Collection[str]) -> dict[str, Column]:
    """A reason for the whole run comes before those for each metric."""
    metrics: dict[str, tuple[str, list[Column]]] = {}  # each one's label and verdicts
    for name in fields:
        *stem, last = words(name) or ("",)
        if last in _KEYS and not set(stem) <= set(_JUDGES) and _NO_METRICS.isdisjoint(stem):
            metric = "_".join(stem)
            verdicts = among(fields, (f"{metric}_{each}" for each in _VERDICTS))
            verdicts += among(scores, (metric, f"{metric}_score", f"{metric}_value"))
            if verdicts and _holds_text(fields[name]):
                label = re.sub(rf"(?i)[\W_]*{last}\W*$", "", name).rpartition(".")[2]
                metrics[name] = label, [fields[each] for each in verdicts]
    overall = [
        fields[name]
        for name in reason_names(fields)
        if name not in metrics and _holds_text(fields[name])
    ]
    lists = [
        fields[name]
        for name in ("scores", "metrics", *CHECK_LISTS)
        if name in fields and isinstance(next(filter(None, fields[name]), None), list)
    ]
    if not (columns := [*overall, *(fields[name] for name in metrics), *lists]):
        return {}
    if overall and len(columns) == 1 and set(map(type, overall[0])) <= {str, type(None)}:
        return {REASON: overall[0]}

    def reason(row: int) -> str | None:
        if said := _first(_text, overall, row):
            return said
        remarks: list[Remark] = [
            (label, any(says_no(each[row]) for each in verdicts), fields[name][row])
            for name, (label, verdicts) in metrics.items()
        ]
        return text_of([*remarks, *(e for column in lists for e in _listed(column[row]))])

    return {REASON: Deferred(reason, len(columns[0]))}


def links_among(fields: Mapping[str, Column], bare: Collection[str] = ()) -> dict[str, Column]:
    """Find a `trace_url` or the like, or a column with a `bare` name that holds addresses."""
    named = [column for name, column in fields.items() if _names_a_link(name)]
    columns = [column for column in named if any(map(_address, filter(None, column)))]
    columns += [
        fields[name] for name in among(fields, bare) if any(map(_address, _sample(fields[name])))
    ]
    return {LINK: Deferred(partial(_first, _address, columns), len(columns[0]))} if columns else {}


def text_of(remarks: Sequence[Remark]) -> str | None:
    """Return the reason that `explained` would, at once."""
    reason = explained(remarks)
    return reason() if isinstance(reason, _Lines) else _text(reason)


class Deferred(Sequence[Any]):
    """A column of functions. A report lists few cases, so the others should cost nothing."""

    def __init__(self, read: Callable[[int], str | None], size: int) -> None:
        self._read, self._rows = read, range(size)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        return map(_Cell, repeat(self._read), self._rows)

    def __getitem__(self, row: Any) -> Any:
        return _Cell(self._read, self._rows[row])


class _Cell(Struct, gc=False):
    read: Callable[[int], str | None]
    row: int

    def __call__(self) -> str | None:
        return self.read(self.row)


class _Lines(Struct, gc=False):
    said: tuple[Any, ...]  # names and reasons in turn, which takes less room than pairs

    def __call__(self) -> str | None:
        pairs = zip(map(_text, self.said[::2]), map(_text, self.said[1::2]), strict=True)
        lines = (f"{name}: {text}" if name else text for name, text in pairs if text)
        return "\n".join(dict.fromkeys(" ".join(line.split()) for line in lines)) or None


def _text(cell: Any) -> str | None:
    if isinstance(cell, list):
        cell = "; ".join(each for each in cell if isinstance(each, str))
    return cell.strip() or None if isinstance(cell, str) else None


def _address(cell: Any) -> str | None:
    match = _ADDRESS.fullmatch(cell) if isinstance(cell, str) else None
    return match[1] if match else None


def _first(read: Callable[[Any], str | None], columns: list[Column], row: int) -> str | None:
    return next(filter(None, (read(column[row]) for column in columns)), None)


def _sample(column: Column) -> Iterator[Any]:
    return islice(filterfalse(is_empty, filter(None, column)), 20)


def _holds_text(column: Column) -> bool:
    """A `feedback` may as well be a rating."""
    return any(as_score(text) is None for text in map(_text, _sample(column)))


@lru_cache(maxsize=256)  # every test repeats its properties' names
def _names_a_reason(name: str) -> bool:
    *stem, last = words(name) or ("",)
    return last in _KEYS and stem[-1] in _JUDGES if stem else last in _ALONE


def _names_a_link(name: str) -> bool:
    holder, _, last = spelt(name).rpartition("_")
    return last in ("url", "uri", "link") and holder.rpartition("_")[2] in _TRACES


def _listed(cell: Any) -> Iterator[Remark]:
    for each in cell if isinstance(cell, list) else ():
        if isinstance(each, Mapping):
            name = next((each[key] for key in SCORE_NAMES if key in each), None)
            failed = any(says_no(each.get(key)) for key in (*_VERDICTS, "score", "value"))
            yield name, failed, reason_in(each)
