"""The gate's one comment on a pull request."""

import re
from hashlib import sha256
from typing import Any, Literal

import msgspec
from msgspec import Struct

from gate.github.client import ApiError, Client
from gate.github.event import dig
from gate.model.result import Result
from gate.report import render


class Stamp(Struct, frozen=True):
    """Which run wrote a comment. It is kept in the comment, hidden."""

    run: int
    attempt: int
    sha: str
    verdicts: tuple[Literal["pass", "fail", "inconclusive", "error"], ...] = ()  # on this commit


def gate_name(comment_id: str) -> str:
    """Return the id in a form that is safe in a marker and in an artifact's name."""
    if re.fullmatch(r"[a-z0-9]+([._-][a-z0-9]+)*", comment_id) and len(comment_id) <= 60:
        return comment_id
    readable = "-".join(re.findall(r"[a-z0-9]+", comment_id.lower()))[:40].strip("-") or "id"
    return f"{readable}-{sha256(comment_id.encode(errors='replace')).hexdigest()[:10]}"


def comment_on_event(
    client: Client, result: Result, name: str, when: str, link: str = ""
) -> str | None:
    """Comment on this run's PR, if it has one. Return a notice if that could not be done."""
    event = client.event
    if when == "never" or event.sets_baseline:
        return None
    try:
        if number := event.pull_number or _open_pull(client):
            stamp = Stamp(event.run_id, event.attempt, event.head_sha)
            # A merge queue's commit is never the PR's head.
            if event.name == "merge_group" or _is_head(client, number, stamp.sha):
                publish(client, number, result, name, when, stamp, link)
    except ApiError as error:
        return explain(error)
    return None


def explain(error: ApiError) -> str:
    fix = "Run the job again to post it."
    if error.refused:
        fix = (
            "Give the job `pull-requests: write`. A fork's token is always read-only: "
            "add the workflow_run companion."
        )
    return f"The PR comment was not posted ({error}). The verdict stands. {fix}"


def publish(
    client: Client, number: int, result: Result, name: str, when: str, stamp: Stamp, link: str
) -> None:
    marker = f"<!-- paired-gate:{name} -->"
    for last_try in (False, True):
        ours = _find(client, number, marker)
        earlier = _stamp_in(ours["body"]) if ours else None
        if not ours and when == "on-failure" and result.is_green:
            return
        if earlier and (earlier.run, earlier.attempt) > (stamp.run, stamp.attempt):
            return
        body = {"body": f"{marker}\n{_body(name, result, stamp, earlier, link)}"}
        try:
            if ours:
                client.send("PATCH", f"/issues/comments/{int(ours['id'])}", body)
            else:
                client.send("POST", f"/issues/{number}/comments", body)
            return
        except ApiError as error:
            # The comment may have been deleted just now, or posted although the answer was lost.
            unsure = error.status == 404 if ours else (error.status or 500) >= 500
            if last_try or not unsure:
                raise


def _body(name: str, result: Result, stamp: Stamp, earlier: Stamp | None, link: str) -> str:
    before = earlier.verdicts[-20:] if earlier and earlier.sha == stamp.sha else ()
    if earlier and (earlier.run, earlier.attempt) == (stamp.run, stamp.attempt):
        before = before[:-1]  # the same attempt, written again
    stamp = msgspec.structs.replace(stamp, verdicts=(*before, result.verdict))
    parts = [render(result, "markdown")]
    if before:
        parts.append(f"> Earlier verdicts on this commit: {', '.join(before)}.\n")
    footer = [f"[Full report]({link})"] * bool(link) + [f"commit `{stamp.sha[:7]}`"] * bool(
        stamp.sha
    )
    footer += [f"gate `{name}`"] * (name != "default")
    parts.append(f"<sub>{' · '.join(['Paired Gate', *footer])}</sub>\n")
    return f"<!-- {msgspec.json.encode(stamp).decode()} -->\n" + "\n".join(parts)


def _stamp_in(body: str) -> Stamp | None:
    found = re.match(r".*\n<!-- (\{.*\}) -->", body)
    try:
        return msgspec.json.decode(found[1], type=Stamp) if found else None
    except msgspec.DecodeError:
        return None


def _find(client: Client, number: int, marker: str) -> dict[str, Any] | None:
    """Find our comment by marker and by author, since anyone can paste the marker."""
    login = None
    for comment in client.pages(f"/issues/{number}/comments"):
        if str(comment.get("body")).startswith(marker):
            login = login or _own_login(client)
            if dig(comment, "user.login") == login:
                return comment
    return None


def _own_login(client: Client) -> str:
    try:
        return str(dig(client.get(f"{client.event.api_url}/user"), "login"))
    except ApiError as error:
        if not error.refused:
            raise
    # Only an app's token is refused there, and GraphQL can name the app.
    try:
        answer = client.send("POST", client.event.graphql_url, {"query": "{ viewer { login } }"})
    except ApiError as error:
        if not error.refused:
            raise
        answer = None
    return str(dig(answer, "data.viewer.login") or "github-actions").removesuffix("[bot]") + "[bot]"


def _open_pull(client: Client) -> int | None:
    sha = client.event.sha
    pulls = client.pages(f"/commits/{sha}/pulls")
    return next(
        (p["number"] for p in pulls if p.get("state") == "open" and dig(p, "head.sha") == sha), None
    )


def _is_head(client: Client, number: int, sha: str) -> bool:
    """A newer run that passed leaves no comment to compare stamps with, so ask the PR itself."""
    try:
        return dig(client.get(f"/pulls/{number}"), "head.sha") in (sha, None)
    except ApiError as error:
        if error.refused:
            return True
        raise
