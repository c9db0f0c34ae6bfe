"""A run's own page in a real browser."""

import json
import math

import pytest
from playwright.sync_api import expect

import situate
from situate.store.folder import OutputFolder
from tests.report.conftest import HOSTILE, opened, replay_of


def address_of(out, name, number=1):
    trace = next(trace for trace in OutputFolder(out).results().traces if name in trace.names)
    return f"{(out / 'report.html').as_uri()}#run?id=default/{trace.test}/{number}"


def value(page, name):
    return page.locator(".values details").first.locator(f"tr:has(button:text-is('{name}')) td").first


def test_each_run_opens_from_its_own_mark_and_escape_leads_back(browser, out):
    with opened(browser, (out / "report.html").as_uri()) as page:
        for label, verdict in ("Snubbed/2", "violated"), ("Welcome/1", "satisfied"):
            mark = page.locator(f"#rows tr:has-text('{label}') a[title^='Greets is {verdict}']")
            mark.click()
            expect(page.locator("#run h1")).to_contain_text(label)
            expect(page.locator(".lanes [aria-pressed=true]")).to_contain_text("Greets")
            assert page.locator(".demand.failed").count() == (verdict == "violated")
            page.keyboard.press("Escape")
            expect(mark).to_be_focused()


def test_the_keyboard_steps_by_instant_and_by_event_and_the_link_follows(browser, out):
    run = replay_of(out, "Snubbed")
    with opened(browser, address_of(out, "Snubbed")) as page:
        clock = page.locator(".clock")
        expect(clock).to_have_text("0.50 s")  # the failure
        assert "set it off: 0.50 s seen(shy" in page.inner_text(".finding")
        assert page.locator(".body.marked").get_attribute("data-id") == "shy"
        page.keyboard.press("ArrowLeft")
        expect(clock).to_have_text("0.40 s")
        expect(page.locator(".body[data-id=shy]")).to_be_hidden()
        assert "Greets" not in page.inner_text(".state")
        for mark in [mark for mark in run.marks if mark.t > 0.4][:5]:
            page.keyboard.press("Shift+ArrowRight")
            assert (page.inner_text(".transport .current"), clock.inner_text()) == (mark.text, f"{mark.t:.2f} s")
        assert "drop sensor lidar" in page.inner_text(".state") and "g = shy from 0.50 s to 1.50 s" in page.inner_text(
            ".state"
        )
        assert HOSTILE in page.inner_text(".log") and page.locator("#run img").count() == 0

        page.keyboard.press("End")
        xs = next(track for track in run.tracks if track.id == "cart").values["x"].values
        expect(value(page, "x")).to_have_text(f"{xs[-1]:g} m")
        page.wait_for_url(f"**t={run.frames[-1]:g}")
        page.reload()
        expect(value(page, "x")).to_have_text(f"{xs[-1]:g} m")
        page.keyboard.press("Space")
        expect(value(page, "x")).not_to_have_text(f"{xs[-1]:g} m")
        page.keyboard.press("f")
        expect(clock).to_have_text("0.50 s")


@pytest.mark.slow
def test_the_lidar_is_drawn_as_the_controller_saw_it(browser, out):
    trace = next(trace for trace in OutputFolder(out).results().traces if "Survey" in trace.names)
    records = map(json.loads, (out / trace.path).read_text().splitlines())
    seen = list(map(float, next(one for one in records if one.get("name") == "scanned")["args"]["ranges"].split()))
    with opened(browser, address_of(out, "Survey") + "&t=1") as page:
        points = page.get_attribute(".lidar polygon", "points")
    mount, *ends = (tuple(map(float, point.split(","))) for point in points.split())
    assert [math.dist(mount, end) for end in ends] == pytest.approx(seen, abs=0.005)
    assert min(seen) < 1.5 and max(seen) > 2.9


@pytest.mark.slow
def test_two_runs_share_one_picture_with_a_mark_where_they_part(browser, out):
    def places(number):
        run = replay_of(out, "Survey", number)
        cart, found = next(track for track in run.tracks if track.id == "cart"), {}
        for axis in "xy":
            frame = 0
            for step, place in zip(cart.values[axis].steps, cart.values[axis].values, strict=True):
                frame += step
                found.setdefault(run.frames[frame], {})[axis] = place
        return {t: (place["x"], place["y"]) for t, place in found.items() if len(place) == 2}

    one, other = places(1), places(2)
    apart = min(t for t in one.keys() & other.keys() if math.dist(one[t], other[t]) > 0.05)
    with opened(browser, address_of(out, "Survey")) as page:
        page.select_option("#run nav select", label="Survey/2")
        # At 1 s each reports its own scan.
        expect(page.locator("article.parting h3")).to_have_text(f"The runs part at {min(apart, 1):.2f} s")
        assert page.locator(".body[data-id=cart]:visible").count() == 2 and page.locator(".spot.parting").is_visible()
        page.goto(f"{page.url.partition('&with=')[0]}&with={address_of(out, 'Survey').partition('id=')[2]}")
        expect(page.locator("#run h1")).not_to_contain_text("Survey/2")
        expect(page.locator(".body[data-id=cart]")).to_have_count(2)
        assert page.locator(".parting").count() == 0  # a run does not part from itself


