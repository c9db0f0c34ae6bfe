"""The page of a comparison, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.compare.test_command import compared, project  # noqa: F401
from tests.report.conftest import opened


@pytest.mark.slow
def test_one_click_replays_both_runs_where_they_part(browser, project, compared):  # noqa: F811
    with opened(browser, (project / "out/compare.html").as_uri()) as page:
        expect(page.locator("#answer h1")).to_have_text("Horn newly fails, in 1 test")
        page.get_by_role("link", name="The runs part at 0.3 s").click()
        expect(page.locator("#run-title")).to_contain_text("A: old (sound) Leaves/1")
        expect(page.locator("#run-title")).to_contain_text("B: new (silent) Leaves/1 violates Horn")
        # The player finds the place by itself, and must agree with the comparison.
        expect(page.locator("article.parting")).to_contain_text("0.30 s")
        expect(page.locator("article.parting")).to_contain_text("Only A has this then: horn(ann)")
