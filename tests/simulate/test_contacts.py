"""What happens between two steps shows in the trace, and nothing passes through a solid, in every simulator."""

import io
import math
from importlib.metadata import EntryPoint
from itertools import groupby
from random import Random

import numpy
import pytest
from msgspec.structs import replace

from situate.campaign.systems import config_of
from situate.model import event as e
from situate.model.expression import Compare, Constant, Measure, Read
from situate.model.scene import Scene, SceneObject
from situate.project.loader import open_project
from situate.semantics import footprint as plane
from situate.semantics import geometry
from situate.semantics.world import World
from situate.simulate import runner
from situate.simulate.adapter import SimulationError, State, simulators
from situate.simulate.contact.sweep import TimedPose, Trajectory, first_contact
from situate.simulate.simulator import Simulator
from tests import motorways, roads
from tests.benches import PYTHON, controller, job_of, project_with, rows, scene_of, thing
from tests.projects import write_project
from tests.simulate import building

pytestmark = pytest.mark.usefixtures("play")  # which clears the controllers' modules away

NOTCHED = ((-1, -1), (1, -1), (1, -0.5), (0, 0), (1, 0.5), (1, 1), (-1, 1))


def instants(project, scene, sink=None):
    """Runs the scene, and yields each time with the world as the trace has it then."""
    if sink is None:
        runner.run(config_of(project), job_of(project, scene), sink := io.BytesIO())
    world = World(project.specification)
    for t, records in groupby(rows(sink.getvalue()), key=lambda row: row["t"]):
        for row in records:
            if row["kind"] == "appear":
                world.appear(row["id"], row["type"], row["values"])
            elif row["kind"] == "change":
                world.change(row["id"], row.get("values", {}))
        yield t, world


def story(project, scene, one, other, sink=None):
    """The instants at which the two touch, each with the values of both; and their values at the end."""
    touches = []
    for t, world in instants(project, scene, sink):
        values = dict(world.entity(one).values), dict(world.entity(other).values)
        if geometry.gap(world.entity(one), world.entity(other)) <= 0:
            touches.append((t, *values))
    return touches, *values


def driving(folder, speed, step=0.1, scn="", body=None):
    catalogue = f'[target.mujoco.catalogue]\nThing = "solid"\nCart = {{ type = "drive", max_speed = {speed or 1} }}\n'
    source = controller(body or f"return {{'command': {{'speed': {speed}}}}}")
    return project_with(folder, source, scn, f"{PYTHON}{catalogue}[simulation]\nstep = {step}")


def going_to(id, x, y, speed):
    return e.Move(id, (Compare("==", Read(id, "x"), Constant(x)), Compare("==", Read(id, "y"), Constant(y))), speed)


def random_figure(random, sizes):
    """As the language writes it, and as a scene has it."""
    length, width, kind = random.choice(sizes), random.choice(sizes), random.choice(["disc", "box", "polygon"])
    if kind == "box":
        return f"box({length} m, {width} m)", {"shape": kind, "length": length, "width": width}
    square = {"shape": kind, "length": length, "width": length}
    if kind == "disc":
        return f"disc({length / 2} m)", square
    points = tuple((x * length / 2, y * length / 2) for x, y in NOTCHED)
    return f"polygon({', '.join(f'({x} m, {y} m)' for x, y in points)})", square | {"points": points}


@pytest.mark.parametrize("seed", range(24))
def test_in_mujoco_any_shape_at_any_speed_meets_a_solid_with_that_speed_and_does_not_sink_in(tmp_path, seed):
    random = Random(seed)
    (robot_text, robot), (kerb_text, kerb) = random_figure(random, (0.1, 0.5)), random_figure(random, (0.004, 0.3, 1.0))
    speed, step = random.choice((1.0, 2.5, 30.0)), random.choice((0.05, 0.1, 1.0))
    scn = f"subject Robot\nshape Robot: {robot_text}\nshape Kerb: {kerb_text}"
    catalogue = f'Kerb = {{ type = "solid", height = 0.01 }}\nRobot = {{ type = "drive", max_speed = {speed} }}'
    toml = f"{PYTHON}[simulation]\nstep = {step}\n[target.mujoco.catalogue]\n{catalogue}"
    write_project(tmp_path, ":Robot a owl:Class . :Kerb a owl:Class .", scn, toml)
    (tmp_path / "controller.py").write_text(controller(f"return {{'command': {{'speed': {speed}}}}}"))
    objects = (
        SceneObject(id="robot", type="Robot", x=-1.3, y=0.0, values={"speed": speed}, **robot),
        SceneObject(id="kerb", type="Kerb", x=0.0, y=0.0, heading=random.choice((0.0, 0.6)), **kerb),
    )
    speeds = []
    for _, world in instants(open_project(tmp_path), Scene(objects=objects, subject="robot", until=2.0)):
        depth = plane.overlap(*(geometry.footprint(world.entity(id)) for id in ("robot", "kerb")))
        assert depth < 0.005
        speeds += [world.entity("robot").values["speed"]] if depth >= 0 else []
    assert speeds[0] == pytest.approx(speed, rel=0.01)


