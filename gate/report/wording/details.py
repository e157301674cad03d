"""One check in detail: its cases, its slices, and each run's own score."""

from collections.abc import Sequence

from gate.differences import shortened
from gate.model.result import ChangedCase, Check, UnpairedCase
from gate.report.axes import Axis
from gate.report.document import Block, Case, CaseList, Fold, Plot, Room, Table, left_out
from gate.report.wording import numbers as write
from gate.report.wording.exploring import check_key
from gate.report.wording.headline import check_title
from gate.report.wording.moves import Moves, names_of, why_unpaired
from gate.report.wording.numbers import Numbers
from gate.text import counted, middle_cut

_FEATURED, _FEW_SLICES = 3, 8


def run_plot(check: Check, named: bool) -> list[Block]:
    read = check.corrected or check
    means = {"Baseline": read.baseline, "Candidate": read.candidate}
    axis = Axis.of_levels((limit for mean in means.values() for limit in mean.ci), check.pass_fail)
    bars = [
        axis.bar(name, m.mean, m.ci, write.mean_with_interval(check.pass_fail, m.mean, m.ci))
        for name, m in means.items()
    ]
    plot = Plot(f"{_prefix(check, named)}Each run's own score", bars, None, needs_graphics=True)
    return [] if check.preference else [plot]


def _prefix(check: Check, named: bool) -> str:
    return f"{check_title(check)}: " * named


def slice_fold(check: Check, named: bool, room: Room) -> list[Block]:
    shown = check.slices[: room.slices]
    if not shown:
        return []
    ends = (check.delta or 0, *(limit for part in shown for limit in part.ci))
    axis = Axis.of_changes(ends, check.pass_fail, -1 if check.lower_is_better else 1)
    names, rows, bars = write.names_apart([part.name for part in shown]), [], []
    for name, part in zip(names, shown, strict=True):
        change = Numbers.fitting(check.pass_fail, part.ci, 0).change(part.difference, part.ci)
        rows.append([name, f"{part.n:,}", change, "looks worse" * part.suspect])
        verdict = "suspect" if part.suspect else None
        bars.append(axis.bar(name, part.difference, part.ci, change, check.delta, verdict))
    links = [
        {"slice": part.name} | ({"check": check_key(check)} if named else {}) for part in shown
    ]
    width = 4 if any(part.suspect for part in shown) else 3
    header = ["Slice", "Cases", "Change (likely range)", "Beyond noise?"][:width]
    blocks = [
        Table(header, [row[:width] for row in rows], links),
        *left_out(len(check.slices) - len(shown), "slices"),
        Plot("Change by slice" + ", in points" * check.pass_fail, bars, needs_graphics=True),
    ]
    title = f"{_prefix(check, named)}{counted(len(check.slices), 'slice')}, worst first"
    return [Fold(title, blocks, unfolded=len(shown) <= _FEW_SLICES and check.verdict != "pass")]


def changed_fold(check: Check, named: bool, room: Room, featured: bool) -> list[Block]:
    if not (total := check.broken + check.fixed):
        return []
    moves = Moves(check)
    title = f"{check.broken:,} {moves.words[0]}, {check.fixed:,} {moves.words[1]}"
    if counts := check.outcomes:
        found = [
            f"{n:,} {moves.outcomes[e]}" for e, n in counts.items() if n and e in moves.outcomes
        ]
        title += f": {', '.join(found)}" * bool(found)
    elif check.flaky:
        title += f" ({check.flaky:,} of them flaky)"
    shown = check.changed_cases[: room.cases]
    cases = [
        _case(case, name, case.change, moves.change(case), room, moves.record(case))
        for case, name in zip(shown, names_of(shown), strict=True)
    ]
    listing = CaseList(cases, total - len(cases), min(_FEATURED, check.broken) * featured)
    return [Fold(_prefix(check, named) + title, [listing])]


def unscored_fold(
    title: str, cases: Sequence[UnpairedCase], total: int, room: Room, featured: bool
) -> list[Block]:
    named = zip(cases, names_of(cases[: room.cases]), strict=False)
    shown = [_case(case, name, "broken", why_unpaired(case), room) for case, name in named]
    listing = CaseList(shown, total - len(shown), _FEATURED * featured)
    return [Fold(title, [listing])] if shown else []


def lost_fold(check: Check, named: bool, room: Room, featured: bool) -> list[Block]:
    cases = [case for case in check.unpaired_cases if case.reason != "added"]
    total = sum(getattr(check.cases, e) for e in ("errored", "removed", "changed", "skipped"))
    total = total if check.paired else check.cases.lost
    title = f"{_prefix(check, named)}{counted(total, 'case')} could not be compared"
    return unscored_fold(title, cases, total, room, featured)


def floor_fold(check: Check, named: bool, room: Room, featured: bool) -> list[Block]:
    cases = [case for case in check.unmoved_cases or () if case.reason == "floor"]
    title = f"{_prefix(check, named)}cases that fall short of the floor, and did not move"
    return unscored_fold(title[0].upper() + title[1:], cases, len(cases), room, featured)


def _case(
    case: ChangedCase | UnpairedCase,
    name: str,
    kind: str,
    change: str,
    room: Room,
    record: str = "",
) -> Case:
    def line(text: object) -> str | None:
        return " ".join(text.split()) if isinstance(text, str) else None

    details = case.details
    before, after = shortened(line(case.baseline_output), line(case.candidate_output), room.excerpt)
    if before == after and before is not None and case.baseline_output != case.candidate_output:
        record += "; " * bool(record) + "its outputs differ only in spaces or line breaks"
    texts = {
        "input": None if line(case.input) == case.id else line(case.input) or None,
        "was": before,
        "now": after,
        "error": line(details and details.error),
        "why": line(details and details.judge_reason),
    }
    lines = [(key, middle_cut(e, room.excerpt)) for key, e in texts.items() if e is not None]
    return Case(name, kind, change, lines, record)
