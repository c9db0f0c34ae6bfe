"""Runs that the table does not show at once are still two clicks away."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

import situate
from situate.campaign.summing import results_of
from situate.report import packing
from situate.report.junit import Waivers
from situate.report.publish import publish
from situate.store.folder import OutputFolder
from tests.report.conftest import opened
from tests.yard import write_yard

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_a_shrunk_case_opens_its_own_replay_and_leads_to_the_run_that_it_came_from(browser, tmp_path):
    project, out = write_yard(tmp_path / "yard"), tmp_path / "out"
    situate.run_project(project, out=out, sut="silent", jobs=1)
    with opened(browser, (out / "report.html").as_uri()) as page:
        page.click(".shrunk >> text=Open this case")
        expect(page.locator("#run-title")).to_have_text("Shrunk case of Horn violates Horn")
        expect(page.locator("#run .about")).to_have_count(1)
        assert page.locator("#run .problem").count() == 0
        page.keyboard.press("Escape")
        page.click(".shrunk a.path")
        expect(page.locator("#run-title")).to_contain_text("/1 violates Horn")


def test_a_crash_has_a_card_with_its_shrunk_case(browser, tmp_path):
    project, out = write_yard(tmp_path / "yard"), tmp_path / "out"
    controllers = (project / "cart.py").read_text()
    (project / "cart.py").write_text(
        controllers.replace("raise Run", 'if observation["t"] < 1: return {}\n        raise Run')
    )
    situate.run_project(project, out=out, sut="crashing", jobs=1)
    with opened(browser, (out / "report.html").as_uri()) as page:
        page.click("#answer >> text=failure 1")
        expect(page.locator("#failure-1 h3")).to_contain_text("The controller crashed")
        assert "violated" not in page.locator("#failure-1").inner_html()
        page.click(".shrunk >> text=Open this case")
        expect(page.locator("#run-title")).to_have_text("Shrunk case of a crash does not pass")
        expect(page.locator("#run")).to_contain_text("flat tyre")


def test_any_of_hundreds_of_runs_is_two_clicks_away(browser, out, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MOST_REPLAYS", 0)
    project, trace = situate.open_project(out.parent), OutputFolder(out).results().traces[0]
    traces = [replace(trace, path=f"/number{index}") for index in range(600)]
    publish(project, OutputFolder(tmp_path), results_of(project, traces), Waivers())
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        page.click("#run-index summary")
        expect(page.locator("#run-index a")).to_have_count(600)
        page.click("#run-index >> text=/number599/")
        expect(page.locator("#run-title")).to_contain_text("number599")
