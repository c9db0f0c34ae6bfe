"""Makes the six kinds of test sequence: a shortest path to a target, and then, for four of them, an invalid input.

For each target, a shortest path of the closed net (the system with its partners) is found and turned into steps: what a
partner sends becomes an input, and what the system sends becomes an expectation. A sequence is those steps, then a
fault, and then the inputs that the partners would send next, which show whether the system has recovered.

Steps predict, but do not judge: `conformance` allows whatever the net does. The cost is one or two searches of the
whole net for each target, and some of a smaller net for what follows.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, count
from random import Random

import msgspec

from situate.base.progress import Progress
from situate.coverage.goal import GoalOutcome, Status
from situate.protocol.faults import broken_structure, extreme_values, wrong_timing
from situate.protocol.goals import SequenceTarget, fault_goal, message_goals, targets
from situate.protocol.monitor import NetMonitor
from situate.protocol.net import Event, Marking, Waypoint, enables, fire
from situate.protocol.sequence import Expect, Kind, Malformed, Reach, SendInput, Step, TestSequence, Wait
from situate.protocol.space.search import PathFinder
from situate.protocol.system import Letter, Port, System
from situate.protocol.unreached import unreached

# The kind of sequence, by the kind of its target.
_KIND_WITH_FAULT: dict[str, Kind] = {
    "receiving": "normal",
    "stressful": "after-stress",
    "condition": "after-condition",
    "message": "after-message",
}
_KIND_FORCING: dict[str, Kind] = {"stressful": "force-stress", "abnormal": "force-abnormal"}
# The row in the table of coverage, for the targets that are no marked states.
_BOUNDARY_ROWS = {"condition": "conditions", "message": "messages"}

WALK_LENGTHS = (10, 30, 100, 300)
"""Transitions of a random walk."""
_FAULT_SHARES = (0.0, 0.02, 0.1, 0.3)
"""Of the receiving states on a walk, those in which a malformed line is sent."""


@dataclass
class _Prefix:
    """A path of the closed net as the harness plays it. A message is delivered when the path has it taken."""

    marking: Marking  # at its end
    path: list[str] = field(default_factory=list)  # the transitions, in words
    steps: list[Step] = field(default_factory=list)
    inputs: list[Letter] = field(default_factory=list)
    goals: list[str] = field(default_factory=list)
    delivered: Counter[int] = field(default_factory=Counter)  # and not taken yet


def generate(
    system: System, limit: int, progress: Progress | None = None
) -> tuple[list[TestSequence], list[GoalOutcome]]:
    """The sequences, and what became of each goal."""
    generator = _Generator(system, limit)
    wanted_targets = list(targets(system))
    if not any(target.kind == "receiving" for target in wanted_targets):
        wanted_targets.insert(0, SequenceTarget("state ready to receive", "receiving", (generator.ready,)))
    # Faults are sent in a receiving state, so a path to another target goes on to one of these.
    conditions: list[Event] = []
    for target in wanted_targets:
        if target.kind == "receiving":
            conditions += target.waypoints[-1].conditions
    ready = Waypoint(conditions=tuple(conditions)) if conditions else generator.ready
    for done, target in enumerate(wanted_targets, 1):
        generator.add_sequences(target, ready)
        if progress:
            progress("generate", done, len(wanted_targets))
    sequences = sorted(generator.sequences.values(), key=lambda one: one.id)
    covered = set(chain.from_iterable(sequence.goals for sequence in sequences))
    outcomes = []
    for name, row in generator.rows.items():
        status: Status = "covered"
        reason = ""
        if name not in covered and name not in generator.reached:
            status, reason = unreached(system, name, limit)
        outcomes.append(GoalOutcome(name=name, status=status, metric="robustness", kind=row, reason=reason))
    return sequences, outcomes


def random_walks(system: System, limit: int, random: Random) -> Iterator[TestSequence]:
    """Without end: long paths of the closed net, with malformed lines on the way and a mistimed input at the end."""
    generator = _Generator(system, limit)
    while True:
        generator.add_walk(random)
        yield generator.sequences.popitem()[1]


class _Generator:
    def __init__(self, system: System, limit: int) -> None:
        self._system = system
        self._net = system.unfolding.net
        self._finder = PathFinder(self._net, limit=limit)
        self._own = {transition: own for own, transition in enumerate(system.transitions)}  # numbers in `own_net`
        self._taking: dict[int, set[Port]] = {}  # the transitions that take inputs, each with their ports
        for transition in system.transitions:
            ports = {letter.port for letter in system.moved(transition, is_input=True)}
            if ports:
                self._taking[transition] = ports
        conditions = dict.fromkeys(self._needs_besides_input(transition) for transition in self._taking)
        self.ready = Waypoint(conditions=tuple(conditions))  # some transition lacks only its input
        self._rotation = count()  # picks which malformed input the next boundary gets
        self._complaints = cache(NetMonitor(system).complaints)
        # What follows a test's path need not be shortest, so the modules far from the ports may stand still.
        self._near = self._transitions_near_ports()
        near_net = replace(self._net, events=[self._net.events[index] for index in self._near])
        self._near_finder = PathFinder(near_net, limit=limit)
        self.sequences: dict[str, TestSequence] = {}
        self.rows: dict[str, str] = {}  # of each goal, in the table of coverage
        self.reached: set[str] = set()  # the goals that a path of the closed net meets

    def _needs_besides_input(self, transition: int) -> Event:
        event = self._net.events[transition]
        return tuple(arc._replace(change=0) for arc in event if arc.place not in self._system.letters)

    def _transitions_near_ports(self) -> list[int]:
        """Those under test, those at the top level, and those of each outermost module that uses a port."""
        outermost = [rule.modules[:1] for rule, _ in self._system.unfolding.firings]
        near = {module for module, event in zip(outermost, self._net.events, strict=True) if self._uses_port(event)}
        near.add(())
        return [index for index, module in enumerate(outermost) if module in near or index in self._own]

    def add_sequences(self, target: SequenceTarget, ready: Waypoint) -> None:
        self.rows[target.name] = _BOUNDARY_ROWS.get(target.kind, "states")
        prefix = self._prefix_to(target, ())
        if prefix is None:
            return
        self.reached.add(target.name)
        if target.kind in _KIND_FORCING:
            self._add(_KIND_FORCING[target.kind], f"Forces the {target.name}.", prefix, [], self._due(prefix))
        if target.kind in _KIND_WITH_FAULT:
            tokens = dict(prefix.marking)
            is_ready = target.kind == "receiving" or any(enables(tokens, condition) for condition in ready.conditions)
            if not is_ready:
                # From a dead end no receiving state follows, but what the system does there is worth as much.
                prefix = self._prefix_to(target, [ready]) or prefix
            self._add_faults(target, prefix)

    def add_walk(self, random: Random) -> None:
        prefix, share = _Prefix(self._net.initial), random.choice(_FAULT_SHARES)
        near = set(self._near)
        likings: dict[int, float] = {}  # each walk has its own, so that some stay long in one loop
        for _ in range(random.choice(WALK_LENGTHS)):
            enabled = self._net.enabled(dict(prefix.marking))
            if not enabled:
                break
            if self._is_ready(prefix) and random.random() < share and (samples := self._samples(prefix, [])):
                prefix.steps.append(random.choice([*broken_structure(samples), *extreme_values(samples)]))
            for transition in enabled:
                likings.setdefault(transition, random.choice((1, 3, 10)) * (1.0 if transition in near else 0.2))
            self._fire(prefix, random.choices(enabled, [likings[one] for one in enabled])[0])
        due = self._due(prefix)
        mistimed = list(wrong_timing(prefix.inputs, due, self._samples(prefix, due))) if self._is_ready(prefix) else []
        why = f"A fresh test: a random walk of {len(prefix.path)} transitions."
        self._add("normal", why, prefix, random.choice(mistimed) if share and mistimed else [], due)

    def _is_ready(self, prefix: _Prefix) -> bool:
        tokens = dict(prefix.marking)
        return any(enables(tokens, condition) for condition in self.ready.conditions)

    def _samples(self, prefix: _Prefix, due: list[Letter]) -> list[Letter]:
        """A valid message for each port, to spoil. Best is the one that is due next, and then the one last sent."""
        firsts = [letters[0] for port, letters in self._system.alphabet.items() if port.is_input]
        return list({letter.port: letter for letter in (*firsts, *prefix.inputs, *due[::-1])}.values())

    def _add_faults(self, target: SequenceTarget, prefix: _Prefix) -> None:
        """Marked states get every fault. The many boundaries get each wrong timing, and the other faults in turn."""
        due = self._due(prefix)
        samples = self._samples(prefix, due)
        faults = list(wrong_timing(prefix.inputs, due, samples))
        turn = next(self._rotation)
        for spoilt in list(broken_structure(samples)), list(extreme_values(samples)):
            if spoilt and target.kind in _BOUNDARY_ROWS:
                spoilt = [spoilt[turn % len(spoilt)]]
            faults += [[one] for one in spoilt]
        for steps in faults:
            name = next(step.fault for step in steps if isinstance(step, SendInput | Malformed) and step.fault)
            self.rows[fault_goal(name)] = "invalid inputs"
            preposition = "in" if target.kind == "receiving" else "after"
            why = f"Sends {name} {preposition} the {target.name}."
            goals = [fault_goal(name), *self._messages_of(prefix, steps)]
            self._add(_KIND_WITH_FAULT[target.kind], why, prefix, steps, due, *goals)

    def _messages_of(self, prefix: _Prefix, fault: list[Step]) -> list[str]:
        """The goals of the mistimed messages, and of what the net must answer to a malformed one."""
        letters = [
            self._system.letter(step.name, step.module, step.args) for step in fault if isinstance(step, SendInput)
        ]
        first = fault[0]
        if isinstance(first, Malformed):
            letters += self._complaints(self._state(prefix), first.module if first.name else None)
        goals = []
        for letter in letters:
            if letter:
                goals += message_goals(letter)
        return goals

    def _state(self, prefix: _Prefix) -> Marking:
        """Of the modules under test, with the inputs that they have yet to take."""
        waiting = frozenset((place, tokens) for place, tokens in prefix.delivered.items() if tokens > 0)
        return self._system.inner(prefix.marking) | waiting

    def _prefix_to(self, target: SequenceTarget, then: Sequence[Waypoint]) -> _Prefix | None:
        waypoints = [*target.waypoints, *then]
        legs = self._finder.shortest(waypoints)
        if legs is None:
            return None
        prefix = _Prefix(self._net.initial, goals=[target.name])
        for number, (waypoint, leg) in enumerate(zip(waypoints, legs, strict=True), 1):
            for transition in leg:
                self._fire(prefix, transition)
            tokens = dict(prefix.marking)
            if target.kind != "receiving" and number <= len(target.waypoints):
                # A state may ask for messages that wait on a port. The path has not taken them, so they are sent now.
                met = next((condition for condition in waypoint.conditions if enables(tokens, condition)), ())
                for arc in met:
                    self._deliver(prefix, arc.place, arc.least, forced=True)
            if number == len(target.waypoints):
                state = self._state(prefix)
                prefix.steps.append(Reach(target.name, {self._net.places[place]: n for place, n in sorted(state)}))
        return prefix

    def _fire(self, prefix: _Prefix, transition: int) -> None:
        system = self._system
        event = self._net.events[transition]
        after = fire(prefix.marking, event)
        assert after is not None
        prefix.marking = after
        prefix.path.append(system.unfolding.describe(transition))
        if transition not in self._own:  # a partner's step, which the system does not see
            return
        for arc in event:
            self._deliver(prefix, arc.place, arc.least)
        if self._own[transition] in system.optional:
            prefix.steps.append(Wait(1))  # the system does this in its own time
        prefix.delivered.subtract(letter.place for letter in system.moved(transition, is_input=True))
        for letter in system.moved(transition, is_input=False):
            prefix.steps.append(Expect(letter.port.name, letter.port.module, letter.arguments))
            prefix.goals += message_goals(letter)

    def _deliver(self, prefix: _Prefix, place: int, least: int, *, forced: bool = False) -> None:
        """If the place is an input port, sends its message until so many are waiting there."""
        letter = self._system.letters.get(place)
        while letter and letter.port.is_input and prefix.delivered[place] < least:
            prefix.delivered[place] += 1
            prefix.steps.append(letter.as_step(forced=forced))
            prefix.inputs.append(letter)
            prefix.goals += message_goals(letter)

    def _due(self, prefix: _Prefix) -> list[Letter]:
        """Inputs that the partners could send next, until each port that can has had one."""
        rest = _Prefix(prefix.marking, delivered=prefix.delivered.copy())
        while True:
            served = {letter.port for letter in rest.inputs}
            wanted = {index for index, ports in self._taking.items() if not ports <= served}
            if not wanted:
                return rest.inputs
            waypoint = Waypoint(tuple(number for number, index in enumerate(self._near) if index in wanted))
            legs = self._near_finder.shortest([waypoint], rest.marking)
            if legs is None:
                return rest.inputs
            for number in legs[0]:
                self._fire(rest, self._near[number])

    def _uses_port(self, event: Event) -> bool:
        return any(arc.place in self._system.letters for arc in event)

    def _add(self, kind: Kind, why: str, prefix: _Prefix, fault: list[Step], due: list[Letter], *goals: str) -> None:
        steps = (*prefix.steps, *fault, *map(Letter.as_step, due))
        # The id depends on the steps alone, so a test keeps it when other parts of the net change.
        id = f"{kind}-{hashlib.sha256(msgspec.json.encode(steps)).hexdigest()[:10]}"
        covered = tuple(dict.fromkeys((*prefix.goals, *goals)))
        self.sequences[id] = TestSequence(
            id=id, kind=kind, why=why, goals=covered, path=tuple(prefix.path), steps=steps
        )
