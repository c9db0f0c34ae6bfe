"""An adaptive system: a table of weights by situation, and how a scene finds its row."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from situate.model.expression import Value
from situate.model.scene import Scene


class Situation(Struct, frozen=True, kw_only=True):
    """A row of the adaptive table."""

    test: str
    parameters: dict[str, float]  # the scene's, each from 0 to 1
    values: dict[str, Value]  # what they stand for, for the reader
    weights: dict[str, float]  # those to change


def adapted(table: Sequence[Situation], scene: Scene) -> Mapping[str, float]:
    """The weights of the nearest situation of the scene's test. With none, nothing changes."""

    def distance(row: Situation) -> float:
        return math.hypot(*(share - scene.parameters.get(name, share) for name, share in row.parameters.items()))

    rows = [row for row in table if row.test == scene.test]
    return min(rows, key=distance).weights if rows else {}
