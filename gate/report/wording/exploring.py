"""Every listed case once, with what each check says of it, for a page to filter."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import starmap

from msgspec.structs import replace

from gate.differences import pieces
from gate.model.result import CaseDetails, ChangedCase, Check, Result, UnpairedCase
from gate.report.document import Answer, Entry, Explorer, Finding
from gate.report.wording.headline import check_title
from gate.report.wording.moves import KINDS, Moves, kind_of, names_of, passes_or_fails, why_unpaired
from gate.text import figure, printable

_MOST_RUNS = 100
_Listed = ChangedCase | UnpairedCase


def check_key(check: Check) -> str:
    """Name a check in the page's address and its filter."""
    return check_title(check).replace("`", "")


def explorer(result: Result, checks: Sequence[Check]) -> list[Explorer]:
    """Take the checks in the order in which their cases are to be listed."""
    about: dict[tuple[str | None, str], list[tuple[_Listed, Finding]]] = {}
    for variant, case, finding in _findings(result, checks):
        key = (case.details and case.details.key) or case.id
        about.setdefault((variant, key), []).append((case, finding))
    if not about:
        return []
    names = names_of([found[0][0] for found in about.values()])
    entries = list(map(_entry, names, about.values()))
    listed = sum(len(e.changed_cases) + len(e.unpaired_cases) for e in checks)
    kinds = {kind for entry in entries for each in entry.findings for kind in each.kinds}
    return [
        Explorer(
            entries,
            checks=list(dict.fromkeys(map(check_key, checks))) * (len(checks) > 1),
            kinds=[kind for kind in KINDS if kind in kinds],
            slices=sorted({name for entry in entries for name in entry.slices}),
            tags=sorted({name for entry in entries for name in entry.tags}),
            left_out=sum(map(_due, checks)) - listed,
        )
    ]


def _due(check: Check) -> int:
    counts = check.cases
    unpaired = counts.errored + counts.removed + counts.changed + counts.skipped + counts.added
    return check.broken + check.fixed + (unpaired if check.paired else counts.lost)


def _findings(
    result: Result, checks: Sequence[Check]
) -> Iterator[tuple[str | None, _Listed, Finding]]:
    """Yield what blocks first: must-pass cases, then each check's losses, then all the rest."""
    for breach in result.breaches:
        variant = breach.variant or None
        keys = [check_key(check) for check in checks if check.variant == variant]
        for case in breach.listed or ():
            runs = _runs(case, True, False)
            yield (
                variant,
                case,
                Finding(variant or "", keys, ["must-pass"], why_unpaired(case), runs),
            )
    rest = []
    for check in checks:
        moves, key = Moves(check), check_key(check)
        says = partial(Finding, key * (len(checks) > 1), [key])
        kind = passes_or_fails(check), check.lower_is_better
        found: list[tuple[_Listed, Finding]] = [
            (e, says(moves.kinds(e), moves.change(e), _runs(e, *kind), moves.record(e)))
            for e in check.changed_cases
        ]
        lost = [
            (e, says([kind_of(e)], why_unpaired(e), _runs(e, *kind)))
            for e in (*check.unpaired_cases, *(check.unmoved_cases or ()))
        ]
        is_for_lost = any(note.code == "lost-cases" for note in check.notes)
        for each, finding in [*lost, *found] if is_for_lost else [*found, *lost]:
            if finding.kinds[0] in ("fixed", "added"):
                rest.append((check.variant, each, finding))
            else:
                yield check.variant, each, finding
    yield from rest


def _runs(case: _Listed, pass_fail: bool, lower: bool) -> list[list[str]]:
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


def _entry(name: str, found: list[tuple[_Listed, Finding]]) -> Entry:
    case, places, findings = found[0][0], dict[tuple[str | None, ...], int](), []
    for each, finding in found:
        place = places.setdefault(_said(each), len(places))
        findings.append(replace(finding, answer=place) if place else finding)
    details = case.details or CaseDetails()
    field, *edited = details.edited or ("",)
    return Entry(
        id=printable(name),
        findings=findings,
        answers=list(starmap(_answer, places)),
        slices=list(map(printable, details.slices)),
        tags=list(map(printable, details.tags)),
        input=case.input or None if field != "input" and case.input != name else None,
        expected=details.expected if field != "expected" else None,
        edited=field or None,
        edit=pieces(*edited) if edited else None,
        error=details.error,
    )


def _said(case: _Listed) -> tuple[str | None, ...]:
    details = case.details or CaseDetails()
    texts = case.baseline_output, case.candidate_output, details.judge_reason, details.link
    return tuple(each if isinstance(each, str) else None for each in texts)


def _answer(before: str | None, after: str | None, reason: str | None, link: str | None) -> Answer:
    link = link if link and link.startswith(("https://", "http://")) else None
    if before is None or after is None:
        return Answer(None, before, after, reason, link)
    return Answer(pieces(before, after), None, None, reason, link)
