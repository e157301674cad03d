"""Inspect AI's logs: the .eval archive and the JSON form."""

import math
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from gate.errors import GateError
from gate.model.result import Note, Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.rows import Row, run_of, summarise
from gate.readers.source import Source
from gate.text import listed, quoted

SIDE_FILES = ("logs.json", "listing.json", "eval-set.json")
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


class _Score(Struct):
    value: Any = None


class _Message(Struct):
    role: str = ""
    content: Any = None


class _Choice(Struct):
    message: _Message


class _Output(Struct):
    choices: list[_Choice] = []


class _Usage(Struct):
    total_tokens: int = 0
    total_cost: float | None = None


class _Sample(Struct):
    id: int | str
    epoch: int = 1
    input: str | list[_Message] = ""
    choices: list[str] | None = None
    target: Any = None
    output: _Output = field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    error: dict[str, Any] | str | None = None
    model_usage: dict[str, _Usage] = {}
    total_time: float | None = None


class _Dataset(Struct):
    name: str | None = None
    samples: int | None = None
    sample_ids: list[int | str] | None = None


class _Scorer(Struct):
    options: dict[str, Any] | None = None


class _Config(Struct):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None


class _Spec(Struct):
    task: str
    task_version: Any = None
    model: str | None = None
    model_roles: dict[str, Any] | None = None
    dataset: _Dataset = field(default_factory=_Dataset)
    config: _Config = field(default_factory=_Config)
    scorers: list[_Scorer] | None = None


class _Header(Struct):
    eval: _Spec
    status: str = "started"


def read(source: Source) -> Run:
    header, samples = _from_archive(source) if source.is_zip else _from_json(source)
    spec = header.eval
    # Inspect numbers samples from 1 when the dataset gives no ids.
    ids = {sample.id for sample in samples}
    count = max(spec.dataset.samples or 0, len(ids))
    numbered = all(isinstance(each, int) and 1 <= each <= count for each in ids)
    names = dict.fromkeys(name for sample in samples for name, _ in _values(sample))
    rows = [_row(sample, spec.task, numbered, names) for sample in samples]
    # A grade such as C is better when higher. A number might be a cost.
    graded = set(names) - {
        name
        for sample in samples
        for name, value in _values(sample)
        if not (value is None or (isinstance(value, str) and value in _GRADES))
    }
    version = f" v{spec.task_version}" if spec.task_version else ""
    provenance = Provenance(
        source.name, "Inspect", spec.model, _judge(spec), (spec.dataset.name or spec.task) + version
    )
    return run_of(
        rows,
        provenance,
        default_metrics=names if len(graded) == len(names) else None,
        lower_is_better=dict.fromkeys(graded, False),
        unfinished=_unfinished(header, len(samples)),
        notes=_reducer_notes(spec.config),
    )


def _from_json(source: Source) -> tuple[_Header, list[_Sample]]:
    members, name = source.members, source.name
    header = _Header(decode(members["eval"], _Spec, name), decode(members["status"], str, name))
    logged = bytes(members.get("samples", b"null"))
    return header, [] if logged == b"null" else decode(logged, list[_Sample], name)


def _from_archive(source: Source) -> tuple[_Header, list[_Sample]]:
    from gate.readers.archive import open_archive

    with open_archive(source) as archive:
        # A run that was killed has only the journal's opening entry.
        start = next(
            (n for n in ("header.json", "_journal/start.json") if n in archive.names), None
        )
        if start is None:
            fix = "unpack it, or save a spreadsheet as CSV"
            raise GateError(source.name, "is a zip archive but not an Inspect log", fix)
        header = decode(archive.read(start), _Header, f"{source.name}/{start}")
        # summaries.json is smaller, but it shortens the inputs that identify cases.
        names = [n for n in archive.names if n.startswith("samples/") and n.endswith(".json")]
        samples = []
        for done, name in enumerate(names, 1):
            samples.append(decode(archive.read(name), _Sample, f"{source.name}/{name}"))
            source.progress("Reading", done / len(names))
    return header, samples


def _values(sample: _Sample) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            yield from ((f"{scorer}.{key}", value) for key, value in score.value.items())
        else:
            yield scorer, score.value


def _row(sample: _Sample, task: str, numbered: bool, names: dict[str, None]) -> Row:
    scores: dict[str, Any] = dict.fromkeys(names, math.nan)
    for name, value in _values(sample):
        if value is not None:
            scores[name] = _GRADES.get(value, value) if isinstance(value, str) else value
    usage = sample.model_usage.values()
    costs = [each.total_cost for each in usage if each.total_cost is not None]
    error = sample.error
    question = sample.input if isinstance(sample.input, str) else _conversation(sample.input)
    return Row(
        scores=scores,
        id=None if numbered else sample.id,
        position=sample.id,
        task=task,
        trial=sample.epoch,
        input="\n".join([question, *(sample.choices or ())]),
        expected=sample.target,
        output=_content(sample.output.choices[0].message) if sample.output.choices else None,
        error=(error.get("message") or "error") if isinstance(error, dict) else error,
        tags=(sample.metadata or {}).get("tags"),
        metadata=sample.metadata,
        cost=sum(costs) if costs else None,
        latency=sample.total_time,
        tokens=sum(each.total_tokens for each in usage) if usage else None,
    )


def _conversation(messages: list[_Message]) -> str:
    # The system message is the prompt under test, and message ids are random.
    return "\n".join(_content(message) for message in messages if message.role != "system")


def _content(message: _Message) -> str:
    parts = message.content if isinstance(message.content, list) else [message.content]
    return "\n".join(
        str(part.get("text") or part.get("image") or "")
        if isinstance(part, dict)
        else str(part or "")
        for part in parts
    ).strip()


def _judge(spec: _Spec) -> str | None:
    models = [(spec.model_roles or {}).get("grader")]
    models += [(scorer.options or {}).get("model") for scorer in spec.scorers or ()]
    return summarise(each.get("model") if isinstance(each, dict) else each for each in models)


def _unfinished(header: _Header, logged: int) -> str | None:
    if header.status != "success":
        return f"its status is {quoted(header.status)}"
    planned = len(header.eval.dataset.sample_ids or ()) * (header.eval.config.epochs or 1)
    return f"it logged {logged:,} of {planned:,} samples" if logged < planned else None


def _reducer_notes(config: _Config) -> list[Note]:
    if (config.epochs or 1) == 1 or "mean" in (config.epochs_reducer or ["mean"]):
        return []
    text = (
        f"Epochs are averaged here; Inspect's own score uses {listed(config.epochs_reducer or ())}."
    )
    return [Note("epochs-averaged", "info", text)]
