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
from gate.stats.moves import Moves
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
BEYOND_NOISE = 1.7  # the z that rechecked breaks must reach; three steady cases just do
_ROUNDING = 1e-9


class Scope(NamedTuple):
    """Cases that collapse together, if they fall by `drop` and their statistic passes `z`."""

    slice: str | None
    members: Ints | None  # None for all
    drop: float
    z: float


def can_collapse(pairs: Pairs) -> bool:
    """An amount has no range to fall through, and some figures are no mean of scores."""
    return pairs.scale.kind != "amount" and pairs.question.figure.kind in ("mean", "reducer")


def scopes(pairs: Pairs, share_of_alpha: float) -> Iterator[Scope]:
    """Yield the check's cases, unless a delta says what a suite may lose, and then each slice."""
    if pairs.unpaired and pairs.suite.clusters is not None:
        return  # other cases, in groups: only the interval can weigh that
    if pairs.question.delta is None and not pairs.unpaired:
        yield Scope(None, None, SUITE_DROP, -normal_quantile(SUITE_P))
    if pairs.question.slice:
        yield Scope(None, None, SLICE_DROP, -normal_quantile(SLICE_P * share_of_alpha))
    slices = {} if pairs.question.slice else pairs.suite.slices
    # A slice of very few runs could never show anything, so it takes no share of the error rate.
    runs = {name: pairs.baseline.runs[members].sum() for name, members in slices.items()}
    family = max(sum(count > normal_quantile(SLICE_P) ** 2 for count in runs.values()), 1)
    z = -normal_quantile(SLICE_P * share_of_alpha / family)
    yield from (
        Scope(name, members, SLICE_DROP, z) for name, members in slices.items() if runs[name]
    )


def fall_of(pairs: Pairs, sample: Sample) -> float:
    """Return how much worse a sample's mean got: the lesser loss, with weights and without."""
    changes = [float(sample.baseline.scores.mean() - sample.candidate.scores.mean())]
    if sample.candidate.weights is not None:
        changes.append(sample.baseline.mean - sample.candidate.mean)
    return min(pairs.scale.sign * change for change in changes) / pairs.scale.span + _ROUNDING


def has_collapsed(pairs: Pairs, sample: Sample | None, scope: Scope) -> bool:
    """Take the sample of the scope's own cases, if any of them has a score."""
    if sample is None or fall_of(pairs, sample) < scope.drop:
        return False
    scale, sides = pairs.scale, (sample.baseline, sample.candidate)
    shares = [((side.scores - scale.bounds[0]) / scale.span).clip(0, 1) for side in sides]
    runs = [side.runs for side in sides]
    if pairs.unpaired:  # each side's cases stand in for the runs of one case
        shares, runs = [s.mean(keepdims=True) for s in shares], [np.array(r.shape) for r in runs]
    z = scale.sign * mantel_haenszel_z(shares[0], shares[1], runs[0], runs[1])
    if sample.symmetric:  # graded scores vary far less than that test allows for
        z = max(z, sign_statistic(Tally.of(-sample.gains)))
    return z > scope.z


def moves_of(pairs: Pairs, sample: Sample) -> tuple[Mask, Mask, Mask]:
    """Return the cases that broke for good, that fell as far in too few runs, and that leapt."""
    gains: Floats = sample.gains / pairs.scale.span
    fell = gains <= _ROUNDING - CASE_DROP
    repeated = np.minimum(sample.baseline.runs, sample.candidate.runs) >= FEWEST_RUNS
    broken, leapt = fell & repeated, gains >= CASE_GAIN - _ROUNDING
    if (moves := pairs.moves) is None:
        return broken, fell & ~broken, leapt

    def in_sample(chosen: Mask) -> Mask:
        cases = np.zeros(pairs.cases.count, bool)
        cases[pairs.sample.candidate.cases] = chosen & (moves.answers > 0)
        return cases[sample.candidate.cases]

    broken |= in_sample(lasting_breaks(moves))
    leapt &= ~in_sample(moves.lasting < CASE_GAIN - _ROUNDING)
    if pairs.suite.rechecked and pairs.suite.rechecked.trusted:
        fell &= ~in_sample(moves.since_baseline > _ROUNDING - CASE_DROP)
    return broken, fell & ~broken, leapt


def lasting_breaks(moves: Moves) -> Mask:
    """Return the cases that broke for good, once rechecks and main's history count as runs."""
    runs = np.minimum(moves.runs_of_main, moves.runs_after + moves.runs_again)
    fell: Mask = (moves.gains < 0) & (moves.lasting <= _ROUNDING - CASE_DROP)
    fell &= runs >= FEWEST_RUNS
    return fell


