"""The gate's one comment on a pull request."""

import re
from hashlib import sha256
from typing import Any, Literal

import msgspec
from msgspec import Struct

from gate.github.acceptance import OUR_COMMENT, how_to_accept
from gate.github.client import ApiError, Client
from gate.github.event import Event, dig
from gate.github.pulls import Pull
from gate.model.result import Result
from gate.report import render


class Stamp(Struct, frozen=True):
    """Which run wrote a comment. It is kept in the comment, hidden."""

    run: int
    attempt: int
    sha: str
    verdicts: tuple[Literal["pass", "fail", "inconclusive", "error"], ...] = ()  # on this commit
    job: str = ""  # a hash: jobs that share a gate's name still have a comment each
    blocks: bool = False


class Posting(Struct, frozen=True):
    """Where and when a gate comments."""

    name: str
    when: str
    pull: Pull
    matrix: str = ""


def gate_name(comment_id: str) -> str:
    """Return the id in a form that is safe in a marker and in an artifact's name."""
    if re.fullmatch(r"[a-z0-9]+([._-][a-z0-9]+)*", comment_id) and len(comment_id) <= 60:
        return comment_id
    readable = "-".join(re.findall(r"[a-z0-9]+", comment_id.lower()))[:40].strip("-") or "id"
    return f"{readable}-{sha256(comment_id.encode(errors='replace')).hexdigest()[:10]}"


def stamp_of(run: int, attempt: int, sha: str, *job: str) -> Stamp:
    return Stamp(run, attempt, sha, job=sha256(repr(job).encode()).hexdigest()[:10])


def comment_on_event(
    client: Client, event: Event, result: Result, posting: Posting, link: str = ""
) -> str | None:
    """Comment on this run's PR. Return a notice if that could not be done."""
    pull = posting.pull
    stamp = stamp_of(
        event.run_id, event.attempt, pull.head, event.workflow, event.job, posting.matrix
    )
    try:
        if posting.when != "never" and _is_head(client, pull):
            publish(client, event, result, posting, stamp, link)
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
    client: Client, event: Event, result: Result, posting: Posting, stamp: Stamp, link: str
) -> None:
    name, number = posting.name, posting.pull.number
    marker = f"{OUR_COMMENT}{name} -->"
    for last_try in (False, True):
        ours = _find(client, event, number, marker, stamp.job)
        earlier = _stamp_in(ours["body"]) if ours else None
        if not ours and posting.when == "on-failure" and result.is_green:
            return
        if earlier and _stands(earlier, stamp, result):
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


def _stands(earlier: Stamp, stamp: Stamp, result: Result) -> bool:
    """Keep a newer run's comment, and a blocking one by another step or job of this attempt."""
    theirs, ours = (earlier.run, earlier.attempt), (stamp.run, stamp.attempt)
    return theirs > ours or (theirs == ours and earlier.blocks and not result.exit_code)


def _body(name: str, result: Result, stamp: Stamp, earlier: Stamp | None, link: str) -> str:
    before = earlier.verdicts[-20:] if earlier and earlier.sha == stamp.sha else ()
    if earlier and (earlier.run, earlier.attempt) == (stamp.run, stamp.attempt):
        before = before[:-1]  # the same attempt, written again
    verdicts, blocks = (*before, result.verdict), bool(result.exit_code)
    stamp = msgspec.structs.replace(stamp, verdicts=verdicts, blocks=blocks)
    parts = [render(result, "markdown")]
    if before:
        parts.append(f"> Earlier verdicts on this commit: {', '.join(before)}.\n")
    parts += filter(None, [how_to_accept(result, stamp.sha)])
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


def _find(
    client: Client, event: Event, number: int, marker: str, job: str
) -> dict[str, Any] | None:
    """Find our comment by marker and by author, since anyone can paste the marker."""
    login = None
    for comment in client.each(f"/issues/{number}/comments"):
        body = str(comment.get("body"))
        stamp = _stamp_in(body)
        if body.startswith(marker) and (not stamp or stamp.job in (job, "")):
            login = login or _own_login(client, event)
            if dig(comment, "user.login") == login:
                return comment
    return None


def _own_login(client: Client, event: Event) -> str:
    try:
        return str(dig(client.get(f"{client.api_url}/user"), "login"))
    except ApiError as error:
        if not error.refused:
            raise
    # Only an app's token is refused there, and GraphQL can name the app.
    try:
        answer = client.send("POST", event.graphql_url, {"query": "{ viewer { login } }"})
    except ApiError as error:
        if not error.refused:
            raise
        answer = None
    return str(dig(answer, "data.viewer.login") or "github-actions").removesuffix("[bot]") + "[bot]"


def _is_head(client: Client, pull: Pull) -> bool:
    """A newer run that passed leaves no comment to compare stamps with, so ask the PR itself."""
    try:
        return dig(client.get(f"/pulls/{pull.number}"), "head.sha") in (pull.head, None)
    except ApiError as error:
        if error.refused:
            return True
        raise
