"""Breaking a check down by slice. Short of a collapse, a bad slice is only a suspicion."""

from gate.estimators.means import default_estimate
from gate.model.result import Slice
from gate.stats.distributions import critical_z
from gate.stats.holm import holm_adjusted
from gate.stats.values import turned
from gate.suite.pairs import Pairs
from gate.verdict.advice import cases_to_show

_CONFIRMED = 0.001  # below this p, more cases would add nothing


def slice_results(pairs: Pairs, alpha: float) -> tuple[Slice, ...]:
    """Return the slices, worst first."""
    scale, parts, results = pairs.scale, pairs.parts_of(pairs.sample), []
    gains = [
        default_estimate(part.gains, part.candidate.groups, scale, part.symmetric)
        for part in parts.values()
    ]
    adjusted = holm_adjusted([gain.p_value for gain in gains])
    for (name, part), gain, adjusted_p in zip(parts.items(), gains, adjusted, strict=True):
        before, groups = float(part.baseline.scores.mean()), part.candidate.groups
        slower_machine = critical_z(alpha) * pairs.question.machine_spread * before
        looks_worse = gain.value < -slower_machine and gain.p_value < alpha
        unconfirmed = looks_worse and gain.p_value >= _CONFIRMED
        results.append(
            Slice(
                name,
                len(part.gains),
                before,
                float(part.candidate.scores.mean()),
                scale.sign * gain.value,
                turned(gain.within(*scale.possible_gains).limits(alpha), scale.sign),
                gain.p_value,
                adjusted_p,
                suspect=looks_worse and adjusted_p < alpha,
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
