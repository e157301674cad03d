"""What every format says of the cases, and of the numbers around them."""

import json
import re

import pytest

import gate
from gate.report.axes import Axis
from gate.text import apart, figure
from gate.verdict import listing
from tests.helpers import HARNESSES, pair, rows
from tests.report.examples import EDITS, REASONING, every_kind


def test_a_move_is_called_what_it_was():
    comment = gate.render(every_kind(), "markdown")
    assert "`flag` broken every time" in comment
    assert "`fell` broke for good, passed 4 of 5 → 0 of 5" in comment
    assert "`timeouts` broken, passed 5 of 5 → 0 of 1 (4 lost)" in comment
    assert "`wobbles` flaky, passed 4 of 5 → 3 of 5" in comment


def test_the_comment_gives_causes():
    comment = gate.render(every_kind(), "markdown")
    assert re.search("was `….*Answer: 42`<br>now `….*Answer: 41`<br>why `It contradicts", comment)
    assert "error `timed out after 30 s`" in comment
    assert "now `Wrong again.`" in comment  # it failed before too, but it must pass
    assert comment.count("Scored as worst") == 1


def test_json_holds_whole_text():
    cases = json.loads(gate.render(every_kind(), "json"))["checks"][2]["changed_cases"]
    outputs = {case["id"]: (case["baseline_output"], case["candidate_output"]) for case in cases}
    assert EDITS.items() <= outputs.items()


def test_where_a_report_would_be_too_large_each_text_keeps_what_differs(monkeypatch):
    monkeypatch.setattr(listing, "_ALL_TEXT", 50_000)
    sides = pair(10, broken=10)
    for side, answer in zip(sides, ("YES", "NO"), strict=True):
        for row in side:
            row["output"] = f"{REASONING}{answer} {REASONING}"
    for case in gate.compare(*sides).checks[0].changed_cases:
        assert len(case.candidate_output) <= 2_500
        assert ("YES" in case.baseline_output, "NO" in case.candidate_output) == (True, True)


def test_a_must_pass_case_shows_the_runs_that_it_failed():
    sides = pair(20, toxic=lambda _: 0)
    sides[1][0]["toxic"] = 1
    checks = [{"metric": "score"}, {"metric": "toxic", "lower-is-better": True}]
    (case,) = gate.compare(*sides, checks=checks, must_pass=["c0"]).breaches[0].listed
    assert (case.details.baseline_runs, case.details.candidate_runs) == ((1,), (0,))


def test_a_must_pass_case_that_was_edited_is_not_said_to_have_failed():
    sides = pair(20, expected=str)
    sides[1][0]["expected"] = "other"
    assert "must pass, and was edited: c0" in gate.render(gate.compare(*sides, must_pass=["c0"]))


def test_a_missed_floor_leads_to_the_cases_that_fall_short():
    run = rows([0, 0] + [1] * 18)
    assert "short of the floor: c1" in gate.render(result := gate.compare(run, run, floor=0.95))
    assert [case.id for case in result.checks[0].unmoved_cases] == ["c0", "c1"]
    assert not gate.compare(run, run, floor=0.9).checks[0].unmoved_cases


def test_every_error_of_a_case_that_did_not_move_is_listed():
    run = rows([1] * 20)
    errors = [{"id": "c0", "error": each} for each in ("timeout", "refused", "timeout")]
    (case,) = gate.compare(run, run + errors).checks[0].unmoved_cases
    assert (case.reason, case.details.error) == ("lost-runs", "timeout\nrefused")


def test_unpaired_runs_list_their_lost_cases():
    before, after = pair(20)
    after[3] = {"id": "c3", "error": "timeout"}
    report = gate.render(gate.compare(before, after, unpaired=True))
    assert re.search(r"1 case could not be compared\n.*: c3\n +error timeout", report)


@pytest.mark.parametrize(
    ("folder", "error"),
    [
        ("deepeval/pytest_cli_latest", "grader timed out"),
        ("pydantic_evals/named_cases", "judge reply was not JSON"),
    ],
)
def test_a_judge_s_own_error_is_shown(folder, error):
    sides = (HARNESSES / folder / f"{side}.json" for side in ("baseline", "candidate"))
    assert error in gate.render(gate.compare(*sides), "markdown")


