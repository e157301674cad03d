"""`/gate accept SHA REASON`: someone with write access lets one commit through."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from gate.github.client import ApiError, Client
from gate.github.event import dig
from gate.github.pulls import Pull
from gate.model.result import Acceptance, Note, Result
from gate.text import one_line, quoted

OUR_COMMENT = "<!-- paired-gate:"
_COMMAND = re.compile(r"(?im)^ {0,3}`?/gate +accept\b[ \t]*(\w*)[` \t:,]*(.*?)`?\s*?$")
_QUOTING = re.compile(r"(?s)```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|<!--.*?(?:-->|\Z)")
_BLANK = "REASON"
_SHORTEST_SHA = 7
_MOST_PEOPLE = 4  # each costs a request
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class _Request(NamedTuple):
    login: str
    commit: str
    reason: str
    from_insider: bool


def how_to_accept(result: Result, head: str) -> str:
    """Return the Markdown that ends a blocking report."""
    if not (result.can_be_accepted and re.fullmatch(r"\w+", head)):
        return ""
    return (
        "To merge it anyway, have someone with write access post this comment, with their reason, "
        f"and then re-run the failed job:\n\n```text\n/gate accept {head} {_BLANK}\n```\n"
    )


def with_acceptance(result: Result, client: Client, pull: Pull) -> Result:
    """Let a blocked result exit 0 if its commit was accepted, or say why a request was not."""
    if not result.can_be_accepted:
        return result
    try:
        found = _acceptance(client, pull)
    except ApiError as error:
        text = f"Whether someone accepted this commit could not be checked ({error})."
        fix = "Give the job `pull-requests: write`." if error.refused else "Run the job again."
        found = Note("not-accepted", "warning", text, fix)
    if isinstance(found, Acceptance):
        return replace(result, exit_code=0, accepted=found)
    return result.noting(found) if found else result


def _acceptance(client: Client, pull: Pull) -> Acceptance | Note | None:
    comments = client.each(f"/issues/{pull.number}/comments")
    requests = [request for comment in comments for request in _requests_in(comment)][::-1]
    whole = [each for each in requests if each.reason and _names(each.commit, pull.head)]
    # Strangers can post any number, so those who belong to the repository are asked about first.
    whole.sort(key=lambda each: not each.from_insider)
    for login in list(dict.fromkeys(each.login for each in whole))[:_MOST_PEOPLE]:
        if _may_write(client, login):
            reason = next(each.reason for each in whole if each.login == login)
            return Acceptance(login, one_line(reason, 300), pull.head)
    if not requests:
        return None
    last = (whole or requests)[0]
    why = "is not for this commit"
    if _names(last.commit, pull.head):
        why = "needs write access" if last.reason else "gives no reason"
    return Note("not-accepted", "warning", f"The `/gate accept` by {quoted(last.login)} {why}.")


def _requests_in(comment: dict[str, Any]) -> Iterator[_Request]:
    body, login = str(comment.get("body") or ""), dig(comment, "user.login")
    # Under a person's token, the gate's own comments are that person's.
    if login and not body.startswith(OUR_COMMENT):
        for commit, reason in _COMMAND.findall(_QUOTING.sub("", body)):
            reason = "" if reason == _BLANK else reason
            yield _Request(login, commit, reason, comment.get("author_association") in _INSIDERS)


def _names(typed: str, commit: str) -> bool:
    is_enough = len(typed) >= _SHORTEST_SHA or typed == commit
    return bool(typed) and is_enough and commit.startswith(typed.lower())


def _may_write(client: Client, login: str) -> bool:
    try:
        level = dig(client.get(f"/collaborators/{login}/permission"), "permission")
    except ApiError as error:
        if error.status == 404:  # no such user any more
            return False
        if not (error.refused and client.api_url.endswith("/api/v1")):
            raise
        # Gitea tells only admins, but there only those who can write can be assigned.
        return any(each.get("login") == login for each in client.each("/assignees"))
    return level in ("write", "admin", "owner")
