"""Makes the bag of a run from its trace, its verdicts and what its robots sensed."""

from collections import deque
from collections.abc import Iterator

import msgspec

from situate.bags import markers
from situate.bags.file import BagFile, TopicNames, message
from situate.bags.instants import Instant, Instants
from situate.bags.log import INFO, WARNING, LogLine, line_for, verdict_lines
from situate.bags.readings import Sensed
from situate.bags.robots import RobotTopics
from situate.bags.values import MOST_VALUES, Values
from situate.model.metamodel import ROOT
from situate.model.specification import Specification
from situate.model.trace import Message
from situate.model.verdict import TraceResult
from situate.recordings.saved_run import TEXT, TRACE_TOPIC
from situate.ros import standard
from situate.ros.standard import RosMessage
from situate.semantics.walls import Wall, room_walls

_LANES_WITHIN = 150.0
"""Metres around the objects at the start."""
_RECOMPUTED = "the scans were worked out from the trace after the run, and lack the sensors' faults"


def bag_of(specification: Specification, trace: bytes, result: TraceResult, sensed: Sensed) -> bytes:
    """The content of an MCAP file. The same run gives the same bytes."""
    return _Writer(specification, trace, result, sensed).write()


class _Writer:
    def __init__(self, specification: Specification, trace: bytes, result: TraceResult, sensed: Sensed) -> None:
        self._specification, self._result, self._sensed = specification, result, sensed
        self._file, self._names = BagFile(), TopicNames()
        self._instants = Instants(specification, trace)
        self._world = self._instants.world
        self._values = Values(specification, trace, self._names)
        self._robots: dict[str, RobotTopics] = {}
        self._due = deque(sorted((*self._notes(), *verdict_lines(result))))
        self._numbers: dict[str, int] = {}  # of the objects' markers
        self._drawn: dict[str, list[RosMessage]] = {}  # the markers of the objects that change
        self._walls: list[Wall] = []

    def write(self) -> bytes:
        end = 0
        for number, instant in enumerate(self._instants):
            end = instant.time
            self._file.write("/clock", end, standard.clock(end))
            if not number:
                self._start(end)
            lines = b"".join(instant.lines).decode()
            self._file.write(TRACE_TOPIC, end, message(TEXT, data=f"{number}\n{lines}"))
            self._draw(instant)
            for topic, content in self._messages(instant):
                self._file.write(topic, end, content)
        for line in self._due:
            self._file.write("/rosout", end, line.as_message())
        about = {"test": self._result.test or "", "sut": self._result.sut or "", "scans": self._sensed.scans}
        return self._file.finish(about)

    def _notes(self) -> Iterator[LogLine]:
        if self._sensed.scans == "recomputed":
            yield LogLine(0, INFO, _RECOMPUTED)
        if self._sensed.problem:
            yield LogLine(0, WARNING, self._sensed.problem)
        if self._values.left_out:
            yield LogLine(0, WARNING, f"{self._values.left_out} values beyond the first {MOST_VALUES} have no topic")

    def _start(self, time: int) -> None:
        """Writes what is said once."""
        site, objects = self._specification.site, self._world.instances(ROOT)
        subjects = self._world.instances(self._specification.subject or "")
        for number, id in enumerate(self._instants.header.driven or [entity.id for entity in subjects]):
            readings = [reading for reading in self._sensed.readings if reading.robot == id]
            self._robots[id] = RobotTopics(self._names(id) if number else "", readings)
        mounts = [transform for robot in self._robots.values() for transform in robot.fixed_transforms()]
        if mounts:
            self._file.write("/tf_static", time, message("tf2_msgs/msg/TFMessage", transforms=mounts), is_latched=True)
        if site and site.map:
            self._file.write("/map", time, standard.occupancy_grid(time, site.map, standard.Frames()), is_latched=True)

        fixed = [entity.id for entity in objects if entity.id not in self._values.changing]
        scenery = [marker for id in fixed for marker in self._markers(id)]
        if site and site.roads:
            places = [(one.values["x"], one.values["y"]) for one in objects if one.values.keys() >= {"x", "y"}]
            scenery += markers.lane_markers(site.roads, places, _LANES_WITHIN)
        if scenery:
            self._file.write("/situate/scenery", time, markers.marker_array(scenery), is_latched=True)

    def _draw(self, instant: Instant) -> None:
        changed = [id for id in instant.changed if id in self._values.changing]
        if changed:
            self._drawn.update({id: self._markers(id) for id in changed})
            everything = (marker for own in self._drawn.values() for marker in own)
            self._file.write("/situate/objects", instant.time, markers.marker_array(everything), is_latched=True)
        walls = room_walls(self._world)
        if walls != self._walls:
            self._walls = walls
            drawn = markers.marker_array(markers.wall_markers(walls))
            self._file.write("/situate/walls", instant.time, drawn, is_latched=True)

    def _markers(self, id: str) -> list[RosMessage]:
        number = self._numbers.setdefault(id, len(self._numbers))
        return markers.object_markers(self._world.entity(id), number, is_driven=id in self._robots)

    def _messages(self, instant: Instant) -> Iterator[tuple[str, RosMessage]]:
        for id, robot in self._robots.items():
            yield from robot.at(instant.time, self._world.entity(id).values)
        yield from self._values.at(self._world)
        while self._due and self._due[0].time <= instant.time:
            yield "/rosout", self._due.popleft().as_message()
        for record in instant.records:
            if isinstance(record, Message):
                signal = self._specification.signals.get(record.name)
                topic = f"/situate/{signal.kind if signal else 'message'}s/{self._names(record.name)}"
                yield topic, message(TEXT, data=msgspec.json.encode(record).decode())
            line = line_for(record, instant.time)
            if line:
                yield "/rosout", line.as_message()
