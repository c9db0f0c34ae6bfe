"""What a search may vary, as numbers from 0 to 1: what a test leaves open, and the tunable weights."""

import math
from collections.abc import Mapping, Sequence
from random import Random

from situate.base.diagnostic import InputError
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.placement.scene import Placer, Unplaceable
from situate.search.parameters import OpenParameters
from situate.sut.settings import SutSettings

Weights = dict[str, float]

_PROBES = 3
"""Scenes in which a parameter must have no effect before it is left out."""


def first_scene(specification: Specification, test: AbstractTest, seed: int) -> Scene:
    """The one that `concretise` gives the test."""
    try:
        return next(Placer(specification, test).samples(seed, 1))
    except Unplaceable as error:
        raise InputError.at("", f"the test '{test.id}' cannot be placed: {error}") from None


class SceneSpace:
    """Placement, values and pauses, without the parameters that the test pins: those would only blur a search."""

    def __init__(self, specification: Specification, test: AbstractTest, seed: int) -> None:
        self.test = test
        self._placer = Placer(specification, test)
        self._open_parameters = OpenParameters(specification, test)
        self.first = first_scene(specification, test, seed)
        random = Random(seed)
        every = self._placer.parameters
        probes = [self.first]
        for _ in range(_PROBES - 1):
            probe = self._place({name: random.random() for name in every})
            if probe is not None:
                probes.append(probe)
        self.names: list[str] = []
        for name in every:
            if any(self._matters(name, probe) for probe in probes):
                self.names.append(name)
        self.names += self._open_parameters.shares

    def scene(self, point: Sequence[float]) -> Scene | None:
        """None where the placer finds no scene."""
        shares = dict(zip(self.names, (round(float(share), 6) for share in point), strict=True))
        others = {name: shares.pop(name) for name in self._open_parameters.shares}
        scene = self._place(shares)
        return scene and self._open_parameters.apply(scene, others)

    def point(self, scene: Scene) -> list[float]:
        shares = self._open_parameters.shares | scene.parameters
        return [shares.get(name, 0.5) for name in self.names]

    def _place(self, parameters: Mapping[str, float]) -> Scene | None:
        try:
            return self._placer.place(self.first.seed, {**self.first.parameters, **parameters})
        except Unplaceable:
            return None

    def _matters(self, name: str, probe: Scene) -> bool:
        """Whether the scene changes when this parameter moves by half its range."""
        moved = self._place({**probe.parameters, name: (probe.parameters.get(name, 0.0) + 0.5) % 1})
        is_read_in_run = name.startswith("behaviour.")
        return is_read_in_run or moved is None or (moved.objects, moved.events) != (probe.objects, probe.events)


class WeightSpace:
    """A positive range that spans a factor of ten or more is measured by ratios, and any other by differences."""

    def __init__(self, sut: SutSettings) -> None:
        self._ranges = sut.tunable
        self.names = list(sut.tunable)
        self.present = {name: sut.parameters[name] for name in self.names}
        self.origin = self.point({})  # of the present weights

    def point(self, weights: Mapping[str, float]) -> list[float]:
        shares = []
        for name, (low, high) in self._ranges.items():
            value = weights.get(name, self.present[name])
            is_ratio = _is_ratio(low, high)
            shares.append(math.log(value / low) / math.log(high / low) if is_ratio else (value - low) / (high - low))
        return shares

    def weights(self, point: Sequence[float]) -> Weights:
        """Those that differ from the present ones. They are short numbers, so that what is printed is what was run."""
        changed = {}
        for (name, (low, high)), share, origin in zip(self._ranges.items(), point, self.origin, strict=True):
            is_ratio = _is_ratio(low, high)
            value = float(low * (high / low) ** share if is_ratio else low + share * (high - low))
            digits = 3 - math.floor(math.log10(value if is_ratio else high - low))  # four significant ones
            if abs(share - origin) > 1e-3:
                changed[name] = min(high, max(low, round(value, digits)))
        return changed

    def size(self, weights: Mapping[str, float]) -> float:
        """Of a change: the sum of the shares of their ranges by which the weights move."""
        return round(sum(abs(new - old) for new, old in zip(self.point(weights), self.origin, strict=True)), 6)


def _is_ratio(low: float, high: float) -> bool:
    return 0 < 10 * low <= high
