"""The least gap in a trace is the least that there was, also where that came between two steps."""

import math
from random import Random

import pytest

from situate.model import event as e
from situate.model.expression import Compare, Constant, Measure
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.walls import gap_to_walls
from situate.semantics.world import World
from situate.simulate.contact import wall_distances
from situate.simulate.contact.near_misses import TOLERANCE, near_misses
from situate.simulate.contact.sweep import TimedPose, Trajectory, figure_of
from situate.simulate.contact.wall_distances import WallDistances
from tests import motorways
from tests.benches import rows, scene_of, thing
from tests.simulate.test_contacts import driving, going_to, instants

pytestmark = pytest.mark.usefixtures("play")  # which clears the controllers' modules away


def least(project, scene, one, other, measure=geometry.gap):
    return min(measure(world.entity(one), world.entity(other)) for _, world in instants(project, scene))


@pytest.mark.parametrize(("speed", "step"), [(1.0, 1.0), (5.0, 0.1), (5.0, 0.25)])
def test_the_subject_passes_a_person_between_two_steps(tmp_path, speed, step):
    scene = scene_of(thing("Guest", 0.25, 0.5), cart=thing("Cart", -1, speed=speed), until=2 / speed)
    assert least(driving(tmp_path, speed, step), scene, "cart", "guest") == pytest.approx(0.05, abs=TOLERANCE)


def test_the_centres_come_closest_while_the_gap_stays_the_same(tmp_path):
    scene = scene_of(thing("Crate", 0.4, 1), cart=thing("Cart", speed=1.0))
    closest = least(driving(tmp_path, 1, step=1), scene, "cart", "crate", geometry.distance)
    assert closest == pytest.approx(1, abs=TOLERANCE)


def test_an_object_coasts_past_a_subject_that_stands(tmp_path):
    scene = scene_of(thing("Guest", -1.5, 0.5, speed=10.0), until=0.3)
    assert least(driving(tmp_path, 0), scene, "cart", "guest") == pytest.approx(0.05, abs=TOLERANCE)


def test_a_walker_goes_round_the_subject_within_one_step_and_cuts_no_corner(tmp_path):
    scene = scene_of(thing("Guest", -2, 0.1), events=(going_to("guest", 2.0, 0.1, 5.0),))
    coarse = least(driving(tmp_path / "coarse", 0, step=1.0), scene, "cart", "guest")
    fine = least(driving(tmp_path / "fine", 0, step=0.01), scene, "cart", "guest")
    assert coarse == pytest.approx(fine, abs=TOLERANCE) and coarse > 0


def test_a_near_miss_and_a_later_crash_within_one_step_both_show(tmp_path):
    scene = scene_of(thing("Guest", 1, 0.5), thing("Crate", 3), cart=thing("Cart", speed=4.0), until=1.0)
    shown = []
    for t, world in instants(driving(tmp_path, 4, step=1.0), scene):
        cart = world.entity("cart")
        shown.append((t, cart.values["speed"], *(geometry.gap(cart, world.entity(id)) for id in ("guest", "crate"))))
    assert shown[1][:3] == pytest.approx((0.25, 4, 0.05), abs=0.005)
    assert (*shown[2][:2], shown[2][3]) == pytest.approx((0.575, 4, 0), abs=0.005)


def test_on_the_highway_a_car_crosses_just_behind_the_subject(tmp_path):
    scene = motorways.scene_of(motorways.car("Car", 20, -28, math.pi / 2, 30), speed=30)
    gaps = []
    for step in 2.0, 0.01:
        project = motorways.project_with(tmp_path / str(step), motorways.TOML.replace("0.2", str(step)))
        gaps.append(least(project, scene, "ego", "car"))
    assert gaps[0] == pytest.approx(gaps[1], abs=TOLERANCE) and 0 < gaps[0] < 2


def test_an_event_notices_a_near_miss_and_a_far_object_adds_no_instant(play):
    near = Compare("<=", Measure("gap", ("cart", "guest")), Constant(0.051))
    cart, events = thing("Cart", speed=1.0), (e.Send("go", when=near),)
    for side, times in (0.5, [0.3]), (2.0, []):
        scene = scene_of(thing("Guest", 0.25, side), cart=cart, until=0.5, events=events)
        trace, _ = play(scene, "return {'command': {'speed': 1}}")
        assert [row["t"] for row in rows(trace, name="go")] == times
        assert len({row["t"] for row in rows(trace)}) == 6 + len(times)


def random_trajectory(random, entity):
    """Anything from nearly straight and steady to wild, so that the quick tests and the search all have work."""
    reach, bend = random.choice((0.1, 1, 4)), random.choice((0, 0.02, 0.3, 1))
    x, y, heading = random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(-3, 3)
    dx, dy = random.uniform(-reach, reach), random.uniform(-reach, reach)
    poses = []
    for t in 0, 0.3, 1:
        off_x, off_y, turn = (random.uniform(-bend, bend) for _ in range(3))
        poses.append(TimedPose(t, x + t * dx + off_x, y + t * dy + off_y, heading + turn, 0))
    return Trajectory(entity.id, poses, figure_of(entity))


def test_the_instants_show_the_least_gap_that_dense_sampling_finds(tmp_path):
    random, world, found = Random(2), World(driving(tmp_path, 0).specification), 0
    for _ in range(300):
        entities = [world.appear(id, random.choice(("Cart", "Crate")), {"x": 0, "y": 0}) for id in ("one", "other")]
        ways = {entity.id: random_trajectory(random, entity) for entity in entities}
        extra = near_misses(world, ["one"], ways, [0, 1_000_000], WallDistances(world))
        shown = [0, 1, *(time / 1e6 for time in extra)]
        times = [*shown, *(index / 50 for index in range(50))]
        gaps = [plane.gap(*(way.footprint_at(t) for way in ways.values())) for t in times]
        assert min(gaps[: len(shown)]) <= min(gaps) + TOLERANCE
        found += bool(extra)
    assert found > 30


class NeverFar:
    def is_beyond(self, id, x, y, metres):
        return False


def test_skipping_far_walls_changes_no_instant_also_when_they_move(tmp_path, monkeypatch):
    random, world = Random(3), World(driving(tmp_path, 0).specification)
    measured = []
    monkeypatch.setattr(wall_distances, "gap_to_walls", lambda *given: measured.append(1) or gap_to_walls(*given))
    walls, found, steps = WallDistances(world), 0, 0
    for _ in range(150):
        # It passes the corner of a room from outside, where the gap dips.
        side, stride, bend = random.uniform(0.3, 1.8), random.choice((0.02, 0.05, 0.3)), random.choice((0, 0.1))
        world.appear("hall", "Hall", {"x": 0, "y": -side - math.hypot(5, 3), "heading": math.atan2(5, 3)})
        entity = world.appear("one", random.choice(("Cart", "Crate")), {"x": 0, "y": 0})
        first = random.uniform(-8, -2) * stride
        for step in range(10):
            poses = [TimedPose(t, first + (step + t) * stride, 0, (step + t) * bend, 0) for t in (0, 1)]
            moving = {"one": Trajectory("one", poses, figure_of(entity))}
            extra = near_misses(world, ["one"], moving, [0, 1_000_000], walls)
            assert extra == near_misses(world, ["one"], moving, [0, 1_000_000], NeverFar())
            found, steps = found + bool(extra), steps + 1
    assert found > 30 and len(measured) < steps / 3
