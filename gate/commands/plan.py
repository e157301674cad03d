"""`gate plan`: how large an eval must be."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from gate.baselines import Sources
from gate.commands.sides import (
    answered,
    as_compared,
    load_judge,
    load_sides,
    with_history,
    with_provenance,
)
from gate.errors import GateError
from gate.model.result import Note
from gate.model.sizing import PilotPlan, Plan
from gate.planning import plan_from_pilot
from gate.planning.formulas import plan_from_assumptions
from gate.readers import Results
from gate.settings.assumptions import Assumptions
from gate.settings.definition import Given, from_keywords, parse_all
from gate.settings.policy import Policy
from gate.suite import resolve
from gate.suite.variants import one_variant_each
from gate.text import listed


def plan(*pilot: Results, **settings: Any) -> Plan | PilotPlan:
    """Size an eval, from a baseline's history, from a pilot's two runs, or from assumptions."""
    assumed, rest = split_assumptions(from_keywords(settings))
    return answered(partial(plan_of, assumed), pilot, {each.key: each.value for each in rest})


def split_assumptions(given: Iterable[Given]) -> tuple[Assumptions, list[Given]]:
    assumed: list[Given] = []
    rest: list[Given] = []
    for each in given:
        is_assumed = each.key.replace("-", "_") in Assumptions.__struct_fields__
        (assumed if is_assumed else rest).append(each)
    return Assumptions(**parse_all(Assumptions, assumed)), rest


def plan_of(
    given: Assumptions, pilot: Sequence[Results], policy: Policy, sources: Sources
) -> Plan | PilotPlan:
    if not pilot:
        return plan_from_assumptions(given, policy)
    runs = load_sides(pilot, sources)
    if len(runs) == 1 and (policy.history or runs[0].history) and len(policy.variant) < 2:
        runs = with_provenance(one_variant_each(runs, policy.variant, policy), policy)
    else:
        runs = as_compared(runs, policy)
    runs[0] = with_history(runs[0], policy, sources, runs[1:])
    if len(runs) > 2:
        raise GateError("plan", "got several candidates", "give one baseline and one candidate")
    suite = resolve([replace(run, reducers={}) for run in runs], policy)
    planned = plan_from_pilot(suite, given, policy, load_judge(policy))
    reducers = {name for run in runs for names in run.reducers.values() for name in names}
    if policy.figures or not reducers - {"mean"}:
        return planned
    text = (
        f"These figures are for the mean of each case's runs, not for {listed(sorted(reducers))}."
    )
    return replace(planned, notes=(Note("plan-means-only", "warning", text), *planned.notes))
