import lzma
import shutil
from pathlib import Path

import pytest

import gate
from tests.helpers import HARNESSES, pair, rows, write

JUNIT = '<testsuite><testcase name="a"/></testsuite>'


@pytest.mark.parametrize("side", ["new", "new/*"])
@pytest.mark.parametrize(
    "other", [HARNESSES / "openai_evals/match/baseline.jsonl", rows([0] * 9), [{"id": 1, "odd": 2}]]
)
def test_results_of_two_kinds_are_listed_and_refused(side, other):
    write("new/results.jsonl", other if isinstance(other, list) else [])
    if not isinstance(other, list):
        shutil.copy(other, "new/results.jsonl")
    Path("new/junit.xml").write_text(JUNIT)
    with pytest.raises(gate.GateError, match=r"several kinds: .*junit\.xml.* and .*results\.jsonl"):
        gate.summary(side)


def test_an_empty_path_is_not_this_folder(command):
    baseline = write("base.jsonl", rows([1] * 9))
    for arguments in ((baseline, ""), ("summary", " "), ("next", baseline, "")):
        code, _, errors = command(*arguments)
        assert (code, "the path is empty" in errors) == (2, True)


def test_our_own_files_are_never_read_as_results():
    before, after = pair(20, broken=10)
    write("out/results.jsonl", after)
    gate.snapshot(before, "out/baseline.jsonl")
    gate.compare(before, before, output="out/report.json")
    for index, answer in enumerate(
        (gate.summary(before), gate.plan(before, after), gate.noise(before, after))
    ):
        Path(f"out/{index}.json").write_text(gate.render(answer, "json"))
    for side in ("out", "out/*"):
        assert gate.compare("out/baseline.jsonl", side).checks[0].candidate.mean == 0.5
    Path("out/results.jsonl").unlink()
    with pytest.raises(gate.GateError, match=r"holds no result file, only .*baseline\.jsonl"):
        gate.compare("out/baseline.jsonl", "out")


def test_linked_folders_are_followed_once():
    write("out/a.jsonl", rows([1] * 9))
    write("elsewhere/b.jsonl", rows([0] * 12)[9:])
    for link, target in (("out/one", "elsewhere"), ("out/two", "elsewhere"), ("out/loop", "out")):
        Path(link).symlink_to(Path(target).resolve(), target_is_directory=True)
    (score,) = gate.summary("out").scores
    assert (score.n, score.mean, score.runs_per_case) == (12, 0.75, 1)


def test_a_shard_that_is_packed_in_another_way_is_not_passed_over():
    first = write("run/a.jsonl", rows([1] * 9))
    Path("run/b.jsonl.xz").write_bytes(lzma.compress(Path(first).read_bytes()))
    with pytest.raises(gate.GateError, match=r"b\.jsonl\.xz"):
        gate.summary("run")
