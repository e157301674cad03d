"""The slices and cases behind a change."""

from typing import Any

import numpy as np
from msgspec import UNSET

from gate.estimators.means import default_estimate
from gate.model import Floats, Ints, Mask
from gate.model.result import ChangedCase, Outcome, Slice, UnpairedCase
from gate.stats.distributions import critical_z
from gate.stats.holm import holm_adjusted
from gate.stats.values import turned
from gate.suite.pairs import Pairs
from gate.suite.past import Past, runs_of
from gate.verdict.advice import cases_to_show
from gate.verdict.collapse import CASE_DROP, CASE_GAIN, FEWEST_RUNS, moves_of
from gate.verdict.listing import Lister

_CONFIRMED = 0.001  # below this p, more cases would add nothing


def slice_results(pairs: Pairs, alpha: float) -> tuple[Slice, ...]:
    """Return the slices, worst first."""
    scale, parts, results = pairs.scale, pairs.parts_of(pairs.sample), []
    gains = [default_estimate(part, scale) for part in parts.values()]
    adjusted = holm_adjusted([gain.p_value for gain in gains])
    for (name, part), gain, adjusted_p in zip(parts.items(), gains, adjusted, strict=True):
        before, groups = part.baseline.mean, part.candidate.groups
        slower_machine = critical_z(alpha) * pairs.question.machine_spread * before
        looks_worse = gain.value < -slower_machine and gain.p_value < alpha
        unconfirmed = looks_worse and gain.p_value >= _CONFIRMED and not pairs.question.weight
        results.append(
            Slice(
                name,
                len(part.gains),
                before,
                part.candidate.mean,
                scale.sign * gain.value,
                turned(gain.within(*scale.possible_gains).limits(alpha), scale.sign),
                gain.p_value,
                adjusted_p,
                suspect=looks_worse and adjusted_p / 2 < alpha,  # only a loss is looked for
                cases_to_confirm=(
                    cases_to_show(-part.gains, groups, 0, alpha, scale.span)
                    if unconfirmed
                    else None
                ),
            )
        )
    results.sort(key=lambda each: (round(scale.sign * each.difference / scale.span, 9), -each.n))
    return tuple(results)


def flaky_cases(pairs: Pairs, outcomes: dict[Outcome, Mask]) -> Mask:
    """Return the cases whose mixed runs could explain their move, unless rechecks know more."""
    sample = pairs.sample
    flaky, moved = np.zeros(len(sample.gains), bool), np.flatnonzero(sample.gains)
    if pairs.scale.pass_fail and not (pairs.unpaired or pairs.candidate.reducer):
        before, after = sample.baseline.scores[moved], sample.candidate.scores[moved]
        size = np.abs(after - before) + 1e-9
        is_mixed = (before * (1 - before) > 0) | (after * (1 - after) > 0)
        repeated = np.minimum(sample.baseline.runs, sample.candidate.runs)[moved] >= FEWEST_RUNS
        flaky[moved] = is_mixed & (size < CASE_GAIN)
        flaky[moved] |= (pairs.variance_on_main > 0) & ~(repeated & (size >= CASE_DROP))
    for outcome, cases in outcomes.items():
        flaky[cases] = outcome == "flaky"
    return flaky


def changed_cases(
    pairs: Pairs, flaky: Mask, outcomes: dict[Outcome, Mask], most: int, case_text: bool
) -> tuple[ChangedCase, ...]:
    """Return the broken cases, then the fixed ones, each with the surest and largest first."""
    sample, cases, ranks = pairs.sample, pairs.cases, _ranks(pairs, outcomes)
    chosen = np.empty(0, np.intp)
    for moved in (sample.gains < 0, sample.gains > 0):
        indexes, room = np.flatnonzero(moved), most - len(chosen)
        if len(indexes) > room:
            indexes = indexes[np.argpartition(-ranks[indexes], room)[:room]]
        chosen = np.concatenate((chosen, indexes))
    if not len(chosen):
        return ()
    numbers, gains = sample.candidate.cases[chosen], sample.gains[chosen]
    labels = cases.labels(numbers, case_text)
    lister = Lister(pairs.suite, pairs.question.metric, pairs.side, case_text)
    *texts, details = lister.described(numbers, gains < 0)
    listed = list(
        map(
            ChangedCase,
            labels,
            np.where(gains < 0, "broken", "fixed").tolist(),
            flaky[chosen].tolist(),
            sample.baseline.scores[chosen].tolist(),
            sample.candidate.scores[chosen].tolist(),
            *texts,
            *_other_runs(pairs, chosen, outcomes),
            details,
        )
    )
    by_label = np.array(sorted(range(len(labels)), key=labels.__getitem__), np.intp)
    order = by_label[np.lexsort((-ranks[chosen][by_label], gains[by_label] > 0))]
    return tuple(listed[index] for index in order.tolist())


