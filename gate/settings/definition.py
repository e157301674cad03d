"""How a setting is declared, and how given values are checked against the declarations."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from gate.errors import GateError, unknown_name
from gate.text import one_line


class Setting(Struct, frozen=True):
    parse: Callable[[Any], Any]
    help: str
    many: bool = False  # a repeatable flag, a YAML list, one value a line in the action
    typed: bool = True  # can be a flag
    in_action: bool = True


class Given(NamedTuple):
    """A value as a user gave it, and where."""

    key: str
    value: Any
    place: str


def settings_of(kind: type[Struct]) -> dict[str, Setting]:
    """Return a struct's settings under their public names, such as `lower-is-better`."""
    return {
        field.replace("_", "-"): hint.__metadata__[0]
        for field, hint in kind.__annotations__.items()
    }


def variable_of(name: str) -> str:
    """Return the environment variable that carries a setting from action.yml to the gate."""
    return f"GATE_{name.upper().replace('-', '_')}"


def from_keywords(keywords: dict[str, Any]) -> list[Given]:
    return [Given(key, value, key) for key, value in keywords.items()]


def parse_all(kind: type[Struct], given: Iterable[Given]) -> dict[str, Any]:
    """Return parsed values by field name. A value of None is not given."""
    settings = settings_of(kind)
    values: dict[str, Any] = {}
    for key, value, place in given:
        name = key.strip().lower().replace("_", "-")
        if name not in settings:
            raise unknown_name(place, "setting", key, settings)
        field, setting = name.replace("-", "_"), settings[name]
        if field in values:
            raise GateError(place, f"{name} is set twice", "keep one")
        if value is None:
            continue
        several = setting.many and isinstance(value, list | tuple)
        parsed = []
        for item in value if several else [value]:
            if isinstance(item, str) and not item.strip():
                fix = "give it a value, in quotes if that starts with #, or leave the setting out"
                raise GateError(place, f"{name} is empty", fix)
            try:
                parsed.append(setting.parse(item))
            except GateError:
                raise
            except ValueError as error:
                raise GateError(place, f'{name} is "{one_line(item, 40)}"', str(error)) from None
        values[field] = tuple(parsed) if setting.many else parsed[0]
    return values
