"""What a metric's name says: that it measures quality or usage, or that lower may be better."""

import re

from gate.model.run import PASS_FLAGS

FLAGS = (*PASS_FLAGS, "is_correct", "resolved")
# The only columns that a file with no harness is judged on unasked, in this order.
QUALITY = (
    *(*PASS_FLAGS, "score", "is_correct", "resolved", "accuracy", "exact_match", "f1"),
    *("precision", "recall", "reward", "correctness", "faithfulness", "relevance", "quality"),
)
# Nested elsewhere, as in `response.success`, those names are about something else.
SCORE_HOLDERS = ("", "scores", "metrics")

_TIME = {"latency", "latencies", "duration", "elapsed", "time", "runtime", "delay", "ttft"}
_TIME |= {"seconds", "secs", "ms"}
_USAGE = _TIME | {"cost", "costs", "price", "spend", "usd", "token", "tokens"}
_ERROR_RATES = {"wer", "cer", "mae", "mape", "mse", "rmse", "perplexity", "ppl", "nll"}
# These leave the sense of the words above alone. Others need not: tokens_per_second, latency_ok.
_NEUTRAL = {"total", "input", "output", "prompt", "completion", "response", "count", "num", "n"}
_NEUTRAL |= {"avg", "mean", "wall", "s", "sec"}
# Tools disagree on these: in some a hallucination score of 1 is the worst, in others the best.
_HARM = re.compile(
    r"(hallucinat|toxic|harm|unsafe|violat|refus|bias|leak|risk|retr[iy]e?s?$|err(or)?s?$|fail"
    r"|loss|penalt|distance|wrong|incorrect|timeout|jailbreak|false$|bits$|entropy|miss(es|ed|ing)?$)"
)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def plain_name(name: str) -> str:
    """Return `exact_match` for `scores.Exact Match`."""
    return "_".join(_words(name.rpartition(".")[2]))


def is_usage(name: str) -> bool:
    return not _USAGE.isdisjoint(_words(name))


def is_time(name: str) -> bool:
    return not _TIME.isdisjoint(_words(name))


def says_lower_is_better(name: str) -> bool:
    words = set(_words(plain_name(name))) - _NEUTRAL
    return bool(words) and words <= _USAGE | _ERROR_RATES


def may_be_lower_is_better(name: str) -> bool:
    words = _words(name)
    if not {"accuracy", "acc", "f1", "precision", "recall", "match"}.isdisjoint(words[-2:]):
        return False
    return any(word in _USAGE | _ERROR_RATES or _HARM.match(word) for word in words)