@pytest.mark.parametrize("speed", [1, 40])
def test_a_wall_is_met_at_its_line_with_the_speed_before_the_impact_and_holds(tmp_path, speed):
    scene = scene_of(cart=thing("Cart", 4, speed=float(speed)))
    track = [dict(world.entity("cart").values) for _, world in instants(driving(tmp_path, speed), scene)]
    assert next(one["speed"] for one in track if one["x"] >= 4.8) == pytest.approx(speed, rel=0.01)
    assert max(one["x"] for one in track) < 4.805


@pytest.mark.parametrize(("side", "touches"), [(0.4495, True), (0.4505, False)])
def test_a_graze_within_one_step_shows_and_a_near_miss_does_not(tmp_path, side, touches):
    scene = scene_of(thing("Guest", 0.25, side), cart=thing("Cart", -2, speed=5.0), until=0.6)
    found, _, _ = story(driving(tmp_path, 5), scene, "cart", "guest")
    assert [(0.4 < t < 0.5, round(cart["speed"])) for t, cart, _ in found] == ([(True, 5)] if touches else [])


def test_the_bumper_a_perception_rule_and_an_event_all_notice_a_contact_that_is_over_by_the_next_step(tmp_path):
    rule = "perceive go() when { c: Cart; g: Guest; gap(c, g) <= 0 m }"
    body = "return {'command': {'speed': 5}, 'actions': [{'name': 'beep'}] * bool(sensors['bumper'])}"
    touch = Compare("<=", Measure("gap", ("cart", "guest")), Constant(0.0))
    events = (e.Change("cart", "charge", 1, when=touch),)
    scene = scene_of(thing("Guest", 0.25, 0.445), cart=thing("Cart", -2, speed=5.0), until=0.7, events=events)
    project, sink = driving(tmp_path, 5, scn=rule, body=body), io.BytesIO()
    runner.run(config_of(project), job_of(project, scene), sink)
    for wanted in {"kind": "message", "name": "go"}, {"name": "beep"}, {"values": {"charge": 1}}:
        assert [row["t"] for row in rows(sink.getvalue(), **wanted)] == [0.5]


@pytest.mark.parametrize(("speed", "step"), [(1.3, 0.1), (40.0, 0.1), (3.0, 1.0)])
def test_an_object_that_coasts_into_the_subject_shows_the_contact_with_its_speed(tmp_path, speed, step):
    scene = scene_of(thing("Guest", 2, 0, math.pi, speed=speed))
    touches, cart, guest = story(driving(tmp_path, 0, step), scene, "cart", "guest")
    assert touches[0][0] == pytest.approx(1.55 / speed, abs=0.011) and touches[0][2]["speed"] == speed
    assert (cart["x"], guest["x"], guest["speed"]) == pytest.approx((0, 0.45, 0), abs=0.002)


def test_a_walker_who_crosses_within_one_step_is_hit_and_stops_the_subject(tmp_path):
    events = (going_to("guest", 0.0, 2.0, 3.0),)
    scene = scene_of(thing("Guest", 0, -1), cart=thing("Cart", -1.7, speed=4.0), until=1.0, events=events)
    touches, _, _ = story(driving(tmp_path, 4, step=1.0), scene, "cart", "guest")
    assert 0.3 < touches[0][0] < 0.35 and touches[0][1]["speed"] == pytest.approx(4)


