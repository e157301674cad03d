"""Timing whole processes in turn, so that a busy moment slows every contestant alike."""

import os
import statistics
import subprocess
import sys
from typing import NamedTuple

# A child inherits its parent's peak memory, so a small fresh process starts each command.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def race(commands, rounds, cwd=None, env=None):
    """Return each command's median time and peak memory, after one round to warm the caches."""
    samples = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
            seconds, megabytes, code = subprocess.check_output(
                launch, cwd=cwd, env=os.environ | (env or {})
            ).split()
            if int(code) not in (0, 1, 3):
                raise SystemExit(f"{name} exited {int(code)}: {command}")
            samples[name].append((float(seconds), float(megabytes)))
    return {
        name: Timing(*map(statistics.median, zip(*found[1:], strict=True)))
        for name, found in samples.items()
    }


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
