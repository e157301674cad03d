"""What happened to one case, in words, and the kinds of case that a reader can ask for."""

from collections.abc import Sequence

from gate.model.result import ChangedCase, Check, UnpairedCase
from gate.report.wording.records import on_main, on_recheck
from gate.text import figure
from gate.verdict.collapse import CASE_DROP, FEWEST_RUNS

KINDS = (
    *("broken", "broke for good", "flaky", "fixed", "must-pass"),
    *("errored", "removed", "added", "changed", "skipped"),
)
_UNPAIRED = {
    "must-pass": "must pass, and did not",
    "errored": "errored, so it has no score",
    "removed": "removed: only the baseline has it",
    "added": "added: only the candidate has it",
    "changed": "changed: its input, expected answer or grading was edited",
    "skipped": "skipped",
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
        return kinds

    def _fell_for_good(self, case: ChangedCase) -> bool:
        if not (self._plain and case.details and case.change == "broken"):
            return False
        sides = case.details.baseline_runs, case.details.candidate_runs
        enough = all(len(runs) - runs.count(None) >= FEWEST_RUNS for runs in sides)
        return enough and abs(case.candidate - case.baseline) >= CASE_DROP - 1e-9


def why_unpaired(case: UnpairedCase) -> str:
    is_gone = case.reason == "must-pass" and case.details and not case.details.candidate_runs
    return "must pass, and is missing" if is_gone else _UNPAIRED[case.reason]
