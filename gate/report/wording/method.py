"""How a result was measured: the cases, the method and the provenance."""

from collections.abc import Iterator, Sequence

from msgspec import UNSET

from gate.model.result import Check, Clustering, Note, Provenance, Rechecks, Result, Weighting
from gate.report.document import Block, Facts, Text
from gate.report.wording import numbers as write
from gate.report.wording.headline import check_title
from gate.stats.distributions import critical_z
from gate.text import counted, figure, listed, quoted


def measurement_facts(result: Result, checks: Sequence[Check]) -> list[Block]:
    facts = []
    for check in checks:
        prefix = f"{check_title(check)}: " if len(result.checks) > 1 else ""
        facts += [prefix + fact for fact in _check_facts(check, brief=check is not checks[0])]
    facts += [note.text for note in result.notes if note.level == "info"][:10]
    if result.rechecks and not result.rechecks.calls:
        facts.append("No case was rechecked.")
    if result.baseline:
        facts.append(f"Baseline: {provenance_text(result.baseline)}.")
    facts += [f"Candidate: {provenance_text(each)}." for each in result.candidates[:10]]
    return [Facts(facts)]


def reading_line(checks: Sequence[Check]) -> str:
    """Say what was compared, which way is better, and how the cases were paired."""
    parts = []
    for lower, word in ((False, "higher"), (True, "lower")):
        if names := dict.fromkeys(c.metric for c in checks if c.lower_is_better == lower):
            parts.append(f"{listed(names, 4)} ({word} is better)")
    pairing = "paired" if checks[0].paired else "not paired"
    if (reading := checks[0].reading) is not UNSET and reading.paired_by:
        pairing += f" by {quoted(reading.paired_by)}"
    return f"{' and '.join(parts)}, cases {pairing}"


def rechecks_text(spent: Rechecks) -> str:
    parts = [f"{counted(spent.retried, 'lost case')} ({spent.recovered:,} came back)"]
    parts = parts * bool(spent.retried) + [f"{counted(spent.rechecked, 'case')} that moved"] * bool(
        spent.rechecked
    )
    what = f" of {' and '.join(parts)}" * bool(parts)
    return (
        f"Rechecks{what} took {counted(spent.calls, 'call')}, on top of the first run's "
        f"{spent.first_calls:,}." + " The table's figures leave them out." * bool(spent.rechecked)
    )


def note_text(note: Note) -> str:
    return f"{note.text} {note.fix}".strip()


def note_blocks(notes: Sequence[Note]) -> list[Block]:
    return [Text(note_text(note), warning=note.level != "info") for note in notes]


def provenance_text(origin: Provenance) -> str:
    parts = [quoted(origin.source, 200)]
    about = {
        "format": origin.harness,
        "model": origin.model,
        "judge": origin.judge,
        "dataset": origin.dataset,
    }
    return ", ".join(parts + [f"{what} {quoted(value)}" for what, value in about.items() if value])


def cluster_text(clusters: Clustering) -> str:
    return (
        f"{counted(clusters.count, 'cluster')}: design effect {clusters.design_effect:.1f}, "
        f"worth {clusters.effective_cases:,.0f} independent cases."
    )


def weights_text(weights: Weighting) -> str:
    return (
        f"Weighted by {quoted(weights.field)}, the cases are worth {weights.effective_cases:,.0f} "
        "equal ones."
    )


def runs_text(runs: float) -> str:
    return "1 run" if runs == 1 else f"{figure(runs)} runs"


def _check_facts(check: Check, brief: bool) -> Iterator[str]:
    yield _cases_text(check)
    if check.weights:
        yield weights_text(check.weights)
    if brief:
        return
    if check.clusters:
        yield cluster_text(check.clusters)
    if (
        (reading := check.reading) is not UNSET
        and reading.kind == "graded"
        and not check.preference
    ):
        low, high = ("no known limit" if end is None else figure(end, 6) for end in reading.range)
        yield f"Range: {low} to {high}, since {reading.reasons.get('range')}."
    yield (
        f"Method `{check.method}` at {write.confidence(check.confidence)} confidence, "
        f"p {_equals(check.p_value)}."
    )
    if check.normal_margin is not None and check.unpaired_margin is not None:
        moved = check.fixed + check.broken
        z = (
            check.normal_margin * check.n / moved**0.5
            if moved
            else critical_z(1 - check.confidence)
        )
        numbers = write.Numbers.fitting(
            True, (0, 2 * (check.normal_margin or check.unpaired_margin))
        )
        yield (
            f"{z:.2f}·√{moved}/{check.n} = ±{numbers.amount(check.normal_margin)} "
            f"(±{numbers.bare(check.unpaired_margin)} unpaired); "
            f"McNemar exact p {_equals(check.mcnemar_p or 0)}"
            + (", all ignoring clusters." if check.clusters else ".")
        )
    if fix := check.corrected:
        tpr, tnr = (
            write.mean_with_interval(True, rate.mean, rate.ci) for rate in (fix.tpr, fix.tnr)
        )
        judged = write.Numbers.fitting(True, check.ci).change(check.difference, check.ci)
        yield (
            f"Corrected for a judge with TPR {tpr} and TNR {tnr}. As judged: "
            f"{write.percent(check.baseline.mean)} to "
            f"{write.percent(check.candidate.mean)}, {judged}."
        )
    if check.variance_shares:
        shares = [
            f"{quoted(name)} {write.percent(share)}"
            for name, share in check.variance_shares.items()
        ]
        yield f"Sources of variance: {', '.join(shares[:10])}."
    yield from (note.text for note in check.notes if note.level == "info")


def _equals(p: float) -> str:
    return write.p_value(p) if p < 0.001 else f"= {write.p_value(p)}"


def _cases_text(check: Check) -> str:
    counts, (before, after) = check.cases, check.runs_per_case
    runs = f"{runs_text(after)} each"
    if f"{before:.3g}" != f"{after:.3g}":
        runs += f" ({before:.3g} in the baseline)"
    if not check.paired:
        lost = f"; {counts.lost:,} lost" * bool(counts.lost)
        return (
            f"{counted(check.n, 'candidate case')} against {counts.removed:,} others, {runs}{lost}."
        )
    others = [
        f"{count:,} {reason}"
        for reason in ("errored", "removed", "changed", "skipped", "added")
        if (count := getattr(counts, reason))
    ]
    others += [counted(counts.lost_runs, "lost repeat")] * bool(counts.lost_runs)
    others += [f"{check.n - counts.paired:,} scored as worst"] * (check.n > counts.paired)
    return f"{counted(counts.paired, 'paired case')}, {runs}; {', '.join(others) or 'none lost'}."
