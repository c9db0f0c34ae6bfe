"""The tree of TF frames, which brings poses into one fixed frame.

Each robot may have a tree of its own, on /NAME/tf, with the same frame names as the others. A name therefore means the
frame of the nearest namespace that gives it a parent, and a frame that has no parent anywhere is common to all.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from situate.base.diagnostic import InputError, suggest
from situate.recordings.poses import UNKNOWN, Pose3D, Vector
from situate.recordings.topics import DISCOVERY, Arrival, Topics
from situate.recordings.transforms import Edge, Transform, Transforms, is_tf_topic, namespace_of

_ODOMETRY = re.compile(r"(.*[/_])?odom(_combined|_frame)?")
_SAME_PLACE = 0.05  # metres: nothing but the robot itself is so near its origin
_PUBLISHING = 200_000_000  # nanoseconds by which a localiser's correction may be logged after its pose


class TfFrame(NamedTuple):
    name: str
    namespace: str  # of whoever names it


class Fix(NamedTuple):
    """A pose in the fixed frame. Times are in nanoseconds."""

    pose: Pose3D
    smooth: Pose3D  # the same pose without the corrections of localisation, for measuring motion
    age: int | None = 0  # of the oldest moving transform that went into it; None if a frame has only static ones
    stamp: int = 0  # of the moving transform nearest to the object
    odometry: Pose3D | None = None  # the robot's own, where the pose is a localiser's and has the corrections built in

    @property
    def is_known(self) -> bool:
        return all(map(math.isfinite, self.pose.position))

    def move_from(self, before: "Fix") -> tuple[Vector, Vector]:
        """From where to where the object really went, in some frame that no correction shifts."""
        if before.odometry and self.odometry:
            return before.odometry.position, self.odometry.position
        return before.smooth.position, self.smooth.position


_Step = tuple[Edge, Transform]
_Route = tuple[list[_Step], list[_Step]]
"""The steps up from a frame, and from the fixed one, to where they meet."""

_NOWHERE = Fix(UNKNOWN, UNKNOWN)


class Frames:
    """As one entry of the mapping sees them. `transforms` reads them, which is done only if a pose needs them."""

    def __init__(
        self,
        topics: Topics,
        transforms: Callable[[], Transforms],
        world: TfFrame,
        namespace: str,
        odometry: str | None,
        heeds_silence: bool,
    ) -> None:
        self._topics = topics
        self._transforms = transforms
        self._world = world
        self._namespace = namespace
        self._odometry = odometry
        self._heeds_silence = heeds_silence
        self._joined: dict[str, bool] = {}  # for each frame asked for: whether it ever led to the fixed one
        self._edges: dict[TfFrame, Edge | None] = {}
        self._drives: dict[str, list[tuple[Edge, Edge]]] = {}  # by frame
        self._has_own_trees = any(is_tf_topic(topic) and namespace_of(topic) for topic in topics.bag.types)

    def locate(self, pose: Pose3D, frame: str, stamp: int, logged: int) -> Fix:
        """At the pose's own stamp. Unknown, that is NaN, while no transforms join the frames."""
        is_same_tree = self._namespace == self._world.namespace or not self._has_own_trees
        if not frame or not self._world.name or (frame == self._world.name and is_same_tree):
            return Fix(pose, pose)
        route = self._route(frame, lambda edge: self._at(edge, stamp, logged))
        if route is None:
            return _NOWHERE
        fix = self._along(route, pose, stamp, logged, is_measured=True)
        return fix._replace(age=fix.age or 0)

    def odometry_of(self, pose: Pose3D, frame: str, stamp: int, logged: int) -> Pose3D | None:
        """The robot's odometry at the stamp, if the pose is in a map and the transforms have the robot just there.

        A localiser may date its correction ahead, so the one that it published with the pose is tried too.
        """
        if frame not in self._drives:
            self._drives[frame] = self._drives_under(frame)
        for correction, drive in self._drives[frame]:
            transforms = self._transforms()
            odometry = self._at(drive, stamp, logged).pose
            corrections = [self._at(correction, stamp, logged)]
            corrections += [transforms.latest(correction, logged + wait) for wait in (0, _PUBLISHING)]
            for shift in corrections:
                if math.dist((shift.pose * odometry).position[:2], pose.position[:2]) <= _SAME_PLACE:
                    return odometry
        return None

    def _drives_under(self, frame: str) -> list[tuple[Edge, Edge]]:
        """Each edge from a map to an odometry's frame, with an edge below it along which a robot moves."""
        edges = []
        if frame.endswith("map") or self._odometry is not None:
            with suppress(InputError):  # a pose that needs no transforms is not refused for theirs
                found = [self._edge(TfFrame(child, self._namespace)) for child in self._transforms().edges]
                edges = [edge for edge in found if edge and not edge.reset]
        drives = []
        for correction in edges:
            if frame in correction.parents and self._is_odometry(correction):
                below = [edge for edge in edges if correction.child in edge.parents]
                drives += [(correction, edge) for edge in below if _can_move([edge], correction)]
        return drives

    def follow(self, frame: str) -> Iterator[Arrival]:
        """The frame's own pose, as a Fix, whenever it is news."""
        return self._topics.in_order("/tf", self._moments(frame))

    def check_joined(self) -> None:
        for frame, joined in self._joined.items():
            if not joined:
                message = f"no transform joins the frames '{frame}' and '{self._world.name}'"
                raise InputError.at(self._topics.bag.name, message, self._hint(frame))

    def _hint(self, frame: str) -> str:
        transforms = self._transforms()
        if not transforms.topics:
            return "the bag has no /tf or /tf_static; without them, all poses must be in one frame"
        known = set(transforms.edges)
        for edges in transforms.edges.values():
            for edge in edges.values():
                known.update(edge.parents)
        for name in frame, self._world.name:
            if name not in known:
                return suggest(name, known)
        if self._has_own_trees:
            return (
                f'say whose transforms count, as in namespace = "/robot1"; the bag has {", ".join(transforms.topics)}'
            )
        return ""

    def _moments(self, frame: str) -> Iterator[tuple[int, int | None, Fix]]:
        """Log time, stamp and pose.

        If the moving edge nearest to the frame is regular, each of its transforms is a measurement, and the others are
        looked up at its stamp. Otherwise every transform on the way gives a pose, from the latest of each.
        """
        transforms = self._transforms()
        edges = self._ancestry(frame)
        heard = {edge: edge.static[0] for edge in edges if edge.static}  # the latest transform of each
        route = self._route(frame, heard.get)
        start = self._topics.first_logged
        stamp = self._topics.first_stamp
        if route and not any(edge.first for edge, _ in (*route[0], *route[1])):
            yield start, stamp, self._along(route, Pose3D(), 0, start)
        has_appeared = False
        for edge, transform, is_static in transforms.history(edges):
            is_overtaken = not is_static and edge in heard and 0 < transform.stamp < heard[edge].stamp
            if is_overtaken and not edge.reset and not self._topics.is_by_header:
                continue
            heard[edge] = transform
            logged = transform.logged
            stamp = stamp if is_static else transform.stamp  # a static transform's own stamp means nothing
            route = self._route(frame, lambda one: heard.get(one, one.first))
            on_route = [one for one, _ in (*route[0], *route[1])] if route else []
            if route is None or edge not in on_route:
                continue
            nearest = next((one for one in on_route if one.count > 1), None)
            if nearest is None or nearest.period == math.inf:
                if all(one in heard for one in on_route):
                    yield logged, stamp, self._along(route, Pose3D(), 0, logged)
            elif edge is nearest:
                fix = self._measured(frame, edge, transform)
                # The recorder does not find all publishers of transforms at once.
                has_appeared = has_appeared or fix.is_known or logged > start + DISCOVERY * 1e9
                if has_appeared:
                    yield logged, stamp, fix

    def _measured(self, frame: str, nearest: Edge, transform: Transform) -> Fix:
        stamp, logged = transform.stamp, transform.logged
        self._at(nearest, stamp, logged)  # complains if its stamps jump back
        route = self._route(frame, lambda edge: transform if edge is nearest else self._at(edge, stamp, logged))
        return self._along(route, Pose3D(), stamp, logged)._replace(stamp=stamp) if route else _NOWHERE

    def _at(self, edge: Edge, stamp: int, logged: int) -> Transform:
        return self._transforms().at(edge, stamp, logged, self._is_odometry(edge), self._heeds_silence)

    def _is_odometry(self, edge: Edge) -> bool:
        """A localiser corrects the place of the odometry's frame, in which the robot moves smoothly (REP 105)."""
        if self._odometry is not None:
            return edge.child == self._odometry or edge.child.endswith(f"/{self._odometry}")
        return _ODOMETRY.fullmatch(edge.child) is not None

    def _along(self, route: _Route, pose: Pose3D, stamp: int, logged: int, is_measured: bool = False) -> Fix:
        """Carries a pose along the route. `smooth` is where it is just before a localiser's correction."""
        up, down = route
        steps = [(edge, transform.pose) for edge, transform in up]
        steps += [(edge, transform.pose.inverse()) for edge, transform in reversed(down)]
        smooth: Pose3D | None = None
        passed: list[Edge] = []
        for edge, step in steps:
            if smooth is None and self._is_odometry(edge) and (is_measured or _can_move(passed, edge)):
                smooth = pose
            pose = step * pose
            passed.append(edge)
        moving = [transform for edge, transform in (*up, *down) if edge.first]
        if not moving:
            return Fix(pose, smooth or pose, None)
        ages = (stamp - one.stamp if stamp and one.stamp else logged - one.logged for one in moving)
        return Fix(pose, smooth or pose, max(0, *ages), moving[0].stamp)

    def _route(self, frame: str, transform_of: Callable[[Edge], Transform | None]) -> _Route | None:
        """None unless both frames lead up to the same place. The steps above their common ancestor cancel out."""
        up, top = self._rise(TfFrame(frame, self._namespace), transform_of)
        down, other = self._rise(self._world, transform_of)
        while up and down and up[-1][0] is down[-1][0]:
            del up[-1], down[-1]
        self._joined[frame] = self._joined.get(frame, False) or top == other
        return (up, down) if top == other else None

    def _rise(self, frame: TfFrame, transform_of: Callable[[Edge], Transform | None]) -> tuple[list[_Step], Edge | str]:
        """The steps up, and where they end: at a root's name, or at an edge that has not been heard of yet."""
        steps: list[_Step] = []
        while edge := self._edge(frame):
            transform = transform_of(edge)
            if transform is None or any(edge is earlier for earlier, _ in steps):
                return steps, edge
            steps.append((edge, transform))
            frame = _parent(frame, edge, transform.parent)
        return steps, frame.name

    def _ancestry(self, name: str) -> list[Edge]:
        """Every edge that may ever lie above the frame or the fixed one."""
        found: dict[Edge, None] = {}
        waiting = [TfFrame(name, self._namespace), self._world]
        while waiting:
            frame = waiting.pop()
            if (edge := self._edge(frame)) and edge not in found:
                found[edge] = None
                waiting += [_parent(frame, edge, parent) for parent in edge.parents]
        return list(found)

    def _edge(self, frame: TfFrame) -> Edge | None:
        if frame not in self._edges:
            self._edges[frame] = self._choose(frame)
        return self._edges[frame]

    def _choose(self, frame: TfFrame) -> Edge | None:
        """Among the namespaces that give the frame a parent, the nearest."""
        edges = self._transforms().edges.get(frame.name, {})
        own = [namespace for namespace in edges if frame.namespace.startswith(namespace)]
        own = own or [namespace for namespace in edges if frame.name.startswith(namespace)]
        if own:
            return edges[max(own, key=len)]
        # The only robot's tree serves a topic outside it, but never one that may be another robot's.
        if len(edges) == 1 and (not frame.namespace or frame is self._world):
            return next(iter(edges.values()))
        return None


def _parent(frame: TfFrame, edge: Edge, name: str) -> TfFrame:
    return TfFrame(name, frame.namespace if frame.namespace.startswith(edge.namespace) else edge.namespace)


def _can_move(below: list[Edge], correction: Edge) -> bool:
    """Whether there is odometry below the edge. Where that is a mere stand-in, the edge itself holds the motion."""
    if any(edge.changes for edge in below):
        return True
    return any(edge.first for edge in below) and 2 * correction.changes < max(correction.count, 1)
