"""A small model with individuals, for the tests of proofs: a robot at a gate."""

from tests.projects import specification

TURTLE = """
:Robot a owl:Class . :Person a owl:Class . :Door a owl:Class . :Dock a owl:Class .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:age a owl:DatatypeProperty ; rdfs:domain :Person ; rdfs:range xsd:nonNegativeInteger .
:serves a owl:ObjectProperty, owl:FunctionalProperty ; rdfs:domain :Door ; rdfs:range :Dock .
:carries a owl:ObjectProperty ; rdfs:domain :Robot ; rdfs:range :Person .
:dock a owl:NamedIndividual, :Dock .
:gate a owl:NamedIndividual, :Door ; :open false ; :serves :dock .
"""

MODEL = """
subject Robot
shape Robot: disc(0.2 m)
shape Person: disc(0.2 m)
message goTo(d: Dock)
message call()
action ack()
base for 3 s { robot: Robot; host: Person; robot at (0 m, 0 m, 0 deg); host.age == 30 }
"""

ANSWER = "assert within 1 s { SUT -> Env: ack() }"


def gatehouse(more):
    return specification(TURTLE, MODEL + more)
