"""Run one of the action's steps: `python -m gate.action judge`."""

import gc
import os
import sys


def run(step: str) -> int:
    gc.disable()  # as in the command
    environment = dict(os.environ)
    # The library path that this interpreter needs is not for the job's recheck command.
    if (jobs_own := environment.pop("GATE_LIBRARY_PATH", None)) is not None:
        environment.pop("LD_LIBRARY_PATH", None)
        environment |= {"LD_LIBRARY_PATH": jobs_own} if jobs_own else {}
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from gate.action.runner import annotate
    from gate.errors import describe
    from gate.masking import Secrets

    try:
        if step == "judge":
            from gate.action.judging import judge

            return judge(environment)
        from gate.action.finish import finish

        return finish(environment)
    except Exception as error:  # a crash must never look like a regression
        annotate("error", Secrets.of(environment).masked(describe(error)))
        return 2


if __name__ == "__main__":
    sys.exit(run(sys.argv[1]))
