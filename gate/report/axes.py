"""An axis that holds some values, with round numbers on it."""

import math
from collections.abc import Iterable

from msgspec import Struct

from gate.model import Interval
from gate.report.document import Bar, Tick
from gate.text import figure


class Axis(Struct, frozen=True):
    low: float
    high: float
    ticks: tuple[Tick, ...]
    sign: int = 1  # −1 draws it from right to left, so that better is always to the right

    @classmethod
    def of_changes(cls, values: Iterable[float], is_rate: bool, sign: int = 1) -> "Axis":
        """Zero stands in the middle."""
        reach = 1.02 * max(map(abs, values), default=0) or 1.0
        reach = min(reach, 1.0) if is_rate else reach
        step = _round_up(reach / 2)
        steps = math.ceil(reach / step)
        return cls._stepped(-steps, steps, step, is_rate, sign, signed=True)

    @classmethod
    def of_levels(cls, values: Iterable[float], is_rate: bool) -> "Axis":
        low, high = min(ends := list(values)), max(ends)
        step = _round_up((high - low or abs(high) or 1) / 4)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls._stepped(first, last, step, is_rate, 1, signed=False)

    @classmethod
    def _stepped(
        cls, first: int, last: int, step: float, is_rate: bool, sign: int, signed: bool
    ) -> "Axis":
        axis, ticks = cls(first * step, last * step, (), sign), []
        for value in (count * step for count in range(first, last + 1)):
            label = figure(value * (100 if is_rate else 1), 12)
            label = "+" * (value > 0) + label if signed else label + "%" * is_rate
            ticks.append(Tick(axis.share(value), label))
        return cls(axis.low, axis.high, tuple(ticks[::sign]), sign)

    def share(self, value: float) -> float:
        """Return where a value lies, from −1 at the left end to 1 at the right."""
        return self.sign * (2 * (value - self.low) / (self.high - self.low) - 1)

    def bar(
        self,
        label: str,
        value: float,
        limits: Interval,
        caption: str,
        delta: float | None = None,
        verdict: str | None = None,
    ) -> Bar:
        low, high = sorted(map(self.share, limits))
        mark = self.share(self.sign * delta) if delta else None  # a delta is an improvement
        return Bar(label, self.share(value), (low, high), caption, mark, verdict, self.ticks)


def _round_up(size: float) -> float:
    unit = 10.0 ** math.floor(math.log10(size))
    return next(each * unit for each in (1, 2, 2.5, 5, 10) if each * unit >= size * (1 - 1e-9))
