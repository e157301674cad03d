"""What differs between two texts, and how to shorten them without losing that."""

import re

from gate.text import head_of, middle_cut, tail_of

# A word, or one mark. Scripts that use no spaces go a character at a time.
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\U0003ffff]+|.", re.DOTALL)
_MOST_CELLS = 2 * 10**9  # the table of a longest common subsequence takes a bit for each
_FEW_WORDS, _MOST_REFINED = 60, 12
_LEAST_SHARED = 0.5  # below this, marks would only show the words that any two texts share
_LEAST_CONTEXT = 12
_PHRASES, _PHRASE = 16, 32  # how many, and their length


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
            inner = _matched(_TOKEN.findall(old), _TOKEN.findall(new))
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


def _words(text: str) -> list[str]:
    """Split after each space and line break. Printable text holds no NUL."""
    return text.replace(" ", " \0").replace("\n", "\n\0").split("\0")


def _matched(old: list[str], new: list[str]) -> list[str]:
    from rapidfuzz.distance import LCSseq, Postfix, Prefix

    blocks = []
    if len(old) * len(new) <= _MOST_CELLS:
        edits, fewer = LCSseq.editops(old, new), min(len(old), len(new))
        if fewer <= _FEW_WORDS or len(old) + len(new) - len(edits) >= 2 * _LEAST_SHARED * fewer:
            blocks = [(each.a, each.b, each.size) for each in edits.as_matching_blocks()]
    if not blocks:
        start = Prefix.similarity(old, new)
        end = min(Postfix.similarity(old, new), len(old) - start, len(new) - start)
        blocks = [(0, 0, start), (len(old) - end, len(new) - end, end)]
    found, old_end, new_end = [""], 0, 0
    for old_start, new_start, size in blocks:
        was, now = "".join(old[old_end:old_start]), "".join(new[new_end:new_start])
        same = "".join(old[old_start : old_start + size])
        if not (was or now):
            found[-1] += same
        elif len(found) > 1 and found[-1] == " ":  # one change of several words
            found[-3:] = f"{found[-3]} {was}", f"{found[-2]} {now}", same
        else:
            found += was, now, same
        old_end, new_end = old_start + size, new_start + size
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
