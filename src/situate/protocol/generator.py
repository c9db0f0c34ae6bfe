"""Makes the six kinds of test sequence: a shortest path to a target, and then, for four of them, an invalid input."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count

import msgspec

from situate.base.progress import Progress
from situate.coverage.goal import GoalOutcome, Status
from situate.protocol.faults import broken_structure, extreme_values, wrong_timing
from situate.protocol.goals import SequenceTarget, fault_goal, message_goals, targets
from situate.protocol.monitor import NetMonitor
from situate.protocol.net import Event, Marking, Waypoint, enables, fire
from situate.protocol.sequence import Expect, Kind, Malformed, Reach, SendInput, Step, TestSequence, Wait
from situate.protocol.space.search import PathFinder
from situate.protocol.system import Letter, System
from situate.protocol.unreached import unreached

_KINDS: dict[str, Kind] = {
    "receiving": "normal",
    "stressful": "after-stress",
    "condition": "after-condition",
    "message": "after-message",
}
_FORCING: dict[str, Kind] = {"stressful": "force-stress", "abnormal": "force-abnormal"}
_ROWS = {"condition": "conditions", "message": "messages"}


@dataclass
class _Drive:
    """A path of the closed net as the harness plays it. A message is delivered when the path has it taken."""

    marking: Marking
    path: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    inputs: list[Letter] = field(default_factory=list)
    goals: list[str] = field(default_factory=list)
    delivered: Counter[int] = field(default_factory=Counter)  # and not taken yet


def generate(
    system: System, limit: int, progress: Progress | None = None
) -> tuple[list[TestSequence], list[GoalOutcome]]:
    generator, aims = _Generator(system, limit), list(targets(system))
    if not any(target.kind == "receiving" for target in aims):
        aims.insert(0, SequenceTarget("state ready to receive", "receiving", (generator.ready,)))
    receiving = [target.waypoints[-1] for target in aims if target.kind == "receiving"]
    conditions = tuple(condition for waypoint in receiving for condition in waypoint.conditions)
    ready = Waypoint(conditions=conditions) if conditions else generator.ready
    for done, target in enumerate(aims, 1):
        generator.aim_at(target, ready)
        if progress:
            progress("generate", done, len(aims))
    sequences = sorted(generator.sequences.values(), key=lambda one: one.id)
    ticked = {name for sequence in sequences for name in sequence.goals}
    outcomes = []
    for name, row in generator.rows.items():
        status: Status = "covered"
        reason = ""
        if name not in ticked and name not in generator.reached:
            status, reason = unreached(system, name, limit)
        outcomes.append(GoalOutcome(name=name, status=status, metric="robustness", kind=row, reason=reason))
    return sequences, outcomes


class _Generator:
    def __init__(self, system: System, limit: int) -> None:
        self._system, self._net = system, system.unfolding.net
        self._finder = PathFinder(self._net, limit=limit)
        self._own = {transition: own for own, transition in enumerate(system.transitions)}
        taken = ((index, {one.port for one in system.moved(index, is_input=True)}) for index in system.transitions)
        self._taking = {index: ports for index, ports in taken if ports}
        needs = (
            tuple(arc._replace(change=0) for arc in self._net.events[index] if arc.place not in system.letters)
            for index in self._taking
        )
        self.ready = Waypoint(conditions=tuple(dict.fromkeys(needs)))  # some transition lacks only its input
        self._turns = count()
        self._complaints = cache(NetMonitor(system).complaints)
        # What follows a test's path need not be shortest, so the modules far from the ports may stand still.
        rules = [rule for rule, _ in system.unfolding.firings]
        near = {
            (),
            *(rule.modules[:1] for rule, event in zip(rules, self._net.events, strict=True) if self._meets(event)),
        }
        self._near = [index for index, rule in enumerate(rules) if rule.modules[:1] in near or index in self._own]
        near_net = replace(self._net, events=[self._net.events[index] for index in self._near])
        self._near_finder = PathFinder(near_net, limit=limit)
        self.sequences: dict[str, TestSequence] = {}
        self.rows: dict[str, str] = {}  # of each goal, in the table of coverage
        self.reached: set[str] = set()  # the goals that a path of the closed net meets

    def aim_at(self, target: SequenceTarget, ready: Waypoint) -> None:
        direct = self._drive(target, ())
        self.rows[target.name] = _ROWS.get(target.kind, "states")
        if direct:
            self.reached.add(target.name)
        if direct and target.kind in _FORCING:
            self._add(_FORCING[target.kind], f"Forces the {target.name}.", direct, [], self._due(direct))
        if direct and target.kind in _KINDS:
            # From a dead end no receiving state follows, but what the system does there is worth as much.
            tokens = dict(direct.marking)
            is_ready = target.kind == "receiving" or any(enables(tokens, one) for one in ready.conditions)
            self._misbehave(target, direct if is_ready else self._drive(target, [ready]) or direct)

    def _misbehave(self, target: SequenceTarget, drive: _Drive) -> None:
        """Marked states get every fault. The many boundaries get each wrong timing, and the other faults in turn."""
        due = self._due(drive)
        firsts = [letters[0] for port, letters in self._system.alphabet.items() if port.is_input]
        samples = list({letter.port: letter for letter in (*firsts, *drive.inputs, *due[::-1])}.values())
        faults = list(wrong_timing(drive.inputs, due, samples))
        turn = next(self._turns)
        for spoilt in list(broken_structure(samples)), list(extreme_values(samples)):
            if spoilt and target.kind in _ROWS:
                spoilt = [spoilt[turn % len(spoilt)]]
            faults += [[one] for one in spoilt]
        for steps in faults:
            name = next(step.fault for step in steps if isinstance(step, SendInput | Malformed) and step.fault)
            self.rows[fault_goal(name)] = "invalid inputs"
            why = f"Sends {name} {'in' if target.kind == 'receiving' else 'after'} the {target.name}."
            self._add(_KINDS[target.kind], why, drive, steps, due, fault_goal(name), *self._messages_of(drive, steps))

    def _messages_of(self, drive: _Drive, fault: list[Step]) -> list[str]:
        """The goals of the mistimed messages, and of what the net must answer to a malformed one."""
        letters = [
            self._system.letter(step.name, step.module, step.args) for step in fault if isinstance(step, SendInput)
        ]
        if isinstance(first := fault[0], Malformed):
            letters += self._complaints(self._state(drive), first.module if first.name else None)
        return [name for letter in letters if letter for name in message_goals(letter)]

    def _state(self, drive: _Drive) -> Marking:
        """Of the modules under test, with the inputs that they have yet to take."""
        return self._system.inner(drive.marking) | frozenset((+drive.delivered).items())

    def _drive(self, target: SequenceTarget, then: Sequence[Waypoint]) -> _Drive | None:
        waypoints = [*target.waypoints, *then]
        if (legs := self._finder.shortest(waypoints)) is None:
            return None
        drive = _Drive(self._net.initial, goals=[target.name])
        for number, (waypoint, leg) in enumerate(zip(waypoints, legs, strict=True), 1):
            for transition in leg:
                self._fire(drive, transition)
            tokens = dict(drive.marking)
            if target.kind != "receiving" and number <= len(target.waypoints):
                met = next((condition for condition in waypoint.conditions if enables(tokens, condition)), ())
                for arc in met:
                    self._deliver(drive, arc.place, arc.least, forced=True)
            if number == len(target.waypoints):
                state = self._state(drive)
                drive.steps.append(Reach(target.name, {self._net.places[place]: n for place, n in sorted(state)}))
        return drive

    def _fire(self, drive: _Drive, transition: int) -> None:
        system, event = self._system, self._net.events[transition]
        after = fire(drive.marking, event)
        assert after is not None
        drive.marking = after
        drive.path.append(system.unfolding.describe(transition))
        if transition not in self._own:
            return
        for arc in event:
            self._deliver(drive, arc.place, arc.least)
        if self._own[transition] in system.optional:
            drive.steps.append(Wait(1))
        drive.delivered.subtract(letter.place for letter in system.moved(transition, is_input=True))
        for letter in system.moved(transition, is_input=False):
            drive.steps.append(Expect(letter.port.name, letter.port.module, letter.arguments))
            drive.goals += message_goals(letter)

    def _deliver(self, drive: _Drive, place: int, least: int, *, forced: bool = False) -> None:
        letter = self._system.letters.get(place)
        while letter and letter.port.is_input and drive.delivered[place] < least:
            drive.delivered[place] += 1
            drive.steps.append(letter.as_step(forced=forced))
            drive.inputs.append(letter)
            drive.goals += message_goals(letter)

    def _due(self, drive: _Drive) -> list[Letter]:
        """Inputs that the partners could send next, until each port that can has had one."""
        rest = _Drive(drive.marking, delivered=drive.delivered.copy())
        while True:
            served = {letter.port for letter in rest.inputs}
            wanted = {index for index, ports in self._taking.items() if not ports <= served}
            waypoint = Waypoint(tuple(number for number, index in enumerate(self._near) if index in wanted))
            if not wanted or not (legs := self._near_finder.shortest([waypoint], rest.marking)):
                return rest.inputs
            for number in legs[0]:
                self._fire(rest, self._near[number])

    def _meets(self, event: Event) -> bool:
        return any(arc.place in self._system.letters for arc in event)

    def _add(self, kind: Kind, why: str, drive: _Drive, fault: list[Step], due: list[Letter], *goals: str) -> None:
        steps = (*drive.steps, *fault, *map(Letter.as_step, due))
        id = f"{kind}-{hashlib.sha256(msgspec.json.encode(steps)).hexdigest()[:10]}"
        ticked = tuple(dict.fromkeys((*drive.goals, *goals)))
        self.sequences[id] = TestSequence(id=id, kind=kind, why=why, goals=ticked, path=tuple(drive.path), steps=steps)
