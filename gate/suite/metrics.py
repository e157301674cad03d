"""Which metrics to compare and which way is better, each with its reason."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gate.errors import GateError, unknown_name
from gate.model.cells import as_flags, as_score, as_text
from gate.model.run import SLICE_FIELDS, Run, find_name
from gate.model.vocabulary import (
    CHECK_LISTS,
    IDS,
    INPUTS,
    LABELS,
    OVERALL,
    REPEATS,
    among,
    is_quality,
)
from gate.settings.figure import MEAN, Figure
from gate.settings.policy import CheckPolicy, Policy
from gate.suite import names
from gate.suite.cases import Cases
from gate.suite.classes import MATCH, refuse_without_labels
from gate.suite.identity import id_flag, refuse_averages
from gate.suite.scale import Scale, refuse_another_scale, refuse_outside
from gate.suite.scores import Scores
from gate.text import flag, listed, one_line, quoted


class Metric(Struct, frozen=True):
    name: str
    scale: Scale
    scores: Sequence[Scores]  # one for each run
    reasons: dict[str, str]
    reducer: str = "mean"


def default_metrics(run: Run, policy: Policy) -> list[str]:
    """Return what the harness reports, or else the columns with known names. Never any number."""
    if run.default_metrics is not None:
        return list(run.default_metrics)
    free = numbers_of(run, policy)
    shares = {name.partition("/")[0]: name for name in free if _is_share(name, run)}
    known = [
        name
        for holder in names.SCORE_HOLDERS
        for wanted in names.QUALITY
        for name in free
        if (name.rpartition(".")[0].lower(), names.plain_name(name)) == (holder, wanted)
        and (name in shares or not _holds_options(run, name))
    ]
    if not among(known, OVERALL):  # a script's own verdict speaks for the parts that went into it
        parts = sorted(name for name in free if name in shares or _measures_quality(name))
        known += [name for name in parts if name in shares or not _holds_options(run, name)]
    known = list(dict.fromkeys(shares.get(name, name) for name in known))
    if known or not policy.lower_is_better:
        return known
    return list(filter(names.may_be_lower_is_better, free))


def _is_share(name: str, run: Run) -> bool:
    count, _, total = name.partition("/")
    return count in run.scores and total in run.scores


def _measures_quality(name: str) -> bool:
    is_named = is_quality(name) or name.rpartition(".")[0] in CHECK_LISTS
    return is_named and not names.may_be_lower_is_better(name)


def numbers_of(run: Run, policy: Policy) -> list[str]:
    """Return the columns of numbers that the policy does not use as labels."""
    labels = (
        policy.id,
        policy.cluster,
        *policy.weights,
        *policy.slice,
        *policy.factor,
        *SLICE_FIELDS,
    )
    taken = {find_name(name, run.fields) for name in labels if name}
    if run.default_metrics is None:
        taken.update(among(run.scores, (*IDS, *INPUTS, *LABELS, *REPEATS)))
    return [name for name in run.scores if name not in taken]


def _holds_options(run: Run, name: str) -> bool:
    """A `correct` column may hold the right option's number rather than a flag."""
    return name == "correct" and any((as_score(cell) or 0) > 1 for cell in run.scores[name][:200])


def checks_of(run: Run, policy: Policy, judging: bool) -> list[CheckPolicy]:
    """Return a check for each metric, under the name that this run has for it.

    Each has what the top level sets for it. Unless `judging`, any number can be described.
    """
    checks = []
    for check in policy.checks or [CheckPolicy()]:
        check = replace(
            check,
            delta=check.delta or policy.delta,
            floor=check.floor or policy.floor,
            positive=check.positive or policy.positive,
            weight=check.weight or policy.weight,
        )
        figures = [check.statistic] if check.statistic else policy.statistic
        on_labels = [figure for figure in figures if figure.kind == "labels"]
        checks += [replace(check, metric=MATCH, statistic=figure) for figure in on_labels]
        # A metric that is named beside an F1 must not lose its check to it.
        is_named = (check.metric or policy.metric) and not check.statistic
        if not on_labels or len(on_labels) < len(figures) or is_named:
            checks += _on_metrics(
                check, [e for e in figures if e not in on_labels], run, policy, judging
            )
    _refuse_shared_statistic(policy)
    return checks


