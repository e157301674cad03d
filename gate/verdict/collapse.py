"""Whether these very cases broke.

An interval asks if a loss would hold on new cases, so it cannot see a few cases or clusters that
break, however often they are run. Here only run-to-run noise counts. That would also block harmless
trades of one case for another, so it blocks only a collapse. Sizes are shares of the metric's span.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gate.model import Floats, Ints, Mask
from gate.model.result import Breach, Note
from gate.settings.policy import Policy
from gate.stats.distributions import normal_quantile
from gate.stats.normal import mantel_haenszel_z
from gate.stats.ordered import sign_statistic
from gate.stats.values import Tally
from gate.suite.pairs import Pairs, Sample
from gate.text import counted, listed, quoted
from gate.verdict.decision import Finding
from gate.verdict.rules import in_variant, names_of

SUITE_DROP, SUITE_P = 0.1, 0.001
SLICE_DROP, SLICE_P = 0.3, 0.01
DOUBTFUL_DROP = 0.2
FEWEST_RUNS, CASE_DROP, CASE_GAIN, FEWEST_BROKEN = 3, 0.8, 0.6, 3
WHOLE = "the score collapsed"
_ROUNDING = 1e-9


class Scope(NamedTuple):
    """Cases that collapse together, if they fall by `drop` and their statistic passes `z`."""

    slice: str | None
    members: Ints | None  # None for all
    drop: float
    z: float


def can_collapse(pairs: Pairs, policy: Policy) -> bool:
    """An amount has no range to fall through, and a statistic is not about the cases' mean."""
    return pairs.scale.kind != "amount" and not policy.statistic


def scopes(pairs: Pairs, share_of_alpha: float) -> Iterator[Scope]:
    """Yield the suite, unless a delta says what it may lose, and then each slice."""
    if pairs.question.delta is None:
        yield Scope(None, None, SUITE_DROP, -normal_quantile(SUITE_P))
    slices = {} if pairs.question.slice else pairs.suite.slices
    # A slice of very few runs could never show anything, so it takes no share of the error rate.
    runs = {name: pairs.baseline.runs[members].sum() for name, members in slices.items()}
    family = max(sum(count > normal_quantile(SLICE_P) ** 2 for count in runs.values()), 1)
    z = -normal_quantile(SLICE_P * share_of_alpha / family)
    yield from (
        Scope(name, members, SLICE_DROP, z) for name, members in slices.items() if runs[name]
    )


def fall_of(pairs: Pairs, sample: Sample, places: Ints | slice = slice(None)) -> float:
    """Return how far the mean of some of a sample's cases fell."""
    before, after = (
        float(side.scores[places].mean()) for side in (sample.baseline, sample.candidate)
    )
    return pairs.scale.sign * (before - after) / pairs.scale.span + _ROUNDING


def has_collapsed(pairs: Pairs, sample: Sample, scope: Scope, places: Ints | slice) -> bool:
    if pairs.unpaired or fall_of(pairs, sample, places) < scope.drop:
        return False
    scale, sides = pairs.scale, (sample.baseline, sample.candidate)
    before, after = (((s.scores[places] - scale.bounds[0]) / scale.span).clip(0, 1) for s in sides)
    z = scale.sign * mantel_haenszel_z(before, after, *(side.runs[places] for side in sides))
    if sample.symmetric:  # graded scores vary far less than that test allows for
        z = max(z, sign_statistic(Tally.of(-sample.gains[places])))
    return z > scope.z


def moves_of(pairs: Pairs, sample: Sample) -> tuple[Mask, Mask, Mask]:
    """Return the cases that broke for good, that fell as far in too few runs, and that leapt."""
    gains: Floats = sample.gains / pairs.scale.span
    fell = gains <= _ROUNDING - CASE_DROP
    repeated = np.minimum(sample.baseline.runs, sample.candidate.runs) >= FEWEST_RUNS
    return fell & repeated, fell & ~repeated, gains >= CASE_GAIN - _ROUNDING


