"""Small models with missions: a barrow in a nursery, with a site of solid hedges, or in an open glasshouse."""

from functools import cache

from situate.generate.generator import run_strategies
from situate.generate.rehearsal import rehearse
from situate.generate.suite import Suite, SuiteOptions
from situate.placement.scene import place
from tests.projects import specification

TURTLE = """
:Barrow a owl:Class . :Bench a owl:Class . :Gardener a owl:Class . :Hedge a owl:Class . :Gate a owl:Class .
:House a owl:Class . :Puddle a owl:Class .
:open a owl:DatatypeProperty ; rdfs:domain :Gate ; rdfs:range xsd:boolean .
:beeping a owl:DatatypeProperty ; rdfs:domain :Barrow ; rdfs:range xsd:boolean .
:charge a owl:DatatypeProperty ; rdfs:domain :Barrow ; rdfs:range xsd:double .
"""

COMMON = """
subject Barrow
shape Barrow: disc(0.25 m)
shape Gardener: disc(0.2 m)
shape Bench: area(0.5 m, 0.5 m)
shape Puddle: area(1 m, 1 m)
shape House: walled area(12 m, 6 m)
output Barrow.beeping
message goTo(bench: Bench, x: m, y: m)
message hold()
message resume()
action arrived(bench: Bench)
assume Resumed: always (occurs hold() implies eventually [1 s, 2 s] occurs resume())
scenario Arrives assuming Resumed {
  trigger { A -> SUT: goTo(b: Bench, _, _) }
  assert within 40 s { SUT -> A: arrived(b) }
}
property Beeps for { r: Barrow }: always (occurs hold() implies eventually [0 s, 1 s] r.beeping)
property Slows for { r: Barrow; g: Gardener }:
  always (distance(r, g) <= 2 m implies eventually [0 s, 1 s] r.speed <= 0.5 m/s)
"""

SITE = (
    COMMON
    + """
shape Hedge: box(2 m, 2.55 m)
shape Gate: box(0.1 m, 0.9 m)
shape g: Gate when g.open: area(0.1 m, 0.9 m)
site {
  house: House; house at (0 m, 0 m, 0 deg)
  north: Hedge; north at (0 m, 1.725 m, 0 deg)
  south: Hedge; south at (0 m, -1.725 m, 0 deg)
  gate: Gate; gate at (0 m, 0 m, 0 deg); not gate.open
  west: Bench; west at (-5 m, 2 m, 0 deg)
  east: Bench; east at (5 m, -2 m, 0 deg)
}
action knock(gate: Gate)
behaviour Opens for { g: Gate } { when occurs knock(g): change g.open to true }
behaviour Drains for { r: Barrow } { after 1 s: change r.charge to r.charge - 0.1 }
base { barrow: Barrow; contains(house, barrow); barrow.charge == 80 }
mission Carry for 50 s {
  bench: Bench
  distance(barrow, bench) >= 4 m
  at 0.5 s: send goTo(bench, bench.x, bench.y)
  done when occurs arrived(bench)
}
property Crawls for { r: Barrow; g: Gate }: always (gap(r, g) <= 0.2 m implies r.speed <= 0.5 m/s)
property Moans for { r: Barrow }: always (r.charge < 20 implies eventually [0 s, 1 s] r.beeping)
"""
)

APART = "property Apart for { a: Barrow; b: Barrow }: always (gap(a, b) <= 1 m implies a.speed <= 0.5 m/s)\n"

GLASSHOUSE = (
    COMMON
    + """
base { house: House; barrow: Barrow; contains(house, barrow) }
mission Round for 50 s {
  first: Bench; second: Bench
  contains(house, first); contains(house, second)
  distance(barrow, first) >= 4 m; distance(first, second) >= 4 m
  at 0.5 s: send goTo(first, first.x, first.y)
  when occurs arrived(first): send goTo(second, second.x, second.y)
  done when occurs arrived(second)
}
property Wades for { r: Barrow; p: Puddle }: always (gap(r, p) <= 0 m implies r.speed <= 0.5 m/s)
"""
)


@cache
def suite_of(model, strategies):
    suite = Suite(specification(TURTLE, model), SuiteOptions(limit_effort=True))
    run_strategies(suite, strategies.split(), [], (), None)
    return suite


def aimed_at(suite, words):
    return next(test for test in suite.tests.values() if words in test.why)


def rehearsed(suite, test):
    return rehearse(suite.specification, place(suite.specification, test, 0), (), test.until)
