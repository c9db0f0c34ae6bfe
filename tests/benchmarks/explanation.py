"""Whether `explain` ranks a planted bad weight first: `python -m tests.benchmarks.explanation [WEIGHT]...`.

A weight is bad only where it does harm. So each of the planner's weights is first made 100 times too small and too
large in some scenes of each test, and is planted where that adds the most collisions. It is then drawn from its own
value to that bad one, along with the scene and the other weights. Those are sound, within a factor of 1.5 of their
values, or else drawn over their whole ranges, which makes some of them bad too.
"""

import csv
import re
import shutil
import sys
import tempfile
from itertools import takewhile
from pathlib import Path

import situate
from situate.campaign.workspace import Workspace
from situate.placement.scene import Placer
from situate.search.evaluator import Candidate
from situate.search.starting import open_evaluator, tests_of
from tests.benchmarks.search import PLANNER

SCENES, RUNS, SEEDS = 16, 150, 5
BAD = 0.01, 100
HARM = 0.25
"""The share of scenes in which a bad weight must add a collision."""


def harms(project, out, weight):
    """The share of scenes that gain a collision, for each test and bad value."""
    with Workspace(project, out, jobs=1) as workspace, open_evaluator(workspace, "harm", 10_000) as evaluator:
        for test in tests_of(workspace, ()):
            scenes = list(Placer(project.specification, test).samples(0, SCENES))
            before, *after = (
                sum(
                    "NoCollision" in score.violated
                    for score in evaluator.run(Candidate(one, {weight: value}) for one in scenes)
                )
                for value in (1, *BAD)
            )
            yield from (((count - before) / SCENES, test.label, bad) for count, bad in zip(after, BAD, strict=True))


def rank(table, weight):
    """Among all factors, and among the weights."""
    factors = situate.explain_outcome(table, outcome="Danger", out=table.parent).factors
    above = list(takewhile(lambda factor: factor.column != f"weight.{weight}", factors))
    return len(above) + 1, sum(factor.column.startswith("weight.") for factor in above) + 1


def ranks(folder, weight, bad, test, others):
    """By seed, and then in all seeds' runs together, which tells bad luck from a cause that others outweigh."""
    settings = (PLANNER / "situate.toml").read_text().replace("[0.2, 5]", others)
    (folder / "situate.toml").write_text(re.sub(rf"\n{weight} = \[.*", f"\n{weight} = {sorted([1, bad])}", settings))
    options = {"tests": [test], "weights": True, "random": True, "failures": RUNS, "budget": RUNS, "jobs": 1}
    table, pooled = folder / "out/search/falsify/runs.csv", []
    for seed in range(SEEDS):
        situate.falsify_tests(folder, out=folder / "out", seed=seed, **options)
        pooled += csv.DictReader(table.read_text().splitlines())
        yield rank(table, weight)
    with (folder / "pooled.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, pooled[0])
        writer.writeheader()
        writer.writerows(pooled)
    yield rank(folder / "pooled.csv", weight)


def main(*weights):
    project = situate.open_project(PLANNER)
    print("weight | bad value | test | collisions added | ranks beside sound weights | beside any weights")
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(PLANNER, Path(scratch, "planner"))
        for weight in weights or project.settings.sut["default"].tunable:
            harm, test, bad = max(harms(project, Path(scratch, "harm"), weight))
            found = [list(ranks(folder, weight, bad, test, one)) for one in ("[0.67, 1.5]", "[0.2, 5]") if harm >= HARM]
            print(weight, bad, test, f"{harm:.0%}", *found or ["not planted"], sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
