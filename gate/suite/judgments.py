"""A pairwise judge's rows: who won each, as the candidate's share of a win."""

import math
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Column, Floats
from gate.model.cells import as_flags, as_score, as_texts
from gate.model.result import Note, Provenance
from gate.model.run import LINK, REASON, SHOWN_FIRST, Run
from gate.model.vocabulary import REPEATS, among, listing, spelt, words
from gate.settings.figure import WIN_RATE
from gate.settings.policy import Policy
from gate.suite.lineup import PLACES, SIDES, SYSTEMS, Lineup, lineup_of, pair_of
from gate.text import one_line, quoted

WINS = WIN_RATE.name
_OTHER_OUTPUT = "harness.other_output"
_TIES = listing("tie tied draw equal same both neither tie_bothbad both_bad both_good")
_OUTCOMES = dict.fromkeys(listing("win won better"), 1.0)
_OUTCOMES |= dict.fromkeys(listing("loss lose lost worse"), 0.0)
_ANSWERS = listing("output response answer assistant")
_COMPARISON = re.compile(r"\[*([ab]) ?(>>?|=|<<?) ?[ab]\]*")  # as in Arena-Hard's A>>B
_AGAINST = listing("beats beat vs versus than over against")
_QUESTIONS = listing("instruction prompt question query")
_REASONS_TO_REPEAT = (*REPEATS, "turn", "judge", "judge_model", "annotator", "rater")


class _Share(NamedTuple):
    """Of one win: the candidate's share, or if `by_place` the second place's."""

    size: float
    by_place: bool = False


def as_win_rates(run: Run, policy: Policy) -> Run:
    """Return a run whose one score is the candidate's share of each judgment."""
    if WINS in run.scores:  # a snapshot of one
        return replace(run, default_metrics=(WINS,))
    field = str(policy.preference)
    unread = (each for each in dict.fromkeys(_judgments(run, field)) if _chance(each) is None)
    lineup = lineup_of(run, field, [e for e in unread if not _winner(e)], policy.variant)
    run, names, first, _ = lineup
    fields, texts = dict(run.fields), _judgments(run, field)
    if fields.keys().isdisjoint(("id", "input")):
        for name in among(fields, _QUESTIONS)[:1]:
            fields["input"] = fields[name]
    meanings = _meanings(dict.fromkeys(texts), field, lineup)
    for text in (text for text in dict.fromkeys(texts) if text not in meanings):
        fix = "expected candidate, baseline or tie; A or B; a model's name; or a probability"
        raise GateError(run.place(texts.index(text)), f'{field} is "{one_line(text, 40)}"', fix)
    shares, by_place = np.array([meanings[text] for text in texts], float).T
    notes = _about_places(replace(run, fields=fields), lineup, by_place, policy)
    shares = np.where(by_place * first == 1, 1 - shares, shares)
    fields.pop("trial", None)  # one trial can hold both orders
    fields |= _outputs(run, first) | {SHOWN_FIRST: [None if e != e else e for e in first.tolist()]}
    # Win rates against two references are no more alike than those of two judges.
    judge = " ".join([*filter(None, [run.provenance.judge]), *(f"against {e}" for e in names[:1])])
    return replace(
        run,
        provenance=replace(run.provenance, model=names[1] if names else None, judge=judge or None),
        fields=fields,
        scores={WINS: shares.tolist()},
        default_metrics=(WINS,),
        lower_is_better={WINS: False},
        variants=names,
        notes=(*run.notes, *notes, *_example(texts, shares, names)),
    )


def even_split(run: Run) -> Run:
    """Return the baseline that one file of judgments implies: half of every win."""
    produced = "error", "output", REASON, LINK
    fields = {name: each for name, each in run.fields.items() if name not in produced}
    fields |= {"output": fields[_OTHER_OUTPUT]} if _OTHER_OUTPUT in fields else {}
    other = run.variants[0] if run.variants else None
    origin = Provenance("an even split", model=other)
    scores = {WINS: [0.5] * run.size}
    return replace(
        run, provenance=origin, fields=fields, scores=scores, notes=(), history=None, is_even=True
    )


def _judgments(run: Run, field: str) -> list[str]:
    lost = as_flags(run.fields.get("error"), run.size).tolist()
    return [
        e * (not gone) for e, gone in zip(as_texts(run.required_field(field)), lost, strict=True)
    ]


