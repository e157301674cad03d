"""The reports on one system, with no verdict: `gate summary` and `gate noise`."""

from gate.model.sizing import MetricNoise, Noise, Score, Summary
from gate.report.axes import Axis
from gate.report.document import Block, Document, Facts, Fold, Plot, Room, Table, left_out
from gate.report.wording import numbers as write
from gate.report.wording.method import (
    cluster_text,
    note_blocks,
    provenance_text,
    runs_text,
    weights_text,
)
from gate.report.wording.numbers import percent
from gate.text import counted, figure, quoted


def summary_document(summary: Summary, room: Room) -> Document:
    def level(score: Score) -> str:
        return write.mean_with_interval(score.pass_fail, score.mean, score.ci)

    blocks, names = (
        note_blocks(summary.notes),
        write.names_apart([e.metric for e in summary.scores]),
    )
    rows = [
        [
            name,
            f"{score.n:,}",
            level(score),
            "unknown"
            if score.standard_error is None
            else write.rough_amount(score.pass_fail, score.standard_error),
        ]
        for name, score in zip(names, summary.scores, strict=True)
    ]
    noun = "Score" if any(score.statistic for score in summary.scores) else "Mean"
    interval = f"{noun} ({write.confidence(summary.confidence)} interval)"
    blocks.append(Table(["Metric", "Cases", interval, "Standard error"], rows))
    facts = []
    for name, score in zip(names, summary.scores[: room.checks], strict=False):
        shown = score.slices[: max(room.slices, 30)]
        labels = write.names_apart([part.name for part in shown])
        blocks.append(_score_plot(name, score, labels))
        if shown:
            rows = [
                [
                    label,
                    f"{part.n:,}",
                    write.mean_with_interval(score.pass_fail, part.mean, part.ci),
                ]
                for label, part in zip(labels, shown, strict=True)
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
        facts += [f"{name}: {weights_text(score.weights)}"] if score.weights else []
        if true := score.corrected:
            facts.append(
                f"{name}: {write.mean_with_interval(True, true.mean, true.ci)} once "
                "corrected for the judge."
            )
    blocks.append(
        Fold("How this was measured", [Facts([*facts, f"Run: {provenance_text(summary.run)}."])])
    )
    first = summary.scores[0]
    title = f"{quoted(first.metric, 40)} is {level(first)} over {counted(first.n, 'case')}"
    return Document(None, title + ", weighted" * bool(first.weights), blocks)


def _score_plot(name: str, score: Score, slices: list[str]) -> Plot:
    parts = [("All cases", score.mean, score.ci)]
    parts += [(label, e.mean, e.ci) for label, e in zip(slices, score.slices, strict=False)]
    axis = Axis.of_levels((end for *_, limits in parts for end in limits), score.pass_fail)
    bars = [
        axis.bar(label, mean, limits, write.mean_with_interval(score.pass_fail, mean, limits))
        for label, mean, limits in parts
    ]
    return Plot(f"{name}, with its likely range", bars, None, needs_graphics=True)


def _noise_plot(name: str, noise: MetricNoise) -> Plot:
    floor, tolerance = noise.noise_floor, noise.tightest_tolerance or 0
    axis = Axis.of_changes((floor, tolerance), noise.pass_fail)
    caption = f"±{write.rough_amount(noise.pass_fail, floor)}"
    bar = axis.bar("A rerun", 0, (-floor, floor), caption, -tolerance)
    return Plot(f"How far {name} moves by itself", [bar], ("lower", "higher"), needs_graphics=True)


def noise_document(noise: Noise, room: Room) -> Document:
    blocks = note_blocks(noise.notes)
    names = write.names_apart([each.metric for each in noise.metrics])
    for name, metric in zip(names, noise.metrics[: room.checks], strict=False):
        blocks += [_noise_plot(name, metric), *_metric_noise(name, metric, noise.confidence, room)]
    first = noise.metrics[0]
    title = (
        f"With nothing changed, {quoted(first.metric, 40)} moves by up to "
        f"±{write.rough_amount(first.pass_fail, first.noise_floor)}"
    )
    return Document(None, title, blocks)


def _metric_noise(name: str, noise: MetricNoise, confidence: float, room: Room) -> list[Block]:
    total = noise.case_variance + noise.model_variance
    facts = [
        f"{name}: over {counted(noise.n, 'case')} at {runs_text(noise.runs_per_case)} each, "
        f"{write.confidence(confidence)} of reruns differ by less than "
        f"{write.rough_amount(noise.pass_fail, noise.noise_floor)}."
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
        typed = f"{figure(rounded_up * 100)}pp" if noise.pass_fail else figure(rounded_up, 6)
        typed = typed.replace(",", "")
        facts.append(
            f"The tightest tolerance that reruns clear four times in five is `delta: -{typed}`."
        )
    labels = write.names_apart([case.id for case in noise.flakiest])
    rows = [
        [
            label,
            f"{case.runs:,}",
            figure(case.mean),
            figure(case.standard_deviation, 2),
        ]
        for label, case in zip(labels, noise.flakiest[: max(room.cases, 10)], strict=False)
    ]
    table = Table(["Case", "Runs", "Mean", "Standard deviation"], rows)
    return [
        Facts(facts),
        *[Fold(f"The flakiest of {counted(noise.flaky, 'case')} that vary", [table])] * bool(rows),
    ]