def _on_metrics(
    check: CheckPolicy, figures: Sequence[Figure], run: Run, policy: Policy, judging: bool
) -> Iterator[CheckPolicy]:
    named = [check.metric] if check.metric else list(policy.metric)
    chosen = named or default_metrics(run, policy) or [MATCH] * (MATCH in run.scores)
    if not chosen and not judging:
        chosen = [name for name in numbers_of(run, policy) if not run.lower_is_better.get(name)]
    if not chosen:
        raise _ask_for_metric(run, policy)
    for index, name in enumerate(dict.fromkeys(_name_in(run, name) for name in chosen)):
        own, is_further = replace(check, metric=name, statistic=None), index and not named
        # Amounts meant for the pass flag make no sense for a column that nobody named.
        if is_further and run.default_metrics is None:
            own = replace(own, name=None, delta=None, floor=None)
        wanted = [figure for figure in figures if figure is MEAN or not is_further]
        yield from [replace(own, statistic=figure) for figure in wanted] or [own]


def _refuse_shared_statistic(policy: Policy) -> None:
    """A p95 that was meant for the latency would switch the pass rate's check off."""
    bare = [check.metric for check in policy.checks if not check.statistic]
    metrics = list(dict.fromkeys(policy.metric or bare))
    if len(metrics) > 1 and any(figure is not MEAN for figure in policy.statistic):
        finding = f"is set once for {listed(each or 'the main score' for each in metrics)}"
        fix = "set it on its own check, as in `checks: [{metric: NAME, statistic: p95}]`"
        raise GateError("statistic", finding, fix)


def _refuse_if_all_errored(run: Run) -> None:
    """A run that scored nothing names no metric, and no choice of one would help."""
    if as_flags(run.fields.get("error"), run.size).all():
        first = one_line(as_text(run.fields["error"][0]))
        finding = f"every run ended in an error, the first with {quoted(first)}"
        raise GateError(run.source, finding, "mend that, and run the eval again")


def _ask_for_metric(run: Run, policy: Policy) -> GateError:
    _refuse_if_all_errored(run)
    refuse_averages(run, policy)
    hints = "".join(f" ({note.text})" for note in run.notes)
    if not (numbers := numbers_of(run, policy)):
        fix = f"add a score column, or set metric to one of {listed(run.fields)}"
        return GateError(run.source, f"has no score{hints}", fix)
    what = "no score with a known name, only"
    if len(numbers) > 1 and run.default_metrics is not None:
        what = "several metrics"
    finding = f"has {what}: {listed(numbers, 30)}{hints}"
    example = min(numbers, key=lambda name: _unlikeness(run, name))
    flags = [flag("metric", example), id_flag([run], policy)]
    if example not in run.lower_is_better and names.may_be_lower_is_better(example):
        flags.append("--lower-is-better true")
    fix = f"choose with `metric: NAME`, as in {' '.join(filter(None, flags))}"
    return GateError(run.source, finding, fix)


def _unlikeness(run: Run, name: str) -> tuple[bool, ...]:
    """Order columns by how little they look like a score."""
    values = {as_score(cell) for cell in islice(run.scores[name], 200) if cell is not None}
    is_share = not any(value is None or value < 0 or value > 1 for value in values)
    return names.is_usage(name), names.may_be_lower_is_better(name), not is_share, len(values) < 2


def _name_in(run: Run, name: str) -> str:
    if found := find_name(name, run.scores):
        return found
    if run.field(name) is not None:
        return str(find_name(name, run.fields))
    _refuse_if_all_errored(run)
    error = unknown_name(run.source, "metric", name, run.scores)
    hints = "".join(f" ({note.text})" for note in run.notes if name.split(",")[0] in note.text)
    raise GateError(error.place, error.finding + hints, error.fix)


