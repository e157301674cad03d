"""The names that people's own scripts give to cases and scores, in any spelling."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from gate.model import Column
from gate.model.cells import as_texts
from gate.model.run import PASS_FLAGS


def listing(text: str) -> tuple[str, ...]:
    return tuple(text.split())


IDS = listing(
    "id case_id test_case_id question_id example_id instance_id query_id test_id task_id"
    " problem_id scenario_id eval_id item_id qid case_name test_name"
)
# These may as well name a group of cases, so they count only where they tell the rows apart.
LABELS = listing("case test_case name scenario test task task_name sample_id file filename")
VAGUE = listing("task task_name sample_id file filename")  # and these may vary within a case
INPUTS = listing("input question query user_input user_query")
REPEATS = listing("trial run repeat rep iteration attempt epoch seed run_index variant model")

FLAGS = (*PASS_FLAGS, "is_correct", "resolved")
# A script's verdict on the whole case. `success` may only say that the call went through.
OVERALL = {*FLAGS, "score", "reward"} - {"success"}
CHECK_LISTS = listing("checks assertions evaluations")
# What is compared, where the same cases recur under each of its values.
SYSTEMS = listing(
    "agent agent_type agent_name system system_name method approach strategy pipeline config"
    " configuration arm condition provider model_name prompt_version"
)
VERDICT_FIELDS = listing("verdict result outcome grade status")
VERDICTS = listing("pass passed fail failed correct incorrect")

_QUALITIES = listing(
    "pass passed passes correct correctness correctly resolved solved ok accuracy accurate acc"
    " match matches matched em f1 precision recall hit mrr rr ndcg bleu rouge rougel rougelsum"
    " meteor chrf bertscore faithfulness faithful groundedness grounded relevance relevancy"
    " completeness coherence fluency coverage similarity quality reward success"
)
# What may follow such a word, as in `hit_at_5`, `rouge_l` or `recall_pct`.
_ENDINGS = listing("score rate ratio pct percent avg mean value rating at k l top")
# A bare "score" says nothing of its direction: `fraud_score` is no quality. These ones are.
_SCORED_BY = listing(
    "judge llm overall final total avg average mean weighted composite combined eval answer"
    " keyword rubric semantic bert grader normalized task case"
)
# Settings, counters, the dataset's labels, what the system said about itself, and words that
# turn the sense round.
_NO_RESULT = listing(
    "expected expect should gold reference threshold thresholds min max weight weights num n count"
    " id index cache cached confidence rerank best baseline previous prev delta std"
    " config params args usage meta metadata info"
    " no not non false forbidden banned blocked limit attack injection exploit"
)
_NO_RESULTS_INSIDE = listing(
    "response request input inputs output outputs actual got prediction predicted doc chunk source"
    " context top calls results"
)
_SCORE_HOLDERS = listing("scores score feedback grades ratings")

_CASES = r"(case|question|quer|example|sample|item|task|test|instance|prompt)(s|y|ies)?"
_COUNT = re.compile(rf"n|support|count|(n|num|number_of|total)_{_CASES}|{_CASES}_(count|total)")
_SUMMARY = {"avg", "average", "mean", "median", "std"}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def spelt(name: str) -> str:
    """Return `task_id` for `taskId` and `Task ID`."""
    return "_".join(words(name))


def among(names: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Return the names that spell one of the wanted ones, in the order of those."""
    found = {spelt(name): name for name in reversed(list(names))}
    return [found[each] for each in wanted if each in found]


def tells_apart(column: Column, fields: Mapping[str, Column]) -> bool:
    """Say whether no two rows share a value, unless they are marked as its runs or variants."""
    marks = [as_texts(fields[name]) for name in among(fields, REPEATS)]
    texts = as_texts(column)
    return all(texts) and len(set(zip(texts, *marks, strict=True))) == len(texts)


def is_quality(name: str) -> bool:
    """Recognise a measure of how good an answer is, such as `judge_score` or `tone.passed`."""
    holder, _, leaf = name.rpartition(".")
    around, own = words(holder), words(leaf)
    if not set(_NO_RESULT).isdisjoint(around + own):
        return False
    if not set(_NO_RESULTS_INSIDE).isdisjoint(around) and around[0] not in _SCORE_HOLDERS:
        return False
    if around[-1:] and around[-1] in _SCORE_HOLDERS:
        return True
    if around and own in (("score",), ("value",), ("rating",)):
        return own == ("score",) or is_quality(holder)
    stems = [word if word == "f1" else word.rstrip("0123456789") for word in own]
    meant = [word for word in stems if word and word not in _ENDINGS]
    if meant[-2:] == ["reciprocal", "rank"] or (meant and meant[-1] in _QUALITIES):
        return True
    return "score" in own and set(meant) <= set(_SCORED_BY)


def is_count(name: str) -> bool:
    """Recognise a number of cases."""
    return bool(_COUNT.fullmatch(spelt(name)))


def sum_up(columns: Collection[str]) -> bool:
    """Notice the columns of a table in which a row stands for a metric, or for many cases."""
    return bool(among(columns, ("metric", "metrics", "metric_name", "measure"))) or any(
        is_count(name) or not _SUMMARY.isdisjoint(words(name)) for name in columns
    )


def are_metrics(names: Collection[str]) -> bool:
    """Notice rows that are named after metrics, and so are no cases."""
    found = sum(is_quality(name) or sum_up([name]) for name in list(names)[:50])
    return 2 * found > min(len(names), 50)
