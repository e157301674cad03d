"""ragas' result table, saved with pandas."""

from msgspec.structs import replace

from gate.model.run import PASS_FLAGS, Run
from gate.readers import plain
from gate.readers.table import Table

_FIELDS = {"user_input": "input", "response": "output", "reference": "expected"}
_HIGHER_IS_BETTER = (
    *("faithfulness", "answer_relevancy", "answer_correctness", "answer_similarity"),
    *("context_precision", "context_recall", "context_entity_recall", "factual_correctness"),
    *("semantic_similarity", "string_similarity", "string_present", "exact_match"),
    *("bleu_score", "rouge_score", "chrf_score", "tool_call_accuracy", "agent_goal_accuracy"),
)


def read(table: Table) -> Run:
    names = [_FIELDS.get(plain.usual_name(name), name) for name in table.header]
    run = plain.read(replace(table, header=names))
    known = [
        name
        for name in run.scores
        if any(part in plain.usual_name(name) for part in _HIGHER_IS_BETTER)
    ]
    lower = [name for name in run.scores if name.startswith("noise_sensitivity")]
    all_known = len(run.scores) in (1, len(known) + len(lower))
    flagged = not set(PASS_FLAGS).isdisjoint(run.scores)  # a script's own table, after all
    return replace(
        run,
        provenance=replace(run.provenance, format="ragas"),
        default_metrics=tuple(run.scores) if all_known else None if flagged else (),
        lower_is_better=dict.fromkeys(known, False) | dict.fromkeys(lower, True),
    )