def _ranks(pairs: Pairs, outcomes: dict[Outcome, Mask]) -> Floats:
    """A move ranks by its size, less the case's usual wavering. What rechecks showed beats both."""
    sample = pairs.sample
    ranks, moved = np.abs(sample.gains), np.flatnonzero(sample.gains)
    ranks[moved] -= 2 * np.sqrt(pairs.variance_on_main)
    step = 3 * np.abs(ranks).max(initial=0) or 1
    if not outcomes and pairs.scale.pass_fail and not pairs.unpaired:
        ranks[moves_of(pairs, sample)[0]] += step  # they broke for good
    for outcome, cases in outcomes.items():
        ranks[cases] += {"flaky": -step, "unsettled": 0}.get(outcome, step)
    return ranks


def _other_runs(pairs: Pairs, chosen: Ints, outcomes: dict[Outcome, Mask]) -> list[list[Any]]:
    """Return the chosen cases' runs on main, their rechecks, and what those showed."""
    side, metric, rechecked = pairs.sample.candidate, pairs.question.metric, pairs.suite.rechecked
    history, again = [[UNSET] * len(chosen)] * 2
    if past := Past.of(pairs.suite, metric, side.cases[chosen]):
        history = runs_of(past.scores, past.runs)
    shown: Any = np.full(len(chosen), UNSET, object)
    if outcomes and rechecked:
        scores = rechecked.scores[metric.name][side.cases[chosen]]
        scores = np.column_stack((side.scores[chosen], scores))
        runs = np.column_stack((side.runs[chosen], rechecked.runs[side.cases[chosen]]))
        again = runs_of(scores, ~np.isnan(scores) * runs.astype(float))
        for outcome, cases in outcomes.items():
            shown[cases[chosen]] = outcome
    return [history, again, shown.tolist()]


def unpaired_cases(pairs: Pairs, most: int, case_text: bool) -> tuple[UnpairedCase, ...]:
    lost = {"errored": pairs.owed & ~pairs.usable}
    return _listed(pairs, lost if pairs.unpaired else pairs.unpaired_by_reason, most, case_text)


def unmoved_cases(
    pairs: Pairs, missed_floor: bool, most: int, case_text: bool
) -> tuple[UnpairedCase, ...]:
    """Return the compared cases that did not move, and still need a look."""
    candidate, floor = pairs.candidate, pairs.question.floor
    if not (missed_floor or pairs.accounting.lost_runs):
        return ()
    unmoved = pairs.owed & pairs.usable & (candidate.mean == pairs.baseline.mean)
    unmoved |= pairs.usable & pairs.unpaired
    short = unmoved & missed_floor & (pairs.scale.sign * (candidate.mean - (floor or 0)) < 0)
    lost = unmoved & ~short & (candidate.lost_runs > 0)
    return _listed(pairs, {"floor": short, "lost-runs": lost}, most, case_text)


def _listed(
    pairs: Pairs, by_reason: dict[str, Mask], most: int, case_text: bool
) -> tuple[UnpairedCase, ...]:
    chosen: list[int] = []
    reasons: list[str] = []
    for reason, mask in by_reason.items():
        chosen += np.flatnonzero(mask)[: most - len(chosen)].tolist()
        reasons += [reason] * (len(chosen) - len(reasons))
    lister = Lister(pairs.suite, pairs.question.metric, pairs.side, case_text)
    return lister.listed(np.array(chosen), reasons) if chosen else ()
