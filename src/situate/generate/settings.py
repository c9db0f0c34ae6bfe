"""The `[generate]` table of `situate.toml`, and the names of the strategies."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from situate.model.metamodel import Metamodel

StrategyName = Literal[
    "written",
    "encounters",
    "minimal",
    "dense",
    "missions",
    "clutter",
    "combine",
    "violate",
    "boundary",
    "requirements",
    "assumptions",
    "faults",
    "complete",
    "criteria",
    "mutate",
    "random",
]
STRATEGIES: tuple[StrategyName, ...] = get_args(StrategyName)
"""In the order in which they run."""


class ClutterSettings(Struct, frozen=True, forbid_unknown_fields=True):
    classes: Annotated[list[str], Meta(min_length=1)]  # of the solids that the robot must find its way round
    room: Annotated[float, Meta(gt=0, le=1000)] | None = None  # metres that stay free around each
    tests: Annotated[int, Meta(ge=1, le=10_000)] = 24

    def kinds(self, metamodel: Metamodel) -> list[str]:
        """The classes that a piece can have."""
        return sorted({kind for name in self.classes for kind in metamodel.concrete(name)})


class GenerateSettings(Struct, frozen=True, forbid_unknown_fields=True):
    strategies: list[StrategyName] | None = None  # of the default suite, beside the written tests; by default all
    budget: Annotated[int, Meta(ge=1)] | None = None  # the most tests
    combine: Annotated[int, Meta(ge=2, le=6)] = 2  # the most requirements at once
    clutter: ClutterSettings | None = None  # without it, whatever a test puts in a robot's way leaves again
