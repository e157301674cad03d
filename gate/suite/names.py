"""What a metric's name says: that it measures quality or usage, or that lower may be better."""

import re

from gate.model.run import PASS_FLAGS
from gate.model.vocabulary import FLAGS as FLAGS
from gate.model.vocabulary import spelt, words

# A file with no harness is always judged on these columns, in this order.
QUALITY = (
    *(*PASS_FLAGS, "score", "is_correct", "resolved", "accuracy", "exact_match", "f1"),
    *("precision", "recall", "reward", "correctness", "faithfulness", "relevance", "quality"),
)
# Nested elsewhere, as in `response.success`, those names are about something else.
SCORE_HOLDERS = ("", "scores", "metrics")

_TIME = {"latency", "latencies", "duration", "elapsed", "time", "runtime", "delay", "ttft"}
_TIME |= {"seconds", "secs", "ms"}
_MONEY = {"cost", "costs", "price", "spend", "usd"}
_USAGE = _TIME | _MONEY | {"token", "tokens"}
_ERROR_RATES = {"wer", "cer", "mae", "mape", "mse", "rmse", "perplexity", "ppl", "nll"}
# These leave the sense of the words above alone. Others need not: tokens_per_second, latency_ok.
_NEUTRAL = {"total", "input", "output", "prompt", "completion", "response", "count", "num", "n"}
_NEUTRAL |= {"avg", "mean", "wall", "s", "sec"}
# Tools disagree on these: in some a hallucination score of 1 is the worst, in others the best.
_HARM = re.compile(
    r"(hallucinat|toxic|harm|unsafe|violat|refus|bias|leak|risk|retr[iy]e?s?$|err(or)?s?$|fail"
    r"|loss|penalt|distance|wrong|incorrect|timeout|jailbr|offensive|profan|pii$|false$|bits$|rank$|entropy"
    r"|miss(es|ed|ing)?$)"
)


def plain_name(name: str) -> str:
    """Return `exact_match` for `scores.Exact Match`."""
    return spelt(name.rpartition(".")[2])


def is_usage(name: str) -> bool:
    return not _USAGE.isdisjoint(words(name))


def is_time(name: str) -> bool:
    return not _TIME.isdisjoint(words(name))


def is_cost(name: str) -> bool:
    return not _MONEY.isdisjoint(words(name))


def says_lower_is_better(name: str) -> bool:
    said = set(words(plain_name(name))) - _NEUTRAL
    return bool(said) and said <= _USAGE | _ERROR_RATES


def may_be_lower_is_better(name: str) -> bool:
    said = words(name)
    if not {"accuracy", "acc", "f1", "precision", "recall", "match"}.isdisjoint(said[-2:]):
        return False
    if not {"passed", "correct", "correctness", "grounded"}.isdisjoint(said[-1:]):
        return False
    if said[-2:] == ("reciprocal", "rank"):
        return False
    return any(word in _USAGE | _ERROR_RATES or _HARM.match(word) for word in said)
