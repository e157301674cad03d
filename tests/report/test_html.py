"""The HTML report, in real Chromium."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

import gate
from gate.report.html import differences
from tests.helpers import pair, tool
from tests.report.examples import EXAMPLES, hostile, with_text

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@contextmanager
def opened(browser, result, **options):
    path = Path("report.html").absolute()
    path.write_text(gate.render(result, "html"), "utf-8")
    page, surprises = browser.new_page(**options), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: surprises.append(what))
    page.on(
        "request", lambda request: request.url == path.as_uri() or surprises.append(request.url)
    )
    page.goto(path.as_uri())
    yield page
    page.close()
    assert surprises == []


def test_filtering_by_keyboard(browser):
    with opened(browser, EXAMPLES["fail"]()) as page:
        page.focus("summary")
        page.keyboard.press("Tab")
        page.keyboard.type("ORDER 3")
        assert page.locator(".batch tbody tr:visible").count() == 1
        page.fill("input", "")
        page.select_option("select", "fixed")
        assert page.inner_text("output") == "1 of 10 cases"
        assert page.locator("tr.fixed ins").all_inner_texts() == ["refunds"]


def test_ten_thousand_cases_can_be_searched(browser):
    with opened(browser, gate.compare(*with_text(pair(10_000, 5_000, 5_000)))) as page:
        page.fill("input", "order 9999?")
        assert page.inner_text("output") == "1 of 10000 cases"


def test_hostile_text_stays_text(browser):
    with opened(browser, hostile()) as page:
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert "<script>alert(1)</script>" in page.text_content(".now")


def test_without_scripts_on_a_dark_phone(browser):
    phone = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}
    with opened(browser, EXAMPLES["fail"](), java_script_enabled=False, **phone) as page:
        assert page.locator(".batch tbody tr:not([hidden])").count() == 10
        assert not page.is_visible(".filters")
    with opened(browser, EXAMPLES["many-checks"](), **phone) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert (
            page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
        )


@given(st.text("ab \n", max_size=40), st.text("ab \n", max_size=40))
def test_marking_differences_loses_no_text(text, other):
    assert "".join(differences(text, other)) == text
