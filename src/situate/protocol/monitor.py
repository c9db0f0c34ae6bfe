"""Follows a conversation through every state that the model of the system under test can be in.

The net may be nondeterministic, and its inner steps cannot be seen. So the monitor keeps a set of states, as in the
subset construction. A conversation is a row of turns, each an input and the replies to it. For each turn, a
breadth-first search goes from the states so far, along only those transitions whose outputs match the replies.

Invariant: `states` holds exactly the states in which the model can be at rest after all turns so far. If none would be
left, the system has done what the net does not permit. A turn costs as much as the states that it passes, up to
`STATE_LIMIT`.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from situate.base.diagnostic import InputError
from situate.protocol.net import Marking
from situate.protocol.system import Letter, System

STATE_LIMIT = 50_000
"""States that the model may pass in answer to one input."""
OUTPUT_LIMIT = 1_000
"""Messages in one answer."""
_LETTERS_TRIED = 100  # of each port, as a question
_ANSWERS_CHECKED = 20  # of each question

_Point = tuple[Marking, tuple[int, ...]]
"""A state, and the outputs sent on the way to it."""


@dataclass
class Turn:
    """An input, or none while time passes, and all that the system sent before the next."""

    t: float
    letter: Letter | None = None
    fault: str = ""  # with no letter, the input was malformed
    module: str | None = None  # that a malformed input was meant for
    replies: list[Letter] = field(default_factory=list)

    @property
    def outputs(self) -> tuple[int, ...]:
        return tuple(reply.place for reply in self.replies)


class NetMonitor:
    """A system conforms if the model can send the same replies, and then has only optional transitions left."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._net = system.own_net
        self.states: Collection[Marking] = {self._net.initial}
        self.history: list[tuple[Turn, set[_Point]]] = []  # each turn, with the points that its search passed

    def follow(self, turn: Turn) -> bool:
        """False if the model cannot answer so. The monitor then stays as it was."""
        passed: set[_Point] = set()
        states = self._after(self._starts(self.states, turn), turn.outputs, passed)
        if states:
            self.states = states
            self.history.append((turn, passed))
        return bool(states)

    def permitted(self, turn: Turn, most: int) -> list[list[Letter]]:
        """The shortest of the answers that the model allows in this turn."""
        answers: dict[tuple[int, ...], None] = {}
        for _, sent in self._rests(self._starts(self.states, turn), None, set()):
            answers[sent] = None
            if len(answers) == most:
                break
        if not answers:
            message = "the modules under test never come to rest"
            raise InputError.at(self._net.file, message, "mark what they do in their own time as 'optional'")
        return [self._letters(sent) for sent in sorted(answers)]

    def permitted_start(self, turn: Turn) -> int:
        """How many of the turn's replies, from the first on, begin an answer that the model allows."""
        outputs, passed = turn.outputs, set[_Point]()
        self._after(self._starts(self.states, turn), outputs, passed)
        longest = 0
        for state, sent in passed:
            longest = max(longest, len(sent))
            # The search takes all outputs of a transition or none, but some of them may have been right.
            for index, _ in self._system.moves(state):
                due, count = Counter(self._system.sends[index]), len(sent)
                while count < len(outputs) and due[outputs[count]]:
                    due[outputs[count]] -= 1
                    count += 1
                longest = max(longest, count)
        return longest

    def complaints(self, state: Marking, module: str | None) -> list[Letter]:
        """The outputs that are in every answer to a malformed input in this state."""
        if not self._system.handlers(module):
            return []
        starts = self._starts([state], Turn(0.0, None, "malformed", module))
        answers = [set(sent) for _, sent in self._rests(starts, None, set(), idle=True)]
        return self._letters(sorted(set.intersection(*answers))) if answers else []

    def accepts(self, letter: Letter) -> bool:
        """Whether the model takes this input, whichever of its possible states it is in."""
        return all(self._takes(state, letter) for state in self.states)

    def takers(self, letter: Letter) -> list[str]:
        """The names of the transitions that can take this input now, without those of their modules."""
        system, names = self._system, set()
        for state in self.states:
            for index in self._taking(state, letter):
                rule, _ = system.unfolding.firings[system.transitions[index]]
                names.add(rule.name.rpartition(".")[2])
        return sorted(names)

    def leads_through(self, turn: Turn, state: Marking) -> bool:
        """Whether the turn's input alone can bring the model into this state, whatever the system has made of it."""
        passed: set[_Point] = set()
        for _ in self._rests(self._starts(self.states, turn), None, passed, idle=True):
            pass  # the search fills `passed`
        return any(marking == state for marking, _ in passed)

    def questions(self, *, harmless: bool) -> Iterator[Letter]:
        """For each port, an input that the model takes and answers; a harmless one leaves its state as it is."""

        def fits(state: Marking, letter: Letter) -> bool:
            if not self._takes(state, letter):
                return False
            rests = list(islice(self._rests([_plus(state, letter.place)], None, set(), idle=True), _ANSWERS_CHECKED))
            return all(sent and (after == state or not harmless) for after, sent in rests)

        for port, letters in self._system.alphabet.items():
            if not port.is_input:
                continue
            for letter in letters[:_LETTERS_TRIED]:
                if all(fits(state, letter) for state in self.states):
                    yield letter
                    break

    def may_have_passed(self, state: Marking, turns: range) -> bool:
        """Whether some run of the model that explains the whole history was in this state in one of these turns."""
        states: set[Marking] = set()  # where the runs that passed it can be by now
        for number, (turn, passed) in enumerate(self.history[turns.start :], turns.start):
            states = self._after(self._starts(states, turn), turn.outputs, set())
            if number not in turns:
                continue
            for sent in range(len(turn.outputs) + 1):
                if (state, turn.outputs[:sent]) in passed:
                    states |= self._after([state], turn.outputs[sent:], set())
        return bool(states)

    def _letters(self, places: Iterable[int]) -> list[Letter]:
        return [self._system.letters[place] for place in places]

    def _takes(self, state: Marking, letter: Letter) -> bool:
        return next(self._taking(state, letter), None) is not None

    def _taking(self, state: Marking, letter: Letter) -> Iterator[int]:
        """The transitions that use the letter, and can fire once it has arrived."""
        for index, _ in self._system.moves(_plus(state, letter.place)):
            for arc in self._net.events[index]:
                if arc.place == letter.place:
                    yield index

    def _starts(self, states: Iterable[Marking], turn: Turn) -> Iterator[Marking]:
        """The states just after the turn's input has arrived."""
        letter = turn.letter
        module = letter.port.module if letter else turn.module
        handlers = self._system.handlers(module) if turn.fault else []
        for state in states:
            as_invalid = [_plus(state, place) for place in handlers]
            if letter is None:
                # Time passes, or the input is malformed. Without a handler, that must change nothing.
                yield from as_invalid or [state]
                continue
            yield _plus(state, letter.place)
            if turn.fault and not self._takes(state, letter):
                # A mistimed message that no transition takes may be kept, as above, or dropped, or treated as invalid.
                yield state
                yield from as_invalid

    def _after(self, starts: Iterable[Marking], outputs: tuple[int, ...], passed: set[_Point]) -> set[Marking]:
        """Where the model can rest, having sent exactly these outputs. An invalid input that nothing took is gone."""
        unhandled = self._system.handlers(None)
        states = set()
        for state, sent in self._rests(starts, outputs, passed):
            if sent == outputs:
                states.add(frozenset((place, count) for place, count in state if place not in unhandled))
        return states

    def _rests(
        self, starts: Iterable[Marking], outputs: Sequence[int] | None, passed: set[_Point], *, idle: bool = False
    ) -> Iterator[_Point]:
        """Where the model can stop, having sent a beginning of `outputs`. An idle one does nothing optional."""
        system = self._system
        queue = deque[_Point]((state, ()) for state in starts)
        passed.update(queue)
        while queue:
            state, sent = point = queue.popleft()
            moves = system.moves(state)
            if all(index in system.optional for index, _ in moves):
                yield point
            for index, after in moves:
                # The outputs of one transition may come in any order.
                sends = system.sends[index]
                written = sends if outputs is None else outputs[len(sent) : len(sent) + len(sends)]
                if sorted(written) != sends or (idle and index in system.optional):
                    continue
                following = (after, (*sent, *written))
                if len(sent) < OUTPUT_LIMIT and following not in passed:
                    passed.add(following)
                    queue.append(following)
            if len(passed) > STATE_LIMIT:
                message = f"the modules under test can pass more than the limit of {STATE_LIMIT:,} states on one input"
                raise InputError.at(self._net.file, message)


def _plus(state: Marking, place: int) -> Marking:
    """With one more token on the place."""
    tokens = dict(state)
    tokens[place] = tokens.get(place, 0) + 1
    return frozenset(tokens.items())
