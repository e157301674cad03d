"""`gate plan` from assumptions."""

import math
from collections.abc import Callable
from functools import partial

from gate.errors import GateError
from gate.model.sizing import Plan
from gate.settings.assumptions import Assumptions
from gate.settings.policy import Policy
from gate.stats.distributions import critical_z, normal_quantile
from gate.stats.power import pass_fail_population, units_needed
from gate.stats.roots import bisect

_EXAMPLE = "as in: gate plan --discordant 0.1 --detect 0.05"


def plan_from_assumptions(given: Assumptions, policy: Policy) -> Plan:
    _refuse_incomplete(given, policy)
    alpha = policy.alpha / policy.tried
    z, z_power = critical_z(alpha), normal_quantile(given.power)
    delta = policy.delta.amount if policy.delta else 0.0
    effect = 1 + ((given.cluster_size or 1) - 1) * (given.correlation or 0)
    plan = partial(
        Plan,
        confidence=round(1 - alpha, 12),
        power=given.power,
        delta=delta if policy.delta else None,
        design_effect=effect,
        runs=given.runs,
    )
    rate = given.rate or 0.0
    if given.margin:
        cases = math.ceil(effect * z * z * rate * (1 - rate) / given.margin**2)
        return plan(
            design="one run", solved_for="cases", cases=cases, detect=None, margin=given.margin
        )

    design, independent_cases, least, most = _design(given, delta, alpha)
    if given.cases:
        have = given.cases / effect
        # Near 100% there is no room for a gain, but a drop can still be shown.
        ends = [end for end in (most, least) if end != delta and independent_cases(end) <= have]
        if not ends:
            finding = f"{given.cases:,} could not show even the largest possible change"
            raise GateError("cases", finding, "use more cases")
        start = min(max(delta, least), most)
        detect = bisect(lambda change: independent_cases(change) <= have, start, ends[0], steps=70)
        margin = z * math.sqrt(rate * (1 - rate) / have) if given.rate else None
        return plan(
            design=design, solved_for="detect", cases=given.cases, detect=detect, margin=margin
        )

    detect = given.detect or 0.0  # with only a tolerance, the aim is to pass a harmless change
    if not least - 1e-12 <= detect <= most + 1e-12:
        fix = (
            f"with these assumptions a change lies between {least:g} and {most:g}; 5 points is 0.05"
        )
        raise GateError("detect", f"a change of {detect:g} is impossible", fix)
    if abs(detect - delta) < 1e-6 or math.isinf(needed := independent_cases(detect)):
        finding = f"no sample could tell a change of {detect:g} from {delta:g}"
        raise GateError("detect", finding, "give a change that differs from the delta, or from 0")
    known = None
    if given.rate:  # NIST's formula for one proportion
        null, true = (math.sqrt(max(p * (1 - p), 0)) for p in (rate + delta, rate + detect))
        known = math.ceil(effect * ((z * null + z_power * true) / (detect - delta)) ** 2)
    return plan(
        design=design,
        solved_for="cases",
        cases=max(math.ceil(effect * needed), 1),
        detect=detect,
        cases_against_known_rate=known,
    )


def _design(
    given: Assumptions, delta: float, alpha: float
) -> tuple[str, Callable[[float], float], float, float]:
    """Return the design's name, the cases that a change needs, and the changes possible."""
    z_sum = critical_z(alpha) + normal_quantile(given.power)

    def by_variance(variance: float, change: float) -> float:
        return z_sum**2 * variance / (change - delta) ** 2 if change != delta else math.inf

    if (rate := given.rate) is not None:

        def unpaired(change: float) -> float:
            return by_variance(sum(p * (1 - p) for p in (rate, rate + change)), change)

        return "unpaired", unpaired, -rate, 1 - rate
    if (moved := given.discordant) is not None:

        def paired(change: float) -> float:
            side = 1 if change >= delta else -1
            population = pass_fail_population(moved, side * change)
            return units_needed(population, side * delta, alpha, given.power, 1) or math.inf

        return "paired pass/fail", paired, -moved, moved
    variance = (given.variance or 0) + given.noise / given.runs  # Miller (2024)
    widest = abs(delta) + abs(given.detect or 0) + 1e3 * z_sum * math.sqrt(variance)
    return "paired", partial(by_variance, variance), -widest, widest


def _refuse_incomplete(given: Assumptions, policy: Policy) -> None:
    def count(*values: object) -> int:
        return sum(value is not None for value in values)

    def refuse(finding: str, fix: str = _EXAMPLE) -> GateError:
        return GateError("plan", finding, fix)

    if count(given.rate, given.discordant, given.variance) != 1:
        raise refuse("needs a pilot's two files, or one of rate, discordant and variance")
    wanted = count(given.margin, given.detect, given.cases)
    if wanted > 1 or (not wanted and not policy.delta):
        raise refuse("needs one of detect, cases and margin")
    if given.margin and given.rate is None:
        raise refuse("margin goes with rate", "as in: gate plan --rate 0.9 --margin 0.03")
    if given.variance is None and (given.noise or given.runs > 1):
        raise refuse("noise and runs go with variance", "give variance, or a pilot's files")
    if given.variance == 0 and not given.noise:
        raise refuse("variance and noise are both 0", "give one that is above 0")
    if count(given.cluster_size, given.correlation) == 1:
        raise refuse("cluster-size and correlation go together", "give both")
    if policy.delta and policy.delta.unit == "%":
        raise GateError("delta", "a relative delta needs a baseline", "give it as -0.02 or -2pp")
    if policy.delta and given.variance is None and abs(policy.delta.amount) >= 1:
        raise GateError("delta", "is the whole range of a rate, or more", "for 2 points, write 2pp")
