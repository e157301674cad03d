import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

from gate.stats.labels import Labels, figure_of, label_estimates, label_units
from gate.stats.score import score_estimate
from gate.stats.single import RunMean
from gate.stats.values import Tally
from tests.stats.promises import assert_coherent, assert_same, groups_of

FIGURES = [("precision", 1), ("recall", 1), ("f1", 1), ("f1", None)]
suites = st.tuples(st.integers(0, 10**6), st.integers(1, 70), st.integers(2, 6))


def single(expected, predicted):
    return Labels(np.asarray(expected, int), np.asarray(predicted, int), np.arange(len(expected)))


def sides_of(seed, cases, classes):
    """Draw unequal runs, answers that no case expects, and a few expected labels that differ."""
    random = np.random.default_rng(seed)
    usual, sides = random.integers(classes, size=cases), []
    for _ in range(2):
        of_run = np.arange(cases).repeat(random.integers(1, 4, cases))
        expected = np.where(random.random(cases) < 0.05, random.integers(classes + 1), usual)[
            of_run
        ]
        guesses = random.integers(classes + 2, size=len(of_run))
        right = random.random(len(of_run)) < random.random()
        sides.append(Labels(expected, np.where(right, expected, guesses), of_run))
    return sides, random.lognormal(0, seed % 2, cases)


@given(suites, st.sampled_from(FIGURES))
def test_values_are_scikit_learns(suite, figure):
    (sides, weights), (statistic, positive) = sides_of(*suite), figure
    before, after = (
        getattr(metrics, f"{statistic}_score")(
            side.expected,
            side.predicted,
            labels=np.unique(side.expected) if positive is None else [positive],
            average="macro",
            sample_weight=(weights / np.bincount(side.cases))[side.cases],
            zero_division=0,
        )
        for side in sides
    )
    found = label_estimates(*sides, *figure, weights=weights)
    assert [each.value for each in found] == approx([before, after, after - before], abs=1e-9)
    assert figure_of(sides[1], *figure, weights) == approx(after)


def test_a_label_that_no_case_expects_is_a_miss_and_not_a_class():
    expected, predicted = [0, 0, 1, 1], [0, 0, 1, 2]
    assert figure_of(single(expected, predicted), "f1", None) == approx(5 / 6)
    assert metrics.f1_score(expected, predicted, average="macro") == approx(5 / 9)


@given(suites, st.sampled_from(FIGURES), st.booleans())
def test_estimates_cohere_in_any_order(suite, figure, clustered):
    (sides, weights), groups = sides_of(*suite), groups_of(suite[1], clustered)
    found = label_estimates(*sides, *figure, groups, weights)
    backwards = [Labels(s.expected[::-1], s.predicted[::-1], s.cases[::-1]) for s in sides]
    again = label_estimates(*backwards, *figure, groups, weights)
    for one, other in zip(found, again, strict=True):
        assert_coherent(one)
        assert_same(one, other)


def test_recall_has_wilsons_and_tangos_intervals_on_the_positives():
    cases = np.arange(100)
    before, after = cases < 25, (cases > 5) & (cases < 27)
    own, _, change = label_estimates(*(single(cases < 30, s) for s in (before, after)), "recall", 1)
    assert_same(own, RunMean.of_rate(25, 30))
    assert_same(change, score_estimate(Tally.of((1.0 * after - before)[:30]), 1))


@pytest.mark.parametrize("figure", FIGURES)
def test_perfect_classifiers_are_not_certain(figure):
    perfect = single(*[np.arange(200) < 20] * 2)
    own, _, change = label_estimates(perfect, perfect, *figure)
    low, high = change.limits(0.05)
    assert own.limits(0.05)[0] < 0.95
    assert low < -0.05 < 0.05 < high


@pytest.mark.parametrize("figure", FIGURES)
def test_a_candidate_that_never_says_yes_fails_or_has_no_known_precision(figure):
    expected = np.arange(200) < 20
    silent = single(expected, np.zeros(200))
    change = label_estimates(single(expected, expected), silent, *figure)[2]
    if figure[0] == "precision":
        assert (change.value, change.limits(0.05), label_units(silent, *figure)) == (-1, (-1, 1), 0)
    else:
        assert change.limits(0.05)[1] < 0


def test_units_are_those_that_the_figure_rests_on():
    labels = single([1, 1, 1, 0, 0], [0, 0, 0, 0, 0])
    assert [label_units(labels, *figure) for figure in FIGURES] == [0, 3, 3, 5]
    assert label_units(labels, "recall", 1, np.array([0, 0, 1, 1, 2])) == 2
    assert label_estimates(labels, labels, "precision", 1)[2].limits(0.05) == (-1, 1)


@pytest.mark.parametrize("clustered", [False, True])
def test_one_lucky_yes_proves_no_precision(clustered):
    cases = np.arange(6000)
    many, one = (single(cases % 2 == 0, cases < yeses) for yeses in (6000, 1))
    change = label_estimates(many, one, "precision", 1, cases % 3 if clustered else None)[2]
    assert_coherent(change)
    assert change.limits(0.05)[0] < 0


def test_memory_is_not_cases_times_classes():
    expected, guesses = np.random.default_rng(0).integers(1000, size=(2, 10_000))
    tracemalloc.start()
    label_estimates(single(expected, expected), single(expected, guesses), "f1", None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6  # a table of bytes would take 1e7
