"""Judges a trace against every requirement, in one pass over its records.

The records of one time make an instant. When a later record closes it, each monitor gets its changes and then its
messages, and the timers that are due before the next instant run. Nothing is kept of a closed instant but what the
monitors keep, so a trace of any length can come from a pipe.

Assumptions learn of each instant and each lapse of time first, so that a break stops the requirements that it excuses.
Where it matters whose a message is or when it left, `post` first turns the records into what the monitors match.

Traces that are mostly messages take a shorter way, `_lone_messages`, which has to give the same verdicts.
So do those that are mostly values: see `samples`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import cast

from situate.model.scenario import Requirement
from situate.model.shortcut import Shortcut
from situate.model.specification import Specification
from situate.model.trace import (
    Appeared,
    Changed,
    Delivered,
    End,
    FaultBegan,
    Header,
    Message,
    Record,
    RecordError,
    Sent,
    Unrecorded,
    microseconds,
)
from situate.model.verdict import Judgement, TraceResult
from situate.model.wording import describe_time
from situate.oracle.assumptions import Assumptions, Break
from situate.oracle.changes import Changes
from situate.oracle.demand_log import DemandLog
from situate.oracle.fields import BadRecord
from situate.oracle.missing import MissingData
from situate.oracle.observer import Observer
from situate.oracle.post import Post, Posted
from situate.oracle.replay import NEVER, Replay
from situate.oracle.requirement import RequirementJudge
from situate.oracle.routes import Routes
from situate.oracle.samples.lane import SampleLane
from situate.oracle.samples.row import Numbered, gather
from situate.oracle.scenarios.steps import RECEIVER, SENDER
from situate.oracle.tally import OnFailure, Tally
from situate.oracle.viewpoint import marks_of, viewpoints

_LAST_SECOND = 1e12

_UNUSUAL = (("", None),)
"""What is expected of a message that is to be checked in full: nothing can meet it."""


def judge(
    specification: Specification,
    records: Iterable[Record],
    *,
    observers: Sequence[Observer] = (),
    on_failure: OnFailure | None = None,
    witnesses: bool = True,
    logs: Mapping[str, DemandLog] | None = None,
    shortcut: Shortcut | None = None,
) -> TraceResult:
    """The verdicts for one trace. Raises RecordError for a bad record.

    `on_failure` gets the requirement's name and the failure as soon as that is certain.
    Without `witnesses` no obligation is covered, which is much cheaper.
    `logs` has one for each requirement, into which its demands are written. `shortcut` is that of the reader.
    """
    replay, rest = _begun(specification, records)
    return _Pass(replay, observers, on_failure, witnesses=witnesses, adversaries=True, logs=logs).run(rest, shortcut)


def count_demands(
    specification: Specification, requirements: Sequence[Requirement], records: Iterable[Record]
) -> dict[str, Judgement]:
    """For a caller that asks only how many demands of these requirements are passed, failed or open."""
    named = {name for requirement in requirements for name in requirement.assuming}
    asked = replace(
        specification,
        requirements={requirement.name: requirement for requirement in requirements},
        assumptions={name: one for name, one in specification.assumptions.items() if name in named},
    )
    replay, rest = _begun(asked, records)
    return _Pass(replay, (), None, witnesses=False, adversaries=False).run(rest).requirements


def _begun(specification: Specification, records: Iterable[Record]) -> tuple[Replay, Iterator[Record]]:
    """A replay that knows the header, and all the records."""
    replay, rest = Replay(specification), iter(records)
    first = list(islice(rest, 1))
    if first and isinstance(first[0], Header):  # it says which monitors are needed
        try:
            replay.begin(first[0])
        except BadRecord as refusal:
            raise RecordError(0, *refusal.args) from None
    return replay, chain(first, rest)


class _Pass:
    """An instant stays open until a later record arrives, because its changes go before its messages."""

    def __init__(
        self,
        replay: Replay,
        observers: Sequence[Observer],
        on_failure: OnFailure | None,
        *,
        witnesses: bool,
        adversaries: bool,
        logs: Mapping[str, DemandLog] | None = None,
    ) -> None:
        self._replay, specification = replay, replay.specification
        self._observers, self._is_watched = observers, on_failure is not None
        self._messages = cast(list[Message], replay.world.messages)  # of the open instant; conditions read this list
        self._assumptions = Assumptions(replay)
        tallies = [Tally(one, on_failure) for one in specification.requirements.values()]
        self._missing = MissingData(replay, [*tallies, *self._assumptions.tallies])
        stated = [*specification.requirements.values(), *specification.assumptions.values()]
        self._post = post = Post(replay, self._missing, stated)
        self._assumptions.begin(post.timed)
        self._judges: dict[str, RequirementJudge] = {}
        for name, tally in zip(specification.requirements, tallies, strict=True):
            own = viewpoints(specification, tally.requirement, replay.header.driven, post.timed)
            log = logs[name] if logs else None
            self._judges[name] = RequirementJudge(
                replay, tally, own, observers, wants_witnesses=witnesses, wants_adversary=adversaries, log=log
            )
        self._posted: list[Posted] = []  # the open instant's records, once they have to go through the post
        self._is_plain = not (post.is_needed or specification.assumptions or replay.rates.names)
        self._samples = SampleLane(replay, self._close)
        if replay.rates.names:  # each instant gives further values
            self._samples.opens_at = NEVER
        self._expected = {name: replay.expected(name) for name in specification.signals}
        for name, needs in self._missing.arguments.items():
            if any(slot in (SENDER, RECEIVER) for slot, _ in needs):
                self._expected[name] = _UNUSUAL
        self._routes = Routes(self._judges.values(), self._expected, self._missing)
        self._first = self._now = -NEVER
        self._seconds: float | None = None  # of the last record
        self._unchanged = Changes()
        self._open = False  # the instant has records that the monitors have not seen
        self._changed = True  # they change the context; the first instant counts as a change
        self._attentive = False  # somebody wants to see every instant, changed or not
        self._complete = False  # the `end` record has come

    def run(self, records: Iterable[Record], shortcut: Shortcut | None = None) -> TraceResult:
        numbered, shortcut = enumerate(records), shortcut or Shortcut()
        following = next(numbered, None)
        while following:
            index, record = following
            if index >= self._samples.opens_at and type(record) is Changed and self._is_next_instant(record.t):
                following = self._row_of_samples(following, numbered, shortcut)
                continue
            self._take(record, index)
            if type(record) is Changed:
                following = self._replay.change_numbers(numbered, record.t)
            elif self._is_plain and len(self._messages) == 1 and not self._changed:
                following = self._lone_messages(numbered, shortcut)
            else:
                following = next(numbered, None)
        return self._result()

    def _is_next_instant(self, seconds: float) -> bool:
        return self._seconds is not None and seconds > self._seconds + 2e-6 and not self._complete

    def _row_of_samples(self, first: Numbered, rest: Iterator[Numbered], shortcut: Shortcut) -> Numbered | None:
        """Judges a row of instants that only bring values, at less cost if it is long. Returns the record after it."""
        # Somebody who watches must not have to wait for further records.
        at_hand = islice(rest, max(0, shortcut.at_hand - first[0] - 1)) if self._is_watched else rest
        row, following = gather(self._replay, first, at_hand)
        records = row.numbered(0, len(row.starts))
        if self._samples.accepts(row):
            self._advance_to(row.seconds[0])
            self._routes.update()
            if not self._changed:
                # A broken assumption stops a monitor at once, so those that it may stop cannot run ahead.
                skimming = (one.monitors() for one in self._judges.values() if not one.tally.requirement.assuming)
                monitors, shows_all = list(chain.from_iterable(skimming)), bool(self._assumptions.tallies)
                records = self._samples.through(row, monitors, self._observers, shows_all=shows_all)
        numbered = next(records, None)
        while numbered:
            index, record = numbered
            self._take(record, index)
            numbered = self._replay.change_numbers(records, cast(Changed, record).t)
        return following or next(rest, None)

    def _lone_messages(self, records: Iterator[Numbered], shortcut: Shortcut) -> Numbered | None:
        """Judges a row of instants that are one plain message each, at less cost. Returns the record that ends it."""
        replay, lanes, held, now = self._replay, self._routes.lanes, self._messages[0], self._now
        handler, following = self._routes.handlers[held.name], next(records, None)
        # `held` is the open instant's message. It is judged only once the next record proves to be of a later time.
        while following:
            record = following[1]
            if type(record) is not Message or record.name not in lanes:
                break
            parameter, wanted, ids, next_handler, batcher = lanes[record.name]
            time = (record.t * 1e6).__round__() if 0.0 < record.t < _LAST_SECOND else now
            if time <= now or type(record.args.get(parameter)) is not wanted:
                break
            if ids is not None:
                ids.add(record.args[parameter])
            if self._attentive:
                self._messages[0], self._now, self._open = held, now, True
                self._close()
            else:
                handler(held, now)
            if time > replay.due:
                self._elapse(time)
            self._messages[:] = (record,)
            if batcher and not self._attentive:
                held, following = batcher.take_batch(records, record, time, shortcut, is_watched=self._is_watched)
                handler, now = self._routes.handlers[held.name], microseconds(held.t)
                if now > replay.due:
                    self._elapse(now)
            else:
                handler, held, now, following = next_handler, record, time, next(records, None)
        self._messages[0], self._now, self._seconds, self._open = held, now, held.t, True
        return following

    def _take(self, record: Record, index: int) -> None:
        try:
            self._accept(record, index)
        except BadRecord as refusal:
            raise RecordError(index, *refusal.args) from None

    def _accept(self, record: Record, index: int) -> None:
        if self._complete:
            raise BadRecord('there is a record after "end"', "keep one run in one file")
        if isinstance(record, Header):
            if index:
                raise BadRecord("a header can only be the first record", "keep one run in one file")
            self._missing.check_unrecorded()
            return
        if record.t != self._seconds:
            self._advance_to(record.t)
        if isinstance(record, Changed):
            self._replay.change(record)
            self._changed = True
        elif isinstance(record, Message | Sent | Delivered):
            self._receive(record)
        elif isinstance(record, FaultBegan):
            return  # what it does is in the other records
        elif isinstance(record, Unrecorded):
            self._replay.stop_recording(record)
            self._missing.check_unrecorded()
            self._changed = True
        elif isinstance(record, End):
            self._complete = True
            self._close()
            return
        else:
            self._replay.restructure(record)
            self._changed = True
            driven = self._replay.header.driven
            if isinstance(record, Appeared) and len(driven) > 1 and record.id in driven:
                self._replay.world.entity(record.id).values.update(marks_of(record.id))
        self._open = True

    def _advance_to(self, seconds: float) -> None:
        if not abs(seconds) < _LAST_SECOND:
            raise BadRecord(f"the time {seconds:g} is beyond the limit of {_LAST_SECOND:g} s", '"t" is in seconds')
        self._seconds = seconds
        time = microseconds(seconds)
        if time < self._now:
            hint = "sort the records by time, and keep the order of those with one time"
            raise BadRecord(f"time goes back, from {describe_time(self._now)} to {describe_time(time)}", hint)
        if time > self._now:
            self._close()
            if time > self._replay.due:
                self._elapse(time)
            if self._replay.unrecorded != self._replay.declared_unrecorded:
                self._replay.forget_misspelt_messages()
                self._changed |= self._replay.changes.recording
            if self._first == -NEVER:
                self._first = time
            self._now = time

    def _receive(self, message: Posted) -> None:
        expected = self._expected.get(message.name)
        if expected is None:
            meant = self._replay.undeclared(message)
            self._missing.check_misspelt_message(message.name, meant, self._now)
            self._changed |= self._replay.changes.recording
            return
        for parameter, wanted in expected:
            if type(message.args.get(parameter)) is not wanted:  # only then is the full check worth its time
                message = self._replay.checked_message(message)
                self._missing.check_message(message, self._now)
                break
        self._missing.note_objects(message)
        if type(message) is Message and not (self._posted or self._post.is_needed):
            self._messages.append(message)
        else:
            self._posted += [*self._messages, message]
            self._messages.clear()

    def _close(self, *, is_whole: bool = True) -> None:
        """Judges the open instant. It is not whole if the trace has broken off in it."""
        if self._open:
            if self._posted:
                self._messages += self._post.sorted(self._posted, self._now)
            if self._replay.rates.names:
                self._replay.derive_rates(self._now)
                self._changed |= bool(self._replay.changes.entities)
            if self._changed or self._attentive:
                self._context(self._now, self._changed, is_whole)
            for message in self._messages:
                self._routes.handlers[message.name](message, self._now)
            self._messages.clear()
            self._posted.clear()
            self._open = self._changed = False

    def _context(self, time: int, changed: bool, is_whole: bool) -> None:
        replay = self._replay
        attentive = False
        changes = replay.settle() if changed else self._unchanged
        for entity in replay.reshaped:
            if entity.present:
                self._missing.check_object(entity, time)
        replay.reshaped.clear()
        while replay.misspelt:
            self._missing.check_misspelt_attribute(*replay.misspelt.pop())
        if self._assumptions.tallies:
            self._excuse(self._assumptions.instant(time, changes, changed=changed, is_whole=is_whole))
            replay.due = min(replay.due, self._assumptions.due)
            attentive = self._assumptions.attentive
        self._routes.count_round()
        done = self._samples.done
        for monitor in self._routes.monitors:
            if (changed or monitor.attentive) and id(monitor) not in done:
                monitor.instant(time, changes)
                attentive |= monitor.attentive
        world, sorted_out = replay.world, replay.world.messages
        if self._posted:  # observers get the messages as they were recorded, which is how the matcher reads them
            world.messages = [record for record in self._posted if not isinstance(record, Delivered)]
        for observer in self._observers:
            if id(observer) in done:
                continue
            if changed or any(message.name in observer.signals for message in world.messages):
                observer.instant(time, world, changes)
            attentive |= bool(observer.signals)
        world.messages = sorted_out
        self._attentive = attentive

    def _elapse(self, time: int) -> None:
        if self._assumptions.due < time:
            self._excuse(self._assumptions.elapse(time))
        self._routes.count_round()
        self._replay.due = min([self._assumptions.due, *(monitor.elapse(time) for monitor in self._routes.monitors)])

    def _excuse(self, breaks: list[Break]) -> None:
        for time, assumption in breaks:
            for one in self._judges.values():
                one.excuse(assumption, time)
        if breaks:
            self._routes.update()

    def _result(self) -> TraceResult:
        self._close(is_whole=False)
        self._excuse(self._assumptions.finish(self._now, self._complete))
        if self._complete:  # a window that ends with the trace has closed
            self._elapse(self._now + 1)
        for one in self._judges.values():
            one.finish(self._now, self._complete)
        self._missing.finish()
        header = self._replay.header
        broke_off = header.error is not None
        covered = chain.from_iterable(one.covered() for one in self._judges.values())
        return TraceResult(
            test=header.test,
            scene=header.scene,
            sut=header.sut,
            simulator=header.simulator,
            error=header.error,
            missed=header.missed,
            motion=header.motion,
            expect=header.expect,
            complete=self._complete,
            duration=(self._now - self._first) / 1e6,
            requirements={name: one.tally.judgement(broke_off=broke_off) for name, one in self._judges.items()},
            broken_assumptions=tuple(self._assumptions.broken),
            covered=() if broke_off else tuple(covered),
            warnings=tuple(self._replay.warnings.values()),
        )
