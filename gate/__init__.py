"""Paired Gate: a CI regression gate for LLM evals."""

# Names are imported on first use, so that the pytest plugin costs nothing until it is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gate.commands.compare import compare
    from gate.commands.early_stop import EarlyStop
    from gate.commands.history import history
    from gate.commands.noise import noise
    from gate.commands.plan import plan
    from gate.commands.rank import rank
    from gate.commands.summary import summary
    from gate.commands.writing import snapshot
    from gate.errors import GateError
    from gate.model.result import Result
    from gate.report import render

__all__ = [
    "EarlyStop",
    "GateError",
    "Result",
    "compare",
    "history",
    "noise",
    "plan",
    "rank",
    "render",
    "snapshot",
    "summary",
]

_HOMES = {
    **{
        name: f"commands.{name}"
        for name in ("compare", "history", "noise", "plan", "rank", "summary")
    },
    "snapshot": "commands.writing",
    "EarlyStop": "commands.early_stop",
    "GateError": "errors",
    "Result": "model.result",
    "render": "report",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'gate' has no attribute {name!r}")
    return getattr(import_module(f"gate.{_HOMES[name]}"), name)
