"""The `gate` command's process."""

import gc
import os
import sys


def run() -> None:
    # The job is short and makes no cycles, so looking for them only costs time. Nor is there any
    # matrix algebra to repay starting OpenBLAS's threads.
    gc.disable()
    environment = dict(os.environ)  # as it was, for a recheck command
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from gate.cli.main import main

    code = main(sys.argv[1:], environment)
    gc.freeze()  # or the interpreter would collect once more on its way out
    sys.exit(code)


if __name__ == "__main__":
    run()
