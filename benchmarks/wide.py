"""Time every command, method, reader and report format, on small and large inputs.

python -m benchmarks.wide [WORD ...]    (only the rows whose names hold a word)
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import print_header, print_row, race

GATE = [sys.executable, "-m", "gate"]
LOADS = "import json, sys; [json.loads(open(name, 'rb').read()) for name in sys.argv[1:]]"
EARLY_STOP = """
import gate, json
scores = {row["id"]: row["score"] for row in map(json.loads, open("b.jsonl"))}
stop = gate.EarlyStop("a.jsonl", seed=1, delta=-0.0001)
for case in stop:
    stop.record(case, scores[case])
stop.result()
"""


def jobs():
    """Yield a name, the inputs to write, the small and large sizes, and the command."""
    pair = [*GATE, "a.jsonl", "b.jsonl"]
    plain, graded, rich = (
        inputs.plain(),
        inputs.plain(graded=True),
        inputs.plain(graded=True, clusters=True, slices=20),
    )
    texts, repeats, sizes = (
        inputs.plain(graded=True, words=150),
        inputs.plain(runs=10),
        (200, 100_000),
    )
    yield "import numpy", inputs.nothing, (0, 0), [sys.executable, "-c", "import numpy"]
    yield "gate --help (start-up)", inputs.nothing, (0, 0), [*GATE, "--help"]
    yield "pass/fail", plain, sizes, pair
    yield (
        "pass/fail, Python",
        plain,
        sizes,
        [sys.executable, "-c", "import gate; gate.compare('a.jsonl', 'b.jsonl')"],
    )
    yield (
        "pass/fail, the action's compare step",
        plain,
        sizes,
        [sys.executable, "-m", "gate.action", "judge"],
    )
    yield "graded, clusters, 20 slices", rich, sizes, pair
    yield "graded, clusters, 20 slices, bootstrap", rich, sizes, [*pair, "--method", "bootstrap"]
    yield "graded, bootstrap", graded, sizes, [*pair, "--method", "bootstrap"]
    for method in ("normal", "exact", "bootstrap"):
        yield f"pass/fail, {method}", plain, sizes, [*pair, "--method", method]
    yield "1,000 slices", inputs.plain(slices=1_000), (2_000, 100_000), pair
    yield (
        "20 checks",
        inputs.plain(metrics=20),
        sizes,
        [*pair, *(f"--metric=m{i}" for i in range(20))],
    )
    yield "10 runs for each case", repeats, sizes, pair
    for format in ("text", "markdown", "json", "html"):
        yield (
            f"all changed, 1 KB outputs, {format}",
            texts,
            (200, 10_000),
            [*pair, "--format", format],
        )
    figures = inputs.of_every_figure
    for name, flags in {
        "mean": (),
        "pass@2": ("--statistic=pass@2",),
        "p95": ("--metric=latency", "--statistic=p95"),
        "f1": ("--statistic=f1", "--positive=label-1"),
        "macro-f1": ("--statistic=macro-f1",),
        "weighted": ("--weight=weight",),
    }.items():
        yield f"3 runs, 30 labels: {name}", figures, (200, 10_000), [*pair, *flags]
    judged = [*GATE, "b.jsonl", "--preference=winner"]
    yield "3 runs, 30 labels: win rate", figures, (200, 10_000), judged
    five = [*GATE, "rank", *(f"{name}.jsonl" for name in "abcde")]
    yield "3 runs, 30 labels: rank of five files", figures, (200, 10_000), five
    yield "summary", rich, sizes, [*GATE, "summary", "a.jsonl"]
    yield "plan, from a pilot", graded, (200, 10_000), [*GATE, "plan", "a.jsonl", "b.jsonl"]
    yield "noise", repeats, (200, 10_000), [*GATE, "noise", "a.jsonl", "b.jsonl"]
    yield "snapshot", plain, sizes, [*GATE, "snapshot", "a.jsonl"]
    main, remembered = inputs.with_history(), ["main.jsonl", "b.jsonl"]
    yield "20 runs of history", main, sizes, [*GATE, *remembered]
    yield (
        "20 runs of history, rechecks",
        main,
        sizes,
        [*GATE, *remembered, "--rechecked", "again.jsonl"],
    )
    yield (
        "snapshot, with history",
        main,
        sizes,
        [*GATE, "snapshot", "b.jsonl", "--history", "main.jsonl"],
    )
    for name in ("history", "plan", "noise"):
        yield f"{name}, from a snapshot's history", main, sizes, [*GATE, name, "main.jsonl"]
    yield "next", plain, sizes, [*GATE, "next", "a.jsonl"]
    yield "EarlyStop", plain, (400, 20_000), [sys.executable, "-c", EARLY_STOP]
    for name, (write, files) in inputs.HARNESSES.items():
        yield name, write, (2_000, 20_000), [*GATE, *files]
        if name in ("promptfoo", "Inspect .eval"):
            yield (
                f"{name}: json.loads alone",
                write,
                (2_000, 20_000),
                [sys.executable, "-c", LOADS, "a.json", "b.json"],
            )


def main(words):
    print_header("Job", "Cases", "Seconds", "Cases", "Seconds", "MB")
    for name, write, sizes, command in jobs():
        if words and not any(word in name for word in words):
            continue
        cells = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), size)
                step = {
                    "GATE_BASELINE": "a.jsonl",
                    "GATE_CANDIDATE": "b.jsonl",
                    "RUNNER_TEMP": folder,
                }
                timing = race({name: command}, 5 if size <= 2_000 else 3, folder, step)[name]
            cells += [f"{size:,}" if size else "", f"{timing.seconds:.2f}"]
        print_row(name, *cells, f"{timing.megabytes:.0f}")


if __name__ == "__main__":
    main(sys.argv[1:])
