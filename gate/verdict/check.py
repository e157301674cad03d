"""Gathering one question's figures into the `Check` that reports read."""

import math

import numpy as np
from msgspec import UNSET, UnsetType

from gate.estimators import Measured
from gate.model.result import (
    Check,
    Clustering,
    JudgeCorrection,
    Mean,
    Note,
    Reading,
    Verdict,
    Weighting,
)
from gate.settings.figure import MEAN, WIN_RATE
from gate.settings.policy import Policy
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_z, sign_test_p
from gate.stats.normal import count_moves, discordant_error, unpaired_error
from gate.stats.single import RunMean
from gate.stats.values import Estimate, turned
from gate.suite.pairs import Pairs, Side
from gate.suite.questions import Question
from gate.verdict.advice import cases_to_settle
from gate.verdict.breakdown import changed_cases, flaky_cases, slice_results, unpaired_cases
from gate.verdict.decision import Decision
from gate.verdict.positions import Positions
from gate.verdict.rechecks import outcomes_of


def build_check(
    pairs: Pairs,
    measured: Measured,
    decision: Decision,
    verdict: Verdict,
    notes: list[Note],
    policy: Policy,
    most_listed: int,
) -> Check:
    question, metric, sample, scale = (
        pairs.question,
        pairs.question.metric,
        pairs.sample,
        pairs.scale,
    )
    size, z = len(sample.candidate.cases), critical_z(policy.alpha)
    fixed, broken = count_moves(sample.gains)
    outcomes = outcomes_of(pairs)
    flaky = flaky_cases(pairs, outcomes)
    textbook = measured.is_paired_mean and pairs.single_pass_fail and question.is_plain_mean
    rates = measured.baseline.value, measured.candidate.value
    limits = decision.limits
    if measured.judge:
        limits = (
            measured.gain.limits(decision.lower_alpha)[0],
            measured.gain.limits(decision.alpha)[1],
        )
    return Check(
        name=question.name,
        metric=metric.name,
        slice=question.slice,
        variant=pairs.suite.variant(pairs.side),
        verdict=verdict,
        advisory=question.advisory,
        method=question.method,
        confidence=round(1 - decision.alpha, 12),
        delta=decision.delta,
        floor=question.floor,
        lower_is_better=scale.lower_is_better,
        pass_fail=question.is_rate,
        paired=not pairs.unpaired,
        statistic=None if question.figure is MEAN else question.figure.name,
        n=size,
        baseline=mean_of(measured.baseline, policy.alpha),
        candidate=mean_of(measured.candidate, policy.alpha),
        difference=scale.sign * measured.gain.value + 0.0,
        ci=turned(limits, scale.sign),
        p_value=measured.gain.p_value,
        fixed=fixed,
        broken=broken,
        flaky=int(np.count_nonzero(flaky)),
        normal_margin=z * discordant_error(fixed, broken, size) if textbook else None,
        unpaired_margin=z * unpaired_error(*rates, size) if textbook else None,
        mcnemar_p=sign_test_p(fixed, broken) if textbook else None,
        cases_needed=cases_to_settle(pairs, measured, decision),
        runs_per_case=(
            float(pairs.baseline.runs[sample.baseline.cases].mean()),
            float(pairs.candidate.runs[sample.candidate.cases].mean()),
        ),
        clusters=_clustering(pairs),
        corrected=_correction(measured, decision, pairs, policy.alpha),
        variance_shares=_variance_shares(measured, pairs),
        cases=pairs.accounting,
        notes=tuple(notes),
        slices=slice_results(pairs, policy.alpha) if measured.is_paired_mean else (),
        changed_cases=changed_cases(pairs, flaky, outcomes, most_listed, policy.case_text),
        unpaired_cases=unpaired_cases(pairs, most_listed, policy.case_text),
        reading=Reading(
            paired_by=pairs.cases.paired_by,
            kind=scale.kind,
            range=scale.limits,
            reducer=metric.reducer,
            reasons=metric.reasons,
        ),
        outcomes={kind: int(cases.sum()) for kind, cases in outcomes.items()} or UNSET,
        positive=question.positive or UNSET,
        weights=weighting_of(question, sample.candidate),
        preference=Positions(pairs).preference if question.figure is WIN_RATE else UNSET,
    )


def weighting_of(question: Question, side: Side) -> Weighting | UnsetType:
    if not question.weight or side.weights is None:
        return UNSET
    from gate.stats.weights import effective_cases

    return Weighting(question.weight, effective_cases(side.weights))


def mean_of(run: RunMean | Estimate, alpha: float) -> Mean:
    return Mean(run.value, run.limits(alpha))


def describe_clusters(clusters: Clusters, case_variance: float) -> Clustering:
    effect, several = clusters.design_effect(case_variance), clusters.count > 1
    return Clustering(
        clusters.count,
        effect,
        float(clusters.sizes.sum()) / max(effect, 1),
        clusters.cr2 if several else None,
        clusters.df if several else None,
    )


def _clustering(pairs: Pairs) -> Clustering | None:
    side = pairs.sample.candidate
    if side.groups is None:
        return None
    values = side.scores if pairs.unpaired else pairs.sample.gains
    return describe_clusters(Clusters.of(values, side.groups), float(values.var()))


def _correction(
    measured: Measured, decision: Decision, pairs: Pairs, alpha: float
) -> JudgeCorrection | None:
    judge, sign = measured.judge, pairs.scale.sign
    if judge is None:
        return None

    def true_rate(run: RunMean | Estimate) -> Mean:
        assert isinstance(run, RunMean)
        return Mean(judge.true_rate(run.value), judge.true_rate_limits(run.value, run.cases, alpha))

    return JudgeCorrection(
        mean_of(judge.tpr, alpha),
        mean_of(judge.tnr, alpha),
        true_rate(measured.baseline),
        true_rate(measured.candidate),
        sign * measured.decisive.value + 0.0,
        turned(decision.limits, sign),
    )


def _variance_shares(measured: Measured, pairs: Pairs) -> dict[str, float] | None:
    if not measured.factors:
        return None
    gains, clusters = pairs.sample.gains, _clustering(pairs)
    cases = (
        float(gains.var()) / max(len(gains) - 1, 1) * (clusters.design_effect if clusters else 1)
    )
    parts = {"cases": cases} | {name: each.variance for name, each in measured.factors.items()}
    total = math.fsum(parts.values())
    return {name: part / total if total else 0.0 for name, part in parts.items()}
