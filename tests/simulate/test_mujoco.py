import pytest
from msgspec.structs import replace

from situate.model.event import Appear, Change, Disappear
from situate.simulate.adapter import SimulationError
from tests.benches import PYTHON, rows, scene_of, thing


def edited(old, new):
    def files(written):
        assert old in written["world.xml"]
        return {"world.xml": written["world.xml"].replace(old, new)}

    return files


def test_the_lidar_turns_with_the_subject_and_is_set_by_the_catalogue(play):
    catalogue = '[target.mujoco.catalogue]\nThing = "solid"\nCart = { type = "drive", rays = 4, range = 4 }'
    scene = scene_of(thing("Crate", 1, 2), cart=thing("Cart", 1, 0, 1.5707963), until=0.1)
    trace, _ = play(
        scene, "assert sensors['lidar'] == [1.5, 4, 2.995, 3.995], sensors\nreturn {}", toml=PYTHON + catalogue
    )
    assert rows(trace, "end")


@pytest.mark.parametrize(("obstacles", "stop"), [((), 4.8), ((thing("Crate", 3),), 2.3), ((thing("Guest", 3),), 2.55)])
def test_walls_and_objects_stop_the_subject_and_press_its_bumper(play, obstacles, stop):
    body = "return {'command': {'speed': 1}, 'actions': [{'name': 'beep'} for b in sensors['bumper'] if abs(b) < 0.01]}"
    trace, _ = play(scene_of(*obstacles, until=6.0), body)
    xs = [row["values"]["x"] for row in rows(trace, "change", id="cart") if "x" in row.get("values", {})]
    assert xs[-1] == pytest.approx(stop, abs=0.01) and max(xs) < stop + 0.04
    assert rows(trace, "message", name="beep")[0]["t"] == pytest.approx(stop + 0.3, abs=0.2)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (
            edited('pos="3.0 0.0 0"', 'pos="3.5 0.0 0"'),
            r"crate starts at \(3.50 m, 0.00 m, 0.00 rad\), not at \(3.00 m",
        ),
        (edited("object:crate", "other"), "has nothing named 'object:crate'"),
        (edited('size="0.2"', 'size="2.9"'), "cart starts inside something"),
        (edited("<worldbody>", "<worldbody><oops/>"), "MuJoCo cannot load world.xml"),
        (edited('gravity="0 0 0"', 'gravity="1e30 0 0"'), "went unstable"),
    ],
)
def test_a_world_that_is_not_the_scene_or_goes_unstable_fails_the_run(play, change, complaint):
    with pytest.raises(SimulationError, match=complaint):
        play(scene_of(thing("Crate", 3)), files=change)


def test_what_mujoco_cannot_do_is_an_error(play):
    with pytest.raises(SimulationError, match="cannot change the size of crate"):
        play(scene_of(thing("Crate", 3), events=(Change("crate", "length", 2.0),)))


@pytest.mark.parametrize("event", [Appear("hall", at=1), Disappear("hall", at=1), Change("hall", "x", 1.0)])
def test_walls_that_would_change_fail_the_run(play, event):
    with pytest.raises(SimulationError, match="cannot change the walls of hall"):
        play(scene_of(events=(event,)))


def test_a_scene_needs_no_subject(play):
    trace, _ = play(replace(scene_of(thing("Guest", 1)), subject=None), "assert sensors == {}\nreturn {}")
    assert rows(trace, "message", name="seen") and rows(trace, "end")
