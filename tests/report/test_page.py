"""The report in a real browser: what it says first, and where its links lead."""

import shlex

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

import situate
from situate.campaign.summing import results_of
from situate.report import packing
from situate.report.junit import Waivers
from situate.report.publish import publish
from situate.store.folder import OutputFolder
from tests import yard
from tests.report.conftest import HOSTILE, opened


@pytest.fixture
def page(browser, out):
    with opened(browser, (out / "report.html").as_uri()) as page:
        expect(page.locator("#rows tr")).to_have_count(6)
        yield page


def expect_runs(page, *names):
    """Both runs of each of these tests."""
    labels = page.locator("#rows th")
    expect(labels).to_have_count(2 * len(names))
    assert sorted(labels.all_inner_texts()) == [f"{name}/{number}" for name in sorted(names) for number in (1, 2)]


def test_the_answer_comes_first_users_text_stays_text_and_it_suits_the_dark_a_phone_and_paper(page):
    assert page.inner_text("main > :first-child h1") == "1 of 3 requirements is violated"
    assert "Greet each guest" in page.inner_text("#answer")
    assert HOSTILE in page.inner_text("#evidence") and "<b>P</b>" in page.inner_text("#matrix")
    assert page.locator("img").count() == 0
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert [one.get_attribute("id") for one in page.locator("section:visible").all()] == ["answer", "evidence"]


@pytest.mark.slow
def test_a_failures_card_has_the_missing_message_and_the_keyboard_moves_it(page):
    def objects():
        return page.locator("#failure-1 [data-track]").evaluate_all("all => all.map(one => one.outerHTML)")

    happened = page.text_content("#failure-1 .happened")
    assert "seen(shy" in happened and "no greet(g)" in happened
    at_failure = objects()
    page.focus("#failure-1 input[type=range]")
    page.keyboard.press("End")
    assert objects() != at_failure
    page.keyboard.press("Home")
    assert page.inner_text("#failure-1 output") == "0.00 s"
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#failure-1 output").first).not_to_have_text("0.00 s")
    assert page.inner_text(":focus") == "Pause"


@pytest.mark.slow
def test_a_box_a_goal_a_tag_and_a_requirement_each_lead_to_their_own(page):
    page.click(".heat td.failing a")
    assert "Snubbed/1" in page.locator("#rows th").all_inner_texts()
    expect(page.locator("#chosen")).to_contain_text("2 with a failure")
    expect(page.locator("#matrix h2")).to_be_in_viewport()
    page.click(".heat td.failing a")  # the address is the same, but the page has been scrolled away
    expect(page.locator("#matrix h2")).to_be_in_viewport()

    page.fill("#goals [name=words]", "present crate")
    page.click("#goals tbody a")
    expect_runs(page, "Survey")

    page.click("#evidence .tag:text-is('manners')")
    expect(page.locator("#requirements article:visible")).to_have_count(2)
    page.click("#evidence a:text-is('Lit')")  # the tag has hidden its card
    expect(page.locator("article[data-name=Lit]")).to_be_in_viewport()

    page.click("article[data-name='<b>P</b>'] a:text('by margin')")
    margins = page.locator("#rows td.number")
    expect(margins).to_have_count(6)
    shown = list(map(float, margins.all_inner_texts()))
    assert shown == sorted(shown) and shown[0] < shown[-1]
    page.select_option("#column", "Greets")
    assert margins.all_inner_texts()[:3] == ["", "", "1 s to spare"]

    targets = page.locator("a[href^='#']:not([href*='?'])").evaluate_all("all => all.map(link => link.hash.slice(1))")
    assert page.evaluate("ids => ids.filter(id => !document.getElementById(id))", targets) == []


@pytest.mark.slow
def test_the_search_takes_words_in_any_order_and_back_restores_the_filters(page):
    page.keyboard.press("/")
    page.keyboard.type("LIDAR drop")  # an event of the test
    expect_runs(page, "Snubbed")
    page.fill("#search", "guest each bold")  # a requirement's title, and an object
    expect_runs(page, "Welcome")
    page.fill("#search", "guest greet")
    expect(page.locator("#chosen a").first).to_have_text("failure 1")
    page.select_option("#show", "v")
    expect_runs(page, "Snubbed")
    page.click("nav a:text('Evidence')")
    page.click("#answer a:text('See all runs')")
    expect_runs(page, "Snubbed", "Survey", "Welcome")
    page.go_back()
    expect_runs(page, "Snubbed")
    page.reload()
    expect_runs(page, "Snubbed")
    page.go_back()
    page.go_back()
    expect(page.locator("#show")).to_have_value("")
    expect(page.locator("#search")).to_have_value("guest greet")
    page.go_back()  # all that was typed is one step
    expect(page.locator("#search")).to_have_value("")


@pytest.mark.slow
def test_the_command_beside_a_failure_reproduces_it(page, out):
    command, before = shlex.split(page.inner_text("#failure-1 pre")), yard.files_in(out)
    done = yard.situate(*command[1:])
    for name, content in before.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    assert done.returncode == 1 and "violated: Greets" in done.stdout


@pytest.mark.slow
def test_the_table_pages_and_filters_hundreds_of_runs_and_says_how_to_see_those_without_room(
    browser, out, tmp_path, monkeypatch
):
    monkeypatch.setattr(packing, "MOST_REPLAYS", 0)
    project, trace = situate.open_project(out.parent), OutputFolder(out).results().traces[0]
    traces = [replace(trace, path=f"{out}/number{index}") for index in range(600)]
    publish(project, OutputFolder(tmp_path), results_of(project, traces), Waivers())
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        page.click("#next")
        expect(page.locator("#page")).to_have_text("51–100 of 600")
        page.fill("#search", "number599")
        page.click("#rows th a")
        expect(page.locator("#run .problem")).to_contain_text("situate view")
