from itertools import combinations, product
from random import Random

import numpy as np
import pytest

from situate.coverage.grid import Grid
from situate.generate.covering import array
from situate.generate.covering.algebra import constructions
from situate.generate.covering.array import covering_array
from situate.generate.covering.forbidden import Forbidden


def tuples(rows, crossings):
    return {tuple((factor, row[factor]) for factor in crossing) for row in rows for crossing in crossings}


def is_valid(row, forbidden):
    return not any(all(row[factor] == level for factor, level in cells) for cells in forbidden)


def random_model(random):
    sizes = [random.randint(1, 4) for _ in range(random.randint(3, 6))]

    def factors(least):
        return tuple(sorted(random.sample(range(len(sizes)), random.randint(least, 3))))

    forbidden = [tuple((f, random.randrange(sizes[f])) for f in factors(2)) for _ in range(random.randint(0, 10))]
    uniform = list(combinations(range(len(sizes)), random.randint(1, 3)))
    return sizes, random.choice([uniform, sorted({factors(1) for _ in range(5)})]), forbidden


def n_way(sizes, strength, seed=0):
    grid = Grid(sizes, list(combinations(range(len(sizes)), strength)))
    rows = covering_array(grid, np.ones(len(grid), bool), seed=seed)
    assert len(tuples(rows, grid.crossings)) == len(grid)
    return rows


@pytest.mark.parametrize("seed", range(60))
def test_valid_rows_tick_every_wanted_box_that_brute_force_can(seed, monkeypatch):
    monkeypatch.setattr(array, "EFFORT", 200_000)
    random = Random(seed)
    sizes, crossings, forbidden = random_model(random)
    grid = Grid(sizes, crossings)
    wanted = np.array([seed % 2 or random.random() < 0.6 for _ in range(len(grid))], bool)
    rows = covering_array(grid, wanted, forbidden, seed)
    valid = {row for row in product(*map(range, sizes)) if is_valid(row, forbidden)}
    assert valid.issuperset(map(tuple, rows))
    asked = {grid.cells(box) for box in np.flatnonzero(wanted).tolist()}
    assert tuples(rows, crossings) & asked == tuples(valid, crossings) & asked


def test_levels_can_be_imposed_exactly_where_some_valid_row_has_them():
    random = Random(1)
    for _ in range(150):
        sizes, _, forbidden = random_model(random)
        valid = [row for row in product(*map(range, sizes)) if is_valid(row, forbidden)]
        rules = Forbidden(sizes, forbidden)
        start = rules.mend([random.randrange(size) for size in sizes])
        assert (start is not None) == bool(valid)
        for cells in sorted(tuples(product(*map(range, sizes)), [(0, 2)])) if valid else ():
            fitting = [row for row in valid if all(row[factor] == level for factor, level in cells)]
            found = rules.impose(start, dict(cells))
            assert tuple(found) in fitting if fitting else found is None


@pytest.mark.parametrize(
    ("strength", "factors", "levels", "rows"),
    [(2, 100, 2, 10), (2, 4, 3, 9), (2, 9, 8, 64), (2, 10, 9, 81), (3, 6, 4, 64), (3, 6, 5, 125), (2, 20, 10, 181)],
)
def test_constructions_are_covering_arrays_of_their_known_sizes(strength, factors, levels, rows):
    best = min(constructions(strength, factors, levels, rows + 1, Random(0)), key=len)
    crossings = list(combinations(range(factors), strength))
    assert len(best) == rows
    assert len(tuples(best, crossings)) == len(crossings) * levels**strength


def test_search_reaches_the_best_known_size_where_no_construction_does():
    assert len(n_way([3] * 13, 2)) == 15


def test_small_factors_fit_beside_a_construction_for_the_large_ones():
    assert len(n_way([7] * 8 + [2] * 5, 2)) == 49


def test_the_same_seed_gives_the_same_rows():
    assert n_way([4, 4, 3, 2, 2], 2, seed=3) == n_way([4, 4, 3, 2, 2], 2, seed=3) != n_way([4, 4, 3, 2, 2], 2, seed=4)
