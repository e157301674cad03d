"""What started this workflow run, read once from the runner's environment."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

# Other events, such as workflow_run, carry the default branch's commit but may run a PR's code.
BASELINE_EVENTS = ("push", "schedule", "workflow_dispatch")
# Narrow on purpose: a push to such a branch passes, and `release-notes` is somebody's change.
_VERSION_BRANCH = re.compile(r"releases?([/_-]v?\d.*)?|v?\d+(\.\d+)*\.x", re.IGNORECASE)


class Event(Struct, frozen=True, kw_only=True):
    name: str
    payload: dict[str, Any]
    repository: str
    sha: str
    ref: str
    protected: bool
    workflow: str  # its file's name, or "" where the runner does not say
    job: str
    run_id: int
    attempt: int
    server_url: str
    api_url: str
    graphql_url: str
    on_gitea: bool

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Event | None":
        """Return None outside GitHub Actions."""
        if not (environment.get("GITHUB_REPOSITORY") and environment.get("GITHUB_EVENT_PATH")):
            return None
        payload = json.loads(Path(environment["GITHUB_EVENT_PATH"]).read_bytes())
        api_url = environment.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
        return cls(
            name=environment.get("GITHUB_EVENT_NAME", ""),
            payload=payload,
            repository=environment["GITHUB_REPOSITORY"],
            sha=environment.get("GITHUB_SHA", ""),
            ref=environment.get("GITHUB_REF", ""),
            protected=environment.get("GITHUB_REF_PROTECTED") == "true",
            workflow=workflow_file(environment.get("GITHUB_WORKFLOW_REF")),
            job=environment.get("GITHUB_JOB", ""),
            run_id=int(environment.get("GITHUB_RUN_ID") or 0),
            attempt=int(environment.get("GITHUB_RUN_ATTEMPT") or 1),
            server_url=environment.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"),
            api_url=api_url,
            graphql_url=environment.get("GITHUB_GRAPHQL_URL") or f"{api_url}/graphql",
            on_gitea=environment.get("GITEA_ACTIONS") == "true",
        )

    def get(self, path: str) -> Any:
        return dig(self.payload, path)

    @property
    def default_branch(self) -> str:
        # A scheduled run is always on the default branch, and its payload may not say which.
        named: str | None = self.get("repository.default_branch")
        return named or (self.branch if self.name == "schedule" else "") or "main"

    @property
    def branch(self) -> str:
        """The branch whose own commit this run is for, or "" on any other kind of run."""
        is_own = self.name in BASELINE_EVENTS and self.ref.startswith("refs/heads/")
        return self.ref.removeprefix("refs/heads/") * is_own

    @property
    def has_artifacts(self) -> bool:
        """GitHub Enterprise Server lacks the service that upload-artifact v4 and later need."""
        return not self.api_url.endswith("/api/v3")


def holds_merged_work(branch: str, default_branch: str) -> bool:
    return branch == default_branch or bool(_VERSION_BRANCH.fullmatch(branch))


def is_shared(branch: str, default_branch: str) -> bool:
    """Whether a branch's name says that pull requests are made into it."""
    is_release = branch.lower().startswith(("release/", "releases/"))
    return is_release or holds_merged_work(branch, default_branch)


def workflow_file(path: str | None) -> str:
    """Return `evals.yml` for `acme/app/.github/workflows/evals.yml@refs/heads/main`."""
    return (path or "").partition("@")[0].rpartition("/")[2]


def dig(value: Any, path: str) -> Any:
    """Return the value at a dotted path, or None: almost any field of GitHub's can be null."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