def test_a_fast_walker_does_not_jump_over_what_has_come_into_its_way(tmp_path):
    events = going_to("guest", 4.0, 2.0, 30.0), e.Change("crate", "y", 2.0, at=0.1)
    things = thing("Guest", -4, 2), thing("Crate", 0.5, -2)
    far = scene_of(*things, cart=thing("Cart", 4.5, -2.5), events=events, until=0.2)
    *_, guest = story(driving(tmp_path, 0), far, "cart", "guest")
    assert guest["x"] < -0.25
    # Near the subject the step is cut into slices, which leaves the walker the time to go round.
    *_, guest = story(driving(tmp_path, 0), scene_of(*things, events=events, until=0.2), "cart", "guest")
    assert guest["x"] < 1.5 and abs(guest["y"] - 2) > 0.5


def test_an_area_that_the_subject_crosses_within_one_step_shows(tmp_path):
    scn, turtle = (
        "subject Cart\nshape Cart: disc(0.2 m)\nshape Line: area(0.02 m, 2 m)",
        ":Cart a owl:Class . :Line a owl:Class .",
    )
    write_project(tmp_path, turtle, scn, f"{PYTHON}[simulation]\nstep = 1")
    (tmp_path / "controller.py").write_text(controller("return {'command': {'speed': 1}}"))
    line = SceneObject(id="line", type="Line", shape="area", x=0.5, y=0.0, length=0.02, width=2.0)
    scene = Scene(objects=(thing("Cart", speed=1.0), line), subject="cart", until=2.0)
    touches, cart, _ = story(open_project(tmp_path), scene, "cart", "line")
    assert [t for t, _, _ in touches] == pytest.approx([0.29, 0.5], abs=0.001)  # it enters, and is right on it
    assert cart["x"] == pytest.approx(2)


def road_project(folder, step):
    project = roads.project_with(folder, roads.TOML.replace('simulator = "sumo"', f'simulator = "sumo"\nstep = {step}'))
    (folder / "controller.py").write_text(controller())
    return project


@pytest.mark.parametrize("step", [0.1, 1.0])
def test_in_sumo_a_vehicle_stops_where_it_meets_a_walker(tmp_path, step):
    scene = roads.scene_of(roads.guest(3.2, -21.0), taxi=roads.vehicle("Taxi", "S", 60, "N", speed=30.0), until=3.0)
    touches, taxi, _ = story(road_project(tmp_path, step), scene, "taxi", "guest")
    assert (touches[0][0], touches[0][1]["speed"]) == pytest.approx((36.85 / 30, 30), abs=0.001)
    assert (taxi["y"], taxi["speed"]) == pytest.approx((-23.15, 0), abs=0.001)


def test_in_sumo_both_vehicles_of_a_crash_stay_and_the_next_driver_stops_behind_them(tmp_path):
    vans = roads.vehicle("Van", "S", 40, "N"), roads.vehicle("Van", "S", 100, "N", id="next", speed=8.0)
    scene = roads.scene_of(*vans, taxi=roads.vehicle("Taxi", "S", 60, "N", speed=30.0), until=14.0)
    project = road_project(tmp_path, 0.2)
    touches, taxi, van = story(project, scene, "taxi", "van")
    assert touches[0][1]["speed"] == 30 and (taxi["speed"], van["speed"]) == (0, 0)
    assert van["y"] - taxi["y"] == pytest.approx(5, abs=0.001)
    touches, _, behind = story(project, scene, "taxi", "next")
    assert not touches and taxi["y"] - behind["y"] == pytest.approx(7.5, abs=0.2)


@pytest.mark.parametrize("step", [0.2, 2.0])
def test_on_the_highway_a_corner_that_clips_a_crossing_car_is_a_crash(tmp_path, step):
    project = motorways.project_with(tmp_path, motorways.TOML.replace("0.2", str(step)))
    crosser = motorways.car("Car", 20, -17 + 2.99, math.pi / 2, 30)
    touches, ego, _ = story(project, motorways.scene_of(crosser, speed=30), "ego", "car")
    assert (touches[0][1]["speed"], touches[0][2]["speed"]) == (30, 30)
    assert ego["wrecked"] and ego["x"] == pytest.approx(17, abs=0.001)


class Glider:
    """An adapter as a user writes one. The cart goes along x at 4 m/s, as far as `limit`."""

    limit = math.inf

    def __init__(self, setup):
        self.x, self.speed, self.seconds = 0.0, 4.0, setup.step

    def state(self):
        return State({"cart": {"x": self.x, "speed": self.speed}})

    def step(self, command):
        self.x = min(self.x + 4 * self.seconds, self.limit)
        self.speed = 4.0 if self.x < self.limit else 0.0

    def put(self, id, values): ...
    def sense(self): ...
    def close(self): ...


