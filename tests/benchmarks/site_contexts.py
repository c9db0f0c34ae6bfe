"""What a site's objects add to the solver's time: the same demands with 4 objects and with 104.

Run `python -m tests.benchmarks.site_contexts`.
"""

import time

from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.search import Solver
from tests.generate.building import building

RULES = """
hard constraint Free: not exists { s: Shelf; p: Person; gap(s, p) < 0.5 m }
hard constraint Aisles: not exists { s: Shelf; t: Shelf; distance(s, t) < 0.9 m }
constraint Few: count { p: Person } <= 3
context Job { s: Station; distance(gate, s) > 5 m }
context Meeting { p: Person; s: Station; distance(p, s) < 2 m }
context Crowd { count { p: Person } == 3 }
"""
SEEDS = 20


def seconds(shelves):
    site = "\n".join(f"shelf{n}: Shelf; shelf{n} at ({n % 10} m, {10 + n // 10} m, 0 deg)" for n in range(shelves))
    stated = building(RULES, site)
    solver, start = Solver(stated), time.process_time()
    for seed in range(SEEDS):
        for context in stated.contexts.values():
            assert isinstance(solver.solve(Demand(fragments=(context.fragment,), seed=seed)), Solution)
    return (time.process_time() - start) / SEEDS / len(stated.contexts)


if __name__ == "__main__":
    few, many = seconds(0), seconds(100)
    print(f"a context with 4 site objects: {few * 1000:.1f} ms; with 104: {many * 1000:.1f} ms; ratio {many / few:.1f}")
