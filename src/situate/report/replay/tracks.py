"""Notes the objects, their values and the walls, frame by frame."""

from collections.abc import Collection, Iterable, Sequence

from situate.model import expression as e
from situate.model.expression import Value
from situate.model.specification import Specification
from situate.report.excerpt import look_of
from situate.report.replay.data import Look, RunReplay, Series, Track
from situate.report.replay.equipment import Equipment
from situate.semantics.footprint import Disc
from situate.semantics.walls import room_walls
from situate.semantics.world import Entity, World

MOST_OBJECTS = 200
"""Besides the driven robots, and those of a failure."""


class SeriesWriter:
    def __init__(self, series: Series) -> None:
        self._series, self._frame = series, 0
        self._last: Value | None = None

    def set(self, frame: int, value: Value | None) -> None:
        if value != self._last:
            self._series.steps.append(frame - self._frame)
            self._series.values.append(value)
            self._frame, self._last = frame, value


class Tracker:
    def __init__(self, run: RunReplay, world: World, equipment: Equipment, involved: Collection[str]) -> None:
        self._run, self._world, self._equipment, self._involved = run, world, equipment, involved
        self._writers: dict[Entity, _TrackWriter] = {}
        self.left_out: set[Entity] = set()

    def add_frame(self, t: float, changed: Iterable[Entity], driven: Sequence[str]) -> None:
        """`changed` are the objects that have since the last frame. `driven` is empty if the trace does not say."""
        frame, moves_walls = len(self._run.frames), False
        self._run.frames.append(t)
        for entity in changed:
            moves_walls |= bool(entity.state_shapes or (entity.shape and (entity.shape.walled or entity.shape.doorway)))
            if writer := self._writers.get(entity) or self._admit(entity, driven):
                writer.note(frame)
        if moves_walls:
            walls = room_walls(self._world)
            if walls != (self._run.walls[-1][1] if self._run.walls else []):
                self._run.walls.append((frame, walls))

    def _admit(self, entity: Entity, driven: Sequence[str]) -> "_TrackWriter | None":
        if not entity.present:
            return None
        specification = self._world.specification
        is_driven = entity.id in driven if driven else specification.subject in entity.classes
        if len(self._writers) >= MOST_OBJECTS and not (entity.id in driven or entity.id in self._involved):
            self.left_out.add(entity)
            return None
        track = Track(id=entity.id, type=entity.type, role="other", lanes=self._equipment.lanes(entity))
        if is_driven:
            track.role = "driven" if entity.id in driven[1:] else "subject"
            track.lidar = self._equipment.lidar(entity)
        self._run.tracks.append(track)
        self._writers[entity] = _TrackWriter(track, entity, specification, self._equipment)
        return self._writers[entity]


class _TrackWriter:
    def __init__(self, track: Track, entity: Entity, specification: Specification, equipment: Equipment) -> None:
        self._track, self._entity, self._specification, self._equipment = track, entity, specification, equipment
        self._look = SeriesWriter(track.look)
        self._values: dict[str, SeriesWriter] = {}
        self._looks: dict[object, int] = {}  # by all that decides one

    def note(self, frame: int) -> None:
        values = self._entity.values
        self._look.set(frame, self._look_index() if self._entity.present else None)
        if not self._values.keys() >= values.keys():
            for name in values:
                if name not in self._values:
                    self._values[name] = SeriesWriter(self._track.values.setdefault(name, Series()))
                    self._track.units[name] = self._unit_of(name)
        for name, writer in self._values.items():
            writer.set(frame, values.get(name))

    def _look_index(self) -> int:
        entity, values = self._entity, self._entity.values
        key = id(entity.shape), values.get("length"), values.get("width"), values.get("height"), "heading" in values
        if key not in self._looks:
            footprint, is_solid, is_directed = look_of(entity)
            radius, points = (footprint.radius, ()) if isinstance(footprint, Disc) else (0.0, footprint.points)
            self._looks[key] = len(self._track.looks)
            self._track.looks.append(Look(radius, points, is_solid, is_directed, self._equipment.heights(entity)))
        return self._looks[key]

    def _unit_of(self, name: str) -> str:
        declared = self._specification.unit_of(self._entity.type, name)
        if name not in self._specification.metamodel.attributes_of(self._entity.type):
            declared = declared or e.MOTION_ATTRIBUTES.get(name) or ""
        return e.BUILT_IN_ATTRIBUTES.get(name, declared) or ""
