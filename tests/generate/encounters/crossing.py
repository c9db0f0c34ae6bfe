"""A road that others cross at x = 50 m, with runs in which everybody goes straight on."""

import math
from dataclasses import replace

import numpy as np

from situate.coverage.tracks import Track
from situate.model.context import AbstractTest
from situate.model.scene import Scene, SceneObject
from situate.model.trace import TRACE_VERSION, Appeared, Changed, End, Header, LinkMade
from situate.oracle.judge import judge
from tests.projects import specification

TURTLE = """
:Ego a owl:Class . :Van a owl:Class . :Shed a owl:Class .
:Start a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; owl:oneOf ( "near" "far" ) ] .
:start a owl:DatatypeProperty , owl:FunctionalProperty ; rdfs:domain :Van ; rdfs:range :Start .
:meets a owl:ObjectProperty ; rdfs:domain :Van ; rdfs:range :Ego .
"""
SCN = """
subject Ego
shape Ego: box(4 m, 2 m)
shape Van: box(4 m, 2 m)
shape Shed: box(30 m, 30 m)
hard constraint Met: not exists { v: Van; e: Ego; not (v meets e) }
hard constraint Few: count { v: Van } <= 2
base for 12 s {
  ego: Ego
  not exists { v: Van; v.start == "near"; not (-40 m <= v.y <= -10 m) }
  not exists { v: Van; v.start == "far"; not (-100 m <= v.y <= -40 m) }
}
property Clear for { e: Ego; v: Van }: always gap(e, v) >= 3 m
"""
TIMES = np.arange(0, 61) / 5


def crossing(more=""):
    return replace(specification(TURTLE, SCN + more), has_traffic=True)


def body(id, type, x, y, heading=0.0, size=(4.0, 2.0), **values):
    length, width = size
    return SceneObject(
        id=id, type=type, shape="box", x=x, y=y, heading=heading, length=length, width=width, values=values
    )


def ego(x=0.0):
    return body("ego", "Ego", x, 0.0, speed=10.0)


def van(y=-20.0, id="van1", speed=10.0):
    return body(id, "Van", 50.0, y, math.pi / 2, speed=speed, start="near" if y >= -40 else "far")


def track_of(one, way=None):
    """By default at its steady speed."""
    way = one.values.get("speed", 0.0) * TIMES if way is None else way
    x, y = one.x + way * math.cos(one.heading), one.y + way * math.sin(one.heading)
    return Track(one.id, one.type, one.length, one.width, TIMES, x, y, np.full_like(TIMES, one.heading))


def records_of(scene, ways=None):
    tracks = [track_of(one, (ways or {}).get(one.id)) for one in scene.objects]
    records = [Header(version=TRACE_VERSION, si=True)]
    records += [Appeared(0.0, one.id, one.type, one.attributes()) for one in scene.objects]
    records += [LinkMade(0.0, link.source, link.relation, link.target) for link in scene.links]
    for index, time in enumerate(TIMES.tolist()):
        records += [Changed(time, one.id, {"x": float(one.x[index]), "y": float(one.y[index])}) for one in tracks]
    return [*records, End(12.0)]


def scene_of(*objects):
    return Scene(objects=objects, subject="ego")


def teach(search, stated, scene, test=None):
    records = records_of(scene)
    result = judge(stated, records, witnesses=False)
    search.learn(test or AbstractTest(id="t1"), scene, records, result)
    return result
