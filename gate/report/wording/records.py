"""One case's runs in words: on main, and when it was rechecked."""

from itertools import groupby

from gate.model.result import Runs
from gate.text import figure

_STREAK = 3


def on_main(runs: Runs, pass_fail: bool, lower_is_better: bool) -> str:
    last = f"main's last {runs.runs:,} runs"
    if not pass_fail:
        return f"scored {_span(runs)} in {last}"
    failed = _failures(runs, lower_is_better)
    if failed in (0, runs.runs):
        return f"{'failed' if failed else 'passed'} {last}"
    text = f"flaky on main: failed {failed:,} of {runs.runs:,}"
    streaks = [(score, len(list(each))) for score, each in groupby(runs.scores)]
    score, length = streaks[0]
    if len(streaks) == 2 and length >= _STREAK and score in (0, 1):  # it may have been mended
        text += f", {'all' if score == lower_is_better else 'none'} of them in the last {length}"
    return text


def on_recheck(runs: Runs, pass_fail: bool, lower_is_better: bool) -> str:
    if not pass_fail:
        return f"now {', '.join(figure(score) for score in runs.scores)}"
    failed = _failures(runs, lower_is_better)
    return (
        f"now {f'failed {failed:,}' if failed else f'passed {runs.runs:,}'} of {runs.runs:,} runs"
    )


def strip(runs: Runs, pass_fail: bool, lower_is_better: bool) -> str:
    """Draw a case's runs oldest first: a dot for a pass, a cross for a failure."""
    if not pass_fail:
        return _span(runs)
    marks = {float(lower_is_better): "×", float(not lower_is_better): "·"}
    return "`" + "".join(marks.get(score, "~") for score in reversed(runs.scores)) + "`"


def _failures(runs: Runs, lower_is_better: bool) -> int:
    return round(runs.runs * (runs.mean if lower_is_better else 1 - runs.mean))


def _span(runs: Runs) -> str:
    return " to ".join(dict.fromkeys(figure(end(runs.scores)) for end in (min, max)))
