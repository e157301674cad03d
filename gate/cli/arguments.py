"""Flags, made from the settings' definitions."""

import argparse
from collections.abc import Iterator, Sequence
from typing import NoReturn

from gate.errors import GateError, unknown_name
from gate.settings import parsers
from gate.settings.definition import Given, Setting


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
