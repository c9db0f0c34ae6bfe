"""Finds the events that make a condition true, for an assumption that asks for it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from situate.coverage.agency import is_area
from situate.coverage.outputs import reads_output
from situate.coverage.triggers import is_state, unused_name
from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.search import Solver
from situate.generate.stimuli import speed_for
from situate.model import expression as e
from situate.model.event import Appear, Change, Disappear, Event, Halt, Link, Move, Send, Unlink
from situate.model.expression import Expression, Fragment, Variable
from situate.model.specification import Specification
from situate.semantics.normal_form import Junction, necessary_parts, stated, unfold
from situate.semantics.three_valued import partial_truth
from situate.semantics.world import world_of


@dataclass(frozen=True)
class Reply:
    """Events in the assumption's own names. They happen together, for each binding that meets `needed`."""

    events: tuple[Event, ...]
    variables: tuple[Variable, ...] = ()  # besides those of the assumption's scope
    needed: tuple[Expression, ...] = ()
    leaver: str | None = None  # an object whose leaving would do as well


class ReplyFinder:
    def __init__(self, specification: Specification, solver: Solver) -> None:
        """`solver` finds the states that events lead to."""
        self._specification = specification
        self._solver = solver

    def reply(self, scope: Fragment, wanted: Expression) -> Reply | None:
        """None if no event that a test can have is known to bring it about."""
        base = self._specification.base.fragment.variables if self._specification.base else ()
        types = {name: individual.type for name, individual in self._specification.metamodel.individuals.items()}
        types |= {variable.name: variable.type for variable in (*base, *scope.variables)}
        return self._reply(wanted, types)

    def _reply(self, wanted: Expression, types: Mapping[str, str]) -> Reply | None:
        if is_state(wanted) and (reply := self._of_state(wanted, types)):
            return reply
        unfolded = unfold(wanted)
        if isinstance(unfolded, Junction):
            replies = [self._reply(stated(part, truth), types) for part, truth in unfolded.parts]
            found = [reply for reply in replies if reply]
            # A conjunct that needs no event may hold by itself. The rehearsal shows if it does not.
            return _together(found if unfolded.every else found[:1])
        match wanted:
            case e.Occurs():
                return self._of_message(wanted, types)
            case e.Temporal("always" | "eventually", (operand,)):
                return self._reply(operand, types)
            case e.Exists(fragment) | e.Not(e.Exists(fragment)):
                return self._of_quantifier(fragment, isinstance(wanted, e.Exists), types)
        return None

    def _of_quantifier(self, fragment: Fragment, exists: bool, types: Mapping[str, str]) -> Reply | None:
        """Each object is made to match, or each that matches is made not to."""
        variables, body = _apart(fragment, types)
        inner = {**types, **{variable.name: variable.type for variable in variables}}
        if exists:
            reply = self._reply(body, inner)
        else:
            there = e.And((e.Present(variables[0].name), body)) if variables else body
            reply = self._reply(e.negate(body), inner) or self._reply(e.Not(there), inner)
        if reply is None:
            return None
        needed = reply.needed if exists else (*reply.needed, body)
        return Reply(reply.events, (*variables, *reply.variables), needed, reply.leaver)

    def _of_message(self, occurs: e.Occurs, types: Mapping[str, str]) -> Reply | None:
        signal = self._specification.signals[occurs.name]
        if signal.kind == "action":
            return None
        # A message that reports on the world should be true, so the world is changed and its rule sends it.
        for rule in self._specification.perceptions:
            if rule.name == occurs.name:
                made = {argument.parameter: argument.object for argument in rule.arguments}
                names = {made.get(one.parameter) or "": one.object for one in occurs.arguments if one.object}
                others = tuple(variable for variable in rule.fragment.variables if variable.name not in names)
                conditions = tuple(e.rename(condition, names) for condition in rule.fragment.conditions)
                if reply := self._of_quantifier(Fragment(others, conditions), True, types):
                    return Reply(reply.events, reply.variables, reply.needed)
        return Reply((Send(occurs.name, occurs.arguments, receiver=occurs.robot),))

    def _of_state(self, wanted: Expression, types: Mapping[str, str]) -> Reply | None:
        parts = [part for part in necessary_parts(wanted) if not reads_output(self._specification, part)]
        plain = [part for part in parts if not e.is_spatial(part) and not e.contains(part, e.Exists, e.Count)]
        spatial = [part for part in parts if e.is_spatial(part)]
        events = [*_structural(plain), *self._changes(plain, types), *self._walk(spatial, types)]
        if not events:
            return None
        leavers = (name for name in self._movable(wanted, types) if _holds_without(wanted, name))
        return Reply(tuple(events), leaver=next(leavers, None))

    def _changes(self, conditions: list[Expression], types: Mapping[str, str]) -> list[Event]:
        """Asks the solver for like objects that meet the conditions, and takes over their values."""
        on_values = e.all_of(part for part in conditions if e.contains(part, e.Read))
        names = {name: f"v{index}" for index, name in enumerate(e.free_objects(on_values))}
        if not names:
            return []
        fragment = Fragment(tuple(Variable(names[name], types[name]) for name in names), (e.rename(on_values, names),))
        answer = self._solver.solve(Demand(fragments=(fragment,), breakable=tuple(self._specification.constraints)))
        if not isinstance(answer, Solution):
            return []
        world, changes = world_of(self._specification, answer.context), list[Event]()
        for read in dict.fromkeys(node for node in e.walk(on_values) if isinstance(node, e.Read)):
            value = world.entity(answer.bindings[0][names[read.owner]]).values.get(read.attribute)
            if value is not None:
                changes.append(Change(read.owner, read.attribute, value))
        return changes

    def _walk(self, conditions: list[Expression], types: Mapping[str, str]) -> list[Event]:
        for name in self._movable(e.And(tuple(conditions)), types):
            own = [condition for condition in conditions if name in e.free_objects(condition)]
            on_speed = [condition for condition in own if e.Read(name, "speed") in e.walk(condition)]
            if on_place := tuple(condition for condition in own if condition not in on_speed):
                return [Move(name, on_place)]
            speed = speed_for(self._specification, name, e.all_of(on_speed))
            if speed is not None:
                return [Change(name, "speed", speed)] if speed else [Halt(name), Change(name, "speed", 0.0)]
        return []

    def _movable(self, condition: Expression, types: Mapping[str, str]) -> list[str]:
        """Its objects that are no robots and no areas. Those of classes that the site has come last."""
        specification, metamodel = self._specification, self._specification.metamodel
        fixed = {item.id: item.type for item in specification.site.objects} if specification.site else {}
        names = []
        for name in e.free_objects(condition):
            is_robot = specification.subject is not None and metamodel.is_a(types[name], specification.subject)
            if not (is_robot or name in fixed or is_area(specification, types[name])):
                names.append(name)
        return sorted(names, key=lambda name: any(metamodel.is_a(type, types[name]) for type in fixed.values()))


