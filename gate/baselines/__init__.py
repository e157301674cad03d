"""Where a run comes from: a file, git or an artifact. And when a run may become the baseline."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from gate.model import Progress, no_progress
from gate.model.run import Run
from gate.readers import Results, load_run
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
        self.environment, self.progress, self.say = environment, progress, say
        self._rows = policy.rows

    @cached_property
    def repository(self) -> "Repository":
        from gate.baselines.repository import Repository  # its imports outlast a small comparison

        return Repository(self.environment)

    def load(self, results: Results, name: str = "run") -> Run:
        if is_committed(results):
            return self.repository.committed_run(str(results).removeprefix("git:"), self._rows)
        return load_run(results, name, self.progress, self._rows)

    def load_again(self, results: Any, name: str) -> Run:
        """Load what a recheck gave, under a name that outlives its files."""
        rows = list(results) if isinstance(results, Iterator) else results
        run = rows if isinstance(rows, Run) else load_run(rows, name, rows=self._rows)
        origin = replace(run.provenance, source=name)
        return replace(run, provenance=origin, place=lambda row: f"{name}: row {row + 1}")


def is_committed(results: Results) -> bool:
    return isinstance(results, str) and results.startswith("git:")
