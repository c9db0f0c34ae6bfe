"""Seeded faults in an example: the generated suite against random ones of the same size and simulated time.

python -m tests.benchmarks.faults [vacuum|junctions] [--mutants N] [--seed N] [--size N] [--out DIR]
"""

import argparse
import os
import sys
import tempfile

from situate import assess_suite
from situate.report.search_wording import assessment_lines
from tests.projects import VACUUM


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", nargs="?", default="vacuum")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--mutants", type=int, default=20)
    parser.add_argument("--size", type=int, help="the most tests in a suite; by default the whole suite")
    parser.add_argument("--out", help="keep the results, and resume from them")
    options = parser.parse_args()

    def progress(stage, done, total):
        if stage != "reference" or done == total:
            print(f"{stage}: {done} of {total}, after {sum(os.times()[:4]):.0f} CPU-s", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"seeds": options.seeds, "mutants": options.mutants, "size": options.size, "seed": options.seed}
        result = assess_suite(VACUUM.parent / options.example, out=options.out or scratch, progress=progress, **sizes)
    print(*assessment_lines(result), *result.warnings, sep="\n")
    print(f"\n{result.simulations} simulations of faults, {sum(os.times()[:4]):.0f} CPU-s in all")


if __name__ == "__main__":
    main()
