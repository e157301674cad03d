"""What the base commit holds: a committed or stored baseline, and the policy as it was."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from gate.baselines.commits import Base
from gate.errors import NoBaselineError
from gate.github.client import ApiError, Client
from gate.model.result import Note
from gate.model.run import Run
from gate.readers import load_bytes
from gate.settings.policy import Policy
from gate.text import counted, quoted

_BASELINE_PATIENCE = 120


class Repository:
    def __init__(self, environment: Mapping[str, str]) -> None:
        """Take the environment that a way in was given, for GitHub's client and for git."""
        self._client = Client.of(environment, _BASELINE_PATIENCE)
        self._base = Base(self._client, environment)
        # The policy's note is a courtesy, so it gets less of a wait.
        self._hurried = Base(Client.of(environment, patience=8), environment)

    def committed_run(self, path: str, rows: str | None) -> Run:
        with _fetching("`contents: read`"):
            data, commit = self._base.file(path), self._base.commit[:7]
        if data is None:
            finding = f"{quoted(path)} is not a file at the base commit, `{commit}`."
            raise NoBaselineError(finding, "Write it with `gate snapshot`, and merge it first.")
        return load_bytes(data, f"{path} at commit {commit}", rows)

    def stored_run(self, name: str) -> Run:
        from gate.github.artifacts import stored_baseline

        if self._client is None or not self._client.event.has_artifacts:
            finding = "Stored baselines need the artifact service of github.com."
            raise NoBaselineError(finding, "Commit a snapshot, and set `baseline: git:PATH`.")
        with _fetching("`actions: read` and `contents: read`"):
            stored = stored_baseline(self._client, name, self._base.commit)
        age = f"{counted(stored.behind, 'commit')} behind the base" if stored.behind else "the base"
        run = load_bytes(stored.data, f"run {stored.run} on commit {stored.commit[:7]} ({age})")
        if not stored.behind:
            return run
        text = f"The baseline is {age} commit, so changes merged since then count as this one's."
        return replace(run, notes=(*run.notes, Note("baseline-behind", "warning", text)))

    def policy_notes(self, policy: Policy) -> list[Note]:
        """Say so if the change under test also changes the rules that it is tested by."""
        path = policy.config or "gate.yaml"
        if self._client and self._client.event.sets_baseline:
            return []
        try:
            before = self._hurried.file(path)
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
