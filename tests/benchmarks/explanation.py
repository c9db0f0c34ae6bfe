"""Whether `explain` ranks a planted bad weight first, among the planner's eight weights and a scene's parameters.

python -m tests.benchmarks.explanation [WEIGHT [TEST]]

The weight may be 100 times as large as the project allows. All else is drawn as usual. The first line is without
the plant: unless the mean danger rises from there, the weight does no harm in this test and there is nothing to find.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import situate
from tests.projects import VACUUM

RUNS, SEEDS = 240, 5


def explained(folder, test, seed):
    options = {"weights": True, "random": True, "failures": RUNS, "budget": RUNS, "jobs": 1}
    situate.falsify_tests(folder, out=folder / "out", tests=[test], seed=seed, **options)
    found = situate.explain_outcome(folder / "out/search/falsify", outcome="Danger")
    named = [f"{one.column} {one.label} {one.score}" for one in (*found.factors[:2], *found.effects[:2])]
    return f"{found.rows} runs, mean danger {found.mean:.3g}, chance {found.chance}: {'; '.join(named)}"


def main(weight="deceleration", test="SuddenBraking"):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(VACUUM.parent / "planner", Path(scratch, "planner"))
        print("unplanted,", explained(folder, test, 0), flush=True)
        settings = (folder / "situate.toml").read_text()
        assert f"\n{weight} = [0.2, 5]" in settings
        (folder / "situate.toml").write_text(settings.replace(f"\n{weight} = [0.2, 5]", f"\n{weight} = [0.2, 500]"))
        for seed in range(SEEDS):
            print(f"seed {seed},", explained(folder, test, seed), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
