"""Counts how one requirement fared, and gives its verdict."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import chain
from typing import Any, NamedTuple

from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.metamodel import ROOT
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
        self.passed = self.open = self.excused = 0
        self.excused_by: str | None = None
        self.is_foregone = False
        self.is_void = False  # it has passed only because an object that it names is not there
        self._robot: str | None = None
        self._driven: Collection[str] = ()
        self._parts: list[Tally] = []  # one for each driven robot, where it is judged for each
        self.margin = math.inf
        self.shown: set[str] = set()  # the marks of the obligations that the trace has met
        self.incomplete = False  # data was missing
        self.names_unrecorded = False  # a message or a link that it names is not recorded
        self._failed = Counter[Binding]()
        self._failures: dict[tuple[Binding, int], Failure] = {}  # by binding, and which of its failures it is
        self._on_failure = on_failure
        self.lists_failures = lists_failures  # false for a monitor that only seeks a witness, and so warns of nothing

    def part(self, robot: str | None, driven: Collection[str]) -> "Tally":
        """For the monitor that judges the requirement for this robot."""
        if robot is None:
            return self
        self._parts.append(_RobotTally(self, robot, driven))
        return self._parts[-1]

    def fail(self, triggered: int, names: tuple[str, ...], binding: Binding, reason: Callable[[], Reason]) -> None:
        """The failure is certain, whatever data is missing."""
        self._failed[binding] += 1
        listed = len(self._failures) < LISTED_FAILURES or self._failed[binding] == 1
        if self.lists_failures and (listed or self._on_failure):
            ids = {name: entity.id for name, entity in zip(names, binding, strict=True)}
            if self._robot is not None and [id for id in ids.values() if id in self._driven] != [self._robot]:
                ids["SUT"] = self._robot
            kind, text = reason()
            failure = Failure(triggered / 1e6, ids, text, kind, self._robot)
            if listed:
                self._failures[binding, self._failed[binding]] = failure
            if self._on_failure:
                self._on_failure(self.requirement.name, failure)

    def backdate(self, triggered: int, binding: Binding, reason: Callable[[], Reason]) -> None:
        """The binding's one failure turns out to have begun earlier."""
        failure = self._failures.get((binding, 1))
        if failure:
            kind, text = reason()
            self._failures[binding, 1] = Failure(triggered / 1e6, failure.binding, text, kind, self._robot)

    @property
    def failed_bindings(self) -> Collection[Binding]:
        return self._failed.keys()

    @property
    def has_passed(self) -> bool:
        """Whether some demand has."""
        return not self.is_void and any(tally.passed for tally in (self, *self._parts))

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
        return not (self._failed or self.lacks_data or any(part._failed for part in self._parts))

    def judgement(self, *, broke_off: bool) -> Judgement:
        """With `broke_off`, the run behind the trace did not finish."""
        tallies = [self, *self._parts]
        passed = 0 if self.is_void else sum(tally.passed for tally in tallies)
        failed = sum(tally._failed.total() for tally in tallies)
        left_open = sum(tally.open for tally in tallies)
        verdict: Verdict = "satisfied" if passed else "untriggered"
        if failed:
            verdict = "violated"
        elif left_open or self.incomplete or broke_off or (self.names_unrecorded and passed):
            verdict = "inconclusive"
        margin = None
        least = min(tally.margin for tally in tallies)
        if math.isfinite(least) and not self.lacks_data:
            margin = round(least, 12) + 0.0  # adding 0 turns -0.0 into 0.0
        failures = chain.from_iterable(tally._failures.values() for tally in tallies)
        return Judgement(
            verdict=verdict,
            passed=passed,
            failed=failed,
            open=left_open,
            failures=tuple(sorted(failures, key=lambda failure: (failure.triggered, *failure.binding.values()))),
            margin=margin,
            tags=self.requirement.tags,
            excused_by=self.excused_by,
            excused=sum(tally.excused for tally in tallies),
            foregone=self.is_foregone and not failed,
        )


class _RobotTally(Tally):
    """Counts for one of several driven robots. What the trace lacks and shows, it shares with the whole."""

    def __init__(self, whole: Tally, robot: str, driven: Collection[str]) -> None:
        self._whole = whole
        lacks = whole.incomplete, whole.names_unrecorded
        super().__init__(whole.requirement, whole._on_failure, lists_failures=whole.lists_failures)
        self.incomplete, self.names_unrecorded = lacks
        self.shown, self._robot, self._driven = whole.shown, robot, driven

    @property
    def incomplete(self) -> bool:
        return self._whole.incomplete

    @incomplete.setter
    def incomplete(self, value: bool) -> None:
        self._whole.incomplete = value

    @property
    def names_unrecorded(self) -> bool:
        return self._whole.names_unrecorded

    @names_unrecorded.setter
    def names_unrecorded(self, value: bool) -> None:
        self._whole.names_unrecorded = value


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
        if quantity.attribute not in specification.metamodel.attributes_of(binding[quantity.owner].type or ROOT):
            unit = unit or e.MOTION_ATTRIBUTES.get(quantity.attribute)
    number = f"{value:.4g}" if isinstance(value, float) else describe(e.Constant(value))
    return f"{describe(quantity)} = {number} {unit or ''}".rstrip()
