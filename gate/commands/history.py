"""`gate history`: main over time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace

from gate.baselines import Sources
from gate.commands.sides import answered, load_with_history
from gate.errors import GateError
from gate.model import Ints, Mask
from gate.model.remembered import History
from gate.model.timeline import MainRun, MetricHistory, Point, Shift, Timeline, Waverer
from gate.readers import Results
from gate.settings.policy import Policy
from gate.suite import Suite, resolve
from gate.suite.metrics import Metric
from gate.suite.past import LEVEL_ALPHA, Past, runs_of
from gate.verdict.collapse import CASE_DROP
from gate.verdict.drift import drift_notes, drift_of

_MOST_SHIFTS, _MOST_FLAKY = 1_000, 20


def history(baseline: Results, **settings: Any) -> Timeline:
    """Return main's runs over time, from a snapshot or from the runs that `history` names."""
    return answered(history_of, [baseline], settings)


def history_of(sides: Sequence[Results], policy: Policy, sources: Sources) -> Timeline:
    run = load_with_history(sides[0], policy, sources)
    suite, nobody = resolve([run], policy, judging=False), np.empty(0, np.intp)
    known = [metric for metric in suite.metrics if Past.of(suite, metric, nobody)]
    if not (run.history and known):
        fix = "name them with --history, newest first, or give a snapshot that was written with it"
        raise GateError(run.source, "remembers no earlier runs of its metric", fix)
    return Timeline(
        confidence=1 - LEVEL_ALPHA,
        runs=tuple(MainRun(*astuple(origin)) for origin in run.history.origins),
        metrics=tuple(_of_metric(suite, run.history, metric, policy) for metric in known),
        notes=(*(replace(note, fix="") for note in drift_notes(suite)), *run.notes),
        baseline=run.provenance,
    )


def _of_metric(suite: Suite, history: History, metric: Metric, policy: Policy) -> MetricHistory:
    cases, scale = np.arange(suite.cases.count), metric.scale
    past = Past.of(suite, metric, cases)
    assert past
    shifts = past.shifts(CASE_DROP * scale.span)
    steps = scale.sign * (shifts.after - shifts.before)
    # A case that stepped once is not flaky, so only its runs since then count.
    wavering = past.since(shifts).variance

    def named(chosen: Ints) -> Iterator[tuple[str, Any]]:
        runs = runs_of(past.scores[chosen], past.runs[chosen])
        return zip(suite.cases.labels(chosen, policy.case_text), runs, strict=True)

    def stepped(among: Mask) -> tuple[Shift, ...]:
        chosen = cases[among][np.argsort(shifts.runs_since[among], kind="stable")][:_MOST_SHIFTS]
        return tuple(
            Shift(label, since - 1, before, after, runs)
            for (label, runs), since, before, after in zip(
                named(chosen), *(each[chosen].tolist() for each in shifts), strict=True
            )
        )

    flaky = cases[wavering > 0]
    flakiest = flaky[np.argsort(-wavering[flaky], kind="stable")[:_MOST_FLAKY]]
    drift = drift_of(history, metric, len(suite.metrics))
    return MetricHistory(
        metric=metric.name,
        pass_fail=scale.pass_fail,
        lower_is_better=scale.lower_is_better,
        points=tuple(
            Point(run, each.mean, (each.low, each.high), each.cases, each.renewed)
            for run, each in enumerate(history.tracks[metric.name].levels)
            if each
        ),
        drift=drift.loss if drift else None,
        broke=int((steps < 0).sum()),
        fixed=int((steps > 0).sum()),
        flaky=len(flaky),
        broken_cases=stepped(steps < 0),
        fixed_cases=stepped(steps > 0),
        flakiest=tuple(Waverer(*each) for each in named(flakiest)),
    )
