"""Judges a trace against every requirement, in one pass over its records."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from situate.model.scenario import Scenario
from situate.model.specification import Specification
from situate.model.trace import Changed, End, Header, Message, Record, RecordError
from situate.model.verdict import TraceResult
from situate.model.wording import describe_time
from situate.oracle.changes import Changes
from situate.oracle.missing import MissingData
from situate.oracle.observer import Handler, Monitor, Observer
from situate.oracle.property import PropertyMonitor
from situate.oracle.replay import NEVER, Refused, Replay
from situate.oracle.responses import fastest
from situate.oracle.scenario import ScenarioMonitor, unfold
from situate.oracle.steps import RECEIVER, SENDER
from situate.oracle.tally import OnFailure, Tally
from situate.oracle.witnesses import Witnesses


def judge(
    specification: Specification,
    records: Iterable[Record],
    *,
    observers: Sequence[Observer] = (),
    on_failure: OnFailure | None = None,
) -> TraceResult:
    """The verdicts for one trace. Raises RecordError for a bad record.

    `on_failure` gets the requirement's name and the failure as soon as that is certain. Data that goes missing later
    may still turn it into an open activation.
    """
    return _Pass(specification, observers, on_failure).run(records)


class _Pass:
    def __init__(
        self, specification: Specification, observers: Sequence[Observer], on_failure: OnFailure | None
    ) -> None:
        self._replay = replay = Replay(specification)
        self._observers = observers
        self._tallies = {name: Tally(one, on_failure) for name, one in specification.requirements.items()}
        self._missing = MissingData(replay, self._tallies)
        self._judges = [_monitor(replay, tally, observers) for tally in self._tallies.values()]
        self._witnesses = [Witnesses(replay, tally) for tally in self._tallies.values()]
        self._monitors: dict[Monitor, dict[str, Handler]] = {}
        self._handlers: dict[str, list[Handler]] = {}
        self._rounds = 0
        self._enlist()
        self._expected = {name: replay.expected(name) for name in specification.signals}
        for name, needs in self._missing.arguments.items():
            if any(slot in (SENDER, RECEIVER) for slot, _ in needs):
                self._expected[name] = (("", None),)

    def run(self, records: Iterable[Record]) -> TraceResult:
        """This loop runs for every record, so the usual message and the usual instant pass it without a call."""
        replay, handlers, expected = self._replay, self._handlers, self._expected
        messages, change = replay.world.messages, replay.change
        index, seconds, first, now, end = -1, None, None, -NEVER, None
        changed, attentive = True, True
        record: Any
        try:
            for index, record in enumerate(records):
                kind = type(record)
                if end is not None or kind is Header:
                    self._out_of_turn(record, index)
                    continue
                if record.t != seconds:
                    seconds = record.t
                    if not -1e12 < seconds < 1e12:
                        raise Refused(f"{seconds} is no time in seconds", "times lie within 1e12 s of 0")
                    time = round(seconds * 1e6)
                    if time > now:
                        if first is None:
                            first = time
                        else:
                            if changed or attentive:
                                attentive, changed = self._context(now, changed), False
                            for message in messages:
                                for handler in handlers[message.name]:
                                    handler(message, now)
                            messages.clear()
                            if time > replay.due:
                                self._elapse(time)
                        now, last = time, index
                    elif time < now:
                        hint = "sort the records by time, and keep the order of those with one time"
                        raise Refused(f"time goes back, from {describe_time(now)} to {describe_time(time)}", hint)
                if kind is Message:
                    args = record.args
                    for name, wanted in expected.get(record.name, _UNDECLARED):
                        if type(args.get(name)) is not wanted:
                            self._unusual(record, now)
                            break
                    else:
                        messages.append(record)
                elif kind is Changed:
                    change(record)
                    changed = True
                elif kind is End:
                    end, is_instant = now, last != index
                else:
                    replay.restructure(record)
                    changed = True
        except Refused as refusal:
            raise RecordError(index, *refusal.args) from None
        if first is not None and (end is None or is_instant):
            self._context(now, changed)
            for message, handler in chain(*([(one, each) for each in handlers[one.name]] for one in messages)):
                handler(message, now)
        return self._result(now if first is None else first, now, end is not None)

    def _out_of_turn(self, record: Record, index: int) -> None:
        if not isinstance(record, Header):
            raise Refused('there is a record after "end"', "keep one run in one file")
        if index:
            raise Refused("a header can only be the first record", "keep one run in one file")
        self._replay.begin(record)

    def _unusual(self, message: Message, time: int) -> None:
        if message.name in self._handlers:
            message = self._replay.checked_message(message)
            self._missing.check_message(message, time)
            self._replay.world.messages.append(message)
        else:
            self._replay.undeclared(message)

    def _enlist(self) -> None:
        """Routes the messages to the monitors that are still needed."""
        needed = chain(self._judges, *(witnesses.monitors() for witnesses in self._witnesses))
        self._monitors = {monitor: self._monitors.get(monitor) or monitor.handlers() for monitor in needed}
        self._handlers.update({name: [] for name in self._replay.specification.signals})
        for handlers in self._monitors.values():
            for name, handler in handlers.items():
                self._handlers[name].append(handler)

    def _round(self) -> None:
        """Now and then, lets go of the monitors whose witness has been seen."""
        self._rounds += 1
        if self._rounds % 256 == 0 or self._rounds in (4, 16, 64):
            self._enlist()

    def _context(self, time: int, changed: bool) -> bool:
        """Shows an instant's context to those who want it. Returns whether some want the next even without changes."""
        replay, world, attentive = self._replay, self._replay.world, False
        changes = replay.settle() if changed else _UNCHANGED
        for entity in replay.reshaped:
            if entity.present:
                self._missing.check_object(entity, time)
        replay.reshaped.clear()
        self._round()
        for monitor in self._monitors:
            if changed or monitor.attentive:
                monitor.instant(time, changes)
                attentive |= monitor.attentive
        for observer in self._observers:
            if changed or any(message.name in observer.signals for message in world.messages):
                observer.instant(time, world, changes)
            attentive |= bool(observer.signals)
        return attentive

    def _elapse(self, time: int) -> None:
        self._round()
        self._replay.due = min([monitor.elapse(time) for monitor in self._monitors], default=NEVER)

    def _result(self, first: int, last: int, complete: bool) -> TraceResult:
        self._replay.world.messages.clear()
        if complete:
            self._elapse(last + 1)
        for monitor in self._monitors:
            monitor.finish(last, complete)
        self._missing.finish()
        header = self._replay.header
        broke_off = header.error is not None
        return TraceResult(
            test=header.test,
            scene=header.scene,
            sut=header.sut,
            simulator=header.simulator,
            error=header.error,
            complete=complete,
            duration=(last - first) / 1e6,
            requirements={name: tally.judgement(broke_off=broke_off) for name, tally in self._tallies.items()},
            covered=() if broke_off else tuple(name for one in self._witnesses for name in one.covered()),
            warnings=tuple(self._replay.warnings.values()),
        )


def _monitor(replay: Replay, tally: Tally, observers: Sequence[Observer]) -> Monitor:
    if isinstance(tally.requirement, Scenario):
        return fastest(ScenarioMonitor(replay, unfold(tally.requirement), tally, observers))
    return PropertyMonitor(replay, tally.requirement, tally, observers)


_UNCHANGED = Changes()
_UNDECLARED = (("", None),)
