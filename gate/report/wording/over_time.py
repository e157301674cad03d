"""The report of `gate history`."""

from collections.abc import Sequence

from gate.model.timeline import MainRun, MetricHistory, Shift, Timeline
from gate.report.document import Block, Document, Fold, Room, Sighting, Table, Trend, left_out
from gate.report.wording import numbers as write
from gate.report.wording.method import note_blocks
from gate.report.wording.records import strip
from gate.text import counted, figure, quoted

_FEWEST_ROWS = 10
_OTHER_CASES = 0.1  # with this share of cases renewed, a score is no longer like the last


def history_document(timeline: Timeline, room: Room) -> Document:
    blocks, most = note_blocks(timeline.notes), max(room.cases, _FEWEST_ROWS)
    for metric in timeline.metrics[: room.checks]:
        prefix = f"{quoted(metric.metric, 40)}: " * (len(timeline.metrics) > 1)
        blocks += [_trend(metric, timeline), *_cases(metric, timeline.runs, prefix, most)]
        blocks += _run_table(metric, timeline, prefix, most)
    first = timeline.metrics[0]
    now, then = (
        write.Numbers.fitting(first.pass_fail, first.points[0].ci, digits=1).level(point.mean)
        for point in (first.points[0], first.points[-1])
    )
    runs = counted(len(first.points), "run")
    title = f"Over main's last {runs}, {quoted(first.metric, 40)} went from {then} to {now}"
    drifted = any(metric.drift for metric in timeline.metrics)
    return Document(None, title + ("" if drifted else ", with no sign of drift"), blocks)


def _name(runs: Sequence[MainRun], index: int) -> str:
    run = runs[index]
    parts = [run.commit[:7] if run.commit else run.file, run.date]
    parts += [] if parts[0] else [f"({counted(index, 'run')} ago)" if index else "(the latest)"]
    return " ".join(filter(None, parts))


def _trend(metric: MetricHistory, timeline: Timeline) -> Trend:
    points = metric.points[::-1]
    low, high = min(each.ci[0] for each in points), max(each.ci[1] for each in points)
    numbers, height = write.Numbers.fitting(metric.pass_fail, (low, high)), high - low or 1
    broke = {shift.run for shift in metric.broken_cases}
    return Trend(
        f"{quoted(metric.metric, 40)} on main, with its {write.confidence(timeline.confidence)} "
        "interval",
        [
            Sighting(
                _name(timeline.runs, each.run),
                (each.mean - low) / height,
                ((each.ci[0] - low) / height, (each.ci[1] - low) / height),
                write.mean_with_interval(metric.pass_fail, each.mean, each.ci),
                each.run in broke,
            )
            for each in points
        ],
        [numbers.level(value) for value in (low, (low + high) / 2, high)],
    )


def _cases(metric: MetricHistory, runs: Sequence[MainRun], prefix: str, most: int) -> list[Block]:
    kind = metric.pass_fail, metric.lower_is_better
    drawn = "Runs, oldest first (× failed)" if metric.pass_fail else "Scores"

    def shifts(cases: Sequence[Shift], count: int, what: str) -> list[Block]:
        rows = [
            [quoted(case.id, 60), quoted(_name(runs, case.run)), strip(case.history, *kind)]
            for case in cases[:most]
        ]
        table = [Table(["Case", "Since", drawn], rows), *left_out(count - len(rows), "cases")]
        return [Fold(f"{prefix}{counted(count, 'case')} {what} for good", table)] * bool(rows)

    flaky = [
        [quoted(case.id, 60), _mean(metric, case.history.mean), strip(case.history, *kind)]
        for case in metric.flakiest[:most]
    ]
    title = f"{prefix}{counted(metric.flaky, 'flaky case')}, flakiest first"
    return [
        *shifts(metric.broken_cases, metric.broke, "broke" if metric.pass_fail else "got worse"),
        *shifts(metric.fixed_cases, metric.fixed, "got better"),
        *[Fold(title, [Table(["Case", "Mean", drawn], flaky)])] * bool(flaky),
    ]


def _mean(metric: MetricHistory, mean: float) -> str:
    return f"{mean:.0%}" if metric.pass_fail else figure(mean)


def _run_table(metric: MetricHistory, timeline: Timeline, prefix: str, most: int) -> list[Block]:
    rows = [
        [
            quoted(_name(timeline.runs, each.run)),
            write.mean_with_interval(metric.pass_fail, each.mean, each.ci),
            f"{each.cases:,}"
            + f" ({each.renewed:.0%} changed)"
            * (each.renewed >= _OTHER_CASES and each is not metric.points[-1]),
        ]
        for each in metric.points[:most]
    ]
    table = [Table(["Run", "Score", "Cases"], rows), *left_out(len(metric.points) - most, "runs")]
    return [Fold(f"{prefix}Each run, newest first", table, unfolded=False)]
