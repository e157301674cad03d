"""JUnit reports, in the shapes that each runner writes them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gate
from gate.model.run import RETRIES
from gate.readers import load_run
from gate.readers.attempts import Attempt, case_names, run_of_attempts
from tests.helpers import codes

FAILURE = '<failure message="no"/>'
PYTEST = '<testsuites name="pytest tests"><testsuite name="evals">{}</testsuite></testsuites>'


def case(name, inside="", attributes="", **properties):
    recorded = "".join(f'<property name="{k}" value="{v}"/>' for k, v in properties.items())
    inside += f"<properties>{recorded}</properties>" * bool(recorded)
    return f'<testcase classname="t" name="{name}" {attributes}>{inside}</testcase>'


def suite(name, *members):
    return f'<testsuite name="{name}">{"".join(members)}</testsuite>'


def report(members, name="r.xml", around="<testsuites>{}</testsuites>"):
    Path(name).write_text(around.format("".join(members)))
    return name


def outcomes(path):
    run = load_run(path)
    errors, skips = (run.fields.get(name, [None] * run.size) for name in ("error", "skipped"))
    return [
        "error" if error else "skipped" if skipped else "passed" if passed else "failure"
        for error, skipped, passed in zip(errors, skips, run.scores["pass"], strict=True)
    ]


def test_tests_count_at_any_depth():
    path = report([case("a", FAILURE), suite("s", case("b"), suite("u", case("c"))), case("d")])
    run = load_run(path)
    assert dict(zip(run.fields["id"], run.scores["pass"], strict=True)) == {
        "t::a": False,
        "t::b": True,
        "t::c": True,
        "t::d": True,
    }


def test_a_suite_tells_apart_only_the_tests_that_share_a_name():
    path = report([suite("en", case("hi"), case("bye")), suite("fr", suite("ca", case("hi")))])
    assert load_run(path).fields["id"] == ["en > t::hi", "t::bye", "fr > ca > t::hi"]


@pytest.mark.parametrize(
    ("attributes", "inside", "outcome"),
    [
        ('status="run" result="completed"', "", "passed"),
        ('status="run" result="completed"', FAILURE, "failure"),
        ('status="notrun" result="suppressed"', "", "skipped"),
        ('status="run" result="skipped"', "", "skipped"),
        ('status="run" result="blue"', "", "passed"),
        ('status="disabled"', "", "skipped"),
        ('status="NOT_RUN"', "", "skipped"),
        ('status="FAILED"', "", "failure"),
        ('status="error"', "", "error"),
        ('status="panicked"', FAILURE, "failure"),
        ("", '<skipped type="todo"/>' + FAILURE, "skipped"),
        ("", '<failure type="cancelledByParent"/>', "error"),
        ("", '<failure type="hookFailed"/>', "error"),
        ("", '<failure type="testTimeoutFailure"/>', "failure"),
    ],
)
def test_a_test_s_outcome(attributes, inside, outcome):
    assert outcomes(report([case("a", inside, attributes)])) == [outcome]


def test_an_unknown_status_is_no_pass():
    with pytest.raises(gate.GateError, match="`t::a` has the unknown status `amber`"):
        gate.summary(report([case("a", attributes='status="amber"')]))


@pytest.mark.parametrize("sign", ['<error message="boom"/>', case("", FAILURE)])
def test_a_failure_outside_the_tests_never_passes(sign):
    assert (
        load_run(report([suite("s", case("a"), sign)])).unfinished == "it failed outside its tests"
    )


def test_a_parent_s_failure_that_node_leaves_out_never_passes():
    parents = [suite(f"p{n}", case(f"c{n}")) for n in range(30)]
    before = report([*parents, "<!-- fail 0 -->"], "old.xml")
    result = gate.compare(before, report([*parents, "<!-- fail 20 -->"]))
    assert (result.verdict, codes(result)) == ("inconclusive", {"hidden-failures"})
    assert not load_run(report([suite("p", case("c", FAILURE)), "<!-- fail 2 -->"])).notes


def test_a_low_count_does_not_make_jest_s_tests_reruns():
    around = '<testsuites name="jest tests"><testsuite tests="2">{}</testsuite></testsuites>'
    path = report([case("todo"), case("same", FAILURE), case("same")], around=around)
    assert outcomes(path) == ["passed", "failure", "passed"]


@pytest.mark.parametrize(
    "around", [PYTEST, '<testsuites><testsuite name="old" tests="3">{}</testsuite></testsuites>']
)
def test_pytest_s_reruns_are_counted(around):
    tests = [
        case("a"),
        *[case("b")] * 2,
        *[case("c")] * 2,
        case("c", FAILURE),
        case("c", "<error/>"),
    ]
    path = report(tests, around=around)
    assert outcomes(path) == ["passed", "passed", "failure"]
    assert list(load_run(path).scores[RETRIES]) == [0, 1, 2]


def test_surefire_s_reruns_are_counted():
    path = report(
        [case("a", "<flakyFailure/><flakyError/>"), case("b", FAILURE + "<rerunFailure/>")]
    )
    assert outcomes(path) == ["passed", "failure"]
    assert list(load_run(path).scores[RETRIES]) == [2, 1]


def test_position_pairs_first_attempts_when_only_one_side_repeats_a_name():
    before = report([suite("s", *(case(n) for n in range(20)))], "old.xml")
    after = report([suite("s", *(case(n, FAILURE) + case(n) for n in range(20)))])
    with pytest.raises(gate.GateError, match="`position`"):
        gate.compare(before, after)
    assert gate.compare(before, after, id="position").checks[0].broken == 20


def grid(**recorded):
    tests = [
        case(f"g[{x}-{k}-3]", **{name: text.format(x=x, k=k) for name, text in recorded.items()})
        for x in "ab"
        for k in (1, 2, 3)
    ]
    return report(tests, around=PYTEST)


@pytest.mark.parametrize("name", ["id", "case_id", "input", "expected"])
def test_what_tests_record_tells_parameters_from_repeats(name):
    assert len(set(load_run(grid(**{name: "{x}{k}"})).fields["id"])) == 6
    repeats = load_run(grid(**{name: "{x}"}))
    assert (set(repeats.fields["id"]), repeats.notes) == ({"t::g[a]", "t::g[b]"}, ())


def test_unconfirmed_repeats_are_stated_and_can_be_undone():
    path = grid()
    result = gate.compare(path, path)
    assert result.checks[0].n == 2
    assert "read-as-repeats" in codes(result)
    assert gate.compare(path, path, id="position").checks[0].n == 6


def test_padded_numbers_are_no_repeats():
    months = [f"t[{month:02}-12]" for month in range(1, 13)]
    assert case_names(months) == months


@given(st.lists(st.text("ab1-[]", min_size=1), unique=True), st.integers(2, 4), st.data())
def test_a_repeated_case_has_one_name_in_any_subset(parameters, count, data):
    chosen = [each for each in parameters if data.draw(st.booleans())]
    names = [f"t[{each}-{k + 1}-{count}]" for each in chosen for k in range(count)]
    run = run_of_attempts([Attempt(name, "passed") for name in names], "recheck", None)
    expected = [f"t[{each}]" for each in chosen for _ in range(count)]
    assert list(run.fields.get("id", [])) == case_names(names) == expected


@pytest.mark.parametrize("ending", ["<skipped/>", "<error/>"])
def test_a_test_that_never_recorded_its_id_is_lost(ending):
    tests = [case(f"t[{n}]", case_id=f"q{n}", topic=n % 2) for n in range(20)]
    before = report(tests, "old.xml", PYTEST)
    after = report([*tests[1:], case("t[0]", ending)], around=PYTEST)
    check = gate.compare(before, after, id="case_id").checks[0]
    assert (check.n, check.cases.lost) == (19, 1)
    assert load_run(after).fields["property.topic"][-1] is None


def test_a_lost_repeat_takes_its_case_s_id():
    path = report([case("t[a-1-2]", "<error/>"), case("t[a-2-2]", case_id="q")], around=PYTEST)
    assert load_run(path).fields["property.case_id"] == ["q", "q"]


def test_a_test_that_ran_must_record_its_id():
    path = report([case("a", case_id="q"), case("b", FAILURE), case("c", "<skipped/>")])
    with pytest.raises(gate.GateError, match="result 2: case_id is empty"):
        gate.compare(path, path, id="case_id")


def retried(name, attempts):
    """Write pytest's report of 40 tests, of which half pass only at the last of their attempts."""
    tests = [case(f"t[{n}]", score=1) * (attempts if n % 2 else 1) for n in range(40)]
    return report(tests, name, PYTEST)


