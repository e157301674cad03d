"""Choosing the command, comparing, and turning any error into exit code 2."""

import sys
from collections.abc import Sequence

from gate.api.comparing import compare_sides
from gate.api.files import write_reports
from gate.api.inputs import named_sides
from gate.cli import help
from gate.cli.arguments import parse_arguments
from gate.cli.console import ProgressLine, complain, show
from gate.errors import describe
from gate.model.result import EXIT_CODES, Result
from gate.settings.definition import settings_of
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.verdict.compare import MOST_LISTED

_LISTED_IN_BRIEF = 50  # all that text and Markdown have room for


def main(arguments: Sequence[str]) -> int:
    try:
        if arguments and arguments[0] in help.COMMANDS:
            from gate.cli.commands import run_command

            return run_command(arguments[0], arguments[1:])
        return _compare(arguments)
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # a crash must never look like a regression
        complain(describe(error))
        return EXIT_CODES["error"]


def _compare(arguments: Sequence[str]) -> int:
    paths, given = parse_arguments(arguments, "gate", help.COMPARE, settings_of(Policy))
    policy = load_policy(given)
    if len(paths) == 1 and any(each.key in ("baseline", "candidate") for each in given):
        before = any(each.key == "baseline" for each in given)
        paths = [*named_sides(policy)[:1], *paths] if before else [*paths, *policy.candidate]
    sides = paths or named_sides(policy)
    if not sides:
        complain(
            help.COMPARE + "\nName two results, here or in gate.yaml. For all flags: gate --help"
        )
        return EXIT_CODES["error"]
    in_full = policy.output or policy.format in ("json", "html")
    most_listed = MOST_LISTED if in_full else _LISTED_IN_BRIEF
    result = compare_sides(sides, policy, most_listed, ProgressLine(sys.stderr))
    write_reports(result, policy, sides)
    show(result, policy.format)
    if policy.comment not in (None, "never"):
        _comment(result, policy)
    return result.exit_code


def _comment(result: Result, policy: Policy) -> None:
    from gate.api.history import github_client
    from gate.github.comment import comment_on_event, gate_name

    client = github_client()
    if client is None:
        complain("No comment was posted: this is not a GitHub Actions run.")
    elif notice := comment_on_event(
        client, result, gate_name(policy.comment_id), str(policy.comment)
    ):
        complain(notice)
