"""Rewrites a requirement so that it says whose each message is, and whether it means the sending or the arrival.

The monitors know only names and arguments. So both become arguments: `post.py` adds them to the records, and this
module adds them to the steps and atoms. A message that does not say whose it is then lacks an argument, which is
missing data like any other.

Where several robots are driven, a requirement that leaves a message's robot unsaid is judged once from the viewpoint of
each. A condition keeps each viewpoint from the bindings that have exactly one driven robot, and another than its own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

from msgspec import structs

from situate.model import expression as e
from situate.model.expression import Argument, Expression, Fragment, Occurs
from situate.model.scenario import Interim, Lifeline, MessageStep, Property, Requirement, Scenario
from situate.model.specification import Specification
from situate.oracle.scenarios.plan import Unfolded, unfold
from situate.oracle.scenarios.steps import VIEWPOINT, condition_of
from situate.semantics import paths as p

SUT = "SUT"
ROBOT, MOMENT = "<robot>", "<moment>"
"""The added parameters."""
SENDING, ARRIVAL = "sending", "arrival"
_DRIVEN = "<driven>"

_Address = tuple[str, Lifeline, Lifeline]


def marks_of(robot: str) -> dict[str, bool]:
    """The values by which conditions know a driven robot. Its id would not do, as a variable may have that name."""
    return {_DRIVEN: True, _mark(robot): True}


def _mark(robot: str) -> str:
    return f"<driven {robot}>"


@dataclass(frozen=True)
class Viewpoint:
    robot: str | None  # whom SUT means; None if one robot is driven, or each message says whose it is
    actions: frozenset[str]
    timed: frozenset[str]  # the signals whose records have a MOMENT
    received: frozenset[_Address]  # the steps in which an action is a message to a robot
    awaited: frozenset[_Address]  # those in which it is so in the trigger
    stand_ins: tuple[str, ...]  # the names by which the requirement may bind a driven robot


def viewpoints(
    specification: Specification, requirement: Requirement, driven: tuple[str, ...], timed: frozenset[str]
) -> list[Viewpoint]:
    """One, or one for each of several driven robots."""
    actions = _actions(specification)
    received, awaited = _arrivals(specification, requirement, is_shared=len(driven) > 1)
    common = Viewpoint(None, actions, timed, received, awaited, ())
    if len(driven) < 2 or not _leaves_robot_unsaid(requirement, common):
        return [common]
    stand_ins = _stand_ins(specification, requirement)
    return [replace(common, robot=robot, stand_ins=stand_ins) for robot in driven]


def timed_signals(specification: Specification, requirement: Requirement, *, is_shared: bool) -> set[str]:
    """Those of which it asks for the unusual moment: a message's sending, or an action's arrival."""
    received, awaited = _arrivals(specification, requirement, is_shared=is_shared)
    names = {name for name, _, _ in received | awaited}
    names.update(one.name for one in _signals(requirement) if one.sent)
    return names


def owned_signals(requirement: Requirement) -> set[str]:
    """Those of which it says whose they are with `of`."""
    return {one.name for one in _signals(requirement) if isinstance(one, Occurs) and one.robot}


@lru_cache(maxsize=4096)
def property_from(viewpoint: Viewpoint, requirement: Property) -> Property:
    formula = _atoms_from(viewpoint, requirement.formula)
    if not viewpoint.stand_ins:
        return replace(requirement, formula=formula)
    return replace(requirement, formula=formula, scope=_narrowed(viewpoint, requirement.scope or Fragment()))


@lru_cache(maxsize=4096)
def scenario_from(viewpoint: Viewpoint, unfolded: Unfolded) -> Unfolded:
    if viewpoint.robot is None and not viewpoint.timed:
        return unfolded
    trigger = tuple(_path_from(viewpoint, path, viewpoint.received | viewpoint.awaited) for path in unfolded.trigger)
    assertion = tuple(_path_from(viewpoint, path, viewpoint.received) for path in unfolded.assertion)
    initial = unfolded.initial
    later = [one.name for one in p.trigger_variables(unfolded.scenario) if one.name in viewpoint.stand_ins]
    if later:
        trigger = tuple(_narrowed_at(viewpoint, path, later[-1]) for path in trigger)
    elif viewpoint.stand_ins:
        initial = _narrowed(viewpoint, initial)
    return replace(unfolded, initial=initial, trigger=trigger, assertion=assertion)


# What a requirement says


_last_actions: list[tuple[object, frozenset[str]]] = []  # each requirement of each trace asks for them


def _actions(specification: Specification) -> frozenset[str]:
    signals = specification.signals
    if not _last_actions or _last_actions[0][0] is not signals:
        _last_actions[:] = [(signals, frozenset(name for name, signal in signals.items() if signal.kind == "action"))]
    return _last_actions[0][1]


def _steps(paths: Iterable[p.Path]) -> list[MessageStep]:
    return [step for step in p.all_steps(paths) if isinstance(step, MessageStep)]


@lru_cache(maxsize=1024)
def _signals(requirement: Requirement) -> tuple[MessageStep | Occurs, ...]:
    if isinstance(requirement, Property):
        return tuple(node for node in e.walk(requirement.formula) if isinstance(node, Occurs))
    unfolded = unfold(requirement)
    return tuple(_steps(unfolded.trigger + unfolded.assertion))


def _address(step: MessageStep) -> _Address:
    return step.name, step.sender, step.receiver


def _is_sut(lifeline: Lifeline) -> bool:
    return lifeline.name == SUT and not lifeline.is_variable


def _arrivals(
    specification: Specification, requirement: Requirement, *, is_shared: bool
) -> tuple[frozenset[_Address], frozenset[_Address]]:
    """The steps in which an action counts when it arrives: anywhere, and in the trigger alone.

    Between two variables it does so where it asks something of the receiver alone, who must not be blamed for a loss.
    """
    if isinstance(requirement, Property):
        return frozenset(), frozenset()
    unfolded, actions = unfold(requirement), _actions(specification)
    robots = _robots(specification, requirement) if is_shared else []
    obliged = _obliged(unfolded, actions)
    received, awaited = set(), set()
    for step in _steps(unfolded.trigger + unfolded.assertion):
        sender, receiver = step.sender, step.receiver
        if step.name not in actions or step.sent or _is_sut(sender):
            continue
        is_for_robot = receiver.is_variable and receiver.name in robots
        if _is_sut(receiver) or (is_for_robot and not sender.is_variable):
            received.add(_address(step))
        elif is_for_robot and receiver.name in obliged and sender.name not in obliged:
            awaited.add(_address(step))
    return frozenset(received), frozenset(awaited)


def _obliged(unfolded: Unfolded, actions: frozenset[str]) -> set[str]:
    """The objects whose actions the assert part names or, if there are none, those that its conditions read."""
    steps = list(p.all_steps(unfolded.assertion))
    senders = [step.sender for step in steps if isinstance(step, MessageStep) and step.name in actions]
    acting = {sender.name for sender in senders if sender.is_variable}
    return acting or set(e.free_objects(e.And(tuple(map(condition_of, steps)))))


def _robots(specification: Specification, requirement: Requirement) -> list[str]:
    """The variables and individuals that are of the subject's class or, if there are none, those that may be.

    One that a message declares is whom that message is about, and not whose it is.
    """
    metamodel, subject = specification.metamodel, specification.subject or ""
    if isinstance(requirement, Property):
        scope = requirement.scope or Fragment()
        variables, conditions = list(scope.variables), [*scope.conditions, requirement.formula]
    else:
        unfolded = unfold(requirement)
        variables, conditions = list(requirement.initial.variables), list(requirement.initial.conditions)
        for step in requirement.trigger:
            variables += p.declared(step) if isinstance(step, Interim) else ()
        for inner in p.all_steps(unfolded.trigger + unfolded.assertion):
            conditions.append(e.Exists(Fragment(p.declared(inner), (condition_of(inner),))))
    for name in e.free_objects(e.Exists(Fragment(tuple(variables), tuple(conditions)))):
        if name in metamodel.individuals:
            variables.append(e.Variable(name, metamodel.individuals[name].type))
    if subject not in metamodel.classes:
        return []
    certain = [one.name for one in variables if metamodel.is_a(one.type, subject)]
    return certain or [one.name for one in variables if metamodel.overlaps(one.type, subject)]


def _stand_ins(specification: Specification, requirement: Requirement) -> tuple[str, ...]:
    """A robot that exchanges a message with SUT is another than SUT."""
    partners: set[str] = set()
    if isinstance(requirement, Scenario):
        for step in _signals(requirement):
            if isinstance(step, MessageStep) and (_is_sut(step.sender) or _is_sut(step.receiver)):
                partners.update(end.name for end in (step.sender, step.receiver) if end.is_variable)
    return tuple(name for name in _robots(specification, requirement) if name not in partners)


def _leaves_robot_unsaid(requirement: Requirement, viewpoint: Viewpoint) -> bool:
    for one in _signals(requirement):
        if isinstance(one, Occurs):
            if one.robot is None:
                return True
        elif _is_suts(viewpoint, one, _moment(viewpoint, one, viewpoint.received)):
            return True
    return False


def _moment(viewpoint: Viewpoint, signal: MessageStep | Occurs, arrivals: frozenset[_Address]) -> str:
    if signal.sent:
        return SENDING
    if signal.name not in viewpoint.actions:
        return ARRIVAL
    return ARRIVAL if isinstance(signal, MessageStep) and _address(signal) in arrivals else SENDING


def _is_suts(viewpoint: Viewpoint, step: MessageStep, moment: str) -> bool:
    """Whether the lifeline of the robot whose message it is stands for SUT, and is no variable."""
    is_outgoing = step.name in viewpoint.actions and moment == SENDING
    return not (step.sender if is_outgoing else step.receiver).is_variable


# Rewriting


def _atoms_from(viewpoint: Viewpoint, node: Expression) -> Expression:
    node = e.map_children(node, lambda child: _atoms_from(viewpoint, child))
    if not isinstance(node, Occurs):
        return node
    added = []
    if node.robot is not None:
        added.append(Argument(ROBOT, object=node.robot))
    elif viewpoint.robot is not None:
        added.append(Argument(ROBOT, value=e.Constant(viewpoint.robot)))
    if node.name in viewpoint.timed:
        added.append(Argument(MOMENT, value=e.Constant(_moment(viewpoint, node, frozenset()))))
    return structs.replace(node, arguments=(*node.arguments, *added))


def _path_from(viewpoint: Viewpoint, path: p.Path, arrivals: frozenset[_Address]) -> p.Path:
    def inner(paths: tuple[p.Path, ...]) -> tuple[p.Path, ...]:
        return tuple(_path_from(viewpoint, one, arrivals) for one in paths)

    steps: list[p.PathStep] = []
    for step in path.steps:
        if isinstance(step, MessageStep):
            added = _added_arguments(viewpoint, step, _moment(viewpoint, step, arrivals))
            step = replace(step, arguments=(*step.arguments, *added))
        elif isinstance(step, p.Watch):
            step = replace(step, paths=inner(step.paths))
        elif isinstance(step, p.Together):
            step = replace(step, branches=inner(step.branches))
        steps.append(step)
    return replace(path, steps=tuple(steps))


def _added_arguments(viewpoint: Viewpoint, step: MessageStep, moment: str) -> Iterator[Argument]:
    if viewpoint.robot is not None and _is_suts(viewpoint, step, moment):
        yield Argument(ROBOT, value=e.Constant(viewpoint.robot))
    if step.name in viewpoint.timed:
        yield Argument(MOMENT, value=e.Constant(moment))


def _narrowed(viewpoint: Viewpoint, fragment: Fragment) -> Fragment:
    """To the bindings that have the viewpoint's robot, or no driven robot, or several."""
    own = [e.Has(name, _mark(viewpoint.robot or "")) for name in viewpoint.stand_ins]
    driven = [e.Has(name, _DRIVEN) for name in viewpoint.stand_ins]
    several = [e.And(pair) for pair in combinations(driven, 2)]
    condition = e.Related(VIEWPOINT, (), e.any_of([*own, e.Not(e.any_of(driven)), *several]))
    return Fragment(fragment.variables, (*fragment.conditions, condition))


def _narrowed_at(viewpoint: Viewpoint, path: p.Path, last: str) -> p.Path:
    """For a trigger path in which an `interim` declares the last stand-in."""
    steps = list(path.steps)
    for index, step in enumerate(steps):
        if isinstance(step, Interim) and any(variable.name == last for variable in step.fragment.variables):
            steps[index] = replace(step, fragment=_narrowed(viewpoint, step.fragment))
    return replace(path, steps=tuple(steps))
