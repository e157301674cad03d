"""The report of `gate summary`."""

from gate.model.sizing import Score, Summary
from gate.report.document import Document, Facts, Fold, Room, Table, left_out
from gate.report.wording import numbers as write
from gate.report.wording.method import cluster_text, note_blocks, provenance_text, runs_text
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
