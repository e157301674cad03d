"""The commands beside the comparison itself."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from gate.baselines import Sources
from gate.cli.arguments import COMMAND_HELP, parse_arguments
from gate.cli.console import complain, emit, show
from gate.commands.compare import compare_runs
from gate.commands.history import history_of
from gate.commands.noise import noise_of
from gate.commands.plan import plan_of, split_assumptions
from gate.commands.rank import ranking_of
from gate.commands.summary import summary_of
from gate.commands.writing import snapshot_of, to_store, write_file, write_reports
from gate.errors import GateError
from gate.masking import Secrets
from gate.model.result import Note, Report
from gate.readers import load_bytes
from gate.settings import parsers
from gate.settings.assumptions import Assumptions
from gate.settings.definition import Given, Setting, settings_of
from gate.settings.load import load_policy
from gate.settings.policy import Policy
from gate.suite.variants import one_variant_each
from gate.text import counted, defuse, defuse_json, quoted
from gate.verdict.decision import concluded

_PATHS = {
    "demo": (0, 0),
    "summary": (1, 1),
    "plan": (0, 2),
    "rank": (1, 1000),
    "noise": (1, 1000),
    "history": (1, 1),
    "snapshot": (1, 1),
    "next": (1, 2),
}
_OWN_SETTINGS = {
    "plan": settings_of(Assumptions),
    "snapshot": {
        "output": Setting(parsers.text, "The file to write. Default: standard output"),
        "keep-outputs": Setting(parsers.flag, "Include the model's outputs"),
    },
}


def run_command(command: str, arguments: Sequence[str], environment: Mapping[str, str]) -> int:
    own = _OWN_SETTINGS.get(command, {})
    settings = own | {name: each for name, each in settings_of(Policy).items() if name not in own}
    paths, given = parse_arguments(arguments, f"gate {command}", COMMAND_HELP[command], settings)
    fewest, most = _PATHS[command]
    if not fewest <= len(paths) <= most:
        raise GateError(
            f"gate {command}", f"got {counted(len(paths), 'path')}", f"see gate {command} --help"
        )
    if command == "snapshot":
        _snapshot(paths[0], given, environment)
    elif command == "next":
        _next(paths, load_policy(given), environment)
    else:
        report, policy = _report(command, paths, given, environment)
        report = Secrets.of(environment).hidden_in(report)
        if any(each.key == "output" for each in given):  # gate.yaml's are the comparison's
            write_reports(report, policy, paths)
        show(report, policy.format, environment)
    return 0


def _report(
    command: str, paths: list[str], given: list[Given], environment: Mapping[str, str]
) -> tuple[Report, Policy]:
    if command == "demo":
        return _demo(given)
    if command == "plan":
        assumptions, given = split_assumptions(given)
        policy = load_policy(given)
        return plan_of(
            assumptions, paths, policy, Sources(environment, policy, say=complain)
        ), policy
    policy = load_policy(given)
    answer = {"summary": summary_of, "rank": ranking_of, "noise": noise_of, "history": history_of}[
        command
    ]
    return answer(paths, policy, Sources(environment, policy, say=complain)), policy


def _demo(given: list[Given]) -> tuple[Report, Policy]:
    folder = Path(__file__).with_name("demo")
    own = {"config": folder / "gate.yaml", "rechecked": folder / "rechecks.csv"}
    named = {each.key for each in given}
    policy = load_policy([*given, *(Given(k, v, "demo") for k, v in own.items() if k not in named)])
    runs = [
        load_bytes((folder / name).read_bytes(), name)
        for name in ("baseline.jsonl", "candidate.csv")
    ]
    note = Note("demo", "warning", "This is a demo: the tickets and the answers are invented.")
    return concluded(compare_runs(runs, policy, Sources({}, policy)), policy, note), policy


def _snapshot(path: str, given: list[Given], environment: Mapping[str, str]) -> None:
    own = {each.key: each.value for each in given if each.key in _OWN_SETTINGS["snapshot"]}
    policy = load_policy(each for each in given if each.key not in own)
    try:
        keep_outputs = parsers.flag(own.get("keep-outputs", False))
    except ValueError as error:
        raise GateError("--keep-outputs", f"is {quoted(own['keep-outputs'])}", str(error)) from None
    sources = Sources(environment, policy)
    data = snapshot_of(
        to_store(sources.load(path), policy, sources), policy, sources.secrets, keep_outputs
    )
    if "output" in own:
        write_file(own["output"], data, [path])
    else:
        emit(defuse_json(data))


def _next(paths: list[str], policy: Policy, environment: Mapping[str, str]) -> None:
    from gate.commands.early_stop import next_cases

    sources = Sources(environment, policy)
    # A loop's first round has no results yet.
    started = [path for path in paths[1:] if _has_results(path)]
    runs = one_variant_each(
        [sources.load(path) for path in (paths[0], *started)],
        policy.variant[: 1 + len(started)],
        policy,
    )
    saved = policy.rechecked
    again = sources.load(saved) if saved and _has_results(saved) else None
    ids = next_cases(runs[0], runs[1] if started else None, again, policy, sources)
    if policy.format == "json":
        emit(defuse_json(json.dumps({"done": not ids, "ids": ids}).encode()) + b"\n")
    elif any("\n" in each or "\r" in each or defuse(each) != each for each in ids):
        raise GateError(paths[0], "its ids cannot be printed one to a line", "use --format json")
    else:
        emit("".join(f"{each}\n" for each in ids).encode())


def _has_results(name: str) -> bool:
    if name in ("", "-"):  # an error to report, or standard input
        return True
    if (path := Path(name)).is_dir():
        return any(path.iterdir())
    return (
        path.stat().st_size > 0
        if path.exists()
        else any(Path(path.anchor).glob(str(path.relative_to(path.anchor))))
    )
