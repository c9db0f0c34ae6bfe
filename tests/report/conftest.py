"""One browser and one small output folder, which the tests of the pages share."""

import shutil
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

import situate
from situate.report.replay.reader import ReplayReader
from situate.store.folder import OutputFolder
from tests.benches import PYTHON
from tests.floor_plans import in_world, two_rooms, write_site

HOSTILE = "</script><img src=x onerror=alert(1)> & 'ß'"


def at(name, x, y):
    return "{} at ({:.3f} m, {:.3f} m, {} rad)".format(name, *in_world(x, y))


MODEL = f"""
action scanned(ranges: String)
message note(text: String)
output Cart.lit
base for 3 s {{ cart: Cart; {at("cart", 1, 1)} }}
scenario Greets "Greet each guest" tags "manners" {{ trigger {{ P -> SUT: seen(g: Guest, _) }}
  assert within 1 s {{ SUT -> A: greet(g) }} }}
property `<b>P</b>` "{HOSTILE}" tags "{HOSTILE}", "manners" for {{ c: Cart }}: always c.speed < 0.6 m/s
property Lit tags "light" for {{ c: Cart }}: always (occurs go() implies c.lit)
criterion Side for {{ c: Cart; g: Guest }}: {{ lateral(c, g) > 0 }} * {{ ahead(c, g) > 0 }}
test Snubbed {{
  shy: Guest; {at("shy", 2, 2)}
  at 0.5 s: appear shy
  at 0.6 s: drop sensor lidar for 0.5 s
  at 0.8 s: send note("{HOSTILE}")
}}
test Welcome {{
  bold: Guest; {at("bold", 2.2, 0.4)}
  at 1 s: appear bold
  maybe when distance(cart, bold) < 0.1 m and cart.lit: disappear bold
}}
test Survey {{
  crate: Crate; {at("crate", 2.5, 3)}
  far: Guest; {at("far", 3.5, 1.6)}
  at 1 s: send go()
}}
"""
SETTINGS = f"""{PYTHON}
[target.mujoco.catalogue]
Thing = "solid"
Cart = {{ type = "drive", rays = 60, range = 3.5, field_of_view = 5, lidar = [0.1, 0.05, 0.2, 0.3] }}
"""
# It is too busy to greet the shy guest, and its pace differs from run to run.
BODY = """
self.pace = getattr(self, "pace", None) or random.uniform(0.05, 0.3)
actions = [{"name": "greet", "args": {"who": one["args"]["who"]}} for one in messages if one["name"] == "seen"]
actions = [action for action in actions if action["args"]["who"] != "shy"]
if any(one["name"] == "go" for one in messages):
    actions.append({"name": "scanned", "args": {"ranges": " ".join(map(str, sensors["lidar"]))}})
return {"command": {"speed": self.pace, "turn": 0.1}, "actions": actions, "values": {"lit": True}}
"""


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """It lies in its project. Of its six runs, the two of Snubbed violate Greets. Copy it before changing it."""
    project = write_site(tmp_path_factory.mktemp("site") / "my hall", MODEL, SETTINGS, two_rooms(), BODY)
    situate.run_project(project, out=project / "out", strategies=["written"], repeats=2, jobs=1, shrink=False)
    return project / "out"


@pytest.fixture
def own_out(out, tmp_path):
    """A copy to change."""
    return shutil.copytree(out.parent, tmp_path / "hall") / "out"


_running = ExitStack()


@pytest.fixture
def browser():
    return _launched()


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Playwright holds the thread's event loop, which the tests in other folders may need."""
    if nextitem is None or nextitem.path.parent != item.path.parent:
        _running.close()
        _launched.cache_clear()


@cache
def _launched():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    return _running.enter_context(sync_playwright()).chromium.launch(executable_path=chromium, args=quiet)


@contextmanager
def opened(browser, url, **options):
    """A page that must raise no error, and ask for nothing but what lies under its own address."""
    expect.set_options(timeout=60_000)  # the machine may be busy
    page, trouble = browser.new_page(offline=url.startswith("file:"), **options), []
    home = url.partition("#")[0]
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith((home, "data:")) or trouble.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert trouble == []


_project_in = cache(situate.open_project)


def replay_of(out, name, number=1):
    """The replay of a written test's run, as the page gets it."""
    folder = OutputFolder(out)
    runs = [trace for trace in folder.results().traces if name in trace.names]
    return ReplayReader(_project_in(out.parent), folder).replay(runs[number - 1])
