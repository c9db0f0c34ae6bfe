"""The report in a real browser."""

import shlex
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

import situate
from situate.campaign.results import results_of
from situate.report.junit import Waivers
from situate.report.publish import publish
from situate.store.folder import OutputFolder
from tests import yard

HOSTILE = "</script><img src=x onerror=alert(1)> & 'ß'"
MORE = f"""
property `<b>P</b>` "{HOSTILE}" tags "{HOSTILE}" for {{ c: Cart }}: always c.speed < 5 m/s
criterion Side for {{ c: Cart; w: Worker }}: {{ lateral(c, w) > 0 }} * {{ ahead(c, w) > 0 }}
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    project = yard.write_yard(tmp_path_factory.mktemp("yard") / "my yard", MORE)
    situate.run_project(project, out=project / "out", sut="silent")
    return project / "out"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser, out):
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.endswith("report.html") or trouble.append(request.url))
    page.goto((out / "report.html").as_uri())
    yield page
    page.close()
    assert trouble == []


def test_the_answer_comes_first_and_users_text_stays_text(page):
    assert page.inner_text("main > :first-child h1") == "1 of 2 requirements is violated"
    assert "Warn a worker" in page.inner_text("#answer")
    assert HOSTILE in page.inner_text("#evidence") and "<b>P</b>" in page.inner_text("#matrix")
    assert page.locator("img").count() == 0
    assert page.locator(".heat td[class]").count() == 4


def test_the_keyboard_moves_the_replay(page):
    def worker_and_cart():
        return page.locator("#failure-1 [data-track]").evaluate_all("all => all.map(one => one.outerHTML)")

    at_failure = worker_and_cart()
    page.focus("#failure-1 input[type=range]")
    page.keyboard.press("End")
    assert worker_and_cart() != at_failure
    page.keyboard.press("Home")
    assert page.inner_text("#failure-1 output") == "0.00 s"
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#failure-1 output").first).not_to_have_text("0.00 s")
    assert page.inner_text(":focus") == "Pause"


def test_a_cross_in_the_matrix_leads_to_the_message_that_was_missing(page):
    page.click("#rows td.violated a")
    happened = page.text_content(".card:target .happened")
    assert "seen(worker1)" in happened and "no horn(w)" in happened


def test_the_command_beside_a_failure_reproduces_it(page, out):
    command, before = shlex.split(page.inner_text("#failure-1 pre")), yard.files_in(out)
    done = yard.situate(*command[1:])
    for name in "report.html", "results.json":
        (out / name).write_bytes(before[name])
    assert done.returncode == 1 and "1 trace; violated: Horn" in done.stdout


def test_the_page_suits_the_dark_a_phone_and_paper(page):
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert [one.get_attribute("id") for one in page.locator("section:visible").all()] == ["answer", "evidence"]


def test_the_matrix_pages_and_filters_ten_thousand_traces(page, out, tmp_path):
    project = situate.open_project(out.parent)
    trace = situate.write_report(project, out=out).traces[0]
    traces = [replace(trace, path=f"{out}/number{index}") for index in range(10_000)]
    publish(project, OutputFolder(tmp_path), results_of(project, traces), Waivers())
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#rows tr").count() == 20
    page.click("#next")
    assert page.inner_text("#page") == "21–40 of 10000"
    page.fill("#search", "number9999")
    assert page.locator("#rows tr").count() == 1
