"""The slices and cases behind a change. Text is read only for the cases that are listed."""

from typing import Any, cast

import numpy as np
from msgspec import UNSET

from gate.estimators.means import default_estimate
from gate.model import Floats, Ints, Mask
from gate.model.result import ChangedCase, Outcome, Slice, UnpairedCase
from gate.stats.distributions import critical_z
from gate.stats.holm import holm_adjusted
from gate.stats.values import turned
from gate.suite.cases import readable
from gate.suite.pairs import Pairs
from gate.suite.past import Past, runs_of
from gate.text import printable, shorten
from gate.verdict.advice import cases_to_show

LONGEST_TEXT = 2_000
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
    results.sort(
        key=lambda each: each.p_value if scale.sign * each.difference < 0 else 2 - each.p_value
    )
    return tuple(results)


def flaky_cases(pairs: Pairs, outcomes: dict[Outcome, Mask]) -> Mask:
    """Return the moved cases that both passed and failed on one side, unless rechecks know more."""
    sample = pairs.sample
    flaky, moved = np.zeros(len(sample.gains), bool), np.flatnonzero(sample.gains)
    if pairs.scale.pass_fail and not (pairs.unpaired or pairs.candidate.reducer):
        before, after = sample.baseline.scores[moved], sample.candidate.scores[moved]
        flaky[moved] = (before * (1 - before) > 0) | (after * (1 - after) > 0)
        flaky[moved] |= pairs.variance_on_main > 0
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
    numbers, gains = sample.candidate.cases[chosen], sample.gains[chosen]
    labels = cases.labels(numbers, case_text)
    texts: list[list[str | None]] = [[None] * len(chosen)] * 3
    if case_text:
        if any("input" in run.fields for run in cases.runs):
            texts[0] = [_shown(cases.cell("input", case)) for case in numbers.tolist()]
        texts[1:] = (_outputs(pairs, side, numbers, gains < 0) for side in (0, pairs.side))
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


def _outputs(pairs: Pairs, side: int, numbers: Ints, broken: Mask) -> list[str | None]:
    """Return, of each case's repeats, the output that shows the change."""
    column = pairs.cases.runs[side].fields.get("output")
    if column is None:
        return [None] * len(numbers)
    wants_best = np.zeros(pairs.cases.count)
    wants_best[numbers] = np.where(broken == (side == 0), 1, -1) * pairs.scale.sign
    case_of_row = pairs.cases.case_of_row[side]
    rows = np.flatnonzero(wants_best[case_of_row])
    merit = wants_best[case_of_row[rows]] * pairs.question.metric.scores[side].of_rows[rows]
    # The best is written last, and lost runs first.
    rows = rows[np.argsort(-merit, kind="stable")][::-1]
    row_of = dict(zip(case_of_row[rows].tolist(), rows.tolist(), strict=True))
    return [_shown(column[row_of[case]]) if case in row_of else None for case in numbers.tolist()]


def _shown(cell: Any) -> str | None:
    return printable(shorten(readable(cell), LONGEST_TEXT)) or None


def unpaired_cases(pairs: Pairs, most: int, case_text: bool) -> tuple[UnpairedCase, ...]:
    listed: list[UnpairedCase] = []
    for reason, mask in () if pairs.unpaired else pairs.unpaired_by_reason.items():
        labels = pairs.cases.labels(np.flatnonzero(mask)[: most - len(listed)], case_text)
        listed += [UnpairedCase(label, cast(Any, reason)) for label in sorted(labels)]
    return tuple(listed)
