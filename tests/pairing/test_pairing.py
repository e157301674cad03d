import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from gate.pairing.numbering import number_texts
from tests.helpers import codes, pair, rows


@given(st.lists(st.text("ab", max_size=3), min_size=1))
def test_numbering_agrees_with_a_dict(texts):
    order = list(dict.fromkeys(texts))
    numbers, firsts = number_texts(texts)
    assert numbers.tolist() == [order.index(text) for text in texts]
    assert firsts.tolist() == [texts.index(text) for text in order]


def test_texts_that_share_a_hash_stay_apart():
    class Colliding(str):
        def __hash__(self):
            return 1

    assert number_texts(list(map(Colliding, "aba")))[0].tolist() == [0, 1, 0]


row = st.fixed_dictionaries(
    {"id": st.integers(0, 12), "score": st.sampled_from([0, 1, None])},
    optional={
        "error": st.just("429"),
        "skipped": st.just(True),
        "expected": st.sampled_from("xxxy"),
    },
)


@given(st.lists(row, max_size=20), st.lists(row, max_size=20))
def test_every_case_is_counted_once(before, after):
    anchor = [{"id": "anchor", "score": 1}]
    counts = gate.compare(anchor + before, anchor + after).to_dict()["checks"][0]["cases"]
    del counts["lost"], counts["lost_runs"]
    assert sum(counts.values()) == len({each["id"] for each in anchor + before + after})


@pytest.mark.parametrize("field", ["input", "expected"])
def test_a_case_that_changed_under_its_id_is_lost(field):
    before, after = pair(40, **{field: lambda case: f"text {case}"})
    for each in after[:8]:
        each[field] += " but easier"
    result = gate.compare(before, after)
    assert (result.checks[0].n, result.checks[0].cases.changed) == (32, 8)
    assert (result.verdict, codes(result)) == ("inconclusive", {"lost-cases"})


def test_a_new_template_pairs_by_id_and_says_so():
    result = gate.compare(*(rows([1] * 20, input=lambda case, p=p: f"{p} {case}") for p in "AB"))
    assert (result.verdict, result.checks[0].n, codes(result)) == ("pass", 20, {"template-changed"})


def test_new_answers_for_every_case_do_not_pass_unless_accepted():
    sides = [rows([1] * 20, expected=lambda _, answer=answer: answer) for answer in "AB"]
    assert gate.compare(*sides).verdict == "inconclusive"
    assert gate.compare(*sides, accept_judge_change=True).verdict == "pass"


@pytest.mark.parametrize("inserted_at", [0, 15])
def test_row_numbers_that_an_insertion_shifted_are_not_trusted(inserted_at):
    cases = [(f"question {n}", n % 2) for n in range(20)]
    longer = [*cases[:inserted_at], ("new", 1), *cases[inserted_at:]]
    sides = [
        [{"id": i, "input": q, "score": s} for i, (q, s) in enumerate(run)]
        for run in (cases, longer)
    ]
    check = gate.compare(*sides).checks[0]
    assert (check.n, check.fixed, check.broken, check.cases.added) == (20, 0, 0, 1)


def test_positions_are_trusted_only_where_the_answers_confirm_them():
    def run(template, answers):
        fields = (
            {"input": f"{template} {n}", "expected": answer, "harness.position": n}
            for n, answer in enumerate(answers)
        )
        return [{"score": 1} | each for each in fields]

    assert gate.compare(run("A", "xyxxy"), run("B", "xyxxy")).checks[0].n == 5
    with pytest.raises(gate.GateError, match="no case in common"):
        gate.compare(run("A", "xyxxy"), run("B", "yxxxy"))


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


def test_the_pass_flag_is_the_default_metric_and_several_others_must_be_chosen():
    assert gate.compare(*pair(9, passed=lambda _: True)).checks[0].metric == "passed"
    run = [{"id": 1, "bleu": 0.2, "toxicity": 0.1}]
    with pytest.raises(gate.GateError, match="`bleu`, `toxicity`"):
        gate.compare(run, run)


def test_a_change_cannot_move_cases_out_of_their_cluster():
    before, _ = pair(200, cluster=lambda case: case // 5)
    _, after = pair(200, cluster=lambda case: case)
    assert gate.compare(before, after).checks[0].clusters.count == 40
    assert gate.compare(before, after, cluster="none").checks[0].clusters is None
