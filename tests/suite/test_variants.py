import pytest

import gate
from tests.helpers import rows


def variants(field, **scores):
    return [
        row
        for name, score in scores.items()
        for row in rows([score] * 20, **{field: lambda _, name=name: name})
    ]


def test_variants_in_one_file():
    run = [
        each
        for name, score in (("old", 1), ("new", 0), ("newer", 1))
        for each in rows([score] * 9, variant=lambda _, name=name: name)
    ]
    assert gate.compare(run[:18]).verdict == "fail"
    with pytest.raises(gate.GateError, match=r"holds 3 variants: 1\. `old`, 2\. `new`.*--variant"):
        gate.compare(run)
    assert gate.compare(run, variant=["old", "3"]).verdict == "pass"
    with pytest.raises(gate.GateError, match="holds 3 variants"):
        gate.compare(run, run)
    assert gate.compare(run, run, variant=["old", "new"]).verdict == "fail"


@pytest.mark.parametrize(
    "names",
    [
        ("candidate", "baseline"),
        ("mine", "Baseline"),
        ("new", "old"),
        ("pr", "master"),
        ("x", "baselineV1"),
        ("baseline-v2", "baseline"),
    ],
)
def test_a_variant_named_as_the_baseline_is_the_baseline(names):
    run = variants("variant", **dict(zip(names, (0, 1), strict=True)))
    assert gate.compare(run).verdict == "fail"
    assert gate.compare(run, variant=names).verdict == "pass"


@pytest.mark.parametrize("field", ["variant", "model", "prompt", "version"])
def test_variants_are_never_averaged_as_repeats(field):
    sides = variants(field, big=1, small=0), variants(field, big=0, small=1)
    with pytest.raises(gate.GateError, match="holds 2 variants"):
        gate.compare(*sides)
    assert gate.compare(*sides, variant="big").verdict == "fail"
    with pytest.raises(gate.GateError, match="`nosuch` matches 0"):
        gate.compare(*sides, variant="nosuch")


def test_a_run_column_or_a_model_for_each_case_is_no_variant():
    repeats, routed = variants("run", a=1, b=1), rows([1] * 20, model=lambda case: case % 2)
    assert gate.compare(repeats, repeats).checks[0].runs_per_case == (2, 2)
    assert gate.compare(routed, routed).checks[0].n == 20


def test_one_file_cannot_hide_models_inside_its_variants():
    run = [row | {"variant": v} for v in "ab" for row in variants("model", big=1, small=0)]
    with pytest.raises(gate.GateError, match="--factor model"):
        gate.compare(run)


def test_a_variant_that_matches_nothing_is_an_error():
    run = variants("model", big=1)
    assert gate.compare(run, run, variant="big").verdict == "pass"
    assert gate.compare(run, variants("model", small=1, big=0), variant="2").verdict == "fail"
    for wanted in ("nosuch", "2"):
        with pytest.raises(gate.GateError, match=f"`{wanted}` does not name it"):
            gate.compare(run, run, variant=wanted)


def test_a_file_of_another_variant_does_not_stand_in():
    both = variants("model", gpt=1, claude=1)
    for wanted in ("claude", ["gpt", "nosuch"]):
        with pytest.raises(gate.GateError, match="candidate: holds only one variant"):
            gate.compare(both, variants("model", gpt=1), variant=wanted)
    assert gate.compare(both, rows([1] * 20), variant="claude").verdict == "pass"


def test_versions_that_count_down_must_be_put_in_order():
    with pytest.raises(gate.GateError, match="baseline first"):
        gate.compare(variants("variant", v10=0, v9=1))
    assert gate.compare(variants("variant", v9=1, v10=0)).verdict == "fail"


def test_variants_are_found_by_a_named_id_or_by_input_and_need_not_share_cases():
    for key in ("name", "input"):
        run = [
            {key: row["id"], "model": row["model"], "score": row["score"]}
            for row in variants("model", a=1, b=0)
        ]
        with pytest.raises(gate.GateError, match="holds 2 variants"):
            gate.compare(run, run, id="name" if key == "name" else None)
    apart = rows([1] * 20 + [0] * 20, model=lambda case: "ab"[case // 20])
    result = gate.compare(apart, unpaired=True)
    assert (result.verdict, result.baseline.model, result.candidates[0].model) == ("fail", "a", "b")
    assert gate.compare(apart, apart, variant="b").checks[0].candidate.mean == 0
    with pytest.raises(gate.GateError, match="holds 2 variants"):
        gate.summary(rows([1, 0], variant=str))


def test_a_prompt_for_each_case_does_not_hide_the_run_column():
    run = [row | {"prompt": f"{row['run']} {row['id']}"} for row in variants("run", a=1, b=0)]
    assert gate.compare(run).verdict == "fail"
    with pytest.raises(gate.GateError, match="baseline first"):
        gate.compare(run, variant="a")


def test_only_a_short_name_says_which_is_the_change():
    assert gate.compare(variants("variant", new=0, other=1)).verdict == "fail"
    assert (
        gate.compare(
            variants("variant", **{"Answer the new ticket in brief": 1, "other": 0})
        ).verdict
        == "fail"
    )
