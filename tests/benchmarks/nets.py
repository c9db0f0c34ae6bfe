"""Counts a net's states against SNAKES, and generates the shortest sequences for a large fleet. Times are CPU time.

python -m tests.benchmarks.nets PYTHON_WITH_SNAKES FMS-PT-00002.pnml [VEHICLES]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from situate.commands.protocol import explore_net
from situate.protocol.generator import generate
from situate.protocol.reader import read_net
from situate.protocol.settings import STEP_LIMIT
from situate.protocol.system import System
from situate.protocol.unfolding import Unfolding

FLEET = Path(__file__).parents[2] / "scenarios/fleet/fleet.net"

# SNAKES gets the net ready made, and only its search is timed.
PEER = """
import json, sys, time
from snakes.nets import MultiArc, PetriNet, Place, StateGraph, Transition, Value, dot, tBlackToken

places, initial, events = json.load(sys.stdin)
net = PetriNet("net")
for place in range(places):
    net.add_place(Place(f"p{place}", [dot] * dict(initial).get(place, 0), tBlackToken))
for index, event in enumerate(events):
    net.add_transition(Transition(f"t{index}"))
    for place, least, _, change in event:
        for add, count in (net.add_input, least), (net.add_output, least + change):
            if count:
                add(f"p{place}", f"t{index}", Value(dot) if count == 1 else MultiArc([Value(dot)] * count))
start, graph = time.process_time(), StateGraph(net)
graph.build()
print(json.dumps([len(graph), time.process_time() - start]))
"""


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def main(python, pnml, vehicles="6"):
    net = Unfolding(read_net(Path(pnml)).coloured).net
    given = json.dumps([len(net.places), sorted(net.initial), net.events])
    done = subprocess.run([python, "-c", PEER], input=given, capture_output=True, text=True, check=True)
    count, theirs = json.loads(done.stdout)
    runs = sorted((timed(explore_net, pnml) for _ in range(5)), key=lambda run: run[1])
    found, ours = runs[2]
    assert found.states == str(count)
    print(
        f"{count} states: SNAKES {theirs:.2f} s; situate {ours * 1e3:.1f} ms from the file; {theirs / ours:.0f} times"
    )

    parameters = {"vehicles": int(vehicles)}
    found, seconds = timed(explore_net, FLEET, parameters=parameters)
    print(f"{vehicles} vehicles: {int(found.states):.2e} states in {seconds:.1f} s")
    (tests, goals), seconds = timed(generate, System(read_net(FLEET, parameters)), STEP_LIMIT)
    longest = max(len(test.path) for test in tests)
    print(f"{len(tests)} sequences for {len(goals)} goals in {seconds:.1f} s; the longest path has {longest} steps")


if __name__ == "__main__":
    main(*sys.argv[1:])
