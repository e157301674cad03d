"""Paired Gate: a CI regression gate for LLM evals."""

# Names are imported on first use, so that the pytest plugin costs nothing until it is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gate.api.comparing import compare
    from gate.api.describing import noise, plan, snapshot, summary
    from gate.api.stopping import EarlyStop
    from gate.errors import GateError
    from gate.model.result import Result
    from gate.report.render import render

__all__ = [
    "EarlyStop",
    "GateError",
    "Result",
    "compare",
    "noise",
    "plan",
    "render",
    "snapshot",
    "summary",
]

_HOMES = {
    "compare": "api.comparing",
    **dict.fromkeys(["noise", "plan", "snapshot", "summary"], "api.describing"),
    "EarlyStop": "api.stopping",
    "GateError": "errors",
    "Result": "model.result",
    "render": "report.render",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'gate' has no attribute {name!r}")
    return getattr(import_module(f"gate.{_HOMES[name]}"), name)
