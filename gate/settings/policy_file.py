"""Reading gate.yaml. Every value stays text, so `no` and `1e3` can be names."""

from itertools import count
from pathlib import Path
from typing import Any

import yaml

from gate.errors import GateError
from gate.settings.definition import Given
from gate.text import quoted

_LARGEST_FILE = 2**20
_MOST_VALUES = 200_000  # aliases can multiply a small file


class _Key(str):
    """A key that remembers its line, for errors found later."""

    place: str


def read_policy_file(path: Path, data: bytes | None = None) -> list[Given]:
    """Read a policy file, or the bytes that it held at another commit."""
    try:
        if (path.stat().st_size if data is None else len(data)) > _LARGEST_FILE:
            raise GateError(str(path), "is over the 1 MiB limit", "check that it is the policy")
        root = yaml.compose(path.read_bytes() if data is None else data, yaml.SafeLoader)
        settings = (root and _convert(root, path, count())) or {}
    except OSError as error:
        raise GateError(str(path), error.strerror or "unreadable", "check config") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "check the indentation, and put quotes around values with special characters"
        raise GateError(f"{path}:{line}", f"not valid YAML ({error.problem})", fix) from None
    except yaml.YAMLError:
        raise GateError(str(path), "is not UTF-8 text", "save it as UTF-8") from None
    except RecursionError:
        raise GateError(str(path), "is nested too deeply", "write the values out") from None
    if not isinstance(settings, dict):
        raise GateError(str(path), "is not a list of settings", "write lines such as delta: -2pp")
    return [Given(key, value, key.place) for key, value in settings.items()]


def _convert(node: yaml.Node, path: Path, budget: "count[int]") -> Any:
    if next(budget) > _MOST_VALUES:
        raise GateError(str(path), f"holds over {_MOST_VALUES:,} values", "use fewer aliases")
    if isinstance(node, yaml.SequenceNode):
        return [_convert(item, path, budget) for item in node.value] or ""
    if not isinstance(node, yaml.MappingNode):
        return "" if node.tag.endswith(":null") else node.value  # refused later, by name
    mapping: dict[_Key, Any] = {}
    for key_node, value in node.value:
        key = _Key(_convert(key_node, path, budget))
        key.place = f"{path}:{key_node.start_mark.line + 1}"
        if key in mapping:
            raise GateError(key.place, f"{quoted(key)} is set twice", "keep one")
        mapping[key] = _convert(value, path, budget)
    return mapping
