"""The action's inputs, which reach Python only as environment variables."""

import os

from gate.settings.definition import Given, settings_of
from gate.settings.load import salvage_policy
from gate.settings.policy import Policy


def given_inputs() -> list[Given]:
    given = []
    for name, setting in settings_of(Policy).items():
        text = os.environ.get(f"GATE_{name.upper().replace('-', '_')}", "").strip()
        if text and setting.in_action:
            lines = [line for line in text.splitlines() if line.strip()]
            given.append(Given(name, lines if setting.many else text, f"input {name}"))
    return given


def comment_policy() -> Policy:
    """Return enough of a policy to report that the real one is faulty."""
    return salvage_policy(given_inputs(), ("comment", "comment-id"))
