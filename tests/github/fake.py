"""A small GitHub on loopback: comments, pull requests, commits, runs and artifacts."""

import base64
import hashlib
import io
import json
import re
import threading
import zipfile
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "ghs_invented_for_tests"
REPOSITORY, FORK = 1, 2
BOT = "github-actions[bot]"


class Exchange(NamedTuple):
    method: str
    path: str
    query: dict
    body: object
    status: int
    answer: object


class Fault(NamedTuple):
    """Answers the next `times` requests that match "METHOD path"."""

    pattern: str
    status: int | str  # or "hang"
    headers: dict = {}  # noqa: RUF012
    times: int = 99
    acts: bool = False  # the request takes effect although its answer is an error


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def _date_of(sha):
    """Main's commits m1, m2, ... are made an hour apart."""
    hours = int(sha[1:]) if re.fullmatch(r"m\d+", sha) else 100_000
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=hours)).isoformat()


class FakeGitHub:
    def __init__(self):
        self.login, self.read_only, self.link_host = BOT, False, None
        self.comments, self.artifacts, self.faults, self.exchanges = [], [], [], []
        self.parents, self.files, self.runs, self.blobs = {}, {}, {}, {}
        self.pull = {"number": 7, "state": "open", "head": {"sha": "", "repo": {"id": REPOSITORY}}}
        self.access, self.before_answer = {"maintainer": "write"}, lambda path: None
        self.storage_tokens, self.retention, self.closing = [], [], threading.Event()

    def __enter__(self):
        self.servers = [self.serve(self._api), self.serve(self._storage)]
        self.url, self.storage_url = (
            f"http://127.0.0.1:{each.server_port}" for each in self.servers
        )
        return self

    def __exit__(self, *_):
        self.closing.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def environment(
        self,
        event="pull_request",
        payload=None,
        sha="merge",
        run=100,
        attempt=1,
        ref="refs/pull/7/merge",
        folder=".",
        workflow="evals.yml",
        base="main",
    ):
        payload = {"repository": {"id": REPOSITORY, "default_branch": "main"}} | (payload or {})
        self.pull["base"] = {"sha": "stated", "ref": base}
        if event.startswith("pull_request"):
            self.pull["head"]["sha"] = self.pull["head"]["sha"] or "head"
            pull = {
                "number": 7,
                "head": {"sha": self.pull["head"]["sha"]},
                "base": self.pull["base"],
            }
            payload = {"pull_request": pull} | payload
        path = Path(folder, f"event-{run}.json").absolute()
        path.write_text(json.dumps(payload))
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": "acme/app",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(path),
            "GITHUB_SHA": sha,
            "GITHUB_REF": ref,
            "GITHUB_WORKFLOW_REF": f"acme/app/.github/workflows/{workflow}@{ref}",
            "GITHUB_JOB": "gate",
            "GITHUB_RUN_ID": str(run),
            "GITHUB_RUN_ATTEMPT": str(attempt),
            "GITHUB_TOKEN": TOKEN,
        }

    def add_comment(self, body, login):
        user = login and {"login": login}
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user})
        return self.comments[-1]

    def add_run(
        self,
        sha,
        run,
        event="push",
        origin=REPOSITORY,
        branch="main",
        workflow="evals.yml",
        ended="success",
    ):
        self.runs[run] = {
            "id": run,
            "event": event,
            "path": f".github/workflows/{workflow}",
            "head_sha": sha,
            "head_branch": branch,
            "repository": {"id": REPOSITORY},
            "head_repository": {"id": origin},
            "status": "completed" if ended else "in_progress",
            "conclusion": ended,
            "created_at": _date_of(sha),
        }

    def add_artifact(
        self,
        name,
        files,
        sha,
        run,
        event="push",
        origin=REPOSITORY,
        branch="main",
        expired=False,
        **more,
    ):
        number = len(self.artifacts) + 1
        self.blobs[number] = zipped(files)
        self.add_run(sha, run, event, origin, branch, **more)
        made_by = {
            "id": run,
            "repository_id": REPOSITORY,
            "head_repository_id": origin,
            "head_branch": branch,
            "head_sha": sha,
        }
        digest = f"sha256:{hashlib.sha256(self.blobs[number]).hexdigest()}"
        self.artifacts.append(
            {
                "id": number,
                "name": name,
                "expired": expired,
                "digest": digest,
                "workflow_run": made_by,
            }
        )
        return number

    def serve(self, respond, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, answer, headers = respond(self.command, self.path, self.headers, body)
                data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = handle_any

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.handle_error = lambda *_: None  # a client may hang up first
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    def _storage(self, method, target, headers, body):
        self.storage_tokens.append(headers.get("Authorization"))
        return 200, self.blobs.get(int(urlsplit(target).path[1:] or 0), []), {}

    def _api(self, method, target, headers, body):
        parts = urlsplit(target)
        path, query = (
            parts.path.replace("/repositories/1", "/repos/acme/app"),
            dict(parse_qsl(parts.query)),
        )
        body = json.loads(body) if body else None
        if headers.get("Authorization") != f"Bearer {TOKEN}" or not headers.get("User-Agent"):
            return 401, {"message": "Bad credentials"}, {}
        for index, fault in enumerate(self.faults):
            if fault.times and re.search(fault.pattern, f"{method} {parts.path}"):
                self.faults[index] = fault._replace(times=fault.times - 1)
                if fault.acts:
                    self._route(method, path, query, body)
                if fault.status == "hang":
                    self.closing.wait(60)
                return (
                    500 if fault.status == "hang" else fault.status,
                    {"message": "Invented fault"},
                    fault.headers,
                )
        self.before_answer(path)
        status, answer, *rest = self._route(method, path, query, body)
        self.exchanges.append(
            Exchange(method, path, query, body, status, json.loads(json.dumps(answer)))
        )
        return status, answer, rest[0] if rest else {}

    def _page(self, items, path, query, key=None):
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), 100)
        shown, headers = items[(page - 1) * size : page * size], {}
        if page * size < len(items):
            later = urlencode(query | {"page": page + 1})
            following = f"{self.link_host or self.url}/repositories/1{path}?{later}"
            headers["Link"] = f'<{following}>; rel="next"'
        return 200, {"total_count": len(items), key: shown} if key else shown, headers

    def _ancestry(self, sha):
        while sha:
            parents = self.parents.get(sha, [])
            yield {"sha": sha, "parents": [{"sha": each} for each in parents]}
            sha = parents and parents[0]

    def _route(self, method, path, query, body):
        forbidden = 403, {"message": "Resource not accessible by integration"}
        missing = 404, {"message": "Not Found"}
        if path == "/user":
            return forbidden if self.login.endswith("[bot]") else (200, {"login": self.login})
        if path == "/graphql":
            return 200, {"data": {"viewer": {"login": self.login}}}
        if method != "GET" and self.read_only:
            return forbidden
        if body and len(body["body"]) > 65_536:
            return 422, {"message": "Body is too long"}
        path = path.removeprefix("/repos/acme/app")
        match method, *path.split("/")[1:]:
            case "GET", "issues", "7", "comments":
                return self._page(self.comments, path, query)
            case "POST", "issues", "7", "comments":
                return 201, self.add_comment(body["body"], self.login)
            case "PATCH", "issues", "comments", number:
                self.comments[int(number) - 1]["body"] = body["body"]
                return 200, self.comments[int(number) - 1]
            case "GET", "pulls", "7":
                return 200, self.pull
            case ("GET", "pulls") | ("GET", "commits", _, "pulls"):
                return self._page([self.pull], path, query)
            case "GET", "commits":
                commits = [
                    each | {"commit": {"committer": {"date": _date_of(each["sha"])}}}
                    for each in self._ancestry(query["sha"])
                ]
                return self._page(commits, path, query)
            case "GET", "git", "commits", sha if sha in self.parents:
                return 200, next(self._ancestry(sha))
            case "GET", "compare", span:
                ours, theirs = (
                    [each["sha"] for each in self._ancestry(end)] for end in span.split("...")
                )
                if not (shared := next(filter(set(ours).__contains__, theirs), None)):
                    return missing
                apart = {"behind_by": ours.index(shared), "ahead_by": theirs.index(shared)}
                return 200, {"merge_base_commit": {"sha": shared}, **apart}
            case "GET", "contents", *name if (key := (query["ref"], "/".join(name))) in self.files:
                data = self.blobs["blob"] = self.files[key]
                content = base64.b64encode(data).decode() if len(data) < 2**20 else ""
                return 200, {"type": "file", "sha": "blob", "size": len(data), "content": content}
            case "GET", "git", "blobs", sha:
                return 200, {"content": base64.b64encode(self.blobs[sha]).decode()}
            case "GET", "actions", "artifacts":
                named = [each for each in self.artifacts if each["name"] == query["name"]]
                return self._page(named[::-1], path, query, "artifacts")
            case "GET", "actions", "runs", run, "artifacts":
                made = [each for each in self.artifacts if each["workflow_run"]["id"] == int(run)]
                made = [each for each in made if query.get("name") in (None, each["name"])]
                return self._page(made, path, query, "artifacts")
            case "GET", "actions", "runs", run if int(run) in self.runs:
                return 200, self.runs[int(run)]
            case "GET", "actions", "workflows", workflow, "runs":
                runs = [
                    run
                    for _, run in sorted(self.runs.items(), reverse=True)
                    if (run["path"].split("/")[-1], run["head_branch"])
                    == (workflow, query["branch"])
                    and run["created_at"] <= query.get("created", "<=9")[2:]
                ]
                return self._page(runs[:1000], path, query, "workflow_runs")
            case "GET", "collaborators", login, "permission":
                return 200, {"permission": self.access.get(login, "read")}
            case ("GET",):
                return 200, {"default_branch": "main"}
            case "GET", "actions", "artifacts", number, "zip":
                return 302, None, {"Location": f"{self.storage_url}/{number}?signature=secret"}
        return missing
