"""A pass says what it is worth."""

import pytest

import gate
from tests.helpers import codes, pair, rows
from tests.verdict.test_collapse import BROKE, repeated

CAVEATS = {
    "broke-for-good": (repeated(BROKE), {}),
    "suspect-slice": (
        pair(160, 5, 8, slice=lambda case: 0 if case < 8 else case % 4 if case > 20 else 1),
        {},
    ),
    "added-failing": ((rows([1] * 55), rows([1] * 55 + [0] * 3)), {}),
    "score-fell": (pair(60, broken=3), {}),
    "many-lost": ((rows([1] * 100), rows([1] * 95)), {"missing": "ignore"}),
}


@pytest.mark.parametrize("code", CAVEATS)
def test_a_caveat_exits_0_but_is_not_green(code):
    sides, settings = CAVEATS[code]
    result = gate.compare(*sides, **settings)
    assert (result.verdict, result.exit_code, codes(result)) == ("pass", 0, {code})
    assert gate.render(result, "markdown").startswith("### 🟡 Passed, but ")
    for format in ("text", "markdown", "html"):
        report = " ".join(gate.render(result, format, colour=True).split())
        for green in ("within the noise", "Nothing to do", "✅", "1;32m", 'badge pass"'):
            assert green not in report


def test_a_tolerated_drop_and_a_further_check_have_caveats_too():
    assert codes(gate.compare(*pair(1_000, broken=50), delta="-10pp")) == {"score-fell"}
    result = gate.compare(*pair(60, broken=3, other=lambda _: 1), metric=["other", "score"])
    assert gate.render(result).startswith("CAVEAT  Passed, but the score got worse")


@pytest.mark.parametrize(
    "sides",
    [
        pair(61, broken=3),
        repeated(("11111", "00011")),
        (rows([1] * 101), rows([1] * 96)),
        (rows([1] * 10), rows([1] * 9)),
    ],
)
def test_less_than_that_is_green(sides):
    assert gate.compare(*sides, missing="ignore").is_green


def test_no_more_cases_are_asked_for_where_there_is_no_doubt():
    def advised(broken):
        sides = pair(400, broken, broken, slice=lambda case: case < broken or case > 300)
        return gate.compare(*sides).checks[0].slices[0].cases_to_confirm

    assert (advised(10) > 0, advised(11)) == (True, None)


@pytest.mark.parametrize(
    ("sides", "settings", "words"),
    [
        (pair(100, 3, 7), {"judge_counts": "tp=70,fn=30,tn=70,fp=30"}, "`score` fell 10 points"),
        (pair(60, fixed=3), {"lower_is_better": True}, "`score` rose 5 points"),
        (
            pair(570, 10, 10, slice=lambda c: c // 10 if c < 10 else 1 + c % 56),
            {},
            "Slice `0` looks",
        ),
        ((rows([1] * 50) + rows([None] * 50), rows([1] * 50) * 2), {}, "50% of the runs were lost"),
        (
            [rows(each + [1] * 197, slice=lambda c: c < 3) for each in ([1] * 3, [None] * 3)],
            {},
            "compared in slice `True`",
        ),
        (repeated(BROKE), {"max_broken": 5}, "lower `max-broken`"),
    ],
)
def test_a_caveat_says_what_the_report_shows(sides, settings, words):
    result = gate.compare(*sides, **settings)
    assert (result.verdict, result.is_green) == ("pass", False)
    assert words in gate.render(result, "markdown")


def test_a_factor_that_excuses_a_loss_leaves_a_caveat():
    def run(*scores):
        return [
            row for n, s in enumerate(scores) for row in rows([s] * 40, wording=lambda _, n=n: n)
        ]

    result = gate.compare(run(0.9, 0.9, 0.9), run(0.89, 0.89, 0.82), factor="wording")
    assert (result.verdict, codes(result)) == ("pass", {"score-fell"})


def test_a_caveat_is_sized_by_the_range_and_is_said_once():
    sides = pair(160, 5, 8, slice=lambda case: 0 if case < 8 else case % 4 if case > 20 else 1)
    marks = [[row | {"score": 4 * row["score"]} for row in side] for side in sides]
    (note,) = gate.compare(*marks).checks[0].notes
    assert note.text == "Slice `0` looks worse: `score` fell 19% of its range over its 42 cases."
    assert gate.compare(rows([4] * 61), rows([0] * 3 + [4] * 58)).is_green
    assert codes(gate.compare(*pair(12, broken=3), on_collapse="warn")) == {"large-drop"}
    assert gate.compare(*pair(100, 2, 2, slice=lambda case: case < 2)).is_green


def test_cases_that_the_baseline_lost_count_towards_many():
    result = gate.compare(rows([None] * 2 + [1] * 30), rows([1] * 32))
    assert codes(result) == {"many-lost"}
