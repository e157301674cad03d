"""A comparison's report: the headline, the figures, then the detail for those who want it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gate.model.result import Check, Result
from gate.report.document import (
    Bar,
    Block,
    Document,
    Fold,
    Plot,
    Room,
    Table,
    Text,
    axis_reach,
    left_out,
)
from gate.report.wording import numbers as write
from gate.report.wording.details import check_details
from gate.report.wording.headline import change_of, check_title, headline, leading_check
from gate.report.wording.method import measurement_facts, note_text, reading_line, rechecks_text
from gate.report.wording.numbers import Numbers
from gate.text import counted, listed, quoted

_SEVERITY = {"fail": 0, "inconclusive": 1, "pass": 2}
_MOST_NOTES = 8
_MOST_SUSPECTS = 2


def comparison_document(result: Result, room: Room) -> Document:
    what, why, action = headline(result)
    blocks: list[Block] = [Text(line) for line in (why, action) if line]
    lead = leading_check(result)
    ranked = sorted(result.checks, key=lambda c: (c is not lead, c.advisory, _SEVERITY[c.verdict]))
    kept = {id(check) for check in ranked[: room.checks]}
    shown = [check for check in result.checks if id(check) in kept]
    alerts = [alert for alert in dict.fromkeys(_alerts(result, shown)) if why not in alert]
    blocks += [Text(alert, warning=True) for alert in alerts[: min(_MOST_NOTES, room.checks)]]
    if shown:
        blocks += [_check_table(shown, bool(result.stopped_early)), _check_plot(shown)]
        blocks += left_out(len(ranked) - len(shown), "checks")
    if result.rechecks and result.rechecks.calls:
        blocks.append(Text(rechecks_text(result.rechecks)))
    detailed = ranked[: room.detailed_checks]
    details = [check_details(check, len(ranked) > 1, room) for check in detailed]
    blocks += details[0] if details else []
    if others := [block for each in details[1:] for block in each]:
        blocks.append(Fold("The other checks in detail", others, unfolded=False))
    if result.baseline:
        reading = f": {reading_line(result.checks)}" if result.checks else ""
        blocks.append(Fold(f"How this was measured{reading}", measurement_facts(result, detailed)))
    return Document(
        "caveat" if result.verdict == "pass" and not result.is_green else result.verdict,
        what,
        blocks,
    )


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
    for check in checks:
        prefix = f"{check_title(check)}: " if len(checks) > 1 else ""
        yield from (prefix + note_text(note) for note in check.notes if note.level != "info")
    yield from islice(_suspicions(checks), _MOST_SUSPECTS)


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
                    f"Slice {quoted(part.name, 40)} may be worse{on}: {moved} over "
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


def _check_table(checks: Sequence[Check], stopped: bool) -> Table:
    alone = len(checks) == 1
    levels = {check.confidence for check in checks}
    interval = f"{write.confidence(min(levels))} interval" if len(levels) == 1 else "interval"
    if alone and (counts := checks[0].preference):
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
        if alone:
            rows.append([_label(check, alone), *means, moved])
        else:  # the verdict comes early, since a phone shows only the first columns
            verdict = check.verdict + " (advisory)" * check.advisory
            rows.append(
                [_label(check, alone), verdict, moved, *(mean.split(" (")[0] for mean in means)]
            )
    heading = "Change so far" if stopped else f"Change ({interval})"
    if alone:
        return Table(["", "Baseline", "Candidate", heading], rows)
    return Table(["Check", "Verdict", heading, "Baseline", "Candidate"], rows)


def _check_plot(checks: Sequence[Check]) -> Plot:
    bars = []
    for check in checks:
        change, delta = change_of(check), check.delta or 0
        low, high = change.gain
        reach = axis_reach(low, high, delta)
        bars.append(
            Bar(
                _label(check, len(checks) == 1),
                (-change.value if check.lower_is_better else change.value) / reach,
                (low / reach, high / reach),
                change.numbers.change(change.value, change.limits),
                delta / reach if delta else None,
                "caveat" if check.verdict == "pass" and check.caveats else check.verdict,
            )
        )
    return Plot("Change" + ", each check on its own scale" * (len(bars) > 1), bars)
