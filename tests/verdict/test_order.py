"""Worse is never better: lowering or losing a score never turns a non-pass into a pass."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gate
from tests.helpers import rows

KINDS = {
    "pass/fail": (False, 1, False),
    "graded": (True, 1, False),
    "repeated": (False, 5, False),
    "graded repeats": (True, 3, False),
    "clustered": (False, 1, True),
    "graded clusters": (True, 1, True),
}


def passes(before, after, clusters, **policy):
    sides = [
        [
            {"id": case, "score": score, "slice": case % 3, "cluster": clusters[case]}
            for case, runs in enumerate(side.tolist())
            for score in runs
        ]
        for side in (before, after)
    ]
    return gate.compare(*sides, **policy).verdict == "pass"


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([None, None, None, 0, -0.2, 0.02]))
def test_no_way_down_leads_back_to_a_pass(kind, seed, delta):
    graded, runs, clustered = KINDS[kind]
    random = np.random.default_rng(seed)
    cases, lean = random.integers(12, 45), (-1 if delta is None else 1) * random.random()
    if graded:
        before = random.uniform(0.4, 0.85, (cases, 1)) + random.normal(0, 0.01, (cases, runs))
        after = (before + random.normal(lean, 1, (cases, runs)) * random.choice([0.01, 0.1])).clip(
            0, 1
        )
    else:
        rates = random.choice([0.05, 0.6, 1], (cases, 1), p=[0.15, 0.15, 0.7])
        before, after = (
            1.0 * (random.random((cases, runs)) < rates + by)
            for by in (0, lean / 9 + (lean > 0) / 2)
        )
    clusters = random.integers(7, size=cases).tolist() if clustered else [None] * cases
    passed = []
    for _ in range(6):
        passed.append(passes(before, after, clusters, delta=delta))
        # The cases that moved most are those whose variance could mislead a test.
        gains = np.nan_to_num((after - before).mean(axis=1))
        case = random.choice([gains.argmin(), gains.argmax(), random.integers(cases)])
        after[case, : random.integers(1, runs + 1)] *= random.choice([0, np.nan, 0.9 * graded])
    assert passed == sorted(passed, reverse=True)


@pytest.mark.parametrize("cluster", [lambda _: None, lambda case: case % 8])
def test_one_case_falling_to_zero_does_not_excuse_the_rest(cluster):
    before = rows([0.9] * 40, cluster=cluster)
    for first in (0.88, 0.5, 0, None):
        after = rows([first] + [0.88] * 39, cluster=cluster)
        assert gate.compare(before, after, on_collapse="warn").verdict == "fail"


@pytest.mark.parametrize("cluster", [lambda _: None, lambda case: case % 8])
def test_one_leap_does_not_spoil_a_proven_gain(cluster):
    before = rows([0.1] * 40, cluster=cluster)
    for first in (0.12, 1):
        after = rows([first] + [0.12] * 39, cluster=cluster)
        assert gate.compare(before, after, delta=0.005).verdict == "pass"


def test_breaking_cases_on_one_metric_does_not_excuse_another():
    for broken in range(7):
        before = rows([1] * 100, other=lambda _: 1)
        after = rows([0] * 4 + [1] * 96, other=lambda case, n=broken: case >= n)
        assert gate.compare(before, after, metric=["score", "other"]).verdict == "fail"
