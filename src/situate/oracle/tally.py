"""Counts how one requirement fared, and gives its verdict."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.scenario import Requirement
from situate.model.specification import Specification
from situate.model.verdict import Failure, Judgement, Verdict
from situate.model.wording import describe
from situate.oracle.changes import Binding
from situate.semantics.matcher import evaluate
from situate.semantics.world import World

LISTED_FAILURES = 100
"""After this many, a failure is listed only if it is the first of its binding."""

MOST_READINGS = 6
"""So many values follow a failure's reason."""

OnFailure = Callable[[str, Failure], object]


class Reason(NamedTuple):
    """Why a requirement failed. The two become a failure's `kind` and `reason`."""

    kind: str
    text: str


class Tally:
    def __init__(
        self, requirement: Requirement, on_failure: OnFailure | None = None, *, lists_failures: bool = True
    ) -> None:
        self.requirement = requirement
        self.passed = self.open = 0
        self.margin = math.inf
        self.shown: set[str] = set()  # the marks of the obligations that the trace has met
        self.incomplete = False  # data was missing
        self.names_unrecorded = False  # a message or a link that it names is not recorded
        self._failed = Counter[Binding]()
        self._failures: dict[tuple[Binding, int], Failure] = {}  # by binding, and which of its failures it is
        self._on_failure = on_failure
        self.lists_failures = lists_failures  # false for a monitor that only seeks a witness, and so warns of nothing

    def fail(self, triggered: int, names: tuple[str, ...], binding: Binding, reason: Callable[[], Reason]) -> None:
        """The failure is certain, whatever data is missing."""
        self._failed[binding] += 1
        listed = len(self._failures) < LISTED_FAILURES or self._failed[binding] == 1
        if self.lists_failures and (listed or self._on_failure):
            ids = {name: entity.id for name, entity in zip(names, binding, strict=True)}
            kind, text = reason()
            failure = Failure(triggered / 1e6, ids, text, kind)
            if listed:
                self._failures[binding, self._failed[binding]] = failure
            if self._on_failure:
                self._on_failure(self.requirement.name, failure)

    def backdate(self, triggered: int, binding: Binding, reason: Callable[[], Reason]) -> None:
        """The binding's one failure turns out to have begun earlier."""
        failure = self._failures.get((binding, 1))
        if failure:
            kind, text = reason()
            self._failures[binding, 1] = Failure(triggered / 1e6, failure.binding, text, kind)

    @property
    def is_watched(self) -> bool:
        """Somebody wants to hear of each failure as soon as it is certain."""
        return self._on_failure is not None

    @property
    def lacks_data(self) -> bool:
        return self.incomplete or self.names_unrecorded

    @property
    def sound(self) -> bool:
        """Nothing failed, and no data was missing."""
        return not (self._failed or self.lacks_data)

    def judgement(self, *, broke_off: bool) -> Judgement:
        """With `broke_off`, the run behind the trace did not finish."""
        failed = self._failed.total()
        verdict: Verdict = "satisfied" if self.passed else "untriggered"
        if failed:
            verdict = "violated"
        elif self.open or self.incomplete or broke_off or (self.names_unrecorded and self.passed):
            verdict = "inconclusive"
        margin = None
        if math.isfinite(self.margin) and not self.lacks_data:
            margin = round(self.margin, 12) + 0.0  # adding 0 turns -0.0 into 0.0
        failures = self._failures.values()
        return Judgement(
            verdict=verdict,
            passed=self.passed,
            failed=failed,
            open=self.open,
            failures=tuple(sorted(failures, key=lambda failure: (failure.triggered, *failure.binding.values()))),
            margin=margin,
            tags=self.requirement.tags,
        )


def readings(world: World, condition: Expression, binding: Mapping[str, Any]) -> str:
    """The values that a condition reads, to follow a reason: ` (r.speed = 0.4 m/s)`."""
    shown = {}
    for node in e.walk(condition):
        if isinstance(node, e.Read | e.Measure) and binding.keys() >= set(e.own_objects(node)):
            shown[node] = describe_reading(world.specification, node, binding, evaluate(world, node, binding))
    return f" ({', '.join(list(shown.values())[:MOST_READINGS])})" if shown else ""


def describe_reading(
    specification: Specification, quantity: e.Read | e.Measure, binding: Mapping[str, Any], value: Any
) -> str:
    if value != value:  # NaN
        return f"{describe(quantity)} has no value"
    if isinstance(quantity, e.Measure):
        unit = e.MEASURES[quantity.name][1]
    else:
        declared = specification.unit_of(binding[quantity.owner].type, quantity.attribute)
        unit = e.BUILT_IN_ATTRIBUTES.get(quantity.attribute, declared)
    number = f"{value:.4g}" if isinstance(value, float) else describe(e.Constant(value))
    return f"{describe(quantity)} = {number} {unit or ''}".rstrip()