@pytest.fixture
def gliding(tmp_path, monkeypatch):
    project = driving(tmp_path, 4, step=0.5)
    monkeypatch.setitem(simulators(), "glider", EntryPoint("glider", f"{__name__}:Glider", "situate.simulators"))
    monkeypatch.setattr(runner, "connect", lambda name: Simulator("glider"))
    return project, scene_of(thing("Guest", 3), cart=thing("Cart", speed=4.0))


def test_a_simulator_that_reports_only_its_steps_still_gives_the_speed_before_the_impact(gliding, monkeypatch):
    monkeypatch.setattr(Glider, "limit", 2.55 - 1e-9)
    touches, cart, _ = story(*gliding, "cart", "guest")
    assert (touches[0][1]["speed"], cart["speed"]) == (4, 0)


@pytest.mark.parametrize(("obstacles", "name"), [(3, "guest"), (2, r"the wall at \(5.00 m")])
def test_a_simulator_that_lets_the_subject_through_a_solid_fails_the_run(gliding, obstacles, name):
    (project, scene), sink = gliding, io.BytesIO()
    with pytest.raises(SimulationError, match=f"let cart drive into {name}"):
        runner.run(config_of(project), job_of(project, replace(scene, objects=scene.objects[:obstacles])), sink)
    assert bool(story(project, scene, "cart", "guest", sink)[0]) == (name == "guest")


def test_the_sweep_finds_the_contact_that_dense_sampling_finds():
    random, found = Random(1), 0
    figures = plane.Disc(0, 0, 0.2), plane.Rectangle(0, 0, 1, 0, 0.6, 0.01), plane.Rectangle(0, 0, 1, 0, 0.3, 0.2)

    def body():
        poses = [
            TimedPose(t, random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(-3, 3), 0) for t in (0, 0.4, 1)
        ]
        return Trajectory("", poses, random.choice(figures))

    for _ in range(60):
        one, other = body(), body()
        sampled = next(
            (t / 500 for t in range(501) if not plane.gap(*(b.footprint_at(t / 500) for b in (one, other)))), None
        )
        if sampled:
            time, found = first_contact(one, other, 0, 1), found + 1
            assert time <= sampled + 1e-4 and not plane.gap(one.footprint_at(time), other.footprint_at(time))
    assert found > 10


def wall_with_a_nose():
    """6 m by 4 m. A wall stands at x = 4 m, and one cell sticks out of the bottom wall up to y = 1 m, at x = 2 m."""
    shades = numpy.full((80, 120), 254, numpy.uint8)
    shades[[0, -1]] = shades[:, [0, 80, -1]] = shades[:20, 40] = 0
    return shades


@pytest.mark.usefixtures("play")
@pytest.mark.parametrize(("y", "least"), [(1.25, 0.05), (1.19, 0.0)])
def test_to_pass_or_graze_a_wall_of_the_map_between_two_steps_is_an_instant(tmp_path, y, least):
    cart, body = building.put("cart", "Cart", 0.5, y, speed=1.0), "return {'command': {'speed': 1}}"
    one = building.played(
        tmp_path, "", cart, body=body, shades=wall_with_a_nose(), toml="[simulation]\nstep = 1", until=2
    )
    clearances = {t: geometry.clearance(world, world.entity("cart")) for t, world in one.instants()}
    closest = min(clearances, key=clearances.get)
    assert clearances[closest] == pytest.approx(least, abs=1e-3) and 1.4 < closest < 1.6


@pytest.mark.usefixtures("play")
def test_two_driven_robots_meet_at_an_instant_that_has_both_their_speeds(tmp_path):
    carts = building.put("cart", "Cart", -1, speed=1.0), building.put("other", "Cart", 1.07, 0, math.pi, speed=1.0)
    one = building.played(
        tmp_path, "drive other", *carts, scn="base { cart: Cart }", body="return {'command': {'speed': 1}}", until=1
    )
    for t, world in one.instants():
        if geometry.touches(world, *map(world.entity, ("cart", "other"))):
            assert t == pytest.approx(0.835, abs=2e-3)
            assert [world.entity(id).values["speed"] for id in ("cart", "other")] == pytest.approx([1, 1], abs=0.01)
            return
    pytest.fail("they never touch")
