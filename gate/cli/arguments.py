"""Each command's help, and its flags, made from the settings' definitions."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NoReturn

from gate.errors import GateError, unknown_name
from gate.settings import parsers
from gate.settings.definition import Given, Setting
from gate.text import quoted

COMPARE_HELP = """\
Paired Gate tells a real change in eval results from noise.

examples:
  gate demo                             see a report on invented results
  gate old.jsonl new.jsonl              fail on a regression
  gate old.json new.json --delta -2pp   pass only if a 2-point loss is ruled out
  gate old.csv new.csv --delta 0        pass only on a proven gain
  gate old.jsonl new.jsonl --recheck ./rerun.sh
                                        run the cases that moved again, to be sure
  gate stored: results.json             compare with main's stored baseline
  gate results.json                     compare two variants in one file
  gate                                  take everything from gate.yaml

more commands, each with its own --help:
  gate summary RUN                      one run's score, with its error bar
  gate rank RUN [RUN...]                the best of several prompts or models
  gate plan [BASELINE [CANDIDATE]]      how many cases and runs you need
  gate noise RUN [RUN...]               how much an unchanged system moves
  gate history BASELINE                 main over time, and what broke when
  gate snapshot RUN --output FILE       a small baseline that is fit to commit
  gate next BASELINE [RESULTS]          the cases to run next, or to recheck

exit codes: 0 pass, 1 fail, 2 bad input or a crash, 3 inconclusive
"""

COMMAND_HELP = {
    "demo": """\
examples:
  gate demo                             a report on an invented eval; exits 0
  gate demo --output report.html        the same, with plots
""",
    "summary": """\
examples:
  gate summary run.jsonl                one run's score, with its error bar
  gate summary run.json --slice topic   the same, for each topic
""",
    "rank": """\
examples:
  gate rank a.jsonl b.jsonl c.jsonl     which is best, and which are as good
  gate rank results.json                the same, for the variants in one file
  gate rank results.json --metric latency --statistic p95
""",
    "plan": """\
examples:
  gate plan baseline.jsonl                       from a snapshot's history
  gate plan old.jsonl new.jsonl --delta -2pp     how this policy would behave
  gate plan --rate 0.9 --margin 0.03             cases for an error bar
  gate plan --rate 0.7 --detect 0.05             cases for two unpaired runs
  gate plan --discordant 0.1 --detect 0.05       cases for paired pass/fail
  gate plan --variance 0.11 --cases 200          the smallest detectable change
""",
    "noise": """\
examples:
  gate noise first.jsonl second.jsonl   from reruns of an unchanged system
  gate noise repeats.jsonl              from one run with repeats
  gate noise baseline.jsonl             from a snapshot's history
""",
    "history": """\
examples:
  gate history baseline.jsonl           from a snapshot that carries its history
  gate history baseline.jsonl --output history.html    the same, with a plot
  gate history new.json --history old.json --history older.json
""",
    "snapshot": """\
examples:
  gate snapshot results.json --output baseline.jsonl
  gate snapshot results.json            the same, on standard output
  gate snapshot results.json --history baseline.jsonl --output baseline.jsonl
                                        renew it, and keep main's earlier runs
""",
    "next": """\
examples:
  gate next baseline.jsonl --seed 7            the first cases to run
  gate next baseline.jsonl done/ --seed 7      the next; none once it is settled
  gate baseline.jsonl done/ --seed 7 --early-stop
  gate next baseline.jsonl results.jsonl --rechecked again/    the cases to recheck
  gate baseline.jsonl results.jsonl --rechecked again/
""",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise GateError(self.prog, message, f"see {self.prog} --help")


def parse_arguments(
    arguments: Sequence[str], program: str, description: str, settings: dict[str, Setting]
) -> tuple[list[str], list[Given]]:
    """Return the paths and the settings given."""
    flags = {name: setting for name, setting in settings.items() if setting.typed}
    parser = _Parser(
        program,
        usage=argparse.SUPPRESS,
        description=description,
        # With a width of its own, argparse need not import shutil to ask the terminal's.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=80),
        allow_abbrev=False,
    )
    for name, setting in flags.items():
        explanation = setting.help.replace("%", "%%") + ". Repeatable" * setting.many
        shape = "[BOOL]" if setting.parse is parsers.flag else "VALUE"
        parser.add_argument(
            f"--{name}", action="append", dest=name, metavar=shape, help=explanation
        )
    joined = list(_joined(arguments, flags))
    _refuse_listed_history(joined, program)
    found, paths = parser.parse_known_args(joined)
    dashes = paths.index("--") if "--" in paths else len(paths)
    for stray in paths[:dashes]:
        if stray.startswith("--"):
            raise unknown_name(
                program, "flag", stray.partition("=")[0], [f"--{name}" for name in flags]
            )
    given = []
    for name, values in vars(found).items():
        if values and not flags[name].many and len(set(values)) > 1:
            raise GateError(f"--{name}", "is given twice", "keep one")
        if values:
            given.append(Given(name, values if flags[name].many else values[0], f"--{name}"))
    return paths[:dashes] + paths[dashes + 1 :], given


def _refuse_listed_history(arguments: Sequence[str], program: str) -> None:
    """After `OLD NEW --history runs/*`, the shell's further paths would become candidates."""
    paths = 0
    for previous, argument in pairwise(("", *arguments)):
        if not argument.startswith("--"):
            if previous.startswith("--history=") and paths >= 1 + (program == "gate"):
                fix = "write --history before each earlier run, newest first"
                raise GateError("--history", f"is followed by {quoted(argument)} too", fix)
            paths += 1


def _joined(arguments: Sequence[str], flags: dict[str, Setting]) -> Iterator[str]:
    """Write each flag as --name=value: argparse would take -2pp for another flag."""
    switches = {name for name, setting in flags.items() if setting.parse is parsers.flag}
    rest = list(arguments)[::-1]
    while rest:
        argument = rest.pop()
        name = argument[2:] if argument.startswith("--") else ""
        if name in switches and not (rest and rest[-1].lower() in ("true", "false")):
            yield f"{argument}=true"
        elif name.startswith("no-") and name[3:] in switches:
            yield f"--{name[3:]}=false"
        elif name in flags and rest and not rest[-1].startswith("--"):
            yield f"{argument}={rest.pop()}"
        else:
            yield argument
