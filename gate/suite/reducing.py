"""Checks whose cases score by a reducer, such as pass@k, and not by the mean of their runs."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Mask
from gate.model.result import Note
from gate.model.run import TASK, USAGE, Run
from gate.settings.figure import MEAN, Figure, harness_figure
from gate.settings.parsers import Selector
from gate.settings.policy import CheckPolicy, Policy
from gate.stats.reducers import COUNTING_RULES
from gate.suite.cases import Cases
from gate.suite.metrics import Metric
from gate.text import counted, listed, quoted


class TooFewRunsError(GateError):
    """A case was not run as often as a reducer needs."""


def with_reducers(
    checks: Sequence[CheckPolicy], runs: Sequence[Run], policy: Policy
) -> tuple[list[CheckPolicy], list[Note]]:
    """Give a check for each reducer that a harness names, in any of the runs, where none is set."""
    tasks_of: dict[str, dict[str, None]] = {}
    for run in runs:
        for task, names in run.reducers.items():
            for name in names:
                tasks_of.setdefault(name, {})[task] = None
    # These corrections are made for a mean.
    is_corrected = policy.factor or policy.judge_counts or policy.judge_labels
    if is_corrected or not tasks_of.keys() - {"mean"}:
        return list(checks), []
    every = {task for tasks in tasks_of.values() for task in tasks}
    wanted: dict[tuple[Figure, Selector | None], None] = {}
    for name, tasks in tasks_of.items():
        figure = harness_figure(name) or MEAN
        whole = figure is MEAN or tasks.keys() == every
        wanted |= {(figure, None if whole else Selector(TASK, task)): None for task in tasks}
    expanded = []
    for check in checks:
        if check.statistic or check.metric in USAGE:
            expanded.append(check)
            continue
        fitting = [each for each in wanted if not (each[1] and check.slice)] or [(MEAN, None)]
        expanded += [replace(check, statistic=f, slice=check.slice or task) for f, task in fitting]
    unknown = [name for name in tasks_of if harness_figure(name) is None]
    text = f"The reducer {listed(unknown, 3)} is not a known one, so a case's runs are averaged."
    note = Note("unknown-reducer", "caveat", text, "Set `statistic` to choose.")
    return expanded, [note] * bool(unknown and expanded != list(checks))


def reduced_metric(metric: Metric, figure: Figure, cases: Cases, chosen: Mask | None) -> Metric:
    scale, counts = metric.scale, figure.rule in COUNTING_RULES
    is_flag = scale.is_share and metric.scores[0].share_at_ends > 0.5 and not scale.lower_is_better
    if not (is_flag or figure.of_harness):
        what = "better when lower" if scale.lower_is_better else "not pass or fail"
        finding = f"{figure.name} counts passes, and {quoted(metric.name)} is {what}"
        raise GateError("statistic", finding, "set metric to a pass flag")
    _refuse_too_few_runs(metric, figure, cases, chosen)
    scores = [
        each.reduced_by(figure.rule, figure.k, case_of_row)
        for each, case_of_row in zip(metric.scores, cases.case_of_row, strict=True)
    ]
    if counts:
        ends = 0.0, 1.0
        scale = replace(scale, kind="pass/fail", bounds=ends, limits=ends, span=1.0)
    reasons = metric.reasons | {
        "reducer": f"the {'harness' if figure.of_harness else 'policy'} names it"
    }
    return Metric(metric.name, scale, scores, reasons, figure.name)


def _refuse_too_few_runs(metric: Metric, figure: Figure, cases: Cases, chosen: Mask | None) -> None:
    """A few cases that are short in one run have lost runs there. Anything more is by design."""
    made = [each.runs + each.lost_runs for each in metric.scores]
    due = [
        each.applies & ~each.skipped & (True if chosen is None else chosen)
        for each in metric.scores
    ]
    never_enough = np.maximum.reduce(made) < figure.k
    for side, run in enumerate(cases.runs):
        short = due[side] & (made[side] < figure.k)
        if 2 * short.sum() <= due[side].sum():
            short &= never_enough & metric.scores[side].scored
        for case in np.flatnonzero(short)[:1]:
            place = run.place(int(cases.row_of_case[side][case]))
            finding = f"{figure.name} needs {counted(figure.k, 'run')} of each case, and this one "
            finding += f"has {made[side][case]:,}"
            finding += f" ({short.sum():,} cases have too few)" * int(short.sum() > 1)
            raise TooFewRunsError(
                place, finding, "run each case that often, or set another statistic"
            )
