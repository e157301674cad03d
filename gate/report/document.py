"""What a report says, before any format draws it. Users' text stands between backticks."""

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct

from gate.model import Interval
from gate.text import counted


class Room(Struct, frozen=True):
    """How much of each list a format has room for."""

    checks: int
    detailed_checks: int
    slices: int
    cases: int


class Text(Struct, frozen=True):
    text: str
    warning: bool = False


class Facts(Struct, frozen=True):
    items: Sequence[str]


class Table(Struct, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Bar(Struct, frozen=True):
    """An interval, as shares of an axis that runs from −1 to 1."""

    label: str
    value: float
    limits: Interval
    caption: str
    delta: float | None = None
    verdict: str | None = None


class Plot(Struct, frozen=True):
    title: str
    bars: Sequence[Bar]
    ends: tuple[str, str] = ("worse", "better")
    shows_zero: bool = True
    needs_graphics: bool = False  # too much to draw in text


class Sighting(Struct, frozen=True):
    """One run in a trend, as shares of an axis that runs from 0 to 1."""

    label: str
    value: float
    limits: Interval
    caption: str
    marked: bool  # a case broke here


class Trend(Struct, frozen=True):
    title: str
    sightings: Sequence[Sighting]  # oldest first
    ticks: Sequence[str]  # evenly spaced, from the axis's 0 to its 1


class Case(Struct, frozen=True, gc=False):
    label: str
    kind: str  # "broken" or "fixed"
    change: str
    input: str | None
    before: str | None
    after: str | None
    record: str = ""  # its other runs, in words


class CaseList(Struct, frozen=True):
    cases: Sequence[Case]
    left_out: int
    featured: int  # how many deserve to be seen without unfolding


class Fold(Struct, frozen=True):
    title: str
    blocks: Sequence["Block"]
    unfolded: bool = True  # where a page has room; a comment always folds


Block: TypeAlias = Text | Facts | Table | Plot | Trend | CaseList | Fold


class Document(Struct, frozen=True):
    verdict: str | None
    title: str
    blocks: Sequence[Block]


def axis_reach(*values: float) -> float:
    """Return what to divide values by, so that they fit on a bar's axis."""
    return 1.08 * max(map(abs, values)) or 1.0


def left_out(count: int, noun: str) -> list[Block]:
    return (
        [Text(f"{counted(count, f'more {noun[:-1]}')} left out; see the JSON or HTML report.")]
        if count > 0
        else []
    )
