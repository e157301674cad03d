"""What an interval cannot see: the reasons that turn a pass into inconclusive, and lesser notes."""

import math
import re
from collections.abc import Iterator

import numpy as np

from gate.model.cells import as_texts
from gate.model.result import Note
from gate.model.run import SHARD, TASK
from gate.pairing.cases import Cases
from gate.pairing.pairs import Pairs, Side
from gate.settings.policy import Policy
from gate.stats.distributions import critical_z
from gate.stats.paired import default_estimate
from gate.text import counted, listed, quoted
from gate.verdict.deciding import Decision, verdict_of
from gate.verdict.questions import Question

_COST_LIKE = re.compile(r"(?i)latency|cost|duration|seconds|_ms$|tokens|loss|toxic|error.?rate")
_FEW_MOVED = 30


def run_notes(cases: Cases, policy: Policy, whole: bool) -> Iterator[Note]:
    """Yield what concerns the two runs as a whole. A run that stopped early is not `whole`."""
    yield from cases.notes
    for side, run in zip(("baseline", "candidate"), cases.runs, strict=True):
        yield from run.notes
        if run.unfinished:
            text = f"The {side} run did not finish: {run.unfinished}."
            yield Note("unfinished", "doubt", text, f"Run the {side} again, to the end.")
    for field, noun in ((TASK, "task"), (SHARD, "shard")):
        if whole and not policy.unpaired and (absent := _absent_parts(cases, field)):
            text = (
                f"The candidate lacks every case of {counted(len(absent), noun)}: {listed(absent)}."
            )
            yield Note("part-missing", "doubt", text, f"Check that every {noun} ran and was saved.")
            break
    flag, *_ = *cases.runs[0].default_metrics, "score"
    both = flag != "score" and "score" in cases.runs[0].scores
    if both and cases.runs[0].provenance.format == "plain" and not (policy.metric or policy.checks):
        text = f"{quoted(flag)} was compared, and `score` was not."
        yield Note("score-unchecked", "warning", text, "Set `metric` to choose.")
    before, after = (run.provenance for run in cases.runs)
    if before.judge and after.judge and before.judge != after.judge:
        text = f"The judge changed from {quoted(before.judge)} to {quoted(after.judge)}."
        if policy.accept_judge_change:
            yield Note("judge-changed", "warning", text)
        else:
            fix = "Score the baseline with the new judge, or set `accept-judge-change`."
            yield Note("judge-changed", "doubt", text, fix)
    if before.dataset and after.dataset and before.dataset != after.dataset:
        text = f"The dataset changed from {quoted(before.dataset)} to {quoted(after.dataset)}."
        yield Note("dataset-changed", "warning", text)


def _absent_parts(cases: Cases, field: str) -> list[str]:
    if field not in cases.runs[0].fields or cases.in_every_run.all():
        return []
    parts = np.array(as_texts(cases.runs[0].fields[field]), object)
    return sorted(set(parts) - set(parts[cases.present(1)[cases.case_of_row[0]]]))


def lost_note(pairs: Pairs) -> Note:
    counts = pairs.accounting
    lost = [counted(counts.lost, "case")] * bool(counts.lost)
    lost += [counted(counts.lost_runs, "repeated run")] * bool(counts.lost_runs)
    text = f"The candidate lost {' and '.join(lost)}. Scored as worst, they would not pass."
    fix = "Run the lost cases again. If they were dropped on purpose, set `missing: ignore`."
    return Note("lost-cases", "doubt", text, fix)


def sample_doubts(question: Question, alpha: float) -> Iterator[Note]:
    pairs, sample = question.pairs, question.pairs.sample
    for index, (name, side) in enumerate(
        (("baseline", sample.baseline), ("candidate", sample.candidate))
    ):
        total = int(np.count_nonzero(pairs.in_scope & pairs.cases.present(index)))
        if 2 * len(side.cases) < total:
            verb = "have a score" if pairs.unpaired else "could be paired"
            text = f"Only {len(side.cases):,} of the {name}'s {total:,} cases {verb}."
            yield Note("few-paired", "doubt", text, "Run both sides on the same cases, to the end.")
            break
    units = min(map(_unit_count, (sample.baseline, sample.candidate)))
    # Even if every unit broke, the test could not reject.
    exact = question.method == "exact"
    fewest = math.floor(math.log2(2 / alpha) if exact else critical_z(alpha) ** 2) + 1
    if units < fewest:
        noun = "case" if pairs.groups is None else "cluster"
        text = f"With {counted(units, noun)}, this check could never fail."
        yield Note("too-few", "doubt", text, f"Use at least {counted(fewest, noun)}.")


def _unit_count(side: Side) -> int:
    return (
        len(side.cases) if side.groups is None else int(np.count_nonzero(np.bincount(side.groups)))
    )


def check_notes(question: Question, decision: Decision, plain_mean: bool) -> Iterator[Note]:
    pairs, sample = question.pairs, question.pairs.sample
    if not pairs.metric.direction_known and _COST_LIKE.search(pairs.metric.name):
        text = f"A higher {quoted(pairs.metric.name)} was counted as better."
        yield Note("direction", "warning", text, "If lower is better, set `lower-is-better`.")
    if pairs.scale.pass_fail and pairs.accounting.added and not pairs.unpaired:
        scores = pairs.candidate.mean[pairs.unpaired_by_reason["added"]]
        if failing := int(np.count_nonzero(scores != (not pairs.scale.lower_is_better))):
            added = counted(pairs.accounting.added, "added case")
            text = (
                f"With no baseline to compare with, {added} cannot count; {failing:,} did not pass."
            )
            yield Note("added-failing", "warning", text)
    if question.method not in ("normal", "bootstrap") or not plain_mean:
        return
    groups, moved = sample.candidate.groups, sample.gains != 0
    units = int(np.count_nonzero(moved if groups is None else np.bincount(groups, moved)))
    if units < _FEW_MOVED:
        limits = default_estimate(sample.gains, groups, pairs.scale.range, pairs.symmetric).limits(
            decision.alpha
        )
        verdict = verdict_of(limits, decision.delta)
        low, high = pairs.scale.as_change(limits)
        factor, unit = (100, " points") if pairs.scale.pass_fail else (1, "")
        text = (
            f"With only {counted(units, 'case' if groups is None else 'cluster')} moved, "
            f"`{question.method}` can be too sure. `score` finds {low * factor:+.3g} to "
            f"{high * factor:+.3g}{unit}: {verdict}."
        )
        yield Note("few-moved", "info" if verdict == decision.verdict else "warning", text)
