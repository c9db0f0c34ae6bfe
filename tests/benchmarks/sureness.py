"""Whether `explain` is as sure as it should be, on planted tables: `python -m tests.benchmarks.sureness [TABLES]`.

Each table has 10 evenly drawn columns, three of which add to the outcome with slopes that are drawn anew. The steepest
is the true first, as the columns are alike otherwise. The outcome is that sum with noise, a yes or no, or a danger
in which collisions dwarf the near misses. No simulator runs.
"""

import sys
from itertools import pairwise

import numpy as np

from situate.search.explaining.factors import Spectrum

COLUMNS = 10
FORMS = (lambda level: level, lambda level: (level > 0.5).astype(float), lambda level: level + 100 * (level > 0.5))
PATTERNS = {
    "nothing": (lambda x: np.zeros(len(x), bool), None),
    "XOR": (lambda x: (x[:, 0] > 0.5) != (x[:, 1] > 0.5), {"0", "1"}),
    "a band of 4 %": (lambda x: abs(x[:, 0] - 0.6) < 0.02, {"0"}),
}


def ranked(table, outcome):
    """The factors, and whether the first is above chance."""
    spectrum = Spectrum(outcome, is_lowest=False)
    factors = spectrum.rank({str(index): column for index, column in enumerate(table.T)})
    return factors, factors[0].score > spectrum.chance


def calibration(tables, random):
    claims = []
    for number in range(tables):
        table = random.random((random.choice([40, 150, 400]), COLUMNS))
        slopes = random.uniform(0, 2, 3)
        level = (table[:, :3] - 0.5) @ slopes + random.normal(0, 0.7, len(table))
        factors, is_named = ranked(table, FORMS[number % len(FORMS)](level))
        if is_named:
            claims.append((factors[0].lead, factors[0].column == str(slopes.argmax())))
    leads, hits = np.array(claims).T
    print("stated lead | tables | mean lead | truly first")
    for low, high in pairwise((0, 0.6, 0.75, 0.9, 1.01)):
        own = (leads >= low) & (leads < high)
        print(f"from {low:.0%} | {own.sum()} | {leads[own].mean():.0%} | {hits[own].mean():.0%}")


def patterns(tables, random):
    print("planted in 300 rows, of which 5 % fail anyway | tables that name it first, or anything at all")
    for name, (fails, truth) in PATTERNS.items():
        found = 0
        for _ in range(tables):
            table = random.random((300, COLUMNS))
            factors, is_named = ranked(table, (fails(table) | (random.random(300) < 0.05)).astype(float))
            found += is_named and (truth is None or {one.column for one in factors[: len(truth)]} == truth)
        print(f"{name} | {found} of {tables}")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 500
    calibration(count, np.random.default_rng(0))
    patterns(count // 5, np.random.default_rng(1))
