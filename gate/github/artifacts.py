"""Baselines stored as workflow artifacts."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from typing import Any, NamedTuple

from gate.errors import NoBaselineError
from gate.github.client import ApiError, Client
from gate.github.event import BASELINE_EVENTS, dig
from gate.text import counted

BASELINE_PREFIX, BASELINE_FILE = "paired-gate-baseline-", "baseline.jsonl"
REPORT_PREFIX, REPORT_FILE = "paired-gate-report-", "report.json"
_LARGEST_BASELINE = 2**30
_MOST_ARTIFACTS = 2_000
_MOST_ANCESTORS = 500


class Stored(NamedTuple):
    data: bytes
    commit: str
    behind: int
    run: int


def stored_baseline(client: Client, name: str, base: str) -> Stored:
    """Return the snapshot of the base commit, or else of its nearest ancestor that has one."""
    by_commit: dict[str, list[dict[str, Any]]] = defaultdict(list)
    expired = 0
    listing = client.pages("/actions/artifacts", "artifacts", name=BASELINE_PREFIX + name)
    for seen, artifact in enumerate(islice(listing, _MOST_ARTIFACTS), 1):
        run = artifact.get("workflow_run") or {}
        # A fork's runs store their artifacts here too, and its branch can be named main.
        ours = run.get("repository_id") and run["repository_id"] == run.get("head_repository_id")
        if (
            ours
            and artifact.get("name") == BASELINE_PREFIX + name
            and run.get("id") != client.event.run_id
        ):
            expired += bool(artifact.get("expired"))
            if not artifact.get("expired"):
                by_commit[run.get("head_sha", "")].append(artifact)
        if seen % 100 == 0 and any(_trusted(client, each) for each in by_commit.get(base, ())):
            break
    for behind, commit in enumerate(_first_parents(client, base) if by_commit else ()):
        for artifact in sorted(by_commit.get(commit, ()), key=lambda each: -each["id"]):
            if _trusted(client, artifact):
                data = read_member(client, artifact, BASELINE_FILE, _LARGEST_BASELINE)
                return Stored(data, commit, behind, artifact["workflow_run"]["id"])
    finding = f"No baseline is stored for commit `{base[:7]}` or its ancestors"
    finding += f"; {counted(expired, 'older one')} expired." if expired else "."
    fix = (
        "Run this workflow on the default branch, by a push or by hand, then run this job again. "
        "If this change adds the gate, merging it stores the first baseline."
    )
    raise NoBaselineError(finding, fix)


def _trusted(client: Client, artifact: dict[str, Any]) -> bool:
    """An artifact does not say what kind of run made it, so ask."""
    try:
        run = client.get(f"/actions/runs/{int(artifact['workflow_run']['id'])}")
    except ApiError as error:
        if error.status == 404:  # deleted since it was listed
            return False
        raise
    return (
        dig(run, "event") in BASELINE_EVENTS
        and dig(run, "head_repository.id") == artifact["workflow_run"]["repository_id"]
        and dig(run, "head_branch") == client.event.default_branch
    )


def _first_parents(client: Client, commit: str) -> Iterator[str]:
    yield commit
    parents: dict[str, str] = {}
    for each in islice(client.pages("/commits", sha=commit), _MOST_ANCESTORS):
        if each.get("parents"):
            parents[each["sha"]] = each["parents"][0]["sha"]
        while commit in parents:
            commit = parents.pop(commit)
            yield commit


def read_member(client: Client, artifact: dict[str, Any], name: str, most_bytes: int) -> bytes:
    """Read one file from an artifact, in memory, so that no path in it is ever followed."""
    packed = client.download(f"/actions/artifacts/{int(artifact['id'])}/zip", most_bytes)
    if artifact.get("digest") not in (None, f"sha256:{sha256(packed).hexdigest()}"):
        raise ApiError("the artifact does not match its digest")
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            member = archive.getinfo(name)
            # Other methods unpack without a bound in zipfile, and upload-artifact uses none.
            if member.file_size > most_bytes or member.compress_type > zipfile.ZIP_DEFLATED:
                raise ApiError(
                    f"{name} is over the limit of {most_bytes // 2**20} MiB, or oddly packed"
                )
            with archive.open(member) as stream:
                return stream.read(member.file_size)
    except (KeyError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise ApiError(f"the artifact holds no readable {name}") from None
