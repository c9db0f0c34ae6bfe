"""Proves smallest contexts of about 100 objects, and compares the growth of 2,000 objects with that of 200."""

import sys
import time

from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.search import Solver
from tests.projects import specification

TURTLE = """
:Ward a owl:Class . :Room a owl:Class . :Bed a owl:Class . :Nurse a owl:Class . :Device a owl:Class .
:Pump a owl:Class ; rdfs:subClassOf :Device . :Monitor a owl:Class ; rdfs:subClassOf :Device .
:Patient a owl:Class .
:holds a owl:ObjectProperty , owl:InverseFunctionalProperty .
:tends a owl:ObjectProperty ; rdfs:domain :Nurse ; rdfs:range :Patient .
:age a owl:DatatypeProperty ; rdfs:domain :Patient ; rdfs:range xsd:integer .
"""
RULES = """
shape Ward: area(200 m, 200 m)
shape Device: disc(0.2 m)
base { ward: Ward }
constraint Rooms: not exists { w: Ward; count { r: Room; w holds r } < ROOMS }
constraint Beds: not exists { r: Room; count { b: Bed; r holds b } != BEDS }
constraint Devices: not exists { b: Bed; count { d: Device; b holds d } < 2 }
constraint Pumped: not exists { b: Bed; not exists { p: Pump; b holds p } }
constraint Occupied: not exists { b: Bed; count { p: Patient; b holds p } != 1 }
constraint Tended: not exists { p: Patient; not exists { n: Nurse; n tends p } }
constraint Workload: not exists { n: Nurse; count { p: Patient; n tends p } > 4 }
constraint Adults: not exists { p: Patient; p.age < 18 }
constraint Indoors: not exists { w: Ward; d: Device; not contains(w, d) }
"""


def ward(rooms, beds):
    return specification(TURTLE, RULES.replace("ROOMS", str(rooms)).replace("BEDS", str(beds)))


def fewest(rooms, beds):
    """The ward, its rooms, each bed with two devices and a patient, and a nurse for every four patients."""
    return 1 + rooms + 4 * rooms * beds + -(-rooms * beds // 4)


def timed(stated, demand, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        answer = Solver(stated).solve(demand)
        times.append(time.process_time() - start)
    if not isinstance(answer, Solution):
        sys.exit(f"no context: {answer}")
    return answer, min(times)


def main():
    passed = True
    for rooms, beds in (2, 3), (7, 3), (6, 4), (11, 2):
        answer, seconds = timed(ward(rooms, beds), Demand())
        size = len(answer.context.objects)
        print(f"smallest context: {size} objects, {'proved' if answer.minimal else 'NOT proved'}, {seconds:.2f} s")
        passed &= answer.minimal and size == fewest(rooms, beds)
    times = []
    for least in 200, 2000:
        answer, seconds = timed(ward(1, 2), Demand(least=least), repeats=3)
        print(f"grown: {len(answer.context.objects)} objects, {len(answer.context.links)} links, {seconds:.2f} s")
        times.append(seconds)
    print(f"2,000 objects take {times[1] / times[0]:.1f} times as long as 200 (at most 15)")
    return 0 if passed and times[1] <= 15 * times[0] else 1


if __name__ == "__main__":
    sys.exit(main())
