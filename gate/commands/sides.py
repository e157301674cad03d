"""Loading what a policy names: the sides of a comparison, and the judge's record."""

import os
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from gate.baselines import Sources
from gate.errors import GateError, NoBaselineError
from gate.model.cells import as_scores
from gate.model.remembered import Origin
from gate.model.result import Note
from gate.model.run import ABOUT_A_RUN, SHARD, Run
from gate.readers import Results, load_run
from gate.settings.definition import from_keywords
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.stats.judge import Judge
from gate.suite.past import remembered
from gate.suite.variants import one_variant_each, sides_of_one_file, variant_fields

R = TypeVar("R")
_LABEL_COLUMNS = (("judge", "judge_label", "predicted"), ("human", "human_label", "truth", "label"))


def from_python(settings: dict[str, Any]) -> tuple[Policy, Sources]:
    """The way in for every function of the Python interface."""
    policy = load_policy(from_keywords(settings))
    return policy, Sources(os.environ, policy)


def answered(
    command: Callable[[Sequence[Results], Policy, Sources], R],
    sides: Sequence[Results],
    settings: dict[str, Any],
) -> R:
    """Run a command for the Python interface, which hands back no secret and no absent baseline."""
    policy, sources = from_python(settings)
    try:
        return sources.secrets.hidden_in(command(sides, policy, sources))
    except NoBaselineError as absence:
        raise GateError("baseline", absence.finding.rstrip("."), absence.fix) from None


def named_sides(policy: Policy) -> list[str]:
    return [*filter(None, [policy.baseline]), *policy.candidate]


def load_sides(sides: Sequence[Results], sources: Sources) -> list[Run]:
    if not sides:
        raise GateError("candidate", "no results are named", "give a baseline and a candidate")
    names = [f"candidate {n}" if len(sides) > 2 else "candidate" for n in range(1, len(sides))]
    return list(map(sources.load, sides, ["baseline", *names]))


def as_compared(runs: Sequence[Run], policy: Policy) -> list[Run]:
    """Return the baseline, then the candidates. One file alone must hold them all."""
    if len(runs) == 1 and policy.preference:
        from gate.suite.judgments import even_split

        return [even_split(runs[0]), runs[0]]
    if len(runs) == 1:
        return with_provenance(sides_of_one_file(runs[0], policy), policy)
    return with_provenance(one_variant_each(runs, policy.variant, policy), policy)


def with_provenance(runs: Sequence[Run], policy: Policy) -> list[Run]:
    """Fill in what the files lack. The last value given stands for any further runs."""
    filled = []
    for index, run in enumerate(runs):
        stated = {
            what: values[min(index, len(values) - 1)]
            for what in ABOUT_A_RUN
            if (values := getattr(policy, what)) and not getattr(run.provenance, what)
        }
        filled.append(replace(run, provenance=replace(run.provenance, **stated)))
    return filled


def earlier_runs(policy: Policy, sources: Sources, others: Sequence[Run]) -> list[Run]:
    """Load the runs that `history` names. One that counted twice would look like steadiness."""
    runs = [sources.load(each, f"history {n}") for n, each in enumerate(policy.history, 1)]
    seen = {path for run in others for path in _files_of(run)}
    for run in runs:
        for path, name in _files_of(run).items():
            if path in seen:
                raise GateError(name, "is named twice", "let history name each earlier run once")
            seen.add(path)
    chosen = (one_variant_each([run], _variant_if_several(run, policy), policy) for run in runs)
    return [run for (run,) in chosen]


def _files_of(run: Run) -> dict[str, str]:
    """Return a run's files by their real paths. A snapshot's shards are long gone."""
    shards = () if run.history else run.fields.get(SHARD, ())
    return {os.path.realpath(name): name for name in dict.fromkeys(shards or [run.source])}


def _variant_if_several(run: Run, policy: Policy) -> Sequence[str]:
    return policy.variant[:1] if policy.variant and variant_fields(run, policy) else ()


def with_history(run: Run, policy: Policy, sources: Sources, others: Sequence[Run] = ()) -> Run:
    """Put the runs that `history` names, if any, in place of what a baseline carries."""
    if not policy.history:
        return run
    origin = run.history.origins[0] if run.history else Origin(file=PurePath(run.source).name)
    run = remembered(run, earlier_runs(policy, sources, [run, *others]), policy, origin)
    assert run.history
    if all(np.isnan(track.earlier).all() for track in run.history.tracks.values()):
        text = "The newest run under `history` has other cases, scores or grading, so none counts."
        run = replace(run, notes=(*run.notes, Note("no-history", "warning", text)))
    return run


def load_with_history(results: Results, policy: Policy, sources: Sources) -> Run:
    runs = one_variant_each([sources.load(results, "baseline")], policy.variant[:1], policy)
    return with_history(with_provenance(runs, policy)[0], policy, sources)


def load_judge(policy: Policy) -> Judge | None:
    counts = _count_labels(policy.judge_labels) if policy.judge_labels else policy.judge_counts
    if counts is None:
        return None
    judge, place = Judge(*counts), policy.judge_labels or "judge-counts"
    if not (judge.tp + judge.fn and judge.tn + judge.fp):
        raise GateError(place, "the true labels are all alike", "label both passes and failures")
    if judge.skill_limits(policy.alpha)[0] <= 0:
        rates = f"TPR {judge.tpr.value:.0%}, TNR {judge.tnr.value:.0%}"
        fix = "label more cases" if judge.skill > 0 else "use a better judge"
        raise GateError(
            place, f"the judge is no better than chance on this evidence ({rates})", fix
        )
    return judge


def _count_labels(path: str) -> tuple[int, int, int, int]:
    run = load_run(path)
    labels = []
    for names in _LABEL_COLUMNS:
        column = next(filter(None, map(run.field, names)), None)
        if column is None:
            raise GateError(
                path, f"has no {names[0]} column", "give each row a judge and a human label"
            )
        labels.append(as_scores(column, names[0], run.place))
        for row in np.flatnonzero((labels[-1] != 0) & (labels[-1] != 1) & ~np.isnan(labels[-1]))[
            :1
        ]:
            raise GateError(
                run.place(int(row)), f"{names[0]} is {labels[-1][row]:g}", "expected pass or fail"
            )
    judged, true = labels
    cells = ((1, 1), (0, 1), (0, 0), (1, 0))
    tp, fn, tn, fp = (
        int(np.count_nonzero((judged == said) & (true == was))) for said, was in cells
    )
    return tp, fn, tn, fp
