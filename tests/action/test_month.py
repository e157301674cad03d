"""A month of main and pull requests on a flaky suite, played through the action."""

import json
import shlex
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import gate
from tests.action.steps import baselines, pull_request, push
from tests.helpers import rows, write

# Every sixth case passes half the time. The others pass, unless they are among the broken.
MODEL = """
import json, os, random

def evaluate(ids, broken, seed):
    luck = random.Random(seed)
    chances = [0 if int(n) in broken else 0.5 if int(n) % 6 == 0 else 1 for n in ids]
    return [{"id": n, "score": int(luck.random() < p)} for n, p in zip(ids, chances)]

if __name__ == "__main__":
    ids = [json.loads(line)["id"] for line in open(os.environ["GATE_CASES"])]
    with open("calls", "a") as calls:
        calls.write("x" * len(ids))
    rows = evaluate(ids, json.load(open("broken.json")), os.path.getsize("calls"))
    assert "GATE_TOKEN" not in os.environ
    json.dump(rows, open(os.environ["GATE_RESULTS"] + "/again.json", "w"))
"""


def test_a_month(github):
    model = {"__name__": "model"}
    exec(MODEL, model)
    Path("model.py").write_text(MODEL, "utf-8")
    Path("calls").touch()
    inputs, every = (
        {"recheck": f"{shlex.quote(sys.executable)} model.py"},
        list(map(str, range(60))),
    )
    steady = [case for case in range(60) if case % 6]
    merged, caught_by_one_run, verdicts, drifted = [], [], {}, []

    def evaluate(broken, seed):
        Path("broken.json").write_text(json.dumps(broken), "utf-8")
        return model["evaluate"](every, broken, seed)

    for day in range(1, 23):
        if day >= 8 and day % 2 == 0:  # a loss too small to block
            merged.append(steady.pop())
        results, base = evaluate(merged, f"main {day}"), f"m{day}"
        github.parents[base] = [f"m{day - 1}"]
        # On one day the provider is down for a fifth of the cases.
        stored = [
            row | {"error": "503"} if day == 9 and int(row["id"]) < 12 else row for row in results
        ]
        outcome = push(github, stored, base, 2 * day, f"m{day - 1}", **inputs)
        assert (outcome.code, len(baselines(github))) == (0, day)
        drifted += [day] * ("::warning title=Paired Gate::Main has drifted" in outcome.log)
        if day % 2 and day >= 5:
            kind = "bad" if day % 4 == 3 else "harmless"
            candidate = evaluate(merged + steady[:4] * (kind == "bad"), f"pull {day}")
            outcome = pull_request(github, candidate, f"h{day}", base, inputs, run=2 * day + 1)
            verdicts.setdefault(kind, []).append(outcome.outputs["verdict"])
            caught_by_one_run += [gate.compare(results, candidate).verdict != "pass"] * (
                kind == "bad"
            )

    assert verdicts == {"harmless": ["pass"] * 5, "bad": ["fail"] * 4}
    assert sum(caught_by_one_run) <= 2
    assert Path("calls").stat().st_size < 0.5 * 60 * 9
    assert (drifted[0] > 10, drifted[-1]) == (True, 22)
    assert (outcome.code, github.comments[0]["body"].count("Main has drifted")) == (0, 1)

    packed = github.blobs[baselines(github)[-1]["id"]]
    Path("main.jsonl").write_bytes(zipfile.ZipFile(BytesIO(packed)).read("baseline.jsonl"))
    timeline = gate.history("main.jsonl")
    blamed = {int(c.id): timeline.runs[c.run].commit for c in timeline.metrics[0].broken_cases}
    assert blamed == {case: f"m{8 + 2 * n}" for n, case in enumerate(merged[:-1])}
    assert len(timeline.runs) == 22


def test_named_runs_start_a_history_and_main_retries_what_is_absent(github):
    seed, whole = write("seed.jsonl", rows([1] * 60)), write("whole.jsonl", rows([1] * 60))
    inputs = {"history": seed, "recheck": f'cp {whole} "$GATE_RESULTS"'}
    for day in (1, 2, 3, 4):
        github.parents[f"m{day}"] = [f"m{day - 1}"]
        results = rows([1] * (57 if day == 3 else 60))
        assert push(github, results, f"m{day}", day, f"m{day - 1}", **inputs).code == 0
    outcome = pull_request(github, rows([1] * 59 + [0]), "h", "m4", {"history": seed}, run=9)
    assert "passed main's last 5 runs" in outcome.summary
