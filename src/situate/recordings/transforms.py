"""The TF transforms of a bag, looked up by time as tf2 does it.

An edge leads from a frame to its parent. At a stamp between two of its transforms it is interpolated, whenever those
were logged. It is unknown where tf2 would have no answer for long: before its first transform, and where it has been
regular and is silent. A static edge holds for all times, until it is published anew with another value. The transforms
are kept in the bag's temporary database, so a lookup costs a search in an index, and memory follows the frames alone.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import merge
from typing import Any, NamedTuple

from situate.base.diagnostic import InputError, Place
from situate.recordings.bag import Bag
from situate.recordings.fields import frame_of, is_array, stamp_of
from situate.recordings.poses import UNKNOWN, Pose3D, pose_in
from situate.recordings.rhythm import FEWEST, Rhythm

_CACHE = 10 * 10**9  # nanoseconds that tf2 keeps, and so the widest gap over which it interpolates
_EARLY = 100_000_000  # nanoseconds by which a stamp may precede an edge's first, if two periods are less
_LATE = 10**9  # nanoseconds by which a stamp may lie behind its edge's latest, before that hints at a reset
_LATE_IN_A_ROW = 5
_POSE = "x, y, z, qx, qy, qz, qw"
_COLUMNS = f"stamp, logged, patience, parent, {_POSE}"


class Transform(NamedTuple):
    """Times are in nanoseconds."""

    stamp: int
    logged: int
    patience: float  # the longest gap after it that is no silence
    parent: str
    pose: Pose3D


@dataclass(eq=False)
class Edge:
    """`namespace` is that of its topic: `robot1/` for /robot1/tf, and the empty text for /tf."""

    number: int
    namespace: str
    child: str
    static: list[Transform] = field(default_factory=list)  # one for each change
    parents: set[str] = field(default_factory=set)
    first: Transform | None = None  # of the moving ones, by stamp
    newest: Transform | None = None
    count: int = 0
    changes: int = 0
    period: float = math.inf  # as last known; infinite if it never was regular
    patience: float = math.inf
    reset: Place | None = None  # where its stamps jump back
    rhythm: Rhythm = field(default_factory=lambda: Rhythm(may_stream=True))
    late: int = 0  # of the last transforms, how many lay far behind the newest
    between: tuple[Transform, Transform] | None = None  # of the last lookup

    def learn_rhythm(self) -> None:
        if self.rhythm.limit < math.inf:
            self.period, self.patience = self.rhythm.period * 1e9, self.rhythm.limit * 1e9


def namespace_of(topic: str) -> str:
    return topic.lstrip("/")[: topic.lstrip("/").rfind("/") + 1]


def is_tf_topic(topic: str) -> bool:
    return topic.rpartition("/")[2] in ("tf", "tf_static")


class Transforms:
    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self.topics = [topic for topic in sorted(bag.types) if is_tf_topic(topic) and bag.counts[topic]]
        self.edges: dict[str, dict[str, Edge]] = {}  # by child and namespace
        self._numbered: list[Edge] = []
        self._run = bag.database.execute
        self._run(f"CREATE TABLE IF NOT EXISTS transforms (edge, {_COLUMNS})")
        self._run(f"CREATE UNIQUE INDEX IF NOT EXISTS by_stamp ON transforms (edge, stamp, parent, {_POSE})")
        for topic in self.topics:
            if namespace_of(topic) and not bag.types[topic].lower().endswith("tfmessage"):
                continue  # someone else's topic that happens to have this name
            for logged, stamped in self._parts(topic):
                self._add(topic, logged, stamped)
        for edge in self._numbered:
            if edge.changes and edge.count <= FEWEST:  # its publisher may have died at once
                edge.learn_rhythm()
        self._run("CREATE INDEX by_log ON transforms (edge, logged)")

    def latest(self, edge: Edge, logged: int) -> Transform:
        """What was last heard of the edge by then. Static transforms hold from the start, whenever they came."""
        moving = edge.first and self._one(edge, "logged <= ? ORDER BY logged DESC, rowid DESC", logged)
        if moving:
            return moving
        if edge.static:
            return edge.static[max(0, bisect_right(edge.static, logged, key=lambda one: one.logged) - 1)]
        assert edge.first is not None
        return edge.first._replace(pose=UNKNOWN)

    def at(self, edge: Edge, stamp: int, logged: int, is_correction: bool, heeds_silence: bool) -> Transform:
        """The edge for a message of this stamp and log time. The result has the times of the transform before it."""
        first = edge.first
        if not stamp or first is None or not first.stamp or (edge.static and stamp < first.stamp):
            return self.latest(edge, logged)  # as in tf2, the stamp 0 asks for the latest
        if edge.reset:
            hint = "record each run in a bag of its own, with a clock that is not set meanwhile"
            raise InputError.at(edge.reset, f"the stamps of the frame '{edge.child}' jump back in time", hint)
        if stamp < first.stamp:
            early = max(_EARLY, 2 * edge.period) if edge.period < math.inf else _EARLY
            # A localiser dates its correction ahead, so that others can use it until the next.
            is_in_force = first.stamp - stamp <= early or (is_correction and first.logged <= logged + early)
            return first if is_in_force else first._replace(pose=UNKNOWN)
        before, after = self._around(edge, stamp)
        if stamp == before.stamp:
            return before
        patience = before.patience if before.patience < math.inf else edge.patience
        if is_correction and after:
            patience = max(patience, _CACHE)  # it changes slowly
        gap = (after.stamp if after else stamp) - before.stamp
        if heeds_silence and gap > patience and not self._is_stall(before, after, patience):
            return before._replace(pose=UNKNOWN)
        if after is None or after.parent != before.parent or gap > _CACHE:
            return before
        return before._replace(pose=before.pose.toward(after.pose, (stamp - before.stamp) / gap))

    def history(self, edges: Iterable[Edge]) -> Iterator[tuple[Edge, Transform, bool]]:
        """In the order of the log, the edges' moving transforms and the changes of static ones, which are marked."""
        edges = list(edges)
        changes = []
        for edge in edges:  # the first static transform holds from the start, and so is no change
            changes += [(edge, transform, True) for transform in edge.static[1:]]
        changes.sort(key=lambda change: change[1].logged)
        numbers = ", ".join(str(edge.number) for edge in edges)
        rows = self._run(f"SELECT edge, {_COLUMNS} FROM transforms WHERE edge IN ({numbers}) ORDER BY logged, rowid")
        moving = ((self._numbered[row[0]], _transform(row[1:]), False) for row in rows)
        return merge(changes, moving, key=lambda found: found[1].logged)

    def _around(self, edge: Edge, stamp: int) -> tuple[Transform, Transform | None]:
        """The transforms on both sides of the stamp. Lookups come in order, so the last pair often serves again."""
        if edge.between and edge.between[0].stamp <= stamp < edge.between[1].stamp:
            return edge.between
        before = self._one(edge, "stamp <= ? ORDER BY stamp DESC, logged DESC", stamp)
        after = self._one(edge, "stamp > ? ORDER BY stamp, logged DESC", stamp)
        assert before is not None
        edge.between = (before, after) if after else None
        return before, after

    def _is_stall(self, before: Transform, after: Transform | None, patience: float) -> bool:
        if after is None:
            return False
        stalled = sum(stop - start for start, stop in self._bag.stalls if before.logged <= start < stop <= after.logged)
        return stalled > 0 and after.logged - before.logged - stalled <= patience

    def _one(self, edge: Edge, condition: str, time: int) -> Transform | None:
        query = f"SELECT {_COLUMNS} FROM transforms WHERE edge = ? AND {condition} LIMIT 1"
        row = self._run(query, (edge.number, time)).fetchone()
        return None if row is None else _transform(row)

    def _parts(self, topic: str) -> Iterator[tuple[int, Any]]:
        for logged, message in self._bag.messages(topic):
            found: Any = getattr(message, "transforms", None)
            if not is_array(found) or not all(isinstance(getattr(one, "child_frame_id", 0), str) for one in found):
                raise InputError.at(self._bag.place(topic, logged), "the message holds no transforms")
            for stamped in found:
                yield logged, stamped

    def _add(self, topic: str, logged: int, stamped: Any) -> None:
        child = stamped.child_frame_id.lstrip("/")
        namespace = namespace_of(topic)
        new = Transform(stamp_of(stamped), logged, math.inf, frame_of(stamped), pose_in(stamped) or UNKNOWN)
        if child in ("", new.parent) or not all(map(math.isfinite, (*new.pose.position, *new.pose.rotation))):
            return  # as tf2 ignores it
        if namespace not in self.edges.setdefault(child, {}):
            self._numbered.append(Edge(len(self._numbered), namespace, child))
            self.edges[child][namespace] = self._numbered[-1]
        edge = self.edges[child][namespace]
        edge.parents.add(new.parent)
        if not topic.endswith("_static"):
            self._add_moving(topic, edge, new)
        elif not edge.static or (edge.static[-1].parent, edge.static[-1].pose) != (new.parent, new.pose):
            edge.static.append(new)

    def _add_moving(self, topic: str, edge: Edge, new: Transform) -> None:
        edge.rhythm.beat(new.stamp / 1e9)
        if edge.count >= FEWEST:
            edge.learn_rhythm()
        # With no stamp, a transform that equals an earlier one is news all the same.
        stamp = new.stamp or None
        row = edge.number, stamp, new.logged, edge.patience, new.parent, *new.pose.position, *new.pose.rotation
        if not self._run(f"INSERT OR IGNORE INTO transforms VALUES ({', '.join('?' * len(row))})", row).rowcount:
            return  # the same transform once more
        newest = edge.newest or new
        edge.count += 1
        if new.pose != newest.pose:
            edge.changes += 1
        edge.late = edge.late + 1 if new.stamp < newest.stamp - _LATE else 0
        if edge.late >= _LATE_IN_A_ROW and not edge.reset:
            edge.reset = self._bag.place(topic, new.logged)
        if new.stamp >= newest.stamp:
            edge.newest = new
        if edge.first is None or (new.stamp and (new.stamp < edge.first.stamp or not edge.first.stamp)):
            edge.first = new


def _transform(row: tuple[Any, ...]) -> Transform:
    stamp, logged, patience, parent = row[:4]
    return Transform(stamp or 0, logged, patience, parent, Pose3D(row[4:7], row[7:]))
