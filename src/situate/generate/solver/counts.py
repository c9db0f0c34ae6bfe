"""Reads a comparison of a count with a constant as ranges of whole numbers."""

import math
from functools import lru_cache

from situate.model import expression as e
from situate.model.expression import Fragment

CountRange = tuple[int, int | None]


@lru_cache(maxsize=1 << 14)
def count_bounds(node: e.Compare, truth: bool) -> tuple[Fragment, list[CountRange]] | None:
    """For a count that is compared with a constant: its fragment, and the closed ranges that give this truth value."""
    match node:
        case e.Compare(operator, e.Constant(), e.Count()):
            return count_bounds(e.Compare(e.MIRRORED[operator], node.right, node.left), truth)
        case e.Compare(operator, e.Count(fragment), e.Constant(int() | float() as bound)) if abs(bound) < 2**60:
            up, down = math.ceil(bound), math.floor(bound)
            below, above = (0, up - 1), (down + 1, None)
            ranges: dict[e.Comparator, list[CountRange]] = {
                "<": [below],
                "<=": [(0, down)],
                "==": [(up, down)],
                "!=": [below, above],
                ">=": [(up, None)],
                ">": [above],
            }
            return fragment, ranges[operator if truth else e.NEGATED[operator]]
    return None
