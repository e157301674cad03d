"""Where a run comes from: a file, git or an artifact. And when a run may become the baseline."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from gate.masking import Secrets
from gate.model import Progress, no_progress
from gate.model.run import Run
from gate.readers import Results, load_run
from gate.settings.parsers import scheme_of
from gate.settings.policy import Policy

if TYPE_CHECKING:
    from gate.baselines.repository import Repository


class Sources:
    """Built once by each way in, from its environment, and passed down."""

    def __init__(
        self,
        environment: Mapping[str, str],
        policy: Policy,
        progress: Progress = no_progress,
        say: Callable[[str], None] = lambda line: None,
    ) -> None:
        """Take who shows the progress of long work, and who shows a line to the user."""
        self.environment, self.progress, self._say = environment, progress, say
        self.secrets, self._policy = Secrets.of(environment), policy
        # What rechecks gave, so that a second policy does not pay for the same calls again.
        self.answered: dict[tuple[str, ...], Run] = {}
        self._piped: Run | None = None
        self._may_reuse_piped = False

    def say(self, line: str) -> None:
        self._say(self.secrets.masked(line))

    @cached_property
    def repository(self) -> "Repository":
        from gate.baselines.repository import Repository  # its imports outlast a small comparison

        return Repository(self.environment, self.say)

    def under(self, policy: Policy) -> "Sources":
        """Return these sources for loading the same runs again, under another policy."""
        again = copy(self)
        again._policy, again._may_reuse_piped = policy, True
        return again

    def load(self, results: Results, name: str = "run") -> Run:
        run = self._as_written(results, name)
        if not self._policy.preference:
            return run
        from gate.suite.judgments import as_win_rates

        return as_win_rates(run, self._policy)

    def _as_written(self, results: Results, name: str) -> Run:
        rows, (scheme, named) = self._policy.rows, scheme_of(results)
        if scheme == "git":
            return self.repository.committed_run(named, rows)
        if scheme == "stored":
            return self.repository.stored_run(named, self._policy)
        if results != "-":
            return load_run(results, name, self.progress, rows)
        if not (self._piped and self._may_reuse_piped):
            self._piped = load_run(results, name, self.progress, rows)
        return self._piped

    def load_again(self, results: Any, name: str) -> Run:
        """Load what a recheck gave, under a name that outlives its files."""
        rows = list(results) if isinstance(results, Iterator) else results
        run = rows if isinstance(rows, Run) else load_run(rows, name, rows=self._policy.rows)
        origin = replace(run.provenance, source=name)
        return replace(run, provenance=origin, place=lambda row: f"{name}: row {row + 1}")
