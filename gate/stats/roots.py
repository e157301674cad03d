"""Root finding. Importing scipy.optimize would take longer than a whole small comparison."""

from collections.abc import Callable


def newton(
    rising: Callable[[float], tuple[float, float]], start: float, low: float, high: float
) -> float:
    """Find the zero of a rising function, which returns its value and slope, in (low, high)."""
    x = start if low < start < high else (low + high) / 2
    for _ in range(200):
        value, slope = rising(x)
        low, high = (x, high) if value < 0 else (low, x)
        step = value / slope if slope > 0 else high - low
        # Convergence is quadratic, so the error after this step is far below the step itself.
        if abs(step) <= 1e-8 * abs(x) and abs(value) < 1:
            return x - step
        x = x - step if low < x - step < high else (low + high) / 2
        if high - low <= 1e-15 * high:
            break
    return x


def bisect(holds: Callable[[float], bool], low: float, high: float, steps: int = 48) -> float:
    """Find where a condition that is false at `low` and true at `high` starts to hold."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
