"""A pairwise judge's rows: who won each, as the candidate's share of a win."""

import math
import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Column, Floats, Mask
from gate.model.cells import as_flags, as_score, as_texts, is_empty
from gate.model.result import Note, Provenance
from gate.model.run import SHOWN_FIRST, Run
from gate.model.vocabulary import REPEATS, among, listing, spelt, words
from gate.settings.figure import WIN_RATE
from gate.settings.policy import Policy
from gate.suite.variants import role_of
from gate.text import listed, one_line, quoted

WINS = WIN_RATE.name
_OTHER_OUTPUT = "harness.other_output"

_TIES = listing("tie tied draw equal same both neither tie_bothbad both_bad both_good")
_BY_ROLE = dict.fromkeys(listing("candidate new treatment win won true yes better"), 1.0)
_BY_ROLE |= dict.fromkeys(
    listing("baseline old control reference loss lose lost false no worse"), 0.0
)
_BY_ROLE |= dict.fromkeys(_TIES, 0.5)
_HOLDERS = listing("model generator system variant output response answer assistant")
_PLACES = ("a", "b"), ("1", "2"), ("first", "second"), ("left", "right")
_BY_PLACE = {  # the second one's share
    f"{holder}_{place}".lstrip("_"): float(share)
    for holder in ("", *_HOLDERS)
    for places in _PLACES
    for share, place in enumerate(places)
}
_COMPARISON = re.compile(r"\[*([ab]) ?(>>?|=|<<?) ?[ab]\]*")  # as in Arena-Hard's A>>B
_ORDERS = listing("order first shown_first position")
_SWAPS = listing("swapped is_swapped swap flipped reversed candidate_first")
_QUESTIONS = listing("instruction prompt question query")
_REASONS_TO_REPEAT = (*REPEATS, "turn", "judge", "judge_model", "annotator", "rater")


def as_win_rates(run: Run, policy: Policy) -> Run:
    """Return a run whose one score is the candidate's share of each judgment."""
    if WINS in run.scores:  # a snapshot of one
        return replace(run, default_metrics=(WINS,))
    field = str(policy.preference)
    run, names = _of_two_systems(run, policy)
    fields = dict(run.fields)
    if fields.keys().isdisjoint(("id", "input")):
        for name in among(fields, _QUESTIONS)[:1]:
            fields["input"] = fields[name]
    first = _candidate_first(run, names)
    shares, by_place = _shares(run, field, names)
    notes = run.notes
    if by_place.any() and np.isnan(first).all():
        text = "The file does not say who is who, so the first answer is taken for the baseline's."
        fix = "To be sure, name them in `model_a` and `model_b`, or add a `swapped` column."
        notes += (Note("sides-assumed", "warning", text, fix),)
        _refuse_unmarked_orders(replace(run, fields=fields), field, policy)
    for row in np.flatnonzero(by_place & np.isnan(first) & ~np.isnan(first).all())[:1]:
        raise GateError(run.place(int(row)), "its order is not given", "say it in every row")
    shares = np.where(by_place & (first == 1), 1 - shares, shares)
    fields.pop("trial", None)  # one trial can hold both orders
    fields |= _outputs(run, first) | {SHOWN_FIRST: [None if e != e else e for e in first.tolist()]}
    return replace(
        run,
        provenance=replace(run.provenance, model=names[1] if names else None),
        fields=fields,
        scores={WINS: shares.tolist()},
        default_metrics=(WINS,),
        lower_is_better={WINS: False},
        variants=names,
        notes=notes,
    )


def even_split(run: Run) -> Run:
    """Return the baseline that one file of judgments implies: half of every win."""
    fields = {name: each for name, each in run.fields.items() if name not in ("error", "output")}
    fields |= {"output": fields[_OTHER_OUTPUT]} if _OTHER_OUTPUT in fields else {}
    other = run.variants[0] if run.variants else None
    origin = Provenance("an even split", model=other)
    scores = {WINS: [0.5] * run.size}
    return replace(
        run, provenance=origin, fields=fields, scores=scores, notes=(), history=None, is_even=True
    )


def _pair_of(run: Run, holders: Sequence[str]) -> list[Column]:
    """Return two columns such as `model_a` and `model_b`."""
    for holder in holders:
        for places in _PLACES:
            if len(names := among(run.fields, (f"{holder}_{each}" for each in places))) == 2:
                return [run.fields[name] for name in names]
    return []


def _of_two_systems(run: Run, policy: Policy) -> tuple[Run, tuple[str, ...]]:
    """Return the rows that judge the baseline against the candidate, and their names if given."""
    columns = list(map(as_texts, _pair_of(run, _HOLDERS[:4])))
    said = as_texts(run.required_field(str(policy.preference)))
    winners = [each for each in dict.fromkeys(said) if _meaning(each) is None]
    names = list(dict.fromkeys(name for column in columns for name in column if name))
    names = names or [*dict.fromkeys((*policy.variant, *winners))] * bool(winners)
    if not names:
        return run, ()
    if len(policy.variant) == 2 and set(policy.variant) <= set(names):
        if columns:
            pairs = enumerate(zip(*columns, strict=True))
            run = run.take([row for row, pair in pairs if set(pair) == set(policy.variant)])
        if run.size:
            return run, policy.variant
    if len(names) == 2 and not policy.variant:
        if len(set(map(role_of, names))) == 2:
            return run, tuple(sorted(names, key=role_of))
        if columns and len(set(columns[0])) == 1:  # as AlpacaEval has its reference
            return run, tuple(names)
    if not columns and len(winners) != 2:  # more likely a word that is not understood
        return run, ()
    finding = f"judges {listed(names)}, and it is not clear which two to compare"
    raise GateError(run.source, finding, "name them with --variant OLD --variant NEW")


