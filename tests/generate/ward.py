"""A small model for the tests of the strategies: a trolley in a ward."""

from situate.generate.generator import chosen_tests, outcomes, run_strategies
from situate.generate.suite import Suite, SuiteOptions
from tests.projects import specification

TURTLE = """
:Ward a owl:Class . :Trolley a owl:Class . :Bed a owl:Class . :Alarm a owl:Class .
:Person a owl:Class ; owl:disjointUnionOf ( :Nurse :Patient ) .
:Nurse a owl:Class ; rdfs:subClassOf :Person . :Patient a owl:Class ; rdfs:subClassOf :Person .
:age a owl:DatatypeProperty ; rdfs:domain :Person ; rdfs:range xsd:nonNegativeInteger .
:tends a owl:ObjectProperty ; rdfs:domain :Nurse ; rdfs:range :Patient .
"""

MODEL = """
subject Trolley
shape Ward: walled area(8 m, 6 m)
shape Trolley: disc(0.3 m)
shape Person: disc(0.2 m)
shape Bed: box(2 m, 1 m)
relation near(a: Thing, b: Thing) = distance(a, b) <= 2 m
message seen(who: Person)
message rings(what: Alarm)
action greet(who: Person)
action stop()
perceive seen(p) when { t: Trolley; p: Person; t near p }
perceive rings(a) when { a: Alarm }
hard constraint OneTrolley: count { t: Trolley } == 1
hard constraint Indoors: not exists { p: Person; w: Ward; not contains(w, p) }
constraint FewPeople: count { p: Person } <= 3
constraint Adults: not exists { n: Nurse; n.age < 18 }
base for 5 s { ward: Ward; trolley: Trolley; contains(ward, trolley) }
scenario Greet {
  initial { t: Trolley; p: Person; t near p }
  trigger { P -> SUT: seen(p) }
  assert within 2 s { SUT -> A: greet(p) }
}
scenario Halt {
  trigger { P -> SUT: rings(a: Alarm) }
  assert within 1 s { SUT -> A: stop() }
}
"""


def generated(folder, strategies, more="", stated=None, **order):
    """The tests, and the outcomes by name."""
    suite = Suite(stated or specification(TURTLE, MODEL + more), SuiteOptions(**order))
    run_strategies(suite, strategies.split(), list(suite.specification.criteria), (), None)
    tests = chosen_tests(suite)
    return tests, {goal.name: goal for goal in outcomes(suite, tests, folder)}


def of_class(test, *types):
    return [item for item in test.objects if item.type in types]
