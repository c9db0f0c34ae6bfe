"""The place that all of a project's tests and recordings share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from situate.base.diagnostic import Place
from situate.model.context import ContextLink
from situate.model.occupancy import OccupancyMap
from situate.model.roads import JunctionRole, RoadNetwork, UserRole
from situate.model.scene import SceneObject


@dataclass(frozen=True, kw_only=True)
class Site:
    """Its objects are also individuals of the specification's metamodel, which the base scene puts in their places."""

    map: OccupancyMap | None = None
    objects: tuple[SceneObject, ...] = ()  # with the values that the site states, and no others
    links: tuple[ContextLink, ...] = ()
    roads: RoadNetwork | None = None  # a site has a map or these, not both
    junction_roles: Mapping[str, JunctionRole] = field(default_factory=dict)  # by class, of those that play on them
    user_roles: Mapping[str, UserRole] = field(default_factory=dict)
    place: Place = field(default=Place(), compare=False)
