"""Seeded faults in an example: the generated suite against random ones of the same size and simulated time.

python -m tests.benchmarks.faults [vacuum|junctions] [--tests N] [--without TEST] [--out DIR]
"""

import argparse
import dataclasses
import os
import sys
import tempfile

from situate.commands.assess import assess_suite
from situate.commands.project import open_project
from situate.report.debugging import assessment_lines
from tests.projects import VACUUM


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", nargs="?", default="vacuum")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--mutants", type=int, default=20)
    parser.add_argument("--tests", type=int, help="the most tests in a suite; by default the whole suite")
    parser.add_argument("--without", action="append", default=[], help="a hand-written test that both sides go without")
    parser.add_argument("--out", help="keep the results, and resume from them")
    options = parser.parse_args()
    project = open_project(VACUUM.parent / options.example)
    kept = {name: test for name, test in project.specification.tests.items() if name not in options.without}
    project = dataclasses.replace(project, specification=dataclasses.replace(project.specification, tests=kept))

    def progress(stage, done, total):
        if stage != "reference" or done == total:
            print(f"{stage}: {done} of {total}, after {sum(os.times()[:4]):.0f} CPU-s", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"seeds": options.seeds, "mutants": options.mutants, "tests": options.tests}
        result = assess_suite(project, out=options.out or scratch, progress=progress, **sizes)
    print(*assessment_lines(result), *result.warnings, sep="\n")
    print(f"\n{result.simulations} simulations of faults, {sum(os.times()[:4]):.0f} CPU-s in all")


if __name__ == "__main__":
    main()