def _candidate_first(run: Run, names: Sequence[str]) -> Floats:
    columns = _pair_of(run, _HOLDERS[:4])
    # Where the names never change places, a further column may say how they were shown.
    if columns and len(set(as_texts(columns[0]))) > 1:
        return np.array([name == names[1] for name in as_texts(columns[0])], float)
    for name in among(run.fields, _SWAPS)[:1]:
        return as_flags(run.fields[name], run.size).astype(float)
    for name in among(run.fields, _ORDERS):
        texts = as_texts(run.fields[name])
        known = {text: _starts_with_candidate(text, names) for text in set(texts)}
        if None not in known.values():
            return np.array([known[text] for text in texts], float)
    if columns:
        return np.full(run.size, float(as_texts(columns[0])[0] == names[1]))
    return np.full(run.size, np.nan)


def _starts_with_candidate(text: str, names: Sequence[str]) -> float | None:
    if text in names:
        return float(text == names[1])
    said = (*words(text), "")
    if said[0] in ("candidate", "new", "ba", "b", "swapped", "reversed", "reverse", "flipped"):
        return 1.0
    if said[0] in ("baseline", "old", "ab", "a", "original", "normal", "forward"):
        return 0.0
    return None if text else math.nan


def _meaning(text: str) -> tuple[float, bool] | None:
    """Return a word's share, and whether it is the second place's share and not the candidate's."""
    word = spelt(text.lower())
    if found := _COMPARISON.fullmatch(text.lower()):
        a_won = (found[1] == "a") == found[2].startswith(">")
        return (0.5, False) if found[2] == "=" else (float(not a_won), True)
    if word in _BY_ROLE:
        return _BY_ROLE[word], False
    if (number := as_score(text)) is not None or is_empty(text):
        return (math.nan, False) if number != number or number is None else (number, False)
    return (_BY_PLACE[word], True) if word in _BY_PLACE else None


def _shares(run: Run, field: str, names: Sequence[str]) -> tuple[Floats, Mask]:
    texts = as_texts(run.required_field(field))
    lost = as_flags(run.fields.get("error"), run.size)
    texts = ["" if gone else text for text, gone in zip(texts, lost.tolist(), strict=True)]
    meanings = {text: _meaning(text) for text in dict.fromkeys(texts)}
    numbers = {
        text: meaning[0]
        for text, meaning in meanings.items()
        if meaning and text[-1:] in "0123456789%" and meaning[0] == as_score(text)
    }
    meanings |= _of_numbers(numbers, run, field)
    meanings |= {name: (float(share), False) for share, name in enumerate(names)}
    for text in (text for text, meaning in meanings.items() if meaning is None):
        fix = "expected candidate, baseline or tie; A or B; a model's name; or a probability"
        raise GateError(run.place(texts.index(text)), f'{field} is "{one_line(text, 40)}"', fix)
    shares, by_place = np.array([meanings[text] for text in texts], float).T
    if not {"baseline", "old", "control", "reference"}.isdisjoint(words(field)):
        says_who = [spelt(text) not in ("true", "false", "yes", "no") for text in texts]
        is_chance = np.array([text in numbers for text in texts]) | ~np.array(says_who)
        shares = np.where(is_chance & (by_place == 0), 1 - shares, shares)
    return shares, by_place > 0


def _of_numbers(
    numbers: dict[str, float], run: Run, field: str
) -> dict[str, tuple[float, bool] | None]:
    """AlpacaEval writes 1 for the first output and 2 for the second, and once wrote 0 for a tie."""
    values, place = set(numbers.values()), words(field)[-1:]
    is_alpaca = bool(_pair_of(run, ("generator",))) and not any(0 < each < 1 for each in values)
    if is_alpaca or max(values, default=0) > 1:
        return {
            text: (0.5, False) if not value else (value - 1, True) if 1 <= value <= 2 else None
            for text, value in numbers.items()
        }
    if values <= {-1, 0, 1} and -1 in values:
        return {text: ((value + 1) / 2, False) for text, value in numbers.items()}
    by_place = bool(place) and place[0] in _BY_PLACE
    if values == {1} or (values and not by_place and _pair_of(run, _HOLDERS[:4])):
        finding = f"the numbers in {quoted(field)} do not say whose win they mean"
        raise GateError(run.source, finding, "write the winner's name, or 1 and 2 for the places")
    turned = by_place and not _BY_PLACE[place[0]]
    return {
        text: (1 - value if turned else value, by_place) if value >= 0 else None
        for text, value in numbers.items()
    }


def _refuse_unmarked_orders(run: Run, field: str, policy: Policy) -> None:
    """Two orders that were taken for one would cancel any loss."""
    keys = run.field(policy.id or "id") or run.fields.get("input") or range(run.size)
    marks = [as_texts(run.fields[name]) for name in among(run.fields, _REASONS_TO_REPEAT)]
    if len(set(zip(as_texts(keys), *marks, strict=True))) < run.size:
        finding = f"judges some cases twice, and {quoted(field)} names a place, not a side"
        fix = "add a `swapped` column that is true where the candidate was shown first"
        raise GateError(run.source, finding, fix)


def _outputs(run: Run, first: Floats) -> dict[str, Column]:
    for ending in ("", "_output", "_response", "_answer"):
        if len(names := among(run.fields, (f"baseline{ending}", f"candidate{ending}"))) == 2:
            return {_OTHER_OUTPUT: run.fields[names[0]], "output": run.fields[names[1]]}
    if not (columns := _pair_of(run, _HOLDERS[4:])):
        return {}
    pairs = [e[::-1] if swapped == 1 else e for *e, swapped in zip(*columns, first, strict=True)]
    return {_OTHER_OUTPUT: [each[0] for each in pairs], "output": [each[1] for each in pairs]}
