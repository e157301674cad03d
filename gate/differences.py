"""What differs between two texts, and how to shorten them without losing that."""

import re
from array import array
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from gate.text import head_of, middle_cut, tail_of

# A word, or one mark. Scripts that use no spaces go a character at a time.
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\U0003ffff]+|.", re.DOTALL)
_MOST_CELLS = 2 * 10**9  # the table of a longest common subsequence takes a bit for each
_FEW_WORDS, _MOST_REFINED = 60, 12
_LEAST_SHARED = 0.5  # below this, marks would only show the words that any two texts share
_LEAST_CONTEXT = 12
_PHRASES, _PHRASE = 16, 32  # how many, and their length
_BASE = 0x9E3779B97F4A7C15  # any large odd number


class _Tokens(NamedTuple):
    text: str
    keys: Sequence[Any]
    edges: Sequence[int]  # where each starts in the text, and where the last one ends


def pieces(before: str, after: str) -> list[str]:
    """Return what both start with, then in threes: what was, what is, and what follows in both.

    Words are matched first, and marks only within the words that changed, which keeps it quick.
    """
    if before == after:
        return [before]
    start, was, now, end = _trimmed(before, after)
    if _is_rewritten(was, now):
        return [start, was, now, end]
    found = _matched(_words(was), _words(now))
    found[0] = start + found[0]
    found[-1] += end
    if len(found) > 3 * _MOST_REFINED + 1:
        return found
    refined = found[:1]
    for old, new, same in zip(found[1::3], found[2::3], found[3::3], strict=True):
        inner = ["", old, new, ""]
        if old and new and not (old.count(" ") > _FEW_WORDS < new.count(" ")):
            inner = _matched(_marks(old), _marks(new))
        refined[-1] += inner[0]
        refined += inner[1:]
        refined[-1] += same
    return refined


def _trimmed(before: str, after: str) -> tuple[str, str, str, str]:
    """Set aside the whole words that both texts start and end with."""
    from rapidfuzz.distance import Postfix, Prefix

    start = before.rfind(" ", 0, Prefix.similarity(before, after)) + 1
    was, now = before[start:], after[start:]
    end = was[len(was) - Postfix.similarity(was, now) :].partition(" ")[2]
    return before[:start], was.removesuffix(end), now.removesuffix(end), end


def _is_rewritten(was: str, now: str) -> bool:
    """Look for some phrases of one long text in the other, which is far quicker than a diff."""
    if min(len(was), len(now)) < _PHRASES * _PHRASE:
        return False
    step = len(was) // _PHRASES
    return not any(was[at : at + _PHRASE] in now for at in range(0, step * _PHRASES, step))


def _words(text: str) -> _Tokens:
    """Split after each space and line break. Hashing in arrays spares a string for each word."""
    codes = np.frombuffer(f" {text}".encode("utf-32-le", "surrogatepass"), np.uint32)
    is_edge = (codes == 32) | (codes == 10)
    is_edge[-1] = True
    edges = is_edge.nonzero()[0]
    powers, inverses = _powers(len(codes).bit_length())
    sums = (codes * powers[: len(codes)]).cumsum()[edges]
    hashes = (sums[1:] - sums[:-1]) * inverses[edges[:-1]]
    return _Tokens(text, array("Q", hashes.tobytes()), edges.data)


@cache
def _powers(bits: int) -> tuple[Any, ...]:
    bases = _BASE, pow(_BASE, -1, 2**64)
    return tuple(np.full(2**bits, base, np.uint64).cumprod() for base in bases)


def _marks(text: str) -> _Tokens:
    tokens = _TOKEN.findall(text)
    return _Tokens(text, tokens, [0, *accumulate(map(len, tokens))])


def _matched(before: _Tokens, after: _Tokens) -> list[str]:
    from rapidfuzz.distance import LCSseq, Postfix, Prefix

    (old_text, old, old_at), (new_text, new, new_at), blocks = before, after, []
    if len(old) * len(new) <= _MOST_CELLS:
        edits, fewer = LCSseq.editops(old, new), min(len(old), len(new))
        if fewer <= _FEW_WORDS or len(old) + len(new) - len(edits) >= 2 * _LEAST_SHARED * fewer:
            blocks = [(each.a, each.b, each.size) for each in edits.as_matching_blocks()]
    if not blocks:
        start = Prefix.similarity(old, new)
        end = min(Postfix.similarity(old, new), len(old) - start, len(new) - start)
        blocks = [(0, 0, start), (len(old) - end, len(new) - end, end), (len(old), len(new), 0)]
    found, old_end, new_end = [""], 0, 0
    for old_first, new_first, size in blocks:
        old_start, new_start = old_at[old_first], new_at[new_first]
        same = old_text[old_start : old_at[old_first + size]]
        if same != new_text[new_start : new_at[new_first + size]]:  # two words share a hash
            continue
        was, now = old_text[old_end:old_start], new_text[new_end:new_start]
        if not (was or now):
            found[-1] += same
        elif len(found) > 1 and found[-1] == " ":  # one change of several words
            found[-3:] = f"{found[-3]} {was}", f"{found[-2]} {now}", same
        else:
            found += was, now, same
        old_end, new_end = old_start + len(same), new_start + len(same)
    return found


def shortened(before: str | None, after: str | None, limit: int) -> tuple[str | None, str | None]:
    """Cut two texts to a length, leaving out first what they share."""
    if max(len(before or ""), len(after or "")) <= limit:
        return before, after
    if before is None or after is None or before == after:
        return before and middle_cut(before, limit), after and middle_cut(after, limit)
    found = pieces(before, after)
    changed = max(sum(map(len, found[side::3])) for side in (1, 2))
    context = max((limit - changed) // (2 * (len(found) // 3)) - 1, _LEAST_CONTEXT)
    for index in range(0, len(found), 3):
        same, is_first, is_last = found[index], index == 0, index == len(found) - 1
        if len(same) > (2 - is_first - is_last) * context + 1:
            head = "" if is_first else head_of(same, context)
            found[index] = f"{head}…{'' if is_last else tail_of(same, context)}"
    was, now = (
        middle_cut("".join(each for index, each in enumerate(found) if index % 3 != other), limit)
        for other in (2, 1)
    )
    return was, now
