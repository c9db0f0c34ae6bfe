"""Turns a trace's records into the marks of a timeline: messages, faults, and what changes in the world."""

from collections.abc import Iterator

from situate.model.expression import Value
from situate.model.trace import (
    Appeared,
    Changed,
    Delivered,
    Disappeared,
    FaultBegan,
    LinkBroken,
    LinkMade,
    Message,
    Record,
    Sent,
    Unrecorded,
)
from situate.protocol.system import INVALID_INPUT, MISTIMED_INPUT, SUT_FAILURE, System
from situate.report.harness_notes import describe_note, is_harness_note
from situate.report.observed_sequence import describe_fault, describe_posted
from situate.report.replay.data import Mark
from situate.report.svg import cut
from situate.semantics.world import World

_LETTERS = 200


class Marker:
    def __init__(self, world: World, system: System | None) -> None:
        self._world = world
        signals = world.specification.signals
        self._actions = {name for name, signal in signals.items() if signal.kind == "action"}
        if system:
            self._actions |= {port.name for port in system.ports.values() if not port.is_input}
        self._states: dict[tuple[str, str], Value] = {}  # the last of each value that is no number
        self._delayed: set[str] = set()  # the names of the signals that a fault has hit

    def marks(self, records: list[Record], *, is_first: bool) -> list[Mark]:
        """Of one instant. What is there from the first is the scene, and no happening."""
        marks: list[Mark] = []
        for record in records:
            if isinstance(record, Changed | Appeared):
                changes = list(self._changes(record))
                if isinstance(record, Appeared):
                    changes = [_of_world(record.t, f"{record.id} appears ({record.type})", record.id)]
                if not is_first:
                    marks += changes
            elif isinstance(record, Message | Sent | Delivered):
                marks += self._posted(record)
            elif isinstance(record, FaultBegan):
                marks.append(self._fault(record))
            elif isinstance(record, Unrecorded):
                text = f"not recorded from now on: {', '.join(record.names)}" if record.names else "all is recorded"
                marks.append(Mark(t=record.t, kind="note", text=cut(text, _LETTERS), is_amiss=bool(record.names)))
            elif isinstance(record, Disappeared):
                marks.append(_of_world(record.t, f"{record.id} disappears", record.id))
            elif isinstance(record, LinkMade | LinkBroken) and not is_first:
                marks.append(_of_world(record.t, describe_relinking(record), record.source, record.target))
        return marks

    def _changes(self, record: Changed | Appeared) -> Iterator[Mark]:
        for name, value in record.values.items():
            if isinstance(value, bool | str) and self._states.get((record.id, name)) != value:
                self._states[record.id, name] = value
                yield _of_world(record.t, describe_new_state(record.id, name, value), record.id)

    def _fault(self, fault: FaultBegan) -> Mark:
        if fault.channel == "signal":
            self._delayed.add(fault.name)
        return Mark(
            t=fault.t,
            kind="fault",
            text=describe_fault(fault),
            end=None if fault.duration is None else fault.t + fault.duration,
            objects=(fault.robot,) if fault.robot else (),
        )

    def _posted(self, record: Message | Sent | Delivered) -> Iterator[Mark]:
        if is_harness_note(self._world.specification, record):
            yield _of_harness(record)
            return
        if isinstance(record, Delivered) and record.name not in self._delayed:
            return  # it arrives as it is sent
        named = [record.sender, record.receiver, *record.args.values()]
        yield Mark(
            t=record.t,
            kind="action" if record.name in self._actions else "message",
            text=describe_posted(record),
            name=record.name,
            sender=record.sender,
            receiver=record.receiver,
            objects=tuple(one for one in named if isinstance(one, str) and one in self._world.entities),
            is_amiss=not isinstance(record, Delivered) and record.lost,
        )


def describe_new_state(id: str, name: str, value: bool | str) -> str:
    words = str(value).lower() if isinstance(value, bool) else value
    return f"{id}.{name} becomes {words}"


def describe_relinking(record: LinkMade | LinkBroken) -> str:
    return f"{describe_link(record)} {'begins' if isinstance(record, LinkMade) else 'ends'}"


def describe_link(link: LinkMade | LinkBroken) -> str:
    return f"{link.source} {link.relation} {link.target}"


def _of_world(t: float, text: str, *objects: str) -> Mark:
    return Mark(t=t, kind="world", text=cut(text, _LETTERS), objects=objects)


def _of_harness(record: Message | Sent | Delivered) -> Mark:
    """What a net's harness writes down is no message of either side, but for the malformed line that it sends."""
    text = cut(describe_note(record), 2 * _LETTERS)
    if record.name == INVALID_INPUT:
        return Mark(
            t=record.t, kind="message", text=text, name=record.name, sender=record.sender, receiver=record.receiver
        )
    is_fault = record.name == MISTIMED_INPUT
    return Mark(
        t=record.t,
        kind="fault" if is_fault else "note",
        text=text,
        name=record.name,
        end=record.t if is_fault else None,
        is_amiss=record.name == SUT_FAILURE,
    )
