"""A comparison's report: the headline, the figures, then the detail for those who want it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gate.model.result import Check, Result
from gate.report.axes import Axis
from gate.report.document import (
    Block,
    Document,
    Fold,
    Plot,
    Room,
    Table,
    Text,
    left_out,
)
from gate.report.wording import numbers as write
from gate.report.wording.details import (
    changed_fold,
    floor_fold,
    lost_fold,
    run_plot,
    slice_fold,
    unscored_fold,
)
from gate.report.wording.exploring import check_key, explorer
from gate.report.wording.headline import (
    blockers_first,
    change_of,
    check_title,
    headline,
    with_names_apart,
)
from gate.report.wording.method import measurement_facts, note_text, reading_line, rechecks_text
from gate.report.wording.numbers import Numbers
from gate.text import counted, figure, listed, quoted

_MOST_SUSPECTS, _MOST_NAMED = 2, 5


def comparison_document(result: Result, room: Room) -> Document:
    what, why, action = headline(result)
    result = with_names_apart(result)
    ranked, named = blockers_first(result), len(result.checks) > 1
    shown, detailed = ranked[: room.checks], ranked[: room.detailed_checks]
    alerts = [
        alert for alert in dict.fromkeys(_alerts(result, shown)) if alert not in why + " " + action
    ]
    blocks: list[Block] = [Text(line) for line in (why, action) if line]
    blocks += [Text(alert, warning=True) for alert in alerts[: room.alerts]]
    blocks += left_out(len(alerts) - room.alerts, "warnings")
    # What needs a look leads the report. The cases of a green pass come after its figures.
    leading = [] if result.is_green else _cases(result, detailed[:1], room, featured=True)
    blocks += [] if room.explores else leading
    if shown:
        blocks += [_check_table(shown, bool(result.stopped_early), named), _check_plot(shown)]
        blocks += left_out(len(ranked) - len(shown), "checks")
    if result.rechecks and result.rechecks.calls:
        blocks.append(Text(rechecks_text(result.rechecks)))
    details = [slice_fold(check, named, room) for check in detailed]
    if not room.explores:
        for check, own in list(zip(detailed, details, strict=True))[not result.is_green :]:
            own += _cases(replace(result, breaches=()), [check], room, featured=False)
    blocks += details[0] if details else []
    if others := [block for each in details[1:] for block in each]:
        blocks.append(Fold("The other checks in detail", others, unfolded=False))
    if result.baseline:
        reading = f": {reading_line(result.checks)}" if result.checks else ""
        facts = measurement_facts(result, detailed)
        facts += [plot for check in detailed for plot in run_plot(check, named)]
        blocks.append(Fold(f"How this was measured{reading}", facts, unfolded=False))
    if room.explores:
        blocks += explorer(result, shown)
    verdict = "caveat" if result.verdict == "pass" and not result.is_green else result.verdict
    return Document(verdict, what, blocks, leading * room.explores)


def _cases(result: Result, checks: Sequence[Check], room: Room, featured: bool) -> list[Block]:
    blocks, named = [], len(result.checks) > 1
    for breach in (each for each in result.breaches if each.listed):
        cases = breach.listed or ()
        title = f"{counted(len(cases), 'must-pass case')} failed, changed or went missing"
        blocks += unscored_fold(title, cases, len(cases), room, featured)
    for check in checks:
        for_lost = any(note.code in ("lost-cases", "many-lost") for note in check.notes)
        is_first = featured and not blocks
        changed = changed_fold(check, named, room, is_first and not for_lost)
        lost = lost_fold(check, named, room, is_first and for_lost)
        blocks += [*lost, *changed] if for_lost else [*changed, *lost]
        blocks += floor_fold(check, named, room, is_first and not (check.broken or for_lost))
    return blocks


def _alerts(result: Result, checks: Sequence[Check]) -> Iterator[str]:
    """Yield what a reader must see without unfolding anything."""
    yield from (breach.text for breach in result.breaches)
    yield from (note_text(note) for note in result.notes if note.level != "info")
    if stop := result.stopped_early:
        saved = write.percent(1 - stop.cases_run / stop.cases_total)
        yield (
            f"Stopped early at {stop.cases_run:,} of {stop.cases_total:,} cases, saving {saved} of "
            "the calls. The figures describe the cases run and are not adjusted for stopping."
        )
    if result.verdict == "inconclusive" and result.exit_code == 0 and not result.accepted:
        yield "This does not block the change."
    if any(not check.paired for check in checks):
        yield "The runs were not paired, so a difference may come from their cases."
    if variants := dict.fromkeys(check.variant for check in result.checks if check.variant):
        blocked = {c.variant for c in result.checks if c.verdict != "pass" and not c.advisory}
        passing = [name for name in variants if name not in blocked]
        if passing and blocked:
            yield (
                f"Of {counted(len(variants), 'candidate')}, these pass their checks: "
                f"{listed(passing, 5)}."
            )
    about: dict[str, list[str]] = {}  # lost cases trouble every check alike, so say that once
    for check in checks:
        for note in (note for note in check.notes if note.level != "info"):
            about.setdefault(note_text(note), []).append(check_title(check))
    for text, titles in about.items():
        others = f" and {len(titles) - _MOST_NAMED:,} more" * (len(titles) > _MOST_NAMED)
        yield f"{', '.join(titles[:_MOST_NAMED])}{others}: " * (len(checks) > 1) + text
    suspicions = list(_suspicions(checks))
    yield from suspicions[:_MOST_SUSPECTS]
    if len(suspicions) > _MOST_SUSPECTS:
        yield f"{counted(len(suspicions) - _MOST_SUSPECTS, 'more slice')} may be worse too."


def _suspicions(checks: Sequence[Check]) -> Iterator[str]:
    """A bad slice is no news beside a fail or its own check, and on a pass it is a caveat."""
    checked = {(check.metric, check.slice) for check in checks}
    for check in checks:
        for part in check.slices if check.verdict == "inconclusive" else ():
            if part.suspect and (check.metric, part.name) not in checked:
                moved = Numbers.fitting(check.pass_fail, part.ci).amount(
                    part.difference, signed=True
                )
                on = f" on {check_title(check)}" if len(checks) > 1 else ""
                confirm = part.cases_to_confirm
                yield (
                    f"Slice {quoted(part.name, 200)} may be worse{on}: {moved} over "
                    f"{counted(part.n, 'case')}. That is a suspicion, and does not block"
                    + (
                        f"; about {write.about(confirm)} new cases would confirm it."
                        if confirm
                        else "."
                    )
                )


def _label(check: Check, alone: bool) -> str:
    if alone and check.pass_fail and not check.slice and check.name in ("score", "pass"):
        kind = "true " * bool(check.corrected) + "weighted " * bool(check.weights)
        return f"{kind}pass rate".capitalize()
    return check_title(check)


def _check_table(checks: Sequence[Check], stopped: bool, named: bool) -> Table:
    levels = {check.confidence for check in checks}
    interval = f"{write.confidence(min(levels))} interval" if len(levels) == 1 else "interval"
    if not named and (counts := checks[0].preference):
        rate = write.mean_with_interval(True, checks[0].candidate.mean, checks[0].candidate.ci)
        cells = [rate, *(f"{count:,}" for count in (counts.wins, counts.ties, counts.losses))]
        return Table([f"Win rate ({interval})", "Candidate won", "Tied", "Baseline won"], [cells])
    rows = []
    for check in checks:
        read, change = check.corrected or check, change_of(check)
        means = [
            write.mean_with_interval(check.pass_fail, m.mean, m.ci, like=read.baseline.ci)
            for m in (read.baseline, read.candidate)
        ]
        moved = change.numbers.change(change.value, change.limits)
        if named:  # the verdict comes early, since a phone shows only the first columns
            verdict = check.verdict + " (advisory)" * check.advisory
            scores = " → ".join(mean.split(" (")[0] for mean in means)
            rows.append([check_title(check), verdict, moved, scores, _limits(check)])
        else:
            rows.append([_label(check, True), *means, moved])
    heading = "Change so far" if stopped else f"Change ({interval})"
    if not named:
        return Table(["", "Baseline", "Candidate", heading], rows)
    width = 5 if any(row[-1] for row in rows) else 4
    return Table(
        ["Check", "Verdict", heading, "Score", "Limit"][:width],
        [row[:width] for row in rows],
        [{"check": check_key(check)} for check in checks],
        list(map(_style, checks)),
    )


def _style(check: Check) -> str:
    if check.advisory:
        return "advisory"
    return "caveat" if check.verdict == "pass" and check.caveats else check.verdict


def _limits(check: Check) -> str:
    parts = []
    if (delta := check.delta) is not None:
        sign = "−" if delta < 0 else "+" * (delta > 0)
        parts.append(f"delta {sign}{write.exact_amount(check.pass_fail, delta)}")
    if (floor := check.floor) is not None:
        parts.append(
            "floor " + (f"{figure(100 * floor, 6)}%" if check.pass_fail else figure(floor, 6))
        )
    return ", ".join(parts)


def _check_plot(checks: Sequence[Check]) -> Plot:
    """Rates share an axis. Any other check has units, and so an axis, of its own."""

    def axis_of(among: Sequence[Check], check: Check) -> Axis:
        ends = (end for each in among for end in (*change_of(each).limits, each.delta or 0))
        return Axis.of_changes(ends, check.pass_fail, -1 if check.lower_is_better else 1)

    rates = [check for check in checks if check.pass_fail and not check.lower_is_better]
    shared, bars = rates and axis_of(rates, rates[0]), []
    for check in checks:
        is_shared = check.pass_fail and not check.lower_is_better
        axis, change = (is_shared and shared) or axis_of([check], check), change_of(check)
        caption = change.numbers.change(change.value, change.limits) + " points" * check.pass_fail
        label = _label(check, len(checks) == 1)
        bars.append(
            axis.bar(label, change.value, change.limits, caption, check.delta, _style(check))
        )
    return Plot("The change, and its likely range", bars, needs_graphics=len(bars) > 1)
