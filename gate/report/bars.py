"""Intervals drawn in text, since GitHub strips inline images."""

from gate.report.document import Bar, Plot, Trend

_HALF = 12  # characters on each side of zero
_MOST_RUNS = 60
STEPS = "▁▂▃▄▅▆▇█"


def plot_line(plot: Plot) -> str:
    """Draw a plot of one change."""
    legend = "┃ no change" + "  ┊ delta" * any(bar.delta is not None for bar in plot.bars)
    (bar,), ends = plot.bars, plot.ends or ("", "")
    left, right = (f" {bar.ticks[end].label}" if bar.ticks else "" for end in (0, -1))
    return f"{ends[0]}{left} {_drawn(bar)}{right} {ends[1]}   {legend}"


def trend_line(trend: Trend) -> str:
    """Draw the latest runs, a character each, from the lowest score to the highest."""
    shown = trend.sightings[-_MOST_RUNS:]
    low, high = (end(each.value for each in shown) for end in (min, max))
    steps = [(each.value - low) / (high - low) if high > low else 0.5 for each in shown]
    line = "".join(STEPS[round(step * (len(STEPS) - 1))] for step in steps)
    first, last = (shown[end].caption.partition(" ")[0] for end in (0, -1))
    return f"{first} {line} {last}"


def _drawn(bar: Bar) -> str:
    def at(share: float) -> int:
        return _HALF + max(-_HALF, min(_HALF, round(share * _HALF)))

    low, high = map(at, bar.limits)
    marks = {0.0: "┃"} | ({} if bar.delta is None else {bar.delta: "┊"})
    spots = {share: at(share) for share in marks}
    if bar.delta is not None and spots[bar.delta] == _HALF:
        spots[bar.delta] += 1 if bar.delta > 0 else -1
    # Rounding must not put an end on a mark, or on the wrong side of one.
    for share, spot in spots.items():
        low = max(low, spot + 1) if bar.limits[0] > share else min(low, spot - 1)
        high = min(high, spot - 1) if bar.limits[1] < share else max(high, spot + 1)
    low, high = max(0, min(low, high)), min(2 * _HALF, max(low, high))
    cells = ["─" if low < index < high else "·" for index in range(2 * _HALF + 1)]
    cells[low], cells[high] = "├", "┤"
    cells[max(low, min(high, at(bar.value)))] = "●"
    for share, spot in spots.items():
        cells[spot] = marks[share]
    return "".join(cells)