def _winner(text: str) -> _Share | None:
    """Read words that name a side, a place or a tie."""
    if found := _COMPARISON.fullmatch(text.lower()):
        a_won = (found[1] == "a") == found[2].startswith(">")
        return _Share(0.5) if found[2] == "=" else _Share(not a_won, True)
    said = words(text.lower())
    if "_".join(said) in _TIES:
        return _Share(0.5)
    if len(said) == 2 and said[0] in (*SYSTEMS, *_ANSWERS):
        said = said[1:]
    if len(said) != 1:
        return None
    return (
        _Share(SIDES[said[0]])
        if said[0] in SIDES
        else _Share(PLACES[said[0]], True)
        if said[0] in PLACES
        else None
    )


def _chance(text: str) -> float | None:
    """Read a number, or a word such as `true` or `win` that does not say whose win it is."""
    return _OUTCOMES.get(spelt(text.lower()), as_score(text))


def _meanings(texts: Collection[str], field: str, lineup: Lineup) -> dict[str, _Share]:
    chances = {text: chance for text in texts if (chance := _chance(text)) is not None}
    meanings = {text: share for text in texts if text not in chances and (share := _winner(text))}
    meanings |= {text: _Share(math.nan) for text, chance in chances.items() if chance != chance}
    chances = {text: chance for text, chance in chances.items() if chance == chance}
    named = {name: _Share(side) for side, name in enumerate(lineup.names)}
    return meanings | (_of_chances(chances, field, lineup) if chances else {}) | named


def _of_chances(chances: dict[str, float], field: str, lineup: Lineup) -> dict[str, _Share]:
    """AlpacaEval writes 1 for the first output and 2 for the second, and once wrote 0 for a tie."""
    values, subject = set(chances.values()), _subject_of(field)
    are_digits = any(text[-1:].isdigit() for text in chances)
    is_alpaca = pair_of(lineup.run, ["generator"]) and not any(0 < each < 1 for each in values)
    if max(values) > 1 or (is_alpaca and are_digits and not subject):
        return {
            text: _Share(value - 1, True) if value else _Share(0.5)
            for text, value in chances.items()
            if not value or 1 <= value <= 2
        }
    if -1 in values and values <= {-1, 0, 1}:
        chances = {text: (value + 1) / 2 for text, value in chances.items()}
    is_ordered = not np.isnan(lineup.first).all()
    could_be_places = are_digits and (values == {1} or (values <= {0, 1} and is_ordered))
    if not subject and (could_be_places or pair_of(lineup.run, SYSTEMS)):
        finding = f"{quoted(field)} does not say whose win it means"
        fix = "write the winner's name, or call the field candidate_wins"
        raise GateError(lineup.run.source, finding, fix)
    is_other, by_place = subject or _Share(1)
    return {
        text: _Share(value if is_other else 1 - value, by_place)
        for text, value in chances.items()
        if value >= 0
    }


def _subject_of(field: str) -> _Share | None:
    """Say whose win a field such as `baseline_wins`, `beats_baseline` or `p_a` is about."""
    said = words(field)
    for before, word in zip(("", *said), said, strict=False):
        if word in SIDES or (word in PLACES and not word.isdigit()) or before in SYSTEMS:
            which = SIDES.get(word, PLACES.get(word))
            if which is not None:
                return _Share(which ^ (before in _AGAINST), word in PLACES)
    return None


def _about_places(run: Run, lineup: Lineup, by_place: Floats, policy: Policy) -> list[Note]:
    field, unknown = str(policy.preference), np.isnan(lineup.first)
    if not by_place.any():
        return []
    if lineup.doubt:
        fix = f"write candidate or baseline in {quoted(field)}, not a place"
        raise GateError(run.source, lineup.doubt, fix)
    if not unknown.all():
        for row in np.flatnonzero(by_place * unknown)[:1]:
            raise GateError(run.place(int(row)), "its order is not given", "say it in every row")
        return []
    _refuse_unmarked_orders(run, field, policy)
    text = "The file does not say who is who, so the first answer is taken for the baseline's."
    fix = "To be sure, add a `swapped` column that is true where it is the candidate's."
    return [Note("sides-assumed", "warning", text, fix)]


def _example(texts: list[str], shares: Floats, names: tuple[str, ...]) -> list[Note]:
    """Show one reading, by which anyone can see whether the sides are the right way round."""
    for row in np.flatnonzero(np.abs(shares - 0.5) > 0)[:1].tolist():
        side = int(shares[row] > 0.5)
        who = ("baseline", "candidate")[side] + (f", {quoted(names[side])}" if names else "")
        text = f"The first judgment that is no tie, {quoted(texts[row], 20)}, goes to the {who}."
        return [Note("sides-read", "info", text)]
    return []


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
    if not (columns := pair_of(run, _ANSWERS)):
        return {}
    pairs = [e[::-1] if swapped == 1 else e for *e, swapped in zip(*columns, first, strict=True)]
    return {_OTHER_OUTPUT: [each[0] for each in pairs], "output": [each[1] for each in pairs]}
