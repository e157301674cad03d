"""Main's earlier runs, lined up with a baseline's cases. They never enter the baseline's score."""

import math
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from gate.errors import GateError
from gate.model import Floats, Ints, Mask
from gate.model.cells import as_flags
from gate.model.remembered import RUNS_OF_CASES, RUNS_OF_LEVELS, History, Level, Origin, Track
from gate.model.result import Runs
from gate.model.run import CACHED, Run
from gate.settings.policy import Policy
from gate.stats.shifts import Shifts, find_shifts
from gate.stats.single import RunMean
from gate.suite import Suite, resolve
from gate.suite.cases import Cases
from gate.suite.classes import with_matches
from gate.suite.identity import match_cases
from gate.suite.metrics import Metric
from gate.suite.scale import refuse_another_scale
from gate.suite.scores import Scores

_STORED_DIGITS = 1e-4  # a snapshot rounds earlier scores, which is no variation
LEVEL_ALPHA = 0.05  # a stored interval outlives the policy that it was stored under


class Past(NamedTuple):
    """Some cases' scores on main: a line for each case, and a column for each run, newest first."""

    scores: Floats  # the baseline comes first; NaN where the case has no score
    runs: Floats  # how many single runs each score stands for

    @classmethod
    def of(cls, suite: Suite, metric: Metric, cases: Ints) -> "Past | None":
        """Return None where the baseline remembers no earlier run on this metric."""
        history, own = suite.cases.runs[0].history, metric.scores[0]
        track = history.tracks.get(metric.name) if history else None
        if own.reducer or not (history and track and track.earlier.size):
            return None
        earlier = _lines_of(history, track, suite.cases, 0, cases)
        scores = np.column_stack((own.mean[cases], earlier))
        runs = ~np.isnan(scores) * np.array(
            [level.repeats if level else 1 for level in track.levels[:RUNS_OF_CASES]], float
        )
        runs[:, 0] = own.runs[cases]
        return cls(scores, runs)

    @property
    def variance(self) -> Floats:
        """Of each case's scores from run to run; 0 where it has only one."""
        known = (~np.isnan(self.scores)).sum(axis=1)
        gaps = self.scores - np.fmin.reduce(self.scores, axis=1)[:, None]
        gaps[gaps <= _STORED_DIGITS * np.abs(self.scores)] = 0
        gaps -= (np.nansum(gaps, axis=1) / known.clip(1))[:, None]
        variance: Floats = np.nansum(gaps**2, axis=1) / (known - 1).clip(1)
        return variance

    @property
    def mean(self) -> Floats:
        return _mean_of_runs(self.scores, self.runs)

    @property
    def repeats(self) -> int:
        """How often the baseline usually ran a case."""
        return _usual(self.runs[:, 0].astype(np.intp))

    @property
    def noise(self) -> Floats:
        """The variance of a single run of each case, or NaN where it has only one score."""
        known = (self.runs > 0).sum(axis=1)
        shrunk = (1 / np.where(self.runs, self.runs, np.inf)).sum(axis=1) / known.clip(1)
        noise: Floats = self.variance / np.where(known > 1, shrunk, np.nan)
        return noise

    def shifts(self, least: float) -> Shifts:
        return find_shifts(self.scores, least - 1e-9)

    def since(self, shifts: Shifts) -> "Past":
        """Leave out each case's runs from before it stepped for good."""
        since = shifts.runs_since[:, None]
        stale = (np.arange(self.scores.shape[1]) >= since) & (since > 0)
        return Past(np.where(stale, np.nan, self.scores), self.runs * ~stale)


def runs_of(scores: Floats, runs: Floats) -> list[Any]:
    """Return the `Runs` of each line of scores, or UNSET where it has only one."""
    counts, lines = runs.sum(axis=1), (tuple(x for x in each if x == x) for each in scores.tolist())
    means = _mean_of_runs(scores, runs)
    return [
        Runs(line, int(count), mean) if len(line) > 1 else UNSET
        for line, count, mean in zip(lines, counts.tolist(), means.tolist(), strict=True)
    ]


def _mean_of_runs(scores: Floats, runs: Floats) -> Floats:
    counts = runs.sum(axis=1)
    mean: Floats = np.nansum(scores * runs, axis=1) / np.where(counts, counts, np.nan)
    return mean


def _lines_of(history: History, track: Track, cases: Cases, side: int, chosen: Ints) -> Floats:
    line_of_case = np.full(cases.count, -1)
    line_of_case[cases.case_of_row[side][history.rows]] = np.arange(len(history.rows))
    lines, found = line_of_case[chosen], np.full((len(chosen), track.earlier.shape[1]), np.nan)
    found[lines >= 0] = track.earlier[lines[lines >= 0]]
    return found


