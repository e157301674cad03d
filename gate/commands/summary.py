"""`gate summary`: one run's score, with an error bar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.sides import answered, load_judge, with_provenance
from gate.errors import GateError
from gate.estimators.choice import estimator_for
from gate.estimators.means import run_mean
from gate.model import no_progress
from gate.model.result import Mean, Note
from gate.model.run import Run
from gate.model.sizing import Score, SliceScore, Summary
from gate.readers import Results
from gate.settings.figure import MEAN
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling
from gate.stats.clusters import Clusters
from gate.stats.judge import Judge
from gate.stats.normal import standard_error
from gate.stats.single import RunMean
from gate.stats.values import Estimate, Tally
from gate.suite import Suite, resolve
from gate.suite.groups import Selection
from gate.suite.pairs import Pairs
from gate.suite.questions import Asking, Question
from gate.suite.variants import one_variant_each
from gate.text import quoted
from gate.verdict.check import describe_clusters, weighting_of


def summary(run: Results, **settings: Any) -> Summary:
    """Return one run's score, with its error bar."""
    return answered(summary_of, [run], settings)


def summary_of(sides: Sequence[Results], policy: Policy, sources: Sources) -> Summary:
    runs = one_variant_each([sources.load(sides[0])], policy.variant, policy)
    runs = with_provenance(runs, policy)
    suite, judge = resolve(runs, policy, judging=False), load_judge(policy)
    # Each figure is described once, on all the cases.
    bare = [
        replace(c, name=None, slice=None, delta=None, floor=None, method="score")
        for c, _ in suite.checks
    ]
    checks = {check: metric for check, (_, metric) in zip(bare, suite.checks, strict=True)}
    asking = Asking(
        suite.cases, Selection(suite.cases, ()), replace(policy, factor=(), unpaired=False)
    )
    questions = {(each.title, each.weight): each for each in asking.questions([*checks.items()])}
    return Summary(
        confidence=policy.confidence,
        scores=tuple(_score(suite, each, policy, judge) for each in questions.values()),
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


def _score(suite: Suite, question: Question, policy: Policy, judge: Judge | None) -> Score:
    pairs, metric, alpha = Pairs(suite, question, 0, "ignore"), question.metric, policy.alpha
    side, scale, figure = pairs.scored_on(pairs.usable), metric.scale, question.figure
    if not len(side.cases):
        finding = f"no case has a score for {quoted(metric.name)}"
        raise GateError(suite.cases.runs[0].source, finding, "check that the eval scored them")
    whole: RunMean | Estimate
    if figure.averages_cases:
        whole = run_mean(side, scale.bounds)
        parts = {name: side.at(places) for name, places in pairs.places_in(side).items()}
    else:
        resampling, parts = Resampling(policy.seed, alpha, no_progress), {}
        estimator = estimator_for(pairs, replace(policy, factor=()), None, resampling)
        whole = estimator.measure(pairs.sample).baseline
    tally = Tally.of(side.scores)
    clusters, error = None, standard_error(tally) if len(side.cases) > 1 else None
    if side.groups is not None:
        clusters = describe_clusters(Clusters.of(side.scores, side.groups), tally.variance)
        error = clusters.standard_error
    means = {name: run_mean(part, scale.bounds) for name, part in parts.items()}
    corrected = None
    if judge and scale.pass_fail and figure is MEAN and isinstance(whole, RunMean):
        corrected = Mean(
            judge.true_rate(whole.value), judge.true_rate_limits(whole.value, whole.cases, alpha)
        )
    return Score(
        metric=question.title,
        pass_fail=question.is_rate,
        n=len(side.cases),
        lost=int(np.count_nonzero(pairs.in_scope & ~pairs.usable)),
        runs_per_case=float(pairs.candidate.runs[side.cases].mean()),
        mean=whole.value,
        standard_error=error if figure.averages_cases and not question.weight else None,
        ci=whole.limits(alpha),
        corrected=corrected,
        clusters=clusters,
        slices=tuple(
            SliceScore(name, len(parts[name].cases), mean.value, mean.limits(alpha))
            for name, mean in sorted(means.items(), key=lambda each: scale.sign * each[1].value)
        ),
        statistic=UNSET if figure is MEAN else figure.name,
        weights=weighting_of(question, side),
    )