def collapse_findings(
    pairs: Pairs, sample: Sample, policy: Policy, alpha: float
) -> Iterator[Finding]:
    """Take the check's `alpha`: these rules get the same share of their error rates."""
    if not can_collapse(pairs):
        return
    share_of_alpha = alpha / policy.alpha
    found = list(_collapses(pairs, sample, policy, share_of_alpha))
    if pairs.question.delta is None and not found and _is_doubtful(pairs, sample, share_of_alpha):
        text = (
            f"{moved(pairs, fall_of(pairs, sample))}. That could be noise, but is too much to pass "
            "unchecked."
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
    """Of many noisy checks one often falls this far, so past the first it must also be unlikely."""
    if share_of_alpha == 1 or pairs.question is pairs.suite.questions[0]:
        return fall_of(pairs, sample) >= DOUBTFUL_DROP
    scope = Scope(None, None, DOUBTFUL_DROP, -normal_quantile(share_of_alpha**2 / 2))
    return has_collapsed(pairs, sample, scope)


def _collapses(
    pairs: Pairs, sample: Sample, policy: Policy, share_of_alpha: float
) -> Iterator[Breach]:
    parts = pairs.parts_of(sample)
    fallen = {
        scope.slice
        for scope in scopes(pairs, share_of_alpha)
        if has_collapsed(pairs, parts.get(scope.slice) if scope.slice else sample, scope)
    }
    if None in fallen:
        text = f"{moved(pairs, fall_of(pairs, sample))} on these cases, which no rerun explains."
        yield Breach("collapse", text, title=whole_collapse(pairs))
    if names := sorted(filter(None, fallen), key=lambda name: (-fall_of(pairs, parts[name]), name)):
        worst, part = quoted(names[0], 200), parts[names[0]]
        text = (
            f"Slice {worst} collapsed: {moved(pairs, fall_of(pairs, part))} over its "
            f"{counted(len(part.candidate.cases), 'case')}."
        )
        others = f" So did {listed(names[1:], 3)}." if names[1:] else ""
        yield Breach("collapse", text + others, title=f"slice {worst} collapsed")
    if pairs.question.delta is None and not pairs.unpaired:
        broken, _, leapt = moves_of(pairs, sample)
        if pairs.moves and pairs.moves.beyond_noise < BEYOND_NOISE:
            # Main's last commit may have broken them, so only the baseline's own repeats count.
            broken &= np.minimum(sample.baseline.runs, sample.candidate.runs) >= FEWEST_RUNS
        if broken.sum() >= FEWEST_BROKEN and not leapt.any():
            cases, text = broken_for_good(pairs, sample, policy)
            title = f"{counted(broken.sum(), 'case')} broke for good"
            yield Breach("collapse", f"{text} No case gained nearly as much.", cases, title)


def whole_collapse(pairs: Pairs) -> str:
    return f"{title_of(pairs) if len(pairs.suite.questions) > 1 else 'the score'} collapsed"


def _too_many_broken(pairs: Pairs, sample: Sample, policy: Policy, most: int) -> Iterator[Finding]:
    broken, unconfirmed, _ = moves_of(pairs, sample)
    if broken.sum() > most:
        names, text = broken_for_good(pairs, sample, policy)
        title = f"{counted(broken.sum(), 'case')} broke for good"
        yield Breach("max-broken", f"{text} `max-broken` allows {most:,}.", names, title)
    elif broken.sum() + unconfirmed.sum() > most:
        names = names_of(pairs.suite, sample.candidate.cases[unconfirmed], policy)
        text = f"{counted(unconfirmed.sum(), 'case')} may have broken for good: {listed(names, 5)}."
        fix = (
            f"`max-broken` needs {FEWEST_RUNS} runs of a case on each side to tell: repeats, or "
            "`recheck` and main's history."
        )
        if pairs.moves and pairs.moves.answers.any():
            fix = (
                "Look at them. Rechecks did not clear them, but main has not passed them steadily."
            )
        yield Note("unconfirmed-breaks", "doubt", text, fix)


def broken_for_good(pairs: Pairs, sample: Sample, policy: Policy) -> tuple[tuple[str, ...], str]:
    """Return the names of the cases that broke for good, and a sentence that lists them."""
    cases = sample.candidate.cases[moves_of(pairs, sample)[0]]
    names = names_of(pairs.suite, cases, policy)
    count = counted(len(cases), "case")
    return names, f"{count} broke for good on {title_of(pairs)}: {listed(names, 5)}."


def title_of(pairs: Pairs) -> str:
    return quoted(pairs.question.name, 200) + in_variant(pairs.suite, pairs.side)


def moved(pairs: Pairs, fall: float) -> str:
    """Say that a check got worse by a share of its span."""
    unit = " points" if pairs.scale.is_share else "% of its range"
    if pairs.cases.runs[0].is_even:
        return f"{title_of(pairs)} is {fall * 100:.0f} points under an even split"
    verb = "rose" if pairs.scale.lower_is_better else "fell"
    return f"{title_of(pairs)} {verb} {fall * 100:.0f}{unit}"