class Metrics:
    """Resolves the metrics of aligned runs, reading each column once."""

    def __init__(
        self, cases: Cases, checks: Sequence[CheckPolicy], policy: Policy, judging: bool
    ) -> None:
        self._cases, self._checks, self._policy, self._judging = cases, checks, policy, judging
        self._defaults = default_metrics(cases.runs[0], policy)
        self._read: dict[str, list[Scores]] = {}

    def of(self, check: CheckPolicy) -> Metric:
        name, runs = str(check.metric), self._cases.runs
        if check.statistic and check.statistic.kind == "labels":
            for run in runs:
                _refuse_if_all_errored(run)
                refuse_without_labels(run, check.statistic.name, run is runs[0])
        own_names = [_name_in(run, name) for run in runs]
        if name not in self._read:
            self._read[name] = [self._scores(side, own) for side, own in enumerate(own_names)]
        scores = self._read[name]
        lower, direction = self._direction(check, own_names)
        stated = self._stated(check, "range")
        if not stated and self._top_level_range_fits(name, scores[0]):
            stated = self._policy.range
        scale = Scale.of(scores, lower, stated, names.is_usage(name))
        if runs[0].is_even:  # a judgment lies at most half a win from an even split
            scale = replace(scale, reach=0.5)
        for run, each in zip(runs, scores, strict=True):
            if stated:
                refuse_outside(name, stated, run, each)
            if each is not scores[0]:
                refuse_another_scale(name, scale, bool(stated), run, scores[0], each)
        source = "its name is a known one"
        if self._policy.metric or any(each.metric for each in self._policy.checks):
            source = "the policy names it"
        elif runs[0].default_metrics is not None:
            source = "the harness reports it"
        reasons = {"metric": source, "direction": direction, "kind": scale.reason}
        reasons |= {"range": scale.reason, "reducer": "a case's runs count equally"}
        return Metric(name, scale, scores, reasons)

    def _scores(self, side: int, name: str) -> Scores:
        runs = self._cases.runs
        column = runs[side].scores[name] if name in runs[side].scores else runs[side].fields[name]
        # Beside a script's main score, other columns are often filled only where they apply.
        secondary = runs[0].default_metrics is None and self._defaults[:1] not in ([], [name])
        # Among several parts, none is the main score just because its name comes first.
        is_part = "." in name or names.plain_name(name) not in names.QUALITY
        secondary |= runs[0].default_metrics is None and len(self._defaults) > 1 and is_part
        sparse = secondary or any(name in run.sparse for run in runs)
        return Scores.of(self._cases, side, name, column, sparse)

    def _stated(self, check: CheckPolicy, setting: str) -> Any:
        """Direction and range belong to a metric, so one check can state them for the others."""
        alike = (each for each in (check, *self._checks) if each.metric == check.metric)
        return next((v for each in alike if (v := getattr(each, setting)) is not None), None)

    def _top_level_range_fits(self, name: str, baseline: Scores) -> bool:
        """Among several metrics, it is not for those that plainly have a scale of their own."""
        is_share = not ((baseline.of_rows < 0) | (baseline.of_rows > 1)).any()
        has_its_own = is_share or names.says_lower_is_better(name)
        return not has_its_own or {each.metric for each in self._checks} == {name}

    def _direction(self, check: CheckPolicy, own_names: list[str]) -> tuple[bool, str]:
        name, runs = own_names[0], self._cases.runs
        if (stated := self._stated(check, "lower_is_better")) is not None:
            return stated, "the policy sets it"
        recorded = {run.lower_is_better.get(own) for run, own in zip(runs, own_names, strict=True)}
        if recorded >= {True, False}:
            finding = f"{quoted(name)} is better when higher in one run and when lower in another"
            raise GateError(runs[-1].source, finding, "run both with one version of the harness")
        natural: tuple[bool | None, str] = False, "nothing says otherwise"
        if recorded != {None}:
            natural = True in recorded, "the harness records it"
        elif names.says_lower_is_better(name) and self._is_measured(name):
            natural = True, "its name says so"
        elif names.may_be_lower_is_better(name):
            natural = None, ""

        top = self._policy.lower_is_better
        unstated = {e.metric for e in self._checks if self._stated(e, "lower_is_better") is None}
        if top is not None and name in unstated and top != natural[0]:
            if others := self._others_it_could_mean(name, unstated):
                finding = f"is set once for {listed([name, *others])}"
                fix = "state it for each, as in `checks: [{metric: NAME, lower-is-better: true}]`"
                raise GateError("lower-is-better", finding, fix)
            return top, "the policy sets it"
        if natural[0] is None and self._judging:
            finding = f"{quoted(name)} could be better when lower or when higher"
            raise GateError(runs[0].source, finding, "add `lower-is-better: true`, or `false`")
        return bool(natural[0]), natural[1]

    def _others_it_could_mean(self, name: str, unstated: set[str | None]) -> list[str]:
        """Return the other metrics that a top-level direction may have been meant for."""
        others = sorted({str(each.metric) for each in self._checks} - {name})
        if len(unstated) > 1 or (others and names.plain_name(name) in names.QUALITY):
            return others
        if self._policy.metric or any(each.metric for each in self._policy.checks):
            return []
        costs = filter(names.may_be_lower_is_better, self._cases.runs[0].scores)
        return [cost for cost in costs if cost != name]

    def _is_measured(self, name: str) -> bool:
        """A `latency` of true or false says whether a limit was kept."""
        return any(e.share_at_ends < 1 or not np.nansum(e.of_rows) for e in self._read[name])
