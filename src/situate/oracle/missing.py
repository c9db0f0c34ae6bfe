"""Finds the data that a requirement reads and a trace lacks, so that the requirement is not satisfied.

Which of its failures stand all the same is for its monitor to decide.
"""

from collections.abc import Sequence

from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.scenario import Property
from situate.model.specification import attributes_read_in
from situate.model.trace import Delivered, Message, Sent
from situate.model.wording import describe_time
from situate.oracle.needs import (
    FOOTPRINT,
    OCCLUDER,
    PLACE,
    ArgumentNeed,
    AttributeNeed,
    Guards,
    HasNeed,
    LinkNeed,
    PopulationNeed,
    SolidsNeed,
    banned_slots,
    messages_of,
    needs_of,
)
from situate.oracle.replay import Replay
from situate.oracle.scenarios.steps import RECEIVER, SENDER, slot_value
from situate.oracle.spelling import folded
from situate.oracle.tally import Tally
from situate.semantics.geometry import footprint
from situate.semantics.three_valued import Truth, partial_truth
from situate.semantics.unknowns import unshown
from situate.semantics.world import Entity


class MissingData:
    def __init__(self, replay: Replay, tallies: Sequence[Tally]) -> None:
        self._replay, self._tallies = replay, tallies
        self._admitted: set[tuple[Entity, AttributeNeed]] = set()  # the distant guards may have held
        self._lacks: dict[tuple[Entity, AttributeNeed], tuple[list[str], int]] = {}  # that a look back would meet
        self._attributes: list[tuple[AttributeNeed, Tally]] = []
        self._by_class: dict[str, list[tuple[AttributeNeed, Tally]]] = {}
        self.arguments: dict[str, list[tuple[str, Tally]]] = {}  # by signal: the slots that are needed
        for tally in tallies:
            for need in needs_of(tally.requirement):
                if isinstance(need, ArgumentNeed):
                    self.arguments.setdefault(need.signal, []).append((need.slot, tally))
                elif isinstance(need, AttributeNeed):
                    self._attributes.append((need, tally))
        # By signal and by each slot that a requirement compares with an object: the ids that it has held.
        self.ids: dict[str, dict[str, set[str]]] = {name: {} for name in replay.specification.signals}
        for name, needs in self.arguments.items():
            objects = [one.name for one in replay.specification.signals[name].parameters if one.is_object]
            self.ids[name] = {slot: set() for slot, _ in needs if slot in (*objects, SENDER, RECEIVER)}
        self._checked: set[frozenset[str]] = set()  # the sets of unrecorded names so far
        self._warned: dict[object, set[str]] = {}  # by topic, the requirements that its warning names

    def check_unrecorded(self) -> None:
        unrecorded = self._replay.declared_unrecorded
        if not unrecorded or unrecorded in self._checked:
            return
        self._checked.add(unrecorded)
        hidden = unshown(self._replay.specification, unrecorded)
        for tally in self._tallies:
            lacks: dict[object, str] = {}
            for need in needs_of(tally.requirement):
                if isinstance(need, LinkNeed) and need.reference in hidden.references:
                    lacks[need] = f"the links '{need.reference}' are not recorded (no topic or column gives them)"
                elif isinstance(need, PopulationNeed) and need.type in hidden.classes:
                    lacks[need] = f"objects of class {need.type} are not recorded (no topic or scene gives them)"
                elif isinstance(need, SolidsNeed) and (solids := sorted(hidden.classes.intersection(hidden.occluders))):
                    lacks[need] = f"objects of class {', '.join(solids)} are not recorded, and may be in the way"
            for name in sorted(messages_of(tally.requirement) & unrecorded):
                throughout = name in self._replay.header.unrecorded
                why = "(no topic or column gives it)" if throughout else "for part of the run"
                lacks["unrecorded", name] = f"the message '{name}' is not recorded {why}"
                # A source that has fallen silent may have swallowed a trigger. One that was never recorded is the
                # user's choice, and leaves the requirement untriggered.
                tally.incomplete |= not throughout
            for topic, text in lacks.items():
                tally.names_unrecorded = True
                self._warn(topic, text, tally)
            self._check_silent_sources(tally, unrecorded.difference(self._replay.header.unrecorded))

    def _check_silent_sources(self, tally: Tally, silent: frozenset[str]) -> None:
        """An object may have come and gone during a silence, and a link may have been made and broken."""
        requirement, metamodel = tally.requirement, self._replay.specification.metamodel
        fragment = requirement.scope if isinstance(requirement, Property) else requirement.initial
        classes = [variable.type for variable in fragment.variables] if fragment else []
        classes += [need.type for need in needs_of(requirement) if isinstance(need, PopulationNeed)]
        if SolidsNeed() in needs_of(requirement):
            classes += unshown(self._replay.specification, frozenset()).occluders
        for name in sorted(silent):
            if name in metamodel.classes and metamodel.is_a(name, *classes):
                what = f"objects of class {name}"
            elif LinkNeed(name) in needs_of(requirement):
                what = f"the links '{name}'"
            else:
                continue
            tally.incomplete = True
            self._warn(("silent", name), f"{what} are not recorded for part of the run", tally)

    def check_misspelt_message(self, written: str, meant: list[str], time: int) -> None:
        for tally in self._tallies:
            for name in meant:
                if name in messages_of(tally.requirement):
                    tally.incomplete = True
                    text = f"the undeclared message '{written}' at {describe_time(time)} may be a misspelt '{name}'"
                    self._warn(("misspelt", written, name), text, tally)

    def check_misspelt_attribute(self, entity_type: str, written: str, meant: str) -> None:
        classes = (None, *self._replay.specification.metamodel.ancestors(entity_type))
        for tally in self._tallies:
            for need in needs_of(tally.requirement):
                read = isinstance(need, HasNeed) or (isinstance(need, AttributeNeed) and need.type in classes)
                if read and getattr(need, "name", None) == meant:
                    tally.incomplete = True
                    text = f"the undeclared attribute '{written}' of {entity_type} may be a misspelt '{meant}'"
                    self._warn(("misspelt", written, meant), text, tally)

    def check_object(self, entity: Entity, time: int) -> None:
        """For an object that has appeared, or has gained or lost an attribute."""
        if entity.type not in self._by_class:
            wanted = (None, *entity.classes)
            self._by_class[entity.type] = [pair for pair in self._attributes if pair[0].type in wanted]
        for need, tally in self._by_class[entity.type]:
            if need.type is None and need.owner != entity.id:
                continue
            lacked = [] if need.name in entity.values else _lacked(entity, need.name)
            if entity.state_shapes and need.name in (FOOTPRINT, OCCLUDER, "length", "width"):
                lacked += _lacked_state(entity)
            if lacked and not _may_hold(need.guards, need.owner, entity):
                lacked = []
            since = time
            if need.distant:
                # These guards are read at another instant. So the lack counts once they may have held, and for an
                # operator of the past, so does an earlier lack.
                if lacked and need.past:
                    self._lacks.setdefault((entity, need), (lacked, time))
                if _may_hold(need.distant, need.owner, entity):
                    self._admitted.add((entity, need))
                if (entity, need) not in self._admitted:
                    continue
                lacked, since = self._lacks.get((entity, need), (lacked, time))
            for name in lacked:
                tally.incomplete = True
                text = f"'{entity.id}' ({entity.type}) has no value for '{name}' at {describe_time(since)}"
                if self._replay.specification.is_output(entity.type, name):
                    text += ", an output that its controller has not set"
                self._warn((entity, name), text, tally)

    def check_message(self, message: Message | Sent | Delivered, time: int) -> None:
        for slot, tally in self.arguments.get(message.name, ()):
            if slot_value(message, slot) is None:
                tally.incomplete = True
                text = f"the message {message.name} has no '{slot.strip('<>')}' at {describe_time(time)}"
                self._warn((message.name, slot), text, tally)

    def check_unowned(self, name: str, end: str, time: int) -> None:
        """A record does not say which robot's it is, by its `from` or its `to`."""
        for tally in self._tallies:
            if name in messages_of(tally.requirement):
                tally.incomplete = True
                text = f"the '{end}' of {name} at {describe_time(time)} does not say which driven robot's it is"
                self._warn(("unowned", name), text, tally)

    def note_objects(self, message: Message | Sent | Delivered) -> None:
        for slot, ids in self.ids[message.name].items():
            id = slot_value(message, slot)
            if id is not None:
                ids.add(id)

    def finish(self) -> None:
        """Ids that two sources spell differently would slip past every ban."""
        appeared = {id for id, entity in self._replay.world.entities.items() if entity.type}
        self._check_driven(appeared)
        strangers: list[tuple[ArgumentNeed, str]] = []
        for name, slots in self.ids.items():
            for slot, ids in slots.items():
                strangers += ((ArgumentNeed(name, slot), id) for id in sorted(ids - appeared))
        individuals = [(need.owner, tally) for need, tally in self._attributes if need.type is None]
        individuals = [(id, tally) for id, tally in individuals if id not in appeared]
        if not (individuals or strangers):
            return
        spellings = {folded(id): id for id in sorted(appeared)}
        for need, id in strangers:
            self._check_stranger(need, id, spellings.get(folded(id)))
        for id, tally in individuals:
            if folded(id) in spellings:
                tally.incomplete = True
                self._warn(("misspelt", id), f"'{id}' never appears, but '{spellings[folded(id)]}' does", tally)
            elif not self._replay.is_simulated:
                # A test has just the objects that it needs, but a recording may have missed one.
                tally.incomplete = True
                self._warn(("absent", id), f"'{id}' never appears, and no scene gives it", tally)
            else:
                tally.is_void = True  # a ban on what is not there is no evidence
                text = f"{tally.requirement.name} reads '{id}', which never appears"
                self._replay.warn((id, tally), text, "conditions on it are false, so this run cannot satisfy it")

    def _check_driven(self, appeared: set[str]) -> None:
        """A misspelt id among the driven robots would leave the real robot's messages unjudged."""
        driven, world = self._replay.header.driven, self._replay.world
        absent = [id for id in driven if id not in appeared]
        if len(driven) < 2 or not absent:
            return
        is_a, subject = world.specification.metamodel.is_a, world.specification.subject or ""
        others = sorted(id for id in appeared.difference(driven) if is_a(world.entities[id].type, subject))
        for tally in self._tallies:
            if others and messages_of(tally.requirement):
                tally.incomplete = True
                self._warn("driven", f"the driven robot '{absent[0]}' never appears, but '{others[0]}' does", tally)

    def _check_stranger(self, need: ArgumentNeed, id: str, meant: str | None) -> None:
        """A message names an id that never appears. `meant` is one that does, and differs only in its spelling."""
        text = f"the message {need.signal} names '{id}', which never appears"
        for slot, tally in self.arguments[need.signal]:
            if slot == need.slot and meant:
                tally.incomplete = True
                self._warn(("misspelt", need), f"{text} and may be a misspelt '{meant}'", tally)
            elif slot == need.slot and need in banned_slots(tally.requirement):
                tally.incomplete = True
                self._warn(("banned", need), f"{text} and may be another name for any object", tally)
        if not meant and need.slot not in (SENDER, RECEIVER) and ("banned", need) not in self._replay.warnings:
            self._replay.warn(("unknown", need.signal), text, "nothing is known of it but its parameter's class")

    def _warn(self, topic: object, text: str, tally: Tally) -> None:
        """One warning names all the requirements that suffer."""
        name, warnings = tally.requirement.name, self._replay.warnings
        self._replay.warn(topic, f"{text}, so these cannot be satisfied: {name}")
        if topic in warnings:  # it is not, once there are too many
            named = self._warned.setdefault(topic, {name})
            if name not in named:
                named.add(name)
                warnings[topic] += f", {name}"


