"""Turning what a user typed into a setting's value. A parser's ValueError says what it expected."""

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct


class Amount(Struct, frozen=True):
    """An amount as typed: 0.02, 2pp (points of the range) or 2% (of what the setting says)."""

    amount: float
    unit: Literal["", "pp", "%"] = ""


class Selector(Struct, frozen=True):
    """Cases chosen by `field=value`, or by a bare id, tag or slice."""

    field: str | None
    value: str

    def __str__(self) -> str:
        return self.value if self.field is None else f"{self.field}={self.value}"


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | os.PathLike):
        raise ValueError("expected text")
    if not str(value).strip():
        raise ValueError("expected text that is not empty")
    return str(value).strip()


def text_or_none(value: Any) -> str:
    return "none" if value is False else text(value)


def flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("expected true or false")
    return word in ("true", "yes", "on", "1")


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")
        return word

    return parse


def amount(value: Any) -> Amount:
    typed = str(value).strip().lower().replace("−", "-")
    match = re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *(pp|pts?|points?|%|)", typed)
    if not match or not abs(size := float(match[1])) < 1e100:
        raise ValueError("expected a number such as 0, -0.02, -2pp or -10%")
    if not match[2]:
        return Amount(size + 0.0)  # adding zero turns -0.0 into 0.0
    return Amount(size / 100 + 0.0, "%" if match[2] == "%" else "pp")


def number(value: Any) -> float:
    try:
        return amount(value).amount
    except ValueError:
        raise ValueError("expected a number such as 0.8 or 80%") from None


def bounds(value: Any) -> tuple[float, float]:
    ends = (
        value
        if isinstance(value, list | tuple)
        else re.split(r"\.\.+| to |(?<=\d)[-–]", str(value))
    )
    with suppress(ValueError):
        low, high = map(number, ends)
        if low < high:
            return low, high
    raise ValueError("expected the lowest and the highest score, as in 0..100")


def between(low: float, high: float = math.inf, closed: bool = False) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        given = number(value)
        if not (low <= given <= high if closed else low < given < high):
            span = f"between {low:g} and {high:g}" if high < math.inf else f"above {low:g}"
            raise ValueError(f"expected a number {span}")
        return given

    return parse


def whole(least: int, most: int = 10**9) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        digits = str(value).strip()
        if not re.fullmatch(r"[0-9]{1,30}", digits) or not least <= int(digits) <= most:
            raise ValueError(f"expected a whole number from {least} to {most:,}")
        return int(digits)

    return parse


def selector(value: Any) -> Selector:
    if isinstance(value, Mapping) and len(value) == 1:
        ((field, wanted),) = value.items()
        return Selector(text(field), text(wanted))
    field, equals, wanted = text(value).partition("=")
    return Selector(field, wanted) if equals else Selector(None, field)


def confusion(value: Any) -> tuple[int, int, int, int]:
    names = ("tp", "fn", "tn", "fp")
    pairs = (
        value.items()
        if isinstance(value, Mapping)
        else re.findall(r"(\w+) *[=:] *([^\s,]+)", str(value))
    )
    counts = {str(name).lower(): count for name, count in pairs}
    if len(pairs) != len(names) or set(counts) != set(names):
        raise ValueError("expected four counts, as in tp=90,fn=10,tn=70,fp=30")
    tp, fn, tn, fp = (whole(0)(counts[name]) for name in names)
    return tp, fn, tn, fp


def label(value: Any) -> str:
    return str(value) if isinstance(value, bool) else text(value)


def command_or_function(value: Any) -> str | Callable[..., Any]:
    return value if callable(value) else text(value)


def results(value: Any) -> Any:
    """A path, or rows in memory."""
    if isinstance(value, Mapping):
        raise ValueError("expected a list of runs, each a path or a list of rows")
    return value if isinstance(value, list | tuple) else text(value)


def calls(value: Any) -> Amount:
    with suppress(ValueError):
        given = amount(value)
        if given.amount >= 0 and (given.unit == "%" or given == Amount(whole(0)(value))):
            return given
    raise ValueError("expected a number of calls such as 200, or a share of one run such as 50%")


def seconds_or_zero(value: Any) -> float:
    return 0 if re.fullmatch(r"0 *(|s|sec|m|min|h)", str(value).strip()) else seconds(value)


def seconds(value: Any) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *(|s|sec|m|min|h)", str(value).strip().lower())
    if not match or not float(match[1]):
        raise ValueError("expected a time such as 90s, 30m or 2h")
    return min(float(match[1]) * {"m": 60, "h": 3600}.get(match[2][:1], 1), 1e6)


def scheme_of(results: Any) -> tuple[str, str]:
    """Split `git:PATH` or `stored:NAME`. Any other results have the scheme ""."""
    scheme, colon, rest = results.partition(":") if isinstance(results, str) else ("", "", "")
    return (scheme, rest) if colon and scheme in ("git", "stored") else ("", "")
