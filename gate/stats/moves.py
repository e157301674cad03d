"""Whether the moves between two first runs were real, going by further runs of the same cases.

A fail needs two things. The losses must be beyond noise: if nothing changed, each case's two first
runs could as well have been swapped, whatever its other runs show. So those may weigh the moves in
any way that is blind to their direction, and the test holds even if main has just changed. And the
moves that last must be mostly losses, or the change only trades some cases for others.
"""

import math
from functools import cached_property

import numpy as np
from msgspec import Struct

from gate.model import Floats, Ints, Mask
from gate.stats.ordered import sign_statistic
from gate.stats.values import Tally

RUNS_A_SIDE = 5
_FADING = 3  # a move counts by the share of it that lasts, to this power
_LEANS, _LEANS_WHERE_STEADY, _LEANS_CLEARLY = 0.5, 0.3, 1.5  # in standard errors
_BACK_TO_USUAL = 0.4  # of a case's first move
_MOST_THAT_RETURNS = 0.65  # of a loss that is put down to chance; by chance alone, up to half does
_SLIGHT, _LARGEST_MOVES = 0.25, 5  # a move is slight under this share of the largest ones' mean
_MOST_CAPS = 30
_ROUNDING = 1e-9


class Moves(Struct, frozen=True, kw_only=True, dict=True):
    """An entry for each paired case. Scores are shares of their range, and higher is better."""

    before: Floats  # the baseline's score
    gains: Floats  # of the candidate's first run over that
    runs_before: Ints
    runs_after: Ints
    earlier: Floats  # a column for each of main's latest runs before the baseline; NaN for none
    asked: Mask  # a column for each round of rechecks
    again: Floats  # what those gave; NaN for none
    runs_again: Ints  # how many single runs they were in all
    best: float
    groups: Ints | None

    @cached_property
    def answers(self) -> Ints:
        return _known(self.again)

    @cached_property
    def _fresh(self) -> Floats:
        """The mean of each case's rechecks, or its first result where it has none."""
        return _mean(self.again, self.before + self.gains)

    @cached_property
    def runs_of_main(self) -> Ints:
        """The baseline's own repeats come first, and earlier runs fill up."""
        filled: Ints = np.minimum(_known(self.earlier), RUNS_A_SIDE - self.runs_before).clip(0)
        return self.runs_before + filled

    @cached_property
    def since_baseline(self) -> Floats:
        """The gain of all the candidate's runs over the baseline alone."""
        return (self.gains + self.answers * (self._fresh - self.before)) / (1 + self.answers)

    @cached_property
    def lasting(self) -> Floats:
        """The gain of all the candidate's runs over main's latest."""
        share = 1 - self.runs_before / self.runs_of_main
        return self.since_baseline - share * (_mean(self.earlier, self.before) - self.before)

    def _kept(self, part: Floats) -> Floats:
        """Return how much each first move counts, given how much of it further runs show."""
        size = np.abs(self.gains)
        return (np.clip(part, 0, size) / np.where(size > 0, size, 1)) ** _FADING

    @cached_property
    def sizes(self) -> Floats:
        """How much each case moved, as far as that says nothing of which way; 0 for hardly at all.

        With more repeats on one side, losses and gains differ in size, so all moves count alike.
        """
        sizes = np.abs(self.gains)
        if 2 * (self.runs_before == self.runs_after).sum() <= len(sizes):
            return np.sign(sizes)
        large = np.sort(sizes)[-_LARGEST_MOVES:].mean()
        return np.where(sizes >= _SLIGHT * large, sizes, 0)

    def leans_worse(self) -> bool:
        """Whether the first run looks bad enough to pay for more. Giving up never adds a fail."""
        steady = self.gains * self._kept(self.lasting * np.sign(self.gains))
        return _plain_z(self.gains) > _LEANS or _plain_z(steady) > _LEANS_WHERE_STEADY

    def still_moving(self) -> Mask:
        """Return the cases whose rechecks are not yet back to what is usual on main."""
        gap = np.abs(self._fresh - _mean(self.earlier, np.inf))
        return gap >= _BACK_TO_USUAL * np.abs(self.gains)

    @cached_property
    def beyond_noise(self) -> float:
        """The z of the first runs' losses, weighted by how much worse the other runs are."""
        weights = self._kept(_mean(self.earlier, self.best) - self._fresh) * (self.answers > 0)
        gains, alike = self.gains[weights > 0], (self.runs_before == self.runs_after)[weights > 0]
        weights, losses, largest = weights[weights > 0], np.sort(-gains[gains < 0]), 0.0
        # One huge loss would swamp the rest, so losses are also tried capped.
        for cap in set(losses[:: -(1 + len(losses) // _MOST_CAPS)].tolist()):
            size = np.abs(capped := gains.clip(-cap))
            # Sides with unequal repeats cannot be swapped, so their moves get the most variance.
            variance = (weights**2 * size) @ np.where(alike, size, np.maximum(size, 1))
            largest = max(largest, -float(capped @ weights) / (math.sqrt(variance) or 1))
        return largest

    @cached_property
    def beyond_trade(self) -> float:
        """The z of the lasting losses over the lasting gains."""
        lasting = np.sign(self.lasting) * np.abs(self.gains) * self._kept(np.abs(self.lasting))
        # Moves that were not rechecked would add only noise, unless together they lean one way.
        rest = self.gains * (self.answers == 0)
        terms = np.where(self.answers > 0, lasting, rest * (abs(_plain_z(rest)) > _LEANS_CLEARLY))
        totals = terms if self.groups is None else np.bincount(self.groups, terms)
        return sign_statistic(Tally.of(-totals.astype(float)))

    def loss_on_second_try(self) -> float | None:
        """Return the mean loss that is left, if the rechecks show the first one to be bad luck.

        The candidate must recover by itself: its own cache cannot, and nor can a change that undoes
        main's last gain. A copy of the baseline proves nothing, and nor does a lost recheck.
        """
        rounds = self.asked.sum(axis=1)
        if not rounds.any() or rounds[rounds > 0].min() < 2 or self.only_repeated(self.before):
            return None
        worse = self.before + np.minimum(self.gains, 0)
        fresh = (self._fresh * self.answers + worse * (rounds - self.answers)) / rounds.clip(1)
        left = -float(np.where(rounds > 0, fresh - self.before, self.gains).mean())
        as_good = (fresh - _mean(self.earlier, self.before))[rounds > 0].sum() >= -_ROUNDING
        return left if as_good and left <= -_MOST_THAT_RETURNS * self.gains.mean() else None

    def only_repeated(self, scores: Floats) -> bool:
        """Whether every recheck gave its case just this score, as a replay would."""
        return not (np.abs(self.again - scores[:, None]) > _ROUNDING).any()

    @cached_property
    def wavers(self) -> Mask:
        """The cases whose latest runs on main differ by a good part of their move."""
        runs = np.column_stack((self.before, self.earlier))
        spread = np.fmax.reduce(runs, axis=1) - np.fmin.reduce(runs, axis=1)
        wavers: Mask = spread > _BACK_TO_USUAL * np.abs(self.gains)
        return wavers


def _known(table: Floats) -> Ints:
    counts: Ints = (~np.isnan(table)).sum(axis=1)
    return counts


def _mean(table: Floats, otherwise: Floats | float) -> Floats:
    counts = _known(table)
    return np.where(counts > 0, np.nansum(table, axis=1) / counts.clip(1), otherwise)


def _plain_z(gains: Floats) -> float:
    return -float(gains.sum()) / (math.sqrt(gains @ gains) or 1)
