from random import Random
from types import SimpleNamespace

from situate.generate.encounters.sweep import Sweep, Ways

STAGE = object()
CROSSING, PASSING = Ways(0, "left", 0), Ways(0, "ahead", 3)


def party(type, length, pace, is_in_the_way=True):
    return SimpleNamespace(track=SimpleNamespace(type=type, length=length), pace=pace, is_in_the_way=is_in_the_way)


def swept(pairs, *, at_edge):
    """The class, the pace and the ways of each test that the sweep asks for, until it has no more."""
    sweep = Sweep(
        lambda stage, one: SimpleNamespace(stage=stage, party=one, is_in_the_way=one.is_in_the_way), Random(0)
    )
    for one, ways in pairs:
        sweep.add(STAGE, one, ways)
    tests = []
    for _ in range(2 * len(pairs)):
        for timing, ways, aim in sweep.candidates(at_edge=at_edge):
            sweep.note(timing, ways, aim)
            tests.append((timing.party.track.type, timing.party.pace, ways))
            break
    return tests


def test_each_pair_of_ways_is_met_once_and_by_the_longest_class_only_where_no_other_is_in_the_way():
    pairs = [(party("Lorry", 12, 8), CROSSING), (party("Van", 4, 10), CROSSING), (party("Van", 4, 10), CROSSING)]
    pairs += [(party("Lorry", 12, 3), PASSING), (party("Van", 4, 5, is_in_the_way=False), PASSING)]
    assert sorted(swept(pairs, at_edge=False)) == [("Lorry", 3, PASSING), ("Van", 10, CROSSING)]


def test_the_edge_is_tried_with_the_quickest_of_each_class():
    pairs = [(party("Van", 4, pace), CROSSING) for pace in (6, 12, 10)] + [(party("Lorry", 12, 8), CROSSING)]
    assert swept(pairs, at_edge=True) == [("Van", 12, CROSSING), ("Lorry", 8, CROSSING)]
