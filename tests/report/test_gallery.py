"""The page of `situate draw`."""

import pytest
from lxml import html
from playwright.sync_api import expect

import situate
from situate.report import gallery
from tests.report.conftest import HOSTILE, opened
from tests.yard import write_yard

MORE = f"""
property Slow "{HOSTILE}" tags "H1", "{HOSTILE}" for {{ c: Cart }}: always c.speed < 1 m/s
property Forwards for {{ c: Cart }}: always c.speed >= 0 m/s
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return situate.open_project(write_yard(tmp_path_factory.mktemp("yard"), MORE))


def drawn(project, out):
    situate.draw_project(project, out=out)
    return out / "pictures/index.html"


def test_each_section_has_a_key_of_what_it_uses_and_each_link_its_file(project, tmp_path):
    page = html.fromstring(drawn(project, tmp_path).read_text(encoding="utf-8"))
    assert all(section.xpath(".//*[@class='key']//dd") for section in page.iter("section"))
    terms = page.xpath("//*[@id='requirements']//dt/code/text()")
    assert terms == ["initial", "trigger", "assert", "for", "always"]
    files = [link for link in page.xpath("//figcaption/a/@href") if not link.startswith("#")]
    assert "requirements/Horn.mmd" in files and all((tmp_path / "pictures" / file).is_file() for file in files)


def test_a_picture_that_finds_no_room_is_linked_and_keeps_its_words(project, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_BYTES", 0)
    page = html.fromstring(drawn(project, tmp_path).read_text(encoding="utf-8"))
    assert not page.xpath("//figure//svg")
    assert "trigger seen(w) assert within 1 s" in page.xpath("//img[@src='requirements/Horn.svg']/@alt")[0]


@pytest.mark.slow
def test_words_and_tags_find_pictures_which_follow_the_dark_theme(project, browser, tmp_path):
    with opened(browser, drawn(project, tmp_path).as_uri(), color_scheme="dark") as page:
        shown = page.locator("figure:visible .path")
        expect(page.locator("figure svg > rect").first).to_have_css("fill", "rgb(27, 32, 41)")
        page.keyboard.press("/")
        page.keyboard.type("NEARBY warn")
        expect(shown).to_have_text(["requirements/Horn.svg"])
        page.fill("input", "")
        page.get_by_role("link", name="H1").first.click()
        expect(shown).to_have_text(["requirements/Horn.svg", "requirements/Slow.svg"])
        page.get_by_role("link", name=HOSTILE).click()
        expect(shown).to_have_text(["requirements/Slow.svg"])
        page.go_back()
        expect(page.locator("select")).to_have_value("H1")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
