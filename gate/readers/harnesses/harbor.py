"""Harbor's jobs, as for Terminal-Bench: a `result.json`, and another in each trial's folder."""

import math
import re
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.json import encode

from gate.errors import GateError
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.json_text import decode, decode_lines
from gate.readers.rows import Row, number_trials, run_of, summarise
from gate.readers.source import Source

SIDE_FILES = ("config.json", "lock.json")

T = TypeVar("T")
# Older trials lack `reward_valid`. These exceptions are the provider's, and void a reward.
_OUTAGE = re.compile(r"Api|API|RateLimit|Connection|Authentication|InternalServer|Unavailable")
# A verifier's secrets and addresses can change while its grading does not.
_ACCESS = re.compile(
    r"(?i)(^|_)((api|access|secret)_?key|secret|token|password|credentials?|auth|url|api_base|host"
    r"|endpoint|proxy)$"
)


class _Agent(Struct):
    name: str | None = None
    import_path: str | None = None
    model_name: str | None = None
    kwargs: Any = {}
    env: Any = {}
    skills: Any = []
    mcp_servers: Any = []


class _Verifier(Struct):
    import_path: str | None = None
    kwargs: dict[str, Any] = {}
    env: dict[str, Any] = {}


class _Config(Struct):
    agent: _Agent = field(default_factory=_Agent)
    verifier: _Verifier = field(default_factory=_Verifier)


class _JobConfig(Struct):
    agents: list[_Agent] = []


class _Named(Struct):
    name: str | None = None


class _AgentInfo(_Named):
    model_info: _Named | None = None


class _Usage(Struct):
    n_input_tokens: float | None = None  # with the cached ones
    n_output_tokens: float | None = None
    cost_usd: float | None = None


class _Timing(Struct):
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _Rewards(Struct):
    rewards: dict[str, float | None] | None = None


class _Exception(Struct):
    exception_type: str = "error"


class _Step(Struct, kw_only=True):
    agent_result: _Usage | None = None
    agent_execution: _Timing | None = None
    exception_info: _Exception | None = None


class _Trial(_Step):
    task_name: str = ""
    source: str | None = None  # the dataset
    task_checksum: str | None = None  # of the task's whole folder, tests included
    config: _Config = field(default_factory=_Config)
    agent_info: _AgentInfo = field(default_factory=_AgentInfo)
    verifier_result: _Rewards | None = None
    reward_valid: bool | None = None
    step_results: list[_Step] | None = None

    @property
    def rewards(self) -> dict[str, float | None]:
        return (self.verifier_result and self.verifier_result.rewards) or {}

    @property
    def model(self) -> str | None:
        return self.agent_info.model_info.name if self.agent_info.model_info else None


class _Job(Struct):
    n_total_trials: int
    finished_at: str | UnsetType | None = UNSET
    trial_results: list[_Trial] = []


def read(source: Source) -> Run:
    if "n_total_trials" in source.members:
        return _read_job(source)
    if source.has_more_lines:
        with source.text() as stream:
            trials = [each for some in decode_lines(stream, _Trial, source.name) for each in some]
    else:
        trials = [_decoded(source, _Trial)]
    return _run(source, trials, _rows(trials, []), None)


def _read_job(source: Source) -> Run:
    job = _decoded(source, _Job)
    # A copy under another name may lie beside some other job's trials.
    folder = source.path.parent if source.path and source.path.name == "result.json" else None
    trials = job.trial_results or (_trials_in(folder) if folder else [])
    if not trials:
        fix = "give the job's folder, with each trial's result.json in it, or a snapshot of it"
        raise GateError(source.name, "is a Harbor job's summary, without its trials", fix)
    agents = []
    if folder and any(trial.config.agent != trials[0].config.agent for trial in trials):
        # Only the job's settings say which agent comes first, and so is the baseline.
        for path in folder.glob("config.json"):
            agents = _decoded(Source(str(path)), _JobConfig).agents
    rows = _rows(trials, agents)
    number_trials(rows)  # one folder may hold two jobs
    unfinished = "the job has no finishing time" if job.finished_at is None else None
    if len(trials) < job.n_total_trials:
        unfinished = f"it holds {len(trials):,} of {job.n_total_trials:,} trials"
    return _run(source, trials, rows, unfinished)


def _trials_in(folder: Path) -> list[_Trial]:
    paths = sorted(folder.glob("[!.]*/result.json"))
    trials = (_decoded(Source(str(path)), _Trial) for path in paths)
    return [trial for trial in trials if trial.task_name]


def _decoded(source: Source, kind: type[T]) -> T:
    return decode(source.whole_text(), kind, source.name)


def _reward_names(trials: list[_Trial]) -> list[str]:
    names = {name for trial in trials for name in trial.rewards} or {"reward"}
    return sorted(names, key=lambda name: (name != "reward", name))


def _run(source: Source, trials: list[_Trial], rows: list[Row], unfinished: str | None) -> Run:
    models = summarise(sorted({trial.model or "" for trial in trials}))
    return run_of(
        rows,
        Provenance(source.name, "Harbor", models),
        default_metrics=_reward_names(trials),
        unfinished=unfinished,
    )


def _rows(trials: list[_Trial], agents: list[_Agent]) -> list[Row]:
    """Return the rows in the order of `agents`. Each agent, with its options, is a variant."""
    by_agent: dict[bytes, list[_Trial]] = {encode(each, order="sorted"): [] for each in agents}
    for trial in trials:
        by_agent.setdefault(encode(trial.config.agent, order="sorted"), []).append(trial)
    rows, rewards, uses = [], _reward_names(trials), Counter[str]()
    for own in filter(None, by_agent.values()):
        name = " ".join(filter(None, (own[0].agent_info.name, own[0].model))) or "agent"
        uses[name] += 1
        variant = name if uses[name] == 1 else f"{name} ({uses[name]})"
        rows += [_row(trial, variant, rewards) for trial in own]
    return rows


def _row(trial: _Trial, variant: str, rewards: list[str]) -> Row:
    steps = [trial, *(trial.step_results or ())]
    raised = [step.exception_info.exception_type for step in steps if step.exception_info]
    row = Row(
        scores=dict.fromkeys(rewards, math.nan),
        id=trial.task_name,
        task=trial.source or "adhoc",
        variant=variant,
        grading=_grading(trial),
    )
    # An agent that timed out or crashed is still verified, and that reward stands.
    valid = trial.reward_valid
    if not (trial.rewards and (not any(map(_OUTAGE.search, raised)) if valid is None else valid)):
        row.error = summarise(raised) or "no reward"
        return row
    row.scores = {name: math.nan if each is None else each for name, each in trial.rewards.items()}
    used = [step.agent_result for step in steps if step.agent_result]
    used = used[:1] if trial.agent_result else used
    row.cost = _total([each.cost_usd for each in used])
    row.tokens = _total([n for each in used for n in (each.n_input_tokens, each.n_output_tokens)])
    timed = [trial] if trial.agent_execution else steps
    row.latency = _total([_seconds(step.agent_execution) for step in timed])
    return row


def _grading(trial: _Trial) -> Any:
    verifier = trial.config.verifier
    options = [
        {name: value for name, value in each.items() if not _ACCESS.search(name)}
        for each in (verifier.kwargs, verifier.env)
    ]
    return [trial.task_checksum, verifier.import_path, *options] if trial.task_checksum else None


def _seconds(timing: _Timing | None) -> float | None:
    if not (timing and timing.started_at and timing.finished_at):
        return None
    start, end = (each.replace(tzinfo=None) for each in (timing.started_at, timing.finished_at))
    return (end - start).total_seconds()


def _total(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
