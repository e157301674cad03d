"""The tests on rechecked cases, against values worked out by hand and by enumeration."""

import itertools
import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from gate.stats.moves import Moves

NAN = math.nan


def moves(*cases, repeats=1):
    """Take for each case its baseline, its first run, main's earlier score and its rechecks.

    None is a recheck that was lost, and NaN one that was not asked for.
    """
    before, first, earlier, *again = np.array(cases, float).T
    again = np.array(again).T.reshape(len(cases), -1)
    asked = np.array([[x is None or x == x for x in case[3:]] for case in cases], bool)
    return Moves(
        before=before,
        gains=first - before,
        runs_before=np.full(len(cases), repeats),
        runs_after=np.ones(len(cases), int),
        earlier=np.repeat(earlier[:, None], 4, axis=1),
        asked=asked.reshape(again.shape),
        again=again,
        runs_again=(~np.isnan(again)).sum(axis=1),
        best=1,
        groups=None,
    )


BREAK, STILL = (1, 0, 1, 0, 0), (1, 1, 1, NAN, NAN)


def test_by_hand():
    assert moves(*[BREAK] * 4, *[STILL] * 9).beyond_noise == approx(2)
    half = moves(*[BREAK] * 4, (0, 1, 1, 0, 1), *[STILL] * 9)  # a gain that weighs (1/2)³
    assert half.beyond_noise == approx((4 - 1 / 8) / math.sqrt(4 + 1 / 64))
    traded = moves(*[BREAK] * 5, (0, 1, 0, 1, 1), *[STILL] * 9)
    assert (traded.beyond_noise, traded.beyond_trade) == approx((math.sqrt(5), 4 / math.sqrt(6)))


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.5, 1])] * 3), min_size=9, max_size=9))
def test_whatever_the_other_runs_show_swapped_first_runs_seldom_fail(others):
    swaps = itertools.product([(1, 0), (0, 1)], repeat=6)
    cases = ([(*a, *b) for a, b in zip(firsts, others, strict=False)] for firsts in swaps)
    assert sum(moves(*each).beyond_noise > 1.96 for each in cases) <= 64 / 16


def test_one_huge_loss_does_not_hide_the_rest():
    mild = [(1, 0.75, 1, 0.75, 0.75)] * 4
    assert moves(*mild, BREAK).beyond_noise == approx(math.sqrt(5))


def test_one_lucky_repeat_in_the_baseline_is_little_evidence():
    """One pass among six runs falls to the candidate's one time in six: a variance of 1/5."""
    lucky = moves(*[(0.2, 0, NAN, 0, 0)] * 5, repeats=5)
    assert lucky.beyond_noise == approx(1)
    assert moves((1, 0, 1), (0.9, 1, 1), repeats=10).sizes.tolist() == [1, 1]


def test_moves_that_were_not_rechecked_count_only_if_they_lean():
    def with_rest(*gains):
        return moves(*[BREAK] * 4, *[(0.5, 0.5 + g, 0.5, NAN, NAN) for g in gains]).beyond_trade

    assert with_rest(*[0.2, -0.2] * 20) == approx(2)
    assert with_rest(*[0.1] * 40) == approx(0, abs=1e-6)


def test_either_sign_of_a_loss_starts_rechecks():
    dip, luck, steady = (1, 0, 0.25), (0, 1, 0.75), (1, 0, 1)
    assert moves(dip, dip, (0, 1, 0)).leans_worse()
    assert moves(steady, luck, luck).leans_worse()
    assert not moves(dip, luck).leans_worse()


def test_a_second_try_needs_two_rechecks_and_earns_nothing_by_lost_ones():
    flake = (1, 0, 0.5, 1, 0)
    assert moves(flake, (1, 0, 1, 1, 1)).loss_on_second_try() == approx(0.25)
    assert moves(flake, (1, 0, 1, 1, NAN)).loss_on_second_try() is None
    assert moves(flake, (1, 0, 1, 1, None)).loss_on_second_try() is None
