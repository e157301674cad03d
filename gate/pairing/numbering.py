"""Giving equal texts equal numbers."""

from collections.abc import Sequence

import numpy as np

from gate.model.types import Ints


def number_texts(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Return each text's number, in order of first appearance, and where each first appears.

    Sorting hashes takes half the time and memory of a dict once that outgrows the cache.
    """
    hashes = np.fromiter(map(hash, texts), np.int64, len(texts))
    order = hashes.argsort()
    hashes = hashes[order]
    starts = np.flatnonzero(np.concatenate(([True], hashes[1:] != hashes[:-1])))
    del hashes
    positions = np.arange(len(texts))
    if len(starts) >= len(texts):
        return positions, positions
    earliest = np.empty_like(order)
    earliest[order] = np.minimum.reduceat(order, starts).repeat(np.diff(starts, append=len(order)))
    del order, starts
    is_first = earliest == positions
    objects = np.fromiter(texts, object, len(texts))
    if (objects[~is_first] != objects[earliest[~is_first]]).any():  # two texts share a hash
        return number_texts([text + "'" for text in texts])
    return (is_first.cumsum() - 1)[earliest], positions[is_first]


def first_rows(numbers: Ints, count: int) -> Ints:
    """Return the first row that has each number, or −1."""
    rows = np.full(count, len(numbers))
    np.minimum.at(rows, numbers, np.arange(len(numbers)))
    rows[rows == len(numbers)] = -1
    return rows
