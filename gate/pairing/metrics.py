"""Which metrics to compare, what each run calls them, and which way is better."""

from collections.abc import Sequence

from msgspec import Struct

from gate.errors import GateError, unknown_name
from gate.model.run import PASS_FLAGS, Run, find_name
from gate.model.types import Column
from gate.settings.policy import Policy
from gate.text import listed, quoted

_MAIN_SCORE = {*PASS_FLAGS, "score"}


class Metric(Struct, frozen=True):
    name: str
    columns: Sequence[Column]  # one for each run
    lower_is_better: bool
    direction_known: bool
    sparse: bool


def named_metrics(runs: Sequence[Run], policy: Policy) -> list[str | None]:
    """Return every metric that the policy's checks read."""
    named = [check.metric for check in policy.checks] or list(policy.metric) or [None]
    each = ([name] if name else default_metrics(runs, policy) for name in named)
    return list(dict.fromkeys(name for names in each for name in names))


def default_metrics(runs: Sequence[Run], policy: Policy) -> list[str | None]:
    """Return what to compare if the policy is silent. None stands for each run's main score."""
    for run in runs:
        defaults = run.default_metrics
        if len(defaults) > 1 or (defaults and all(defaults[0] in each.scores for each in runs)):
            return list(defaults)
    if all(_MAIN_SCORE.intersection(run.default_metrics) for run in runs):
        return [None]
    run = next((run for run in runs if not run.default_metrics), runs[0])
    labels = (policy.id, policy.cluster, *policy.slice, *policy.factor)
    taken = {find_name(name, run.fields) for name in labels if name}
    scores = [name for name in run.scores if name not in taken]
    quality = [name for name in scores if not run.lower_is_better.get(name)]
    if len(quality) == 1:
        return [quality[0]]
    if not quality:
        fix = f"add a score column, or set metric to one of {listed([*scores] or run.fields)}"
        hints = "".join(f" ({note.text})" for note in run.notes)
        raise GateError(run.source, f"has no score{hints}", fix)
    finding = f"has several metrics: {listed(scores, 30)}"
    raise GateError(
        run.source, finding, "choose with --metric, adding --lower-is-better for a cost"
    )


def find_metric(runs: Sequence[Run], name: str | None, lower_is_better: bool | None) -> Metric:
    names = [run.default_metrics[0] if name is None else _name_in(run, name) for run in runs]
    sides = list(zip(runs, names, strict=True))
    recorded = {run.lower_is_better[own] for run, own in sides if own in run.lower_is_better}
    if len(recorded) > 1:
        finding = f"{quoted(names[0])} is better when higher in one run and when lower in another"
        raise GateError(runs[-1].source, finding, "run both with one version of the harness")
    return Metric(
        names[0],
        [run.scores[own] if own in run.scores else run.fields[own] for run, own in sides],
        any(recorded) if lower_is_better is None else lower_is_better,
        direction_known=bool(recorded) or lower_is_better is not None,
        sparse=any(own in run.sparse for run, own in sides),
    )


def _name_in(run: Run, name: str) -> str:
    if found := find_name(name, run.scores) or find_name(name, run.fields):
        return found
    error = unknown_name(run.source, "metric", name, run.scores)
    hints = "".join(f" ({note.text})" for note in run.notes if name.split(",")[0] in note.text)
    raise GateError(error.place, error.finding + hints, error.fix)
