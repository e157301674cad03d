"""Every listed case once, with what each check says of it, for a page to filter."""

from collections.abc import Iterator, Sequence

from gate.differences import pieces
from gate.model.result import CaseDetails, ChangedCase, Check, Result, UnpairedCase
from gate.report.document import Entry, Explorer, Finding
from gate.report.wording.headline import check_title
from gate.report.wording.moves import KINDS, Moves, passes_or_fails, why_unpaired
from gate.text import figure, printable

_MOST_RUNS = 100
_FIRST = ("must-pass", "broke for good")


def check_key(check: Check) -> str:
    """Name a check in the page's address and its filter."""
    return check_title(check).replace("`", "")


def explorer(result: Result, checks: Sequence[Check]) -> list[Explorer]:
    """Take the checks in the order in which their cases are to be listed."""
    entries: dict[tuple[str | None, str], Entry] = {}
    for variant, case, finding in _findings(result, checks):
        if (variant, case.id) not in entries:
            entries[variant, case.id] = _entry(case)
        entries[variant, case.id].findings.append(finding)
    if not entries:
        return []
    listed = sum(len(e.changed_cases) + len(e.unpaired_cases) for e in checks)
    kinds = {kind for entry in entries.values() for each in entry.findings for kind in each.kinds}
    return [
        Explorer(
            list(entries.values()),
            checks=list(dict.fromkeys(map(check_key, checks))) * (len(checks) > 1),
            kinds=[kind for kind in KINDS if kind in kinds],
            slices=sorted({name for entry in entries.values() for name in entry.slices}),
            tags=sorted({name for entry in entries.values() for name in entry.tags}),
            left_out=sum(map(_due, checks)) - listed,
        )
    ]


def _due(check: Check) -> int:
    counts = check.cases
    unpaired = counts.errored + counts.removed + counts.changed + counts.skipped + counts.added
    return check.broken + check.fixed + unpaired * check.paired


def _findings(
    result: Result, checks: Sequence[Check]
) -> Iterator[tuple[str | None, ChangedCase | UnpairedCase, Finding]]:
    """Yield what blocks first: must-pass cases, then each check's losses, then all the rest."""
    for breach in result.breaches:
        for case in breach.listed or ():
            finding = Finding("", ["must-pass"], why_unpaired(case), _runs(case, True, False))
            yield breach.variant or None, case, finding
    rest = []
    for check in checks:
        moves, key = Moves(check), check_key(check) * (len(checks) > 1)
        kind = passes_or_fails(check), check.lower_is_better
        found: list[tuple[ChangedCase | UnpairedCase, Finding]] = [
            (e, Finding(key, moves.kinds(e), moves.change(e), _runs(e, *kind), moves.record(e)))
            for e in check.changed_cases
        ]
        lost = [
            (e, Finding(key, [e.reason], why_unpaired(e), _runs(e, *kind)))
            for e in check.unpaired_cases
        ]
        is_for_lost = any(note.code == "lost-cases" for note in check.notes)
        for each, finding in [*lost, *found] if is_for_lost else [*found, *lost]:
            if finding.kinds[0] in ("fixed", "added"):
                rest.append((check.variant, each, finding))
            else:
                yield check.variant, each, finding
    yield from rest


def _runs(case: ChangedCase | UnpairedCase, pass_fail: bool, lower: bool) -> list[list[str]]:
    """Return each run's result: the baseline's, the candidate's, its rechecks, and main's."""
    words = {float(not lower): "pass", float(lower): "fail"} if pass_fail else {}
    details = case.details or CaseDetails()
    sides: list[Sequence[float | None]] = [details.baseline_runs, details.candidate_runs]
    if isinstance(case, ChangedCase):
        sides.append(case.rechecked.scores[1:] if case.rechecked else ())
        sides.append(case.history.scores[::-1] if case.history else ())
    return [
        ["lost" if e is None else words.get(e) or figure(e, 4) for e in runs[:_MOST_RUNS]]
        for runs in sides
    ]


def _entry(case: ChangedCase | UnpairedCase) -> Entry:
    details = case.details or CaseDetails()
    before, after = (
        e if isinstance(e, str) else None for e in (case.baseline_output, case.candidate_output)
    )
    field, *edited = details.edited or ("",)
    is_pair = before is not None and after is not None
    return Entry(
        id=printable(case.id),
        findings=[],
        slices=list(map(printable, details.slices)),
        tags=list(map(printable, details.tags)),
        input=case.input or None if field != "input" and case.input != case.id else None,
        expected=details.expected if field != "expected" else None,
        edited=field or None,
        edit=pieces(*edited) if edited else None,
        outputs=pieces(before, after) if before is not None and after is not None else None,
        before=None if is_pair else before,
        after=None if is_pair else after,
        error=details.error,
        reason=details.judge_reason,
        link=details.link if (details.link or "").startswith(("https://", "http://")) else None,
    )
