import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from gate.suite.cases import number_texts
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


def outcome(*sides, **settings):
    try:
        return gate.compare(*sides, **settings).verdict
    except gate.GateError:
        return "error"


@pytest.mark.parametrize("field", ["input", "expected"])
@pytest.mark.parametrize(
    "settings", [{}, {"missing": "ignore", "delta": "-30pp"}, {"must_pass": "c0"}]
)
def test_rewriting_more_cases_never_brings_a_pass_back(field, settings):
    before = rows([1] * 100, **{field: lambda case: f"old {case}"})
    passes = [
        outcome(
            before,
            rows([1] * 100, **{field: lambda c, n=n: f"{'new' if c < n else 'old'} {c}"}),
            **settings,
        )
        == "pass"
        for n in (0, 1, 10, 49, 51, 89, 90, 99, 100)
    ]
    assert passes == sorted(passes, reverse=True)
    assert (passes[0], any(passes[4:])) == (True, False)


def test_a_new_template_pairs_only_once_it_is_accepted():
    sides = [rows([1] * 20, input=lambda case, p=p: f"{p} {case}") for p in "AB"]
    with pytest.raises(gate.GateError, match="`accept-input-change: true`"):
        gate.compare(*sides)
    result = gate.compare(*sides, accept_input_change=True)
    assert (result.verdict, result.checks[0].n, codes(result)) == ("pass", 20, {"inputs-changed"})


def test_another_dataset_is_trusted_where_inputs_confirm_its_cases():
    sides = [rows([1] * 20, input=str, dataset=lambda _, v=v: v) for v in ("v1", "v2")]
    assert (outcome(*sides), codes(gate.compare(*sides))) == ("pass", {"dataset-changed"})


def test_the_wordings_of_a_factor_may_come_in_any_order():
    def run(*wordings):
        return [
            row
            for w in wordings
            for row in rows([1] * 9, wording=lambda _, w=w: w.lower(), input=f"{w} {{}}".format)
        ]

    assert gate.compare(run("a", "b"), run("b", "a"), factor="wording").checks[0].n == 9
    assert outcome(run("a", "b"), run("a", "B"), factor="wording") == "error"


def test_ids_win_unless_inputs_pair_more_cases():
    def paired_by(inputs):
        sides = rows([1] * 6, input="abcdef".__getitem__), rows([1] * 6, input=inputs.__getitem__)
        return gate.compare(*sides).checks[0].reading.paired_by

    assert [paired_by(each) for each in ("abcdef", "abcdeX", "bacdef")] == ["id", "id", "input"]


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


def test_a_harness_s_numbering_is_used_only_when_asked_for():
    sides = [
        [
            {"score": 1, "input": f"{p} {n}", "expected": n % 2, "harness.position": n}
            for n in range(5)
        ]
        for p in "AB"
    ]
    with pytest.raises(gate.GateError, match=r"no case in common.*`id: position`"):
        gate.compare(*sides)
    assert outcome(*sides, id="position") == "error"
    assert gate.compare(*sides, id="position", accept_input_change=True).checks[0].n == 5


@pytest.mark.parametrize("field", ["question", "Query"])
def test_other_questions_under_the_same_row_numbers_prove_nothing(field):
    sides = [rows([1] * 99, **{field: f"{text} {{}}".format}) for text in ("hard", "easy")]
    assert outcome(*sides, delta="-5pp") == "error"
    assert outcome(sides[0], sides[0], id=field) == "pass"


def test_accepted_answers_pair_and_are_neither_lost_nor_doubted():
    before, after = pair(40, expected=str)
    after[:8] = [row | {"expected": "new"} for row in after[:8]]
    result = gate.compare(before, after, accept_judge_change=True)
    assert (result.verdict, result.checks[0].n, codes(result)) == ("pass", 40, {"grading-changed"})


def test_an_empty_input_or_a_case_on_one_side_is_no_edit():
    before, after = pair(40, input=str)
    after[0]["input"] = None
    result = gate.compare(before[:-1], after[:1] + after[2:], accept_input_change=True)
    assert (result.checks[0].cases.changed, codes(result)) == (0, set())
    assert outcome(rows([1] * 40), after) == outcome(after, rows([1] * 40)) == "pass"


def test_ids_win_a_tie_and_a_named_id_is_never_passed_over():
    def sides(inputs):
        return rows([1] * 6, input="abcdef".__getitem__), rows([1] * 6, input=inputs.__getitem__)

    assert gate.compare(*sides("aacdef")).checks[0].reading.paired_by == "id"
    assert gate.compare(*sides("bacdef"), id="id").checks[0].cases.changed == 2
    reused = [*rows([1] * 6, input=str), {"id": "c0", "input": "other", "score": 1}]
    assert (outcome(reused, reused), outcome(reused, reused, id="id")) == ("pass", "error")


def test_a_script_s_repeats_may_differ_in_metadata():
    run = [{"input": n % 9, "score": 1, "metadata": {"seed": n}} for n in range(18)]
    assert gate.compare(run, run).checks[0].runs_per_case == (2, 2)


def test_inputs_that_one_side_shares_are_told_apart_on_both():
    before = [{"input": n, "expected": "a", "score": 1} for n in range(9)]
    after = [*before, {"input": 0, "expected": "b", "score": 0}]
    counts = gate.compare(before, after).checks[0].cases
    assert (counts.paired, counts.added) == (9, 1)


def test_tasks_keep_equal_ids_apart_unless_each_run_has_just_one():
    def run(*tasks):
        return [
            row for task in tasks for row in rows([1] * 9, **{"harness.task": lambda _, t=task: t})
        ]

    assert gate.compare(run("old"), run("renamed")).checks[0].n == 9
    assert gate.compare(run("a"), run("a", "b")).checks[0].cases.added == 9


def test_rows_are_cases_only_where_nothing_marks_repeats():
    assert gate.summary([{"score": n % 2} for n in range(8)]).scores[0].n == 8
    with pytest.raises(gate.GateError, match="cannot be told apart"):
        gate.summary([{"score": 1, "trial": n % 2} for n in range(8)])


def test_inputs_are_no_identity_unless_both_sides_have_them_all():
    whole = [{"input": f"q{n}", "score": 1} for n in range(9)]
    with pytest.raises(gate.GateError, match="row 9: input is empty"):
        gate.compare(whole, [*whole[:8], {"input": "", "score": 1}])
