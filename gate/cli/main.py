"""Choosing the command, comparing, and turning any error into exit code 2."""

import os
import sys
from collections.abc import Mapping, Sequence

from gate.baselines import Sources
from gate.cli.arguments import COMMAND_HELP, COMPARE_HELP, parse_arguments
from gate.cli.console import ProgressLine, complain, show
from gate.commands.compare import compare_change
from gate.commands.sides import named_sides
from gate.commands.writing import write_reports
from gate.errors import describe
from gate.masking import Secrets
from gate.model.result import EXIT_CODES, Result
from gate.settings.definition import settings_of
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.verdict import MOST_LISTED

_LISTED_IN_BRIEF = 50  # all that text and Markdown have room for


def main(arguments: Sequence[str], environment: Mapping[str, str] = os.environ) -> int:
    try:
        if arguments and arguments[0] in COMMAND_HELP:
            from gate.cli.subcommands import run_command

            return run_command(arguments[0], arguments[1:], environment)
        return _compare(arguments, environment)
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # a crash must never look like a regression
        complain(Secrets.of(environment).masked(describe(error)))
        return EXIT_CODES["error"]


def _compare(arguments: Sequence[str], environment: Mapping[str, str]) -> int:
    paths, given = parse_arguments(arguments, "gate", COMPARE_HELP, settings_of(Policy))
    policy = load_policy(given)
    flagged = {each.key for each in given}

    def sides_under(policy: Policy) -> list[str]:
        if len(paths) == 1 and "baseline" in flagged:
            return [*named_sides(policy)[:1], *paths]
        if len(paths) == 1 and "candidate" in flagged:
            return [*paths, *policy.candidate]
        return paths or named_sides(policy)

    if not (sides := sides_under(policy)):
        complain(
            COMPARE_HELP + "\nName two results, here or in gate.yaml. For all flags: gate --help"
        )
        return EXIT_CODES["error"]
    in_full = policy.output or policy.format in ("json", "html")
    most_listed = MOST_LISTED if in_full else _LISTED_IN_BRIEF
    sources = Sources(environment, policy, ProgressLine(sys.stderr), complain)
    comments = policy.comment not in (None, "never")
    is_a_check = comments and "GITHUB_EVENT_PATH" in environment
    from_file = len(paths) < 2 and "baseline" not in flagged and sides[0] == policy.baseline
    result = compare_change(sides_under, given, policy, sources, most_listed, is_a_check, from_file)
    write_reports(result, policy, sides)
    show(result, policy.format, environment)
    if comments and (notice := _comment(result, policy, sources)):
        complain(notice)
    return result.exit_code


def _comment(result: Result, policy: Policy, sources: Sources) -> str | None:
    from gate.github.client import ApiError, Client
    from gate.github.comment import Posting, comment_on_event, explain, gate_name

    if not (change := sources.repository.change):
        return "No comment was posted: this is not a GitHub Actions run."
    try:
        if not change.pull:
            return None
    except ApiError as error:
        return explain(error)
    posting = Posting(gate_name(policy.comment_id), str(policy.comment), change.pull)
    client = Client.of(change.event, sources.environment)
    return comment_on_event(client, change.event, result, posting)
