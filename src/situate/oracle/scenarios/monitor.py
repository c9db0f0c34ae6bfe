"""Judges one scenario: its trigger makes activations, and each is followed until it passes or fails.

An activation fails only if it is certain and no thread, doubtful or not, gets through its assert part. It passes only
if it is certain and a thread without doubt gets through. One that is uncertain and is answered counts for nothing, and
so does one after the header's `until` unless it fails. Whatever else remains is open.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from situate.model.trace import Message
from situate.model.wording import describe_time
from situate.oracle.changes import Binding, Changes, Key, reads_of
from situate.oracle.observer import Handler, Listeners, Monitor, Observer
from situate.oracle.replay import NEVER, Replay
from situate.oracle.scenarios.attempts import Activation, Start
from situate.oracle.scenarios.engine import Engine
from situate.oracle.scenarios.plan import EarlyBans, Unfolded, plan_of
from situate.oracle.scenarios.starts import ContextStarts, InitialBindings, Opening, openings_at
from situate.oracle.scenarios.steps import ANYONE, CompiledStep, Doubt, PathEnd, SignalStep
from situate.oracle.scenarios.threads import Cursor, Marks, Thread, room_for, twins
from situate.oracle.tally import Reason, Tally
from situate.semantics.world import Entity

STALE = 10_000_000
"""A trigger that completes more than this many microseconds after `initial` stopped holding gets a warning."""


class ScenarioMonitor(Monitor):
    """With a tally that is not `lists_failures`, it only seeks a witness for requirement coverage."""

    def __init__(self, replay: Replay, unfolded: Unfolded, tally: Tally, observers: Sequence[Observer] = ()) -> None:
        scenario, initial = unfolded.scenario, unfolded.initial
        self._plan = plan = plan_of(unfolded)
        self.trigger, self.assertion, self._names = plan.trigger, plan.assertion, plan.names
        self.by_message = plan.by_name
        self.replay, self.tally, self.engine = replay, tally, Engine(replay, tally)
        self.listeners = Listeners(scenario.name, observers)
        self.deadline, self._within = scenario.deadline, scenario.trigger_within
        self.completed: list[tuple[Start, Thread]] = []  # at this position
        self.passing: list[tuple[Activation, Marks]] = []  # likewise
        self._open: dict[Activation, None] = {}
        self._newcomers: dict[Activation, dict[Entity, str]] = {}  # with the classes that their variables ask for
        self._waiting: list[Start] = []  # those without a time limit; some may have ended
        self._latest: dict[Binding, Start] = {}  # of them
        self._room = room_for(0)
        self._last_message = -NEVER  # when one of its messages last came, or may have
        reader = self.engine.reader
        self._by_context = [
            ContextStarts(reader, steps, plan.lasting, local=not set(steps[0].after) <= set(plan.names))
            for steps in plan.by_fragment.values()
        ]
        self._warns_if_stale = tally.lists_failures and scenario.trigger_while is None and bool(initial.conditions)
        self._lapsed: dict[Binding, int] = {}  # when `initial` stopped holding while a start waited
        # A trigger that opens with a message looks `initial` up when that comes, which is cheaper than following it.
        follows_initial = plan.by_fragment or not scenario.trigger or (self._warns_if_stale and plan.trigger_waits)
        self._initial = InitialBindings(reader, initial) if follows_initial else None
        self._start_attributes = reads_of(initial.conditions).attributes.union(
            *(starts.reads.attributes for starts in self._by_context)
        )

    # The trace

    def handlers(self) -> dict[str, Handler]:
        return dict.fromkeys(self._plan.signals, self.message)

    def instant(self, time: int, changes: Changes) -> None:
        self.engine.now = time
        if changes.recording and not changes.first:
            self._last_message = time
        if self._newcomers and changes.population:
            self._drop_mistaken_activations()
        self.engine.context(changes)
        if self._initial and self._may_start(time) and self._may_move_starts(changes):
            self._start_by_context(self._initial, time, changes)
        self._settle()

    def message(self, message: Message, time: int) -> None:
        self.engine.now = self._last_message = time
        early_bans = self._plan.early_bans
        if early_bans and message.name in early_bans.searches and self.tally.lists_failures:
            self._ban_early(early_bans, message, time)
        self.engine.message(message)
        if message.name in self.by_message and self._may_start(time):
            for opening in self.openings(message):
                self._start(opening)
        self._settle()

    def elapse(self, time: int) -> int:
        while self.engine.agenda.due < time:
            self.engine.next_timers()
            self._settle()
        return self.engine.agenda.due

    def finish(self, last: int, complete: bool) -> None:
        for activation in [activation for activation in self._open if activation.is_late]:
            self._close(activation)  # that the trace ends is no failure of theirs
        if complete and self.deadline is None:
            self.engine.now = last
            for activation in sorted(self._open, key=lambda activation: activation.times[0]):
                activation.expired()
            self._settle()
        self.tally.open += sum(len(activation.times) for activation in self._open)
        self.engine.reader.finish()

    def excuse(self, time: int) -> None:
        left_open = self.tally.open  # for lack of data, which no break makes up for
        self.finish(time - 1, complete=False)
        self.tally.excused += self.tally.open - left_open
        self.tally.open = left_open

    # Starts

    def openings(self, message: Message) -> list[Opening]:
        openings = openings_at(self.engine.reader, self.by_message[message.name], message)
        for opening in openings:
            opening.marks = self._initial_marks(opening.binding)
        return openings

    def show_trigger(self, marks: Marks) -> None:
        self.tally.shown.update(["triggered"], (f"trigger {mark}" for mark in marks))

    def _may_start(self, time: int) -> bool:
        """After `until` a failure still counts, but a witness does not."""
        return self.tally.lists_failures or time <= self.replay.until

    def _may_move_starts(self, changes: Changes) -> bool:
        is_read = not self._start_attributes.isdisjoint(changes.attributes)
        return is_read or not changes.is_of_values_only or self.engine.reader.lacks_data

    def _initial_marks(self, binding: Binding) -> Marks:
        return tuple(mark for mark, holds in self._plan.probes if holds(self.replay.world, *binding))

    def _start_by_context(self, initial: InitialBindings, time: int, changes: Changes) -> None:
        initial.update(changes, time)
        marks = {binding: self._initial_marks(binding) for binding in initial.sure.gained}
        if isinstance(self.trigger[0], PathEnd):  # there is no trigger, so `initial` becoming true is the trigger
            for binding, since in initial.risen.items():
                sure = since is None or (self._plan.gains_nothing_early and self._was_quiet(since))
                cursor = Cursor(self.trigger[0], binding, marks[binding])
                self.engine.begin_at(Start(self, binding, sure, since), [cursor])
        for starts in self._by_context:
            for opening in starts.at(changes, time, initial, marks):
                self._start(opening)
        if self._warns_if_stale:
            self._note_lapses(initial, time)

    def _start(self, opening: Opening) -> None:
        engine, binding = self.engine, opening.binding
        start = Start(self, binding, opening.sure, None)
        if opening.since is not None:
            self._allow_for_gap(start, opening, opening.since)
        cursors = []
        for step, match in opening.matches:
            marks = engine.marked(step, match.bound, opening.marks)
            cursors.append(Cursor(step.next, match.bound, marks, match.doubt, match.absent))
        engine.begin_at(start, cursors)
        if self._within is not None:
            engine.limit(start, engine.now + self._within)
        elif any(not thread.arrived for thread in start.threads):
            # With no limit it may wait for ever, so it is kept only if it adds something to the one before.
            engine.settle()
            earlier = self._latest.get(binding)
            if earlier and earlier.alive and earlier.state() == start.state():
                engine.cancel(start)
            else:
                self._latest[binding] = start
                self._waiting.append(start)

    def _allow_for_gap(self, start: Start, opening: Opening, since: int) -> None:
        """The opening `interim` matched at some time since then. The start stays certain if that changes nothing."""
        steps = [step for step, _ in opening.matches]
        alone = len(self._by_context) == 1 and all(isinstance(step.next, PathEnd) for step in steps)
        message_follows = all(isinstance(step.next, SignalStep) and step.site.rest.plain for step in steps)
        if alone and self._plan.gains_nothing_early and self._was_quiet(since):
            start.since = since
        elif not (message_follows and self._within is None and self._was_quiet(since)):
            start.sure = False

    def _was_quiet(self, since: int) -> bool:
        """Whether none of the scenario's messages can have come since then."""
        return self._last_message < since and self.replay.unrecorded.isdisjoint(self._plan.signals)

    def _note_lapses(self, initial: InitialBindings, time: int) -> None:
        for binding in initial.possible.gained:
            self._lapsed.pop(binding, None)
        for binding in initial.possible.lost:
            latest = self._latest.get(binding)
            if (latest and latest.alive) or any(binding in starts for starts in self._by_context):
                self._lapsed[binding] = time

    def _warn_if_stale(self, start: Start) -> None:
        name, now = self.tally.requirement.name, self.engine.now
        lapsed = self._lapsed.get(start.binding, now)
        if now - lapsed > STALE and self._initial and start.binding not in self._initial.possible.current:
            text = f"{name} is triggered at {describe_time(now)}, but its `initial` last held"
            text += f" at {describe_time(lapsed)}"
            hint = "`initial` only says where a trigger starts; what must still hold goes in `trigger while { … }`"
            self.replay.warn((name, "stale"), text, hint)

    # Activations

    def activate(self, bound: Key, time: int, sure: bool = True, since: int | None = None) -> None:
        """The caller may say that it began earlier, if none of its steps has matched since."""
        self._follow(Activation(self, bound, time, sure, since), self.assertion, self.deadline)

    def _follow(
        self, activation: Activation, assertion: tuple[CompiledStep | PathEnd, ...], deadline: int | None
    ) -> None:
        self._open[activation] = None
        if not activation.sure:
            self._note_newcomers(activation)
        self.engine.begin(activation, assertion, activation.bound)
        if deadline is not None:
            self.engine.limit(activation, activation.times[0] + deadline)

    def _ban_early(self, bans: EarlyBans, message: Message, time: int) -> None:
        """Bans that start when an object appears also hold from a message that names it before then."""
        reader = self.engine.reader
        searches = [one for one in bans.searches[message.name] if one.names_newcomer(reader, message)]
        sure_of: dict[Binding, bool] = {}
        for opening in openings_at(reader, searches, message):
            sure_of[opening.binding] = opening.sure or sure_of.get(opening.binding, False)
        for binding, sure in sure_of.items():
            activation = Activation(self, binding, time, sure, since=None)
            activation.is_early = True
            self._follow(activation, bans.assertion, bans.deadline)

    def _note_newcomers(self, activation: Activation) -> None:
        """An activation may be uncertain because the class of an object that is yet to appear is not known."""
        newcomers = {}
        for entity, variable in zip(self._binding_of(activation), self._plan.variables, strict=True):
            if not entity.type:
                newcomers[entity] = variable.type
        if newcomers:
            self._newcomers[activation] = newcomers

    def _drop_mistaken_activations(self) -> None:
        """Those for an object that has now appeared, and is not of its variable's class."""
        for activation, newcomers in list(self._newcomers.items()):
            appeared = {entity: newcomers.pop(entity) for entity in list(newcomers) if entity.present}
            if any(type not in entity.classes for entity, type in appeared.items()):
                self._close(activation)
            elif not newcomers:
                del self._newcomers[activation]

    def _binding_of(self, activation: Activation) -> Binding:
        scope = self.assertion[0].scope
        return tuple(activation.bound[scope.index(name)] for name in self._names)

    def fail(self, activation: Activation, reason: Callable[[], Reason]) -> None:
        if not activation.sure:
            self.leave_open(activation)
            return
        binding = self._binding_of(activation)
        for time in sorted(activation.times):
            self.tally.fail(time, self._names, binding, reason)
        self._close(activation)

    def leave_open(self, activation: Activation) -> None:
        if not activation.is_late:
            self.tally.open += len(activation.times)
            self.engine.reader.explain_open()
        self._close(activation)

    def _pass(self, activation: Activation, marks: Marks) -> None:
        """Each way that gets through at this position shows its marks, but only the first finds it alive."""
        if activation.sure and not (activation.is_early or activation.is_late):
            self.tally.shown.update(f"assert {mark}" for mark in marks)
            if activation.alive:
                self.tally.passed += len(activation.times)
        if activation.alive:
            self._close(activation)

    def _close(self, activation: Activation) -> None:
        del self._open[activation]
        self._newcomers.pop(activation, None)
        self.engine.cancel(activation)

    def _settle(self) -> None:
        """A new activation may pass or fail at once, so this goes round until nothing more happens."""
        self.engine.settle()
        while self.completed or self.passing:
            self._trigger()
            passing, self.passing = self.passing, []
            for activation, marks in passing:
                self._pass(activation, marks)
            self.engine.settle()
        if self._unlimited() > self._room:
            self._merge()

    def _unlimited(self) -> int:
        """How many starts and activations no time limit will end."""
        return len(self._waiting) + (len(self._open) if self.deadline is None else 0)

    def _merge(self) -> None:
        """One of them stands for all that have its future, so that a position's cost does not grow with the trace."""
        for _, twin in twins(start for start in self._waiting if start.alive):
            self.engine.cancel(twin)
        self._waiting = [start for start in self._waiting if start.alive]
        self._latest = {start.binding: start for start in self._waiting}
        if self.deadline is None:
            for first, other in twins(self._open):
                if self.tally.lists_failures:
                    first.times += other.times
                self._close(other)
        self._room = room_for(self._unlimited())

    def _trigger(self) -> None:
        """Makes the activations of this position."""
        engine = self.engine
        completed, self.completed = self.completed, []
        activations: dict[Key, list[Start]] = {}  # with the starts that make each one certain
        for start, thread in completed:
            binding = self._binding(thread)
            if binding is None or binding in start.done or not self._may_start(engine.now):
                continue
            certain = activations.setdefault(thread.bound, [])
            if start.sure and not thread.doubt and start.doubted.isdisjoint((binding, ANYONE)):
                certain.append(start)
                self._report(start, thread)
        self._use_up_starts(completed)
        for bound, starts in activations.items():
            # It may have begun earlier only if each of its starts may have.
            since = max((engine.now if start.since is None else start.since for start in starts), default=engine.now)
            self.activate(bound, engine.now, sure=bool(starts), since=since if since < engine.now else None)

    def _use_up_starts(self, completed: list[tuple[Start, Thread]]) -> None:
        """A start triggers once for each binding: the first path to complete for certain ends the others."""
        engine = self.engine
        finished: dict[tuple[Start, Binding | None], None] = {}
        for start, thread in completed:
            engine.drop(thread)
            if thread.doubt:
                start.doubted.add(self._binding(thread) or ANYONE)
            else:
                finished[start, self._binding(thread)] = None
        for start, binding in finished:
            assert binding is not None
            start.done.add(binding)
            for thread in [thread for thread in start.threads if self._binding(thread) == binding]:
                engine.drop(thread)
            if binding == start.binding:  # the trigger has no variables, so its outlines have served too
                engine.cancel(start)

    def _report(self, start: Start, thread: Thread) -> None:
        """A path of the trigger has surely completed."""
        end = thread.step.end
        if self.engine.now <= self.replay.until:
            self.show_trigger(thread.marks + end.marks)
            self.listeners.tell(end.number, start.time, self.engine.now)
        if self._lapsed:
            self._warn_if_stale(start)

    def _binding(self, thread: Thread) -> Binding | None:
        """None while the trigger has variables to declare, and for an outline."""
        scope = thread.step.scope
        if thread.doubt is Doubt.WHEN or not set(self._names) <= set(scope):
            return None
        return thread.bound if scope == self._names else tuple(thread.bound[scope.index(name)] for name in self._names)
