"""Invented result files of any size. Harness files are the tests' real ones, multiplied."""

import csv
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

import gate

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

REAL = Path(__file__).parent.parent / "tests/data/harnesses"
WORDS = np.array(
    [
        "the",
        "order",
        "parcel",
        "refund",
        "account",
        "late",
        "please",
        "invoice",
        "device",
        "reset",
        "because",
    ]
)


def nothing(folder, size):
    pass


def prose(random, words):
    return " ".join(random.choice(WORDS, words).tolist())


def with_history():
    """Write a snapshot of 20 runs, a candidate that breaks 3% of the cases, and its rechecks."""

    def write(folder, size):
        random = np.random.default_rng(size)
        rates = random.beta(0.7, 0.3, size)

        def run(rates):
            passed = (random.random(size) < rates).astype(int).tolist()
            return [{"id": f"case-{n}", "score": ok} for n, ok in enumerate(passed)]

        history = [run(rates) for _ in range(19)]
        gate.snapshot(run(rates), folder / "main.jsonl", history=history, config="none")
        rates[: 3 * size // 100] = 0
        for name, runs in (("b", 1), ("again", 4)):
            lines = (json.dumps(row) + "\n" for _ in range(runs) for row in run(rates))
            (folder / f"{name}.jsonl").write_text("".join(lines))

    return write


def plain(graded=False, clusters=False, slices=0, runs=1, words=0, metrics=0):
    def write(folder, size):
        random = np.random.default_rng(size)
        rates = random.beta(0.7, 0.3, size)
        for side in "ab":
            with (folder / f"{side}.jsonl").open("w") as file:
                for case in random.permutation(size).repeat(runs).tolist():
                    score = (
                        random.random() * rates[case]
                        if graded
                        else int(random.random() < rates[case])
                    )
                    row = {"id": f"case-{case}", "score": score}
                    row |= {"cluster": f"group-{case // 10}"} if clusters else {}
                    row |= {"slice": f"topic-{case // 10 % slices}"} if slices > 0 else {}
                    row |= (
                        {"input": f"question {case}", "output": prose(random, words)}
                        if words
                        else {}
                    )
                    row |= {f"m{i}": round(random.random(), 3) for i in range(metrics)}
                    file.write(json.dumps(row) + "\n")

    return write


def multiplied(rows, size, rename):
    """Repeat rows up to a size, with `rename` making each one a case of its own."""
    random = np.random.default_rng(size)
    texts = [json.dumps(row) for row in rows]
    for case in range(size):
        row = json.loads(texts[random.integers(len(texts)) if case % 5 == 0 else case % len(texts)])
        rename(row, case, prose(random, 200))
        yield row


def json_document(fixture, path, rename):
    def write(folder, size):
        for side, name in (("a", "baseline"), ("b", "candidate")):
            holder = document = json.loads((REAL / fixture / f"{name}.json").read_text("utf-8"))
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = list(multiplied(holder[path[-1]], size, rename))
            (folder / f"{side}.json").write_text(json.dumps(document, indent=2))

    return write


def rename_promptfoo(row, case, text):
    row["testCase"] = {
        **row["testCase"],
        "vars": {"ticket": f"ticket {case}"},
        "metadata": {},
        "assert": [],
    }
    row["response"]["output"] = text


def rename_deepeval(row, case, text):
    row.update(name=f"c{case}", input=f"ticket {case}", expectedOutput="x", actualOutput=text)


def rename_pydantic(row, case, text):
    row.update(name=f"c{case}", inputs=f"ticket {case}", expected_output="x", output=text)


def inspect_archive(folder, size):
    def rename(row, case, text):
        row.update(id=f"c{case}", input=f"ticket {case}", target="x")
        row["events"] *= 4

    for side, name in (("a", "baseline"), ("b", "candidate")):
        with zipfile.ZipFile(REAL / f"inspect/single_epoch_eval/{name}.eval") as real:
            header = real.read("header.json")
            rows = [json.loads(real.read(n)) for n in real.namelist() if n.startswith("samples/")]
        with (
            zipfile.ZipFile(folder / f"{side}.eval", "w", zipfile.ZIP_ZSTANDARD) as archive,
            (folder / f"{side}.json").open("w") as unpacked,
        ):
            archive.writestr("header.json", header)
            for case, row in enumerate(multiplied(rows, size, rename)):
                archive.writestr(f"samples/{case}_epoch_1.json", text := json.dumps(row))
                unpacked.write(("," if case else "[") + text)
            unpacked.write("]")


def json_lines(pattern, rename):
    def write(folder, size):
        for side, name in (("a", "baseline"), ("b", "candidate")):
            lines = next(REAL.glob(pattern.format(name))).read_text("utf-8").splitlines()
            rows = multiplied(map(json.loads, lines), size, rename)
            (folder / f"{side}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    return write


def rename_lm_eval(row, case, text):
    row.update(doc_id=case, doc={"question": f"ticket {case}"})


def rename_nemo(row, case, text):
    row.update(
        problem_idx=case, metadata={"id": case}, prompt=f"ticket {case}", expected_answer="x"
    )


def openai_evals(folder, size):
    for side in "ab":
        lines = [{"spec": {"eval_name": "invented"}}, {"final_report": {}}]
        for case in range(size):
            name, correct = f"invented.dev.{case}", hash((side, case)) % 4 > 0
            lines.append(
                {
                    "sample_id": name,
                    "type": "sampling",
                    "data": {"prompt": f"ticket {case}", "sampled": ["x"]},
                }
            )
            lines.append({"sample_id": name, "type": "match", "data": {"correct": correct}})
        (folder / f"{side}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def set_cell(index, value, row, case, text):
    row[index] = value.format(case)


def table(fixture, column, value):
    def write(folder, size):
        for side, name in (("a", "baseline"), ("b", "candidate")):
            with (REAL / f"{fixture}/{name}.csv").open(newline="", encoding="utf-8") as real:
                header, *rows = csv.reader(real)

            rename = partial(set_cell, header.index(column), value)
            with (folder / f"{side}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([header, *multiplied(rows, size, rename)])

    return write


def junit(folder, size):
    for side in "ab":
        ends = ["", "", "", '<failure message="wrong"/>']
        cases = (
            f'<testcase name="test[{i}]" time="1">{ends[hash((side, i)) % 4]}</testcase>'
            for i in range(size)
        )
        (folder / f"{side}.xml").write_text(
            f'<testsuite name="pytest">{"".join(cases)}</testsuite>'
        )


JSON, LINES, CSV = (["a" + suffix, "b" + suffix] for suffix in (".json", ".jsonl", ".csv"))
HARNESSES = {
    "promptfoo": (
        json_document("promptfoo/prompt_changed", ["results", "results"], rename_promptfoo),
        JSON,
    ),
    "promptfoo CSV": (table("promptfoo/prompt_changed", "ticket", "ticket {}"), CSV),
    "Inspect .eval": (inspect_archive, ["a.eval", "b.eval", "--metric=match"]),
    "lm-eval": (json_lines("lm_eval/mc_acc_norm/{}/*/samples*", rename_lm_eval), LINES),
    "DeepEval": (json_document("deepeval/unnamed_reordered", ["testCases"], rename_deepeval), JSON),
    "JUnit": (junit, ["a.xml", "b.xml"]),
    "pydantic-evals": (
        json_document("pydantic_evals/named_cases", ["cases"], rename_pydantic),
        JSON,
    ),
    "ragas": (table("ragas/default_to_csv", "user_input", "ticket {}"), CSV),
    "MLflow": (
        table("mlflow/result_df_csv", "request", "{{'question': 'ticket {}'}}"),
        [*CSV, "--metric=correct"],
    ),
    "OpenAI evals": (openai_evals, LINES),
    "NeMo": (json_lines("nemo_evaluator/byob_single/{}/*/results.jsonl", rename_nemo), LINES),
}


def of_every_figure(folder, size):
    """Write five runs with three repeats, whose rows have all that any statistic needs."""
    random = np.random.default_rng(size)
    labels, weights = random.zipf(1.5, size) % 30, random.lognormal(0, 0.7, size)
    for name in "abcde":
        rows = []
        for case in np.arange(size).repeat(3).tolist():
            said = labels[case] if random.random() < 0.85 else random.integers(30)
            rows.append(
                {
                    "id": f"case-{case}",
                    "expected": f"label-{labels[case]}",
                    "output": f"label-{said}",
                    "pass": bool(said == labels[case]),
                    "latency": round(random.lognormal(0, 0.5), 3),
                    "weight": round(weights[case], 2),
                    "winner": ["baseline", "tie", "candidate"][random.integers(3)],
                }
            )
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
