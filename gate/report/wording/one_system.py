"""The reports on one system, with no verdict: `gate summary` and `gate noise`."""

from gate.model.sizing import MetricNoise, Noise, Score, Summary
from gate.report.document import Block, Document, Facts, Fold, Room, Table, left_out
from gate.report.wording import numbers as write
from gate.report.wording.method import (
    cluster_text,
    note_blocks,
    provenance_text,
    runs_text,
    weights_text,
)
from gate.report.wording.numbers import percent
from gate.text import counted, quoted


def summary_document(summary: Summary, room: Room) -> Document:
    def level(score: Score) -> str:
        return write.mean_with_interval(score.pass_fail, score.mean, score.ci)

    blocks = note_blocks(summary.notes)
    rows = [
        [
            quoted(score.metric, 40),
            f"{score.n:,}",
            level(score),
            "unknown"
            if score.standard_error is None
            else write.rough_amount(score.pass_fail, score.standard_error),
        ]
        for score in summary.scores
    ]
    noun = "Score" if any(score.statistic for score in summary.scores) else "Mean"
    interval = f"{noun} ({write.confidence(summary.confidence)} interval)"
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


def noise_document(noise: Noise, room: Room) -> Document:
    blocks = note_blocks(noise.notes)
    for metric in noise.metrics[: room.checks]:
        blocks += _metric_noise(metric, noise.confidence, room)
    first = noise.metrics[0]
    title = (
        f"With nothing changed, {quoted(first.metric, 40)} moves by up to "
        f"±{write.rough_amount(first.pass_fail, first.noise_floor)}"
    )
    return Document(None, title, blocks)


def _metric_noise(noise: MetricNoise, confidence: float, room: Room) -> list[Block]:
    name, total = quoted(noise.metric, 40), noise.case_variance + noise.model_variance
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