def _lacked(entity: Entity, name: str) -> list[str]:
    """The attributes that the object lacks, for a need that is not among its values."""
    shape = entity.shape
    if name == OCCLUDER and not (shape and (shape.solid or shape.walled or shape.doorway)):
        return []
    if name not in (FOOTPRINT, OCCLUDER):
        return [name]
    if footprint(entity) is not None:
        return []
    sized = shape.kind != "point" if shape else any(entity.values.get(size) for size in ("length", "width"))
    if not sized:
        sizes: tuple[str, ...] = ()
    elif shape and shape.kind == "disc":
        sizes = ("length",)
    else:
        sizes = ("heading",) if shape and shape.points else ("heading", "length", "width")
    return [name for name in (*PLACE, *sizes) if name not in entity.values]


def _lacked_state(entity: Entity) -> list[str]:
    """The attributes on which the object's shape depends, and which it lacks."""
    read = attributes_read_in([option.condition for option in entity.state_shapes])
    return sorted(read - entity.values.keys())


def _may_hold(guards: Guards, owner: str, entity: Entity) -> bool:
    return not any(_known(guard, owner, entity) is False for guard in guards)


def _known(condition: Expression, owner: str, entity: Entity) -> Truth:
    """The value of a condition as far as the class of one object, and which values it has, decide it."""

    def of_atom(atom: Expression) -> Truth:
        match atom:
            case e.Has(name, attribute) if name == owner:
                return attribute in entity.values
            case e.IsA(name, type, exact) if name == owner:
                return entity.type == type if exact else type in entity.classes
            case e.Related(objects=objects, body=body):
                value = partial_truth(body, of_atom)
                # A relation also needs its other objects to be present, which is not known.
                return None if value and set(objects) != {owner} else value
        return None

    return partial_truth(condition, of_atom)
