"""What test sequences aim at: the marked states, the boundaries of the decisions' guards, and of the messages."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from situate.base.diagnostic import Place
from situate.model.expression import COMPARATORS
from situate.protocol.colours import Sort, spell_value
from situate.protocol.net import Event, Waypoint
from situate.protocol.reader import Mark
from situate.protocol.system import Letter, Port, System
from situate.protocol.terms import Binding, GuardComparison
from situate.protocol.unfolding import TransitionRule, Unfolding

_Case = tuple[Binding, Event]
"""A binding of a rule, and the condition that its tokens are there."""


@dataclass(frozen=True)
class SequenceTarget:
    """A goal, and the waypoints of a path that meets it."""

    name: str
    kind: str  # that of its mark, or "condition" or "message"
    waypoints: tuple[Waypoint, ...]
    source: Place | None = None  # of the mark, if the goal is one


def targets(system: System) -> Iterator[SequenceTarget]:
    """Marks count where they are made in a module under test, or in one around it."""
    marked = system.marked
    around = set(chain.from_iterable(rule.modules for rule in system.module_of))
    for name, mark in marked.marks.items():
        if mark.kind != "state" and (not mark.rule.modules or mark.rule.modules[-1] in around):
            yield SequenceTarget(f"state {name}", mark.kind, waypoints_of(system.unfolding, mark), mark.rule.source)
    for rule in dict.fromkeys(marked.decisions):
        if rule in system.module_of:
            yield from _boundaries(system.unfolding, rule)
    yield from _message_targets(system)


def _message_targets(system: System) -> Iterator[SequenceTarget]:
    """Each is met by the transitions that take or send such a message. One that has none is still a goal."""
    moving: dict[str, list[int]] = {}
    for port in system.ports.values():
        moving |= {name: [] for name in port_goals(port)}
    for transition in system.transitions:
        for letter in (*system.moved(transition, is_input=True), *system.moved(transition, is_input=False)):
            for name in message_goals(letter):
                moving[name].append(transition)
    for name, transitions in moving.items():
        yield SequenceTarget(name, "message", (Waypoint(tuple(transitions)),))


def waypoints_of(unfolding: Unfolding, mark: Mark) -> tuple[Waypoint, ...]:
    return tuple(_waypoint(unfolding, one) for one in (*mark.via, mark))


def _waypoint(unfolding: Unfolding, mark: Mark) -> Waypoint:
    if mark.fires:
        return Waypoint(tuple(index for index, (rule, _) in enumerate(unfolding.firings) if rule in mark.fires))
    return Waypoint(conditions=tuple(dict.fromkeys(event for _, event in unfolding.conditions(mark.rule))))


def message_goals(letter: Letter) -> list[str]:
    return [name for name, (field, value) in port_goals(letter.port).items() if letter.arguments.get(field) == value]


def fault_goal(fault: str) -> str:
    return f"invalid input: {fault}"


def port_goals(port: Port) -> dict[str, tuple[str, object]]:
    """Any message at all; and for an input, each field at each of its edges. Each goal has its field and value."""
    name = f"message {port.name} {'to' if port.is_input else 'from'} {port.module}"
    goals: dict[str, tuple[str, object]] = {name: ("", None)}  # no message has a field without a name, so all match
    if port.is_input:
        for field, sort in port.sort.leaves():
            for value in _edges(sort):
                goals[f"{name} with {field} = {spell_value(value)}"] = field, value
    return goals


def _edges(sort: Sort) -> list[bool | int | str]:
    """The two ends of a range, or every value of an enumeration."""
    values = sort.values or ()
    return [values[0], values[-1]] if isinstance(values, range) else list(values)


def _boundaries(unfolding: Unfolding, rule: TransitionRule) -> Iterator[SequenceTarget]:
    """Each comparison as near to its threshold as it gets, from each side, while the rest of the guard holds."""
    firings = {_key(binding): index for index, (one, binding) in enumerate(unfolding.firings) if one is rule}
    yield SequenceTarget(f"decision {rule.name}", "condition", (Waypoint(tuple(firings.values())),), rule.source)
    for guard in rule.guards:
        others = replace(rule, guards=[other for other in rule.guards if other is not guard])
        candidates = unfolding.conditions(others) if guard.comparisons else []
        for comparison in guard.comparisons:
            by_difference = _by_difference(comparison, candidates)
            for difference in _nearest(comparison, list(by_difference)):
                truth = "true" if COMPARATORS[comparison.comparator](difference, 0) else "false"
                name = f"condition {rule.name}: {comparison.text} is {truth}"
                if comparison.is_ordered:
                    name += f", left - right = {difference}"
                yield SequenceTarget(name, "condition", (_meeting(by_difference[difference], firings),))


def _by_difference(comparison: GuardComparison, cases: list[_Case]) -> dict[int, list[_Case]]:
    grouped: dict[int, list[_Case]] = defaultdict(list)
    for binding, event in cases:
        with suppress(ZeroDivisionError):
            difference = comparison.difference(binding)
            grouped[difference].append((binding, event))
    return grouped


def _meeting(cases: list[_Case], firings: dict[frozenset[object], int]) -> Waypoint:
    """The rule fires in one of these cases. Where its guard refuses them all, their tokens are enough."""
    keys = [_key(binding) for binding, _ in cases]
    transitions = tuple(firings[key] for key in keys if key in firings)
    if transitions:
        return Waypoint(transitions)
    return Waypoint(conditions=tuple(dict.fromkeys(event for _, event in cases)))


def _nearest(comparison: GuardComparison, differences: list[int]) -> list[int]:
    """The difference nearest to 0 on each side. An equality has three sides: below, at and above."""
    sides: dict[int, int] = {}
    for difference in sorted(differences, key=abs):
        if comparison.comparator in ("==", "!="):
            side = max(-1, min(difference, 1))
        else:
            side = COMPARATORS[comparison.comparator](difference, 0)
        sides.setdefault(side, difference)
    return sorted(sides.values())


def _key(binding: Binding) -> frozenset[object]:
    return frozenset(binding.items())
