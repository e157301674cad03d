"""Promises that every estimate keeps."""

import numpy as np
from pytest import approx


def groups_of(cases, clustered):
    return (np.arange(cases) ** 0.7).astype(int) if clustered else None


def assert_coherent(estimate):
    """The limits are finite, hold the value, and leave zero where the p-value says."""
    for alpha in (0.2, 0.05, 0.001):
        low, high = estimate.limits(alpha)
        assert np.isfinite([low, high]).all()
        assert low - 1e-9 <= estimate.value <= high + 1e-9
        if estimate.p_value != approx(alpha, rel=1e-3):
            assert (low > 0 or high < 0) == (estimate.p_value < alpha)


def assert_same(first, second):
    assert first.value == approx(second.value, abs=1e-9)
    assert first.limits(0.05) == approx(second.limits(0.05), abs=1e-6)
