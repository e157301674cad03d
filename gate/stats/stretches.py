"""Whether many runs of main, each too noisy to show a loss, show one together.

The latest runs' mean is set against every earlier stretch of as many runs. All those comparisons
share one error rate.
"""

import math
from typing import NamedTuple

import numpy as np

from gate.model import Floats
from gate.stats.distributions import critical_t, critical_z

FALSE_ALARMS = 0.005  # half of what is promised, since the noise is itself estimated
_STILL_THERE = 1 / 3
_STRETCHES = (2, 5, 10)


class Drift(NamedTuple):
    loss: float
    since: int  # the last run of the better stretch, counted back from the newest


def find_drift(
    scores: Floats, gains: Floats, noises: Floats, renewed: Floats, least: float, alpha: float
) -> Drift | None:
    """Return the clearest loss of at least `least`, given each run and step, newest first.

    The loss must be in the `scores` too, which forget it once its cases are mended or removed, and
    much of it must be in the latest run.
    """
    stretches = [width for width in _STRETCHES if 2 * width <= len(gains) + 1]
    if not stretches:
        return None
    levels = np.concatenate(([0.0], -gains.cumsum()))
    # Each case that comes or goes leaves its luck of that day in the level for good.
    churn = np.concatenate(([0.0], 2 * renewed.cumsum()))
    variance = float(noises @ noises) / len(noises)
    # A provider's bad day moves all cases at once, which only the steps themselves show.
    beyond = max(float(gains.var(ddof=1)) / 2 - variance, 0)
    level = alpha / sum((len(levels) - 2 * width) / width + 1 for width in stretches)
    margin = math.hypot(
        critical_z(level) * math.sqrt(variance),
        critical_t(level, 2 * len(gains) / 3) * math.sqrt(beyond),
    )
    found = []
    for width in stretches:
        losses = np.minimum(_losses(levels, width), _losses(scores, width))
        margins = margin * np.sqrt(2 / width + churn[2 * width - 1 :])
        for start in np.flatnonzero(losses >= np.maximum(margins, least)).tolist():
            clarity = losses[start] / max(margins[start], least)
            found.append((round(clarity, 9), -start, Drift(float(losses[start]), start + width)))
    return max(found)[2] if found else None


def _losses(levels: Floats, width: int) -> Floats:
    """Return how far the latest stretch lies under each earlier one, or 0 if that is over now."""
    means = np.convolve(levels, np.ones(width) / width, "valid")
    losses = means[width:] - means[0]
    return np.where(means[width:] - levels[0] < _STILL_THERE * losses, 0, losses)
