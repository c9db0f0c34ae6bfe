"""Checks the records of a trace against the specification, and applies them to a World.

`change` and `restructure` apply an instant's records, and `settle` ends it. `change_numbers` is a shorter way for the
commonest record. `plain_values`, `like_values`, `jump` and `match_again` serve `samples`, which skips whole instants.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from situate.base.diagnostic import suggest
from situate.model.expression import (
    CARRIER,
    COMMAND,
    MOTION_ANGLE,
    Fragment,
)
from situate.model.specification import Specification
from situate.model.trace import (
    TRACE_VERSION,
    Appeared,
    Changed,
    Delivered,
    Disappeared,
    Header,
    LinkBroken,
    LinkMade,
    Message,
    Record,
    Sent,
    Unrecorded,
    microseconds,
)
from situate.oracle.changes import Changes, LiveBindings
from situate.oracle.fields import HUGE, BadRecord, ClassFields, Field, field_of, python_type
from situate.oracle.spelling import attributes_meant_by, meant_by
from situate.semantics.certainty import Certainty
from situate.semantics.proximity import Proximity
from situate.semantics.rates import Rates
from situate.semantics.world import Entity, World

NEVER = 1 << 80
"""A time, in microseconds, that no trace reaches."""

LAST_PRECISE_SECOND = 4e9
"""Up to here, a float tells microseconds apart."""

MAX_WARNINGS = 200
MOST_DRIVEN = 100
_REMEMBERED_NAMES = 10_000
_ROOM_FOR_KINDS = 16_384  # in objects, of which each kind of instant takes 64 more than it has
_POSE = frozenset(("x", "y", "heading", "speed", MOTION_ANGLE))


class Replay:
    """The state of one pass over a trace, which all its monitors share. Times are in microseconds."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.world = World(specification)
        self.header = Header(version=TRACE_VERSION)
        self.until = NEVER
        self.unrecorded = frozenset[str]()  # the messages, object properties and classes that cannot be shown now
        self.declared_unrecorded = self.unrecorded  # those of them that the header or a record names
        self.misspelt: list[tuple[str, str, str]] = []  # new in this instant: class, attribute as written and as meant
        self.due = NEVER  # no monitor has anything to do until this time has passed
        self.changes = Changes(first=True)
        self.reshaped: dict[Entity, None] = {}  # objects that gained or lost an attribute in this instant
        self.warnings: dict[object, str] = {}
        self.rates = Rates(self.world, specification.attributes_read, is_stepped=False)
        self._fields: dict[str, ClassFields] = {}  # by class
        self._kinds: dict[object, Changes] = {}  # the first instant of each kind, by its objects and attributes
        self._proximity = Proximity(self.world)
        self._bindings: dict[Fragment, LiveBindings] = {}
        self._meant: dict[tuple[str, str], list[str]] = {}  # by class, or "" for a message, and undeclared name
        self._reported: set[tuple[str, str, str]] = set()  # what has been in `misspelt`

    @cached_property
    def certainty(self) -> Certainty:
        return Certainty(self.specification.metamodel.attributes)

    @property
    def is_simulated(self) -> bool:
        return self.header.is_simulated

    def bindings(self, fragment: Fragment) -> LiveBindings:
        """The same for all monitors."""
        if fragment not in self._bindings:
            self._bindings[fragment] = LiveBindings(self.world, fragment)
        return self._bindings[fragment]

    def warn(self, topic: object, text: str, hint: str = "") -> None:
        """Only the first warning on a topic is kept."""
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.setdefault(topic, f"{text}; {hint}" if hint else text)
        else:
            self.warnings[None] = f"there were more warnings than these {MAX_WARNINGS}"

    def wants(self, topic: object) -> bool:
        """Whether such a warning would be kept. Ask before making a costly hint."""
        return topic not in self.warnings and None not in self.warnings

    def begin(self, header: Header) -> None:
        if not 1 <= header.version <= TRACE_VERSION:
            hint = "update situate" if header.version > TRACE_VERSION else ""
            raise BadRecord(f"the trace has version {header.version}, and this situate reads {TRACE_VERSION}", hint)
        if header.until is not None and not abs(header.until) < 1e15:
            raise BadRecord("the header's `until` is not a time in seconds", "")
        if len(set(header.driven)) < len(header.driven) or len(header.driven) > MOST_DRIVEN:
            raise BadRecord(f"the header's `driven` must list at most {MOST_DRIVEN} robots, each of them once", "")
        self.header = header
        is_stepped = header.deliveries or header.simulator is not None
        self.rates = Rates(self.world, self.specification.attributes_read, is_stepped=is_stepped)
        self.until = NEVER if header.until is None else microseconds(header.until)
        self.declared_unrecorded = frozenset(header.unrecorded)
        self._set_unrecorded(self.declared_unrecorded)

    def stop_recording(self, record: Unrecorded) -> None:
        """What an earlier such record named, and this one does not, is recorded again."""
        undecided = self.unrecorded - self.declared_unrecorded
        self.declared_unrecorded = frozenset((*self.header.unrecorded, *record.names))
        self._set_unrecorded(self.declared_unrecorded | undecided)

    def forget_misspelt_messages(self) -> None:
        """The instant in which they came is over."""
        self._set_unrecorded(self.declared_unrecorded)

    def _set_unrecorded(self, unrecorded: frozenset[str]) -> None:
        self.changes.recording |= unrecorded != self.unrecorded
        self.unrecorded = unrecorded

    def change(self, record: Changed) -> None:
        self.world.proximity = None
        entity = self.world.entities.get(record.id)
        if entity is None or not entity.present:
            raise self._absent(record.id)
        values = record.values
        if self._are_plain(entity, values):
            entity.values.update(values)
        else:
            values, before = self._checked(record.id, entity.type, values), set(entity.values)
            self.world.change(record.id, values)
            if entity.values.keys() != before:
                self.reshaped[entity] = None
                self._proximity.note_resized()
        if record.way is not None:
            if not 0 <= record.way < HUGE:
                raise BadRecord(f"the way of '{record.id}' is {record.way:g}, which is no length", "")
            entity.travelled += record.way
            entity.was_at = None  # so that the step is not measured as well
        self.changes.entities[entity] = None
        self.changes.attributes.update(values)
        if self.rates.names:
            self.rates.note(entity, values)
        if entity.state_shapes and not values.keys() <= _POSE:
            # A new state may bring another footprint, though no record tells of a size.
            self.world.change(entity.id, values)  # the short way has gone past the World
            self.changes.attributes.update(("length", "width"))
            self.reshaped[entity] = None

    def _are_plain(self, entity: Entity, values: Mapping[str, Any]) -> bool:
        """Whether they are of the right types, for attributes that have values. Those need no other check."""
        fields = self._fields[entity.type]
        plain, least = fields.plain, fields.least
        for name, value in values.items():
            if type(value) is not plain.get(name) or name not in entity.values:
                return False
            if type(value) is float and not least[name] <= value < HUGE:
                return False
        return True

    def change_numbers(self, records: Iterator[tuple[int, Record]], seconds: float) -> tuple[int, Record] | None:
        """Like `change`, at less cost, for a row of records of this time that only give plain real numbers.

        Call it after `change`. Returns the first record that is of another kind, which it has not applied.
        """
        entities, fields, rates = self.world.entities, self._fields, self.rates
        changed, attributes = self.changes.entities, self.changes.attributes
        for numbered in records:
            record = numbered[1]
            if type(record) is not Changed or record.t != seconds or record.way is not None:
                return numbered
            entity = entities.get(record.id)
            if entity is None or not entity.present or entity.state_shapes:
                return numbered
            values, own, least = record.values, entity.values, fields[entity.type].least
            try:
                for name, value in values.items():
                    if type(value) is not float or not least[name] <= value < HUGE or name not in own:
                        return numbered
            except KeyError:
                return numbered
            own |= values
            changed[entity] = None
            attributes.update(values)
            if rates.names:
                rates.note(entity, values)
        return None

    def plain_values(self, entity: Entity, attribute: str) -> tuple[type | None, float]:
        """The type of the values that may replace its present one as they are, and the least float among them."""
        kind, fields = type(entity.values[attribute]), self._fields[entity.type]
        if kind is not fields.plain.get(attribute):
            return None, math.inf
        return kind, fields.least[attribute] if kind is float else math.inf

    def like_values(self, entity: Entity, values: dict[str, Any]) -> dict[str, Any] | None:
        """As the World would hold them, if each replaces one of its type and there is nothing new to tell of them."""
        if not self._are_plain(entity, values):
            if not all(name in entity.values or ("attribute", name) in self.warnings for name in values):
                return None
            try:
                values = self._checked(entity.id, entity.type, values)
            except BadRecord:
                return None
        own = entity.values
        return values if all(name in own and type(own[name]) is type(values[name]) for name in values) else None

    def jump(self, entity: Entity, values: dict[str, Any]) -> None:
        """Gives the object such values, in an instant that no monitor sees. `settle` ends that."""
        own = entity.values
        own |= {name: type(own[name])(value) for name, value in values.items()}
        self.changes.entities[entity] = None
        self.changes.attributes.update(values)

    def match_again(self, changed: Mapping[Entity, set[str]]) -> None:
        """Brings the bindings up to date, after jumps in these attributes."""
        changes = Changes(entities=dict.fromkeys(changed), attributes=set().union(*changed.values()))
        self._classify(changes)
        for bindings in self._bindings.values():
            bindings.update(changes)

    def restructure(self, record: Appeared | Disappeared | LinkMade | LinkBroken) -> None:
        world, changes = self.world, self.changes
        world.proximity = None
        if isinstance(record, LinkMade | LinkBroken):
            self._link(record)
            return
        entity = world.entities.get(record.id)
        if isinstance(record, Appeared):
            if entity is not None and entity.present:
                raise BadRecord(f"'{record.id}' appears, but it is present already", 'new values go in a "change"')
            type = self._class(record.type)
            values = self._checked(record.id, type, record.values)
            entity = world.appear(record.id, type, values)
            if self.rates.names:
                self.rates.note(entity, values)
            self.reshaped[entity] = None
        elif entity is None or not entity.present:
            raise self._absent(record.id)
        else:
            changes.classes.update(entity.classes)
            for link in world.links.stored_at(record.id):
                self._relink(*link)
            world.disappear(record.id)
        changes.entities[entity] = changes.population[entity] = None

    def derive_rates(self, time: int) -> None:
        """Call it once an instant's records are in."""
        for entity, name in self.rates.update(time):
            self.changes.entities[entity] = self.reshaped[entity] = None
            self.changes.attributes.add(name)

    def settle(self) -> Changes:
        """Ends an instant's changes, and returns them."""
        changes, self.changes = self.changes, Changes()
        self._classify(changes)
        if changes.population or "x" in changes.attributes or "y" in changes.attributes:
            self.world.measure_travel(changes.entities)
            self._proximity.note_moved()
        if changes.population or "length" in changes.attributes or "width" in changes.attributes:
            self._proximity.note_resized()
        self._proximity.note_changed()
        self.world.proximity = self._proximity
        return changes

    def _classify(self, changes: Changes) -> None:
        """Fills in what follows from which objects and attributes have changed."""
        kind = (tuple(changes.entities), frozenset(changes.attributes)) if changes.is_of_values_only else None
        if kind in self._kinds:
            alike = self._kinds[kind]
            changes.classes, changes.conclusions = alike.classes, alike.conclusions
            return
        for classes in {entity.classes for entity in changes.entities}:
            changes.classes.update(classes)
        if kind is None or len(self._kinds) * (len(changes.entities) + 64) >= _ROOM_FOR_KINDS:
            self._kinds.clear()
        if kind is not None:
            self._kinds[kind] = changes

    def expected(self, signal: str) -> tuple[tuple[str, type | None], ...]:
        """For each parameter, the Python type that makes an argument right, where a type alone can."""
        parameters = self.specification.signals[signal].parameters
        return tuple((parameter.name, python_type(parameter)) for parameter in parameters)

    def checked_message(self, message: Message | Sent | Delivered) -> Message | Sent | Delivered:
        """The message with those of its arguments that have a value."""
        parameters = {one.name: one for one in self.specification.signals[message.name].parameters}
        args = {}
        for name, value in message.args.items():
            if name in parameters:
                field = field_of(self.specification.metamodel, parameters[name])
                value = field.checked(f"the argument '{name}' of {message.name}", value)
                if value is not None:
                    args[name] = value
            elif self.wants(("argument", message.name, name)):
                text = f"{message.name} has no parameter '{name}'"
                self.warn(("argument", message.name, name), text, suggest(name, parameters))
        return replace(message, args=args)

    def undeclared(self, message: Message | Sent | Delivered) -> list[str]:
        """The declared names of which it may be a misspelling. This instant cannot show whether they came."""
        topic = "message", message.name
        if self.wants(topic):
            hint = suggest(message.name, self.specification.signals)
            self.warn(topic, f"the message '{message.name}' is not declared, and is ignored", hint)
        meant = self._meant_by("", message.name, self.specification.signals)
        if meant:
            self._set_unrecorded(self.unrecorded.union(meant))
        return meant

    def _meant_by(self, owner: str, written: str, known: Iterable[str]) -> list[str]:
        if (owner, written) not in self._meant:
            if len(self._meant) > _REMEMBERED_NAMES:  # a trace may make up new names without end
                self._meant.clear()
            self._meant[owner, written] = attributes_meant_by(written, known) if owner else meant_by(written, known)
        return self._meant[owner, written]

    def _absent(self, id: str) -> BadRecord:
        known = [name for name, entity in self.world.entities.items() if entity.type]
        if id in known:
            return BadRecord(f"'{id}' has disappeared", 'it needs a new "appear" record first')
        hint = suggest(id, known[:1000])
        return BadRecord(
            f"'{id}' has not appeared", hint if hint.endswith("?") else 'it needs an "appear" record first'
        )

    def _class(self, written: str) -> str:
        """The class's own name. Its fields are worked out when its first object appears."""
        metamodel = self.specification.metamodel
        name = metamodel.class_named(written)
        if name is None:
            raise BadRecord(f"the ontology has no class '{written}'", suggest(written, metamodel.classes))
        if name not in self._fields:
            self._fields[name] = ClassFields(self.specification, name, is_si=self.header.si)
        return name

    def _checked(self, id: str, type: str, values: Mapping[str, Any]) -> dict[str, Any]:
        fields, metamodel = self._fields[type].all, self.specification.metamodel
        checked: dict[str, Any] = {}
        undeclared = []
        for written, value in values.items():
            if written.startswith(COMMAND):
                is_number = written in self.specification.read_as_numbers or not isinstance(value, bool | str)
                checked[written] = Field("real").checked(f"{id}.{written}", value) if is_number else value
                self._fields[type].make_plain(written, float)  # so that its next numbers take the short way
                continue
            name = written if written in (CARRIER, MOTION_ANGLE) else metamodel.property_named(written)
            if name in fields:
                checked[name] = fields[name].checked(f"{id}.{name}", value)
                continue
            undeclared.append(name)
            topic = "attribute", name
            if self.wants(topic):
                text = f"the attribute '{name}' is not declared for {type}, and is ignored"
                self.warn(topic, text, suggest(name, fields))
        for name in undeclared:
            self._unset_if_misspelt(type, name, checked)
        return checked

    def _unset_if_misspelt(self, type: str, written: str, values: dict[str, Any]) -> None:
        """The value that the attribute which was meant had before may be out of date."""
        attributes = self.specification.metamodel.attributes
        for meant in self._meant_by(type, written, self._fields[type].all):
            # An attribute of another class is no misspelling.
            if meant not in values and all(written != attribute.name for attribute in attributes):
                values[meant] = None
                if (type, written, meant) not in self._reported:
                    self._reported.add((type, written, meant))
                    self.misspelt.append((type, written, meant))

    def _link(self, record: LinkMade | LinkBroken) -> None:
        world, references = self.world, self.specification.metamodel.references
        relation = self.specification.metamodel.property_named(record.relation)
        if relation not in references:
            hint = suggest(record.relation, references)
            raise BadRecord(f"the ontology has no object property '{record.relation}'", hint)
        for id in record.source, record.target:
            entity = world.entities.get(id)
            if entity is None or not (entity.present if isinstance(record, LinkMade) else entity.type):
                raise self._absent(id)
        if isinstance(record, LinkMade):
            world.links.add(record.source, relation, record.target)
            self.changes.linked = True
        else:
            world.links.remove(record.source, relation, record.target)
            self.changes.unlinked = True
        self._relink(record.source, relation, record.target)

    def _relink(self, source: str, reference: str, target: str) -> None:
        changes, world = self.changes, self.world
        changes.links = True
        changes.far_links |= not world.links.is_local(reference)
        changes.ends[world.entity(source)] = changes.ends[world.entity(target)] = None
