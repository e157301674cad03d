"""The local git repository."""

import os
import subprocess


def git(*arguments: str) -> bytes | None:
    """Return a git command's output, or None if it failed."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            timeout=300,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def git_text(*arguments: str) -> str:
    return (git(*arguments) or b"").decode(errors="replace").strip()


def parents_of(commit: str) -> list[str]:
    """Read them from the commit itself, since a shallow clone hides them from rev-parse."""
    header = git_text("cat-file", "commit", commit).partition("\n\n")[0]
    return [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]


def local_merge_base() -> str | None:
    """Return where HEAD left the default branch, fetching history if a shallow clone lacks it."""
    shallow = git_text("rev-parse", "--is-shallow-repository") == "true"
    # A shallow clone of one branch points origin/HEAD at that branch, whichever it is.
    for branch in ["origin/HEAD"] * (not shallow) + ["origin/main", "origin/master"]:
        if found := git_text("merge-base", "HEAD", branch):
            return found
    if (
        git("remote", "get-url", "origin")
        and git("fetch", "--no-tags", *["--unshallow"] * shallow, "origin", "HEAD") is not None
    ):
        return git_text("merge-base", "HEAD", "FETCH_HEAD") or None
    return (
        git_text("merge-base", "HEAD", "main") or git_text("merge-base", "HEAD", "master") or None
    )
