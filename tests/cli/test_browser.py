"""The report in headless Chromium. It needs chromium, chromium-driver and python3-selenium."""

import importlib.util
import shutil

import pytest
from conftest import SOURCE
from made_up import launches, name_of

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver") or not importlib.util.find_spec("selenium"),
    reason="needs Chromium, its driver and Selenium",
)
FIXTURES = sorted((SOURCE / "tests/fixtures/format-1").glob("*.json"))
MARKUP = "<img src=x onerror=document.title='owned'>\"'&amp;"
CLIPPED = """return [...document.querySelectorAll("figure > svg text")].filter(text => {
    const box = text.getBoundingClientRect(), frame = text.closest("svg").getBoundingClientRect();
    return box.width > 0 && (box.left < frame.left - 1 || box.right > frame.right + 1 ||
                             box.top < frame.top - 1 || box.bottom > frame.bottom + 1);
  }).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1200,900"):
        options.add_argument(f"--{flag}")
    # No name resolves, so the page is as offline as it can be.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def show(browser, collbench, tmp_path):
    def open_report(*arguments):
        collbench("report", *arguments, "-o", "page.html")
        browser.get((tmp_path / "page.html").as_uri())
        assert browser.get_log("browser") == []
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        return lambda selector: browser.find_elements("css selector", selector)

    return open_report


def tip_of(browser, shape):
    from selenium.webdriver import ActionChains

    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", shape)
    ActionChains(browser, duration=0).move_to_element(shape).perform()
    return browser.find_element("id", "tip").text


def test_every_chart_is_drawn_with_its_axes_and_nothing_is_cut_off(browser, show):
    find = show(*FIXTURES)
    assert find("h2")[0].text == "Findings"
    assert len(find("section")) == 9
    for chart in find("figure > svg"):
        assert chart.size["width"] > 300 and chart.size["height"] > 50
        assert chart.find_elements("css selector", ".axis")
    titles = {title.text for title in find(".axis")}
    assert {"Latency (µs)", "Bus bandwidth (GB/s)", "Message size (bytes)", "Time (µs)"} <= titles
    assert browser.execute_script(CLIPPED) == []
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")


def test_values_on_hover(browser, show):
    find = show(SOURCE / "tests/fixtures/format-1/sweep.json")
    assert "allreduce/512/float16" in tip_of(browser, find(".series .marker")[0])
    assert "6 samples, median" in tip_of(browser, find(".row")[0])
    assert "Rank: 0 (" in tip_of(browser, find(".cell")[0])
    assert tip_of(browser, find("h1")[0]) == ""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_and_the_button(browser, show, scheme):
    def is_dark():
        body = find("body")[0]
        page, ink = (body.value_of_css_property(part) for part in ("background-color", "color"))
        page, ink = (int(colour.split(",")[1]) for colour in (page, ink))
        assert abs(page - ink) > 180
        return page < ink

    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    find = show(FIXTURES[0])
    assert is_dark() == (scheme == "dark")
    find("#theme")[0].click()
    assert is_dark() != (scheme == "dark")


def test_names_from_users_stay_text(browser, show, write):
    hostile = f"</title></svg></script>{MARKUP}"
    ours = {
        "context": {hostile: hostile},
        "notes": [hostile],
        "ranks": [{"host": hostile, "device": hostile}],
        "links": {"names": [hostile], "bandwidth_GBps": [[1]], "latency_us": [[1]]},
    }
    names = [name_of(MARKUP), name_of(MARKUP, MARKUP), name_of("b", MARKUP)]
    old = launches(write, "old", dict.fromkeys(names, 100), **ours)
    new = launches(write, MARKUP, dict.fromkeys(names, 200), **ours)
    find = show(old, new, "--title", hostile)
    assert browser.title == find("h1")[0].text == hostile
    assert find("img") == [] and len(find("script")) == 1
    assert names[0] in find("#findings")[0].text
    assert names[0] in tip_of(browser, find("#changes .row")[-1])
