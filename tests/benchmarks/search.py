"""Searches on the planner example: `python -m tests.benchmarks.search falsify|repair|weights [SEEDS] [DRAWS]`.

`held-out` is `falsify` on the project in depot.py. All figures are counts of simulations.
"""

import math
import sys
import tempfile
from pathlib import Path
from statistics import median

import situate
from tests.benchmarks.depot import depot

PLANNER = Path(__file__).parents[2] / "scenarios" / "planner"
RARE = 0.02


def falsify(project, out, seeds, draws):
    """Simulations to a test's first failure, with default settings, against even draws from the same space."""
    count = len(project.specification.tests)
    drawn = situate.falsify_tests(
        project, out=out, random=True, failures=draws, budget=count * draws, seed=1000, jobs=1
    )
    assert not drawn.errors, drawn.warnings
    firsts = {test.test: [] for test in drawn.tests}
    for seed in range(seeds):
        for test in situate.falsify_tests(project, out=out, failures=1, budget=200 * count, seed=seed, jobs=1).tests:
            firsts[test.test].append(test.first_failure or math.inf)
    print("test | failing draws | rate (95 % interval) | random's median | falsify's median | ratio | by seed")
    ratios = []
    for test in drawn.tests:
        rate, own = test.failing / test.simulations, median(firsts[test.test])
        theirs = draws_to_fail(rate or 1 / test.simulations)  # with no failure seen, to random's advantage
        low, high = wilson(test.failing, test.simulations)
        ratios += [first / theirs for first in firsts[test.test]] * (rate < RARE)
        print(
            f"{test.test} | {test.failing} of {test.simulations} | {rate:.1%} ({low:.1%} to {high:.1%}) | {theirs}"
            f" | {own:g} | {own / theirs:.2f} | {firsts[test.test]}"
        )
    if ratios:
        print(
            f"Median ratio over the {len(ratios)} searches of tests with a rate under {RARE:.0%}: {median(ratios):.2f}"
        )


def draws_to_fail(rate):
    """The median of the geometric distribution."""
    return math.ceil(math.log(0.5) / math.log(1 - rate)) if rate < 1 else 1


def wilson(hits, runs):
    centre, spread = hits + 1.96**2 / 2, 1.96 * math.sqrt(hits * (runs - hits) / runs + 1.96**2 / 4)
    return (centre - spread) / (runs + 1.96**2), (centre + spread) / (runs + 1.96**2)


def repair(project, out, seeds, _):
    """Each seed finds its own avoidable collisions, and repairs them against three scenes of each test."""
    count, complete = len(project.specification.tests), 0
    print("seed | avoidable collisions | simulations | guards | repair's simulations | size | repair")
    for seed in range(seeds):
        common = {"out": out, "seed": seed, "jobs": 1}
        found = situate.falsify_tests(
            project, avoidable=True, requirement="NoCollision", failures=1, budget=1000, **common
        )
        situate.concretise_tests(project, out=out, samples=3, seed=seed)
        mended = situate.repair_weights(project, [out / "search" / "falsify"], **common)
        complete += len(mended.failures) == count and mended.status() == 0
        print(
            f"{seed} | {len(found.failures)} of {count} | {found.simulations} | {mended.guards} | {mended.simulations}"
            f" | {mended.size} | {mended.weights}",
            flush=True,
        )
    print(f"One repair removed a collision of each of the {count} tests in {complete} of {seeds} runs.")


def weights(project, out, seeds, _):
    print("seed | pairs of a weight and an outcome | shown by the suite | and by search | simulations | lacking")
    for seed in range(seeds):
        result = situate.cover_weights(project, out=out, seed=seed, budget=500, jobs=1)
        pairs = {f"{name}/{outcome}": one for name, row in result.weights.items() for outcome, one in row.items()}
        shown = [one for one in pairs.values() if one]
        lacking = [name for name, one in pairs.items() if not one]
        suite = sum(not one.searched for one in shown)
        print(f"{seed} | {len(pairs)} | {suite} | {len(shown)} | {result.simulations} | {lacking}", flush=True)


def main(part, seeds=10, draws=1000):
    with tempfile.TemporaryDirectory() as out:
        run = {"falsify": falsify, "held-out": falsify, "repair": repair, "weights": weights}[part]
        project = depot(Path(out, "depot")) if part == "held-out" else situate.open_project(PLANNER)
        run(project, Path(out), int(seeds), int(draws))


if __name__ == "__main__":
    main(*sys.argv[1:])
