"""Choosing the command, comparing, and turning any error into exit code 2."""

import os
import sys
from collections.abc import Mapping, Sequence

from gate.baselines import Sources
from gate.cli.arguments import COMMAND_HELP, COMPARE_HELP, parse_arguments
from gate.cli.console import ProgressLine, complain, show
from gate.commands.compare import compare_sides
from gate.commands.sides import named_sides
from gate.commands.writing import write_reports
from gate.errors import describe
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
        complain(describe(error))
        return EXIT_CODES["error"]


def _compare(arguments: Sequence[str], environment: Mapping[str, str]) -> int:
    paths, given = parse_arguments(arguments, "gate", COMPARE_HELP, settings_of(Policy))
    policy = load_policy(given)
    if len(paths) == 1 and any(each.key in ("baseline", "candidate") for each in given):
        before = any(each.key == "baseline" for each in given)
        paths = [*named_sides(policy)[:1], *paths] if before else [*paths, *policy.candidate]
    sides = paths or named_sides(policy)
    if not sides:
        complain(
            COMPARE_HELP + "\nName two results, here or in gate.yaml. For all flags: gate --help"
        )
        return EXIT_CODES["error"]
    in_full = policy.output or policy.format in ("json", "html")
    most_listed = MOST_LISTED if in_full else _LISTED_IN_BRIEF
    sources = Sources(environment, policy, ProgressLine(sys.stderr), complain)
    result = compare_sides(sides, policy, sources, most_listed)
    write_reports(result, policy, sides)
    show(result, policy.format, environment)
    if policy.comment not in (None, "never"):
        _comment(result, policy, environment)
    return result.exit_code


def _comment(result: Result, policy: Policy, environment: Mapping[str, str]) -> None:
    from gate.github.client import Client
    from gate.github.comment import comment_on_event, gate_name

    client = Client.of(environment)
    if client is None:
        complain("No comment was posted: this is not a GitHub Actions run.")
    elif notice := comment_on_event(
        client, result, gate_name(policy.comment_id), str(policy.comment)
    ):
        complain(notice)
