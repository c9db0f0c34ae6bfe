"""Small road networks in both formats, and a project that plays on one."""

import cmath
import math
from itertools import permutations

from situate.project.loader import open_project
from tests.projects import write_project

TURTLE = """
:Square a owl:Class . :Taxi a owl:Class . :Van a owl:Class . :Guest a owl:Class .
:Plan a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; owl:oneOf ( "NESW" "SEW" "NS" ) ] .
:Side a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; owl:oneOf ( "N" "E" "S" "W" ) ] .
:roads a owl:DatatypeProperty ; rdfs:domain :Square ; rdfs:range :Plan .
:label a owl:DatatypeProperty ; rdfs:domain :Square ; rdfs:range xsd:string .
:origin a owl:DatatypeProperty ; rdfs:range :Side .
:towards a owl:DatatypeProperty ; rdfs:range :Side .
"""

SCN = """
subject Taxi
site "town.xodr"
shape Square: area(20 m .. 30 m, 20 m .. 30 m)
shape Taxi: box(4 m, 2 m)
shape Van: box(6 m, 2 m)
shape Guest: disc(0.25 m)
base for 2 s { square: Square; taxi: Taxi }
"""

TOML = """
[sut.default]
python = "controller.py:Controller"
[simulation]
simulator = "sumo"
[target.sumo.catalogue]
Square = { type = "junction", arms = "roads", arm_length = 150 }
Taxi = { type = "vehicle", entry = "origin", exit = "towards" }
Van = { type = "vehicle", entry = "origin", exit = "towards" }
Guest = { type = "walker", entry = "origin" }
[target.openscenario.catalogue]
Thing = "vehicle"
"""


def lane(id, inner="", width=4, type="driving"):
    return f'<lane id="{id}" type="{type}">{inner}<width sOffset="0" a="{width}" b="0" c="0" d="0"/></lane>'


def road(id, curve, length, start=0j, heading=0.0, lanes=None, head="", attributes='junction="-1"'):
    lanes = lanes or f'<laneSection s="0"><left>{lane(1)}</left><right>{lane(-1)}</right></laneSection>'
    geometry = f'<geometry s="0" x="{start.real}" y="{start.imag}" hdg="{heading}" length="{length}">{curve}</geometry>'
    return f'<road id="{id}" {attributes}>{head}<planView>{geometry}</planView><lanes>{lanes}</lanes></road>\n'


def junction(id, centre, degrees, reach=9.0, curvature=0.0):
    """Its arms are 60 m long, and each has a way to each other."""
    arms = {f"{id}{number}": cmath.rect(1, math.radians(one)) for number, one in enumerate(degrees)}
    text, connections = "", ""
    for name, out in arms.items():
        text += road(name, f'<arc curvature="{curvature}"/>', 60, centre + reach * out, cmath.phase(out))
    for entry, exit in permutations(arms, 2):
        start, end = centre + (reach + 2j) * arms[entry], centre + (reach - 2j) * arms[exit]
        chord, first = end - start, -arms[entry] * abs(end - start)
        last = arms[exit] * abs(chord)
        terms = {"b": first, "c": 3 * chord - 2 * first - last, "d": first + last - 2 * chord}
        curve = " ".join(f'{name}U="{value.real}" {name}V="{value.imag}"' for name, value in terms.items())
        own = lane(-1, '<link><successor id="-1"/></link>')
        lanes = f'<laneOffset s="0" a="2"/><laneSection s="0"><right>{own}</right></laneSection>'
        link = f'<link><successor elementType="road" elementId="{exit}" contactPoint="start"/></link>'
        text += road(entry + exit, f"<paramPoly3 {curve}/>", abs(chord), start, 0, lanes, link, f'junction="{id}"')
        ends = f'incomingRoad="{entry}" connectingRoad="{entry}{exit}" contactPoint="start"'
        connections += f'<connection {ends}><laneLink from="1" to="-1"/></connection>\n'
    return f'{text}<junction id="{id}">\n{connections}</junction>\n'


def opendrive(*parts):
    return f'<?xml version="1.0"?>\n<OpenDRIVE>\n{"".join(parts)}</OpenDRIVE>\n'


CROSS = junction("cross", 1000 + 500j, (20, 110, 200, 290), curvature=0.02)
TEE = junction("tee", -300j, (0, 180, 255), reach=12)
TOWN = opendrive(CROSS, TEE)

NET = """<net version="1.20">
  <edge id=":a_b_0" function="internal"><lane id=":a_b_0_0" index="0" speed="9" shape="-8,-2 8,-2"/></edge>
  <edge id=":a_b_1" function="internal"><lane id=":a_b_1_0" index="0" speed="5" shape="2,-8 3.8,-3.8 8,-2"/></edge>
  <edge id="west" from="w" to="a_b"><lane id="west_0" index="0" speed="9" shape="-90,-2,1 -8,-2,1"/></edge>
  <edge id="south" from="s" to="a_b">
    <lane id="south_0" index="0" allow="pedestrian" speed="2" shape="5,-90 5,-8"/>
    <lane id="south_1" index="1" disallow="tram" speed="8" width="3" shape="2,-90 2,-8"/>
  </edge>
  <edge id="east" from="a_b" to="e"><lane id="east_0" index="0" speed="9" shape="8,-2 90,-2"/></edge>
  <junction id="a_b" type="traffic_light" intLanes=":a_b_0_0 :a_b_1_0">
    <request index="0" response="00" foes="10"/><request index="1" response="01" foes="01"/>
  </junction>
  <connection from="west" to="east" fromLane="0" toLane="0" via=":a_b_0_0"/>
  <connection from="south" to="east" fromLane="1" toLane="0" via=":a_b_1_0"/>
  <connection from=":a_b_0" to="east" fromLane="0" toLane="0"/>
  <connection from=":a_b_1" to="east" fromLane="0" toLane="0"/>
</net>
"""


def town_project(folder, scn="", network=TOWN, toml=TOML):
    name = "town.net.xml" if network.startswith("<net") else "town.xodr"
    write_project(folder, TURTLE, SCN.replace("town.xodr", name) + scn, toml)
    (folder / name).write_text(network, encoding="utf-8")
    (folder / "controller.py").write_text("")
    return open_project(folder)
