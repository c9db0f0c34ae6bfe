"""What a trace does not say of its objects, but the simulator's catalogue does: lidars, heights and lanes."""

from collections.abc import Mapping

from situate.model.lidar import Lidar
from situate.semantics.world import Entity
from situate.targets.catalogue import Catalogue


class Equipment:
    def __init__(self, catalogue: Catalogue | None, lidars: Mapping[str, Lidar]) -> None:
        """A recording has no catalogue. `lidars` are by robot, of those that are not plain."""
        self._catalogue, self._lidars = catalogue, lidars

    def lidar(self, robot: Entity) -> Lidar | None:
        if robot.id in self._lidars:
            return self._lidars[robot.id]
        rays, reach = self._number(robot, "rays"), self._number(robot, "range")
        return Lidar.spread(int(rays), reach) if rays and reach and 1 <= rays <= 10_000 else None

    def heights(self, entity: Entity) -> tuple[float, float | None]:
        if entity.shape and entity.shape.heights:
            return entity.shape.heights
        return 0.0, entity.values.get("height") or self._number(entity, "height")

    def lanes(self, entity: Entity) -> int:
        return int(self._number(entity, "lanes") or 0)

    def _number(self, entity: Entity, parameter: str) -> float | None:
        entry = self._catalogue.find(entity.type) if self._catalogue else None
        value = entry.parameters.get(parameter) if entry else None
        return value if isinstance(value, int | float) else None
