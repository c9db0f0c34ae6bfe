"""Counts how one requirement fared, and gives its verdict."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.matcher import evaluate
from situate.model.scenario import Requirement
from situate.model.verdict import Failure, Judgement, Verdict
from situate.model.wording import describe
from situate.model.world import World
from situate.oracle.changes import Binding

LISTED_FAILURES = 100
"""After this many, a failure is listed only if it is the first of its binding."""

OnFailure = Callable[[str, Failure], object]


class Tally:
    def __init__(self, requirement: Requirement, on_failure: OnFailure | None = None, *, listing: bool = True) -> None:
        self.requirement = requirement
        self.passed = self.open = 0
        self.margin = math.inf
        self.shown: set[str] = set()  # the marks of the obligations that the trace has met
        self.lacking: set[str] = set()  # the ids of the objects that lacked an attribute
        self.incomplete = False  # data was missing
        self.deaf = False  # a message or a link that it names is not recorded
        self.excused = False  # that may have averted any failure
        self._failed = Counter[Binding]()
        self._failures: dict[tuple[Binding, int], Failure] = {}
        self._on_failure, self.listing = on_failure, listing

    def fail(self, triggered: int, names: tuple[str, ...], binding: Binding, reason: Callable[[], str]) -> None:
        self._failed[binding] += 1
        listed = len(self._failures) < LISTED_FAILURES or self._failed[binding] == 1
        if self.listing and (listed or self._on_failure):
            ids = {name: entity.id for name, entity in zip(names, binding, strict=True)}
            failure = Failure(triggered / 1e6, ids, reason())
            if listed:
                self._failures[binding, self._failed[binding]] = failure
            if self._on_failure and self._is_certain(ids.values()):
                self._on_failure(self.requirement.name, failure)

    def backdate(self, triggered: int, binding: Binding, reason: Callable[[], str]) -> None:
        """The binding's one failure turns out to have begun earlier."""
        if failure := self._failures.get((binding, 1)):
            self._failures[binding, 1] = Failure(triggered / 1e6, failure.binding, reason())

    def _is_certain(self, ids: Iterable[str]) -> bool:
        """Whether a failure of these objects stands, whatever the missing data are."""
        return not self.excused and self.lacking.isdisjoint(ids)

    @property
    def sound(self) -> bool:
        """Nothing failed, and no data was missing."""
        return not (self._failed or self.incomplete or self.deaf)

    def judgement(self, *, broke_off: bool) -> Judgement:
        """With `broke_off`, the run behind the trace did not finish."""
        failed = sum(n for binding, n in self._failed.items() if self._is_certain(one.id for one in binding))
        undecided = self.open + self._failed.total() - failed
        verdict: Verdict = "satisfied" if self.passed else "untriggered"
        if failed or undecided or self.incomplete or broke_off or (self.deaf and self.passed):
            verdict = "violated" if failed else "inconclusive"
        failures = (failure for failure in self._failures.values() if self._is_certain(failure.binding.values()))
        return Judgement(
            verdict=verdict,
            passed=self.passed,
            failed=failed,
            open=undecided,
            failures=tuple(sorted(failures, key=lambda failure: (failure.triggered, *failure.binding.values()))),
            margin=round(self.margin, 12) + 0.0
            if math.isfinite(self.margin) and not (self.incomplete or self.deaf)
            else None,
            tags=self.requirement.tags,
        )


def readings(world: World, condition: Expression, binding: Mapping[str, Any]) -> str:
    """The values that a condition reads, to follow a reason: ` (r.speed = 0.4 m/s)`."""
    shown = {}
    for node in e.walk(condition):
        if isinstance(node, e.Read | e.Measure) and binding.keys() >= set(e.own_objects(node)):
            value = evaluate(world, node, binding)
            if isinstance(node, e.Measure):
                unit = e.MEASURES[node.name][1]
            else:
                declared = world.specification.unit_of(binding[node.owner].type, node.attribute)
                unit = e.BUILT_IN_ATTRIBUTES.get(node.attribute, declared)
            text = (
                f"{value:.4g} {unit or ''}"
                if isinstance(value, float)
                else f"{describe(e.Constant(value))} {unit or ''}"
            )
            shown[node] = f"{describe(node)} = {text.strip()}" if value == value else f"{describe(node)} has no value"
    return f" ({', '.join(list(shown.values())[:6])})" if shown else ""
