import math
from dataclasses import replace

import pytest

from situate.generate.encounters.pool import PartyPool
from situate.generate.encounters.staging import Staging
from situate.generate.encounters.timing import Stage
from situate.model.context import AbstractTest
from situate.model.scene import SceneObject
from tests.generate.encounters.crossing import TIMES, body, scene_of, track_of
from tests.projects import specification

TURTLE = """
:Ego a owl:Class . :Van a owl:Class . :Square a owl:Class .
:Side a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; owl:oneOf ( "top" "bottom" "left" "right" ) ] .
:comes a owl:DatatypeProperty , owl:FunctionalProperty ; rdfs:domain :Van ; rdfs:range :Side .
:goes a owl:DatatypeProperty , owl:FunctionalProperty ; rdfs:domain :Van ; rdfs:range :Side .
"""
SHAPES = """
subject Ego
shape Ego: box(4 m, 2 m)
shape Van: box(4 m, 2 m)
shape Square: area(10 m, 10 m)
"""
SIDES = """
base {
  not exists { v: Van; v.comes == "top"; not (v.y >= 20 m) }
  not exists { v: Van; v.comes == "bottom"; not (v.y <= -20 m) }
  not exists { v: Van; v.comes == "left"; not (v.x <= 80 m) }
  not exists { v: Van; v.comes == "right"; not (v.x >= 120 m) }
}
"""
SQUARE = SceneObject(id="square", type="Square", shape="area", x=100.0, y=0.0, length=10.0, width=10.0)
EGO = body("ego", "Ego", 50.0, -2.0, speed=10.0)
VAN = body("van1", "Van", 102.0, -30.0, math.pi / 2, speed=10.0, comes="bottom", goes="top")


def learnt(rules):
    stated = replace(specification(TURTLE, SHAPES + rules), has_traffic=True)
    stage = Stage(scene_of(SQUARE, EGO, VAN), {one.id: track_of(one) for one in (EGO, VAN)})
    return PartyPool(stated, Staging(stated), ["ego"]).learn(AbstractTest(id="t1"), stage)


def test_a_party_serves_on_all_sides_that_the_model_treats_alike():
    parties = learnt(SIDES)
    assert [(one.placed.x, one.placed.y, one.placed.values["comes"], one.placed.values["goes"]) for one in parties] == [
        (102, -30, "bottom", "top"),
        (130, 2, "right", "left"),
        (98, 30, "top", "bottom"),
        (70, -2, "left", "right"),
    ]
    for party in parties:
        assert party.track.x == pytest.approx(track_of(party.placed).x)
        assert party.track.y == pytest.approx(track_of(party.placed).y)


@pytest.mark.parametrize("rules", ["", SIDES.replace("v.y >= 20 m", "v.y >= 40 m")], ids=["unsaid", "unlike"])
def test_it_serves_only_where_it_was_seen_unless_the_model_shows_the_symmetry(rules):
    assert [party.placed for party in learnt(rules)] == [VAN]


def test_a_party_that_catches_up_with_another_keeps_the_pace_that_it_had():
    slowed = 10 * TIMES.clip(0, 6) + 3 * (TIMES - 6).clip(0)
    slow = body("van2", "Van", 102.0, 25.0, math.pi / 2, speed=3.0)

    def pace(*others):
        stated = replace(specification(TURTLE, SHAPES), has_traffic=True)
        tracks = {"ego": track_of(EGO), "van1": track_of(VAN, slowed)} | {one.id: track_of(one) for one in others}
        stage = Stage(scene_of(EGO, VAN, *others), tracks)
        return PartyPool(stated, Staging(stated), ["ego"]).learn(AbstractTest(id="t1"), stage)[0].pace

    assert (pace(slow), pace()) == pytest.approx((10, 3))
