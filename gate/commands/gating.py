"""Judging a change to a repository: on the right code, under both policies, unless accepted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from msgspec.structs import replace

from gate.baselines import Sources
from gate.errors import GateError, NoBaselineError, describe
from gate.github.acceptance import with_acceptance
from gate.github.client import ApiError
from gate.model.result import EXIT_CODES, Note, Result
from gate.settings.definition import Given
from gate.settings.load import DEFAULT_FILES, policy_as_it_was
from gate.settings.parsers import scheme_of
from gate.settings.policy import Policy
from gate.text import quoted

Judging: TypeAlias = Callable[[Policy, Sources], Result]
_ACCEPT = "Merge the new policy in a change that clears the old one, or have this one accepted."


def gated(
    judging: Judging, given: Sequence[Given], policy: Policy, sources: Sources, is_named: bool
) -> Result:
    """`given` is what made the policy, beside its file. A baseline `is_named` if it is a file."""
    change = sources.repository.change
    if change:
        try:
            change.refuse_other_code(is_named)
        except ApiError as error:
            finding = f"its pull request could not be fetched ({error})"
            fix = "give the job `pull-requests: write`" if error.refused else "run the job again"
            raise GateError(change.event.name, finding, fix) from None
    result = judging(policy, sources)
    if change and change.is_merged:
        return result
    result = _under_the_old_policy(result, judging, given, policy, sources, is_named)
    with suppress(ApiError):  # with no pull request to be found, nobody has accepted it
        if change and result.can_be_accepted and change.pull:
            return with_acceptance(result, change.client, change.pull)
    return result


def _under_the_old_policy(
    result: Result,
    judging: Judging,
    given: Sequence[Given],
    policy: Policy,
    sources: Sources,
    is_named: bool,
) -> Result:
    """A change that edits the policy must also clear the one that it started from."""
    try:
        edit = _edit_of_policy(given, policy, sources)
    except NoBaselineError as absence:
        # With no policy here, the change may have removed one. But two files need no repository.
        if not policy.config and (is_named or not result.checks):
            return result
        text = f"{quoted(policy.config or DEFAULT_FILES[0])} could not be compared with the base's."
        return _doubted(result, Note("policy-unchecked", "doubt", text, absence.fix))
    if edit is None:
        return result
    path, before, now = edit
    verb = "adds" if before is None else "removes" if now is None else "edits"
    said = f"This change {verb} {quoted(policy.config or path)}, the policy that judges it"
    changed = Note("policy-changed", "warning", f"{said}.", "Review that too.")
    if result.exit_code:
        return result.noting(changed)
    try:
        old = _with_results_of(policy, policy_as_it_was(given, path, before or b""))
        earlier = result if old == policy else judging(old, sources.under(old))
    except GateError as error:
        text = f"{said}, and the base's cannot judge it: {describe(error, policy.case_text)}."
        return _doubted(result, Note("policy-loosened", "doubt", text, _ACCEPT))
    if not earlier.exit_code:
        return result.noting(changed)
    text = f"{said}. The new one would let it through, so this is the verdict of the base's."
    return earlier.noting(Note("policy-loosened", "warning", text, _ACCEPT))


def _edit_of_policy(
    given: Sequence[Given], policy: Policy, sources: Sources
) -> tuple[str, bytes | None, bytes | None] | None:
    """Return the policy's path at the base and what it held there and holds now, if they differ."""
    named = next((str(each.value) for each in given if each.key == "config" and each.value), None)
    repository, before = sources.repository, None
    if named and not (policy.config and repository.holds(named)):  # none, or another repository's
        return None
    for path in [named] if named else DEFAULT_FILES:
        if (before := repository.file_at_base(path)[0]) is not None:
            break
    now = repository.file_as_tested(policy.config or path) if before or policy.config else None
    is_same = (before and before.splitlines()) == (now and now.splitlines())
    return None if is_same else (path, before, now)


def named_the_base(given: Sequence[Given], policy: Policy, sources: Sources) -> bool:
    """Whether this change took a `git:` or `stored:` baseline out of the policy."""
    with suppress(NoBaselineError, GateError):
        if (edit := _edit_of_policy(given, policy, sources)) and edit[1]:
            return bool(scheme_of(policy_as_it_was(given, edit[0], edit[1]).baseline)[0])
    return False


def _with_results_of(new: Policy, old: Policy) -> Policy:
    """Where the results lie and how they are shown is for the change to say."""
    kept = {
        name: getattr(new, name) for name in ("candidate", "config", "output", "format", "comment")
    }
    return replace(old, case_text=old.case_text and new.case_text, **kept)


def _doubted(result: Result, doubt: Note) -> Result:
    """No setting waives this doubt, since it is the settings that are in question."""
    verdict = "inconclusive" if result.verdict == "pass" else result.verdict
    return replace(result.noting(doubt), verdict=verdict, exit_code=EXIT_CODES[verdict])
