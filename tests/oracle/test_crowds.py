"""Conditions on pairs are tried only for objects that are near, and that changes no result."""

import math
import tracemalloc
from random import Random

import pytest

from situate.coverage.measure import measure_trace
from situate.model import trace as t
from situate.oracle.changes import Changes
from situate.oracle.judge import judge
from situate.oracle.replay import Replay
from situate.semantics import footprint, proximity
from tests.benchmarks import windows
from tests.projects import specification

TURTLE = """
:Robot a owl:Class . :Room a owl:Class . :Being a owl:Class .
:Human a owl:Class ; rdfs:subClassOf :Being . :Cart a owl:Class ; rdfs:subClassOf :Being .
:Ghost a owl:Class ; rdfs:subClassOf :Being . :Crane a owl:Class ; rdfs:subClassOf :Being .
:spread a owl:DatatypeProperty ; rdfs:domain :Crane ; rdfs:range xsd:boolean .
"""
WORLD = """
subject Robot
shape Robot: box(0.8 m, 0.4 m); shape Human: disc(0.25 m); shape Cart: box(0.5 m .. 4 m, 0.5 m)
shape Crane: disc(0.3 m); shape c: Crane when c.spread: disc(2 m); shape Room: area(9 m, 8 m)
relation nearBy(a: Thing, b: Thing) = distance(a, b) <= 1 m
message seen(who: Being); action stop()
constraint Indoors: not exists { b: Being; room: Room; not contains(room, b) }
"""
PAIR = "for { r: Robot; b: Being }: always"
ALONE = "for { r: Robot }: always"
REQUIREMENTS = f"""
property Slow {PAIR} (gap(r, b) <= 0.2 m and ahead(r, b) > 0 m implies r.speed <= 0.8 m/s)
property Wide {PAIR} (0.3 m < distance(b, r) or r.speed < 0.5 m/s)
property Soon {PAIR} (touches(r, b) implies eventually [0 s, 1 s] (r.speed < 0.3 m/s or not (r nearBy b)))
property Past {PAIR} (occurs seen(b) implies once [0 s, 2 s] gap(r, b) < 3 m)
property Others for {{ a: Human; b: Being; gap(a, b) < 0.5 m }}: always a.speed < 0.95 m/s
property Company {ALONE} (r.speed < 0.1 m/s implies exists {{ b: Being; r nearBy b; b.speed < 0.9 m/s }})
property Free {ALONE} (r.speed > 0.9 m/s implies not exists {{ b: Being; gap(r, b) < 0.1 m or gap(b, r) <= 0.05 m }})
property Never {ALONE} not exists {{ h: Human; distance(r, h) < 0.02 m }}
property Few {ALONE} count {{ b: Being; gap(r, b) < 1 m }} < 4
property Inside for {{ room: Room; b: Being; not contains(room, b) }}: always b.speed < 0.97 m/s
scenario Stops {{ initial {{ b: Being; r: Robot; r nearBy b }}
  assert within 1 s {{ interim {{ r.speed < 0.3 m/s }} }} }}
"""
CLASSES = ["Robot", "Robot", *["Human"] * 7, "Cart", "Cart", "Ghost", "Crane"]


def crowd(random, has_gaps):
    """They wander, come and go, and change their sizes. With `has_gaps`, values go missing for a while."""
    poses = {}
    yield t.Appeared(0, "hall", "Room", {"x": 0.0, "y": 0.0, "heading": random.choice([0.0, 0.4])})
    for tick in range(90):
        now = tick / 10
        for number, type in enumerate(CLASSES):
            id = f"o{number}"
            if id not in poses:
                if tick == 0 or random.random() < 0.2:
                    poses[id] = [random.uniform(-4, 4), random.uniform(-4, 4), 0.0]
                    own = {"Cart": {"length": 1.0}, "Crane": {"spread": False}}.get(type, {})
                    yield t.Appeared(now, id, type, _step(random, poses[id]) | own)
            elif random.random() < 0.003:
                del poses[id]
                yield t.Disappeared(now, id)
            elif has_gaps and random.random() < 0.01:
                yield t.Changed(now, id, {"spread" if type == "Crane" else random.choice(["x", "heading"]): None})
            elif type in ("Cart", "Crane") and random.random() < 0.05:
                resized = {"length": random.uniform(0.5, 4)} if type == "Cart" else {"spread": random.random() < 0.5}
                yield t.Changed(now, id, resized)
            elif tick % 30 < 25 or random.random() < 0.2:
                yield t.Changed(now, id, _step(random, poses[id]))
        if random.random() < 0.1:
            yield t.Message(now, "seen", {"who": f"o{random.randrange(2, len(CLASSES))}"})
    yield t.End(9)


def _step(random, pose):
    pose[2] += random.gauss(0, 0.4)
    pose[:2] = pose[0] + 0.15 * math.cos(pose[2]), pose[1] + 0.15 * math.sin(pose[2])
    return {"x": pose[0], "y": pose[1], "heading": pose[2], "speed": random.random()}


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 2, 3, 4, 5))])
def test_the_short_ways_change_no_result(seed, monkeypatch):
    # Shapes that depend on a state make every gap a matter of cases, so half of the models have none.
    world = WORLD if seed % 4 > 1 else WORLD.replace("shape c: Crane when c.spread: disc(2 m); ", "")
    model = specification(TURTLE, world + REQUIREMENTS)
    trace = list(crowd(Random(seed), has_gaps=seed % 2))

    def results():
        told = []
        result = measure_trace(model, trace, with_demands=True, on_failure=lambda *failure: told.append(failure))
        return result, told

    monkeypatch.setattr(proximity, "FEWEST", 1)
    quick = results()
    monkeypatch.setattr(proximity, "FEWEST", math.inf)
    monkeypatch.setattr(Changes, "is_of_values_only", False)
    monkeypatch.setattr(Replay, "change_numbers", lambda self, records, seconds: next(records, None))
    assert quick == results()
    assert quick[1]


def test_people_who_are_far_away_cost_no_geometry(monkeypatch):
    model = specification(TURTLE, f"shape Thing: disc(0.2 m)\nproperty P {PAIR} gap(r, b) > 0.1 m")
    gaps, gap = [], footprint.gap
    monkeypatch.setattr(footprint, "gap", lambda a, b: gaps.append(None) or gap(a, b))
    trace = [t.Appeared(0, "r", "Robot", {"x": 0.0, "y": 0.0})]
    trace += [t.Appeared(0, f"h{number}", "Human", {"x": 1.0 + number, "y": 0.0}) for number in range(100)]
    trace += [t.Changed(tick, "r", {"y": tick / 1000}) for tick in range(1, 500)]
    assert judge(model, [*trace, t.End(500)]).requirements["P"].margin == pytest.approx(0.5)
    assert len(gaps) < 5 * 500


@pytest.mark.slow
@pytest.mark.long
def test_a_person_who_has_passed_leaves_little_behind():
    def peak(people):
        text, records = windows.passing(people)
        model = specification(windows.TURTLE, text)
        tracemalloc.start()
        judge(model, records)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(5)  # fills the caches
    assert (peak(300) - peak(100)) / 200 < 9000
