"""Every decision on what the data means, made once: runs and a policy to one frozen suite."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Ints, Mask
from gate.model.result import Note
from gate.model.run import Run
from gate.settings.policy import CheckPolicy, Policy
from gate.stats.ordered import FEWEST_BY_SIGNS
from gate.suite import names
from gate.suite.cases import Cases
from gate.suite.classes import with_matches
from gate.suite.groups import Selection, cluster_of_cases, slices_of_cases
from gate.suite.identity import match_cases
from gate.suite.metrics import Metric, Metrics, checks_of, default_metrics, numbers_of
from gate.suite.questions import Asking, Question
from gate.suite.rechecked import Rechecked
from gate.suite.reducing import with_reducers
from gate.suite.shared_attempts import with_equal_attempts
from gate.suite.unchecked import unchecked_notes
from gate.suite.variants import names_apart


class Suite(Struct, frozen=True, kw_only=True):
    """Any number of runs, aligned by case. In a comparison the first is the baseline."""

    cases: Cases
    clusters: Ints | None
    clusters_passed_over: tuple[str, Ints] | None
    slices: dict[str, Ints]
    metrics: Sequence[Metric]
    notes: Sequence[Note]
    checks: Sequence[tuple[CheckPolicy, Metric]]  # as the policy has them
    questions: Sequence[Question] = ()
    required: Mask | None = None  # the must-pass cases
    flags: Sequence[Metric] = ()  # the metrics that say whether those passed, the main one first
    rechecked: Rechecked | None = None
    names: Sequence[str] = ()  # the runs', where there are several candidates
    is_subset: bool = False  # only some of the baseline's cases were meant to be run

    def variant(self, side: int) -> str | None:
        """Name a candidate, where there are several."""
        return self.names[side] if self.names else None


def resolve(runs: Sequence[Run], policy: Policy, judging: bool = True) -> Suite:
    """Decide what the runs mean. Unless `judging`, the policy's rules and deltas are not read."""
    runs = list(map(with_matches, runs)) if policy.reads_labels else runs
    checks, about_reducers = with_reducers(
        checks_of(_with_defaults_of_all(runs), policy, judging), runs, policy
    )
    runs, notes = with_equal_attempts(runs)
    cases = match_cases(runs, policy)
    clusters, passed_over = cluster_of_cases(cases, policy.cluster)
    reader, selection = Metrics(cases, checks, policy, judging), Selection(cases, policy.slice)
    resolved = [(check, reader.of(check)) for check in checks]
    is_chosen = policy.metric or policy.checks or policy.reads_labels
    if not is_chosen and runs[0].default_metrics is None:
        # A further column that the baseline hardly filled could show nothing, and must not block.
        resolved[1:] = [each for each in resolved[1:] if _is_filled(each[1], resolved[0][1])]
        checked = [metric.name for _, metric in resolved]
        notes += unchecked_notes(cases, numbers_of(runs[-1], policy), checked)
    asking = Asking(cases, selection, policy)
    questions = asking.questions(resolved) if judging else []
    required = required_cases(selection, policy) if judging else None
    metrics = list({metric.name: metric for _, metric in resolved}.values())
    suite = Suite(
        cases=cases,
        clusters=clusters,
        clusters_passed_over=passed_over,
        slices=slices_of_cases(cases, policy.slice),
        metrics=metrics,
        notes=[*notes, *about_reducers, *asking.notes],
        checks=resolved,
        questions=questions,
        names=[runs[0].source, *names_apart(runs[1:])] if len(runs) > 2 else (),
        required=required,
        flags=() if required is None else _flags(runs, questions, metrics, reader, policy),
    )
    if runs[0].allows_subsets and policy.missing == "ignore" and judging and not policy.early_stop:
        from gate.suite.subsets import on_the_cases_run

        return on_the_cases_run(suite)
    return suite


def _with_defaults_of_all(runs: Sequence[Run]) -> Run:
    """Return the first run. An older snapshot may hold scores that it did not count as defaults."""
    first = runs[0]
    if not first.default_metrics:
        return first
    named = (name for run in runs for name in run.default_metrics or () if name in first.scores)
    return replace(first, default_metrics=tuple(dict.fromkeys((*first.default_metrics, *named))))


def _is_filled(metric: Metric, main: Metric) -> bool:
    filled, cases = (int(each.scores[0].applies.sum()) for each in (metric, main))
    return filled >= min(FEWEST_BY_SIGNS, cases)


def required_cases(selection: Selection, policy: Policy) -> Mask | None:
    masks = [selection.of(each, "must-pass") for each in policy.must_pass]
    return np.logical_or.reduce(masks) if masks else None


def _flags(
    runs: Sequence[Run],
    questions: Sequence[Question],
    every: Sequence[Metric],
    reader: Metrics,
    policy: Policy,
) -> list[Metric]:
    """Return the blocking and default metrics that are mostly pass or fail."""
    blocking = {each.metric.name for each in questions if not each.advisory}
    metrics = {metric.name: metric for metric in every if metric.name in blocking}
    for name in default_metrics(runs[0], policy)[:1]:
        if name not in metrics and all(name in run.scores for run in runs):
            metrics[name] = reader.of(CheckPolicy(metric=name))

    def is_named_flag(metric: Metric) -> bool:
        return names.plain_name(metric.name) in names.FLAGS

    flags = [
        metric
        for metric in metrics.values()
        if None not in metric.scale.limits
        and metric.scale.span == 1
        and (metric.scores[0].share_at_ends > 0.5 or is_named_flag(metric))
    ]
    if not flags:
        raise GateError("must-pass", "the results have no pass/fail metric", "add a pass column")
    return sorted(flags, key=lambda each: (not is_named_flag(each), -each.scores[0].share_at_ends))
