"""ragas' result table, saved with pandas."""

import re
from typing import Any

from msgspec.structs import replace

from gate.model.run import GRADING, PASS_FLAGS, Run
from gate.readers import plain
from gate.readers.python_text import literal
from gate.readers.rows import digest
from gate.readers.table import Table

_FIELDS = {"user_input": "input", "response": "output", "reference": "expected"}
_HIGHER_IS_BETTER = (
    *("faithfulness", "answer_relevancy", "answer_correctness", "answer_similarity"),
    *("context_precision", "context_recall", "context_entity_recall", "factual_correctness"),
    *("semantic_similarity", "string_similarity", "string_present", "exact_match"),
    *("bleu_score", "rouge_score", "chrf_score", "tool_call_accuracy", "agent_goal_accuracy"),
    *("nv_accuracy", "answer_accuracy", "context_relevance", "response_groundedness"),
    *("context_utilization", "summary_score", "topic_adherence", "tool_call_f1"),
    *("data_compare_score", "sql_equivalence", "sql_semantic_equivalence"),
    *("faithful_rate", "relevance_rate", "quoted_spans_alignment"),
)
_LOWER_IS_BETTER = "noise_sensitivity"
# A metric's whole name, with the ways in which ragas marks its versions.
_OWN_NAME = re.compile(
    rf"((non_)?llm_|id_based_|nv_)?({'|'.join(_HIGHER_IS_BETTER)}|{_LOWER_IS_BETTER})"
    r"(_with(out)?_\w+)?(\(mode=\w+\))?"
)
# What metrics hold an answer against, beside `reference`.
_REFERENCES = (
    *("rubrics", "reference_contexts", "reference_context_ids"),
    *("reference_tool_calls", "reference_topics"),
)


def read(table: Table) -> Run:
    names = [_FIELDS.get(plain.usual_name(name), name) for name in table.header]
    run = plain.read(replace(table, header=names))
    # A metric whose judge failed on every row is empty, and must not be passed over.
    own = {name: each for name, each in run.fields.items() if _OWN_NAME.fullmatch(name)}
    run = replace(run, scores={**run.scores, **own})
    known = [
        name
        for name in run.scores
        if any(part in plain.usual_name(name) for part in _HIGHER_IS_BETTER)
    ]
    lower = [name for name in run.scores if name.startswith(_LOWER_IS_BETTER)]
    all_known = len(run.scores) in (1, len(known) + len(lower))
    flagged = not set(PASS_FLAGS).isdisjoint(run.scores)  # a script's own table, after all
    return replace(
        run,
        fields={**run.fields, **_grading(run)},
        provenance=replace(run.provenance, format="ragas"),
        default_metrics=tuple(run.scores) if all_known else None if flagged else (),
        lower_is_better=dict.fromkeys(known, False) | dict.fromkeys(lower, True),
    )


def _grading(run: Run) -> dict[str, list[str | None]]:
    names = [name for name in _REFERENCES if name in run.fields]
    cells = (
        {name: _saved(cell) for name, cell in zip(names, row, strict=True) if cell}
        for row in zip(*(run.fields[name] for name in names), strict=True)
    )
    return {GRADING: list(map(digest, cells))} if names else {}


def _saved(cell: Any) -> Any:
    """Make CSV and JSON agree. Only an object is worth parsing, for the order of its keys."""
    return str(cell) if isinstance(cell, list) else literal(cell, "{")
