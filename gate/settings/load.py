"""Flags beat the policy file, which beats the defaults."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gate.errors import GateError
from gate.settings.definition import Given, parse_all
from gate.settings.parsers import scheme_of
from gate.settings.policy import CheckPolicy, Policy

DEFAULT_FILES = ("gate.yaml", "gate.yml")
_NOT_FOR_PREFERENCES = (
    *("metric", "statistic", "lower_is_better", "range", "must_pass", "max_broken"),
    *("unpaired", "factor", "recheck", "rechecked", "early_stop"),
)


def load_policy(given: Iterable[Given]) -> Policy:
    """Return the policy. Its `config` is the file that was read, if any."""
    flags = parse_all(Policy, given)
    config = _policy_file(flags.pop("config", None))
    return _merged(flags, config, _read(Path(config)) if config else {})


def policy_as_it_was(given: Iterable[Given], config: str, data: bytes) -> Policy:
    """Return the policy that these flags would make with an earlier form of the file."""
    flags = parse_all(Policy, given)
    flags.pop("config", None)
    return _merged(flags, config, _read(Path(config), data))


def _merged(flags: dict[str, Any], config: str | None, stored: dict[str, Any]) -> Policy:
    if "metric" in flags:
        stored.pop("checks", None)
    elif "checks" in flags:
        stored.pop("metric", None)
    if "preference" in flags:
        stored = {k: v for k, v in stored.items() if k not in ("metric", "statistic", "checks")}
    if flags.keys() & {"judge_counts", "judge_labels"}:
        stored |= {"judge_counts": None, "judge_labels": None}
    if "checks" in stored:
        overridden = {key: None for key in flags if key in CheckPolicy.__struct_fields__}
        overridden.pop("slice", None)  # a check's slice chooses cases; the flag only reports them
        stored["checks"] = tuple(replace(check, **overridden) for check in stored["checks"])
    policy = Policy(**(stored | flags), config=config)
    _refuse_conflicts(policy)
    return policy


def salvage_policy(given: Sequence[Given], names: Collection[str]) -> Policy:
    """Return those of some settings that can be read, whatever is wrong with the rest."""
    from gate.settings.policy_file import read_policy_file

    config = _policy_file(next((each.value for each in given if each.key == "config"), None))
    stored: list[Given] = []
    with suppress(GateError):
        stored = read_policy_file(Path(config)) if config else []
    values: dict[str, Any] = {}
    for each in (*stored, *given):
        with suppress(GateError):
            values |= parse_all(Policy, [each] * (each.key.replace("_", "-") in names))
    return Policy(**values)


def _policy_file(named: str | None) -> str | None:
    if named == "none":
        return None
    return named or next((name for name in DEFAULT_FILES if Path(name).is_file()), None)


def _read(path: Path, data: bytes | None = None) -> dict[str, Any]:
    from gate.settings.policy_file import read_policy_file

    values = parse_all(Policy, read_policy_file(path, data))
    if "config" in values:
        raise GateError(str(path), "a policy file cannot name another", "remove config")
    for key in values.keys() & {"recheck", "rechecked"}:  # a pull request can edit the policy
        fix = f"give it as --{key}, or as the action's input"
        raise GateError(str(path), f"a policy file cannot hold {key}", fix)
    if not all(isinstance(each, str) for each in values.get("history", ())):
        raise GateError(str(path), "history holds a list within a list", "give one path a line")

    def beside_file(name: str) -> str:
        scheme, inside = scheme_of(name)
        if scheme == "stored" or name == "-":
            return name
        return "git:" * bool(scheme) + (path.parent / (inside if scheme else name)).as_posix()

    for key in values.keys() & {"baseline", "judge_labels"}:
        values[key] = beside_file(values[key])
    for key in values.keys() & {"candidate", "output", "history"}:
        values[key] = tuple(map(beside_file, values[key]))
    return values


def _refuse_conflicts(policy: Policy) -> None:
    for first, second in (
        ("metric", "checks"),
        ("judge_counts", "judge_labels"),
        ("unpaired", "factor"),
        ("unpaired", "early_stop"),
        ("unpaired", "history"),
        ("recheck", "rechecked"),
        *(("preference", other) for other in _NOT_FOR_PREFERENCES),
    ):
        if getattr(policy, first) and getattr(policy, second):
            finding = f"{first} and {second} are both set".replace("_", "-")
            raise GateError(policy.config or "settings", finding, "keep one")
