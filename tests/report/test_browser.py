"""The HTML report in headless Chromium."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select

from gluonbench import reports
from gluonbench.common.text import printable
from gluonbench.results.documents import Check, Run
from gluonbench.results.result import Result

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, document, width=1200, theme="light"):
        self.path.write_text(reports.render(document, "html"), encoding="utf-8")
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.set_theme(theme)
        self.browser.get(self.path.as_uri())

    def set_theme(self, theme):
        media = {"features": [{"name": "prefers-color-scheme", "value": theme}]}
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
        return self.browser.execute_script(script, selector)

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def sort_by(self, title):
        self.browser.find_element("xpath", f"//*[@id='cases']//th/button[text()='{title}']").click()

    @property
    def cases(self):
        return self.texts("tr.case button")


@pytest.fixture(scope="module")
def browser():
    binary, driver = (
        shutil.which("chromium") or shutil.which("chromium-browser"),
        shutil.which("chromedriver"),
    )
    if not (binary and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), *(["--no-sandbox"] if is_root else [])]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, Service(driver)) as started:
        started.get("about:blank")  # away from the browser's own start page, which makes requests
        yield started


@pytest.fixture
def page(browser, tmp_path):
    """Every test also holds that the console stays empty, and that only the file itself is fetched."""
    browser.get_log("performance")
    opened = Page(browser, tmp_path / "report.html")
    yield opened
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
    assert browser.get_log("browser") == []
    assert urls - {"data:,"} == {opened.path.as_uri()}


def test_sorting_goes_by_value_and_leaves_empty_cells_last(page, timed):
    times = {"n10": 900e-6, "n9": 1.5, "n100": 20e-3}
    page.open(Run(results=[Result("n1", "n1", status="failed"), *(timed(*pair) for pair in times.items())]))
    page.sort_by("Forward")
    assert page.cases == ["n9", "n100", "n10", "n1"]
    page.sort_by("Forward")
    assert page.cases == ["n10", "n100", "n9", "n1"]
    page.sort_by("Case")
    assert page.cases == ["n1", "n9", "n10", "n100"]


def test_filtering_by_words_and_by_outcome(page, mixed_run):
    page.open(mixed_run)
    page.find("#filter").send_keys("HERE float16")
    assert page.cases == ["refused"]
    page.find("header [data-status=crashed]").click()
    assert page.cases == ["dead"]
    Select(page.find("#status")).select_by_index(0)
    assert len(page.cases) == 5


def test_a_check_leads_with_its_verdict_and_links_findings_to_their_rows(page, mixed_check):
    page.open(mixed_check)
    assert (
        page.find("h1").text == "Failed: 1 broke, 2 slower, of 7 cases; 1 more open; no values were compared"
    )
    assert page.texts("#findings a") == ["gone", "worst", "worse"]
    assert page.texts("#differences td") == ["1.6.0", "1.9.1"]
    page.find("#findings li:last-child a").click()
    assert "gluonbench check --op worse" in page.texts("tr.details dd")


@pytest.mark.parametrize(
    ("kind", "headings"),
    [
        ("run", {"Cases", "Scaling", "Roofline for float32", "Most to gain"}),
        ("check", {"Findings", "Open cases", "Candidate against baseline", "How the sides differ", "Cases"}),
        ("model", {"Time by operator type", "Time by layer", "Layers"}),
    ],
)
def test_a_real_report_fits_a_phone_and_follows_the_theme(page, sample, kind, headings):
    page.open(sample(kind), width=360)
    assert set(page.texts("h2")) == headings
    assert page.value("document.documentElement.scrollWidth") <= 360
    assert page.value("(box => box.scrollWidth - box.clientWidth)(document.querySelector('.scroll'))") == 0
    assert page.texts("tr.case svg")
    ink = "getComputedStyle(document.querySelector('.narrow text')).fill"
    light = page.value(ink)
    page.set_theme("dark")
    assert page.value(ink) != light


@pytest.mark.parametrize(
    ("name", "heading"), [("history", "1 step"), ("capacity", "Best: "), ("check-explained", "Failed: ")]
)
def test_the_other_reports_show_their_charts_and_fit_a_phone(page, sample, name, heading):
    page.open(sample(name), width=360)
    assert heading in page.find("h1").text
    assert page.value("[...document.querySelectorAll('svg')].some((each) => each.clientWidth > 200)")
    assert page.value("document.documentElement.scrollWidth") <= 360


def test_no_text_becomes_markup(page, hostile_document, hostile):
    page.open(hostile_document, width=360)
    page.value("document.querySelectorAll('tr.case').forEach((row) => row.click())")
    assert page.value("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert printable(hostile) in page.texts("tr.details dd")
    assert printable(hostile) in page.texts("header dd")
    assert any(text.startswith("=1+1</script>") for text in page.texts("svg text"))
    assert page.value("document.documentElement.scrollWidth") <= 360


def test_five_thousand_cases_stay_small_and_all_within_reach(page, large_run):
    page.open(large_run)
    assert page.path.stat().st_size < 10_000_000
    assert page.find("#shown").text == "Showing 50 of 5,000."
    page.find("#more").click()
    assert len(page.cases) == 250
    page.find("#filter").send_keys("]-4999")
    (last,) = page.cases
    assert last.startswith(large_run.results[-1].benchmark)


def test_a_mark_in_a_chart_opens_its_own_row(page, timed):
    page.open(Run(results=[Result("absent", "absent", status="skipped"), timed("a", 1), timed("b", 2)]))
    assert page.cases == ["a", "b", "absent"]
    page.find(".wide a").click()
    assert page.texts("tr.case:has(+ .details) button") == ["a"]


def test_a_rows_details_have_inline_code_and_users_backticks(page, judged):
    case = judged(
        "a", "inconclusive", 1.1, doubts={"time": "`gluonbench check` would settle it"}, tags=["`x`"]
    )
    page.open(Check(comparisons=[case]))
    page.find("tr.case").click()
    assert page.texts("tr.details code") == ["gluonbench check"] and "`x`" in page.texts("tr.details dd")
