"""A small domain for the readers' tests, and their records in a short form."""

import tomllib

import msgspec

from situate.model.trace import Appeared, Changed, Disappeared, End, Header, LinkBroken, LinkMade, Message
from situate.recordings.reader import open_recording
from situate.recordings.settings import RecordingSettings
from tests.projects import specification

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
        case End():
            return record.t, "end"
    return record
