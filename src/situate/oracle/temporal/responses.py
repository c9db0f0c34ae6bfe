"""The fast lane for a property of the form `always (occurs request implies eventually occurs answer)`.

It takes notes as a scenario's fast lane does, and gives the same counts as `PropertyMonitor`: each binding counts once,
and the messages of one instant have no order.
"""

from collections.abc import Sequence
from itertools import chain

from situate.model import expression as e
from situate.model.expression import Fragment, Occurs, Temporal
from situate.model.scenario import Lifeline, MessageStep, Property, Scenario
from situate.model.trace import Message
from situate.model.wording import describe, describe_time
from situate.oracle.changes import Binding, Changes
from situate.oracle.formula import dissect
from situate.oracle.observer import Monitor, Observer
from situate.oracle.replay import NEVER, Replay
from situate.oracle.scenarios.batches import Demand
from situate.oracle.scenarios.monitor import ScenarioMonitor
from situate.oracle.scenarios.plan import unfold
from situate.oracle.scenarios.responses import Responses
from situate.oracle.tally import Reason, Tally
from situate.oracle.temporal.monitor import PropertyMonitor


def property_monitor(replay: Replay, requirement: Property, tally: Tally, observers: Sequence[Observer]) -> Monitor:
    """The fast lane where the formula has its form, and else the general monitor."""
    match dissect(requirement.formula):
        case Temporal(interval=None), Occurs() as ask, Temporal("eventually", (Occurs() as answer,), interval):
            is_fixed = all(isinstance(value, e.Constant) for value in e.children(answer))
            # In a scenario, an absent object that the request names may be one of those that `exists` or `count` seeks.
            conditions = requirement.scope.conditions if requirement.scope else ()
            seeks_objects = e.contains(e.And((ask, *conditions)), e.Exists, e.Count)
            if is_fixed and ask.name != answer.name and not (seeks_objects or (interval and interval[0])):
                scenario = Scenario(
                    name=requirement.name,
                    initial=requirement.scope or Fragment(),
                    trigger=(_step(ask),),
                    assertion=(_step(answer),),
                    deadline=interval and interval[1],
                )
                # The scenario's monitor only matches the requests, so its own counts are not wanted.
                monitor = ScenarioMonitor(replay, unfold(scenario), Tally(requirement, lists_failures=False), observers)
                return _PropertyResponses(monitor, scenario, tally)
    return PropertyMonitor(replay, requirement, tally, observers)


def _step(occurs: Occurs) -> MessageStep:
    anyone, text = Lifeline(name=""), describe(occurs).removeprefix("occurs ")
    return MessageStep(name=occurs.name, sender=anyone, receiver=anyone, arguments=occurs.arguments, text=text)


class _PropertyResponses(Responses):
    """A note holds a binding, and whether its demand is certain."""

    def __init__(self, monitor: ScenarioMonitor, scenario: Scenario, tally: Tally) -> None:
        super().__init__(monitor)
        self._replay, self._tally = monitor.replay, tally
        self._names = tuple(variable.name for variable in scenario.initial.variables)
        self._triggered: set[Binding] = set()
        self._undecided: set[Binding] = set()
        self._failed: set[Binding] = set()

    def instant(self, time: int, changes: Changes) -> None:
        self._forget_demands()
        if changes.recording and self._answer.name in self._replay.unrecorded:
            self._doubt_notes()

    def finish(self, last: int, complete: bool) -> None:
        for time, (binding, is_certain) in sorted(self._all_notes(), key=lambda note: note[0]):
            if time <= self._replay.until:
                has_failed = is_certain and complete and self._deadline == NEVER
                self._unanswered(time, binding, has_failed, f"the end of the trace ({describe_time(last)})")
        undecided = self._undecided - self._failed
        kept = self._triggered - self._failed - undecided
        is_closed = complete or last > self._replay.until
        self._tally.passed = len(kept) if is_closed else 0
        self._tally.open = len(undecided) + len(kept) - self._tally.passed

    def _demands(self, message: Message, time: int) -> list[Demand]:
        self._monitor.engine.now = time
        can_fail = self._answer.name not in self._replay.unrecorded
        demands: list[Demand] = []
        for opening in self._monitor.openings(message):
            for _, match in opening.matches:
                is_certain = opening.sure and not match.doubt
                paths: tuple[int, ...] = ()
                if is_certain and time <= self._replay.until:
                    self._triggered.add(match.bound)
                    paths = (0,)
                demands.append((self._answer.key(match.bound), (match.bound, is_certain and can_fail), paths))
        return demands

    def _reconsider(self, message: Message, time: int) -> None:
        """An answer counts also if it came before its request in the same instant."""
        messages = self._replay.world.messages
        if message is next(one for one in reversed(messages) if one.name == message.name):
            answer = self._answerer()
            for one in messages:
                if isinstance(one, Message) and one.name == self._answer.name:
                    answer(one, time)

    def _hand_over(self, before: int) -> None:
        """The requests before this time have run out. With NEVER, an answer has come that may be for any."""
        if before == NEVER:
            self._doubt_notes()
            return
        waiting = {}
        while self._notes and next(iter(self._notes.values()))[0][0] < before:
            key = next(iter(self._notes))
            notes = self._notes.pop(key)
            for time, (binding, is_certain) in notes:
                if time < before:
                    deadline = describe_time(time + self._deadline)
                    self._unanswered(time, binding, is_certain, f"the deadline ({deadline})")
            rest = [(time, note) for time, note in notes if time >= before and note[0] not in self._failed]
            if rest:
                waiting[key] = rest
        if waiting:  # the keys have to stay in the order of their oldest notes
            waiting.update(self._notes)
            self._notes.clear()
            self._notes.update(sorted(waiting.items(), key=lambda item: item[1][0][0]))

    def _all_notes(self) -> list[tuple[int, tuple[Binding, bool]]]:
        return [(time, (binding, sure)) for time, (binding, sure) in chain.from_iterable(self._notes.values())]

    def _doubt_notes(self) -> None:
        for notes in self._notes.values():
            notes[:] = [(time, (binding, False)) for time, (binding, _) in notes]

    def _unanswered(self, time: int, binding: Binding, has_failed: bool, limit: str) -> None:
        if has_failed and binding not in self._failed:
            self._failed.add(binding)
            text = self._answer.message.text
            reason = Reason(f"missing: {text}", f"`{text}` did not come by {limit}")
            self._tally.fail(time, self._names, binding, lambda: reason)
        elif not has_failed and time <= self._replay.until:
            self._undecided.add(binding)
