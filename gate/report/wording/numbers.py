"""Numbers with no more digits than their intervals support."""

import math
from collections.abc import Sequence

from msgspec import Struct

from gate.model import Interval
from gate.text import apart, figure, quoted


class Numbers(Struct, frozen=True):
    """Writes one metric's figures: percentages and points for a rate, else its own units."""

    is_rate: bool
    decimals: int

    @classmethod
    def fitting(cls, is_rate: bool, limits: Interval, *edges: float, digits: int = 2) -> "Numbers":
        """Fit the interval's width, and never round a limit onto an edge that it is not on."""
        factor = 100 if is_rate else 1
        size = factor * ((limits[1] - limits[0]) / 2 or abs(limits[0]))
        decimals = max(0, digits - 1 - math.floor(math.log10(size))) if 0 < size < math.inf else 0
        most = decimals + 3
        while decimals < most and any(
            limit != edge and round(factor * limit, decimals) == round(factor * edge, decimals)
            for limit in limits
            for edge in edges
        ):
            decimals += 1
        return cls(is_rate, min(decimals, 15))

    def bare(self, value: float, signed: bool = False) -> str:
        scaled = round(value * (100 if self.is_rate else 1), self.decimals) + 0.0
        sign = "+" if signed and scaled else ""
        return f"{scaled:{sign},.{self.decimals}f}".replace("-", "−")

    def level(self, value: float) -> str:
        return self.bare(value) + "%" * self.is_rate

    def amount(self, value: float, signed: bool = False) -> str:
        return self.bare(value, signed) + " points" * self.is_rate

    def span(self, limits: Interval) -> str:
        return " to ".join(self.bare(limit, signed=True) for limit in limits)

    def change(self, value: float, limits: Interval) -> str:
        return f"{self.bare(value, signed=True)} ({self.span(limits)})"


def mean_with_interval(
    is_rate: bool, mean: float, limits: Interval, like: Interval | None = None
) -> str:
    """Write a mean, with the digits that fit its interval or the one it stands beside."""
    low, high = like or limits
    numbers = Numbers.fitting(is_rate, (low, high), digits=1)
    if (high - low) * (100 if is_rate else 1) * 10**numbers.decimals < 5:  # one digit would blur it
        numbers = Numbers.fitting(is_rate, (low, high))
    dash = " to " if limits[0] < 0 else "–"
    return f"{numbers.level(mean)} ({dash.join(map(numbers.bare, limits))})"


def exact_amount(is_rate: bool, value: float) -> str:
    """Write an amount that the user chose, such as a delta."""
    size = figure(abs(value) * (100 if is_rate else 1), 4)
    return size + ("" if not is_rate else " point" if size == "1" else " points")


def rough_amount(is_rate: bool, value: float) -> str:
    return exact_amount(is_rate, float(f"{value:.2g}"))


def percent(share: float) -> str:
    if 0 < share < 0.001 or share >= 0.995:
        return "under 0.1%" if share < 0.5 else "over 99%"
    return f"{share:.1%}".replace(".0%", "%") if share < 0.1 else f"{share:.0%}"


def confidence(level: float) -> str:
    return f"{level * 100:.{4 if level < 0.9999 else 7}g}%"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.2g}"


def names_apart(names: Sequence[str]) -> list[str]:
    """Return names as they stand in a table, no two of them cut to the same text."""
    return [quoted(name, 40) for name in apart(names)]


def about(count: int) -> str:
    """Round a number of cases up to two figures."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return f"{-(-count // step) * step:,}"
