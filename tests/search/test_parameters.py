"""The values and pauses that a search may vary."""

from random import Random

import pytest
from msgspec.structs import replace

from situate.model.context import AbstractTest, ContextObject
from situate.model.event import Send
from situate.model.scene import Scene, SceneObject
from situate.search.parameters import OpenParameters
from situate.simulate.job import earliest_times
from tests.projects import specification

TURTLE = """
:Cart a owl:Class . :Crate a owl:Class .
:Floor a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; owl:oneOf ( "wood" "tile" "ice" ) ] .
:floor a owl:DatatypeProperty ; rdfs:range :Floor .
:load a owl:DatatypeProperty ; rdfs:range xsd:int .
:pace a owl:DatatypeProperty ; rdfs:range xsd:double .
:lit a owl:DatatypeProperty ; rdfs:range xsd:boolean .
"""

MODEL = """
unit Cart.pace: km/h
message go()
constraint Light: not exists { c: Cart; c.load < -5 or c.load > 20 }
constraint Small: not exists { k: Crate; k.load > 12 }
property Spare for { c: Cart }: always (c.load >= 8 and c.floor != "ice" and not c.lit)
"""

VALUES = {"load": 10, "pace": 30.0, "floor": "wood", "lit": False}


def varied(more="", names=(), events=(), count=200):
    """Scenes from all over the leeway of a test with one cart, the corners first."""
    test = AbstractTest(objects=(ContextObject("cart", "Cart", VALUES),), names=names, events=events)
    scene = Scene(objects=(SceneObject(id="cart", type="Cart", x=0, y=0, values=VALUES),), events=events, until=9)
    open_parameters, random = OpenParameters(specification(TURTLE, MODEL + more), test), Random(0)
    assert replace(open_parameters.apply(scene, open_parameters.shares), parameters={}) == scene
    draws = [dict.fromkeys(open_parameters.shares, end) for end in (0, 1)]
    draws += ({name: random.random() for name in open_parameters.shares} for _ in range(count))
    return [open_parameters.apply(scene, shares) for shares in draws]


def values_of(scenes):
    return {name: {scene.objects[0].values[name] for scene in scenes} for name in VALUES}


def test_a_generated_value_stays_on_its_side_of_all_that_the_model_compares_it_with():
    assert values_of(varied()) == {"load": set(range(8, 21)), "pace": {30}, "floor": {"wood", "tile"}, "lit": {False}}


@pytest.mark.parametrize(
    ("conditions", "name", "ends"),
    [
        ("cart.load < 15", "load", (-5, 14)),
        ("cart.load == 10", "load", (10, 10)),
        ("cart.load * 2 < 30", "load", (10, 10)),
        ("30 km/h <= cart.pace <= 10 m/s", "pace", (30, 36)),
        ("cart.pace >= 30 km/h", "pace", (30, 30)),
        ("other: Cart; other.load == 3", "load", (8, 20)),
    ],
)
def test_a_written_test_gives_the_range_within_the_constraints(conditions, name, ends):
    test = AbstractTest(objects=(ContextObject("cart", "Cart", VALUES), ContextObject("other", "Cart")), names=("T",))
    open_parameters = OpenParameters(specification(TURTLE, f"{MODEL}test T {{ cart: Cart; {conditions} }}"), test)
    scene = Scene(objects=(SceneObject(id="cart", type="Cart", x=0, y=0, values=VALUES),))
    assert (
        tuple(
            open_parameters.apply(scene, dict.fromkeys(open_parameters.shares, end)).objects[0].values[name]
            for end in (0, 1)
        )
        == ends
    )


def test_generated_events_keep_their_order_and_their_place_behind_those_of_the_base_scene():
    events = (
        Send("go", at=1.0),
        Send("go", at=1.5),
        Send("go", after=1, delay=2.0),
        Send("go", at=3.0),
        Send("go", at=3.0),
    )
    scenes = varied("base { at 1 s: send go() }", events=events)
    assert [earliest_times(scene.events) for scene in scenes[:2]] == [[1, 1.25, 2.25, 2, 2], [1, 2, 6, 5, 5]]
    for scene in scenes:
        base, first, last, twin, other = earliest_times(scene.events)
        assert 1 == base < first < twin == other < last <= scene.until - 5.499


def test_written_times_and_the_values_of_an_xmi_file_stay():
    events = (Send("go", at=1.5),)
    assert {scene.events for scene in varied("test T { cart: Cart }", ("T",), events)} == {events}
    assert values_of(varied(names=("file",)))["load"] == {10}
