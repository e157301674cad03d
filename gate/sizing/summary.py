"""`gate summary`: one run's score, with an error bar."""

from collections.abc import Sequence

import numpy as np

from gate.errors import GateError
from gate.model.result import Mean, Note
from gate.model.run import Run
from gate.model.sizing import Score, SliceScore, Summary
from gate.model.types import Ints
from gate.pairing.cases import Cases
from gate.pairing.folding import Scale, fold, row_scores
from gate.pairing.groups import cluster_of_cases, slices_of_cases
from gate.pairing.identity import match_cases
from gate.pairing.metrics import Metric, find_metric, named_metrics
from gate.settings.policy import Policy
from gate.stats.clusters import Clusters
from gate.stats.judge import Judge
from gate.stats.normal import standard_error
from gate.stats.single import RunMean
from gate.stats.values import Tally
from gate.text import quoted
from gate.verdict.check import describe_clusters


def metrics_to_describe(runs: Sequence[Run], policy: Policy) -> list[Metric]:
    """Return the policy's metrics. With no verdict to give, several need no choosing among."""
    scores = [name for name in runs[0].scores if not runs[0].lower_is_better.get(name)]
    several = not (runs[0].default_metrics or policy.metric or policy.checks) and len(scores) > 1
    names = scores if several else named_metrics(runs, policy)
    return [find_metric(runs, name, policy.lower_is_better) for name in dict.fromkeys(names)]


def run_warnings(runs: Sequence[Run]) -> tuple[Note, ...]:
    unfinished = [
        Note("unfinished", "warning", f"{quoted(run.source)} did not finish: {run.unfinished}.")
        for run in runs
        if run.unfinished
    ]
    return (*unfinished, *runs[0].notes)


def summarise_run(run: Run, policy: Policy, judge: Judge | None) -> Summary:
    cases = match_cases([run], policy)
    groups, slices = cluster_of_cases(cases, policy.cluster), slices_of_cases(cases, policy.slice)
    return Summary(
        confidence=policy.confidence,
        scores=tuple(
            _score(cases, metric, groups, slices, policy.alpha, judge)
            for metric in metrics_to_describe([run], policy)
        ),
        notes=run_warnings([run]),
        run=run.provenance,
    )


def _score(
    cases: Cases,
    metric: Metric,
    groups: Ints | None,
    slices: dict[str, Ints],
    alpha: float,
    judge: Judge | None,
) -> Score:
    folded = fold(cases, 0, metric, row_scores(cases, 0, metric))
    scale, is_scored = Scale.of([folded.row_scores], metric.lower_is_better), folded.scored
    scored = np.flatnonzero(is_scored)
    if not len(scored):
        raise GateError(
            cases.runs[0].source,
            f"no case has a score for {quoted(metric.name)}",
            "check that the eval scored them",
        )

    def mean_of(chosen: Ints) -> RunMean:
        return RunMean.of(
            folded.mean[chosen], None if groups is None else groups[chosen], scale.bounds
        )

    whole, tally = mean_of(scored), Tally.of(folded.mean[scored])
    clusters, error = None, standard_error(tally) if len(scored) > 1 else None
    if groups is not None:
        clusters = describe_clusters(
            Clusters.of(folded.mean[scored], groups[scored]), tally.variance
        )
        error = clusters.standard_error
    parts = {name: members[is_scored[members]] for name, members in slices.items()}
    means = {name: mean_of(members) for name, members in parts.items() if len(members)}
    corrected = None
    if judge and scale.pass_fail:
        corrected = Mean(
            judge.true_rate(whole.value), judge.true_rate_limits(whole.value, whole.cases, alpha)
        )
    return Score(
        metric=metric.name,
        pass_fail=scale.pass_fail,
        n=len(scored),
        lost=int(np.count_nonzero(folded.applies & ~is_scored)),
        runs_per_case=float(folded.runs[scored].mean()),
        mean=whole.value,
        standard_error=error,
        ci=whole.limits(alpha),
        corrected=corrected,
        clusters=clusters,
        slices=tuple(
            SliceScore(name, len(parts[name]), mean.value, mean.limits(alpha))
            for name, mean in sorted(means.items(), key=lambda each: scale.sign * each[1].value)
        ),
    )
