"""What a baseline remembers of main's earlier runs. Everything here is listed newest first."""

from typing import Annotated

from msgspec import Meta, Struct

from gate.model import Floats, Ints

RUNS_OF_CASES = 20  # each case's scores are kept for this many runs, the baseline's own included
RUNS_OF_LEVELS = 100

_Positive = Annotated[int, Meta(ge=1, le=10**9)]
_Number = Annotated[float, Meta(ge=-1e120, le=1e120)]


class Origin(Struct, frozen=True, array_like=True):
    """Which run of main this was, as far as is known."""

    commit: str | None = None
    date: str | None = None
    file: str | None = None

    @property
    def name(self) -> str | None:
        return self.commit[:7] if self.commit else self.date or self.file


class Level(Struct, frozen=True, array_like=True):
    """One run's score on one metric, and how it differed from the runs before."""

    mean: _Number
    low: _Number
    high: _Number
    cases: _Positive
    repeats: _Positive  # how often the run ran each case
    change: _Number  # on the same cases, so that adding hard ones is no loss
    noise: _Number  # the standard deviation of a run's mean, going by the cases that moved
    renewed: Annotated[float, Meta(ge=0, le=1)]  # the share of cases added, edited or removed


class Track(Struct, frozen=True):
    """One metric's history."""

    levels: tuple[Level | None, ...]  # one for each origin
    earlier: Floats  # a line for each of the history's rows, and a column for each earlier run


class History(Struct, frozen=True):
    origins: tuple[Origin, ...]  # the first is the baseline's own
    rows: Ints  # one of each case's rows in the baseline
    tracks: dict[str, Track]
