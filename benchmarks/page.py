"""Time the HTML report of 10,000 changed cases with 3 KB outputs: to write, open and filter.

python -m benchmarks.page    (needs `chromium`)
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.inputs import prose
from benchmarks.timing import print_header, print_row, race

CASES, LENGTH, ROUNDS = 10_000, 3_000, 3
CHANGES = {"The answer at the end": 0, "One word in twenty": 0.05, "Every word": 1}
FILTERS = ("kind=fixed", "slice=topic-7", "q=answer+41", "q=nowhere", "q=e")
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
UNTIL_PAINTED = """async (address) => {
  const start = performance.now();
  if (address) go(address);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""


def write(folder, share):
    random = np.random.default_rng(1)
    with (folder / "a.jsonl").open("w") as before, (folder / "b.jsonl").open("w") as after:
        for case in range(CASES):
            old, other = (prose(random, LENGTH // 3)[:LENGTH].split() for _ in range(2))
            swapped = random.random(len(old)) < share
            new = [e if swap else word for word, e, swap in zip(old, other, swapped, strict=False)]
            row = {"id": f"case-{case}", "slice": f"topic-{case % 20}", "input": prose(random, 20)}
            for side, (file, words) in enumerate(((before, old), (after, new))):
                output = f"{' '.join(words)} Answer: {42 - side}"
                score = int(case % 3 > 0) ^ side
                print(json.dumps(row | {"score": score, "output": output}), file=file)


def in_browser(browser, path):
    page, start = browser.new_page(), time.perf_counter()
    page.goto(path.as_uri())
    page.evaluate(UNTIL_PAINTED)
    opening = time.perf_counter() - start
    page.wait_for_timeout(1_000)  # a reader takes a moment too
    slowest = max(page.evaluate(UNTIL_PAINTED, f"#{each}") for each in FILTERS)
    page.close()
    return opening, slowest


def main():
    print_header("What differs", "Write", "Open", "Slowest filter", "Page, MB")
    command = [sys.executable, "-m", "gate", "a.jsonl", "b.jsonl", "--output", "page.html"]
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        path = Path(name, "page.html")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for change, share in CHANGES.items():
            write(path.parent, share)
            writing = race({"": command}, ROUNDS, path.parent)[""].seconds
            rounds = [in_browser(browser, path) for _ in range(ROUNDS)]
            times = writing, *map(statistics.median, zip(*rounds, strict=True))
            print_row(change, *(f"{e:.2f} s" for e in times), round(path.stat().st_size / 1e6))


if __name__ == "__main__":
    main()
