"""Finds the data that a requirement reads and a trace lacks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from situate.model import expression as e
from situate.model import paths as p
from situate.model.expression import Expression, Fragment, Variable, negate
from situate.model.geometry import footprint
from situate.model.metamodel import ROOT, Reference
from situate.model.scenario import Interim, Let, MessageStep, Property, Requirement
from situate.model.trace import Header, Message
from situate.model.wording import describe_time
from situate.model.world import Entity
from situate.oracle.formula import PAST
from situate.oracle.property import dissect
from situate.oracle.replay import MAX_WARNINGS, Replay
from situate.oracle.steps import condition_of, object_slots, slot_value
from situate.oracle.tally import Tally

_FOOTPRINT = "<footprint>"
_OCCLUDER = "<occluder>"
_PLACE, _POSE, _MOTION = ("x", "y"), ("x", "y", "heading"), ("x", "y", "heading", "speed")
_MEASURED: dict[str, tuple[tuple[str, ...], ...]] = {
    "distance": (_PLACE, _PLACE),
    "gap": ((_FOOTPRINT,), (_FOOTPRINT,)),
    "contains": ((_FOOTPRINT,), (_FOOTPRINT,)),
    "ahead": (_POSE, _PLACE),
    "lateral": (_POSE, _PLACE),
    "bearing": (_POSE, _PLACE),
    "closingSpeed": (_MOTION, _MOTION),
    "timeToCollision": ((*_MOTION, _FOOTPRINT), (*_MOTION, _FOOTPRINT)),
    "travelled": (_PLACE,),
    "sees": (_PLACE, _PLACE),
}
"""What each geometric function reads of each of its objects."""

Guards = tuple[Expression, ...]
Types = Mapping[str, str]


@dataclass(frozen=True)
class _Attribute:
    """The object `owner` needs the attribute, unless its class and its values make one of `guards` false."""

    owner: str
    type: str | None  # None: `owner` is the object's id
    name: str
    guards: Guards = ()
    distant: Guards = ()  # guards that are read at another instant than the attribute
    past: bool = False  # that instant may be a later one


@dataclass(frozen=True)
class _Argument:
    signal: str
    slot: str


@dataclass(frozen=True)
class _Link:
    reference: str


@dataclass(frozen=True)
class _Population:
    """Whether there are objects of this class matters, and not only what those that are there do."""

    type: str


_Need = _Attribute | _Argument | _Link | _Population


class MissingData:
    def __init__(self, replay: Replay, tallies: Mapping[str, Tally]) -> None:
        self._replay, self._tallies = replay, tallies
        self._admitted: set[tuple[Entity, _Attribute]] = set()  # the distant guards may have held
        self._lacks: dict[tuple[Entity, _Attribute], tuple[list[str], int]] = {}  # that a look back would meet
        self._attributes: list[tuple[_Attribute, Tally]] = []
        self._by_class: dict[str, list[tuple[_Attribute, Tally]]] = {}
        self.arguments: dict[str, list[tuple[str, Tally]]] = {}  # by signal: the slots that are needed
        for tally in tallies.values():
            for need in _needs(tally.requirement):
                if isinstance(need, _Argument):
                    self.arguments.setdefault(need.signal, []).append((need.slot, tally))
                elif isinstance(need, _Attribute):
                    self._attributes.append((need, tally))
        signals = replay.specification.signals
        self._objects = {
            name: [one.name for one in signals[name].parameters if one.is_object] for name in self.arguments
        }
        self._strangers: dict[str, str] = {}  # ids that had not appeared, and the message that named each

    def check_header(self, header: Header) -> None:
        metamodel, unrecorded = self._replay.specification.metamodel, set(header.unrecorded)
        for tally in self._tallies.values() if header.unrecorded else ():
            for need in _needs(tally.requirement):
                if isinstance(need, _Link) and _origins(metamodel.references, need.reference) <= unrecorded:
                    what = f"the links '{need.reference}' are not recorded (no topic or column gives them)"
                elif isinstance(need, _Population) and unrecorded.issuperset(metamodel.descendants(need.type)):
                    what = f"objects of class {need.type} are not recorded (no topic or scene gives them)"
                else:
                    continue
                tally.deaf = tally.excused = True
                self._warn(need, what, tally)
            for name, helps in _messages(tally.requirement):
                if name in header.unrecorded:
                    tally.deaf, tally.excused = True, tally.excused or helps
                    self._warn(
                        ("unrecorded", name),
                        f"the message '{name}' is not recorded (no topic or column gives it)",
                        tally,
                    )

    def check_object(self, entity: Entity, time: int) -> None:
        if entity.type not in self._by_class:
            wanted = (None, *entity.classes)
            self._by_class[entity.type] = [pair for pair in self._attributes if pair[0].type in wanted]
        for need, tally in self._by_class[entity.type]:
            if need.type is None and need.owner != entity.id:
                continue
            lacked = [] if need.name in entity.values else _lacked(entity, need.name)
            lacked, since = lacked if lacked and _may_hold(need.guards, need.owner, entity) else [], time
            if need.distant:
                if lacked and need.past:
                    self._lacks.setdefault((entity, need), (lacked, time))
                if _may_hold(need.distant, need.owner, entity):
                    self._admitted.add((entity, need))
                if (entity, need) not in self._admitted:
                    continue
                lacked, since = self._lacks.get((entity, need), (lacked, time))
            for name in lacked:
                tally.incomplete = True
                tally.lacking.add(entity.id)
                text = f"'{entity.id}' ({entity.type}) has no value for '{name}' at {describe_time(since)}"
                self._warn((entity, name), text, tally)

    def check_message(self, message: Message, time: int) -> None:
        for slot, tally in self.arguments.get(message.name, ()):
            if slot_value(message, slot) is None:
                tally.incomplete = True
                text = f"the message {message.name} has no '{slot.strip('<>')}' at {describe_time(time)}"
                self._warn((message.name, slot), text, tally)

    def note_objects(self, message: Message) -> None:
        for parameter in self._objects.get(message.name, ()):
            id = message.args.get(parameter)
            if id is not None and id not in self._replay.world.entities and len(self._strangers) < MAX_WARNINGS:
                self._strangers.setdefault(id, message.name)

    def finish(self) -> None:
        for id, name in self._strangers.items():  # ids that two topics spell differently would slip past every ban
            if not self._replay.world.entity(id).type:
                text = f"the message {name} names '{id}', which never appears"
                self._replay.warn(("unknown", name), text, "no variable matches it")
        for need, tally in self._attributes:
            if need.type is None and not self._replay.world.entity(need.owner).type:
                text = f"{tally.requirement.name} reads '{need.owner}', which never appears"
                self._replay.warn((need.owner, tally), text, "conditions on it are false")

    def _warn(self, topic: object, text: str, tally: Tally) -> None:
        """One warning names all the requirements that suffer."""
        name, warnings = tally.requirement.name, self._replay.warnings
        self._replay.warn(topic, f"{text}, so these cannot be satisfied: {name}")
        if topic in warnings and name not in warnings[topic].rpartition("satisfied: ")[2].split(", "):
            warnings[topic] += f", {name}"


def _lacked(entity: Entity, name: str) -> list[str]:
    shape = entity.shape
    if name == _OCCLUDER and not (shape and (shape.solid or shape.walled or shape.doorway)):
        return []
    if name not in (_FOOTPRINT, _OCCLUDER):
        return [name]
    if footprint(entity) is not None:
        return []
    sized = shape.kind != "point" if shape else any(entity.values.get(size) for size in ("length", "width"))
    sizes = (
        ("length",)
        if shape and shape.kind == "disc"
        else ("heading",) + ("length", "width") * (not (shape and shape.points))
    )
    return [name for name in (*_PLACE, *sizes * sized) if name not in entity.values]


def _origins(references: Mapping[str, Reference], reference: str) -> set[str]:
    """The references whose links can imply one of this."""
    found, pending = set[str](), [reference]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += chain(references[name].inverses, *references[name].chains)
            pending += (other for other, one in references.items() if name in one.parents)
    return found


def _may_hold(guards: Guards, owner: str, entity: Entity) -> bool:
    return not any(_known(guard, owner, entity) is False for guard in guards)


def _known(node: Expression, owner: str, entity: Entity) -> bool | None:
    """The value of a condition as far as the class of one object, and which values it has, decide it."""
    match node:
        case e.Has(name, attribute) if name == owner:
            return attribute in entity.values
        case e.IsA(name, type, exact) if name == owner:
            return entity.type == type if exact else type in entity.classes
        case e.Not(operand):
            value = _known(operand, owner, entity)
            return value if value is None else not value
        case e.Implies(left, right):
            return _known(e.Or((negate(left), right)), owner, entity)
        case e.And(operands) | e.Or(operands):
            values, decisive = {_known(operand, owner, entity) for operand in operands}, isinstance(node, e.Or)
            return decisive if decisive in values else None if None in values else not decisive
        case e.Related(objects=objects, body=body):
            value = _known(body, owner, entity)
            return None if value and set(objects) != {owner} else value
    return None


@lru_cache(maxsize=1024)
def _needs(requirement: Requirement) -> tuple[_Need, ...]:
    fragment = (requirement.scope if isinstance(requirement, Property) else requirement.initial) or Fragment()
    types, guards = _with({}, fragment.variables), fragment.conditions
    needs = list(_in_condition(e.And(guards), types, ()))
    if isinstance(requirement, Property):
        always, _, _ = dissect(requirement.formula)  # which ranges over the instants where the fragment holds
        demanded = always.operands[0] if always else requirement.formula
        return tuple(dict.fromkeys((*needs, *_in_condition(demanded, types, guards))))
    for path in p.trigger_paths(requirement):
        needs += _in_path(path, types, guards, opening=True)
    types = _with(types, p.trigger_variables(requirement))
    guards += tuple(condition_of(step) for step in requirement.trigger if isinstance(step, Interim | MessageStep))
    needs += _in_condition(requirement.trigger_while or e.TRUE, types, (), guards)
    for path in p.assert_paths(requirement):
        needs += _in_path(path, types, guards)
    return tuple(dict.fromkeys(needs))


def _with(types: Types, variables: tuple[Variable, ...]) -> Types:
    return {**types, **{variable.name: variable.type for variable in variables}}


def _in_path(path: p.Path, types: Types, guards: Guards, *, opening: bool = False) -> Iterator[_Need]:
    """With `opening`, the guards hold in the instant of a first step that is a message."""
    for step in path.steps:
        types = _with(types, p.declared(step))
        yield from (_Population(variable.type) for variable in p.declared(step))
        read = step.value if isinstance(step, Let) else condition_of(step)
        near = guards if opening and isinstance(step, MessageStep) else ()
        yield from _in_condition(read, types, near, guards)
        guards, opening = (*guards, condition_of(step)), False
        if isinstance(step, MessageStep):
            yield from _in_condition(e.Occurs(step.name, step.arguments), types, (*near, read), guards)
            yield from (_Argument(step.name, slot) for slot, _ in (*object_slots(step), *step.captures))
        for inner in step.paths if isinstance(step, p.Watch) else step.branches if isinstance(step, p.Together) else ():
            yield from _in_path(inner, types, guards)


def _in_condition(
    node: Expression, types: Types, guards: Guards, distant: Guards = (), past: bool = False
) -> Iterator[_Need]:
    def need(owner: str, name: str) -> _Attribute:
        near, far = (tuple(guard for guard in row if owner in _tested(guard)) for row in (guards, distant))
        return _Attribute(owner, types.get(owner), name, near, far, past)

    inner: list[tuple[Expression, Guards]] = [(child, ()) for child in e.children(node)]
    match node:
        case e.Read(owner, attribute):
            yield need(owner, attribute)
        case e.Linked(reference):
            yield _Link(reference)
        case e.Measure(measure, objects):
            for owner, names in zip(objects, _MEASURED[measure], strict=True):
                yield from (need(owner, name) for name in names)
            yield from [_Attribute("", ROOT, _OCCLUDER)] * (measure == "sees")
        case e.Occurs(signal, arguments):
            yield from (_Argument(signal, argument.parameter) for argument in arguments)
        case e.Temporal(operator):  # that an object has a value now does not say that it has one then
            guards, distant, past = (), distant + guards, past or operator in PAST
        case e.And(operands) | e.Or(operands):
            others = tuple(one if isinstance(node, e.And) else negate(one) for one in operands if _tested(one))
            inner = [(operand, others) for operand in operands]
        case e.Implies(left, right):
            inner = [(left, (negate(right),)), (right, (left,))]
        case e.Choice(condition, one, other):
            inner = [(condition, ()), (one, (condition,)), (other, (negate(condition),))]
        case e.Exists(fragment) | e.Count(fragment):
            hidden = {variable.name for variable in fragment.variables}
            types = _with(types, fragment.variables)
            yield from (_Population(variable.type) for variable in fragment.variables)
            guards, distant = (tuple(g for g in row if hidden.isdisjoint(_tested(g))) for row in (guards, distant))
            inner = [(e.And(fragment.conditions), ())]
    for child, more in inner:
        yield from _in_condition(child, types, guards + more, distant, past)


def _messages(requirement: Requirement) -> Iterator[tuple[str, bool]]:
    """The messages that it names, and whether sending one can avert a failure."""
    if isinstance(requirement, Property):
        yield from _occurring(requirement.formula, True)
    else:
        yield from _awaited(p.trigger_paths(requirement), False)
        yield from _awaited(p.assert_paths(requirement), True)


def _awaited(paths: tuple[p.Path, ...], helps: bool) -> Iterator[tuple[str, bool]]:
    for step in (step for path in paths for step in path.sequence):
        if isinstance(step, MessageStep):
            yield step.name, helps
        elif isinstance(step, p.Watch):
            yield from _awaited(step.paths, not helps)


def _occurring(node: Expression, helps: bool) -> Iterator[tuple[str, bool]]:
    match node:
        case e.Occurs(signal):
            yield signal, helps
        case e.Not(operand):
            yield from _occurring(operand, not helps)
        case e.Implies(left, right):
            yield from (*_occurring(left, not helps), *_occurring(right, helps))
        case e.Compare():  # of a count or a choice, which may cut either way
            yield from ((part.name, True) for part in e.walk(node) if isinstance(part, e.Occurs))
        case _:
            yield from (found for child in e.children(node) for found in _occurring(child, helps))


@lru_cache(maxsize=4096)
def _tested(node: Expression) -> frozenset[str]:
    """The objects that a condition tests with `has` or `is`."""
    return frozenset(part.owner for part in e.walk(node) if isinstance(part, e.Has | e.IsA))
