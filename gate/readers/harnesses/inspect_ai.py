"""Inspect AI's logs: the .eval archive and the JSON form."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from gate.errors import GateError
from gate.model.cells import as_score, fingerprint
from gate.model.result import Note, Provenance
from gate.model.run import Run
from gate.readers.json_text import decode
from gate.readers.reasons import explained, says_no
from gate.readers.rows import Row, run_of, summarise
from gate.readers.shards import Attempt
from gate.readers.source import Source
from gate.text import listed, quoted

SIDE_FILES = ("logs.json", "listing.json", "eval-set.json")
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_UNSCORED = ("grader_failed", "scoring_failed", "excluded")  # reasons that are not the model's
_NO_GRADE = "Grade not found in model output"  # before there were reasons, this came with an I
# Of an absolute path, all but the last two names differ from checkout to checkout.
_FOLDER = re.compile(r"^(/|[A-Za-z]:\\)[^\n]*?(?=[\w .-]+[/\\][\w .-]+[/\\]?$)")


class _Score(Struct, gc=False):
    value: Any = None
    reason: Any = None
    explanation: Any = None

    @property
    def is_lost(self) -> bool:
        said = self.explanation
        return self.reason in _UNSCORED or (isinstance(said, str) and said.startswith(_NO_GRADE))

    @property
    def failed(self) -> bool:
        values = self.value.values() if isinstance(self.value, dict) else [self.value]
        return any(each in ("I", "P", "N") or (each != "C" and says_no(each)) for each in values)


class _Event(Struct, gc=False):
    type: Any = None
    cache: Any = None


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
    invalidation: Any = None
    events: list[_Event] = []


class _Dataset(Struct):
    name: str | None = None
    samples: int | None = None
    sample_ids: list[int | str] | None = None


class _Scorer(Struct):
    name: str = ""
    score_name: str | None = None
    options: dict[str, Any] | None = None


class _Config(Struct):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None


class _Spec(Struct):
    task: str
    task_id: str = ""  # a retry keeps it, and any other run gets a new one
    created: str = ""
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
    values = [dict(_values(sample)) for sample in samples]
    names, graded, labels = _kinds(values)
    grading = _grading(spec)
    rows = [
        _row(sample, spec.task, numbered, _scores(own, names), grading)
        for sample, own in zip(samples, values, strict=True)
    ]
    version = f" v{spec.task_version}" if spec.task_version else ""
    provenance = Provenance(
        source.name, "Inspect", spec.model, _judge(spec), (spec.dataset.name or spec.task) + version
    )
    notes = []
    if labels:
        notes.append(Note("metric-left-out", "info", f"Left out, as no score: {listed(labels)}."))
    if rows and all(row.error for row in rows):
        text = f"Every sample in {quoted(source.name)} ended in an error."
        notes.append(Note("all-errored", "warning", text))
    run = run_of(
        rows,
        provenance,
        # A grade such as C is better when higher. A number might be a cost.
        default_metrics=names if len(graded) == len(names) else None,
        lower_is_better=dict.fromkeys(graded, False),
        unfinished=_unfinished(header, len(samples)),
        notes=notes,
    )
    reducers = spec.config.epochs_reducer if (spec.config.epochs or 1) > 1 else None
    run = replace(run, reducers={spec.task: tuple(reducers or ["mean"])})
    try:
        started = datetime.fromisoformat(spec.created).timestamp()
    except ValueError:
        return run
    return Attempt(**asdict(run), series=spec.task_id, started=started) if spec.task_id else run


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
    """Yield each score, or each of its members, with None for one that was not given."""
    for scorer, score in (sample.scores or {}).items():
        lost = score.is_lost
        if isinstance(score.value, dict):
            yield from ((f"{scorer}.{k}", None if lost else v) for k, v in score.value.items())
        else:
            yield scorer, None if lost else score.value


def _kinds(values: list[dict[str, Any]]) -> tuple[list[str], list[str], list[str]]:
    """Return the names of the metrics, of those that are grades, and of the labels and lists."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for each in values:
        for name, value in each.items():
            seen[name][_kind(value)] += 1
    labels = [name for name, kinds in seen.items() if _is_label(name, kinds)]
    # Where a scorer with members could not score, it leaves one empty value under its own name.
    wholes = {name.partition(".")[0] for name in seen if "." in name}
    names = [
        name
        for name, kinds in seen.items()
        if name not in labels and not (name in wholes and kinds.keys() == {"empty"})
    ]
    return names, [name for name in names if seen[name].keys() <= {"grade", "empty"}], labels


