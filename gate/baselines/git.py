"""Asking git about the checkout."""

import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from gate.model.remembered import Origin


class Git:
    def __init__(self, environment: Mapping[str, str], folder: Path = Path()) -> None:
        self._environment = {**environment, "GIT_TERMINAL_PROMPT": "0"}
        # In a container job the checkout belongs to another user, which git would refuse.
        trusting = ["-c", "safe.directory=*"] * ("GITHUB_WORKSPACE" in environment)
        self._command = ["git", *trusting, "-C", str(folder)]

    def output(self, *arguments: str, given: bytes = b"") -> bytes | None:
        """Return a git command's output, or None if it failed."""
        try:
            done = subprocess.run(
                [*self._command, *arguments],
                capture_output=True,
                input=given,
                env=self._environment,
                timeout=300,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return done.stdout if done.returncode == 0 else None

    def text(self, *arguments: str) -> str:
        return (self.output(*arguments) or b"").decode(errors="replace").strip()

    @cached_property
    def top(self) -> Path | None:
        return Path(top) if (top := self.text("rev-parse", "--show-toplevel")) else None

    @cached_property
    def head(self) -> str:
        return self.text("rev-parse", "--verify", "HEAD")

    @cached_property
    def parents(self) -> list[str]:
        """Read them from the commit itself, since a shallow clone hides them from rev-parse."""
        header = self.text("cat-file", "commit", "HEAD").partition("\n\n")[0]
        return [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]

    def includes(self, commit: str) -> bool:
        if commit == self.head or commit in self.parents:
            return True
        return self.output("merge-base", "--is-ancestor", commit, "HEAD") is not None

    def has(self, commit: str) -> bool:
        return self.output("cat-file", "-e", commit) is not None

    def file(self, commit: str, path: str) -> bytes | None:
        """Return a file as it is at a commit, following the links as they are there."""
        asked = f"{commit}:{path}\n".encode(errors="replace")
        answer = self.output("cat-file", "--batch", "--follow-symlinks", given=asked) or b""
        header, _, data = answer.partition(b"\n")
        return data[:-1] if header.split()[1:2] == [b"blob"] else None

    def fork_point(self) -> str | None:
        """Find where HEAD left the default branch, fetching history that a shallow clone lacks."""
        shallow = self.text("rev-parse", "--is-shallow-repository") == "true"

        def with_first_of(*branches: str) -> str | None:
            return next(filter(None, (self.text("merge-base", "HEAD", b) for b in branches)), None)

        # A shallow clone of one branch points origin/HEAD at that branch, whichever it is.
        if found := with_first_of(*["origin/HEAD"] * (not shallow), "origin/main", "origin/master"):
            return found
        fetch = ("fetch", "--no-tags", *["--unshallow"] * shallow, "origin", "HEAD")
        if self.output("remote", "get-url", "origin") and self.output(*fetch) is not None:
            return with_first_of("FETCH_HEAD")
        return with_first_of("main", "master")


def checkout_holding(path: Path, environment: Mapping[str, str]) -> Git:
    """Return git for the checkout that a path lies in, whether or not the path exists."""
    return Git(environment, next(each for each in path.absolute().parents if each.is_dir()))


def origin_of_checkout(environment: Mapping[str, str]) -> Origin:
    """Return today's date, and the commit unless edits mean that it was not what ran."""
    git = Git(environment)
    edited = git.text("status", "--porcelain", "--untracked-files=no")
    return Origin(None if edited else git.head[:12] or None, today())


def today() -> str:
    return datetime.now(UTC).date().isoformat()
