"""Scenes a second beside Scenic: python -m tests.benchmarks.placement PYTHON_WITH_SCENIC

A 6 x 5 m room holds a robot, a person within 1 m of it, and 0.8 x 0.6 m crates at any heading. Both sides prepare the
scenario once and then draw scenes; times are CPU times. Scenic runs in the faster of its 2D and 3D modes.
"""

import json
import subprocess
import sys
import time

from situate.placement.scene import Placer, place
from tests.placement.cases import assert_physical, case, many

SECONDS = 6

PEER = """
import json, random, sys, time
import scenic
from scenic.core.distributions import RejectionException

crates, flat, seconds = json.loads(sys.argv[1])
source = f'''
workspace = Workspace(RectangularRegion((0, 0), 0, 6, 5))
class Item(Object):
    requireVisible: False
    regionContainedIn: workspace
ego = new Item in workspace, with width 0.34, with length 0.34, facing Range(0, 360) deg
person = new Item in CircularRegion(ego.position, 1), with width 0.5, with length 0.5
for _ in range({crates}):
    new Item in workspace, with width 0.6, with length 0.8, facing Range(0, 360) deg
'''
random.seed(0)
scenario = scenic.scenarioFromString(source, mode2D=flat)
start, scenes = time.process_time(), 0
while time.process_time() - start < seconds:
    try:
        scenario.generate(maxIterations=200)
        scenes += 1
    except RejectionException:
        pass
print(json.dumps(scenes / (time.process_time() - start)))
"""


def scenic(python, crates, flat):
    done = subprocess.run([python, "-c", PEER, json.dumps([crates, flat, SECONDS])], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def room(crates):
    people = "robot: Robot; robot inside room; p: Person; p inside room; distance(robot, p) <= 1 m"
    return case(f"room: Room; {people}; {many('Crate', crates, 'room')}")


def rate(draw):
    """Every seed must give a scene: Unplaceable ends the benchmark."""
    start, count = time.process_time(), 0
    while time.process_time() - start < SECONDS / 2:
        draw(count)
        count += 1
    return count / (time.process_time() - start), count


def main(python):
    for crates in 5, 10, 20:
        specification, test = room(crates)
        placer = Placer(specification, test)
        for seed in range(50):
            assert_physical(placer.place(seed))
        ours, count = rate(placer.place)
        afresh, _ = rate(lambda seed: place(specification, test, seed))  # noqa: B023
        theirs = max(scenic(python, crates, flat) for flat in (True, False))
        ratio = f"{ours / theirs:.0f} times" if theirs else "no scene from Scenic"
        print(f"{crates} crates: {ours:.0f}/s ({count} of {count} seeds; {afresh:.0f}/s if prepared each time)", end="")
        print(f", Scenic {theirs:.1f}/s: {ratio}", flush=True)
    for crates in 200, 2000:
        specification, test = case(f"yard: Yard; {many('Crate', crates, 'yard')}")
        start = time.process_time()
        place(specification, test, 0)
        print(f"{crates} crates in a yard: {time.process_time() - start:.3f} s, preparation included")


if __name__ == "__main__":
    main(sys.argv[1])
