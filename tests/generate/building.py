"""A small model with a site and outputs, for the tests of proofs, assumptions and faults: a robot in a building."""

from tests.projects import specification

TURTLE = """
:Robot a owl:Class . :Person a owl:Class . :Door a owl:Class . :Station a owl:Class . :Shelf a owl:Class .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:battery a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
:warning a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:mode a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ( "driving" "stopped" ) ] .
:holds a owl:ObjectProperty, owl:FunctionalProperty ; rdfs:domain :Person ; rdfs:range :Door .
"""

MODEL = """
subject Robot
shape Robot: disc(0.2 m)
shape Person: disc(0.2 m)
shape Station: area(0.5 m, 0.5 m)
shape Shelf: box(0.4 m, 0.4 m)
shape Door: box(0.1 m, 1 m)
unit Robot.battery: %
output Robot.warning, Robot.mode
message goTo(s: Station)
message eStop()
message reset()
action ack()
action request(d: Door)
base for 12 s { robot: Robot; robot at (0 m, 0 m, 0 deg) }
"""

SITE = """
west: Station; west at (-4 m, 0 m, 0 deg)
east: Station; east at (4 m, 0 m, 0 deg)
far: Station; far at (9 m, 0 m, 0 deg)
gate: Door; gate at (4 m, 2 m, 270 deg); gate.open == false
"""

ANSWER = "assert within 1 s { SUT -> Env: ack() }"


def text(more, site=""):
    return f"{MODEL}site {{{SITE}{site}\n}}\n{more}"


def building(more, site=""):
    return specification(TURTLE, text(more, site))
