"""Giving every run the same number of attempts at a test, since a retry can only help."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from gate.model.cells import as_score
from gate.model.result import Note
from gate.model.run import RETRIES, Run
from gate.text import counted


def shared_retries(runs: Sequence[Run]) -> float:
    """Return the most retries that every run is seen to allow. One that does not say allows any."""
    if not all(RETRIES in run.scores for run in runs):
        return math.inf
    return min(max(_retries(run), default=0) for run in runs)


def within(run: Run, allowed: float) -> Run:
    """Fail the tests that took more retries. Their earlier attempts' other scores are lost."""
    late = [count > allowed for count in _retries(run)]
    if not any(late):
        return run
    scores = dict(run.scores)
    for name in scores.keys() - {RETRIES}:
        instead = False if name == "pass" else math.nan
        cells = zip(scores[name], late, strict=True)
        scores[name] = [
            instead if is_late and cell is not None else cell for cell, is_late in cells
        ]
    return replace(run, scores=scores)


def with_equal_attempts(runs: Sequence[Run]) -> tuple[Sequence[Run], list[Note]]:
    allowed = shared_retries(runs)
    late = sum(count > allowed for run in runs for count in _retries(run))
    if not late:
        return runs, []
    text = (
        f"{counted(late, 'test')} took more than {counted(int(allowed) + 1, 'attempt')}, which "
        "none did on the other side, so the later attempts do not count."
    )
    note = Note(
        "retries-differ",
        "warning",
        text,
        "A file shows the retries that were needed, not those that were allowed.",
    )
    return [within(run, allowed) for run in runs], [note]


def _retries(run: Run) -> list[float]:
    return [as_score(cell or 0) or 0 for cell in run.scores.get(RETRIES, ())]
