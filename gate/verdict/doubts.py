"""What one check's interval cannot see: the doubts that prevent a pass, and lesser notes."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from gate.estimators import Estimator, Measured
from gate.estimators.means import default_estimate
from gate.model import Ints
from gate.model.result import Note
from gate.settings.figure import WIN_RATE
from gate.settings.policy import Policy
from gate.stats.distributions import critical_z
from gate.stats.ordered import FEWEST_BY_SIGNS
from gate.stats.values import turned
from gate.suite.pairs import Pairs, Side
from gate.text import counted, figure, quoted
from gate.verdict.caveats import is_many
from gate.verdict.decision import Decision, verdict_of
from gate.verdict.positions import Positions

_FEW_MOVED = 30
_MOST_LOST_WITH_NO_BOUND = 0.05
_MOST_LOST_BY_BASELINE = 0.1


def lost_note(
    pairs: Pairs, policy: Policy, why: str = "Scored as worst, they would not pass."
) -> Note:
    counts = pairs.accounting
    lost = [counted(counts.lost, "case")] * bool(counts.lost)
    lost += [counted(counts.lost_runs, "repeated run")] * bool(counts.lost_runs)
    text = f"The candidate lost {' and '.join(lost) or 'runs of its added cases'}. {why}"
    changed, removed = (
        (pairs.unpaired_by_reason[k] & pairs.owed).sum() for k in ("changed", "removed")
    )
    fixes = []
    if counts.lost_runs or not counts.lost or counts.lost > changed + removed or pairs.unpaired:
        fixes.append("Run the lost cases again.")
    if removed and not pairs.unpaired:
        fixes.append(
            "Run the absent cases, or if they were dropped on purpose, set `missing: ignore`."
        )
    needed = [
        f"`accept-{setting}-change`"
        for field, setting, accepted in (
            ("input", "input", policy.accept_input_change),
            ("expected", "judge", policy.accept_judge_change),
        )
        if not accepted and (pairs.cases.edits[field][pairs.side] & pairs.owed).any()
    ]
    if changed:
        fixes.append(f"Run the baseline on the edited cases, or set {' and '.join(needed)}.")
    return Note("lost-cases", "doubt", text, " ".join(fixes))


def sample_doubts(
    pairs: Pairs, estimator: Estimator, decision: Decision, policy: Policy
) -> Iterator[Note]:
    sample = pairs.sample
    if pairs.scale.worst is None and pairs.missing != "ignore":
        lost = [_share_lost(pairs, side) for side in (0, pairs.side)]
        figure, most = pairs.question.figure, _MOST_LOST_WITH_NO_BOUND
        if figure.kind == "percentile":  # with more lost than lie beyond it, it could be anywhere
            most = min(most, 1 - figure.level if pairs.scale.lower_is_better else figure.level)
        if lost[1] - lost[0] > most + 1e-9:
            yield lost_note(
                pairs, policy, "With no `range`, they could have been any amount worse."
            )
    lost_before, due = (
        int(each.sum())
        for each in (pairs.lost_by_baseline, pairs.baseline.scored & pairs.whole_scope)
    )
    many = lost_before > max(_MOST_LOST_BY_BASELINE * (lost_before + due), 2)
    if many and pairs.missing != "ignore":
        text = f"The baseline has no score for {lost_before:,} of its {lost_before + due:,} cases."
        fix = "Run the baseline again, or set `missing: ignore` to judge the rest."
        yield Note("baseline-lost", "doubt", text, fix)
    for index, name, side in (
        (0, "baseline", sample.baseline),
        (pairs.side, "candidate", sample.candidate),
    ):
        total = int(np.count_nonzero(pairs.in_scope & pairs.cases.present(index)))
        if 2 * len(side.cases) < total:
            verb = "have a score" if pairs.unpaired else "could be paired"
            text = f"Only {len(side.cases):,} of the {name}'s {total:,} cases {verb}."
            yield Note("few-paired", "doubt", text, "Run both sides on the same cases, to the end.")
            break
    units = min(map(_unit_count, (sample.baseline, sample.candidate)))
    # Even if every unit broke, the test could not reject.
    exact = pairs.question.method == "exact"
    alpha = (
        policy.alpha if decision.delta is None else decision.alpha
    )  # other checks must have no say
    fewest = math.floor(math.log2(2 / alpha) if exact else critical_z(alpha) ** 2) + 1
    if fewest == 4 and (pairs.suite.clusters is not None or pairs.baseline.share_at_ends < 1):
        fewest = FEWEST_BY_SIGNS
    noun = "case" if pairs.suite.clusters is None else "cluster"
    if short := estimator.shortfall(sample, alpha, decision.delta is not None):
        worth = ", going by their weights" * bool(pairs.question.weight and not short.which)
        text = f"{quoted(pairs.question.name)} rests on {counted(short.units, noun)}{short.which}"
        fix = f"It needs at least {short.fewest:,}."
        yield Note("too-few", "doubt", f"{text}{worth}, which is too few to judge it.", fix)
    elif units < fewest:
        text = f"With {counted(units, noun)}, this check could never fail."
        yield Note("too-few", "doubt", text, f"Use at least {counted(fewest, noun)}.")


def _share_lost(pairs: Pairs, side: int) -> float:
    """Return the share of a side's runs that have no score, among the baseline's cases."""
    scores = pairs.candidate if side else pairs.baseline
    kept = scores.runs * (pairs.usable if side else 1) / (scores.runs + scores.lost_runs).clip(1)
    due = pairs.owed | (pairs.in_scope & pairs.cases.present(0) & ~pairs.baseline.skipped)
    due &= pairs.cases.present(side) if pairs.unpaired else True
    return 1 - float(kept[due].mean())


def _unit_count(side: Side) -> int:
    return (
        len(side.cases) if side.groups is None else int(np.count_nonzero(np.bincount(side.groups)))
    )


def _clusters_note(
    pairs: Pairs, measured: Measured, decision: Decision, field: str, groups: Ints
) -> Note:
    """Check the other reading too: cases that move together clear a delta less easily."""
    sample = pairs.sample
    text = f"{quoted(field)} is nested or on one side only, so it was not taken for a cluster."
    fix = f"Write it on both sides and add {quoted(f'cluster: {field}')}, or add `cluster: none`."
    cleared = decision.delta is None
    if decision.delta is not None and measured.is_paired_mean:
        grouped = replace(sample.candidate, groups=groups[sample.candidate.cases])
        gain = default_estimate(replace(sample, candidate=grouped), pairs.scale)
        cleared = gain.limits(decision.alpha)[0] > decision.delta
    if cleared or decision.verdict != "pass":
        return Note("cluster-ignored", "warning", text, fix)
    return Note("cluster-ignored", "doubt", f"{text} If it is one, this may not pass.", fix)


def check_notes(pairs: Pairs, measured: Measured, decision: Decision) -> Iterator[Note]:
    question, sample = pairs.question, pairs.sample
    if pairs.scale.pass_fail and pairs.accounting.added and not pairs.unpaired:
        scores = pairs.candidate.mean[pairs.unpaired_by_reason["added"]]
        if failing := int(np.count_nonzero(scores != (not pairs.scale.lower_is_better))):
            added = counted(pairs.accounting.added, "added case")
            text = (
                f"With no baseline to compare with, {added} cannot count; {failing:,} did not pass."
            )
            # A baseline that was cut short looks just like this.
            many = is_many(failing, len(sample.gains))
            fix = "Look at them, and check that the baseline is whole." * many
            yield Note("added-failing", "caveat" if many else "warning", text, fix)
    if question.figure is WIN_RATE:
        yield Positions(pairs).note()
    if question.machine_spread:
        text = "The interval allows for a slower or faster machine. A `delta` would replace that."
        yield Note("machine-spread", "info", text)
    if pairs.suite.clusters_passed_over:
        yield _clusters_note(pairs, measured, decision, *pairs.suite.clusters_passed_over)
    plain_mean = measured.is_paired_mean and not (measured.judge or measured.factors)
    if question.method not in ("normal", "bootstrap") or not plain_mean:
        return
    groups, moved = sample.candidate.groups, sample.gains != 0
    units = int(np.count_nonzero(moved if groups is None else np.bincount(groups, moved)))
    if units < _FEW_MOVED:
        limits = default_estimate(sample, pairs.scale).limits(decision.alpha)
        verdict = verdict_of(limits, decision.delta)
        factor, unit = (100, " points") if pairs.scale.pass_fail else (1, "")
        low, high = ("+" * (e > 0) + figure(e * factor) for e in turned(limits, pairs.scale.sign))
        text = (
            f"With only {counted(units, 'case' if groups is None else 'cluster')} moved, "
            f"`{question.method}` can be too sure. `score` finds {low} to {high}{unit}: {verdict}."
        )
        yield Note("few-moved", "info" if verdict == decision.verdict else "warning", text)