@pytest.mark.parametrize(
    ("before", "after", "moved"),
    [(1, 2, (0, 20)), (2, 4, (0, 20)), (2, 1, (20, 0)), (3, 3, (0, 0))],
)
def test_retries_count_only_as_far_as_both_sides_have_them(before, after, moved):
    result = gate.compare(retried("old.xml", before), retried("new.xml", after))
    assert (result.checks[0].fixed, result.checks[0].broken) == moved
    assert ("retries-differ" in codes(result)) == (before != after)


def test_a_score_from_a_retry_on_one_side_is_lost():
    result = gate.compare(retried("old.xml", 1), retried("new.xml", 2), metric="score")
    assert result.checks[0].cases.lost == 20


def test_a_snapshot_remembers_its_retries(command):
    assert command("snapshot", retried("old.xml", 1), "--output", "old.jsonl")[0] == 0
    assert gate.compare("old.jsonl", retried("new.xml", 2)).checks[0].broken == 20


def test_a_new_suite_that_reuses_names_renames_no_test():
    def report(name, *suites):
        tests = "".join(f'<testcase classname="test" name="case {n}"/>' for n in range(9))
        body = "".join(f'<testsuite name="{each}">{tests}</testsuite>' for each in suites)
        Path(name).write_text(f"<testsuites>{body}</testsuites>", "utf-8")
        return name

    gate.snapshot(report("old.xml", "billing"), "old.jsonl")
    for baseline in ("old.xml", "old.jsonl"):
        cases = gate.compare(baseline, report("new.xml", "refunds", "billing")).checks[0].cases
        assert (cases.paired, cases.added, cases.removed) == (9, 9, 0)
