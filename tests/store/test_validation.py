"""Tests and scenes as files that a user has edited."""

import copy
import json
from contextlib import suppress
from random import Random

import msgspec
import pytest

from situate.base.diagnostic import InputError
from situate.model.context import AbstractTest, ContextObject
from situate.model.scene import Scene
from situate.placement.scene import Placer, Unplaceable
from situate.store.validation import read_valid
from situate.targets.render import Renderer
from tests.benches import project_with

WRITTEN = """
test T {
  hall: Hall; cart: Cart; guest: Guest
  distance(cart, guest) + 1 m <= 3 m
  when not sees(cart, guest): send seen(guest, 2 m)
  after 1 s: move guest at 1 m/s until guest.x > 0 m
  at 2 s: change cart.charge to 5 %
}
"""
ODD = [0, -1, 7, 1e308, 10**400, True, None, "", "x", "Thing", "polygon", "min", "speed", [], {}]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The project, and a test and its scene as plain JSON."""
    project = project_with(tmp_path_factory.mktemp("misfits"), scn=WRITTEN)
    written = project.specification.tests["T"]
    objects = tuple(ContextObject(variable.name, variable.type) for variable in written.fragment.variables)
    test = AbstractTest(objects=objects, spatial=written.fragment.conditions, events=written.events, subject="cart")
    scene = Placer(project.specification, test).place(0)
    return project, {type(one): json.loads(msgspec.json.encode(one)) for one in (test, scene)}


def read(project, kind, content):
    (path := project.folder / "edited.json").write_text(json.dumps(content))
    return read_valid(path, kind, project.specification)


def nested(depth):
    return {"node": "not", "operand": nested(depth - 1)} if depth else {"node": "constant", "value": True}


@pytest.mark.parametrize("kind", [AbstractTest, Scene])
@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"objects": {}, "version": 2}, "has version 2, and this situate reads version 1"),
        ({"until": -1}, "'until' must be from 0"),
        ({"events": [{"kind": "appear", "object": "gest"}]}, "no object 'gest'"),
        ({"events": [{"kind": "appear", "object": "guest", "after": 1}]}, "'after' must be the index of another"),
        ({"events": [{"kind": "change", "object": "cart", "attribute": "charge", "value": "5"}]}, "a whole number"),
        ({"spatial": [{"node": "measure", "name": "sees", "objects": ["cart", "gest"]}]}, "no object 'gest'"),
        ({"spatial": [{"node": "measure", "name": "sees", "objects": ["cart"]}]}, "no function 'sees' of 1"),
        ({"events": [{"kind": "approach", "object": "guest", "target": "kart"}]}, "no object 'kart'"),
        ({"events": [{"kind": "patrol", "object": "guest", "stops": []}]}, "a patrol needs a stop"),
        ({"events": [{"kind": "drop", "name": "lidar"}]}, "no message 'lidar'"),
        ({"events": [{"kind": "drop", "name": "go", "share": 10}]}, "'share' must be from 0 to 1"),
        ({"events": [{"kind": "drop", "name": "go", "robot": "guest"}]}, "guest, which is not driven"),
        ({"events": [{"kind": "freeze", "name": "go"}]}, "'freeze' cannot hit a signal"),
        ({"events": [{"kind": "repeat", "name": "lidar", "channel": "sensor"}]}, "'repeat' cannot hit a sensor"),
        ({"events": [{"kind": "halt", "object": "guest", "highest": [["by", 1]]}]}, "no range"),
        ({"drivers": [{"robot": "cart"}]}, "cart is driven twice"),
        ({"drivers": [{"robot": "guest"}]}, "not of the subject's class"),
        ({"assignments": [{"mission": "Fetch", "robot": "guest"}]}, "is no driven robot"),
        ({"expect": ["Stops"]}, "no requirement 'Stops'"),
        ({"spatial": [nested(200)]}, "nested deeper than the limit"),
    ],
)
def test_a_fault_is_named(stored, kind, change, complaint):
    project, files = stored
    content = {key: value for key, value in files[kind].items() if key not in ("walks", "version")} | change
    with pytest.raises(InputError, match=f"edited.json: error: .*{complaint}"):
        read(project, kind, content)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_any_edit_is_refused_or_can_be_placed_and_exported(stored, monkeypatch):
    monkeypatch.setattr("situate.placement.scene.EFFORT", 0)
    monkeypatch.setattr("situate.placement.diagnosis.TRIALS", 0)
    (project, files), random, exported = stored, Random(0), 0
    renderers = [Renderer(project.specification, name, {}, project.settings_file) for name in ("mujoco", "gazebo")]
    for kind in [AbstractTest, Scene] * 150:
        content = copy.deepcopy(files[kind])
        holder, key = random.choice(list(places(content)))
        holder[key] = random.choice(ODD)
        with suppress(InputError, Unplaceable):
            edited = read(project, kind, content)
            scene = edited if kind is Scene else Placer(project.specification, edited).place(0)
            exported += all(renderer.render(scene) for renderer in renderers)
    assert 10 < exported < 150
