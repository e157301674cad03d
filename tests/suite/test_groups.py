import pytest

import gate
from tests.helpers import codes, pair, rows


def test_a_change_cannot_move_cases_out_of_their_cluster():
    before, _ = pair(200, cluster=lambda case: case // 5)
    _, after = pair(200, cluster=lambda case: case)
    assert gate.compare(before, after).checks[0].clusters.count == 40
    assert gate.compare(before, after, cluster="none").checks[0].clusters is None


def test_a_change_cannot_put_unlabelled_cases_in_a_cluster():
    before, _ = pair(200, cluster=lambda case: None if case < 20 else case // 5)
    _, after = pair(200, broken=8, cluster=lambda case: "all" if case < 20 else case // 5)
    assert gate.compare(before, after).verdict == "fail"


@pytest.mark.parametrize(
    "columns",
    [
        ({}, {"cluster": lambda case: case // 10}),
        ({"cluster": lambda case: case // 10}, {}),
        ({"k8s": lambda case: {"cluster": case // 10}},) * 2,
    ],
)
def test_a_one_sided_or_nested_cluster_does_not_count_but_never_helps_a_pass(columns):
    def compare(broken, **settings):
        sides = pair(200, broken=broken, **columns[0])[0], pair(200, broken=broken, **columns[1])[1]
        return gate.compare(*sides, **settings)

    assert (compare(10).verdict, compare(10).checks[0].clusters) == ("fail", None)
    assert compare(0, delta="-30pp").verdict == "pass"
    doubted = compare(0, delta="-5pp")
    assert (doubted.verdict, "cluster-ignored" in codes(doubted)) == ("inconclusive", True)
    assert compare(0, delta="-5pp", cluster="none").verdict == "pass"


@pytest.mark.parametrize("lacking", [{}, {"group": lambda _: ""}])
def test_a_cluster_that_is_asked_for_must_be_on_both_sides(lacking):
    with pytest.raises(gate.GateError, match=r"baseline: .*`group`"):
        gate.compare(rows([1] * 9, **lacking), rows([1] * 9, group=str), cluster="group")


@pytest.mark.parametrize(
    "tags",
    [
        "safety,pii",
        "pii; Safety",
        "pii|SAFETY",
        "pii safety",
        "#safety",
        "['pii', 'safety']",
        ["pii, safety"],
    ],
)
@pytest.mark.parametrize("named", ["safety", "Tags=Safety"])
def test_tags_match_as_people_type_them(tags, named):
    sides = pair(100, broken=1, tags=lambda case: {0: tags, 1: "safety"}.get(case, "unsafety"))
    assert gate.compare(*sides, must_pass=named).breaches[0].cases == ("c0",)


def test_only_tags_are_split_into_slices_and_letter_case_makes_no_new_one():
    sides = pair(8, tags=lambda c: ["a, B", "b"][c % 2], topic=lambda c: ["x, y", "X, y"][c % 2])
    found = gate.compare(*sides, slice=["tags", "topic"]).checks[0].slices
    assert {each.name: each.n for each in found} == {"tags=a": 4, "tags=B": 8, "topic=X, y": 8}


def test_ids_keep_their_letter_case():
    before = [{"id": name, "score": 1} for name in "aAbcde"]
    after = [row | {"score": row["id"] != "A"} for row in before]
    assert gate.compare(before, after, must_pass="a").breaches == ()


def test_unpaired_runs_keep_their_rules():
    run = rows(
        [1] * 200, m=lambda case: {"cluster": case // 20}, tags=lambda case: ["safety"] * (not case)
    )
    assert gate.compare(run, run, unpaired=True, delta="-12pp").verdict == "inconclusive"
    assert gate.compare(run, run, unpaired=True, must_pass="safety").verdict == "pass"
    assert gate.compare(run, run[1:], unpaired=True, must_pass="safety").verdict == "fail"


def test_a_named_cluster_counts_and_unlabelled_cases_join_no_other():
    sides = pair(40, m=lambda case: {"talk": case // 5 if case < 30 else None})
    assert gate.compare(*sides, cluster="talk").checks[0].clusters.count == 6 + 10
    blank = pair(40, cluster=lambda _: "")[0], pair(40, cluster=lambda case: case // 5)[1]
    assert gate.compare(*blank).checks[0].clusters is None


def test_too_many_slices_are_refused_only_if_they_were_asked_for():
    sides = pair(5_001, category=str)
    assert gate.compare(*sides).checks[0].slices == ()
    with pytest.raises(gate.GateError, match="limit of 5,000 slices"):
        gate.compare(*sides, slice="category")


def test_a_bare_name_finds_ids_and_tags_and_a_field_finds_only_its_own():
    sides = pair(
        99,
        broken=3,
        tags=lambda case: {1: "c0", 2: "tier=a"}.get(case),
        tier=lambda case: "ab"[case > 0],
    )
    found = [gate.compare(*sides, must_pass=name).breaches[0].cases for name in ("c0", "tier=a")]
    assert found == [("c0", "c1"), ("c0",)]
