"""Who is who in a pairwise judge's file, and which of them each row showed first.

Reading the sides the wrong way round turns a loss into a win, so whatever is unclear is refused.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gate.errors import GateError
from gate.model import Column, Floats
from gate.model.cells import as_score, as_texts
from gate.model.run import Run
from gate.model.vocabulary import among, listing, words
from gate.text import listed, quoted

# Each word's number is 0 for the baseline or the first place, and 1 for the other.
SIDES = dict.fromkeys(listing("baseline old control reference"), 0)
SIDES |= dict.fromkeys(listing("candidate new treatment"), 1)
_PLACE_PAIRS = ("a", "b"), ("1", "2"), ("first", "second"), ("left", "right")
PLACES = {word: place for pair in _PLACE_PAIRS for place, word in enumerate(pair)}
SYSTEMS = listing("model generator system variant")
_SWAPS = listing("swap swapped flip flipped reverse reversed ba")
_AS_IS = listing("original normal forward ab")
_ABOUT_ORDER = {*_SWAPS, "order", "position", "first", "second"}


class Lineup(NamedTuple):
    run: Run  # only the rows that judge these two
    names: tuple[str, ...]  # the baseline's and the candidate's, if the file gives any
    first: Floats  # 1 where the candidate was shown first, 0 where second, NaN if unknown
    doubt: str | None  # why a win for a place cannot be traced to a side


def pair_of(run: Run, holders: Sequence[str]) -> list[Column]:
    """Return two columns such as `model_a` and `model_b`."""
    for holder in holders:
        for places in _PLACE_PAIRS:
            if len(names := among(run.fields, (f"{holder}_{e}".lstrip("_") for e in places))) == 2:
                return [run.fields[name] for name in names]
    return []


def lineup_of(run: Run, field: str, winners: Sequence[str], chosen: Sequence[str]) -> Lineup:
    """`winners` are the field's values that can only be names. `chosen` are the policy's two."""
    columns = _name_columns(run)
    names = list(dict.fromkeys(name for column in columns for name in column if name))
    if not names and (chosen or len(winners) == 2):
        said = {*winners, *as_texts(run.required_field(field))}
        names = list(dict.fromkeys((*chosen, *winners))) if said & {*chosen, *winners} else []
    if not names:
        return _ordered(run, field, (), [])
    if len(set(chosen)) == 2 and set(chosen) <= set(names):
        rows = [row for row, pair in enumerate(zip(*columns, strict=True)) if {*pair} == {*chosen}]
        if rows or not columns:
            run = run.take(rows) if columns else run
            return _ordered(run, field, tuple(chosen), _name_columns(run))
    if len(names) == 2 and not chosen:
        if pair_of(run, ["generator"]) and len(set(columns[0])) == 1:  # AlpacaEval's reference
            return _ordered(run, field, tuple(names), columns)
        sides = [_side_named(name, other) for name, other in (names, names[::-1])]
        if sides[0] is not None or sides[1] is not None:
            backwards = sides[0] == 1 or sides[1] == 0
            return _ordered(run, field, tuple(names[::-1] if backwards else names), columns)
    finding = f"judges {listed(names)}, and it is not clear which is the baseline"
    raise GateError(run.source, finding, "name two with --variant OLD --variant NEW")


def _name_columns(run: Run) -> list[list[str]]:
    if columns := list(map(as_texts, pair_of(run, SYSTEMS))):
        return columns
    bare = list(map(as_texts, pair_of(run, [""])))  # `a` and `b` may as well hold the answers
    return bare if bare and len({*bare[0], *bare[1]}) == 2 else []


def _side_named(name: str, other: str) -> int | None:
    """A model may be called `llama-base`, so a word counts alone or where the other has its own."""
    ours, theirs = ({SIDES[w] for w in words(each) if w in SIDES} for each in (name, other))
    is_clear = name.lower() in SIDES or (len(theirs) == 1 and theirs != ours)
    return next(iter(ours)) if is_clear and len(ours) == 1 else None


def _ordered(run: Run, field: str, names: tuple[str, ...], columns: list[list[str]]) -> Lineup:
    first = np.array([e == names[1] for e in columns[0]], float) if columns else None
    if first is not None and first.min() < first.max():
        return Lineup(run, names, first, None)
    in_columns = 0 if first is None else int(first[0])
    doubt = None
    for name in (e for e in run.fields if e != field and _ABOUT_ORDER.intersection(words(e))):
        texts = as_texts(run.fields[name])
        known = {text: _candidate_first(name, text, names, in_columns) for text in set(texts)}
        if None not in known.values():
            if columns and len(known) > 1:  # `model_a` could mean the place, or that column's model
                doubt = f"its models keep their columns while {quoted(name)} changes"
            return Lineup(run, names, np.array([known[text] for text in texts], float), doubt)
        if len(known) == 2:
            doubt = f"{quoted(name)} seems to give the order, in a way that is not understood"
    return Lineup(run, names, np.full(run.size, np.nan) if first is None else first, doubt)


def _candidate_first(field: str, text: str, names: Sequence[str], usual: int) -> float | None:
    """Read one cell of an order's column. `usual` is the answer for a row that is not swapped."""
    own, said = words(field), words(text)
    side, flag = next((SIDES[w] for w in own if w in SIDES), None), as_score(text)
    is_second = "second" in (*own, *said) or "last" in said
    if not text:
        return math.nan
    if flag in (0, 1) and any(word in _SWAPS for word in own):
        return usual ^ int(flag)
    if side is not None and {"first", "second"}.intersection(own):  # as in `baseline_first: true`
        return side ^ is_second ^ (not flag) if flag in (0, 1) else None
    if side is not None:  # as in `candidate_position: B`
        return side ^ PLACES[said[0]] if len(said) == 1 and said[0] in PLACES else None
    if text in names or (said and said[0] in SIDES):
        return (names.index(text) if text in names else SIDES[said[0]]) ^ is_second
    word = "".join(said)
    return usual ^ (word in _SWAPS) if word in (*_SWAPS, *_AS_IS) else None
