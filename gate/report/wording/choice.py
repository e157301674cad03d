"""The report of `gate rank`."""

from gate.model.ranking import Contender, Ranking, Spend
from gate.report.axes import Axis
from gate.report.document import (
    Block,
    Document,
    Facts,
    Fold,
    Plot,
    Room,
    Table,
    Text,
    left_out,
)
from gate.report.wording import numbers as write
from gate.report.wording.method import note_blocks, provenance_text
from gate.report.wording.numbers import Numbers
from gate.text import counted, listed, quoted


def ranking_document(ranking: Ranking, room: Room) -> Document:
    best, *others = ranking.runs
    shown, close = ranking.runs[: room.checks], [e.name for e in others if not e.worse]
    numbers = Numbers.fitting(ranking.pass_fail, others[0].difference_ci)
    title = f"{quoted(best.name, 40)} is the best of {len(ranking.runs):,}"
    why = "Each of the others is worse by more than noise explains."
    if close:
        title = f"{quoted(best.name, 40)} leads, but {len(close):,} cannot be told from it"
        why = f"On {counted(ranking.n, 'case')}, the lead over {listed(close, 5)} could be noise."
    spends = [what for what in ("cost", "latency") if any(getattr(e, what) for e in ranking.runs)]
    fields = [next(filter(None, (getattr(e, what) for e in ranking.runs))).field for what in spends]
    header = ["", "Score", "Against the best", "Worse?", *(quoted(each, 20) for each in fields)]
    rows = [
        [
            quoted(each.name, 40),
            numbers.level(each.score),
            "" if each is best else numbers.change(each.difference, each.difference_ci),
            "best" if each is best else "yes" if each.worse else "unclear",
            *(_spend(getattr(each, what)) for what in spends),
        ]
        for each in shown
    ]
    blocks: list[Block] = [Text(why), *note_blocks(ranking.notes), Table(header, rows)]
    blocks += left_out(len(ranking.runs) - len(shown), "runs")
    if spends:
        lower = " or, in its own column, ".join(spends)
        blocks.append(
            Text(f"A star means that no other run has a better score at a lower {lower}.")
        )
    blocks.append(_plot(ranking, shown[1:], numbers))
    direction = "lower" if ranking.lower_is_better else "higher"
    facts = [
        f"The score is {quoted(ranking.name)} ({direction} is better), on the same "
        f"{counted(ranking.n, 'case')} for each.",
        f"The differences' intervals hold together, at {write.confidence(ranking.confidence)} "
        "confidence. They allow for the number of runs, and for the best being picked afterwards.",
        *["Cost and latency are the means of one call."] * bool(spends),
        *(_own(ranking, each) for each in shown),
    ]
    return Document(None, title, [*blocks, Fold("How this was measured", [Facts(facts)])])


def _spend(spend: Spend | None) -> str:
    if spend is None:
        return "unknown"
    digits = Numbers.fitting(False, (0, 2 * spend.mean), digits=3)
    return digits.bare(spend.mean) + " *" * spend.unbeaten


def _own(ranking: Ranking, each: Contender) -> str:
    score = write.mean_with_interval(ranking.pass_fail, each.score, each.ci)
    lost = f", {counted(each.lost, 'case')} lost" * bool(each.lost)
    return f"{quoted(each.name, 40)}: {score}{lost}, from {provenance_text(each.run)}."


def _plot(ranking: Ranking, others: tuple[Contender, ...], numbers: Numbers) -> Plot:
    ends = (limit for each in others for limit in each.difference_ci)
    axis, bars = Axis.of_changes(ends, ranking.pass_fail, -1 if ranking.lower_is_better else 1), []
    for each in others:
        change = each.difference, each.difference_ci
        verdict = "worse" if each.worse else None
        bars.append(
            axis.bar(quoted(each.name, 40), *change, numbers.change(*change), None, verdict)
        )
    return Plot("Against the best" + ", in points" * ranking.pass_fail, bars, needs_graphics=True)
