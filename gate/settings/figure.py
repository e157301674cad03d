"""The number that a check compares, as `statistic` names it."""

import re
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

_LABEL_FIGURES = ("precision", "recall", "f1", "macro-f1")


class Figure(Struct, frozen=True):
    name: str
    # A "reducer" makes one score of a case's runs, and those scores are then averaged.
    kind: Literal["mean", "reducer", "percentile", "labels", "function", "preference"]
    rule: str = ""  # a reducer's
    k: int = 1  # the runs that it needs
    level: float = 0.5  # a percentile's, as a share
    function: Callable[..., float] | None = None
    of_harness: bool = False

    @property
    def averages_cases(self) -> bool:
        return self.kind in ("mean", "reducer", "preference")


MEAN, WIN_RATE = Figure("mean", "mean"), Figure("win rate", "preference")


def parse_figure(value: Any) -> Figure:
    if callable(value):
        return Figure(getattr(value, "__name__", "statistic"), "function", function=value)
    name = re.sub(r" *([@^]) *", r"\1", str(value).strip().lower())
    name = re.sub(r"[ _]", "-", name)
    name = {"f1-macro": "macro-f1", "f1-score": "f1", "average": "mean"}.get(name, name)
    if name == "mean":
        return MEAN
    if name in _LABEL_FIGURES:
        return Figure(name, "labels")
    if name == "median":
        return Figure(name, "percentile")
    if (found := re.fullmatch(r"p(\d{1,2}(\.\d{1,3})?)", name)) and float(found[1]):
        return Figure(name, "percentile", level=float(found[1]) / 100)
    if found := re.fullmatch(r"(pass[@^])([1-9]\d{0,5})", name):
        return Figure(name, "reducer", found[1], int(found[2]))
    raise ValueError(
        "expected mean, median, a percentile such as p95, pass@K or pass^K with a number for K, "
        "precision, recall, f1 or macro-f1"
    )


def harness_figure(name: str) -> Figure | None:
    """Return the figure for a reducer that a harness names, if it is a known one."""
    if name == "mean":
        return MEAN
    rule, _, k = name.rpartition("_")
    if rule in ("pass_at", "pass_k", "at_least") and k.isdecimal():
        rule = {"pass_at": "pass@", "pass_k": "pass^"}.get(rule, rule)
        return Figure(name, "reducer", rule, int(k), of_harness=True)
    known = name in ("max", "min", "median", "mode", "majority")
    return Figure(f"{name} run", "reducer", name, of_harness=True) if known else None
