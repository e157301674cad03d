"""Each command's help, and its flags, made from the settings' definitions."""

import argparse
from collections.abc import Iterator, Sequence
from typing import NoReturn

from gate.errors import GateError, unknown_name
from gate.settings import parsers
from gate.settings.definition import Given, Setting

COMPARE_HELP = """\
Paired Gate tells a real change in eval results from noise.

examples:
  gate demo                             see a report on invented results
  gate old.jsonl new.jsonl              fail on a regression
  gate old.json new.json --delta -2pp   pass only if a 2-point loss is ruled out
  gate old.csv new.csv --delta 0        pass only on a proven gain
  gate results.json                     compare two variants in one file
  gate                                  take everything from gate.yaml

more commands, each with its own --help:
  gate summary RUN                      one run's score, with its error bar
  gate plan [BASELINE CANDIDATE]        how many cases and runs you need
  gate noise RUN [RUN...]               how much an unchanged system moves
  gate snapshot RUN --output FILE       a small baseline that is fit to commit
  gate next BASELINE [RESULTS]          the cases to run next, to stop early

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
    "plan": """\
examples:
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
""",
    "snapshot": """\
examples:
  gate snapshot results.json --output baseline.jsonl
  gate snapshot results.json            the same, on standard output
""",
    "next": """\
examples:
  gate next baseline.jsonl --seed 7            the first cases to run
  gate next baseline.jsonl done/ --seed 7      the next; none once it is settled
  gate baseline.jsonl done/ --seed 7 --early-stop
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
    found, paths = parser.parse_known_args(list(_joined(arguments, flags)))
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
