"""What happened to one case, in words, and the kinds of case that a reader can ask for."""

from collections.abc import Sequence

from gate.model.result import CaseDetails, ChangedCase, Check, UnpairedCase
from gate.report.wording.records import on_main, on_recheck
from gate.text import apart, figure, one_line
from gate.verdict.collapse import CASE_DROP, FEWEST_RUNS

KINDS = (
    *("broken", "broke for good", "flaky", "fixed", "must-pass", "short of the floor"),
    *("errored", "removed", "added", "changed", "skipped"),
)
_UNPAIRED = {
    "must-pass": "must pass, and did not",
    "errored": "errored, so it has no score",
    "removed": "removed: only the baseline has it",
    "added": "added: only the candidate has it",
    "changed": "changed: its input, expected answer or grading was edited",
    "skipped": "skipped",
    "floor": "short of the floor",
    "lost-runs": "lost some of its runs",
}


def passes_or_fails(check: Check) -> bool:
    """Under an F1 a case passes or fails. Under a pass@k it is more than one run's result."""
    reading = check.reading
    return reading.kind == "pass/fail" and reading.reducer == "mean" if reading else check.pass_fail


class Moves:
    def __init__(self, check: Check) -> None:
        self._check, self._plain = check, passes_or_fails(check)
        self.words = ("broken", "fixed") if self._plain else ("worse", "better")
        if check.preference:
            self.words = "for the baseline", "for the candidate"
        self.outcomes = {
            "broke for good": f"{'broke' if self._plain else 'worse'} for good",
            "fixed for good": f"{self.words[1]} for good",
            "flaky": "flaky",
        }

    def change(self, case: ChangedCase) -> str:
        word = self.outcomes.get(case.outcome or "", self.words[case.change == "fixed"])
        if self._check.preference:
            return word + f", win rate {case.candidate:.0%}" * (case.candidate not in (0, 1))
        if not self._plain:
            return f"{word}, {figure(case.baseline, 4)} → {figure(case.candidate, 4)}"
        sides = (case.details.baseline_runs, case.details.candidate_runs) if case.details else ()
        if case.outcome or all(len(runs) < 2 for runs in sides):
            return word
        if all(len(runs) > 1 and set(runs) in ({0}, {1}) for runs in sides):
            return f"{word} every time"
        before, after = map(self._passes, sides)
        word = "broke for good" if self._fell_for_good(case) else word
        return f"{'flaky' if case.flaky else word}, passed {before} → {after}"

    def _passes(self, runs: Sequence[float | None]) -> str:
        lost, passed = runs.count(None), runs.count(int(not self._check.lower_is_better))
        return f"{passed:,} of {len(runs) - lost:,}" + f" ({lost:,} lost)" * bool(lost)

    def record(self, case: ChangedCase) -> str:
        kind = self._plain, self._check.lower_is_better
        parts = [on_recheck(case.rechecked, *kind)] if case.rechecked else []
        return "; ".join([*parts, on_main(case.history, *kind)] if case.history else parts)

    def kinds(self, case: ChangedCase) -> list[str]:
        kinds: list[str] = [case.change, *["flaky"] * case.flaky]
        if case.outcome == "broke for good" or (not case.outcome and self._fell_for_good(case)):
            kinds.append("broke for good")
        return kinds + ["errored"] * bool(case.details and None in case.details.candidate_runs)

    def _fell_for_good(self, case: ChangedCase) -> bool:
        if not (self._plain and case.details and case.change == "broken"):
            return False
        sides = case.details.baseline_runs, case.details.candidate_runs
        enough = all(len(runs) - runs.count(None) >= FEWEST_RUNS for runs in sides)
        return enough and abs(case.candidate - case.baseline) >= CASE_DROP - 1e-9


def kind_of(case: UnpairedCase) -> str:
    return {"floor": _UNPAIRED["floor"], "lost-runs": "errored"}.get(case.reason, case.reason)


def why_unpaired(case: UnpairedCase) -> str:
    details = case.details or CaseDetails()
    before, after = set(details.baseline_runs), set(details.candidate_runs)
    if case.reason == "must-pass" and case.details and after <= {1}:
        return "must pass, and " + ("was edited" if after else "is missing")
    if case.reason == "errored" and before - {None} and after - {None}:
        return "errored, so too few of its runs have a score"
    return _UNPAIRED[case.reason]


def names_of(cases: Sequence[ChangedCase | UnpairedCase]) -> list[str]:
    """Cases that are named by their inputs often start alike, with the same instructions."""
    names = [
        e.input if e.id.endswith("…") and e.input and one_line(e.input) == e.id else e.id
        for e in cases
    ]
    return [
        case.id if new == name else one_line(new)
        for case, name, new in zip(cases, names, apart(names, 80), strict=True)
    ]
