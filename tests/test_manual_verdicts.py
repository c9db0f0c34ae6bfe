"""Judges the traces in the manual's tables, whose notation docs/explanation/semantics.md describes."""

import json
import re

import pytest

import situate
from tests.manual import ROOT

ONTOLOGY = """
@prefix : <http://example.org/manual#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .

:Robot a owl:Class .
:Person a owl:Class .
:Child a owl:Class ; rdfs:subClassOf :Person .
:on a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:warning a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:battery a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
:waving a owl:DatatypeProperty ; rdfs:domain :Person ; rdfs:range xsd:boolean .
"""
MESSAGES = """
subject Robot
message brake(); message resume(); message arm(); message seen(who: Person)
action stop(); action beep(); action beat(); action fire(); action greet(who: Person); action spray(who: Person)
"""
ROBOT = {"kind": "appear", "id": "r", "type": "Robot", "values": {"speed": 0, "on": False, "warning": False}}
TABLE_HEAD = "| Trace | Verdict |"


def examples():
    """Each table of traces, with the requirement that stands last before it."""
    for page in sorted(ROOT.glob("docs/explanation/*.md")):
        before, *parts = page.read_text(encoding="utf-8").split(TABLE_HEAD)
        for part in parts:
            requirement = re.findall(r"```scn\n(.*?)```", before, re.DOTALL)[-1]
            lines = part.split("\n\n")[0].splitlines()[2:]
            rows = [line.replace("`", "").strip("| ").split(" | ")[:2] for line in lines]
            name = re.search(r"(?:scenario|property) (\w+)", requirement)[1]
            yield pytest.param(requirement, name, rows, id=f"{page.stem}-{name}")
            before += part


def record(happening):
    if message := re.fullmatch(r"(\w+)\((\w*)\)(?: (from|to) (\w+))?", happening):
        end = {message[3]: message[4]} if message[3] else {}
        return {"kind": "message", "name": message[1], "args": {"who": message[2]} if message[2] else {}} | end
    if change := re.fullmatch(r"(\w+)\.(\w+) = (\S+)", happening):
        return {"kind": "change", "id": change[1], "values": {change[2]: json.loads(change[3])}}
    match happening.split():
        case ["q", "appears"]:
            return ROBOT | {"id": "q"}
        case [name, "appears"]:
            return {"kind": "appear", "id": name, "type": "Person", "values": {"waving": False}}
        case [name, "leaves"]:
            return {"kind": "disappear", "id": name}
        case ["end"]:
            return {"kind": "end"}
        case ["cut"]:
            return {"kind": "change", "id": "r", "values": {}}
    raise ValueError(f"not in the manual's notation: {happening}")


def trace(notation):
    header = {"kind": "header", "version": 1, "log": "changes"}
    records = [{"t": 0} | ROBOT]
    instants = [] if notation == "Nothing happens" else notation.split("; ")
    for instant in instants:
        time, happenings = instant.split(" s: ")
        for happening in happenings.split(", "):
            if happening == "until":
                header["until"] = float(time)
            else:
                records.append({"t": float(time)} | record(happening))
    if "q appears" in notation:
        header["driven"] = ["r", "q"]
    if not notation.endswith(("end", "cut")):
        records.append({"t": 10, "kind": "end"})
    return "".join(json.dumps(line) + "\n" for line in [header, *records])


@pytest.mark.parametrize(("requirement", "name", "rows"), list(examples()))
def test_each_trace_of_a_table_has_the_verdict_beside_it(tmp_path, requirement, name, rows):
    (tmp_path / "situate.toml").write_text('[model]\nontology = "world.ttl"\n')
    (tmp_path / "world.ttl").write_text(ONTOLOGY)
    (tmp_path / "world.scn").write_text(MESSAGES + requirement)
    project = situate.open_project(tmp_path)

    judged = []
    for notation, _ in rows:
        (tmp_path / "trace.jsonl").write_text(trace(notation))
        (result,) = situate.evaluate_traces(project, [tmp_path / "trace.jsonl"]).traces
        judged.append([notation, result.requirements[name].verdict])
    assert rows and judged == rows
