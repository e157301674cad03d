"""A report's first three lines: what happened, why, and what to do."""

from typing import NamedTuple

from msgspec.structs import replace

from gate.model import Interval
from gate.model.result import Breach, Check, Result
from gate.report.wording.moves import passes_or_fails
from gate.report.wording.numbers import Numbers, about, exact_amount
from gate.text import apart, counted, listed, quoted

_MOST_NAMED = 4
_SEVERITY = {"fail": 0, "inconclusive": 1, "pass": 2}
_TITLES = {
    "no-baseline": "No baseline: there is nothing to compare with",
    "stale-baseline": "Cannot tell: the base commit has no baseline yet",
    "policy-unchecked": "Cannot tell: the policy may have changed",
    "policy-loosened": "Cannot tell: the policy changed",
    "not-stored": "This run was not stored as the baseline",
    "error": "The gate could not compare the runs",
    "unfinished": "Cannot tell: a run did not finish",
    "part-missing": "Cannot tell: part of the eval is missing",
    "lost-cases": "Cannot tell: lost cases could hide a regression",
    "baseline-lost": "Cannot tell: the baseline lost too many cases",
    "position-bias": "Cannot tell: the order favoured the candidate",
    "large-drop": "Cannot tell: a large drop that may be noise",
    "unconfirmed-breaks": "Cannot tell: too few runs to know what broke",
    "cluster-ignored": "Cannot tell: the cases may be clustered",
    "unchecked-moved": "Cannot tell: a score that is not checked moved",
    "few-paired": "Cannot tell: most cases have no partner",
    "too-few": "Cannot tell: there are too few cases",
    "judge-changed": "Cannot tell: the judge changed",
    "dataset-changed": "Cannot tell: the dataset changed",
    "inputs-changed": "Cannot tell: the inputs changed",
    "grading-changed": "Cannot tell: the grading changed",
    "not-stopped-by-rule": "Cannot tell: the run is incomplete",
}
_CAVEATS = {
    "collapse": "there is a collapse",
    "large-drop": "the score got much worse",
    "broke-for-good": "something broke for good",
    "suspect-slice": "a slice looks worse",
    "score-fell": "the score got worse",
    "added-failing": "many added cases fail",
    "many-lost": "many cases were not compared",
    "bad-luck": "only on a second try",
    "recheck-failed": "the rechecks failed",
}


class Headline(NamedTuple):
    what: str
    why: str
    action: str


class Change(NamedTuple):
    """The figures that a check's verdict read, and how to write them."""

    value: float
    limits: Interval
    gain: Interval  # the limits, turned so that higher is better
    numbers: Numbers


def change_of(check: Check) -> Change:
    read = check.corrected or check
    low, high = read.ci
    sign = -1 if check.lower_is_better else 1
    numbers = Numbers.fitting(check.pass_fail, read.ci, 0, sign * (check.delta or 0))
    return Change(read.difference, read.ci, (low, high) if sign > 0 else (-high, -low), numbers)


def check_title(check: Check) -> str:
    name = quoted(check.name, 40)
    if check.statistic and check.name == check.metric and not check.preference:
        name = f"{quoted(check.statistic)} of {name}"
    return f"{name} in {quoted(check.variant, 40)}" if check.variant else name


def with_names_apart(result: Result) -> Result:
    """Return a result for showing, in which no two checks' names are cut to the same text."""
    names = apart([check.name for check in result.checks])
    checks = (replace(check, name=name) for check, name in zip(result.checks, names, strict=True))
    return replace(result, checks=tuple(checks))


def blockers_first(result: Result) -> list[Check]:
    lead = leading_check(result) if result.verdict != "pass" else None
    return sorted(
        result.checks,
        key=lambda c: (c is not lead, c.advisory, _SEVERITY[c.verdict], not c.caveats),
    )


def leading_check(result: Result) -> Check | None:
    """Return the check that best explains the verdict."""
    checks = [check for check in result.checks if not check.advisory] or list(result.checks)
    explaining = [check for check in checks if check.verdict == result.verdict] or checks
    return min(explaining, key=_evidence_of_harm, default=None)


def _evidence_of_harm(check: Check) -> float:
    worse = check.difference > 0 if check.lower_is_better else check.difference < 0
    return check.p_value if worse else 2.0


