"""A case's earlier scores as a snapshot holds them, newest first.

Whole scores are a string with a character for each run: the total over the run's repeats, or a dot
for none. Its last character stands for all older runs, so a steady case takes one character, and
its line does not change from commit to commit. Other scores are a list of numbers.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from gate.model import Floats
from gate.model.cells import LARGEST_SCORE
from gate.model.remembered import RUNS_OF_CASES, Level, Track

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_CHARACTERS = np.frombuffer(f"{_DIGITS}.".encode(), np.uint8)
_TOTALS = np.full(256, np.inf)
_TOTALS[_CHARACTERS] = [*range(len(_DIGITS)), np.nan]


def _repeats(levels: Sequence[Level | None]) -> Floats:
    return np.array([each.repeats if each else 1 for each in levels[1:RUNS_OF_CASES]], float)


def cells_of(track: Track) -> list[Any]:
    """Return a cell for each line of a track, or None where the case has no history."""
    scores, lost = track.earlier, np.isnan(track.earlier)
    totals = np.where(lost, 0, scores) * _repeats(track.levels)
    digits = totals.round().clip(0, len(_DIGITS) - 1)
    whole = (np.abs(totals - digits) < 1e-9).all(axis=1)
    text = _CHARACTERS[np.where(lost, -1, digits.astype(np.int8))].tobytes().decode()
    cells: list[Any] = [None] * len(scores)
    width = scores.shape[1]
    for line in np.flatnonzero(~lost.all(axis=1)).tolist():
        if whole[line]:
            runs = text[line * width : (line + 1) * width]
            cells[line] = runs.rstrip(runs[-1]) + runs[-1]
        else:
            cells[line] = [rounded(x) if x == x else None for x in scores[line].tolist()]
    return cells


def rounded(number: float) -> float:
    return float(f"{number:.5g}")


def track_of(levels: tuple[Level | None, ...], cells: Sequence[Any]) -> Track:
    """Raise ValueError if a cell is damaged."""
    repeats = _repeats(levels)
    width = len(repeats)
    texts = (cell if cell and isinstance(cell, str) else "." for cell in cells)
    padded = "".join(text[:width].ljust(width, text[-1]) for text in texts).encode("ascii")
    scores = _TOTALS[np.frombuffer(padded, np.uint8)].reshape(len(cells), width) / repeats
    if lines := [line for line, cell in enumerate(cells) if not isinstance(cell, str | None)]:
        lists = msgspec.convert([cells[line] for line in lines], list[list[float | None]])
        scores[lines] = np.array(lists, float).reshape(len(lines), width)
    if (np.abs(scores) > LARGEST_SCORE).any():
        raise ValueError
    return Track(levels, scores)
