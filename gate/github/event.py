"""What started this workflow run, read once from the runner's environment."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct


class Event(Struct, frozen=True, kw_only=True):
    name: str
    payload: dict[str, Any]
    repository: str
    sha: str
    ref: str
    run_id: int
    attempt: int
    server_url: str
    api_url: str
    graphql_url: str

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
            run_id=int(environment.get("GITHUB_RUN_ID") or 0),
            attempt=int(environment.get("GITHUB_RUN_ATTEMPT") or 1),
            server_url=environment.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"),
            api_url=api_url,
            graphql_url=environment.get("GITHUB_GRAPHQL_URL") or f"{api_url}/graphql",
        )

    def get(self, path: str) -> Any:
        return dig(self.payload, path)

    @property
    def default_branch(self) -> str:
        # A scheduled run is always on the default branch, and its payload may not say which.
        named: str | None = self.get("repository.default_branch")
        return named or (
            self.ref.removeprefix("refs/heads/") if self.name == "schedule" else "main"
        )

    @property
    def sets_baseline(self) -> bool:
        return self.name in BASELINE_EVENTS and self.ref == f"refs/heads/{self.default_branch}"

    @property
    def pull_number(self) -> int | None:
        if queued := re.search(r"/pr-(\d+)-[0-9a-f]+$", self.get("merge_group.head_ref") or ""):
            return int(queued[1])
        number: int | None = self.get("pull_request.number")
        return number

    @property
    def head_sha(self) -> str:
        return self.get("pull_request.head.sha") or self.sha

    @property
    def has_artifacts(self) -> bool:
        """GitHub Enterprise Server lacks the service that upload-artifact v4 and later need."""
        return not self.api_url.endswith("/api/v3")


# Other events, such as workflow_run, carry the default branch's commit but may run a PR's code.
BASELINE_EVENTS = ("push", "schedule", "workflow_dispatch")


def dig(value: Any, path: str) -> Any:
    """Return the value at a dotted path, or None: almost any field of GitHub's can be null."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
