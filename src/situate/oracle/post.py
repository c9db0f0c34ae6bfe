"""Turns an instant's records of messages and actions into what the monitors match.

A record may tell of a sending, of an arrival or of both, and a message with no receiver goes to every driven robot. The
monitors get one message for each robot and moment, with the arguments that `viewpoint.py` makes requirements ask for.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from situate.model.scenario import Requirement
from situate.model.trace import Delivered, Message, Sent
from situate.oracle.missing import MissingData
from situate.oracle.replay import Replay
from situate.oracle.viewpoint import ARRIVAL, MOMENT, ROBOT, SENDING, owned_signals, timed_signals

Posted = Message | Sent | Delivered


class Post:
    def __init__(self, replay: Replay, missing: MissingData, requirements: Sequence[Requirement]) -> None:
        self._replay, self._missing = replay, missing
        specification = replay.specification
        self._driven = replay.header.driven
        self._is_shared = len(self._driven) > 1
        timed: set[str] = set()
        self._owned = set(specification.signals if self._is_shared else ())  # of these it matters whose they are
        for requirement in requirements:
            timed |= timed_signals(specification, requirement, is_shared=self._is_shared)
            self._owned |= owned_signals(requirement)
        self.timed = frozenset(timed)
        self.is_needed = bool(self.timed or self._owned)
        """If not, the monitors can take each Message as it is."""

    def sorted(self, records: Sequence[Posted], time: int) -> Iterator[Message]:
        for record in records:
            is_action = self._replay.specification.signals[record.name].kind == "action"
            usual = SENDING if is_action else ARRIVAL
            for moment in self._moments(record, is_action):
                if moment == usual or record.name in self.timed:
                    yield from self._copies(record, moment, time, is_outgoing=is_action and moment == SENDING)

    def _moments(self, record: Posted, is_action: bool) -> tuple[str, ...]:
        if isinstance(record, Sent):
            return () if is_action else (SENDING,)  # an action's sending is its Message
        if isinstance(record, Delivered):
            return (ARRIVAL,) if is_action and self._is_delivered(record) else ()
        if not is_action:
            return (SENDING, ARRIVAL) if record.sent is None else (ARRIVAL,)
        return (SENDING, ARRIVAL) if self._arrives_at_once(record) else (SENDING,)

    def _is_delivered(self, record: Delivered) -> bool:
        if not self._replay.header.deliveries:
            text = 'a "delivered" record is ignored, since actions count as arriving when they are sent'
            self._replay.warn("delivered", text, 'put "deliveries": true into the header')
            return False
        return record.receiver in self._driven

    def _arrives_at_once(self, action: Message) -> bool:
        replay = self._replay
        if self._is_shared or replay.specification.drives_several:
            robots = self._driven or (self._sole_robot(),)
            return action.receiver in robots and not (action.lost or replay.header.deliveries)
        # With one robot, lifelines are labels: a step whose receiver is SUT may mean the robot's own action.
        addressee = replay.world.entities.get(action.receiver or "")
        subject = replay.specification.subject
        return not (addressee and subject in addressee.classes and action.sender == self._first_robot())

    def _first_robot(self) -> str | None:
        subjects = self._replay.world.instances(self._replay.specification.subject or "")
        return next(iter(self._driven or [entity.id for entity in subjects]), None)

    def _copies(self, record: Posted, moment: str, time: int, *, is_outgoing: bool) -> Iterator[Message]:
        args: dict[str, Any] = {**record.args, MOMENT: moment}
        if record.name not in self._owned:
            yield Message(record.t, record.name, args, record.sender, record.receiver)
            return
        for robot in self._owners(record.sender if is_outgoing else record.receiver, is_outgoing):
            if robot is None:
                self._missing.check_unowned(record.name, "from" if is_outgoing else "to", time)
            ends = (robot, record.receiver) if is_outgoing else (record.sender, robot)
            yield Message(record.t, record.name, args if robot is None else {**args, ROBOT: robot}, *ends)

    def _owners(self, named: str | None, is_outgoing: bool) -> Sequence[str | None]:
        """None stands for a robot that the record does not tell."""
        entity = self._replay.world.entities.get(named or "")
        if named in self._driven or (entity and entity.type):
            return [named]
        if not self._is_shared:
            return [self._sole_robot()]
        return self._driven if named is None and not is_outgoing else [None]

    def _sole_robot(self) -> str | None:
        if self._driven:
            return self._driven[0]
        subjects = self._replay.world.instances(self._replay.specification.subject or "")
        return next(iter(subjects)).id if len(subjects) == 1 else None
