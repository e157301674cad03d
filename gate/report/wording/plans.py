"""The reports of `gate plan`."""

from gate.model.sizing import MOST_RUNS, CheckPlan, PilotPlan, Plan
from gate.report.axes import Axis
from gate.report.document import Block, Document, Facts, Plot, Room, Table, Text, left_out
from gate.report.wording import numbers as write
from gate.report.wording.method import note_blocks, runs_text
from gate.report.wording.numbers import percent
from gate.text import counted, figure


def plan_document(plan: Plan) -> Document:
    is_rate, cases = plan.design != "paired", counted(plan.cases, "case")
    level = write.confidence(plan.confidence)
    facts = [f"{level} confidence."]
    if plan.detect is None:
        title = f"{cases} give an error bar of ±{write.exact_amount(True, plan.margin or 0)}"
        facts.append("This is one run's error bar. To compare two, use `--discordant`.")
    else:
        size = write.exact_amount(is_rate, plan.detect)
        change = (
            f"a {'drop' if plan.detect < 0 else 'change'} of {size}" if plan.detect else "no change"
        )
        title = f"{cases} can detect {change}"
        if plan.delta:
            side = "clears" if plan.detect > plan.delta else "misses"
            delta = "−" * (plan.delta < 0) + write.exact_amount(is_rate, plan.delta)
            title = f"{cases} can show that {change} {side} a delta of {delta}"
        facts[0] = (
            f"{percent(plan.power)} power at {level} confidence, with "
            f"{runs_text(plan.runs)} for each case."
        )
        if plan.design == "unpaired":
            facts.append(
                "That is for each of two unpaired runs. Pairing needs fewer: use `--discordant`."
            )
        if plan.cases_against_known_rate:
            facts.append(
                "Against a rate that is known exactly: "
                f"{counted(plan.cases_against_known_rate, 'case')}."
            )
        if plan.margin:
            facts.append(f"One run's error bar is ±{write.rough_amount(True, plan.margin)}.")
    if plan.design_effect != 1:
        facts.append(
            f"Clusters multiply the cases needed by {figure(plan.design_effect)}; that is included."
        )
    return Document(None, title, [Facts(facts)])


def pilot_document(plan: PilotPlan, room: Room) -> Document:
    blocks = note_blocks(plan.notes)
    names = write.names_apart([check.name for check in plan.checks])
    for name, check in zip(names, plan.checks[: room.checks], strict=False):
        name += " (advisory, so it never blocks)" * check.advisory
        prefix = f"{name}: " if len(plan.checks) > 1 or check.advisory else ""
        blocks += _check_plan(check, prefix, plan.power)
    at_most = "at most " * (len(plan.checks) > 1)
    title = f"This gate would block {at_most}{percent(plan.blocks_harmless)} of harmless changes"
    return Document(None, title, blocks + left_out(len(plan.checks) - room.checks, "checks"))


def _check_plan(check: CheckPlan, prefix: str, power: float) -> list[Block]:
    def amount(value: float) -> str:
        return write.rough_amount(check.pass_fail, value)

    odds = [["none", percent(check.blocks_harmless)]]
    odds += [[f"{amount(drop)} worse", percent(chance)] for drop, chance in check.catches_drop]
    goal = f"catch a change that is {amount(check.change)} worse"
    if check.goal == "pass":
        side = "better" if check.change > 0 else "worse"
        goal = (
            f"pass a change that is {amount(check.change)} {side}"
            if check.change
            else "pass a harmless change"
        )
    options = check.options
    table = [
        [f"{n:,}", *(percent(each.power_by_cases[n]) for each in options)]
        for n in options[0].power_by_cases
    ]
    table.append(
        [
            f"Cases for {percent(power)}",
            *(f"{each.cases:,}" if each.cases else "none" for each in options),
        ]
    )
    table.append(
        ["Calls a side", *(f"{each.calls:,}" if each.calls else "none" for each in options)]
    )
    inputs = [f"variance {figure(check.variance, 2)}"]
    inputs += [] if check.noise is None else [f"noise {figure(check.noise, 2)}"]
    inputs += [] if check.discordant is None else [f"{percent(check.discordant)} of runs differ"]
    inputs += [] if check.design_effect is None else [f"design effect {check.design_effect:.1f}"]
    facts = [_cheaper_way(check), f"From these runs: {', '.join(inputs)}."]
    if check.goal == "catch":
        facts.append(
            "Each chance is for the harder loss to see: cases or clusters that break outright, "
            "or all falling a little. A change that also fixes other cases is harder still, so "
            "the best pilot is a real change."
        )
    if check.noise is None:
        facts.append("The pilot has no repeats, so the figures for more runs are the best case.")
    return [
        Text(f"{prefix}With {counted(check.cases, 'case')} and {runs_text(check.runs)} each:"),
        Table(["True change", "Flagged" if check.advisory else "Blocked"], odds),
        *_recheck_odds(check),
        Text(f"The chance to {goal}:"),
        Table(["Cases", *(runs_text(each.runs) for each in options)], table),
        _chances(f"The chance to {goal}, by size", check),
        Facts(facts),
    ]


def _chances(title: str, check: CheckPlan) -> Plot:
    axis = Axis.of_levels((0, 1), True)
    bars = [
        axis.bar(f"{cases:,} cases, {runs_text(each.runs)}", chance, (0, chance), percent(chance))
        for each in check.options
        for cases, chance in each.power_by_cases.items()
    ]
    return Plot(title, bars, None, needs_graphics=True)


def _recheck_odds(check: CheckPlan) -> list[Block]:
    rows = [
        [
            f"{write.rough_amount(True, each.drop)} worse" if each.drop else "none",
            f"{each.one_run:.0%}",
            f"{each.rechecked:.0%}",
            f"{each.calls:.2f}",
        ]
        for each in check.rechecks
    ]
    text = "What `recheck` would buy if cases broke outright, give or take 7 points in each chance:"
    table = Table(
        ["True change", "Blocked by one run", "With rechecks", "Runs' worth of calls"], rows
    )
    return [Text(text), table] if rows else []


def _cheaper_way(check: CheckPlan) -> str:
    now = next(each for each in check.options if each.runs == check.runs)
    if now.cases and now.cases <= check.cases:
        return f"You have enough: {counted(now.cases, 'case')} would do."
    # Figures for more runs are only a best case until the pilot has repeats.
    known = [
        each for each in check.options if each.calls and (check.noise is not None or each is now)
    ]
    best = min(known, key=lambda each: each.calls or 0, default=None)
    if best is None or not best.cases or not best.calls:
        return "No size would reach that goal."
    more_cases = (
        f"{counted(best.cases, 'case')} at {runs_text(best.runs)} each take {best.calls:,} calls"
    )
    if check.runs_needed is None:
        limit = (
            f"Even {MOST_RUNS} runs of each of today's cases fall short, and no more were tried."
        )
        return f"Add cases: {more_cases}. {limit}"
    calls = check.runs_needed * check.cases
    more_runs = f"{runs_text(check.runs_needed)} of today's cases take {calls:,}"
    if calls > best.calls:
        return f"More cases are the cheaper way: {more_cases}; {more_runs}."
    if check.noise is None:
        return (
            f"Add cases: {more_cases}. More runs could be cheaper; a pilot with repeats would tell."
        )
    return f"More runs are the cheaper way: {more_runs} calls; {more_cases}."
