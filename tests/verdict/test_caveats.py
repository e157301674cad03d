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
    assert gate.render(result).startswith("CAVEAT  Passed, but the score fell")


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
