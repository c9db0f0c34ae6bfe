"""The `[generate]` table of `situate.toml`, and the names of the strategies."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

StrategyName = Literal[
    "written",
    "encounters",
    "minimal",
    "dense",
    "missions",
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


class GenerateSettings(Struct, frozen=True, forbid_unknown_fields=True):
    strategies: list[StrategyName] | None = None  # of the default suite, beside the written tests; by default all
    budget: Annotated[int, Meta(ge=1)] | None = None  # the most tests
    combine: Annotated[int, Meta(ge=2, le=6)] = 2  # the most requirements at once