def collapse_findings(
    pairs: Pairs, sample: Sample, policy: Policy, share_of_alpha: float
) -> Iterator[Finding]:
    if not can_collapse(pairs, policy):
        return
    found = list(_collapses(pairs, sample, policy, share_of_alpha))
    if pairs.question.delta is None and not found and _is_doubtful(pairs, sample, share_of_alpha):
        text = (
            f"{title_of(pairs)} fell {in_points(pairs, fall_of(pairs, sample))}. That could be "
            "noise, but is too much to pass unchecked."
        )
        fix = "Run each case a few more times on both sides, or add cases."
        yield Note("large-drop", "doubt" if policy.on_collapse == "fail" else "caveat", text, fix)
    for breach in found:
        fix = "Look at the cases that got worse."
        yield (
            breach if policy.on_collapse == "fail" else Note("collapse", "caveat", breach.text, fix)
        )
    if policy.max_broken is not None and not pairs.unpaired:
        yield from _too_many_broken(pairs, sample, policy, policy.max_broken)


def _is_doubtful(pairs: Pairs, sample: Sample, share_of_alpha: float) -> bool:
    """Among many noisy checks one often falls this far by chance, so there it must be unlikely."""
    if share_of_alpha == 1 or pairs.unpaired:
        return fall_of(pairs, sample) >= DOUBTFUL_DROP
    scope = Scope(None, None, DOUBTFUL_DROP, -normal_quantile(share_of_alpha**2 / 2))
    return has_collapsed(pairs, sample, scope, slice(None))


def _collapses(
    pairs: Pairs, sample: Sample, policy: Policy, share_of_alpha: float
) -> Iterator[Breach]:
    if pairs.unpaired:
        return
    places, fallen = pairs.slices_in(sample), {}
    for scope in scopes(pairs, share_of_alpha):
        where = slice(None) if scope.slice is None else places.get(scope.slice)
        if where is not None and has_collapsed(pairs, sample, scope, where):
            fallen[scope.slice] = fall_of(pairs, sample, where)
    if None in fallen:
        text = f"{title_of(pairs)} fell {in_points(pairs, fallen.pop(None))} on these cases"
        yield Breach("collapse", f"{text}, which no rerun explains.", title=WHOLE)
    if names := sorted(map(str, fallen), key=lambda name: -fallen[name]):
        worst, others = names[0], f" So did {listed(names[1:], 3)}." if names[1:] else ""
        text = (
            f"Slice {quoted(worst, 40)} collapsed: {title_of(pairs)} fell "
            f"{in_points(pairs, fallen[worst])} over its {counted(len(places[worst]), 'case')}."
        )
        yield Breach("collapse", text + others, title=f"slice {quoted(worst, 40)} collapsed")
    broken, _, leapt = moves_of(pairs, sample)
    if pairs.question.delta is None and broken.sum() >= FEWEST_BROKEN and not leapt.any():
        names_broken, text = broken_for_good(pairs, sample, policy)
        title = f"{counted(broken.sum(), 'case')} broke for good"
        yield Breach("collapse", f"{text} None was fixed.", names_broken, title)


def _too_many_broken(pairs: Pairs, sample: Sample, policy: Policy, most: int) -> Iterator[Finding]:
    broken, unconfirmed, _ = moves_of(pairs, sample)
    if broken.sum() > most:
        names, text = broken_for_good(pairs, sample, policy)
        title = f"{counted(broken.sum(), 'case')} broke for good"
        yield Breach("max-broken", f"{text} `max-broken` allows {most:,}.", names, title)
    elif broken.sum() + unconfirmed.sum() > most:
        names = names_of(pairs.suite, sample.candidate.cases[unconfirmed], policy)
        text = f"{counted(unconfirmed.sum(), 'case')} may have broken for good: {listed(names, 5)}."
        fix = f"`max-broken` needs {FEWEST_RUNS} runs of a case on each side to tell."
        yield Note("unconfirmed-breaks", "doubt", text, fix)


def broken_for_good(pairs: Pairs, sample: Sample, policy: Policy) -> tuple[tuple[str, ...], str]:
    """Return the names of the cases that broke for good, and a sentence that lists them."""
    cases = sample.candidate.cases[moves_of(pairs, sample)[0]]
    names = names_of(pairs.suite, cases, policy)
    count = counted(len(cases), "case")
    return names, f"{count} broke for good on {title_of(pairs)}: {listed(names, 5)}."


def title_of(pairs: Pairs) -> str:
    return quoted(pairs.question.name, 40) + in_variant(pairs.suite, pairs.side)


def in_points(pairs: Pairs, share: float) -> str:
    return f"{share * 100:.0f}" + (" points" if pairs.scale.is_share else "% of its range")