class _Table:
    """One metric's history while it is gathered: a column of the run's cases for each run."""

    def __init__(self, metric: Metric) -> None:
        self.metric, own = metric, metric.scores[0]
        self.columns, self.repeats = [own.mean], [_usual(own.runs)]
        self.unchanged = np.ones(len(own.mean), bool)
        self.stored: tuple[Level | None, ...] = ()  # those that the oldest run brought along

    def add(self, cases: Cases, ours: Ints, unchanged: Mask, oldest: bool) -> None:
        """Add the second of these runs. `ours` are the first one's cases, in the table's order."""
        run, scores = cases.runs[1], self._scores(cases)
        self.unchanged &= unchanged & (scores is not None)
        columns = [np.full(len(ours), np.nan) if scores is None else scores.mean[ours]]
        self.repeats.append(_usual(scores.runs) if scores else 1)
        if oldest and run.history and (track := run.history.tracks.get(self.metric.name)):
            columns += list(_lines_of(run.history, track, cases, 1, ours).T)
            self.stored = track.levels
        self.columns += [np.where(self.unchanged, each, np.nan) for each in columns]

    def _scores(self, cases: Cases) -> Scores | None:
        run, metric = cases.runs[1], self.metric
        if (found := run.score_or_field(metric.name)) is None:
            return None
        name, column = found
        scores = Scores.of(cases, 1, name, column, sparse=False)
        # One run of passes and failures may come from a graded metric.
        scale = replace(metric.scale, kind="graded") if metric.scale.pass_fail else metric.scale
        try:
            refuse_another_scale(name, scale, False, run, scores, metric.scores[0])
            refuse_another_scale(name, scale, False, run, metric.scores[0], scores)
        except GateError:
            return None
        return scores

    def track(self, runs: int, groups: Ints | None, cached: list[Mask]) -> Track:
        """Take, for each run, the cases whose answers were copies of the run before."""
        fresh = len(self.repeats) - bool(self.stored)
        levels, latest = list(self.stored), np.full(len(self.unchanged), np.nan)
        for index, column in reversed(list(enumerate(self.columns))):
            if index < fresh:
                before = next(filter(None, levels), None)
                levels.insert(0, self._level(index, latest, before, groups))
            latest = np.where(np.isnan(column), latest, column)
        earlier = np.full((len(latest), min(runs, RUNS_OF_CASES) - 1), np.nan)
        for index, column in enumerate(self.columns[1 : earlier.shape[1] + 1]):
            earlier[:, index] = np.where(cached[index] if cached[index:] else False, np.nan, column)
        return Track((*levels, *[None] * runs)[:runs], earlier)

    def _level(
        self, index: int, latest: Floats, before: Level | None, groups: Ints | None
    ) -> Level | None:
        """Set a run against each case's `latest` score, so that a lost run leaves no gap."""
        column = self.columns[index]
        scored, known = ~np.isnan(column), ~np.isnan(latest)
        if not scored.any():
            return None
        scores, (low, high) = column[scored], self.metric.scale.bounds
        bounds = min(low, float(scores.min())), max(high, float(scores.max()))
        mean = RunMean.of(scores, None if groups is None else groups[scored], bounds)
        size, moves = int((scored | known).sum()), np.nan_to_num(column - latest)
        moves = moves if groups is None else np.bincount(groups, moves).astype(float)
        return Level(
            mean.value,
            *mean.limits(LEVEL_ALPHA),
            cases=size,
            repeats=self.repeats[index],
            change=float(moves.sum()) / size,
            noise=math.sqrt(moves @ moves / 2) / size,
            renewed=1 - int(known.sum()) / max(size, before.cases if before else 0),
        )


def _usual(runs: Ints) -> int:
    return int(np.bincount(runs, minlength=2)[1:].argmax()) + 1


def remembered(run: Run, earlier: Sequence[Run], policy: Policy, origin: Origin) -> Run:
    """Return a run that carries these earlier ones, and whatever the oldest of them carries."""
    policy, earlier = replace(policy, unpaired=False), earlier[: RUNS_OF_LEVELS - 1]
    earlier = list(map(with_matches, earlier)) if policy.reads_labels else earlier
    suite = resolve([run], policy, judging=False)
    rows, origins = suite.cases.row_of_case[0], [origin]
    tables = [_Table(metric) for metric in suite.metrics]
    cached = [_cached(suite.cases, 0)]
    for count, older in enumerate(earlier, 1):
        cases, oldest = match_cases([run, older], policy), count == len(earlier)
        ours = cases.case_of_row[0][rows]
        unchanged = _unchanged(cases, policy)[ours]
        for table in tables:
            table.add(cases, ours, unchanged, oldest)
        cached.append(_cached(cases, 1)[ours])
        own = older.history.origins if older.history else [Origin(file=PurePath(older.source).name)]
        origins += own if oldest else own[:1]
    del origins[RUNS_OF_LEVELS:]
    tracks = {
        table.metric.name: table.track(len(origins), suite.clusters, cached) for table in tables
    }
    return replace(run, history=History(tuple(origins), rows, tracks))


def _cached(cases: Cases, side: int) -> Mask:
    run = cases.runs[side]
    fresh = ~as_flags(run.fields.get(CACHED), run.size)
    cached: Mask = np.bincount(cases.case_of_row[side], fresh, cases.count) == 0
    return cached & cases.present(side)


def _unchanged(cases: Cases, policy: Policy) -> Mask:
    """Return the cases that both runs asked and graded alike. A new judge is never excused."""
    now, then = cases.runs
    if now.provenance.differs(then.provenance, "judge"):
        return np.zeros(cases.count, bool)
    edited = cases.edits["expected"][1]
    if not policy.accept_input_change:
        unchecked = not (now.has_inputs and then.has_inputs)
        edited = edited | cases.edits["input"][1]
        edited |= unchecked and now.provenance.differs(then.provenance, "dataset")
    return ~edited
