"""What can be asked before or beside a comparison: a summary, a plan, the noise, a snapshot."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from gate.api.files import write_file
from gate.api.inputs import as_compared, load_judge, load_side, load_sides, with_provenance
from gate.errors import GateError
from gate.model.run import Run
from gate.model.sizing import Noise, PilotPlan, Plan, Summary
from gate.pairing.identity import match_cases
from gate.pairing.variants import one_variant_each, variant_field
from gate.readers.harnesses import snapshot as snapshots
from gate.readers.load import Results
from gate.settings.assumptions import Assumptions
from gate.settings.definition import Given, from_keywords, parse_all
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.sizing.formulas import plan_from_assumptions
from gate.sizing.noise import measure_noise
from gate.sizing.pilot import plan_from_pilot
from gate.sizing.summary import summarise_run


def summary(run: Results, **settings: Any) -> Summary:
    """Return one run's score, with its error bar."""
    return summary_of([run], load_policy(from_keywords(settings)))


def noise(*runs: Results, **settings: Any) -> Noise:
    """Measure how much reruns of an unchanged system differ, or the repeats in one run."""
    return noise_of(runs, load_policy(from_keywords(settings)))


def plan(*pilot: Results, **settings: Any) -> Plan | PilotPlan:
    """Size an eval, from a pilot's baseline and candidate or from assumptions."""
    return plan_of(pilot, *split_assumptions(from_keywords(settings)))


def snapshot(
    run: Results, output: str | os.PathLike[str], *, keep_outputs: bool = False, **settings: Any
) -> None:
    """Write a run as a small JSON Lines file that is fit to commit as a baseline."""
    policy = load_policy(from_keywords(settings))
    write_file(output, snapshot_of(load_side(run, "run"), policy, keep_outputs), [run])


def summary_of(sides: Sequence[Results], policy: Policy) -> Summary:
    runs = one_variant_each([load_side(sides[0], "run")], policy.variant)
    return summarise_run(with_provenance(runs, policy)[0], policy, load_judge(policy))


def noise_of(sides: Sequence[Results], policy: Policy) -> Noise:
    return measure_noise(one_variant_each(load_sides(sides), policy.variant), policy)


def split_assumptions(given: Iterable[Given]) -> tuple[Assumptions, Policy]:
    assumed: list[Given] = []
    rest: list[Given] = []
    for each in given:
        is_assumed = each.key.replace("-", "_") in Assumptions.__struct_fields__
        (assumed if is_assumed else rest).append(each)
    return Assumptions(**parse_all(Assumptions, assumed)), load_policy(rest)


def plan_of(pilot: Sequence[Results], given: Assumptions, policy: Policy) -> Plan | PilotPlan:
    if not pilot:
        return plan_from_assumptions(given, policy)
    baseline, *candidates = as_compared(load_sides(pilot), policy)
    if len(candidates) > 1:
        raise GateError("plan", "got several candidates", "give one baseline and one candidate")
    return plan_from_pilot(baseline, candidates[0], given, policy, load_judge(policy))


def snapshot_of(run: Run, policy: Policy, keep_outputs: bool = False) -> bytes:
    if policy.variant:
        (run,) = one_variant_each([run], policy.variant[-1:])
    if not variant_field(run):
        match_cases([run, run], policy)  # refuse now what could never be compared
    # Given twice, the second value is the candidate's, which is what a snapshot is made from.
    run = with_provenance([run, run], policy)[1]
    selectors = [*policy.must_pass, *(check.slice for check in policy.checks)]
    named = [policy.id, policy.cluster, *policy.slice, *policy.factor]
    named += [selector.field for selector in selectors if selector]
    return snapshots.write(run, list(filter(None, named)), keep_outputs)
