"""Workflow artifacts: their names, what they hold, and uploading them to Gitea."""

import io
import time
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from gate.github.client import ApiError, Client
from gate.github.event import Event, dig

BASELINE_PREFIX, BASELINE_FILE = "paired-gate-baseline-", "baseline.jsonl"
REPORT_PREFIX, REPORT_FILE = "paired-gate-report-", "report.json"
_SERVICE = "/twirp/github.actions.results.api.v1.ArtifactService"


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


def upload_to_gitea(
    event: Event, environment: Mapping[str, str], name: str, files: Sequence[Path], days: int | None
) -> None:
    """Gitea's runner gives every step the service's token, and upload-artifact refuses its host."""
    token = environment.get("ACTIONS_RUNTIME_TOKEN")
    if not token:
        raise ApiError("the runner did not set ACTIONS_RUNTIME_TOKEN")
    host = (environment.get("ACTIONS_RESULTS_URL") or event.server_url).rstrip("/")
    client = Client(host, event.repository, {**environment, "GATE_TOKEN": token}, patience=600)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, file.name)
    data, about = packed.getvalue(), {"workflow_run_backend_id": str(event.run_id), "name": name}
    wanted: dict[str, Any] = {**about, "version": 4}
    if days:  # Gitea rounds down to whole days
        ending = time.gmtime(time.time() + 86_400 * days + 3_600)
        wanted["expires_at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", ending)
    created = client.send("POST", f"{host}{_SERVICE}/CreateArtifact", wanted)
    # It signs the query alone, and may know itself by another name than the runner does.
    signed = str(dig(created, "signedUploadUrl")).partition("?")[2]
    client.send("PUT", f"{host}{_SERVICE}/UploadArtifact?{signed}&comp=block", data)
    whole = {**about, "size": str(len(data)), "hash": f"sha256:{sha256(data).hexdigest()}"}
    if not dig(client.send("POST", f"{host}{_SERVICE}/FinalizeArtifact", whole), "ok"):
        raise ApiError("the artifact was not finalised")
