"""Saying when main's small losses have added up. That never blocks a change."""

from collections.abc import Iterator

import numpy as np

from gate.model.remembered import History, Level
from gate.model.result import Note
from gate.stats.stretches import FALSE_ALARMS, Drift, find_drift
from gate.suite import Suite
from gate.suite.metrics import Metric
from gate.text import counted, figure, quoted

# The least loss worth a word, as a share of the span and in whole cases. A cost's span is half
# its mean.
_LEAST_SHARE, _LEAST_OF_AMOUNT, _LEAST_CASES = 0.02, 0.3, 2.5


def drift_of(history: History, metric: Metric, among: int) -> Drift | None:
    """Look for a loss on one metric `among` several, back to where all cases were last renewed."""
    track, scale = history.tracks.get(metric.name), metric.scale
    runs: list[Level] = []
    for level in track.levels if track else ():
        if level is None or (runs and runs[-1].renewed == 1):
            break
        runs.append(level)
    if len(runs) < 2:
        return None
    scores = scale.sign * np.array([each.mean for each in runs])
    gains, noises, renewed = np.array(
        [(scale.sign * each.change, each.noise, each.renewed) for each in runs[:-1]]
    ).T
    least = _LEAST_OF_AMOUNT if scale.kind == "amount" else _LEAST_SHARE
    least = max(least, _LEAST_CASES / runs[0].cases) * scale.span
    return find_drift(scores, gains, noises, renewed, least, FALSE_ALARMS / among)


def drift_notes(suite: Suite) -> Iterator[Note]:
    """Yield at most one note, on the first run's history."""
    if (history := suite.cases.runs[0].history) is None:
        return
    for metric in suite.metrics:
        if drift := drift_of(history, metric, len(suite.metrics)):
            size = (
                f"{drift.loss * 100:.0f} points" if metric.scale.is_share else figure(drift.loss, 2)
            )
            origin = history.origins[drift.since].name
            text = (
                f"Main has drifted: {quoted(metric.name, 40)} got {size} worse over its last "
                f"{counted(drift.since, 'run')}{f', since {quoted(origin, 40)}' * bool(origin)}."
            )
            yield Note("drift", "warning", text, "This does not block. `gate history` shows where.")
            return
