"""Ways to make one score of a case's runs, other than their mean."""

import numpy as np

from gate.model import Floats, Ints

COUNTING_RULES = ("pass@", "pass^", "at_least")  # these ask only whether a run has full marks


def reduced(rule: str, k: int, scores: Floats, cases: Ints, count: int) -> Floats:
    """Return a score for each of `count` cases, or NaN for one with under k runs."""
    runs = np.bincount(cases, minlength=count)
    if not len(scores):
        return np.full(count, np.nan)
    if rule in COUNTING_RULES:
        passes = np.bincount(cases, scores >= 1, count).astype(np.intp)
        found = _by_passes(rule, k, passes, runs)
    elif rule in ("mode", "majority"):
        found, votes = _commonest(scores, cases, count)
        found = np.where((rule == "mode") | (2 * votes > runs), found, np.nan)
    else:
        ordered, firsts = scores[np.lexsort((scores, cases))], runs.cumsum() - runs
        middle = firsts + (runs - 1) * {"min": 0, "median": 0.5, "max": 1}[rule]
        below, above = (
            ordered.take(end(middle).astype(int), mode="clip") for end in (np.floor, np.ceil)
        )
        found = (below + above) / 2
    return np.where(runs >= k, found, np.nan)


def _by_passes(rule: str, k: int, passes: Ints, runs: Ints) -> Floats:
    """The unbiased estimators: pass@k (Chen and others 2021), pass^k (Yao and others 2024)."""
    if rule == "at_least":
        return (passes >= k).astype(float)
    return (
        _all_among(k, passes, runs) if rule == "pass^" else 1 - _all_among(k, runs - passes, runs)
    )


def _all_among(k: int, some: Ints, runs: Ints) -> Floats:
    """Return C(some, k)/C(runs, k): the chance that k runs, drawn at once, are all among some."""
    chances = np.ones(len(runs))
    for drawn in range(min(k, int(runs.max()))):
        chances *= (some - drawn).clip(0) / (runs - drawn).clip(1)
    return chances


def _commonest(scores: Floats, cases: Ints, count: int) -> tuple[Floats, Floats]:
    """Return each case's commonest score, and its votes. Of equals, the earliest wins."""
    _, firsts, votes = np.unique(cases + 1j * scores, return_index=True, return_counts=True)
    winners_last = np.lexsort((-firsts, votes))
    found, most, rows = np.full(count, np.nan), np.zeros(count), firsts[winners_last]
    found[cases[rows]], most[cases[rows]] = scores[rows], votes[winners_last]
    return found, most
