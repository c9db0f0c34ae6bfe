"""The tree of TF frames, which brings poses into one fixed frame."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from situate.model.diagnostic import InputError, suggest
from situate.recordings.poses import Pose, pose_in
from situate.recordings.topics import Arrival, Topics, stamp_of


class _Edge(NamedTuple):
    """The latest transform of a frame. A static one has no time."""

    parent: str
    pose: Pose
    t: int | None
    stamp: int


class Fix(NamedTuple):
    """A pose in the fixed frame."""

    pose: Pose
    oldest: int | None = None  # the time of the oldest moving transform that went into it
    stamp: int = 0  # of the moving transform nearest to the object, in nanoseconds


class Frames:
    """Reads the transforms once, in order of time, and only if a pose needs them."""

    def __init__(self, topics: Topics, world: str) -> None:
        self._topics, self._world = topics, world
        self._arrivals = topics.arrivals(topics.transforms)
        self._next: Arrival | None = None
        self._joined: dict[str, bool] = {}  # for each frame asked for: whether it ever led to the fixed one

    def locate(self, pose: Pose, frame: str, t: int) -> Fix:
        """Unknown, that is NaN, while no transforms join the frames."""
        if not frame or not self._world or frame == self._world:
            return Fix(pose)
        while (arrival := self._next or next(self._arrivals, None)) and arrival.t <= t:
            self._next = None
            self._edges.update([_edge(arrival.message, arrival.t)])
        self._next = arrival
        way = self._way(frame)
        return _along(*way, pose) if way else Fix(Pose((math.nan,) * 3, (math.nan,) * 4))

    def follow(self, frame: str) -> Iterator[tuple[Arrival, Fix]]:
        """The frame's own pose, whenever a transform between it and the fixed frame arrives."""
        if way := self._way(frame):
            yield Arrival(0, 0, self._topics.bag.start, None), _along(*way, Pose())
        for arrival in self._arrivals:
            child, edge = _edge(arrival.message, arrival.t)
            self._edges[child] = edge
            if (way := self._way(frame)) and any(link is edge for link in (*way[0], *way[1])):
                yield arrival, _along(*way, Pose())

    def check_joined(self) -> None:
        for frame in (frame for frame, joined in self._joined.items() if not joined):
            known = {*self._edges, *(edge.parent for edge in self._edges.values())}
            hint = next((suggest(name, known) for name in (frame, self._world) if name not in known), "")
            message = f"no transform joins the frames '{frame}' and '{self._world}'"
            raise InputError.at(self._topics.bag.name, message, hint)

    @cached_property
    def _edges(self) -> dict[str, _Edge]:
        """By child. Static transforms hold from the start, whenever they were logged."""
        bag = self._topics.bag
        return dict(_edge(transform, None) for _, transform in bag.transforms(bag.spellings("tf_static")))

    def _way(self, frame: str) -> tuple[list[_Edge], list[_Edge]] | None:
        """The edges up from the frame, and from the fixed one, to where they meet."""
        (up, top), (down, other) = self._rise(frame), self._rise(self._world)
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        self._joined[frame] = self._joined.get(frame, False) or top == other
        return (up, down) if top == other else None

    def _rise(self, frame: str) -> tuple[list[_Edge], str]:
        edges: list[_Edge] = []
        while frame in self._edges and len(edges) < len(self._edges):
            edges.append(self._edges[frame])
            frame = edges[-1].parent
        return edges, frame


def frame_of(*nodes: Any) -> str:
    """The first frame that a header of these names, or the empty text."""
    frames = (getattr(getattr(node, "header", None), "frame_id", "") for node in nodes)
    return str(next(filter(None, frames), "")).lstrip("/")


def _edge(transform: Any, t: int | None) -> tuple[str, _Edge]:
    edge = _Edge(frame_of(transform), pose_in(transform) or Pose(), t, stamp_of(transform))
    return transform.child_frame_id.lstrip("/"), edge


def _along(up: list[_Edge], down: list[_Edge], pose: Pose) -> Fix:
    for edge in up:
        pose = edge.pose * pose
    for edge in reversed(down):
        pose = edge.pose.inverse() * pose
    moving = [(edge.t, edge.stamp) for edge in (*up, *down) if edge.t is not None]
    return Fix(pose, min(moving)[0], moving[0][1]) if moving else Fix(pose)
