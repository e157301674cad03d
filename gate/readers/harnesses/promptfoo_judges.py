"""Telling a judge's failure from a wrong answer by its reason, where promptfoo sets no flag.

CSV never has the flag. JSON has it for more assertions with each release, but not yet for all.
"""

import re

BOILERPLATE = ("Assertion passed", "All assertions passed", "No assertions", "Grading passed")
_FAILURES = (
    *("API error:", "API call error:", "API response error:", "Rate limit exceeded"),
    *("Could not extract JSON from", "Could not perform remote grading", "Error parsing output:"),
    *("Could not extract context-faithfulness", "Could not parse context-faithfulness"),
    *("Model grader produced a malformed response", "llm-rubric produced malformed response"),
    *("Factuality checker output did not match", "Invalid category value:"),
    *("LLM does not propose any evaluation step", "LLM-proposed evaluation", "G-Eval "),
    *("No embedding", "Embedding not found", "Invalid similarity score:"),
    *("Unknown error fetching", "Invalid select-best verdict:", "Search rubric evaluation failed:"),
    *("Webhook error:", "Scoring function error:", "Assertion aggregation error:"),
)
_SCRIPTS = ("javascript", "python", "ruby", "webhook")
# promptfoo words these judges' verdicts itself, so any other reason is their provider's error.
_FIXED_WORDING = re.compile(
    r"answer-relevance|context-(faithfulness|recall|relevance)|model-graded-closedqa|similar(:.*)?"
)
_VERDICT = re.compile(r"^The submission|threshold|\d is [<>]")


def judge_failed(reason: str, answered: bool, kind: str = "", scored_zero: bool = False) -> bool:
    """Read the reason that an assertion of some `kind` gave."""
    if reason == "No output":  # the judge's reply, unless a judge or script says it of the answer
        return answered and kind.removeprefix("not-") not in _SCRIPTS
    if scored_zero and _FIXED_WORDING.fullmatch(kind):
        return not _VERDICT.search(reason)
    return reason.startswith(_FAILURES)