def headline(result: Result) -> Headline:
    result = with_names_apart(result)
    what, why, action = _for_verdict(result)
    blocking = [check for check in blockers_first(result) if not check.advisory]
    blockers = [check_title(check) for check in blocking if check.verdict != "pass"]
    # A doubt about the runs as a whole holds every check back, and says more than their names.
    is_of_runs = result.verdict != "fail" and any(note.level == "doubt" for note in result.notes)
    if len(result.checks) > 1 and blockers and not is_of_runs:
        kind, colon, detail = what.partition(": ")
        verb = "blocked" if result.exit_code or result.accepted else "did not pass"
        names = ", ".join(blockers[:_MOST_NAMED])
        names += f" and {len(blockers) - _MOST_NAMED:,} more" * (len(blockers) > _MOST_NAMED)
        what = f"{kind}: {len(blockers):,} of {len(result.checks):,} checks {verb} ({names})"
        why = f"{detail[:1].upper()}{detail[1:]}. " * bool(colon) + why
    if result.against:
        what += f" (against {quoted(result.against, 40)})"
    if accepted := result.accepted:
        what += f", accepted by {quoted(accepted.by, 40)}"
        action = (
            f"This does not block commit {quoted(accepted.commit[:7])}. "
            f"The reason given: {quoted(accepted.reason, 300)}"
        )
    return Headline(what, why, action)


def _for_verdict(result: Result) -> Headline:
    check = leading_check(result)
    unstored = any((note.code, note.level) == ("not-stored", "doubt") for note in result.notes)
    breach = None if unstored else next(iter(result.breaches), None)
    shown = (
        check and check.verdict == "fail" and change_of(check).gain[1] < min(check.delta or 0, 0)
    )
    if breach and not (shown and breach.rule in ("collapse", "recheck")):
        return _for_breach(breach)
    notes = (*result.notes, *(check.notes if check else ()))
    doubts = (note for note in notes if note.level == "doubt")
    doubt = min(doubts, key=lambda note: note.code != "not-stored", default=None)
    if doubt and result.verdict != "fail":
        return Headline(_TITLES.get(doubt.code, "Cannot tell"), doubt.text, doubt.fix)
    if check is None:
        return Headline(
            "Nothing was compared", "The report holds no checks.", "Run the gate again."
        )
    if result.verdict == "pass" and not result.is_green:
        return _with_caveat(result)
    blocking = [each for each in result.checks if not each.advisory]
    if result.verdict == "pass" and (len(result.checks) > 1 or not blocking):
        return _all_passed(result, blocking)
    lines = _for_check(check, named=len(result.checks) > 1)
    if result.stopped_early:
        lines = _stopped(result, check, lines)
    return lines._replace(what=f"{lines.what}; {breach.title}") if breach else lines


def _for_breach(breach: Breach) -> Headline:
    if breach.rule == "must-pass":
        return Headline("A must-pass case did not pass", breach.text, "Fix or restore those cases.")
    if breach.rule == "floor":
        action = "Improve the score, or move `floor` in the policy."
        return Headline("The score is past its floor", breach.text, action)
    action = "Look at the cases below that got worse."
    return Headline(f"Regression: {breach.title}", breach.text, action)


def _with_caveat(result: Result) -> Headline:
    caveat = result.caveats[0]
    what = _CAVEATS.get(caveat.code, "with a caveat")
    return Headline(f"Passed, but {what}", caveat.text, caveat.fix)


def _all_passed(result: Result, blocking: list[Check]) -> Headline:
    advisory = [each.name for each in result.checks if each.advisory and each.verdict != "pass"]
    deltas = [each.delta is not None for each in blocking]
    why = "No check shows a regression."
    if any(deltas):
        why = "Every delta is cleared" + (
            "." if all(deltas) else ", and no other check shows a regression."
        )
    if not blocking:
        return Headline(
            "Passed: no check can block", "Every check is advisory.", "Read the table below."
        )
    what = (
        "The blocking check passed" if len(blocking) == 1 else f"All {len(blocking)} checks passed"
    )
    if advisory:
        why = f"Only advisory checks did not pass: {listed(advisory, 3)}."
        return Headline(
            what.replace(" checks", " blocking checks"),
            why,
            "Merge, once you have looked at those.",
        )
    return Headline(what, why, "Nothing to do. The ranges below show what could still be hiding.")


