import json
import os
import re
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import msgspec
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import gate
from gate.model.result import Note
from gate.report.bars import plot_line
from gate.report.document import Bar, Plot
from tests.helpers import DATA, pair, write_pair
from tests.report.examples import EXAMPLES, HOSTILE, every_kind, hostile

EXPECTED = Path(__file__).with_name("expected")


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize(("format", "suffix"), [("text", "txt"), ("markdown", "md")])
def test_whole_reports(name, format, suffix):
    """Set UPDATE_EXPECTED=1 to store them anew, then read the diff."""
    report, stored = gate.render(EXAMPLES[name](), format), EXPECTED / f"{name}.{suffix}"
    if os.environ.get("UPDATE_EXPECTED"):
        stored.write_text(report, "utf-8")
    assert report == stored.read_text("utf-8")


@pytest.mark.parametrize("example", [*EXAMPLES.values(), hostile, every_kind])
def test_the_terminal_fits_80_columns_in_plain_ascii_too(example):
    result = example()
    assert max(map(len, gate.render(result).splitlines())) <= 80
    plain = gate.render(result, ascii=True)
    assert plain.isascii()
    assert max(map(len, plain.splitlines())) <= 80
    assert "\x1b" not in plain


def visible_lines(markdown):
    lines, depth = [], 0
    for line in markdown.splitlines():
        if not depth and line and not line.startswith(("```", "| ---")):
            lines.append(line)
        depth += line.startswith("<details>") - line.startswith("</details>")
    return lines


def test_comments_are_short():
    assert len(visible_lines(gate.render(EXAMPLES["pass"](), "markdown"))) <= 8
    assert len(visible_lines(gate.render(EXAMPLES["many-checks"](), "markdown"))) <= 22


def test_a_comment_stays_under_the_limit_and_counts_what_it_leaves_out():
    def text(_):
        return "😀" * 3_000

    sides = pair(5_000, broken=5_000, input=text, output=text)
    markdown = gate.render(gate.compare(*sides), "markdown")
    assert len(markdown.encode()) < 61_000
    assert f"{5_000 - markdown.count('<br>input'):,} more cases left out" in markdown


class Page(HTMLParser):
    """What GitHub's Markdown makes of a comment."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose, self.in_code, self.row_widths = [], "", False, []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.in_code |= tag == "code"

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self.in_code &= tag != "code"

    def handle_data(self, data):
        self.prose += "" if self.in_code else data


def assert_inert(markdown):
    page = Page(markdown)
    assert not {"a", "img", "script", "del", "em", "h1", "h2"} & set(page.tags)
    assert page.tags.count("details") == page.tags.count("/details")
    assert not re.search(r"@\w|#\d|://", page.prose)
    return page


def test_case_text_cannot_format_link_or_mention():
    markdown = gate.render(hostile(), "markdown")
    page = assert_inert(markdown)
    assert "octocat" not in page.prose
    assert "fail" in page.prose  # the last cell of its row


fragments = st.sampled_from(
    [*"`|\\*_<>[]()!@#~$\n\r &-=1.:a", "```", "<!--", "</details>", "<img src=x>", "http://a.b"]
)


@given(st.lists(fragments, max_size=12).map("".join))
def test_even_a_forged_report_is_inert(text):
    result = EXAMPLES["fail"]()
    case = replace(result.checks[0].changed_cases[0], id=text, input=text)
    check = replace(
        result.checks[0],
        name=text,
        changed_cases=(case,),
        notes=(Note(text, "warning", text, text),),
    )
    forged = replace(
        result,
        verdict="inconclusive",
        checks=(check, check),
        notes=(Note(text, "doubt", text, text),),
    )
    assert assert_inert(gate.render(forged, "markdown")).tags.count("td") == 8


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
def test_no_output_holds_a_workflow_command(format, command):
    sides = pair(9, broken=9, output=lambda _: HOSTILE, model=lambda _: "x" * 50 + " ::error::x")
    output = command(*write_pair(sides), "--format", format)[1]
    assert not re.search(r"(?m)^\s*::|##\[|\x1b", output)
    if format == "json":
        assert (
            "##[set-output"
            in json.loads(output)["checks"][0]["changed_cases"][0]["baseline_output"]
        )


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
def test_case_text_can_be_kept_out(format):
    sides = pair(9, broken=5, input=lambda case: f"PRIVATE {case}", output=lambda _: "PRIVATE")
    for row in sides[0] + sides[1]:
        del row["id"]
    sides[1][-1]["error"] = "PRIVATE"
    assert "PRIVATE" in gate.render(gate.compare(*sides), format)
    assert "PRIVATE" not in gate.render(gate.compare(*sides, case_text=False), format)


@given(st.lists(st.floats(-0.92, 0.92), min_size=3, max_size=3).map(sorted))
def test_a_bar_touches_zero_only_if_its_interval_does(points):
    low, value, high = points
    drawn = plot_line(Plot("", [Bar("", value, (low, high), "")])).split()[1]
    left, right = (bool(side.strip("·")) for side in drawn.split("┃"))
    assert (left, right) == (low <= 0, high >= 0)


def test_a_limit_is_never_rounded_onto_the_delta():
    assert "−1.99 to" in gate.render(gate.compare(*pair(189), delta="-2pp"))


def test_a_schema_1_report_opens_whole():
    stored = (DATA / "report-v1.json").read_bytes()
    assert msgspec.json.decode(stored, type=gate.Result).to_dict() == json.loads(stored)
