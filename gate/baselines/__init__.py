"""Where a run comes from: a file, git or an artifact. And when a run may become the baseline."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from gate.model import Progress, no_progress
from gate.model.run import Run
from gate.readers import Results, load_run

if TYPE_CHECKING:
    from gate.baselines.repository import Repository


class Sources:
    """Built once by each way in, from its environment, and passed down."""

    def __init__(self, environment: Mapping[str, str], progress: Progress = no_progress) -> None:
        self._environment, self.progress = environment, progress

    @cached_property
    def repository(self) -> "Repository":
        from gate.baselines.repository import Repository  # its imports outlast a small comparison

        return Repository(self._environment)

    def load(self, results: Results, name: str = "run") -> Run:
        if is_committed(results):
            return self.repository.committed_run(str(results).removeprefix("git:"))
        return load_run(results, name, self.progress)


def is_committed(results: Results) -> bool:
    return isinstance(results, str) and results.startswith("git:")
