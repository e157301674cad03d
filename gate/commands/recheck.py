"""Answering a session's requests: by a function, by a shell command, or from files."""

from collections.abc import Iterable

from gate.baselines import Sources
from gate.errors import GateError
from gate.model.run import Run
from gate.sequential import Session
from gate.sequential.answers import Request
from gate.settings.policy import Policy
from gate.text import counted, one_line


def answer(session: Session, requests: Iterable[Request], policy: Policy, sources: Sources) -> None:
    saved = None
    for request in requests:
        key = request.name, *request.ids
        if policy.recheck and key not in sources.answered:
            spent = f"{session.spent.calls:,} of at most {counted(session.spent.budget, 'call')}"
            sources.say(f"Running {request.name}: {counted(len(request.ids), 'case')}, {spent}.")
        try:
            if policy.rechecked:
                saved = saved or sources.load(policy.rechecked)
            run = saved or sources.answered.get(key) or _run(request, policy, sources)
            sources.answered[key] = run
        except GateError as error:
            session.fail(error)
        else:
            session.record(run)


def _run(request: Request, policy: Policy, sources: Sources) -> Run:
    if not callable(policy.recheck):
        from gate.commands.shell import run_cases

        return run_cases(str(policy.recheck), request, policy.recheck_timeout, sources)
    try:
        results = policy.recheck(list(request.ids))
    except Exception as error:  # the user's own code, which is to a function as an exit code
        finding = f"raised {type(error).__name__}: {one_line(error, 200)}"
        raise GateError(request.name, finding, "mend the recheck function") from None
    return sources.load_again(results, request.name)
