"""The reports of `gate summary`, `gate plan` and `gate noise`."""

from collections.abc import Iterable

from gate.model.result import Note, Report
from gate.model.sizing import CheckPlan, MetricNoise, Noise, PilotPlan, Plan, Score, Summary
from gate.report.document import Block, Document, Facts, Fold, Room, Table, Text, left_out
from gate.report.wording import numbers as write
from gate.report.wording.comparison import note_text
from gate.report.wording.method import cluster_text, provenance_text, runs_text
from gate.report.wording.numbers import percent
from gate.text import counted, quoted


def sizing_document(report: Report, room: Room) -> Document:
    match report:
        case Summary():
            return _summary(report, room)
        case Plan():
            return _plan(report)
        case PilotPlan():
            return _pilot(report, room)
    assert isinstance(report, Noise)
    return _noise(report, room)


def _notes(notes: Iterable[Note]) -> list[Block]:
    return [Text(note_text(note), warning=note.level != "info") for note in notes]


def _amount(is_rate: bool, value: float) -> str:
    return write.exact_amount(is_rate, float(f"{value:.2g}"))


def _summary(summary: Summary, room: Room) -> Document:
    def level(score: Score) -> str:
        return write.mean_with_interval(score.pass_fail, score.mean, score.ci)

    blocks = _notes(summary.notes)
    rows = [
        [
            quoted(score.metric, 40),
            f"{score.n:,}",
            level(score),
            "unknown"
            if score.standard_error is None
            else _amount(score.pass_fail, score.standard_error),
        ]
        for score in summary.scores
    ]
    interval = f"Mean ({write.confidence(summary.confidence)} interval)"
    blocks.append(Table(["Metric", "Cases", interval, "Standard error"], rows))
    facts = []
    for score in summary.scores[: room.checks]:
        name, shown = quoted(score.metric, 40), score.slices[: max(room.slices, 30)]
        if shown:
            rows = [
                [
                    quoted(part.name, 40),
                    f"{part.n:,}",
                    write.mean_with_interval(score.pass_fail, part.mean, part.ci),
                ]
                for part in shown
            ]
            table = [
                Table(["Slice", "Cases", interval], rows),
                *left_out(len(score.slices) - len(shown), "slices"),
            ]
            blocks.append(Fold(f"{name} by slice, worst first", table))
        facts.append(
            f"{name}: {runs_text(score.runs_per_case)} for each case; {score.lost or 'none'} lost."
        )
        facts += [f"{name}: {cluster_text(score.clusters)}"] if score.clusters else []
        if true := score.corrected:
            facts.append(
                f"{name}: {write.mean_with_interval(True, true.mean, true.ci)} once "
                "corrected for the judge."
            )
    blocks.append(
        Fold("How this was measured", [Facts([*facts, f"Run: {provenance_text(summary.run)}."])])
    )
    first = summary.scores[0]
    return Document(
        None,
        f"{quoted(first.metric, 40)} is {level(first)} over {counted(first.n, 'case')}",
        blocks,
    )


def _plan(plan: Plan) -> Document:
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
            facts.append(f"One run's error bar is ±{_amount(True, plan.margin)}.")
    if plan.design_effect != 1:
        facts.append(
            f"Clusters multiply the cases needed by {plan.design_effect:.3g}; that is included."
        )
    return Document(None, title, [Facts(facts)])


def _pilot(plan: PilotPlan, room: Room) -> Document:
    blocks = _notes(plan.notes)
    for check in plan.checks[: room.checks]:
        prefix = f"{quoted(check.name, 40)}: " if len(plan.checks) > 1 else ""
        blocks += _check_plan(check, prefix, plan.power)
    at_most = "at most " * (len(plan.checks) > 1)
    title = f"This gate would block {at_most}{percent(plan.blocks_harmless)} of harmless changes"
    return Document(None, title, blocks + left_out(len(plan.checks) - room.checks, "checks"))


def _check_plan(check: CheckPlan, prefix: str, power: float) -> list[Block]:
    def amount(value: float) -> str:
        return _amount(check.pass_fail, value)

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
    inputs = [f"variance {check.variance:.2g}"]
    inputs += [] if check.noise is None else [f"noise {check.noise:.2g}"]
    inputs += [] if check.discordant is None else [f"{percent(check.discordant)} of runs differ"]
    inputs += [] if check.design_effect is None else [f"design effect {check.design_effect:.1f}"]
    facts = [_cheaper_way(check), f"From the pilot: {', '.join(inputs)}."]
    if not check.pass_fail or check.runs > 1:
        facts.append(
            "A change is taken to move all cases alike; one that breaks a few is harder to see."
        )
    if check.noise is None:
        facts.append("The pilot has no repeats, so the figures for more runs are the best case.")
    return [
        Text(f"{prefix}With {counted(check.cases, 'case')} and {runs_text(check.runs)} each:"),
        Table(["True change", "Blocked"], odds),
        Text(f"The chance to {goal}:"),
        Table(["Cases", *(runs_text(each.runs) for each in options)], table),
        Facts(facts),
    ]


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
        return f"Add cases: {more_cases}. More runs alone will not get there."
    calls = check.runs_needed * check.cases
    more_runs = f"{runs_text(check.runs_needed)} of today's cases take {calls:,}"
    if calls > best.calls:
        return f"More cases are the cheaper way: {more_cases}; {more_runs}."
    if check.noise is None:
        return (
            f"Add cases: {more_cases}. More runs could be cheaper; a pilot with repeats would tell."
        )
    return f"More runs are the cheaper way: {more_runs} calls; {more_cases}."


def _noise(noise: Noise, room: Room) -> Document:
    blocks = _notes(noise.notes)
    for metric in noise.metrics[: room.checks]:
        blocks += _metric_noise(metric, noise.confidence, room)
    first = noise.metrics[0]
    title = (
        f"With nothing changed, {quoted(first.metric, 40)} moves by up to "
        f"±{_amount(first.pass_fail, first.noise_floor)}"
    )
    return Document(None, title, blocks)


def _metric_noise(noise: MetricNoise, confidence: float, room: Room) -> list[Block]:
    name, total = quoted(noise.metric, 40), noise.case_variance + noise.model_variance
    facts = [
        f"{name}: over {counted(noise.n, 'case')} at {runs_text(noise.runs_per_case)} each, "
        f"{write.confidence(confidence)} of reruns differ by less than "
        f"{_amount(noise.pass_fail, noise.noise_floor)}."
    ]
    if total:
        facts.append(
            f"Of a score's variance, {percent(noise.case_variance / total)} comes from the choice "
            f"of cases and {percent(noise.model_variance / total)} from the model."
        )
    if noise.tightest_tolerance is None:
        facts.append("There are too few cases to clear any tolerance.")
    else:
        step = 10 ** -write.Numbers.fitting(False, (0, 2 * noise.tightest_tolerance)).decimals
        rounded_up = -(-noise.tightest_tolerance // step) * step
        typed = f"{rounded_up * 100:.3g}pp" if noise.pass_fail else f"{rounded_up:.6g}"
        facts.append(
            f"The tightest tolerance that reruns clear four times in five is `delta: -{typed}`."
        )
    rows = [
        [
            quoted(case.id, 40),
            f"{case.runs:,}",
            f"{case.mean:.3g}",
            f"{case.standard_deviation:.2g}",
        ]
        for case in noise.flakiest[: max(room.cases, 10)]
    ]
    table = Table(["Case", "Runs", "Mean", "Standard deviation"], rows)
    return [
        Facts(facts),
        *[Fold(f"The flakiest of {counted(noise.flaky, 'case')} that vary", [table])] * bool(rows),
    ]
