"""Judges a trace against the net. The harness has no verdicts of its own, so a changed net judges old runs anew."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from situate.model.trace import End, Message, Record
from situate.model.verdict import Failure, Judgement, TraceResult, Verdict, WrongReply
from situate.protocol.goals import fault_goal, message_goals
from situate.protocol.monitor import NetMonitor, Turn
from situate.protocol.symptoms import kind_of
from situate.protocol.system import (
    GOAL_REACHED,
    IDLE_TIME,
    INVALID_INPUT,
    MISTIMED_INPUT,
    SUT_FAILURE,
    Letter,
    Port,
    System,
)

ALIVE = "net.alive"
VALID = "net.valid"
INVALID = "net.invalid"
RECOVERY = "net.recovery"
CHECKS = {
    ALIVE: "It does not crash or hang",
    VALID: "It answers valid inputs as the net permits",
    INVALID: "It answers an invalid input as the net permits",
    RECOVERY: "After an invalid input it still serves a valid exchange",
}
"""Requirements that every project with a net has, and their titles."""

_ANSWERS_SHOWN = 4
_WRONGLY = "answered wrongly"


class Conformance:
    """After the first failure the model's state is unknown, so only crashes and hangs still count."""

    def __init__(self, system: System, on_failure: Callable[[str, Failure], None] | None = None) -> None:
        self._on_failure = on_failure
        self._system = system
        self.monitor = NetMonitor(system)
        self._ports = {port.name: port for port in system.ports.values()}
        self._turn: Turn | None = Turn(0.0)  # whose replies are being gathered; the first is the start, with no input
        self._has_begun = False
        self._next_fault = ""  # that the harness has announced for the next input
        self._had_fault = False
        self._covered: set[str] = set()
        self._replies: list[WrongReply] = []  # for each reply of the turn, how a failure would point at it
        self._next_reply = WrongReply(0.0, 0)  # likewise for one more at the time of the last
        self.passed = Counter[str]()  # turns, by check
        self.failures: dict[str, Failure] = {}

    def watch(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self.add(record)
            yield record

    def add(self, record: Record) -> None:
        if isinstance(record, End) and self._has_begun:
            self.close_turn()
        if not isinstance(record, Message):
            return
        name, arguments = record.name, record.args
        port = self._ports.get(name)
        if name == GOAL_REACHED:
            self._covered.add(str(arguments.get("goal")))
        elif name == MISTIMED_INPUT:
            self._next_fault = str(arguments.get("fault", "mistimed"))
        elif name == SUT_FAILURE:
            how, reason = arguments.get("how"), arguments.get("reason")
            check, symptom = (self._check(), _WRONGLY) if how == "garbled" else (ALIVE, str(how))
            self._fail(check, record.t, symptom, f"{self._cause()} it {reason}")
        elif name == IDLE_TIME:
            self._open_turn(Turn(record.t))
        elif name == INVALID_INPUT:
            module = record.receiver if arguments.get("name") else None
            self._open_turn(Turn(record.t, None, str(arguments.get("fault") or "malformed"), module))
        elif port:
            self._add_message(record, port)

    def _add_message(self, message: Message, port: Port) -> None:
        name = message.name
        letter = self._system.letter(name, message.receiver if port.is_input else message.sender, message.args)
        if letter:
            self._covered.update(message_goals(letter))
        if port.is_input:
            self._open_turn(Turn(message.t, letter, self._next_fault if letter else f"{name} with a foreign value"))
            return
        reply = self._reply_at(message.t)
        self._next_reply = replace(reply, index=reply.index + 1)
        if not letter:
            reason = f"{self._cause()} it sent {name} with values that the net lacks"
            self._fail(self._check(), message.t, _WRONGLY, reason, reply)
        elif self._turn:
            self._turn.replies.append(letter)
            self._replies.append(reply)
            self._has_begun = True

    def _reply_at(self, t: float) -> WrongReply:
        return self._next_reply if self._next_reply.t == t else WrongReply(t, 0)

    def _wrong_reply(self, turn: Turn) -> WrongReply:
        right = self.monitor.permitted_start(turn)
        if right < len(self._replies):
            return self._replies[right]
        end = self._replies[-1].t if self._replies else turn.t
        return replace(self._reply_at(end), is_missing=True)

    def close_turn(self) -> None:
        """Judges the replies, now that there will be no more."""
        turn = self._turn
        if turn and not self.failures:
            if not self.monitor.follow(turn):
                self._fail(self._check(), turn.t, _WRONGLY, self._describe_mismatch(turn), self._wrong_reply(turn))
            elif turn.letter or turn.fault:
                self._count_pass(turn)
        self._turn = None
        self._replies = []

    def _describe_mismatch(self, turn: Turn) -> str:
        answers = [_spelt(answer) for answer in self.monitor.permitted(turn, _ANSWERS_SHOWN + 1)]
        permitted = ", or ".join(answers[:_ANSWERS_SHOWN])
        if len(answers) > _ANSWERS_SHOWN:
            permitted += ", …"
        return f"{self._cause()} it sent {_spelt(turn.replies)}, but the net permits only {permitted}"

    def _count_pass(self, turn: Turn) -> None:
        self.passed[ALIVE] += 1
        # Silence shows no recovery, unless the system has no output at all.
        is_mute = all(port.is_input for port in self._ports.values())
        check = self._check()
        if check != RECOVERY or turn.replies or is_mute:
            self.passed[check] += 1
        if turn.fault:
            self._had_fault = True

    def added_to(self, result: TraceResult) -> TraceResult:
        """A trace that was cut short may lack the end of its last answer. One that broke off passes nothing."""
        unfinished = self._check() if self._turn and self._has_begun and not self.failures else None

        def judgement(name: str) -> Judgement:
            failures = (self.failures[name],) if name in self.failures else ()
            is_open = name == unfinished
            verdict: Verdict
            if failures:
                verdict = "violated"
            elif is_open or result.error:
                verdict = "inconclusive"
            else:
                verdict = "satisfied" if self.passed[name] else "untriggered"
            return Judgement(
                verdict=verdict, passed=self.passed[name], failed=len(failures), open=int(is_open), failures=failures
            )

        requirements = result.requirements | {name: judgement(name) for name in CHECKS}
        return replace(result, requirements=requirements, covered=(*result.covered, *sorted(self._covered)))

    def _open_turn(self, turn: Turn) -> None:
        if self._has_begun or turn.letter or turn.fault:  # else this is the start itself
            self.close_turn()
        self._turn = turn
        if turn.fault:  # it has been sent, whatever comes of it
            self._covered.add(fault_goal(turn.fault))
        self._next_fault = ""
        self._has_begun = True

    def _check(self) -> str:
        """The requirement that the present turn counts for."""
        if self._turn and self._turn.fault:
            return INVALID
        return RECOVERY if self._had_fault else VALID

    def _cause(self) -> str:
        turn = self._turn
        if turn and turn.fault:
            return f"on {turn.letter} ({turn.fault})" if turn.letter else f"on an invalid input ({turn.fault})"
        return f"on {turn.letter}" if turn and turn.letter else "with no input"

    def _fail(self, check: str, t: float, how: str, reason: str, reply: WrongReply | UnsetType = UNSET) -> None:
        if not self.failures or (check == ALIVE and check not in self.failures):
            kind = kind_of(how, self._turn or Turn(t), self.monitor)
            self.failures[check] = Failure(t, {}, reason, kind, reply=reply)
            if self._on_failure:
                self._on_failure(check, self.failures[check])


def _spelt(letters: list[Letter]) -> str:
    return " ".join(map(str, letters)) or "nothing"
