from itertools import groupby
from random import Random

import pytest

from situate.coverage.boxes import boxes_of
from situate.coverage.goal import Breaks, Follows, Goal, Happens, Matches, Triggers
from situate.coverage.measure import CoverageMeter, measure_trace
from situate.model.expression import Fragment
from situate.model.trace import Appeared, Changed, Disappeared, End, Header, LinkBroken, LinkMade, Message
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import bindings, evaluate
from situate.semantics.world import World
from tests.coverage.depot import DEPOT
from tests.projects import specification

RULES = """
constraint Light: not exists { v: Vehicle; not (v.load <= 7) }
constraint Few: count { v: Vehicle; v.load > 4 } <= 2
constraint Apart: not exists { a: Truck; b: Cart; distance(a, b) < 1 m }
constraint Sheltered: not exists { t: Truck; h: Hall; t parkedIn h; h.lit == false }
context Pair { a: Truck; b: Truck; a.load + b.load == 13 }
context Alone { c: Cart; c.load == 3; not exists { t: Truck; distance(c, t) < 4 m } }
context Parked { c: Cart; h: Hall; c parkedIn h; h.floor == "icy" }
criterion X for { h: Hall; v: Vehicle } during { o: Cart; distance(o, v) < 2 m }:
  2 of (h.floor, type(v), bins(v.load, 0, 3, 6), { v parkedIn h })
"""

SCENARIOS = """
message go()
message halt()
action done()
scenario Go { trigger { alt { A -> B: go() } else { A -> B: halt(); A -> B: halt() } }
  assert within 1 s { B -> A: done() } }
scenario Halt { trigger { A -> B: halt() } assert within 1 s { B -> A: done() } }
"""


def ticks(tick, records, scn=SCENARIOS):
    return (
        "goal" in CoverageMeter(specification(DEPOT, scn), [Goal("goal", "context", "", tick)]).measure(records).covered
    )


def random_trace(random):
    types = {
        f"{type}{number}": type for type in ("Hall", "Cart", "Truck") for number in range(2 if type == "Hall" else 5)
    }
    present, time = [], 0

    def values(id):
        own = {"load": random.randrange(9), "x": float(random.randrange(12)), "y": 0.0}
        own = {"floor": random.choice(["dry", "wet", "icy"]), "lit": random.random() < 0.7} if "Hall" in id else own
        return {name: None if random.random() < 0.1 else value for name, value in own.items()}

    for _ in range(70):
        time, id = time + (random.random() < 0.6), random.choice(list(types))
        halls = [name for name in present if "Hall" in name]
        if id not in present:
            present.append(id)
            yield Appeared(time, id, types[id], values(id))
        elif random.random() < 0.15:
            present.remove(id)
            yield Disappeared(time, id)
        elif halls and id not in halls and random.random() < 0.3:
            yield random.choice([LinkMade, LinkBroken])(time, id, "parkedIn", random.choice(halls))
        else:
            yield Changed(time, id, dict([random.choice(list(values(id).items()))]))


def worlds(model, records):
    world = World(model)
    for _, instant in groupby(records, lambda record: record.t):
        for record in instant:
            match record:
                case Appeared():
                    world.appear(record.id, record.type, record.values)
                case Changed():
                    world.change(record.id, record.values)
                case Disappeared():
                    world.disappear(record.id)
                case _:
                    change = world.links.add if isinstance(record, LinkMade) else world.links.remove
                    change(record.source, record.relation, record.target)
        yield world


def test_counting_agrees_with_matching_everything_at_every_instant():
    model = specification(DEPOT, RULES)
    certainty, boxes = Certainty(model.metamodel.attributes), boxes_of(model, "X")
    fragments = {name: context.fragment for name, context in model.contexts.items()}
    sets = {f"{a} {b}": frozenset((a, b)) for a in model.constraints for b in model.constraints if a <= b}
    goals = [Goal(name, "context", "", Matches(fragment)) for name, fragment in fragments.items()]
    meter = CoverageMeter(
        model, [*goals, *(Goal(name, "robustness", "", Breaks(own)) for name, own in sets.items())], ["X"]
    )
    fragments |= {name: boxes.fragment(boxes.grid.cells(at), during=True) for at, name in enumerate(boxes.names)}
    fragments = {name: certainty.certain(fragment) for name, fragment in fragments.items()}
    kept, breached = (
        {name: certainty.surely(one.condition, value) for name, one in model.constraints.items()}
        for value in (True, False)
    )
    seen = set()
    for seed in range(40):
        records, covered, broken = list(random_trace(Random(seed))), set(), set()
        for world in worlds(model, records):
            covered |= {name for name, fragment in fragments.items() if any(bindings(world, fragment))}
            broken |= (now := {name for name, breach in breached.items() if evaluate(world, breach)})
            if all(name in now or evaluate(world, condition) for name, condition in kept.items()):
                covered |= {name for name, own in sets.items() if own == now}
        result = meter.measure(records)
        assert (set(result.covered), set(result.broken)) == (covered, broken), seed
        seen |= covered | broken
    assert seen >= {*fragments, *model.constraints, "Light Light", "Apart Few"}


