"""A run's story as the lines of a ROS log: what came, went and was said, the faults, and what was violated."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from situate.bags.file import message
from situate.model import trace
from situate.model.trace import microseconds
from situate.model.verdict import TraceResult
from situate.ros.standard import RosMessage, stamp

INFO, WARNING, ERROR = 20, 30, 40


class LogLine(NamedTuple):
    time: int  # microseconds
    level: int
    text: str

    def as_message(self) -> RosMessage:
        source = {"name": "situate", "file": "", "function": "", "line": 0}
        return message("rcl_interfaces/msg/Log", stamp=stamp(self.time), level=self.level, msg=self.text, **source)


def line_for(record: trace.Record, time: int) -> LogLine | None:
    """None for what other topics show better: values, and the world as it is at the start."""
    match record:
        case trace.Appeared() if time:
            return LogLine(time, INFO, f"{record.id} ({record.type}) appears")
        case trace.Disappeared():
            return LogLine(time, INFO, f"{record.id} disappears")
        case trace.LinkMade() if time:
            return LogLine(time, INFO, f"link: {record.source} {record.relation} {record.target}")
        case trace.LinkBroken():
            return LogLine(time, INFO, f"unlink: {record.source} {record.relation} {record.target}")
        case trace.Message() | trace.Sent() if record.lost:
            return LogLine(time, WARNING, f"{_described(record)} is lost")
        case trace.Message():
            return LogLine(time, INFO, _described(record))
        case trace.FaultBegan():
            whose = f" of {record.robot}" if record.robot else ""
            lasting = "from now on" if record.duration is None else f"for {record.duration:g} s"
            return LogLine(time, WARNING, f"fault: {record.fault} {record.name or record.channel}{whose}, {lasting}")
    return None


def verdict_lines(result: TraceResult) -> Iterator[LogLine]:
    """A failure stands at its trigger, where one starts to look."""
    for name, judgement in result.requirements.items():
        for failure in judgement.failures:
            yield LogLine(microseconds(failure.triggered), ERROR, f"{name} is violated: {failure.reason}")
    for broken in result.broken_assumptions:
        yield LogLine(microseconds(broken.t), WARNING, f"the assumption {broken.name} is broken")
    for reason in filter(None, (result.error, *result.departures)):
        yield LogLine(microseconds(result.duration), ERROR, reason)


def _described(record: trace.Message | trace.Sent) -> str:
    arguments = (f"{name} = {msgspec.json.encode(value).decode()}" for name, value in record.args.items())
    sender = f" from {record.sender}" if record.sender else ""
    receiver = f" to {record.receiver}" if record.receiver else ""
    return f"{record.name}({', '.join(arguments)}){sender}{receiver}"
