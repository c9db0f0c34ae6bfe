"""Picks round numbers of a plausible size."""

import math
from bisect import bisect
from collections.abc import Collection
from itertools import product
from random import Random

Span = tuple[float, float]


def usual_span(landmarks: Collection[float], unit: str) -> Span:
    """Where an attribute's values usually lie, to judge by the numbers that the specification compares it with."""
    marks = sorted(mark for mark in landmarks if math.isfinite(mark))
    if unit == "%":
        return 0, 100
    if not any(marks):
        return 0, 10
    if len(marks) == 1:
        return min(0, 2 * marks[0]), max(0, 2 * marks[0])
    return min(0, marks[0]), max(0, marks[-1])


def typical(limits: Span, usual: Span, landmarks: Collection[float], integer: bool, random: Random | None) -> float:
    """A value for a number about which nothing is said. The plain one keeps clear of the landmarks."""
    low, high = _window(limits, usual)
    if integer:
        low, high = max(math.floor(low), limits[0]), min(math.ceil(high), limits[1])
    if random is None:
        marks = [low, *sorted(mark for mark in landmarks if low < mark < high), high]
        index = min(bisect(marks, (low + high) / 2), len(marks) - 1)
        if not integer or marks[index] - marks[index - 1] >= 2:
            low, high = marks[index - 1], marks[index]
    return round_within((low, high), (low, high), integer, random)


def round_within(limits: Span, usual: Span, integer: bool, random: Random | None) -> float:
    """A value strictly between the limits, unless they are equal. An integer's limits are whole, and allowed."""
    if integer and limits[1] - limits[0] < 4:
        whole = range(math.ceil(limits[0]), math.floor(limits[1]) + 1)
        return random.choice(whole) if random else whole[len(whole) // 2]
    if limits[0] == limits[1]:
        return float(limits[0])
    low, high = _window(limits, usual)
    width = high - low
    centre = low + width * (random.uniform(0.03, 0.97) if random else 0.5)
    power = math.ceil(math.log10(width))
    # The coarsest of the steps 10, 5, 1, 0.5 and so on that has a multiple near the centre.
    for exponent, size in product(range(power, power - 4, -1), (1, 0.5)):
        step = size * 10.0**exponent
        value = round(round(centre / step) * step, 4 - power)
        if abs(value - centre) <= width * (0.025 if random else 0.25) and low < value < high:
            centre = value
            break
    return round(centre) if integer else float(centre)


def _window(limits: Span, usual: Span) -> Span:
    """The part of the limits that is usual, or else a stretch of them next to what is."""
    low, high = limits
    if max(low, usual[0]) < min(high, usual[1]):
        return max(low, usual[0]), min(high, usual[1])
    if low >= usual[1]:
        return low, min(high, low + max(abs(low) / 2, 2))
    return max(low, high - max(abs(high) / 2, 2)), high
