"""Adds the site's objects to a recording, with what is known of them without its word.

The site says how things stand when a test starts, which is no evidence of how they stood in the field. So a value that
can change is missing until the recording shows it: every truth value and choice, and whatever the project's events
change or move. Other numbers and texts, such as a zone's speed limit, are taken as stated.
"""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from situate.base.diagnostic import InputError, Place
from situate.model import event as ev
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.scene import SceneObject
from situate.model.site import Site
from situate.model.specification import Specification, attributes_read_in
from situate.model.trace import Appeared, Changed, Disappeared, Header, LinkMade, Record
from situate.recordings.recording import Recording
from situate.recordings.with_scene import appearance
from situate.semantics.influence import stated_events

_POSE = ("x", "y", "heading", "speed")


class InSite:
    """A recording at whose first instant the site's objects appear. A simulated run has them already."""

    def __init__(self, recording: Recording, specification: Specification, site: Site) -> None:
        self.warnings = recording.warnings
        self.digest = recording.digest
        self._recording, self._specification, self._site = recording, specification, site
        self._objects = {item.id: item for item in site.objects}
        self._events = list(stated_events(specification))
        self._first = self._added = 0  # the index of the first record that is added, and how many there are

    def records(self) -> Iterator[Record]:
        records = self._recording.records()
        first = next(records, None)
        if first is None:
            return records
        if not isinstance(first, Header):
            return self._with_objects(chain([first], records), si=False)
        if first.is_simulated:
            return chain([first], records)
        self._first = 1
        given = {item.type for item in self._site.objects}
        header = replace(first, unrecorded=tuple(name for name in first.unrecorded if name not in given))
        return chain([header], self._with_objects(records, first.si))

    def place(self, index: int) -> Place:
        if index < self._first:
            return self._recording.place(index)
        return self._site.place if index < self._first + self._added else self._recording.place(index - self._added)

    def _with_objects(self, records: Iterator[Record], si: bool) -> Iterator[Record]:
        unmet = dict(self._objects)  # those that are there, though the recording has not had them appear
        for index, record in enumerate(records, self._first):
            if index == self._first and not isinstance(record, Header):
                added: list[Record] = [self._known(record.t, item, si) for item in unmet.values()]
                added += self._links(record.t)
                self._added = len(added)
                yield from added
            if isinstance(record, Appeared) and record.id in self._objects:
                item = self._objects[record.id]
                self._check_class(record, item, index)
                if unmet.pop(record.id, None):
                    record = Changed(record.t, record.id, record.values)
                else:
                    record = replace(record, values=self._known(record.t, item, si).values | record.values)
            elif isinstance(record, Disappeared):
                unmet.pop(record.id, None)
            yield record

    def _check_class(self, record: Appeared, item: SceneObject, index: int) -> None:
        metamodel = self._specification.metamodel
        if not metamodel.is_a(item.type, metamodel.class_named(record.type) or ""):
            message = f"'{item.id}' appears as {record.type}, but the site has it as {item.type}"
            raise InputError.at(self._recording.place(index), message, "give one of them another name")

    def _known(self, t: float, item: SceneObject, si: bool) -> Appeared:
        stated = self._specification.metamodel.individuals[item.id].values
        record = appearance(self._specification, t, replace(item, values={**stated, **item.values}), si)
        changing = self._changing(item)
        return replace(record, values={name: value for name, value in record.values.items() if name not in changing})

    def _changing(self, item: SceneObject) -> set[str]:
        specification, metamodel = self._specification, self._specification.metamodel
        names = attributes_read_in([option.condition for option in specification.state_shapes.get(item.type, ())])
        for name, attribute in metamodel.attributes_of(item.type).items():
            is_state = attribute.type == "boolean" or attribute.enumeration is not None
            if is_state or (specification.has_world_hook and name not in BUILT_IN_ATTRIBUTES):
                names.add(name)
        for event, types in self._events:
            if isinstance(event, ev.Change | ev.Walking | ev.Attach):
                is_meant = metamodel.is_a(item.type, types[event.object]) if event.object in types else False
                if is_meant or event.object == item.id:
                    names.update([event.attribute] if isinstance(event, ev.Change) else _POSE)
        return names

    def _links(self, t: float) -> Iterator[LinkMade]:
        broken = {event.relation for event, _ in self._events if isinstance(event, ev.Unlink)}
        for id in self._objects:
            for relation, target in self._specification.metamodel.individuals[id].links:
                if target in self._objects and relation not in broken:
                    yield LinkMade(t, id, relation, target)
