"""Giving equal texts equal numbers."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from gate.model.types import Ints

_BLOCK = 2**16


def number_texts(*columns: Sequence[str]) -> tuple[Ints, Ints]:
    """Return each text's number, in order of first appearance, and where each first appears.

    Sorting hashes takes half the time and memory of a dict once that outgrows the cache.
    """
    size = sum(map(len, columns))
    hashes = np.fromiter(map(hash, chain(*columns)), np.int64, size)
    order = hashes.argsort().astype(np.int32)
    hashes.sort()
    opens_group = np.concatenate(([True], hashes[1:] != hashes[:-1]))
    del hashes
    if opens_group.all():
        return (np.arange(size),) * 2
    firsts = np.minimum.reduceat(order, np.flatnonzero(opens_group))
    earliest = np.empty_like(order)
    earliest[order] = firsts[opens_group.cumsum(dtype=np.int32) - 1]
    del order
    is_first = np.zeros(size, bool)
    is_first[firsts] = True
    texts = np.fromiter(chain(*columns), object, size)
    for start in range(0, size, _BLOCK):
        repeats = start + np.flatnonzero(~is_first[start : start + _BLOCK])
        if (texts[repeats] != texts[earliest[repeats]]).any():  # two texts share a hash
            return number_texts([text + "'" for text in texts])
    del texts
    return (is_first.cumsum(dtype=np.int32) - 1)[earliest], np.flatnonzero(is_first)


def first_rows(numbers: Ints, count: int) -> Ints:
    """Return the first row that has each number, or −1."""
    rows = np.full(count, len(numbers), np.int32)
    np.minimum.at(rows, numbers, np.arange(len(numbers), dtype=np.int32))
    rows[rows == len(numbers)] = -1
    return rows
