"""MLflow's GenAI evaluation table (`result_df`), saved with pandas."""

import math
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from gate.model import Column
from gate.model.cells import as_score, as_text
from gate.model.result import Provenance
from gate.model.run import Run
from gate.readers.python_text import literal
from gate.readers.ratings import are_ratings, mean_by_name, only_labels, rating
from gate.readers.reasons import Remark, explained, says_no
from gate.readers.rows import Row, id_in, run_of, summarise
from gate.readers.table import Table

_RUN, _SCORER = "mlflow.assessment.sourceRunId", "mlflow.assessment.scorerDigest"
# What MLflow's own judges read. These are expectations even in a table that does not say so.
_EXPECTATIONS = ("expected_response", "expected_facts", "expected_retrieved_context")


class _Feedback(Struct):
    value: Any = None
    error: Any = None


class _Source(Struct, frozen=True):
    source_type: str = ""
    source_id: str | None = None


class _Assessment(Struct):
    assessment_name: str
    source: _Source = _Source()
    feedback: _Feedback | None = None
    rationale: Any = None
    metadata: dict[str, str] = {}
    create_time: str = ""
    valid: bool = True


class _Info(Struct):
    assessments: list[_Assessment] = []


class _Trace(Struct):
    info: _Info


def read(table: Table) -> Run:
    columns = table.by_name()
    values = {
        name.removesuffix("/value"): column
        for name, column in columns.items()
        if name.endswith("/value")
    }
    of_rows = [{name: column[row] for name, column in columns.items()} for row in range(table.size)]
    assessed = list(map(_assessments, of_rows))
    assessments = [each for row in assessed for each in row]
    expectations = _expectations(values, assessments)
    not_scorers = expectations | _stand_ins(assessments)
    scorers = [name for name in values if name not in not_scorers]
    metrics = [name for name in scorers if are_ratings(values[name])]
    # A scorer may give nothing for a case, so only the whole run shows which scorers there were.
    definitions = sorted({each.metadata.get(_SCORER, "") for each in assessments} - {""})
    rows = []
    for index, (cells, own) in enumerate(zip(of_rows, assessed, strict=True)):
        tags = literal(cells.get("tags"))
        tags = tags if isinstance(tags, dict) else {}
        tags = {str(key): tag for key, tag in tags.items() if not str(key).startswith("mlflow.")}
        milliseconds = (
            as_score(cells["execution_duration"]) if "execution_duration" in cells else None
        )
        failed = "ERROR" in as_text(cells.get("state"))
        rules = [definitions, _expected(expectations, cells)]
        rows.append(
            Row(
                scores=_scores(metrics, cells, own),
                id=id_in(tags),
                position=index,
                input=literal(cells.get("request"), "{"),
                expected=cells.get("expected_response/value"),
                grading=None if failed and not definitions else rules,
                output=cells.get("response"),
                reason=explained(_remarks(scorers, cells, own)),
                error="error" if failed else None,
                metadata=tags,
                latency=None if milliseconds is None else milliseconds / 1000,
            )
        )
    judges = {a.source.source_id or "" for a in assessments if a.source.source_type == "LLM_JUDGE"}
    provenance = Provenance(table.name, "MLflow", judge=summarise(sorted(judges)))
    return run_of(rows, provenance, notes=only_labels(set(scorers) - set(metrics)))


def _assessments(cells: dict[str, Any]) -> list[_Assessment]:
    """Return what this run logged on a row, if the table was saved with that."""
    try:
        # The trace has the same list as JSON, which is read many times faster than Python text.
        found = msgspec.json.decode(as_text(cells.get("trace")), type=_Trace).info.assessments
    except (msgspec.DecodeError, UnicodeError):
        try:
            found = msgspec.convert(literal(cells.get("assessments")), list[_Assessment])
        except msgspec.ValidationError:
            return []
    # A trace that is evaluated again keeps what earlier runs said of it.
    runs = [(a.create_time, a.metadata[_RUN]) for a in found if a.feedback and _RUN in a.metadata]
    latest = max(runs)[1] if runs else None
    return [
        each
        for each in found
        if not each.feedback or (each.valid and each.metadata.get(_RUN, latest) == latest)
    ]


def _expectations(values: dict[str, Column], assessments: list[_Assessment]) -> set[str]:
    """Return the names of the `/value` columns that hold the dataset's answers."""
    judged = {each.assessment_name for each in assessments if each.feedback}
    stated = {each.assessment_name for each in assessments if not each.feedback}
    return {
        name
        for name in values.keys() - judged
        if name in stated
        or name in _EXPECTATIONS
        or (name.startswith(("expect", "guidelines")) and not are_ratings(values[name]))
    }


def _stand_ins(assessments: list[_Assessment]) -> set[str]:
    """A scorer that names its results otherwise logs its failures under its own name."""
    logged = {
        (each.assessment_name, each.metadata.get(_SCORER), bool(each.feedback.error))
        for each in assessments
        if each.feedback
    }
    working = {scorer for _, scorer, failed in logged if scorer and not failed}
    answering = {name for name, _, failed in logged if not failed}
    return {name for name, scorer, _ in logged if scorer in working} - answering


def _scores(metrics: list[str], cells: dict[str, Any], own: list[_Assessment]) -> dict[str, float]:
    """A cell holds only the last result of its name, or else an expectation of that name."""
    results = [(a.assessment_name, rating(a.feedback.value)) for a in own if a.feedback]
    names = [name for name, _ in results]
    means, unjudged = mean_by_name(results), {each.assessment_name for each in own} - set(names)
    scores = {
        name: means[name] if names.count(name) > 1 else rating(cells[f"{name}/value"])
        for name in metrics
    }
    return scores | {name: math.nan for name in unjudged if name in scores}


def _remarks(scorers: list[str], cells: dict[str, Any], own: list[_Assessment]) -> list[Remark]:
    """The assessments hold every result of a name, and a column only the last."""
    logged = [
        (a.assessment_name, True, a.feedback.error.get("error_message"))
        if isinstance(a.feedback.error, dict)
        else (a.assessment_name, says_no(a.feedback.value), a.rationale)
        for a in own
        if a.feedback
    ]
    if any(rationale for *_, rationale in logged):
        return logged
    return [(n, says_no(cells[f"{n}/value"]), cells.get(f"{n}/rationale")) for n in scorers]


def _expected(names: Collection[str], cells: dict[str, Any]) -> dict[str, str]:
    """Return a row's expectations as they would be in CSV or JSON, with 10.0 as 10."""
    found = {name: literal(cells[f"{name}/value"]) for name in names}
    texts = {
        name: as_text(cell if as_score(cell) is None else as_score(cell))
        for name, cell in found.items()
    }
    return {name: text for name, text in texts.items() if text}