CONTRAST = """() => {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const lightness = (...colours) => {
    for (context.fillStyle of colours) context.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((one) => ((one / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (one) => (one ? [...behind(one.parentElement), getComputedStyle(one).backgroundColor] : []);
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.querySelectorAll("#run :not(svg *, option)")].filter(hasText).map((one) => {
    const ratio = lightness(getComputedStyle(one).color) / lightness(...behind(one));
    return [Math.max(ratio, 1 / ratio), one.textContent];
  }).sort((a, b) => a[0] - b[0])[0];
}"""


@pytest.mark.slow
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_runs_page_fits_a_phone_and_can_be_read_in_both_themes(browser, out, theme):
    options = {"color_scheme": theme, "viewport": {"width": 360, "height": 700}}
    with opened(browser, address_of(out, "Welcome"), **options) as page:
        expect(page.locator(".missed-events")).to_contain_text("never held; it came nearest at")
        assert page.evaluate("document.getElementById('run').scrollWidth") <= 360
        assert page.locator(".plan").bounding_box()["height"] > 200
        ratio, text = page.evaluate(CONTRAST)
        assert ratio >= 4.5, text


@pytest.mark.slow
def test_a_recording_without_places_is_a_chart_of_its_messages_and_an_empty_one_says_so(browser, out, tmp_path):
    records = [
        {"kind": "message", "t": 1, "name": "note", "args": {"text": HOSTILE}, "from": "<i>"},
        {"kind": "message", "t": 1, "name": "beep"},
        {"kind": "end", "t": 2},
    ]
    files = tmp_path / "a & b #1?.jsonl", tmp_path / "broken.jsonl"
    files[0].write_text("".join(f"{json.dumps(one)}\n" for one in records))
    files[1].write_text('{"kind": "header", "version": 1, "error": "flat tyre"}\n')
    situate.evaluate_traces(out.parent, files, out=tmp_path / "out")
    with opened(browser, (tmp_path / "out/report.html").as_uri()) as page:
        page.click("#evidence a:text('In the field')")
        expect(page.locator("#rows .badge")).to_have_count(2)
        page.click("#rows a:text('a & b')")
        expect(page.locator(".conversation .head")).to_have_text(["<i>", "SUT", "Environment"])
        page.keyboard.press("Shift+ArrowLeft")
        page.keyboard.press("Shift+ArrowLeft")
        expect(page.locator(".conversation .current")).to_contain_text(HOSTILE)
        page.click("#run nav a:text('Previous')")
        expect(page.locator("#run")).to_contain_text("flat tyre")
        expect(page.locator("#run .problem")).to_contain_text("no instant")
        page.click("button:text('Report')")  # past both runs
        expect(page.locator("#run")).to_be_hidden()


@pytest.mark.slow
def test_two_robots_failures_are_told_apart_and_a_margin_with_nothing_to_spare_is_0(browser, out, tmp_path):
    """Both carts go at just the speed that is too much, and neither greets the guest."""
    records = [{"kind": "header", "version": 1, "driven": ["left", "right"]}]
    records.append({"kind": "appear", "t": 0, "id": "guest", "type": "Guest", "values": {"x": 2, "y": 2}})
    for y, id in enumerate(("left", "right")):
        records.append({"kind": "appear", "t": 0, "id": id, "type": "Cart", "values": {"x": 3, "y": y, "speed": 0.6}})
    for id in "left", "right":
        records.append({"kind": "message", "t": 1, "name": "seen", "args": {"who": "guest", "range": 1}, "to": id})
    records.append({"kind": "end", "t": 3})
    (tmp_path / "two.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in records))
    situate.evaluate_traces(out.parent, tmp_path / "two.jsonl", out=tmp_path / "out")
    with opened(browser, (tmp_path / "out/report.html").as_uri()) as page:
        page.click("#rows a[title^='<b>P</b> is violated']")
        titles = [f"{what} ({id})" for what in ("<b>P</b> at 0.00 s", "Greets at 1.00 s") for id in ("left", "right")]
        expect(page.locator(".finding h3 button")).to_have_text(titles)
        expect(page.locator(".findings .chosen")).to_contain_text("Least margin 0,")
        expect(page.locator(".plotted", has_text="margin").locator("output, small")).to_have_text(["0", "0 … 0"])
        assert "e-324" not in page.locator("#run").inner_text()
