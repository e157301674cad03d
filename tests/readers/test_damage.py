"""A damaged file of any format ends in a result or a clear error, never a crash."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from tests.helpers import DATA, HARNESSES

FILES = [
    DATA / "core/spreadsheet.csv",
    DATA / "designs/grouped.base.jsonl",
    DATA / "snapshot-v1.jsonl",
    *(
        next(HARNESSES.glob(pattern))
        for pattern in (
            "promptfoo/judge_errors/baseline.json",
            "promptfoo/old_repeat2/baseline.jsonl",
            "promptfoo/prompt_changed/baseline.csv",
            "inspect/single_epoch_eval/baseline.eval",
            "inspect/old_deflate_eval/baseline.eval",
            "lm_eval/mc_acc_norm/baseline/*/samples*",
            "deepeval/unnamed_reordered/baseline.json",
            "pytest/repeat3/baseline.xml",
            "pydantic_evals/*/baseline.json",
            "ragas/*/baseline.csv",
            "mlflow/*/baseline.csv",
            "openai_evals/*/baseline.jsonl",
            "nemo_evaluator/*/baseline/*/results.jsonl",
        )
    ),
]
ODD_VALUES = [None, True, -1, 1e308, 10**400, "", "x", "\ud83d", [], [[]], [1], {}, {"a": {}}]


def assert_result_or_error(original, damaged):
    Path("damaged").write_bytes(damaged)
    for baseline in (original, "damaged"):
        try:
            result = gate.compare(baseline, "damaged")
        except gate.GateError as error:
            outcome = str(error)
        else:
            outcome = gate.render(result)
            assert json.loads(gate.render(result, "json"))["verdict"] == result.verdict
        assert outcome


def label(path):
    return path.relative_to(DATA).as_posix()[:40]


@pytest.mark.parametrize("path", FILES, ids=label)
@given(random=st.randoms(use_true_random=True), inserted=st.binary(max_size=4))
def test_damaged_bytes(path, random, inserted):
    data = path.read_bytes()
    start = random.choice(
        [random.randrange(len(data)), random.randrange(300), len(data) - random.randrange(300)]
    )
    end = random.choice([start, start + len(inserted), start + 40, len(data)])
    assert_result_or_error(path, data[:start] + inserted + data[end:])


@pytest.mark.parametrize("path", [each for each in FILES if ".json" in each.suffix], ids=label)
@given(random=st.randoms(use_true_random=True))
def test_values_of_the_wrong_kind(path, random):
    text = path.read_text("utf-8")
    lines = list(map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text]))
    holder, key = lines, random.choice([0, random.randrange(len(lines))])
    while isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.9:
        holder = holder[key]
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        # Lean towards the bulky members, which hold the cases.
        key = random.choices(keys, [len(str(holder[each])) ** 0.5 for each in keys])[0]
    if random.random() < 0.2:
        del holder[key]
    else:
        holder[key] = random.choice(ODD_VALUES)
    assert_result_or_error(path, "\n".join(map(json.dumps, lines)).encode())
