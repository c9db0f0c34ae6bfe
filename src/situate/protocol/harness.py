"""Stands in for all partners of the system under test: plays a sequence, and records the trace.

The two take turns, one line for one line, and time passes only when the harness says so. The clock decides nothing
but whether the system hangs.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec

from situate.model.trace import End, Message, Record
from situate.protocol.conformance import RECOVERY, Conformance
from situate.protocol.faults import line_of
from situate.protocol.link import Breakdown, SutConnection
from situate.protocol.monitor import Turn
from situate.protocol.net import Marking
from situate.protocol.sequence import Expect, Malformed, Reach, SendInput, Step, TestSequence, Wait
from situate.protocol.system import GOAL_REACHED, IDLE_TIME, INVALID_INPUT, MISTIMED_INPUT, SUT_FAILURE, Letter, System

PATIENCE = 20
"""Seconds of the trace's time for which the harness waits for something optional."""
_TICKS = 100
"""In a second. A message takes one."""


class _Reply(msgspec.Struct):
    name: str
    args: dict[str, bool | int | float | str | None] = {}
    sender: str | None = msgspec.field(default=None, name="from")


class _Failed(Exception):
    """The replies have left the net, which can say no more about this run."""


class Conversation:
    """One test, which is played as this is made. `error` is set if the system could not be started."""

    def __init__(self, system: System, link: SutConnection, sequence: TestSequence, seed: int) -> None:
        self._system, self._link, self._judge = system, link, Conformance(system)
        self._monitor, self._ticks = self._judge.monitor, 0
        self._first = next(port for port in system.ports.values() if port.is_input)
        self._unclaimed = Counter[int]()  # replies that no step has expected yet
        self._last_input = 0  # as an index into the monitor's history
        self._claims: list[tuple[str, Marking, range]] = []
        self._goals_at_failure: list[str] = []  # to which the very input led that the system failed on
        self.records: list[Record] = []
        self.error: str | None = None
        self.breakdown: Breakdown | None = None
        try:
            self._note(IDLE_TIME, {})
            self._hear(link.begin(seed))
            self._play(sequence)
        except Breakdown as breakdown:
            self.breakdown = breakdown
            if self._monitor.history:
                self._note(SUT_FAILURE, {"how": breakdown.how, "reason": breakdown.reason}, is_input=False)
            else:
                self.error = f"the system under test did not start: it {breakdown.reason}"
        except _Failed:
            pass
        self.has_failed = bool(self.error or self._judge.failures)
        self._ticks += 1
        for goal, state, turns in self._claims:
            if self._monitor.may_have_passed(state, turns):
                self._note(GOAL_REACHED, {"goal": goal}, is_input=False)
        for goal in self._goals_at_failure:
            self._note(GOAL_REACHED, {"goal": goal}, is_input=False)
        if not self.error:
            self.records.append(End(self._ticks / _TICKS))

    def _play(self, sequence: TestSequence) -> None:
        """Where the system takes another way that the net permits, the rest of the path is left out."""
        is_on_path, has_misbehaved = True, False
        for number, step in enumerate(sequence.steps, 1):
            match step:
                case Malformed():
                    arguments = {"name": step.name, "fault": step.fault, "text": step.line[:200]}
                    self._ticks += 1
                    self._note(INVALID_INPUT, arguments, module=step.module)
                    self._hear(self._link.ask(step.line))
                    has_misbehaved = True
                case SendInput(fault=""):
                    letter = self._letter(step)
                    if has_misbehaved:
                        self._ask_questions()
                    rest = sequence.steps[number:] if is_on_path else ()
                    if step.forced and is_on_path:
                        fault = "" if self._monitor.accepts(letter) else f"{step.name} against its guard"
                        self._send_on_path(letter, fault, rest)
                    elif self._wait_until(partial(self._monitor.accepts, letter), is_on_path and not has_misbehaved):
                        self._send_on_path(letter, "", rest)
                    else:
                        is_on_path = False
                case SendInput():
                    self._send(self._letter(step), step.fault)
                    has_misbehaved = True
                case Wait():
                    self._wait(step.seconds)
                case Expect() if is_on_path:
                    place = self._letter(step).place
                    is_on_path = self._wait_until(partial(self._unclaimed.get, place, 0), True)
                    self._unclaimed[place] -= 1
                case Reach() if is_on_path:
                    turns = range(self._last_input, len(self._monitor.history))
                    self._claims.append((step.goal, self._state_of(step), turns))
        self._ask_questions()
        self._wait(1)
        self._ask_questions()
        if has_misbehaved and not self._judge.passed[RECOVERY]:
            # Recovery shows only in an answer, so where no harmless question had one, any other must do.
            question = next(iter(self._monitor.questions(harmless=False)), None)
            if question is not None:
                self._send(question)

    def _send_on_path(self, letter: Letter, fault: str, rest: Sequence[Step]) -> None:
        """A system that fails on the last input before a goal has been put to that goal, though the test ends here."""
        try:
            self._send(letter, fault)
        except (Breakdown, _Failed):
            following = next((step for step in rest if not isinstance(step, Expect)), None)
            turn = Turn(0.0, letter, fault)
            if isinstance(following, Reach) and self._monitor.leads_through(turn, self._state_of(following)):
                self._goals_at_failure.append(following.goal)
            raise

    def _state_of(self, step: Reach) -> Marking:
        return frozenset((self._system.places[name], count) for name, count in step.state.items())

    def _ask_questions(self) -> None:
        """They bring to light a state that went wrong in silence."""
        for letter in self._monitor.questions(harmless=True):
            self._send(letter)

    def _wait_until(self, is_there: Callable[[], object], is_patient: bool) -> bool:
        """Only an optional transition can bring something about while nothing is sent."""
        seconds = PATIENCE if is_patient and self._system.optional else 0
        for _ in range(seconds):
            if is_there():
                break
            self._wait(1)
        return bool(is_there())

    def _wait(self, seconds: int) -> None:
        self._ticks += seconds * _TICKS
        self._note(IDLE_TIME, {})
        self._hear(self._link.ask(json.dumps({"kind": "wait", "seconds": seconds})))

    def _send(self, letter: Letter, fault: str = "") -> None:
        port, self._last_input = letter.port, len(self._monitor.history)
        self._ticks += 1
        if fault:
            self._note(MISTIMED_INPUT, {"fault": fault}, module=port.module)
        self._record(port.name, letter.arguments, port.partner, port.module)
        self._hear(self._link.ask(line_of(port.name, port.module, letter.arguments)))

    def _hear(self, line: bytes) -> None:
        try:
            replies = msgspec.json.decode(line, type=list[_Reply])
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            text = line[:80].decode(errors="replace")
            raise Breakdown("garbled", f"answered {text!r}, which is no JSON list of messages") from None
        for reply in replies:
            letter = self._system.letter(reply.name, reply.sender, reply.args)
            if not letter or letter.port.is_input:
                text = msgspec.json.encode(reply.args).decode()
                raise Breakdown("garbled", f"sent {reply.name:.80} {text:.200}, which is no output of the net")
            self._unclaimed[letter.place] += 1
            self._record(reply.name, letter.arguments, letter.port.module, letter.port.partner)
        self._judge.close_turn()
        if self._judge.failures:
            raise _Failed

    def _letter(self, step: SendInput | Expect) -> Letter:
        letter = self._system.letter(step.name, step.module, step.args)
        assert letter
        return letter

    def _note(self, name: str, arguments: dict[str, str], *, module: str = "", is_input: bool = True) -> None:
        """Records what is no message of the net."""
        partner, module = self._first.partner, module or self._first.module
        if is_input:
            self._record(name, arguments, partner, module)
        else:
            self._record(name, arguments, module, partner)

    def _record(self, name: str, arguments: dict[str, Any], sender: str, receiver: str) -> None:
        record = Message(self._ticks / _TICKS, name, arguments, sender, receiver)
        self.records.append(record)
        self._judge.add(record)
