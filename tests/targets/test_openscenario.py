"""What OpenSCENARIO and OpenDRIVE define beyond their schemas, and a player relies on."""

import math
from pathlib import Path
from xml.etree import ElementTree

import pytest

from situate.model import event as ev
from situate.model.metamodel import Class, Metamodel
from situate.model.scene import Scene, SceneObject, Walk
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.targets.render import Renderer
from situate.targets.settings import TargetSettings
from tests.targets.test_exports import schema

CATALOGUE = {"Street": "road", "Wide": {"type": "road", "lanes": 4}, "Car": "vehicle", "Walker": "pedestrian"}
SIZES = {"Street": ("area", 40, 7), "Wide": ("area", 40, 14), "Car": ("box", 5, 2), "Walker": ("disc", 0.5, 0.5)}
SPECIFICATION = Specification(
    metamodel=Metamodel(classes={name: Class(name=name) for name in CATALOGUE}),
    shapes={name: Shape(kind, (length, length), (width, width)) for name, (kind, length, width) in SIZES.items()},
)


def placed(id, type, x, y, degrees=0, **values):
    shape, length, width = SIZES[type]
    heading = math.radians(degrees)
    return SceneObject(
        id=id, type=type, shape=shape, x=x, y=y, heading=heading, length=length, width=width, values=values
    )


def export(*objects, **fields):
    targets = {"openscenario": TargetSettings(catalogue=CATALOGUE)}
    renderer = Renderer(SPECIFICATION, "openscenario", targets, Path("situate.toml"))
    files = renderer.render(Scene(objects=objects, until=4, **fields))
    schema("OpenSCENARIO_1_2").validate(files["scenario.xosc"])
    schema("opendrive_17_core").validate(files["road.xodr"])
    scenario, road = (ElementTree.fromstring(files[name]) for name in ("scenario.xosc", "road.xodr"))
    return scenario, road, "\n".join(map(str, renderer.warnings))


def points(element):
    return [(round(float(one.get("x")), 2), round(float(one.get("y")), 2)) for one in element.iter("WorldPosition")]


def test_a_vehicle_is_placed_by_its_rear_axle_wherever_it_has_a_position():
    cars = placed("early", "Car", 0, 0, 90), placed("late", "Car", 20, 0, 180)
    events = ev.Appear("late", at=1), ev.Move("early", (), at=1)
    scenario, _, _ = export(*cars, events=events, walks=(Walk(1, ((0, 10), (10, 10))),))
    car = scenario.find(".//Vehicle")
    assert [float(axle.get("positionX")) for axle in car.find("Axles")] == [3, 0]
    assert float(car.find(".//Center").get("x")) == 1.5
    assert points(scenario.find(".//TeleportAction")) == [(0, -1.5)]
    assert points(scenario.find(".//AddEntityAction")) == [(21.5, 0)]
    assert points(scenario.find(".//Polyline"))[:4] == [(0, -1.5), (0, 8.49), (-1.5, 10), (8.5, 10)]


def test_whatever_has_a_speed_goes_where_it_heads_unless_it_is_driven():
    walkers = [placed(id, "Walker", x, -3, 90, speed=1.5) for id, x in (("early", 10), ("late", 12))]
    others = placed("waiting", "Walker", 14, -3, 90), placed("ego", "Car", -15, -1.75, speed=5)
    events = ev.Appear("late", at=1), ev.Change("waiting", "speed", 2.0, at=2)
    scenario, _, _ = export(placed("street", "Street", 0, 0), *walkers, *others, events=events, subject="ego")
    early, late, waiting = scenario.iter("Polyline")
    assert points(early) == [(10, -3), (10, 4.5)]
    assert points(late) == [(12, -3), (12, 4.5)]
    assert [float(one.get("dx")) for one in waiting.iter("RelativeObjectPosition")] == [0, 10]


def links(road):
    """Of each road: its own links, and those of its lanes."""
    found = []
    for one in road.iter("road"):
        own = [(link.tag, link.get("elementId"), link.get("contactPoint")) for link in one.findall("link/*")]
        lanes = {
            int(lane.get("id")): int(link.get("id")) for lane in one.iter("lane") for link in lane.findall("link/*")
        }
        found.append((own, lanes))
    return found


@pytest.mark.parametrize(
    ("degrees", "tag", "contact", "lanes"),
    [(0, "predecessor", "start", {1: 1, -1: -1}), (180, "successor", "end", {1: -1, -1: 1})],
)
def test_roads_that_meet_end_to_end_are_linked_both_ways(degrees, tag, contact, lanes):
    _, road, warnings = export(placed("west", "Street", -20, 0), placed("east", "Street", 20, 0, degrees))
    assert links(road) == [([("successor", "2", contact)], lanes), ([(tag, "1", "end")], lanes)]
    assert not warnings


@pytest.mark.parametrize(
    ("other", "linked"),
    [
        (placed("b", "Street", 0, 0, 90), {}),
        (placed("b", "Street", 40, 3.5), {}),
        (placed("b", "Wide", 40, 0), {1: 1, -1: -1}),
    ],
)
def test_roads_that_meet_in_another_way_get_a_warning(other, linked):
    _, road, warnings = export(placed("a", "Street", 0, 0), other)
    assert links(road)[0][1] == linked
    assert "the roads a and b meet" in warnings
