"""The further runs of a candidate's doubtful cases. They never enter its score or interval."""

from msgspec import Struct

from gate.model import Floats, Ints, Mask


class Rechecked(Struct, frozen=True):
    """Each table has a line for each of the suite's cases, and a column for each round."""

    asked: Mask
    runs: Ints  # how many rows answered
    scores: dict[str, Floats]  # by metric; NaN where there is no answer
    trusted: bool = True  # nothing went wrong, so they may excuse a loss as well as confirm one