def test_cases_that_broke_for_good_come_first():
    cases = every_kind().checks[2].changed_cases
    assert [case.id for case in cases[8:11]] == ["fell", "timeouts", "wobbles"]


def test_long_ids_are_cut_apart_in_the_terminal():
    sides = pair(9, broken=5)
    for row in sides[0] + sides[1]:
        row["id"] = f"{'suite/' * 12}{row['id']}{'/variant' * 12}"
    assert len(set(re.findall("broken: .*", gate.render(gate.compare(*sides))))) == 5


def test_every_breach_is_explained_or_counted():
    names = [f"m{index}" for index in range(30)]
    sides = pair(20, **dict.fromkeys(names, lambda case: case % 2))
    result = gate.compare(*sides, checks=[{"metric": name, "floor": 0.9} for name in names])
    assert gate.render(result, "html").count("under its floor") == 30
    for format in ("text", "markdown"):
        report = " ".join(gate.render(result, format).split())
        left_out = re.search(r"(\d+) more warnings left out", report)
        assert report.count("under its floor") + int(left_out[1] if left_out else 0) == 30


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_worst_first_goes_by_the_change_in_the_metric_s_direction(lower_is_better):
    changes = {"up": 3, "down": -2, "level": 0}
    sides = [
        [
            {"id": f"{name}{case}", "slice": name, "x": 10 + case % 4 + side * (change + case % 2)}
            for name, change in changes.items()
            for case in range(6 if change else 60)
        ]
        for side in (0, 1)
    ]
    result = gate.compare(*sides, metric="x", lower_is_better=lower_is_better)
    order = [part.name for part in result.checks[0].slices]
    assert order == ["down", "level", "up"][:: -1 if lower_is_better else 1]


@pytest.mark.parametrize(
    ("value", "text"),
    [(15_760.4, "15,760"), (0.000_012_34, "0.0000123"), (-2.5, "−2.5"), (1e9, "1,000,000,000")],
)
def test_numbers_are_written_as_people_write_them(value, text):
    assert figure(value) == text


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_no_report_has_an_exponent(format):
    tokens = {"tokens": lambda case: 15_760 + 900 * (case % 7)}
    before, after = rows([1] * 40, **tokens), rows([1] * 40, **tokens)
    for case, row in enumerate(after):
        row["tokens"] += 20_000 + case
    settings = {"metric": "tokens", "lower_is_better": True}
    for result in (
        gate.compare(before, after, floor=20_000, delta=-15_000, **settings),
        gate.summary(before, **settings),
        gate.noise(before, after, **settings),
        gate.plan(before, after, **settings),
    ):
        assert not re.search(r"\de[+-]\d\d\b", gate.render(result, format))


def test_long_names_are_cut_apart():
    stem = "customer support / billing / refunds / european union / "
    names = [f"{stem}{country} / long form" for country in ("france", "germany", "greece")]
    assert len({name[:39] for name in apart(names)}) == 3
    sides = pair(60, broken=9, slice=lambda case: names[case % 3])
    for format in ("text", "markdown"):
        report = gate.render(gate.compare(*sides), format)
        assert all(country in report for country in ("france", "germany", "greece"))


def test_every_command_s_page_has_a_plot_with_numbers():
    sides = pair(60, 4, 5)
    for result in (
        *(command(*sides) for command in (gate.compare, gate.noise, gate.plan, gate.rank)),
        gate.summary(sides[0]),
    ):
        ticks = re.findall(r'<span style="left: [\d.]+%">([^<]+)', gate.render(result, "html"))
        assert len(ticks) >= 3
        assert all(re.search(r"\d", tick) for tick in ticks)


def test_an_axis_of_points_ends_at_100():
    ticks = Axis.of_changes([-1.0, 0.2], is_rate=True).ticks
    assert [tick.label for tick in ticks] == ["−100", "−50", "0", "+50", "+100"]


def test_a_plan_labels_advisory_checks():
    sides = pair(60, 4, 5, tone=lambda case: case % 2)
    plan = gate.plan(*sides, checks=[{"metric": "score"}, {"metric": "tone", "advisory": True}])
    assert gate.render(plan).count("advisory") == 1