def _is_label(name: str, kinds: Counter[str]) -> bool:
    """A member may be a label that sometimes reads as a score, such as the letter chosen.

    Anything else with scores in it is a metric, and its odd values are refused where it is read.
    """
    scores = kinds["grade"] + kinds["number"]
    return kinds["other"] > scores and ("." in name or not scores)


def _kind(value: Any) -> str:
    if value is None:
        return "empty"
    if isinstance(value, str) and value in _GRADES:
        return "grade"
    number = as_score(value)
    return "other" if number is None or math.isnan(number) else "number"


def _scores(values: dict[str, Any], names: list[str]) -> dict[str, Any]:
    def number(value: Any) -> Any:
        return _GRADES.get(value, value) if isinstance(value, str) else value

    return {name: math.nan if values.get(name) is None else number(values[name]) for name in names}


def _row(
    sample: _Sample, task: str, numbered: bool, scores: dict[str, Any], grading: str | None
) -> Row:
    usage = sample.model_usage.values()
    costs = [each.total_cost for each in usage if each.total_cost is not None]
    error = sample.error or (sample.invalidation and "the sample was invalidated") or None
    question = sample.input if isinstance(sample.input, str) else _conversation(sample.input)
    row = Row(
        scores=scores,
        id=None if numbered else sample.id,
        position=sample.id,
        task=task,
        trial=sample.epoch,
        input="\n".join([question, *(sample.choices or ())]),
        expected=sample.target,
        grading=grading,
        output=_content(sample.output.choices[0].message) if sample.output.choices else None,
        error=(error.get("message") or "error") if isinstance(error, dict) else error,
        tags=(sample.metadata or {}).get("tags"),
        metadata=sample.metadata,
        cached=_is_cached(sample.events) or None,
    )
    row.reason = _reason(sample.scores or {}, row.output)
    if sample.choices:
        choices, row.unshuffled_expected = _unshuffled(sample.choices, sample.target)
        row.unshuffled_input = "\n".join([question, *choices])
    if not row.cached:
        row.cost, row.latency = sum(costs) if costs else None, sample.total_time
        row.tokens = sum(each.total_tokens for each in usage) if usage else None
    return row


def _reason(scores: dict[str, _Score], output: str | None) -> Any:
    """Scorers such as `match` give the output itself as their explanation, which adds nothing."""
    said = {name: each.explanation for name, each in scores.items() if each.explanation}
    said = {n: e for n, e in said.items() if not isinstance(e, str) or e.strip() != output}
    if not said:
        return None
    return explained([(name, each.failed, said.get(name)) for name, each in scores.items()])


def _unshuffled(choices: list[str], target: Any) -> tuple[list[str], Any]:
    """Return the choices in one order, and the right ones as text.

    `shuffle_choices` moves both the choices and the target's letter, and leaves no mark in the log.
    """
    by_letter = {chr(65 + n) if n < 26 else str(n - 25): text for n, text in enumerate(choices)}
    letters = [str(each).upper() for each in (target if isinstance(target, list) else [target])]
    if not letters or not by_letter.keys() >= set(letters):
        return choices, target  # Inspect cannot shuffle these
    return sorted(choices), "\n".join(sorted(by_letter[letter] for letter in letters))


def _is_cached(events: list[_Event]) -> bool:
    for event in events:
        if event.type in ("scorers", "scorer"):  # any later call is a judge's
            break
        if event.cache == "read":
            return True
    return False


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


def _grading(spec: _Spec) -> str | None:
    """Return the scorers' options. One with none is all in its metric's name, and may be added."""
    if spec.scorers is None:
        return None
    rules = defaultdict(list)  # Inspect numbers the scores of one scorer in order
    for scorer in spec.scorers:
        options = dict(scorer.options or {})
        if isinstance(role := options.get("model_role"), str):
            options["model_role"] = (spec.model_roles or {}).get(role, role)
        rules[scorer.score_name or scorer.name].append([scorer.name, _portable(options)])
    return fingerprint({name: each for name, each in rules.items() if each != [[name, {}]]})


def _portable(option: Any) -> Any:
    """Return an option less what depends on the machine: a model's address, a file's folder."""
    if isinstance(option, list):
        return list(map(_portable, option))
    if not isinstance(option, dict):
        return _FOLDER.sub("", option).replace("\\", "/") if isinstance(option, str) else option
    if "model" in option and "model_args" in option:
        return option["model"]
    return {key: _portable(each) for key, each in option.items() if each is not None}


def _unfinished(header: _Header, logged: int) -> str | None:
    if header.status != "success":
        return f"its status is {quoted(header.status)}"
    planned = len(header.eval.dataset.sample_ids or ()) * (header.eval.config.epochs or 1)
    return f"it logged {logged:,} of {planned:,} samples" if logged < planned else None
