"""Whether `explain` ranks a planted bad weight first: `python -m tests.benchmarks.explanation FOLDER [WEIGHT]...`.

The tables of runs are kept in FOLDER, and those that are there already are not simulated again.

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
from itertools import product
from pathlib import Path

import situate
from situate.campaign.workspace import Workspace
from situate.placement.scene import Placer
from situate.search.evaluator import Candidate
from situate.search.starting import open_evaluator, tests_of
from tests.benchmarks.search import PLANNER

SCENES, RUNS, SEEDS = 16, 150, 5
BAD = 0.01, 100
OTHERS = {"sound": "[0.67, 1.5]", "any": "[0.2, 5]"}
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


def simulate(tables, weight):
    """Leaves a table for each seed and each range of the other weights, unless the weight does no harm."""
    with tempfile.TemporaryDirectory() as scratch:
        harm, test, bad = max(harms(situate.open_project(PLANNER), Path(scratch, "harm"), weight))
        print(f"{weight} = {bad} adds a collision to {harm:.0%} of the scenes of {test}", flush=True)
        if harm < HARM:
            return
        folder = shutil.copytree(PLANNER, Path(scratch, "planner"))
        options = {"tests": [test], "weights": True, "random": True, "failures": RUNS, "budget": RUNS, "jobs": 1}
        for (kind, others), seed in product(OTHERS.items(), range(SEEDS)):
            settings = (PLANNER / "situate.toml").read_text().replace("[0.2, 5]", others)
            planted = re.sub(rf"\n{weight} = \[.*", f"\n{weight} = {sorted([1, bad])}", settings)
            (folder / "situate.toml").write_text(planted)
            situate.falsify_tests(folder, out=folder / "out", seed=seed, **options)
            shutil.copy(folder / "out/search/falsify/runs.csv", tables / f"{weight}-{kind}-{seed}.csv")


def pooled(files, path):
    """All seeds' runs together tell bad luck from a cause that others outweigh."""
    rows = [row for file in files for row in csv.DictReader(file.read_text().splitlines())]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def standing(table, weight):
    factors = situate.explain_outcome(table, outcome="Danger", out=table.parent).factors
    rank = [factor.column for factor in factors].index(f"weight.{weight}")
    return f"{rank + 1} ({factors[rank].lead:.0%})"


def main(folder, *weights):
    tables = Path(folder)
    tables.mkdir(parents=True, exist_ok=True)
    print("weight | other weights | its rank among all factors (its lead), by seed | in all seeds' runs")
    for weight in weights or situate.open_project(PLANNER).settings.sut["default"].tunable:
        if not any(tables.glob(f"{weight}-*.csv")):
            simulate(tables, weight)
        for kind in OTHERS:
            files = sorted(tables.glob(f"{weight}-{kind}-*.csv"))
            if files:
                by_seed = ", ".join(standing(file, weight) for file in files)
                print(weight, kind, by_seed, standing(pooled(files, tables / "pooled.csv"), weight), sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
