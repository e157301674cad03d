"""What a report says, before any format draws it. Users' text stands between backticks."""

from collections.abc import Mapping, Sequence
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
    alerts: int
    excerpt: int  # characters
    explores: bool = False  # a page, on which the reader filters all the cases


class Text(Struct, frozen=True):
    text: str
    warning: bool = False


class Facts(Struct, frozen=True):
    items: Sequence[str]


class Table(Struct, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    links: Sequence[Mapping[str, str]] = ()  # for each row, the filters that show its cases
    styles: Sequence[str] = ()  # for each row: a verdict, or "advisory"


class Tick(Struct, frozen=True):
    share: float
    label: str


class Bar(Struct, frozen=True):
    """An interval, as shares of an axis that runs from −1 to 1."""

    label: str
    value: float
    limits: Interval
    caption: str
    delta: float | None = None
    verdict: str | None = None
    ticks: Sequence[Tick] = ()


class Plot(Struct, frozen=True):
    title: str
    bars: Sequence[Bar]
    ends: tuple[str, str] | None = ("worse", "better")  # of changes, around a line for none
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
    lines: Sequence[tuple[str, str]]  # excerpts, such as of its input, each with its name
    record: str = ""  # its other runs, in words


class CaseList(Struct, frozen=True):
    cases: Sequence[Case]
    left_out: int
    featured: int  # how many deserve to be seen without unfolding


class Finding(Struct, frozen=True, gc=False):
    """What one check says of a case."""

    label: str
    checks: Sequence[str]  # those under which it is listed
    kinds: Sequence[str]
    text: str
    runs: Sequence[Sequence[str]]
    record: str = ""
    answer: int = 0  # each check shows the runs that tell most on its own metric


class Answer(Struct, frozen=True, omit_defaults=True, gc=False):
    outputs: Sequence[str] | None = None
    before: str | None = None  # where only one side's output is known
    after: str | None = None
    reason: str | None = None
    link: str | None = None


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One case on a page. `edit` is two texts as `differences.pieces`, and so is `outputs`."""

    id: str
    findings: list[Finding]
    answers: list[Answer]
    slices: Sequence[str]
    tags: Sequence[str]
    input: str | None = None
    expected: str | None = None
    edited: str | None = None
    edit: Sequence[str] | None = None
    error: str | None = None


class Explorer(Struct, frozen=True):
    entries: Sequence[Entry]
    checks: Sequence[str]
    kinds: Sequence[str]
    slices: Sequence[str]
    tags: Sequence[str]
    left_out: int


class Fold(Struct, frozen=True):
    title: str
    blocks: Sequence["Block"]
    unfolded: bool = True  # where a page has room; a comment always folds


Block: TypeAlias = Text | Facts | Table | Plot | Trend | CaseList | Explorer | Fold


class Document(Struct, frozen=True):
    verdict: str | None
    title: str
    blocks: Sequence[Block]
    without_scripts: Sequence[Block] = ()  # what stands in for an explorer


def left_out(count: int, noun: str) -> list[Block]:
    return (
        [Text(f"{counted(count, f'more {noun[:-1]}')} left out; see the JSON or HTML report.")]
        if count > 0
        else []
    )
