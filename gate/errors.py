"""The errors a user can cause, and mend."""

from collections.abc import Iterable

from gate.text import listed, one_line, quoted


class GateError(ValueError):
    """Bad input or settings. The message reads "place: finding; fix"."""

    def __init__(self, place: str, finding: str, fix: str) -> None:
        super().__init__(place, finding, fix)
        self.place, self.finding, self.fix = place, finding, fix

    def __str__(self) -> str:
        return f"{self.place}: {self.finding}; {self.fix}"


class LackingError(GateError):
    """A snapshot was written under a policy that did not need what this one does."""


def unknown_name(place: str, kind: str, name: str, known: Iterable[str]) -> GateError:
    from difflib import get_close_matches

    names = list(known)
    fix = f"choose from {listed(names, 30)}" if names else "there are none to choose from"
    for close in get_close_matches(name, names, n=1):
        fix = f"did you mean {quoted(close)}? Otherwise {fix}"
    return GateError(place, f"no {kind} is named {quoted(name)}", fix)


class NoBaselineError(Exception):
    """There is nothing to compare with. That is an inconclusive result, not bad input."""

    def __init__(
        self, finding: str, fix: str, may_exist: bool = False, code: str = "no-baseline"
    ) -> None:
        super().__init__(finding, fix, may_exist, code)
        self.finding, self.fix, self.may_exist, self.code = finding, fix, may_exist, code


def describe(error: Exception, case_text: bool = True) -> str:
    """Word any error for an entry point, which shows no traceback."""
    if not case_text and not isinstance(error, NoBaselineError | MemoryError):
        place = error.place if isinstance(error, GateError) else "gate"
        return (
            f"{place}: the error may quote a case, so case-text hides it; run gate there to read it"
        )
    if isinstance(error, GateError):
        return str(error)
    if isinstance(error, NoBaselineError):
        return f"{error.finding} {error.fix}"
    if isinstance(error, MemoryError):
        return "gate: ran out of memory; use a larger machine, or leave long text out of the files"
    return (
        f"gate: crashed with {type(error).__name__}: {one_line(error, 300)}; please report this bug"
    )