def _for_check(check: Check, named: bool) -> Headline:
    change = change_of(check)
    numbers, (low, high), delta = change.numbers, change.gain, check.delta
    moved = numbers.amount(change.value, signed=True)
    span, noun = numbers.span(change.limits) + " points" * check.pass_fail, "change"
    if check.preference:
        moved = f"the candidate wins {numbers.level(check.candidate.mean)}"
        moved += f" on {check_title(check)}" * named
        span, noun = " to ".join(numbers.level(0.5 + limit) for limit in change.limits), "win rate"
    elif named or not check.pass_fail or check.statistic:
        moved = f"{check_title(check)} {moved}"
    truth, requires = f"The true {noun} is likely {span}", f"This check requires {_required(check)}"
    if check.broken and check.verdict == "fail" and passes_or_fails(check):
        fixed = {0: "none was", 1: "1 was"}.get(check.fixed, f"{check.fixed:,} were")
        truth = f"{counted(check.broken, 'case')} broke and {fixed} fixed. {truth}"
    look = "Look at the cases below that got worse." if check.broken else "Find what made it worse."

    if check.verdict == "inconclusive":
        why = f"The true {noun} could be anywhere from {span}. {requires}."
        return Headline(f"Not proven: {moved}", why, _how_to_settle(check, change))
    if check.verdict == "fail" and delta and delta < 0:
        return Headline(f"Regression: {moved}", f"{truth}. {requires}.", look)
    if check.verdict == "fail" and high < 0:
        return Headline(f"Regression: {moved}", f"{truth}: more than noise explains.", look)
    if check.verdict == "fail":
        action = "Improve the change, or lower `delta`."
        return Headline(f"Gain too small: {moved}", f"{truth}. {requires}.", action)
    if delta is not None:
        return Headline(f"Passed: {moved}", f"{truth}. {requires}.", "Nothing to do.")
    if low > 0:
        return Headline(
            f"Improved: {moved}", f"{truth}: more than noise explains.", "Nothing to do."
        )
    loss = "rise" if check.lower_is_better else "drop"
    why = f"That is within the noise. A {loss} of up to {numbers.amount(-low)} cannot be ruled out."
    if check.preference:
        why = f"That is within the noise of an even split. {truth}."
        return Headline(f"No regression shown: {moved}", why, "Nothing to do.")
    timed = any(note.code == "machine-spread" for note in check.notes)
    action = f"Nothing to do, unless a {loss} that size matters: then "
    action += "set a `delta`." if timed else "add cases."
    return Headline(f"No regression shown: {moved}", why, action)


def _required(check: Check) -> str:
    if check.preference:
        return f"a proven win rate over {50 + 100 * (check.delta or 0):g}%"
    if not check.delta:
        return "a proven improvement"
    size = exact_amount(check.pass_fail, check.delta)
    if check.delta > 0:
        return f"an improvement of more than {size}"
    return f"that a {'rise' if check.lower_is_better else 'drop'} of {size} is ruled out"


def _how_to_settle(check: Check, change: Change) -> str:
    gain = -change.value if check.lower_is_better else change.value
    if check.cases_needed:
        kind = "cases, in more clusters," if check.clusters else "cases"
        return (
            f"Add cases: about {about(check.cases_needed)} {kind} would settle it, and you "
            f"have {check.n:,}."
        )
    if gain <= (check.delta or 0):
        return "No number of cases would pass a change of this size: improve it, or relax `delta`."
    return "Run under more levels of each factor: more cases alone may not settle it."


def _stopped(result: Result, check: Check, lines: Headline) -> Headline:
    """An early verdict is a forecast, which the interval of the cases run need not show yet."""
    assert result.stopped_early
    moved = (
        f"{check_title(check)} "
        f"{change_of(check).numbers.amount(change_of(check).value, signed=True)}"
    )
    what, ending = {
        "pass": ("No regression shown" if check.delta is None else "Passed", "pass"),
        "fail": ("Regression" if (check.delta or 0) <= 0 else "Gain too small", "fail"),
        "inconclusive": ("Not proven", "be inconclusive"),
    }[check.verdict]
    total = counted(result.stopped_early.cases_total, "case")
    why = f"From the cases so far, a run of all {total} would almost surely {ending}."
    unsettled = "Improve the change, relax `delta`, or add cases: `gate plan` says how many."
    action = {"pass": "Nothing to do.", "fail": lines.action, "inconclusive": unsettled}
    return Headline(f"{what}: {moved}", why, action[check.verdict])
