"""Holm's step-down procedure (1979): one error rate shared among several tests."""

from collections.abc import Sequence


def holm_adjusted(p_values: Sequence[float]) -> list[float]:
    adjusted = [1.0] * len(p_values)
    largest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        largest = max(largest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = largest
    return adjusted


def holm_levels(
    p_values: Sequence[float], alpha: float, sharing: Sequence[bool] = ()
) -> list[float]:
    """Return the alpha at which each test is judged, so that its interval shows its verdict.

    A test that is not `sharing` takes no share from the others. By default, all are.
    """
    shares = list(sharing) or [True] * len(p_values)
    levels, remaining = [alpha] * len(p_values), sum(shares)
    for index in sorted(range(len(p_values)), key=p_values.__getitem__):
        levels[index] = alpha / (remaining + (not shares[index]))
        if p_values[index] < levels[index]:
            remaining -= shares[index]
    return levels
