"""Breaking a check down by slice. A bad slice is a suspicion, never a verdict."""

from gate.estimators.means import default_estimate
from gate.model.result import Slice
from gate.stats.holm import holm_adjusted
from gate.stats.values import turned
from gate.suite.pairs import Pairs
from gate.verdict.advice import cases_to_show


def slice_results(pairs: Pairs, alpha: float) -> tuple[Slice, ...]:
    """Return the slices, worst first."""
    sample, scale, parts = pairs.sample, pairs.scale, []
    for name, chosen in pairs.slices_in(sample).items():
        groups = None if sample.candidate.groups is None else sample.candidate.groups[chosen]
        gain = default_estimate(sample.gains[chosen], groups, scale, sample.symmetric)
        parts.append((name, chosen, groups, gain))
    adjusted = holm_adjusted([gain.p_value for *_, gain in parts])
    results = []
    for (name, chosen, groups, gain), adjusted_p in zip(parts, adjusted, strict=True):
        looks_worse = gain.value < 0 and gain.p_value < alpha
        losses = -sample.gains[chosen]
        results.append(
            Slice(
                name,
                len(chosen),
                float(sample.baseline.scores[chosen].mean()),
                float(sample.candidate.scores[chosen].mean()),
                scale.sign * gain.value,
                turned(gain.limits(alpha), scale.sign),
                gain.p_value,
                adjusted_p,
                suspect=looks_worse and adjusted_p < alpha,
                cases_to_confirm=(
                    cases_to_show(losses, groups, 0, alpha, scale.span) if looks_worse else None
                ),
            )
        )
    results.sort(
        key=lambda each: each.p_value if scale.sign * each.difference < 0 else 2 - each.p_value
    )
    return tuple(results)
