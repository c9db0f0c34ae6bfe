"""Adds a scene's fixed objects to a recording that lacks them."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError, Place, suggest
from situate.base.units import unit_named
from situate.model.event import Appear, Disappear, Move
from situate.model.expression import BUILT_IN_ATTRIBUTES, Value
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.model.trace import Appeared, Header, LinkMade, Record
from situate.recordings.recording import Recording


class WithScene:
    """A recording at whose first instant the fixed objects of a scene appear, but for those in `recorded`."""

    def __init__(
        self, recording: Recording, specification: Specification, scene: Scene, file: Path, recorded: set[str]
    ) -> None:
        self.warnings = recording.warnings
        self.digest = recording.digest
        self._recording = recording
        self._specification = specification
        self._file = file
        moving = {event.object for event in scene.events if isinstance(event, Appear | Disappear | Move)}
        fixed = {item.id for item in scene.objects} - recorded - moving - set(scene.subjects)
        self._objects = [item for item in scene.objects if item.id in fixed]
        self._links = [link for link in scene.links if {link.source, link.target} <= fixed]
        self._first = 0  # the index of the scene's first record

    def records(self) -> Iterator[Record]:
        records = self._recording.records()
        si = False  # whether the recording's values are in SI units, as a scene's are
        for record in records:
            if isinstance(record, Header):
                self._first += 1
                si = record.si
                classes = {self._specification.metamodel.class_named(item.type) for item in self._objects}
                given = classes | {link.relation for link in self._links}
                yield replace(record, unrecorded=tuple(name for name in record.unrecorded if name not in given))
                continue
            yield from (self._appeared(record.t, item, si) for item in self._objects)
            yield from (LinkMade(record.t, link.source, link.relation, link.target) for link in self._links)
            yield record
            yield from records  # all the rest, which ends this loop too

    def place(self, index: int) -> Place:
        added = len(self._objects) + len(self._links)
        if index < self._first:
            return self._recording.place(index)
        return Place(str(self._file)) if index < self._first + added else self._recording.place(index - added)

    def _appeared(self, t: float, item: SceneObject, si: bool) -> Appeared:
        metamodel = self._specification.metamodel
        type = metamodel.class_named(item.type)
        if type is None:
            raise InputError.at(self._file, f"unknown class '{item.type}'", suggest(item.type, metamodel.classes))
        return appearance(self._specification, t, replace(item, type=type), si)


def appearance(specification: Specification, t: float, item: SceneObject, si: bool) -> Appeared:
    """For a trace whose built-in attributes are in SI units, or else in those that `unit` declares."""
    values: dict[str, Value | None] = dict(item.attributes())
    if item.shape != "point" or item.type in specification.shapes:
        # A size that the file leaves out is the class's own, or missing: as 0 it would make every gap too wide.
        values = {name: value for name, value in values.items() if value or name not in ("length", "width")}
    for name in BUILT_IN_ATTRIBUTES:
        value = values.get(name)
        if not si and isinstance(value, int | float):
            values[name] = unit_named(specification.unit_of(item.type, name)).from_si(value)
    return Appeared(t, item.id, item.type, values)
