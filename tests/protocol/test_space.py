import csv
import random

import pytest

from situate.base.diagnostic import InputError
from situate.commands.protocol import explore_net
from situate.protocol.net import Net, Waypoint, enables, event_of, fire
from situate.protocol.space.search import PathFinder, count_states

METHODS = ("saturation", "breadth-first", None)


def random_net(rng):
    """No transition adds tokens, so the net is bounded."""
    places, events = range(rng.randint(2, 6)), []
    for _ in range(rng.randint(2, 10)):
        takes = rng.choices(places, k=rng.randint(1, 3))
        puts = rng.choices(places, k=len(takes) - (rng.random() < 0.1))
        most = {rng.choice(places): rng.randint(0, 2)} if rng.random() < 0.3 else {}
        events.append(event_of(*({p: side.count(p) for p in side} for side in (takes, puts)), most))
    initial = frozenset((place, count) for place in places if (count := rng.randint(0, 2)))
    return Net(
        "random", list(map(str, places)), initial, events, [[rng.randrange(3) for _ in places]] * rng.randrange(2)
    )


def random_stage(rng, net):
    if rng.random() < 0.4:
        return Waypoint(tuple(rng.sample(range(len(net.events)), 2)))
    needs = [{rng.randrange(len(net.places)): rng.randint(1, 4)} for _ in range(2)]
    return Waypoint(conditions=tuple(event_of(need, need, {rng.randrange(len(net.places)): 1}) for need in needs))


def reachable(net):
    seen = frontier = {net.initial}
    while frontier := {fire(marking, event) for marking in frontier for event in net.events} - seen - {None}:
        seen = seen | frontier
    return seen


def test_every_method_counts_what_plain_enumeration_finds():
    counts = []
    for seed in range(100):
        net = random_net(random.Random(seed))
        counts.append(len(reachable(net)))
        assert [count_states(net, method) for method in METHODS] == [counts[-1]] * 3, seed
    assert max(counts) > 200


def test_symbolic_paths_are_as_short_as_breadth_first_ones_and_replay():
    lengths = []
    for seed in range(100):
        net = random_net(rng := random.Random(seed))
        finders = [PathFinder(net, method) for method in METHODS[:2]]
        for _ in range(3):
            waypoints = [random_stage(rng, net) for _ in range(rng.randint(1, 3))]
            paths = [finder.shortest(waypoints) for finder in finders]
            symbolic, plain = (path and sum(map(len, path)) for path in paths)
            assert symbolic == plain, seed
            lengths.append(plain)
            for path in filter(None, paths):
                marking = net.initial
                for waypoint, leg in zip(waypoints, path, strict=True):
                    for transition in leg:
                        marking = fire(marking, net.events[transition])
                        assert marking is not None, seed
                    holds = any(enables(dict(marking), condition) for condition in waypoint.conditions)
                    assert holds or leg[-1] in waypoint.transitions, seed
    assert None in lengths and max(filter(None, lengths)) > 5


def test_the_contest_nets_have_their_published_counts(shared):
    with (shared / "corpus/nets/SOURCES.tsv").open() as table:
        published = {row["instance"]: row["states"] for row in csv.DictReader(table, delimiter="\t")}
    assert len(published) == 16
    assert {name: explore_net(shared / f"corpus/nets/{name}.pnml").states for name in published} == published


def test_an_unbounded_net_is_refused_with_the_place_that_grows():
    net = Net("n", ["on", "pile"], frozenset({(0, 1)}), [event_of({0: 1}, {0: 1, 1: 1}, {})])
    with pytest.raises(InputError, match="unbounded: the place 'pile'"):
        count_states(net)


def test_growth_that_an_inhibitor_stops_is_not_called_unbounded():
    net = Net("n", ["pile"], frozenset(), [event_of({}, {0: 1}, {0: 19_999})])
    assert [count_states(net, method) for method in METHODS] == [20_001] * 3


def test_an_oversized_net_meets_the_limit():
    net = Net("n", ["a", "b"], frozenset({(0, 10**9)}), [event_of({0: 1}, {1: 1}, {})])
    with pytest.raises(InputError, match="limit of 100,000 steps"):
        count_states(net, limit=100_000)


def test_a_net_with_more_levels_than_python_has_frames_is_counted():
    events = [event_of({place: 1}, {(place + 1) % 1200: 1}, {}) for place in range(1200)]
    assert count_states(Net("n", [""] * 1200, frozenset({(0, 1)}), events), "saturation") == 1200
