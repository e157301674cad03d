"""Breaking a check down by slice. A bad slice is a suspicion, never a verdict."""

import numpy as np

from gate.model.result import Slice
from gate.model.types import Ints
from gate.pairing.pairs import Pairs
from gate.stats.holm import holm_adjusted
from gate.stats.paired import default_estimate
from gate.verdict.advice import cases_to_show


def slice_results(pairs: Pairs, slices: dict[str, Ints], alpha: float) -> tuple[Slice, ...]:
    """Return the slices, worst first."""
    if not slices:
        return ()
    sample, scale = pairs.sample, pairs.scale
    position = np.full(pairs.cases.count, -1)
    position[sample.candidate.cases] = np.arange(len(sample.gains))
    parts = []
    for name, members in slices.items():
        chosen = position[members]
        if len(chosen := chosen[chosen >= 0]):
            groups = None if pairs.groups is None else pairs.groups[sample.candidate.cases[chosen]]
            gain = default_estimate(sample.gains[chosen], groups, scale.range, pairs.symmetric)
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
                scale.as_change(gain.limits(alpha)),
                gain.p_value,
                adjusted_p,
                suspect=looks_worse and adjusted_p < alpha,
                cases_to_confirm=(
                    cases_to_show(losses, groups, 0, alpha, scale.range) if looks_worse else None
                ),
            )
        )
    results.sort(
        key=lambda each: each.p_value if scale.sign * each.difference < 0 else 2 - each.p_value
    )
    return tuple(results)
