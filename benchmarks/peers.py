"""Race the gate against the fastest peers, on the same results.

    python -m benchmarks.peers [--sizes 200 10000] [--peers VENV]

Without --peers, they are installed into a throwaway environment.
"""

import argparse
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np

from benchmarks.timing import print_header, print_row, race

PEERS = ["errorbars==0.2.4", "evalstats==0.3.3"]


def write_inputs(folder, size, graded, shuffled):
    random = np.random.default_rng(size)
    if graded:
        before = random.beta(5, 2, size)
        after = (before + random.normal(0, 0.1, size)).clip(0, 1)
        before, after = before.round(6), after.round(6)
    else:
        before = (random.random(size) < 0.7).astype(int)
        after = np.where(random.random(size) < 0.1, random.random(size) < 0.7, before)
    with (folder / "all.csv").open("w") as both:
        both.write("prompt,input,score\n")
        for name, scores in (("base", before), ("cand", after)):
            order = random.permutation(size) if shuffled else np.arange(size)
            rows = list(zip(order.tolist(), scores[order].tolist(), strict=True))
            both.writelines(f"{name},case-{i},{score}\n" for i, score in rows)
            lines = (f'{{"id": "case-{i}", "score": {score}}}\n' for i, score in rows)
            (folder / f"{name}.jsonl").write_text("".join(lines))
            lines = (f"case-{i},{score}\n" for i, score in rows)
            (folder / f"{name}.csv").write_text("id,score\n" + "".join(lines))
            if size <= 10_000:
                text = (folder / f"{name}.jsonl").read_text()
                text = text.replace('{"id"', f'{{"model": "{name}", "question_id"')
                (folder / f"peer-{name}.jsonl").write_text(text)


def contestants(peers, size):
    gate = [sys.executable, "-m", "gate"]
    commands = {
        "jsonl": [*gate, "base.jsonl", "cand.jsonl"],
        "csv": [*gate, "base.csv", "cand.csv"],
    }
    if size <= 10_000:
        commands["errorbars"] = [
            peers / "errorbars",
            "compare",
            "peer-cand.jsonl",
            "peer-base.jsonl",
        ]
    elif size <= 1_000_000:
        commands["evalstats"] = [peers / "evalstats", "analyze", "all.csv", "--p-values"]
    return commands


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[200, 10**4, 10**5, 10**6, 5 * 10**6]
    )
    parser.add_argument("--peers", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        peers = (options.peers or folder / "peers") / "bin"
        if not options.peers:
            venv.create(peers.parent, with_pip=True)
            subprocess.run([peers / "pip", "install", "--quiet", *PEERS], check=True)
        print_header(
            "Cases", "Scores", "Rows", "Gate", "CSV", "Peer", "Times faster", "MB: gate, peer"
        )
        for size in options.sizes:
            for graded, shuffled in ((False, False), (False, True), (True, False), (True, True)):
                write_inputs(folder, size, graded, shuffled)
                times = race(contestants(peers, size), 15 if size <= 10**4 else 3, folder)
                ours, csv = times.pop("jsonl"), times.pop("csv")
                peer = next(iter(times.values()), None)
                print_row(
                    f"{size:,}",
                    "graded" if graded else "pass/fail",
                    "shuffled" if shuffled else "ordered",
                    f"{ours.seconds:.3f} s",
                    f"{csv.seconds / ours.seconds:.2f}×",
                    f"{peer.seconds:.3f} s" if peer else "",
                    f"{peer.seconds / ours.seconds:.2f}" if peer else "",
                    f"{ours.megabytes:.0f}" + (f", {peer.megabytes:.0f}" if peer else ""),
                )


if __name__ == "__main__":
    main()
