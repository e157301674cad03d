import json
from pathlib import Path

import pytest

import gate
from tests.helpers import DATA, codes, pair, rows, write

RUN = rows(
    [1, 0, None, *[1] * 7],
    input=lambda case: "long " * 100 + str(case),
    output=lambda _: "PRIVATE",
    reasoning=lambda _: "PRIVATE",
    error=lambda case: "PRIVATE" if case == 2 else None,
    topic=lambda case: f"t{case % 2}",
)


def snapshot(run, **settings):
    gate.snapshot(run, "snapshot.jsonl", **settings)
    return Path("snapshot.jsonl").read_text("utf-8")


def test_it_is_small_sorted_and_holds_no_model_output():
    text = snapshot(RUN)
    assert "PRIVATE" not in text
    assert max(map(len, text.splitlines())) < 250
    assert text == snapshot(RUN[::-1])
    assert "PRIVATE" in snapshot(RUN, keep_outputs=True)


def test_it_keeps_the_fields_that_the_policy_names():
    assert '"topic":' not in snapshot(RUN)
    assert '"topic":"t1"' in snapshot(RUN, slice="topic")


def test_a_changed_long_input_is_still_noticed():
    snapshot(RUN)
    edited = [{**RUN[0], "input": RUN[0]["input"] + "!"}, *RUN[1:]]
    assert gate.compare("snapshot.jsonl", edited).checks[0].cases.changed == 1


def test_it_keeps_the_judge_given_as_a_setting():
    snapshot(RUN, judge="v1")
    assert "judge-changed" in codes(gate.compare("snapshot.jsonl", RUN, judge="v2"))


def test_a_snapshot_of_a_snapshot_is_the_same():
    first = snapshot(RUN)
    Path("first.jsonl").write_text(first, "utf-8")
    assert snapshot("first.jsonl") == first


def test_it_never_replaces_its_own_input_or_leaves_half_a_file():
    path = write("run.jsonl", RUN)
    with pytest.raises(gate.GateError, match="is also an input"):
        gate.snapshot(path, path)
    before = snapshot(RUN)
    with pytest.raises(gate.GateError):
        snapshot(rows(["bad"]))
    assert Path("snapshot.jsonl").read_text("utf-8") == before


def test_version_1_opens_whole():
    summary = gate.summary(DATA / "snapshot-v1.jsonl", metric=["pass", "latency"], slice="category")
    assert (summary.scores[0].n, summary.scores[0].lost, len(summary.scores[0].slices)) == (
        47,
        1,
        4,
    )
    assert summary.run.model == "scripted-model"


def test_a_newer_version_is_refused():
    Path("new.jsonl").write_text(json.dumps({"paired-gate-snapshot": 3}))
    with pytest.raises(gate.GateError, match="upgrade paired-gate"):
        gate.summary("new.jsonl")


def test_long_inputs_can_be_the_id():
    snapshot(RUN, id="input")
    assert gate.compare("snapshot.jsonl", RUN, id="input").checks[0].n == 9


def test_keep_outputs_is_spelt_like_any_switch(command):
    path = write("run.jsonl", RUN)
    assert "PRIVATE" in command("snapshot", path, "--keep-outputs=yes")[1]
    assert command("snapshot", path, "--keep-outputs=maybe")[0] == 2


def source(broken):
    def columns(model):
        return {
            "model": lambda _: model,
            "tier": lambda case: "critical" if case < 2 else "rest",
            "category": lambda case: f"k{case // 10}",
            "name": lambda case: f"name {case}",
            "grade": lambda case: "high" if case == 3 else case,
        }

    return pair(40, broken=broken, **columns("big"))[1] + rows([0] * 40, **columns("small"))


POLICIES = [
    {"must_pass": "tier=critical"},
    {"slice": "tier"},
    {"cluster": "name"},
    {"id": "name"},
    {"checks": [{"slice": "tier=rest"}]},
    {"must_pass": "k0"},
    {"metric": "grade"},
    {},
]


@pytest.mark.parametrize("written_under", [{}, {"variant": "small"}, {"variant": "1"}, POLICIES[0]])
@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("variant", ["big", "2", None])
def test_it_gives_its_source_s_verdict_or_says_what_it_lacks(written_under, policy, variant):
    def outcome(baseline):
        try:
            result = gate.compare(baseline, source(9)[1:], variant=variant, **policy)
        except gate.GateError as error:
            return "lacks" if "is a snapshot that lacks" in str(error) else "error"
        return result.verdict, result.breaches, [(c.cases, c.slices) for c in result.checks]

    snapshot(source(0), **written_under)
    assert outcome("snapshot.jsonl") in (outcome(source(0)), "lacks")
    if written_under == policy:
        assert outcome("snapshot.jsonl") == outcome(source(0))


def test_an_old_snapshot_of_a_plain_file_has_every_known_column_checked():
    header = {"paired-gate-snapshot": 1, "format": "plain", "default_metrics": ["pass"], "rows": 20}
    run = rows([1] * 20, **{"pass": lambda _: 1})
    write("old.jsonl", [header | {"metrics": {"pass": "pass", "score": "score"}}, *run])
    assert gate.compare("old.jsonl", [row | {"score": 0} for row in run]).verdict == "fail"


def test_a_flag_that_must_pass_names_is_matched_or_said_to_be_lacking():
    before = rows(
        [1] * 99, critical=lambda case: case < 2, vital=lambda case: ["no", "yes"][case < 2]
    )
    snapshot(before)
    assert gate.compare("snapshot.jsonl", before[1:], must_pass="critical=true").verdict == "fail"
    with pytest.raises(gate.GateError, match="lacks the field `vital`"):
        gate.compare("snapshot.jsonl", before[1:], must_pass="vital=yes")
    assert gate.compare("snapshot.jsonl", before, metric="vital").verdict == "pass"


def test_an_errored_row_may_hold_anything():
    assert "boom" not in snapshot(
        [*RUN[:2], {"id": "x", "input": "x", "score": "boom", "error": "429"}, *RUN[3:]]
    )


def test_a_run_that_the_action_would_not_store_is_refused(command):
    code, text, errors = command("snapshot", write("run.jsonl", rows([1] * 17 + [None] * 3)))
    assert (code, text, "a score for only 17 of its 20 cases" in errors) == (2, "", True)
    lines = snapshot(rows([1] * 18 + [None] * 2)).splitlines()
    Path("cut.jsonl").write_text("\n".join(lines[:-1]), "utf-8")
    with pytest.raises(gate.GateError, match="did not finish"):
        snapshot("cut.jsonl")
