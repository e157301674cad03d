"""A harness's named results as scores: those that are words, that share a name, or go unread."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from gate.model import Column
from gate.model.cells import as_score, as_texts
from gate.model.result import Note
from gate.text import listed


def rating(value: Any) -> float:
    """Return a judge's rating as a number. One that is neither good nor bad is a lost run."""
    score = as_score(value)
    return math.nan if score is None else score


def are_ratings(values: Column) -> bool:
    """Tell a scorer from a source of labels. One that never gave an answer is still a scorer."""
    answers = {text.casefold() for text in as_texts(values)} - {"", "unknown"}
    return not answers or not all(math.isnan(rating(each)) for each in answers)


def mean_by_name(scores: Collection[tuple[str, float]]) -> dict[str, float]:
    """Average the scores that share a name, as one for each step does. A lost one loses all."""
    if len(single := dict(scores)) == len(scores):
        return single
    groups: dict[str, list[float]] = {}
    for name, score in scores:
        groups.setdefault(name, []).append(score)
    return {name: sum(sorted(each)) / len(each) for name, each in groups.items()}


def beside(named: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Join a user's scores to the harness's `own`. A user's `pass` becomes `scores.pass`."""
    if not own.keys().isdisjoint(named):
        named = {f"scores.{name}" if name in own else name: each for name, each in named.items()}
    return {**named, **own}


def outside_pass(names: Collection[str]) -> list[Note]:
    text = f"`pass` does not depend on {listed(sorted(names), 5)}. Set `metric` to choose."
    return [Note("unchecked", "info", text)] if names else []


def only_labels(names: Collection[str]) -> list[Note]:
    text = f"Not checked, as they are labels and not scores: {listed(sorted(names), 5)}."
    return [Note("unchecked", "info", text)] if names else []


def only_if_named(names: Collection[str]) -> list[Note]:
    text = f"Checked only if `metric` names them: {listed(names, 5)}."
    return [Note("unchecked", "info", text)] if names else []
