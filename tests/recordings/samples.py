"""A small domain for the readers' tests, and their records in a short form."""

import tomllib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from situate.campaign.judging import judge_traces
from situate.model.trace import Appeared, Changed, Disappeared, End, Header, LinkBroken, LinkMade, Message, Unrecorded
from situate.project.loader import open_project
from situate.recordings.reader import open_recording
from situate.recordings.settings import RecordingSettings
from tests.projects import specification, write_project

TURTLE = """
:Robot a owl:Class . :Human a owl:Class . :Crate a owl:Class . :Cart a owl:Class .
:battery a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
:docked a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:age a owl:DatatypeProperty ; rdfs:domain :Human ; rdfs:range xsd:integer .
:mode a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ("idle" "none") ] .
:follows a owl:ObjectProperty ; rdfs:domain :Robot ; rdfs:range :Human .
"""

VOCABULARY = """
unit Robot.battery: %
unit Cart.speed: km/h
message seen(who: Human)
action drive(v: m/s)
action stop()
"""


def recording(path, toml="", scn=""):
    settings = msgspec.convert(tomllib.loads(toml).get("recording", {}), RecordingSettings)
    return open_recording(path, specification(TURTLE, VOCABULARY + scn), settings)


def read(path, toml=""):
    return [short(record) for record in recording(path, toml).records() if not isinstance(record, Header)]


def short(record):
    values = getattr(record, "values", {})
    values = {name: round(value, 9) if isinstance(value, float) else value for name, value in values.items()}
    match record:
        case Appeared():
            return record.t, record.id, record.type, values
        case Changed():
            return record.t, record.id, values
        case Disappeared():
            return record.t, record.id, "gone"
        case LinkMade() | LinkBroken():
            return record.t, record.source, "-+"[isinstance(record, LinkMade)] + record.relation, record.target
        case Message():
            return record.t, record.name, record.args
        case Unrecorded():
            return record.t, "unrecorded", set(record.names)
        case End():
            return record.t, "end"
    return record


@cache
def _project(toml, scn):
    with TemporaryDirectory() as folder:
        project = open_project(write_project(Path(folder), TURTLE, VOCABULARY + scn, toml))
        assert project.specification
        return project


def judged(path, toml, scn):
    """The verdict on the requirement P, and the warnings as one text."""
    (result,) = judge_traces(_project(toml, scn), [path])
    return result.requirements["P"].verdict, "\n".join(result.warnings)
