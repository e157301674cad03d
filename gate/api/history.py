"""What the base commit holds: a committed or stored baseline, and the policy as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from gate.errors import NoBaselineError
from gate.github.base import Base
from gate.github.client import ApiError, Client
from gate.github.event import Event
from gate.model.result import Note
from gate.model.run import Run
from gate.readers.load import load_bytes
from gate.settings.policy import Policy
from gate.text import counted, quoted

_BASELINE_PATIENCE = 120


def github_client(patience: float = 30) -> Client | None:
    """Return a client for this workflow run, or None outside GitHub Actions."""
    event = Event.read(os.environ)
    token = os.environ.get("GATE_TOKEN") or os.environ.get("GITHUB_TOKEN", "")
    return Client(event, token, patience) if event else None


def committed_run(path: str) -> Run:
    base = Base(github_client(_BASELINE_PATIENCE))
    with _fetching("`contents: read`"):
        data = base.file(path)
    if data is None:
        finding = f"{quoted(path)} is not a file at the base commit, `{base.commit[:7]}`."
        raise NoBaselineError(finding, "Write it with `gate snapshot`, and merge it first.")
    return load_bytes(data, f"{path} at commit {base.commit[:7]}")


def stored_run(name: str) -> Run:
    from gate.github.artifacts import stored_baseline

    client = github_client(_BASELINE_PATIENCE)
    if client is None or not client.event.has_artifacts:
        finding = "Stored baselines need the artifact service of github.com."
        raise NoBaselineError(finding, "Commit a snapshot, and set `baseline: git:PATH`.")
    with _fetching("`actions: read` and `contents: read`"):
        stored = stored_baseline(client, name, Base(client).commit)
    age = f"{counted(stored.behind, 'commit')} behind the base" if stored.behind else "the base"
    run = load_bytes(stored.data, f"run {stored.run} on commit {stored.commit[:7]} ({age})")
    if not stored.behind:
        return run
    text = f"The baseline is {age} commit, so changes merged since then count as this one's."
    return replace(run, notes=(*run.notes, Note("baseline-behind", "warning", text)))


def policy_notes(policy: Policy) -> list[Note]:
    """Say so if the change under test also changes the rules that it is tested by."""
    path = policy.config or "gate.yaml"
    client = github_client(patience=8)
    if client and client.event.sets_baseline:
        return []
    try:
        before = Base(client).file(path)
    except (ApiError, NoBaselineError):
        text = f"{quoted(path)} could not be compared with the base commit's."
        return [Note("policy-unchecked", "info", text)] if policy.config else []
    now = Path(path).read_bytes() if Path(path).is_file() else None
    if (before and before.splitlines()) == (now and now.splitlines()):
        return []
    verb = "adds" if before is None else "removes" if now is None else "edits"
    text = f"This change {verb} {quoted(path)}, the policy that judges it."
    return [Note("policy-changed", "warning", text, "Review that too.")]


@contextmanager
def _fetching(permissions: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        fix = f"Give the job {permissions}." if error.refused else "Run the job again."
        raise NoBaselineError(
            f"The baseline could not be fetched ({error}).", fix, may_exist=True
        ) from None
