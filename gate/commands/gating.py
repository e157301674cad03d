"""Judging a change to a repository: on the right code, under both policies, unless accepted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from msgspec.structs import replace

from gate.baselines import Sources
from gate.errors import GateError, NoBaselineError, describe
from gate.github.acceptance import with_acceptance
from gate.github.client import ApiError
from gate.model.result import EXIT_CODES, Note, Result
from gate.settings.definition import Given
from gate.settings.load import DEFAULT_FILES, policy_as_it_was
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
    result = _under_the_old_policy(result, judging, given, policy, sources)
    with suppress(ApiError):  # with no pull request to be found, nobody has accepted it
        if change and result.can_be_accepted and change.pull:
            return with_acceptance(result, change.client, change.pull)
    return result


def _under_the_old_policy(
    result: Result, judging: Judging, given: Sequence[Given], policy: Policy, sources: Sources
) -> Result:
    """A change that edits the policy must also clear the one that it started from."""
    named = next((str(each.value) for each in given if each.key == "config" and each.value), None)
    if named and not policy.config:  # `config: none`
        return result
    try:
        path, before = _old_policy_file([named] if named else DEFAULT_FILES, sources)
    except NoBaselineError as absence:
        if not policy.config:
            return result
        text = f"{quoted(policy.config)} could not be compared with the base commit's."
        return _doubted(result, Note("policy-unchecked", "doubt", text, absence.fix))
    now = Path(policy.config).read_bytes() if policy.config else None
    if (before and before.splitlines()) == (now and now.splitlines()):
        return result
    if before is None and not sources.repository.is_part_of_change(str(policy.config)):
        return result
    verb = "adds" if before is None else "removes" if now is None else "edits"
    edit = f"This change {verb} {quoted(policy.config or path)}, the policy that judges it"
    changed = Note("policy-changed", "warning", f"{edit}.", "Review that too.")
    if result.exit_code:
        return result.noting(changed)
    try:
        old = _with_results_of(policy, policy_as_it_was(given, path, before or b""))
        earlier = result if old == policy else judging(old, sources.under(old))
    except GateError as error:
        text = f"{edit}, and the base's cannot judge it: {describe(error, policy.case_text)}."
        return _doubted(result, Note("policy-loosened", "doubt", text, _ACCEPT))
    if not earlier.exit_code:
        return result.noting(changed)
    text = f"{edit}. The new one would let it through, so this is the verdict of the base's."
    return earlier.noting(Note("policy-loosened", "warning", text, _ACCEPT))


def _old_policy_file(names: Sequence[str], sources: Sources) -> tuple[str, bytes | None]:
    for name in names:
        if (data := sources.repository.file_at_base(name)[0]) is not None:
            return name, data
    return names[0], None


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
