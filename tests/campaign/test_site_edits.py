"""What becomes of kept tests and stored suites when the site, a mission or an assumption is edited."""

import pytest

import situate
from situate.base.diagnostic import InputError
from situate.campaign.placing import renderer_of
from situate.campaign.scenes import ScenePipeline
from situate.model.scene import Scene
from situate.project.loader import open_project
from situate.store.documents import read_json
from tests.benches import PYTHON, thing
from tests.floor_plans import roomless, two_rooms, write_map, write_site

WORLD = """
site "floor.yaml" { shelf: Crate; shelf at (3 m, 3 m, 0 deg); not shelf.open }
base { cart: Cart }
property Slow for { c: Cart }: always c.speed < 1 m/s
test T { 0.5 m <= cart.x <= 2.5 m; cart.y == 1 m }
"""
TOML = PYTHON + '[generate]\nstrategies = ["written"]'


def project_in(folder, scn=WORLD, shades=None, toml=TOML):
    write_site(folder, scn, toml)
    write_map(folder, two_rooms() if shades is None else shades, origin=(0.0, 0.0, 0.0))
    return open_project(folder)


def placed(project, out, id=None):
    """The objects of the test with this id, or of the only one."""
    tests = situate.generate_tests(project, out=out).tests
    situate.concretise_tests(project, out=out, target="scene")
    scene = read_json(out / "tests" / (id or tests[0].id) / "scene.json", Scene, 10**6)
    return {one.id: one for one in scene.objects}


def test_a_kept_test_follows_the_site_and_keeps_its_own_objects_while_they_fit(tmp_path):
    project = project_in(tmp_path)
    cart = placed(project, tmp_path / "out")["cart"]
    situate.keep_test(project, "T", out=tmp_path / "out", requirement="Slow")
    (id,) = open_project(tmp_path).kept

    moved = WORLD.replace("(3 m, 3 m, 0 deg); not shelf", "(2 m, 3 m, 0 deg); bin: Crate; bin at (5 m, 2 m); shelf")
    objects = placed(project_in(tmp_path, moved), tmp_path / "moved", id)
    assert (objects["shelf"].x, objects["shelf"].values["open"], objects["bin"].x) == (2, True, 5)
    assert (objects["cart"].x, objects["cart"].heading) == (cart.x, cart.heading)

    in_the_way = WORLD.replace("(3 m, 3 m", f"({cart.x} m, 1 m")
    assert abs(placed(project_in(tmp_path, in_the_way), tmp_path / "blocked", id)["cart"].x - cart.x) >= 0.3

    walled = two_rooms()
    walled[15:25, int(cart.x / 0.05)] = 0
    assert abs(placed(project_in(tmp_path, shades=walled), tmp_path / "walled", id)["cart"].x - cart.x) >= 0.15


JOB = """
mission Fetch for 9 s { at 0.1 s: send go() }
assume Again: always (occurs go() implies eventually [0 s, 2 s] occurs go())
tolerate { delay go by 0.3 s }
"""


@pytest.mark.parametrize(("old", "new"), [("0.1 s", "0.2 s"), ("2 s]", "3 s]"), ("0.3 s", "1 s"), ("(3 m", "(2 m")])
def test_a_suite_is_outdated_by_an_edit_of_what_its_tests_are_made_of(tmp_path, old, new):
    def origins(scn):
        return set(ScenePipeline(project_in(tmp_path, scn)).origins(()))

    before = origins(WORLD + JOB)
    assert before == origins(f"\n\n{JOB}{WORLD}")
    assert not before >= origins((WORLD + JOB).replace(old, new))


def test_a_suite_is_outdated_by_an_edit_of_the_map(tmp_path):
    before, shades = ScenePipeline(project_in(tmp_path)).origins(()), two_rooms()
    shades[20, 20] = 0
    assert not set(before) >= set(ScenePipeline(project_in(tmp_path, shades=shades)).origins(()))


def test_templates_that_leave_out_the_map_cannot_be_run(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/world.xml.j2").write_text("<mujoco/>")
    own = '\n[target.own]\ntemplates = "own"\ncatalogue = { Thing = "any" }\n'
    scene = roomless(thing("Cart", 1, 1, id="cart"))
    exporter = renderer_of(project_in(tmp_path, toml=TOML + own), "own")
    exporter.render(scene)
    assert "leave out the site's map" in exporter.warnings[0].message
    player = renderer_of(project_in(tmp_path, toml=f'{TOML}{own}[simulation]\ntarget = "own"'), "own")
    with pytest.raises(InputError, match="leave out the site's map"):
        player.render(scene)
