"""Asking git about the checkout."""

import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime

from gate.model.remembered import Origin


class Git:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = {**environment, "GIT_TERMINAL_PROMPT": "0"}

    def output(self, *arguments: str) -> bytes | None:
        """Return a git command's output, or None if it failed."""
        try:
            done = subprocess.run(
                ["git", *arguments],
                capture_output=True,
                stdin=subprocess.DEVNULL,
                env=self._environment,
                timeout=300,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return done.stdout if done.returncode == 0 else None

    def text(self, *arguments: str) -> str:
        return (self.output(*arguments) or b"").decode(errors="replace").strip()


def origin_of_checkout(environment: Mapping[str, str]) -> Origin:
    """Return today's date, and the commit unless edits mean that it was not what ran."""
    git = Git(environment)
    edited = git.text("status", "--porcelain", "--untracked-files=no")
    return Origin(
        None if edited else git.text("rev-parse", "--verify", "HEAD")[:12] or None, today()
    )


def today() -> str:
    return datetime.now(UTC).date().isoformat()
