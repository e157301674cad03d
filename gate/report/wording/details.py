"""One check in detail: each run's error bar, its slices and its changed cases."""

from gate.model.result import ChangedCase, Check
from gate.report.document import (
    Bar,
    Block,
    Case,
    CaseList,
    Fold,
    Plot,
    Room,
    Table,
    axis_reach,
    left_out,
)
from gate.report.wording import numbers as write
from gate.report.wording.headline import check_title
from gate.report.wording.numbers import Numbers
from gate.report.wording.records import on_main, on_recheck
from gate.text import counted, quoted


def check_details(check: Check, named: bool, room: Room) -> list[Block]:
    prefix = f"{check_title(check)}: " if named else ""
    featured = (check.verdict != "pass" or bool(check.caveats)) and not named
    return [
        *[_run_plot(check, prefix)] * (not check.preference),
        *_slices(check, prefix, room),
        *_changed(check, prefix, room, featured),
    ]


def _run_plot(check: Check, prefix: str) -> Plot:
    read = check.corrected or check
    means = {"Baseline": read.baseline, "Candidate": read.candidate}
    low, high = min(m.ci[0] for m in means.values()), max(m.ci[1] for m in means.values())
    middle, reach = (low + high) / 2, axis_reach((high - low) / 2)
    bars = [
        Bar(
            name,
            (mean.mean - middle) / reach,
            ((mean.ci[0] - middle) / reach, (mean.ci[1] - middle) / reach),
            write.mean_with_interval(check.pass_fail, mean.mean, mean.ci),
        )
        for name, mean in means.items()
    ]
    return Plot(
        f"{prefix}Each run", bars, ("lower", "higher"), shows_zero=False, needs_graphics=True
    )


def _slices(check: Check, prefix: str, room: Room) -> list[Block]:
    shown = check.slices[: room.slices]
    if not shown:
        return []
    sign = -1 if check.lower_is_better else 1
    reach = axis_reach(check.delta or 0, *(limit for part in shown for limit in part.ci))
    rows, bars = [], []
    for part in shown:
        numbers = Numbers.fitting(check.pass_fail, part.ci, 0)
        name, change = quoted(part.name, 40), numbers.change(part.difference, part.ci)
        rows.append(
            [
                name,
                f"{part.n:,}",
                change,
                write.p_value(part.adjusted_p) + " (suspect)" * part.suspect,
            ]
        )
        low, high = sorted(sign * limit / reach for limit in part.ci)
        delta = check.delta / reach if check.delta else None
        verdict = "suspect" if part.suspect else None
        bars.append(Bar(name, sign * part.difference / reach, (low, high), change, delta, verdict))
    blocks = [
        Plot("Change by slice", bars, needs_graphics=True),
        Table(["Slice", "Cases", "Change (interval)", "Adjusted p"], rows),
        *left_out(len(check.slices) - len(shown), "slices"),
    ]
    return [Fold(f"{prefix}{counted(len(check.slices), 'slice')}, worst first", blocks)]


def _changed(check: Check, prefix: str, room: Room, featured: bool) -> list[Block]:
    total = check.broken + check.fixed
    if not total:
        return []
    # Under an F1 the cases pass or fail, and under a pass@k they are more than one run's result.
    reading = check.reading
    plain = (
        reading.kind == "pass/fail" and reading.reducer == "mean" if reading else check.pass_fail
    )
    words = ("broken", "fixed") if plain else ("worse", "better")
    words = ("for the baseline", "for the candidate") if check.preference else words
    title = f"{prefix}{check.broken:,} {words[0]}, {check.fixed:,} {words[1]}"
    outcomes = {
        "broke for good": f"{'broke' if plain else 'worse'} for good",
        "fixed for good": f"{words[1]} for good",
        "flaky": "flaky",
    }
    if counts := check.outcomes:
        found = [f"{n:,} {outcomes[kind]}" for kind, n in counts.items() if n and kind in outcomes]
        title += f": {', '.join(found)}" * bool(found)
    elif check.flaky:
        title += f" ({check.flaky:,} of them flaky)"
    repeats, kind = max(check.runs_per_case) > 1, (plain, check.lower_is_better)

    def change(case: ChangedCase) -> str:
        word = outcomes.get(case.outcome or "", words[case.change == "fixed"])
        if check.preference:
            return word + f", win rate {case.candidate:.0%}" * (case.candidate not in (0, 1))
        if not plain:
            return f"{word}, {case.baseline:.4g} → {case.candidate:.4g}"
        if case.outcome:
            return word
        if {case.baseline, case.candidate} - {0, 1}:
            return f"flaky, passed {case.baseline:.0%} → {case.candidate:.0%} of runs"
        return word + " every time" * repeats

    def record(case: ChangedCase) -> str:
        parts = [on_recheck(case.rechecked, *kind)] if case.rechecked else []
        return "; ".join([*parts, on_main(case.history, *kind)] if case.history else parts)

    cases = [
        Case(
            case.id,
            case.change,
            change(case),
            case.input,
            case.baseline_output,
            case.candidate_output,
            record(case),
        )
        for case in check.changed_cases[: room.cases]
    ]
    return [Fold(title, [CaseList(cases, total - len(cases), min(3, check.broken) * featured)])]
