"""Frozen values that the other layers hand to each other, and names for the shapes that recur."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.signedinteger[Any]]]
Mask: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
Column: TypeAlias = Sequence[Any]
Interval: TypeAlias = tuple[float, float]
Method: TypeAlias = Literal["score", "exact", "normal", "bootstrap"]
# An amount, such as a cost or a latency, has no worst value.
Kind: TypeAlias = Literal["pass/fail", "graded", "amount"]

# Told what is being done and the share that is finished.
Progress: TypeAlias = Callable[[str, float], None]


def no_progress(task: str, share: float) -> None:
    """Stand in where nobody is watching."""
