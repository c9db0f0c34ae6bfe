import json

import pytest

import situate
from situate.base.diagnostic import InputError
from tests.projects import write_project

TURTLE = """
:Robot a owl:Class . :Door a owl:Class . :Zone a owl:Class .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:limit a owl:DatatypeProperty ; rdfs:domain :Zone ; rdfs:range xsd:double .
:parkedIn a owl:ObjectProperty ; rdfs:domain :Robot ; rdfs:range :Zone .
"""
SITE = """
subject Robot
unit Zone.limit: m/s
shape Robot: disc(0.25 m)
shape Door: box(0.1 m, 2 m)
shape d: Door when d.open: area(0.1 m, 2 m)
shape Zone: area(4 m, 4 m)
site {
  gate: Door; gate at (3 m, 0 m, 0 deg); gate.open
  yard: Zone; yard at (0 m, 0 m, 0 deg); yard.limit == 0.5 m/s
}
"""
ROBOT = '[[recording.objects]]\nid = "r"\ntype = "Robot"\n'
CLEAR = "property P for { r: Robot }: always clearance(r) > 0.1 m"
SLOW = "property P for { r: Robot; z: Zone }: always (contains(z, r) implies r.speed <= z.limit)"


def judged(folder, scn, text, name="run.csv"):
    project = situate.open_project(write_project(folder, TURTLE, SITE + scn, ROBOT))
    (folder / name).write_text(text)
    (result,) = situate.evaluate_traces(project, [folder / name]).traces
    return result.requirements["P"]


def through_the_gate(**columns):
    rows = [["t", "r.x", "r.y", "r.speed", *(name.replace("_", ".") for name in columns)]]
    rows += [[time, time, 0, 0.4, *(cells[time] for cells in columns.values())] for time in range(5)]
    return "\n".join(",".join(map(str, row)) for row in rows) + "\n"


def test_the_sites_objects_and_fixed_numbers_are_there_without_being_recorded(tmp_path):
    one = judged(tmp_path, SLOW, through_the_gate())
    assert (one.verdict, one.margin) == ("satisfied", pytest.approx(0.1))


def test_a_number_that_the_project_changes_is_missing(tmp_path):
    changes = "behaviour B for { z: Zone } { after 9 s: change z.limit to 0.1 m/s }\n"
    assert judged(tmp_path, changes + SLOW, through_the_gate()).verdict == "inconclusive"


@pytest.mark.parametrize(
    "scn", [CLEAR, "property P for { r: Robot }: always (distance(r, gate) < 1 m implies gate.open)"]
)
@pytest.mark.parametrize(
    ("columns", "verdict"),
    [
        ({}, "inconclusive"),
        ({"gate_open": ["no", "no", "yes", "yes", "no"]}, "satisfied"),
        ({"gate_open": ["yes", "yes", "yes", "no", "yes"]}, "violated"),
    ],
)
def test_a_doors_state_comes_from_the_recording_alone(tmp_path, scn, columns, verdict):
    assert judged(tmp_path, scn, through_the_gate(**columns)).verdict == verdict


def test_a_link_may_lead_to_an_object_of_the_site(tmp_path):
    scn = "property P for { r: Robot }: always r parkedIn yard"
    assert judged(tmp_path, scn, through_the_gate(r_parkedIn=["yard"] * 5)).verdict == "satisfied"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_a_door_that_shuts_on_a_standing_robot_is_seen_though_nothing_moves(tmp_path):
    trace = lines(
        {"t": 0, "kind": "appear", "id": "r", "type": "Robot", "values": {"x": 3, "y": 0}},
        {"t": 0, "kind": "appear", "id": "gate", "type": "Door", "values": {"open": True}},
        {"t": 2, "kind": "change", "id": "gate", "values": {"open": False}},
        {"t": 3, "kind": "end"},
    )
    assert [failure.triggered for failure in judged(tmp_path, CLEAR, trace, "run.jsonl").failures] == [2]


def test_an_error_keeps_its_line(tmp_path):
    trace = lines(
        {"t": 0, "kind": "appear", "id": "r", "type": "Robot"},
        {"t": 1, "kind": "appear", "id": "gate", "type": "Robot"},
    )
    with pytest.raises(InputError, match=r"run.jsonl:2.*the site has it as Door"):
        judged(tmp_path, CLEAR, trace, "run.jsonl")
    with pytest.raises(InputError, match=r"run.jsonl:2.*time goes back"):
        judged(tmp_path, CLEAR, trace.replace('"t": 1', '"t": -1').replace("gate", "q"), "run.jsonl")