def _structural(conditions: Iterable[Expression]) -> list[Event]:
    events: list[Event] = []
    for condition in conditions:
        match condition:
            case e.Present(name):
                events.append(Appear(name))
            case e.Not(e.Present(name)):
                events.append(Disappear(name))
            case e.Linked(reference, (source, target)):
                events.append(Link(source, reference, target))
            case e.Not(e.Linked(reference, (source, target))):
                events.append(Unlink(source, reference, target))
    return events


def _holds_without(condition: Expression, name: str) -> bool:
    def of_atom(atom: Expression) -> bool | None:
        is_plain = not isinstance(atom, e.Same) and not e.contains(atom, e.Exists, e.Count, e.Choice)
        is_false = (is_plain or (isinstance(atom, e.Related) and name in atom.objects)) and name in e.free_objects(atom)
        return False if is_false else None

    return partial_truth(condition, of_atom) is True


def _apart(fragment: Fragment, taken: Iterable[str]) -> tuple[tuple[Variable, ...], Expression]:
    """Its variables and its condition, in names that are not taken."""
    used = set(taken)
    names = {variable.name: unused_name(variable.name, used) for variable in fragment.variables}
    variables = tuple(Variable(names[variable.name], variable.type) for variable in fragment.variables)
    return variables, e.rename(e.all_of(fragment.conditions), names)


def _together(replies: list[Reply]) -> Reply | None:
    if len(replies) < 2:
        return next(iter(replies), None)
    whole = Reply(())
    for reply in replies:
        variables = tuple(dict.fromkeys((*whole.variables, *reply.variables)))
        whole = Reply((*whole.events, *reply.events), variables, (*whole.needed, *reply.needed))
    return whole
