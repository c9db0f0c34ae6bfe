"""Reading OpenDRIVE files and SUMO networks."""

import cmath
import math
import re

import pytest

from situate.base.diagnostic import InputError, Place
from situate.language.road_network import read_network
from tests.towns import NET, TOWN, lane, opendrive, road

CENTRED = f'<laneOffset s="0" a="2"/><laneSection s="0"><right>{lane(-1)}</right></laneSection>'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "town").write_bytes(text.encode(encoding))
        return read_network(tmp_path / "town", Place())

    return read


@pytest.mark.parametrize(
    ("curve", "length", "end"),
    [
        ("<line/>", 30, 30),
        ('<arc curvature="-0.1"/>', 5 * math.pi, 10 - 10j),
        (f'<spiral curvStart="0" curvEnd="{math.pi / 20}"/>', 20, 20 * (0.779893 + 0.438259j)),  # Fresnel's integrals
        ('<poly3 a="0" b="0" c="0.05" d="0"/>', 5 * (math.sqrt(2) + math.asinh(1)), 10 + 5j),
        ('<paramPoly3 bU="10" cV="5"/>', 11.478, 10 + 5j),
        ('<paramPoly3 bU="0.6" bV="0.8" pRange="arcLength"/>', 10, 6 + 8j),
    ],
)
def test_each_kind_of_curve_ends_where_its_formula_says(read, curve, length, end):
    (one,) = read(opendrive(road("a", curve, length, 7 + 3j, 1.0, CENTRED))).lanes.values()
    assert complex(*one.shape[-1]) == pytest.approx(7 + 3j + end * cmath.rect(1, 1.0), abs=0.01)


@pytest.mark.parametrize(("rule", "shape"), [("RHT", ((0, -3), (30, -3))), ("LHT", ((30, -3), (0, -3)))])
def test_lanes_are_stacked_outwards_and_run_as_traffic_does(read, rule, shape):
    lanes = f'<laneSection s="0"><right>{lane(-2)}{lane(-1, width=1, type="median")}</right></laneSection>'
    limit = '<type s="0"><speed max="36" unit="km/h"/></type>'
    (one,) = read(opendrive(road("a", "<line/>", 30, 0j, 0, lanes, limit, f'rule="{rule}"'))).lanes.values()
    assert (one.shape, one.width, one.limit) == (shape, 4, pytest.approx(10))


def test_links_between_sections_lead_the_way_that_each_lane_is_driven(read):
    left, right = (lane(id, f'<link><successor id="{id}"/></link>') for id in (1, -1))
    sections = "".join(f'<laneSection s="{s}"><left>{left}</left><right>{right}</right></laneSection>' for s in (0, 9))
    lanes = read(opendrive(road("a", "<line/>", 30, lanes=sections))).lanes
    onward = {id: one.successors for id, one in lanes.items() if one.successors}
    assert onward == {"a/0/-1": ("a/1/-1",), "a/1/1": ("a/0/1",)}


def test_a_sumo_network_gives_its_lanes_for_cars_with_their_right_of_way(read):
    network = read(NET)
    assert "south_0" not in network.lanes
    assert (network.lanes["south_1"].successors, network.lanes["south_1"].width) == ((":a_b_1_0",), 3)
    assert (network.lanes[":a_b_1_0"].junction, network.lanes[":a_b_1_0"].yields_to) == ("a_b", (":a_b_0_0",))
    assert network.with_lights == {"a_b"}


def test_a_sumo_network_without_lanes_in_its_junctions_gets_straight_ones(read):
    lanes = read(re.sub(r' via="[^"]*"|.*(id|from)=":.*\n', "", NET)).lanes
    across = lanes[lanes["south_1"].successors[0]]
    assert (across.junction, across.shape, across.successors) == ("a_b", ((2, -8), (8, -2)), ("east_0",))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TOWN.replace("\n", "\r\n"), "utf-8-sig"),
        (TOWN, "utf-16"),
        ("\n" + TOWN.replace("<OpenDRIVE>", '<OpenDRIVE xmlns="urn:asam"><!-- Straße -->'), "utf-8"),
    ],
    ids=["windows", "utf-16", "namespace"],
)
def test_a_file_reads_the_same_however_it_is_saved(read, text, encoding):
    assert read(text, encoding).lanes == read(TOWN).lanes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOWN[:700], "town:4.*not well-formed"),
        ("<osm/>", "town:1.*starts with <osm>"),
        (opendrive(), "no lane for cars"),
        (TOWN.replace('length="60"', 'length="6,5"', 1), "town:3.*'length' needs a number"),
        (TOWN.replace('length="60"', 'length="1e8"', 1), "limit of 2000 km"),
        (TOWN.replace('elementId="cross1"', 'elementId="gone"', 1), "town:7.*no road with the id 'gone'"),
        (TOWN.replace('id="cross1"', 'id="cross0"', 1), "town:4.*two roads"),
        (NET.replace('fromLane="1"', 'fromLane="7"'), "town:14.*no lane 7 of an edge 'south'"),
        (NET.replace("2,-90 2,-8", "2,nan 2,-8"), "town:7.*'shape' needs a number"),
        ('<!DOCTYPE net [<!ENTITY e SYSTEM "other.xml">]><net>&e;</net>', "other files are never read"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_faulty_file_is_an_error_at_its_line(read, text, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read(text)
