"""The goals for tolerated faults: each during each requirement, and each at its worst.

A fault is at work from its start to its end or, for a message or an action, from the first one that it hits. It
overlaps a requirement that is triggered in that time, or that has a demand open when that time begins. The oracle tells
only of activations. So for the second case the trace is judged again up to that moment, with a mark put at its end.
That costs up to two more passes over a part of the trace for each fault. Times are in microseconds.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec.structs import replace as changed

from situate.coverage.goal import Goal
from situate.coverage.triggers import implication, window_of
from situate.model import expression as e
from situate.model.event import Fault
from situate.model.metamodel import Signal
from situate.model.scenario import Property, Requirement
from situate.model.specification import Specification
from situate.model.trace import Delivered, End, FaultBegan, Header, Message, Record, Sent, microseconds
from situate.model.verdict import Judgement
from situate.model.wording import describe_effect
from situate.oracle.judge import count_demands
from situate.semantics.horizons import is_bounded

MAX_REMEMBERED = 200_000
MAX_PASSES = 8
"""Past so many records, or so many faults, only the activations within a fault count."""

_MARK = "(fault)"
_AT_STAKE = "(at stake)"


@dataclass(frozen=True, kw_only=True)
class FaultGoal(Goal):
    fault: Fault
    requirement: str | None = None  # without one, the fault is to be at the harsh end of its ranges


def fault_goals(specification: Specification) -> Iterator[Goal]:
    for fault in specification.tolerated:
        text = describe_effect(fault)
        for name in specification.requirements:
            yield FaultGoal(f"{text} during {name}", "robustness", "faults", fault=fault, requirement=name)
        if fault.highest:
            yield FaultGoal(f"{text} at its worst", "robustness", "faults", fault=fault)


def at_its_worst(fault: Fault) -> Fault:
    """The longest, latest, noisiest and most frequent that its ranges allow."""
    return changed(fault, highest=(), **dict(fault.highest))


@dataclass
class _Spell:
    """One fault of a trace."""

    began: FaultBegan
    end: float
    start: int | None = None  # of its work; None until it hits
    records_before: int = 0


class FaultObserver:
    """The names of the fault goals that one trace ticks. It has to see the records on their way to the oracle."""

    def __init__(self, specification: Specification, goals: Sequence[FaultGoal], header: Header | None) -> None:
        self._specification = specification
        self._goals = goals
        self._until = math.inf if header is None or header.until is None else microseconds(header.until)
        self._has_several_robots = header is not None and len(header.driven) > 1
        self._is_rehearsal = header is not None and header.simulator == "rehearsal"
        self._records: list[Record] = []
        self._spells: list[_Spell] = []
        self._waiting: list[_Spell] = []  # for a message to hit
        self._activations: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def watching(self, records: Iterable[Record]) -> Iterable[Record]:
        return self._passed_on(records) if self._goals else records

    def _passed_on(self, records: Iterable[Record]) -> Iterator[Record]:
        for index, record in enumerate(records):
            if isinstance(record, FaultBegan):
                self._begin(record, index)
            elif self._waiting and isinstance(record, Message | Sent | Delivered):
                self._note_hits(record, index)
            if index < MAX_REMEMBERED:
                self._records.append(record)
            yield record

    def _begin(self, began: FaultBegan, index: int) -> None:
        start = microseconds(began.t)
        if start > self._until or not any(_is_as_bad(began, goal.fault) for goal in self._goals):
            return
        spell = _Spell(began, math.inf if began.duration is None else start + microseconds(began.duration))
        self._spells.append(spell)
        if began.channel == "signal":
            self._waiting.append(spell)
        else:
            spell.start, spell.records_before = start, index

    def _note_hits(self, record: Message | Sent | Delivered, index: int) -> None:
        time = microseconds(record.t)
        for spell in self._waiting:
            # What a fault has put off or doubled shows in the trace after the fault has hit it.
            is_in_time = time < spell.end + microseconds(spell.began.by or 0.0)
            if is_in_time and time <= self._until and self._is_hit(record, spell.began):
                spell.start, spell.records_before = time, index
        self._waiting = [spell for spell in self._waiting if spell.start is None]

    def _is_hit(self, record: Message | Sent | Delivered, began: FaultBegan) -> bool:
        if record.name != began.name or began.robot not in (None, record.sender, record.receiver):
            return False
        is_sending = isinstance(record, Sent) or (isinstance(record, Message) and record.sent is None)
        if self._is_rehearsal and is_sending:  # what chance does in a rehearsal says nothing of a run
            return began.duration is None or record.t < began.t + began.duration
        if began.fault == "drop":
            return not isinstance(record, Delivered) and record.lost
        if began.share >= 1:
            return is_sending and (began.duration is None or record.t < began.t + began.duration)
        return self._shows_effect(record, began)

    def _shows_effect(self, record: Message | Sent | Delivered, began: FaultBegan) -> bool:
        """For a fault that hits by chance: whether the record is a late arrival, or a second one."""
        if isinstance(record, Sent):
            return False
        earlier = [
            one
            for one in self._records
            if isinstance(one, Message | Delivered)
            and (one.name, one.sender, one.receiver) == (record.name, record.sender, record.receiver)
        ]
        if isinstance(record, Message):
            if record.sent is None or record.sent < began.t:
                return False
            if began.fault == "delay":
                return record.t - record.sent >= (began.by or 0.0) - 1e-6
            return any(isinstance(one, Message) and record.sent in (one.t, one.sent) for one in earlier)
        sendings = [one for one in earlier if isinstance(one, Message) and not one.lost]
        arrivals = len(earlier) - len(sendings)
        if record.receiver is None:  # the world gets an action at once, and with no record, unless a fault hits it
            return True
        if began.fault == "repeat":
            return arrivals >= len(sendings)
        return arrivals < len(sendings) and record.t - sendings[arrivals].t >= (began.by or 0.0) - 1e-6

    def triggered(self, requirement: str, completed: int) -> bool:
        """Returns whether the requirement's further activations are of interest."""
        if self._goals:
            self._activations[requirement].append(completed)
        return bool(self._goals)

    def ticked(self) -> set[str]:
        ticked: set[str] = set()
        at_work = [spell for spell in self._spells if spell.start is not None]
        for number, spell in enumerate(at_work):
            goals = [goal for goal in self._goals if goal.name not in ticked and _is_as_bad(spell.began, goal.fault)]
            asked = {goal.requirement for goal in goals if goal.requirement}
            overlapped = self._overlapped(spell, asked, may_judge=number < MAX_PASSES)
            for goal in goals:
                is_worst = goal.requirement is None and _is_as_bad(spell.began, at_its_worst(goal.fault))
                if is_worst or goal.requirement in overlapped:
                    ticked.add(goal.name)
        return ticked

    def _overlapped(self, spell: _Spell, names: set[str], *, may_judge: bool) -> set[str]:
        assert spell.start is not None
        if spell.began.robot is not None and self._has_several_robots:
            return set()  # the oracle does not say whose demands it tells of
        end = spell.end
        if spell.began.fault == "delay" and spell.began.channel == "signal":  # it works on until the message is there
            end += microseconds(spell.began.by or 0.0)
        overlapped = {name for name in names if any(spell.start <= time < end for time in self._activations[name])}
        earlier = [name for name in names - overlapped if any(time < spell.start for time in self._activations[name])]
        if earlier and may_judge and spell.records_before <= MAX_REMEMBERED:
            overlapped.update(self._open_at(spell.start, self._records[: spell.records_before], sorted(earlier)))
        return overlapped

    def _open_at(self, time: int, records: list[Record], names: list[str]) -> Iterator[str]:
        """Those of the requirements that have a demand open, or are at stake, at the end of these records."""
        requirements = [self._specification.requirements[name] for name in names]
        marked = [*records, Message(time / 1e6, _MARK)]
        if scenarios := [one for one in requirements if not isinstance(one, Property)]:
            yield from (name for name, judgement in self._judged(scenarios, marked).items() if judgement.open)
        properties = [one for one in requirements if isinstance(one, Property)]
        if not properties:
            return
        # Unless the trace ends, an `always` is open whatever it has demanded. The end fails a demand with no deadline.
        waiting = [one for one in properties if window_of(one) is not None]
        judged = self._judged([*waiting, *map(_failing_where_at_stake, properties)], [*marked, End(time / 1e6)])
        for one in properties:
            own = judged.get(one.name)
            is_open = own is not None and (own.open or (own.failed and not is_bounded(one)))
            if is_open or judged[one.name + _AT_STAKE].failed:
                yield one.name

    def _judged(self, requirements: Sequence[Requirement], records: list[Record]) -> dict[str, Judgement]:
        signals = {**self._specification.signals, _MARK: Signal(name=_MARK, kind="message")}
        return count_demands(replace(self._specification, signals=signals), requirements, records)


def _failing_where_at_stake(requirement: Property) -> Property:
    """It fails at the mark if the antecedent holds there, or for a property with none, if its scope has a binding."""
    antecedent, _ = implication(requirement) or (e.TRUE, e.TRUE)
    formula = e.Temporal("always", (e.Not(e.And((e.Occurs(_MARK), antecedent))),))
    return replace(requirement, name=requirement.name + _AT_STAKE, formula=formula)


def _is_as_bad(began: FaultBegan, fault: Fault) -> bool:
    """Whether the trace's fault is this one, at the mild end of its ranges or worse."""
    if (began.fault, began.channel, began.name) != (type(fault).__name__.lower(), fault.channel, fault.name):
        return False
    lasting = math.inf if began.duration is None else began.duration
    sizes = [(lasting, math.inf if fault.duration is None else fault.duration), (began.share, fault.share)]
    if began.by is not None:
        sizes.append((began.by, getattr(fault, "by", 0.0)))
    return all(size > 0 and size >= least * (1 - 1e-9) for size, least in sizes)
