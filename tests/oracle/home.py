"""A small domain for the oracle's tests, and a short way to write its traces."""

import json
from functools import cache

from situate.model import trace as t
from situate.oracle.judge import judge
from tests.projects import specification

TURTLE = """
:Robot a owl:Class . :Being a owl:Class ; owl:disjointWith :Robot . :Crate a owl:Class .
:Human a owl:Class ; rdfs:subClassOf :Being . :Animal a owl:Class ; rdfs:subClassOf :Being ; owl:disjointWith :Human .
:follows a owl:ObjectProperty ; rdfs:domain :Robot ; rdfs:range :Being .
:age a owl:DatatypeProperty ; rdfs:domain :Being ; rdfs:range xsd:nonNegativeInteger .
:lit a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:mode a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ("idle" "busy") ] .
"""

VOCABULARY = """
shape Crate: box(1 m .. 2 m, 1 m)
relation nearBy(a: Thing, b: Thing) = distance(a, b) <= 1.5 m
message seen(who: Being); message lost(who: Being); message reset(); message order(number: Integer)
action alert(who: Being); action stop(); action done(number: Integer); action drive(v: m/s)
"""

START = "0 +r Robot x=0 y=0 speed=0; 0 +h Human x=1 y=0"
_PARAMETERS = {"seen": "who", "lost": "who", "alert": "who", "order": "number", "done": "number", "drive": "v"}


@cache
def home(scn):
    return specification(TURTLE, VOCABULARY + scn)


def _value(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def records(text):
    """`0 +r Robot x=0; 1 r x=2; 1 seen(h); 2 -h; 3 r follows h; 4 r !follows h; 9 end`."""
    for time, word, *rest in (line.split() for line in text.split(";") if line.strip()):
        time, values = float(time), {name: _value(v) for name, _, v in (one.partition("=") for one in rest) if v}
        if word == "end":
            yield t.End(time)
        elif word[0] in "+-":
            yield t.Appeared(time, word[1:], rest[0], values) if word[0] == "+" else t.Disappeared(time, word[1:])
        elif word.endswith(")"):
            name, argument = word[:-1].split("(")
            args = {_PARAMETERS[name]: _value(argument)} if argument else {}
            yield t.Message(time, name, args, values.get("from"), values.get("to"))
        elif rest and not values:
            yield (t.LinkBroken if rest[0][0] == "!" else t.LinkMade)(time, word, rest[0].lstrip("!"), rest[1])
        else:
            yield t.Changed(time, word, values)


def judged(scn, trace, start=START, **header):
    return judge(home(scn), [t.Header(version=1, **header), *records(f"{start}; {trace}")])


def outcome(scn, trace, start=START, **header):
    """For the one requirement: `verdict passed failed open`."""
    (one,) = judged(scn, trace, start, **header).requirements.values()
    return f"{one.verdict} {one.passed} {one.failed} {one.open}"
