"""Algebraic constructions of covering arrays, for factors that all have the same number of levels.

Where one applies, it gives at once an array that search would hardly find. There are three: for two levels at strength
two, orthogonal arrays over a finite field, and the rotations of a starter row. Only finding a starter takes a search.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, count, islice, product
from math import comb
from random import Random

import numpy as np

from situate.coverage.grid import Indices

STARTER_STEPS = 400


def constructions(strength: int, factors: int, levels: int, below: int, random: Random) -> Iterator[list[list[int]]]:
    """Arrays of fewer than `below` rows, in which any `strength` factors show every choice of levels."""
    if strength == 2 and levels == 2:
        yield _binary(factors)
    for order in range(max(levels, 2), int(below ** (1 / strength)) + 2):
        columns = order + 2 if strength == 3 and order % 2 == 0 else order + 1
        field = _field(order) if factors <= columns else None
        if field:  # a field that is larger than needed has its spare levels folded onto the others
            yield (_orthogonal(strength, *field)[:, :factors] % levels).tolist()
            break
    if strength == 2 and levels > 2:
        for length in range(max(factors, levels + 2), min(factors + 4, (below - 2) // (levels - 1) + 1)):
            if starter := _starter(length, levels - 1, random):
                yield [row[:factors] for row in _rotations(starter, levels - 1)]
                break


def _binary(factors: int) -> list[list[int]]:
    """Kleitman and Spencer's, the smallest there is: the columns are equally large sets that all share one row."""
    rows = next(rows for rows in count(4) if comb(rows - 1, (rows + 1) // 2) >= factors)
    columns = list(islice(combinations(range(1, rows), (rows + 1) // 2), factors))
    array = [[0] * factors for _ in range(rows)]
    for factor, column in enumerate(columns):
        for row in column:
            array[row][factor] = 1
    return array


def _orthogonal(strength: int, add: Indices, multiply: Indices) -> Indices:
    """Bush's: a row is a polynomial's values at each point of the field, then its two leading coefficients."""
    coefficients = np.array(list(product(range(len(add)), repeat=strength)))
    values = np.zeros((len(coefficients), len(add)), np.intp)
    for coefficient in coefficients.T:  # Horner's rule
        values = add[multiply[values, np.arange(len(add))], coefficient[:, None]]
    return np.hstack([values, coefficients[:, :2]])


@cache
def _field(order: int) -> tuple[Indices, Indices] | None:
    """The tables of addition and multiplication in the finite field, if the order is a power of a prime."""
    prime = next(divisor for divisor in count(2) if order % divisor == 0)
    degree = next(degree for degree in count(1) if prime**degree >= order)
    if prime**degree != order:
        return None
    # An element is a polynomial in x, whose coefficients are the digits of its number in base `prime`.
    places = prime ** np.arange(degree)
    digits = np.arange(order)[:, None] // places % prime
    for remainder in digits:  # what x to the power of `degree` is taken to be
        shifted = [digits]
        for _ in range(1, degree):
            shifted.append(np.pad(shifted[-1][:, :-1], ((0, 0), (1, 0))) + shifted[-1][:, -1:] * remainder)
        multiply = np.einsum("ai,ibj->abj", digits, np.array(shifted)) % prime @ places
        if multiply[1:, 1:].all():  # with no divisors of zero, it is a field
            break
    return (digits[:, None] + digits) % prime @ places, multiply


def _starter(length: int, modulus: int, random: Random) -> list[int] | None:
    """A ring with one gap, at place 0, in which the numbers at any distance show every difference. Tabu search."""
    places, values = np.arange(1, length), np.arange(modulus)
    distances = (places - places[:, None]) % length
    ring = np.array([random.randrange(modulus) for _ in places])

    def seen(ring: Indices) -> Indices:
        kinds = distances * modulus + (ring - ring[:, None]) % modulus
        return np.bincount(kinds.ravel(), minlength=length * modulus).reshape(length, modulus)

    free_at = np.zeros((length - 1, modulus), np.intp)  # the step from which each place may take each value again
    for step in range(STARTER_STEPS):
        counts = seen(ring)
        counts[0] = length  # nothing is asked of the distance 0
        if counts.all():
            return [modulus, *ring.tolist()]
        # By place and new value: the differences lost, less those won. Two changes to one count are taken as apart.
        lost = (counts[distances, (ring - ring[:, None]) % modulus] == 1).sum(axis=1)
        won = (counts[distances[:, None], (ring - values[:, None]) % modulus] == 0).sum(axis=2)
        free_at[places - 1, ring] = step + 4 + random.randrange(4)
        taboo = np.where(free_at > step, length, 0)  # more than any change can win
        costs = (lost[:, None] - won + taboo).ravel()
        place, value = divmod(random.choice(np.flatnonzero(costs == costs.min()).tolist()), modulus)
        ring[place] = value
    return None


def _rotations(starter: list[int], modulus: int) -> Iterator[list[int]]:
    """Meagher and Stevens's: the starter under every turn of its places and of its levels but the last."""
    yield [modulus] * len(starter)
    for turn, shift in product(range(len(starter)), range(modulus)):
        yield [level if level == modulus else (level + shift) % modulus for level in starter[turn:] + starter[:turn]]