def test_missing_data_neither_breaks_a_constraint_nor_ticks_a_box():
    model = specification(DEPOT, RULES + "criterion Y for { v: Vehicle }: { v.load > 5 }")
    result = measure_trace(model, [Appeared(0, "t", "Truck"), End(1)])
    assert not result.broken and not [name for name in result.covered if name.startswith("box")]
    result = measure_trace(
        model, [Appeared(0, "t", "Truck"), Changed(1, "t", {"load": 8}), Changed(2, "t", {"load": 1})]
    )
    assert result.broken == ("Light",) and len([name for name in result.covered if name.startswith("box Y")]) == 2


def test_an_attribute_of_another_class_is_not_missing():
    model = specification(DEPOT, "criterion Y for { v: Vehicle }: { v.trailer }")
    assert "box Y: { v.trailer } = false" in measure_trace(model, [Appeared(0, "c", "Cart")]).covered


def test_past_until_constraints_still_break_but_goals_are_not_ticked():
    model = specification(DEPOT, RULES + "criterion Y for { v: Vehicle }: type(v)")
    records = [Header(version=1, until=0.3), Appeared(0.3, "c", "Cart"), Appeared(0.4, "t", "Truck", {"load": 9})]
    result = measure_trace(model, records)
    assert [name for name in result.covered if name.startswith("box")] == ["box Y: type(v) = Cart"]
    assert result.broken == ("Light",)


def test_a_closed_condition_is_ticked_in_an_empty_world():
    model = specification(DEPOT, "constraint Some: exists { h: Hall }\nmessage go()")
    assert measure_trace(model, [Message(0, "go")]).broken == ("Some",)
    assert ticks(Matches(Fragment()), [Message(0, "go")])


START = [Appeared(0, "h", "Hall"), Appeared(0, "c", "Cart", {"x": 0, "load": 1}), Appeared(0, "t", "Truck", {"x": 0})]


@pytest.mark.parametrize(
    ("record", "kinds"),
    [
        (Appeared(1, "new", "Cart", {"x": 1, "load": 2}), ["appear"]),
        (Disappeared(1, "c"), ["disappear"]),
        (Changed(1, "c", {"x": 1}), ["move"]),
        (Changed(1, "t", {"x": 1}), []),
        (Changed(1, "c", {"x": 0, "load": 1}), []),
        (Changed(1, "c", {"load": 2}), ["change"]),
        (LinkMade(1, "t", "parkedIn", "h"), ["link"]),
        (LinkBroken(1, "c", "parkedIn", "h"), ["unlink"]),
        (Message(1, "go"), ["send"]),
        (Message(1, "done"), []),
    ],
)
def test_a_record_ticks_its_own_kind_of_event(record, kinds):
    records, scn = [*START, LinkMade(0, "c", "parkedIn", "h"), record], SCENARIOS + "subject Truck"
    every = "appear", "disappear", "move", "change", "link", "unlink", "send"
    assert [kind for kind in every if ticks(Happens(kind), records, scn)] == kinds


@pytest.mark.parametrize(
    ("tick", "ticked"),
    [
        (Triggers("Go"), True),
        (Triggers("Go", 1, (2_000_000, 2_000_000)), True),
        (Triggers("Go", 1, (0, 1_999_999)), False),
        (Follows("Halt", (("Go", 1_000_000),)), True),
        (Follows("Halt", (("Go", 999_999),)), False),
        (Follows("Halt", (("Go", 2_999_999),), during=False), True),
        (Follows("Halt", (("Go", 3_000_000),), during=False), False),
        (Follows("Go", (("Go", 3_000_000), ("Halt", 2_000_000))), True),
    ],
)
def test_activations_tick_by_their_paths_and_times(tick, ticked):
    assert ticks(tick, [Message(0, "go"), Message(1, "halt"), Message(3, "halt"), End(9)]) == ticked


@pytest.mark.parametrize(("window", "is_ticked"), [(2_000_000, True), (1_999_999, False)])
def test_a_property_that_tells_its_activations_late_still_counts_as_the_earlier_one(window, is_ticked):
    late = SCENARIOS + "property Busy: always (once [0 s, 9 s] occurs go() implies true)"
    records = [Message(1, "go"), Message(3, "halt"), End(20)]
    assert ticks(Follows("Halt", (("Busy", window),), during=True), records, late) == is_ticked
