"""The HTML report, used as a reviewer would use it, in real browsers."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

import gate
from tests.helpers import pair, rows, tool
from tests.report.examples import EDITS, EXAMPLES, every_kind, hostile, with_text

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PHONE = {"viewport": {"width": 390, "height": 700}, "color_scheme": "dark"}
FOCUS_IS_IN_VIEW = """(() => {
  const {top} = document.activeElement.getBoundingClientRect();
  const under = document.querySelector(".filters").getBoundingClientRect().bottom;
  return top >= under - 1 && top < innerHeight;
})()"""
every_kind = cache(every_kind)


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


def saved(result):
    path = Path("report.html").absolute()
    path.write_text(gate.render(result, "html"), "utf-8")
    return path.as_uri()


@contextmanager
def opened(browser, result, address="", **options):
    url, page, surprises = saved(result), browser.new_page(**options), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: surprises.append(what))
    page.on("request", lambda request: request.url == url or surprises.append(request.url))
    page.goto(url + address)
    yield page
    page.close()
    assert surprises == []


def listed(page):
    return page.locator(".list h3").all_inner_texts()


def test_the_blockers_lead_and_each_links_to_its_cases(browser):
    with opened(browser, every_kind()) as page:
        assert "2 of 3 checks blocked" in page.inner_text("h1")
        checks = page.locator("table").first.locator("tbody tr")
        assert [each.get_attribute("class") for each in checks.all()] == [
            *("is-fail", "is-inconclusive", "is-advisory")
        ]
        assert "delta −3 points" in checks.nth(0).inner_text()
        assert "floor 50%" in checks.nth(1).inner_text()
        checks.first.locator("a").click()
        assert page.input_value("[name=check]") == "accuracy"
        assert page.evaluate(FOCUS_IS_IN_VIEW)
        assert "answer-last" in listed(page)
        assert "steady-0" not in listed(page)  # only its latency moved


def test_filters_live_in_the_address(browser):
    with opened(browser, every_kind()) as page:
        page.locator("table").get_by_text("refunds").first.click()
        assert listed(page) == sorted(EDITS)
        page.locator("[name=q]").press_sequentially("ORDER cover")
        assert listed(page) == ["negation"]
        assert set(page.locator("mark").all_inner_texts()) == {"order", "cover"}
        shared = page.url
        page.go_back()
        assert (listed(page), page.input_value("[name=q]")) == (sorted(EDITS), "")
        page.goto("about:blank")
        page.goto(shared)
        assert listed(page) == ["negation"]
        page.click(".clear")
        page.select_option("[name=tag]", "tier-1")
        assert listed(page) == sorted(EDITS)


def test_each_kind_of_case_can_be_asked_for(browser):
    expected = {
        "broke for good": sorted([*EDITS, "fell"]),
        "flaky": ["wobbles"],
        "fixed": ["mended"],
        "errored": [*sorted(f"lost-{index}" for index in range(30)), "timeouts"],
        "removed": ["gone"],
        "added": ["new"],
        "changed": ["edited"],
    }
    with opened(browser, every_kind(), "#check=accuracy") as page:
        for kind, cases in expected.items():
            page.select_option("[name=kind]", kind)
            assert sorted(listed(page)) == cases, kind
        page.select_option("[name=kind]", "errored")
        assert page.locator(".case", has_text="timed out after 30 s").count() == 31
        page.select_option("[name=kind]", "must-pass")
        assert listed(page) == ["vital"]
        assert "Wrong again." in page.inner_text(".case")
        assert page.locator(".finding.must-pass .runs .fail").count() == 10


def test_a_case_shows_all_that_is_known_of_it(browser):
    with opened(browser, every_kind(), "#case=negation&check=accuracy") as page:
        assert page.locator(".case h4").all_inner_texts() == [
            *("Input", "Expected", "Baseline output", "Candidate output", "The judge's reason")
        ]
        assert page.locator(".runs span").all_inner_texts() == ["pass"] * 5 + ["fail"] * 5
        assert page.locator("header > a").all_inner_texts() == ["refunds", "#tier-1", "trace"]
        assert page.get_attribute("a[target]", "href") == "https://traces.invalid/1"


def test_cases_whose_inputs_start_alike_are_told_apart(browser):
    sides = pair(12, broken=12, input=lambda case: f"{'You are helpful. ' * 9}Question {case}")
    for row in sides[0] + sides[1]:
        del row["id"]
    result = gate.compare(*sides)
    with opened(browser, result) as page:
        assert len(set(listed(page))) == 12
    assert len({e for e in gate.render(result).splitlines() if "broken: " in e}) == 5


def test_each_check_shows_the_run_that_failed_it(browser):
    fine = rows([1] * 9, safe=lambda _: 1, output=lambda _: "right")
    first, second = ([dict(row) for row in fine] for _ in range(2))
    first[0] |= {"score": 0, "output": "wrong"}
    second[0] |= {"safe": 0, "output": "rude"}
    result = gate.compare(fine * 2, first + second, metric=["score", "safe"])
    for address, outputs in (("", {"wrong", "rude"}), ("#check=safe", {"rude"})):
        with opened(browser, result, address) as page:
            assert set(page.locator("ins").all_text_contents()) == outputs


def test_a_change_that_takes_no_room_can_be_seen(browser):
    sides = pair(9, broken=3, output=lambda _: "4\n2")
    for row, output in zip(sides[1], ("4\n2\n", "4\n2\u200b", "4\r\n2"), strict=False):
        row["output"] = output
    result = gate.compare(*sides)
    assert "differ only in spaces or line breaks" in gate.render(result)
    with opened(browser, result) as page:
        marks = page.locator("ins").all()
        signs = [each.get_attribute("data-sign") or each.text_content() for each in marks]
        assert signs == ["↵", "U+200B", "\\r"]


def test_a_case_shows_its_history_and_its_rechecks(browser):
    main = rows([1] * 20)
    result = gate.compare(
        main,
        rows([0] + [1] * 19),
        history=[main] * 3,
        recheck=lambda ids: [{"id": each, "score": 0} for each in ids],
    )
    with opened(browser, result) as page:
        assert "passed main's last 4 runs" in page.inner_text(".record")
        assert page.locator(".runs", has_text="Main").locator(".pass").count() == 4
        assert page.locator(".runs", has_text="Rechecks").locator(".fail").count() > 0


def test_long_text_is_folded_around_what_differs_and_what_is_searched_for(browser):
    with opened(browser, every_kind(), "#case=answer-last") as page:
        now = page.locator(".pair section .text").last
        assert len(now.inner_text()) < 500
        assert page.locator("del, ins").all_inner_texts() == ["42", "41"]
        page.locator(".fold").first.click()
        assert now.inner_text() == EDITS["answer-last"][1]
    sides = pair(9, broken=1, output=lambda _: "hay " * 500 + "needle " + "hay " * 500)
    with opened(browser, gate.compare(*sides), "#q=needle") as page:
        assert (page.inner_text("mark"), page.locator(".fold").count()) == ("needle", 2)


def test_indentation_empty_answers_and_direction_are_kept(browser):
    with opened(browser, every_kind(), "#slice=refunds") as page:
        shown = {
            name: page.locator(".case", has_text=f"About {name}?").locator(".pair .text")
            for name in EDITS
        }
        assert tuple(shown["indent"].all_inner_texts()) == EDITS["indent"]
        assert shown["empty"].last.inner_text() == "empty"
        assert shown["arabic"].last.evaluate("text => getComputedStyle(text).direction") == "rtl"


@pytest.mark.parametrize("options", [{}, PHONE])
def test_the_keyboard_lands_in_view(browser, options):
    with opened(browser, every_kind(), **options) as page:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")  # the link to the cases
        for key in ("j", "j", "End", "k", "Shift+Tab", "Shift+Tab", "Shift+Tab", *["Tab"] * 7):
            page.keyboard.press(key)
            assert page.evaluate(FOCUS_IS_IN_VIEW), key
        assert page.locator(".filters").bounding_box()["y"] == 0
        page.focus(".more")
        page.keyboard.press("Enter")
        assert len(listed(page)) == 100
        assert page.evaluate(FOCUS_IS_IN_VIEW)


def test_ten_thousand_cases_can_be_searched(browser):
    with opened(browser, gate.compare(*with_text(pair(10_000, 5_000, 5_000)))) as page:
        page.fill("input", "order 9999?")
        assert page.inner_text("output") == "1 of 10,000 cases"


def test_hostile_text_stays_text(browser):
    with opened(browser, hostile()) as page:
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
        assert "<script>alert(1)</script>" in page.text_content(".pair .text")
        assert not {"\x1b", "\u202e"} & set(page.text_content("html"))


def test_only_a_web_address_becomes_a_link():
    sides = pair(9, broken=5, trace_url=lambda _: "javascript:alert(1)")
    assert "javascript:alert" not in gate.render(gate.compare(*sides), "html")


def test_without_scripts_the_first_cases_are_there(browser):
    with opened(browser, EXAMPLES["fail"](), java_script_enabled=False) as page:
        assert page.locator(".case:visible").count() == 10
        assert not page.is_visible(".filters")


@pytest.mark.parametrize("example", [every_kind, hostile, EXAMPLES["many-checks"]])
def test_on_a_dark_phone(browser, example):
    with opened(browser, example(), **PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("tbody td").first.bounding_box()["width"] > 100
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert background != "rgb(255, 255, 255)"


def test_a_review_in_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = tool("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(tool("geckodriver"))) as firefox:

        def texts(selector):
            return [each.text for each in firefox.find_elements("css selector", selector)]

        firefox.get(saved(every_kind()))
        firefox.find_element("link text", "refunds").click()
        assert texts(".list h3") == sorted(EDITS)
        for key in ("j", Keys.END, "k", Keys.TAB):
            ActionChains(firefox).send_keys(key).perform()
            assert firefox.execute_script(f"return {FOCUS_IS_IN_VIEW}")
        firefox.find_element("name", "q").send_keys("approved total")
        assert (texts(".list h3"), texts("del, ins")) == (["flag"], ["true", "false"])
        firefox.back()
        assert texts(".list h3") == sorted(EDITS)
