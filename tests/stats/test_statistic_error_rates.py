"""Error rates and power of weighted means, percentiles and F1, by a small simulation."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import seeded
from benchmarks.statistic_scenarios import HARMLESS, LARGE_LOSS, LOSS, SCENARIOS
from gate.stats.labels import Labels, label_estimates
from gate.stats.quantiles import Runs, quantile_estimates
from gate.stats.values import Estimate
from gate.stats.weights import weighted_estimate

DRAWS = 200
CHECKS = [  # a scenario, its cases, and the least power against a large loss
    ("Log-normal weights, any case breaks", 200, 0.75),
    ("Zipf weights, heavy cases break", 50, 0),
    ("Three at 100× weights, heavy cases are flaky", 200, 0.25),
    ("Three at 100× weights, heavy cases pay for light ones, clusters: fours", 200, 0),
    ("p50, slower", 50, 0.9),
    ("p50, ratings on an edge, steady", 50, 0),
    ("p50, equal clusters", 200, 0.9),
    ("p90, slower, no noise", 50, 0.45),
    ("p95, three times slower", 80, 0.95),
    ("p95, more runs spike, 5 runs", 200, 0.9),
    ("p5, cases collapse", 200, 0.8),
    ("precision, a fifth as many yeses", 20, 0),
    ("recall, 30% positive, clusters of four", 200, 0.7),
    ("f1, 10% positive, near perfect", 200, 0.85),
    ("macro-F1, 8 classes, loss in the rarest", 200, 0.55),
    ("macro-F1, 20 classes, weak", 50, 0),
]


@pytest.fixture(autouse=True)
def _without_p_values(monkeypatch):
    """Finding them takes most of the time, and only the limits are read here."""
    monkeypatch.setattr(Estimate, "from_limits", lambda value, limits: Estimate(value, limits, 1))


def change_of(scenario, draw):
    tables, by_case = (draw.baseline, draw.candidate), (draw.clusters, draw.weights)
    if scenario.statistic == "mean":
        gains = draw.candidate.mean(axis=1) - draw.baseline.mean(axis=1)
        return weighted_estimate(gains, draw.weights, draw.clusters, 1)
    runs = [Runs(table[~np.isnan(table)], np.nonzero(~np.isnan(table))[0]) for table in tables]
    if scenario.statistic == "quantile":
        return quantile_estimates(*runs, scenario.level, *by_case)[2]
    labels = (
        Labels(expected[side.cases], side.values.astype(int), side.cases)
        for expected, side in zip(draw.expected, runs, strict=True)
    )
    return label_estimates(*labels, scenario.statistic, scenario.positive, *by_case)[2]


@pytest.mark.parametrize(("name", "cases", "power"), CHECKS)
def test_errors_are_rare_and_losses_are_found(name, cases, power):
    scenario, random = SCENARIOS[name], seeded(name, cases)
    sign = -1 if scenario.lower_is_better else 1

    def outcomes(severity, count):
        """Return each draw's lower limit, upper limit and true gain."""
        draws = (scenario.draw(random, cases, severity) for _ in range(count))
        return np.transpose(
            [
                (*change_of(scenario, d).times(sign).limits(0.05), sign * (d.truth[1] - d.truth[0]))
                for d in draws
            ]
        )

    most = stats.binom.ppf(0.999, DRAWS, 0.025)
    low, high, _ = outcomes(HARMLESS, DRAWS)
    assert (high < 0).sum() <= most
    assert (low > 0).sum() <= most
    low, _, truth = outcomes(LOSS, DRAWS)
    assert (low > truth + 1e-9).sum() <= most
    if power:
        assert (outcomes(LARGE_LOSS, 60)[1] < 0).mean() >= power


def test_every_scenario_is_harmless_at_first_and_never_gains():
    for name, scenario in SCENARIOS.items():
        sign = -1 if scenario.lower_is_better else 1
        harmless, harmful = (
            sign * np.diff(scenario.draw(seeded(name), 20, severity).truth)[0]
            for severity in (HARMLESS, LARGE_LOSS)
        )
        assert harmless == pytest.approx(0, abs=1e-9), name
        assert harmful <= 1e-9, name
