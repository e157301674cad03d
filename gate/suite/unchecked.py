"""Accounting for a script's other numbers, of which any might be the score that matters."""

from collections.abc import Iterator, Sequence

import numpy as np

from gate.errors import GateError
from gate.model.result import Note
from gate.model.vocabulary import OVERALL, VERDICT_FIELDS, among
from gate.stats.ordered import sign_statistic
from gate.stats.values import Tally
from gate.suite import names
from gate.suite.cases import Cases
from gate.suite.scores import Scores
from gate.text import listed, quoted

_CLEAR_CHANGE, _CLEAR_Z = 0.1, 2.5


def unchecked_notes(cases: Cases, numbers: Sequence[str], checked: Sequence[str]) -> Iterator[Note]:
    others = [name for name in numbers if name not in checked and not names.is_usage(name)]
    if others:
        yield Note(
            "unchecked", "info", f"Not checked: {listed(others, 5)}. Set `metric` to choose."
        )
    # With no overall verdict the checks were a guess, which must not be a guess into a pass.
    for name in among(others, VERDICT_FIELDS) if among(checked, OVERALL) else others:
        if change := _clear_change(cases, name):
            text = f"{quoted(name)} changed by {100 * change:+.0f} points, and is not checked."
            yield Note("unchecked-moved", "doubt", text, "Set `metric` to the scores that matter.")
            return


def _clear_change(cases: Cases, name: str) -> float | None:
    """Return how a column of flags or shares moved, if that is clear, whichever way is better."""
    try:
        before, *after = (
            Scores.of(cases, side, name, run.scores[name], sparse=True).mean
            for side, run in enumerate(cases.runs)
        )
    except (GateError, KeyError):
        return None
    for each in after:
        both = ~np.isnan(before + each)
        if (
            both.any()
            and not (np.abs(np.concatenate((before[both], each[both])) - 0.5) > 0.5).any()
        ):
            moves = (each - before)[both]
            change = float(moves.mean())
            clear = sign_statistic(Tally.of(moves * np.sign(change))) > _CLEAR_Z
            if clear and abs(change) >= _CLEAR_CHANGE:
                return change
    return None
