"""`gate summary`: one run's score, with an error bar."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gate.baselines import Sources
from gate.commands.sides import answered, load_judge, with_provenance
from gate.errors import GateError
from gate.model import Ints
from gate.model.result import Mean, Note
from gate.model.run import Run
from gate.model.sizing import Score, SliceScore, Summary
from gate.readers import Results
from gate.settings.policy import Policy
from gate.stats.clusters import Clusters
from gate.stats.judge import Judge
from gate.stats.normal import standard_error
from gate.stats.single import RunMean
from gate.stats.values import Tally
from gate.suite import Suite, resolve
from gate.suite.metrics import Metric
from gate.suite.variants import one_variant_each
from gate.text import quoted
from gate.verdict.check import describe_clusters


def summary(run: Results, **settings: Any) -> Summary:
    """Return one run's score, with its error bar."""
    return answered(summary_of, [run], settings)


def summary_of(sides: Sequence[Results], policy: Policy, sources: Sources) -> Summary:
    runs = one_variant_each([sources.load(sides[0])], policy.variant, policy)
    runs = with_provenance(runs, policy)
    suite, judge = resolve(runs, policy, judging=False), load_judge(policy)
    return Summary(
        confidence=policy.confidence,
        scores=tuple(_score(suite, metric, policy.alpha, judge) for metric in suite.metrics),
        notes=run_warnings(runs),
        run=runs[0].provenance,
    )


def run_warnings(runs: Sequence[Run]) -> tuple[Note, ...]:
    unfinished = [
        Note("unfinished", "warning", f"{quoted(run.source)} did not finish: {run.unfinished}.")
        for run in runs
        if run.unfinished
    ]
    return (*unfinished, *runs[0].notes)


def _score(suite: Suite, metric: Metric, alpha: float, judge: Judge | None) -> Score:
    folded, scale, groups = metric.scores[0], metric.scale, suite.clusters
    is_scored = folded.scored
    scored = np.flatnonzero(is_scored)
    if not len(scored):
        raise GateError(
            suite.cases.runs[0].source,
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
    parts = {name: members[is_scored[members]] for name, members in suite.slices.items()}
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
