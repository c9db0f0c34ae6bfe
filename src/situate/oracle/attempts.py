"""Matches paths from a cursor, position by position. Triggers, assert parts, `neg` and `par` all work this way.

An attempt matches a set of paths. Each of its threads is one path at the step that it waits for, and is indexed by what
it waits for: a message, a condition or a time. A thread never moves; a match makes a new one for the next step.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import product
from typing import Any

from situate.model import expression as e
from situate.model.scenario import Final
from situate.model.trace import Message
from situate.oracle.agenda import Agenda
from situate.oracle.changes import Changes, Key, Table
from situate.oracle.replay import NEVER, Replay
from situate.oracle.steps import ContextStep, End, Instant, SignalStep, Step, TogetherStep, WatchStep

Marks = tuple[str, ...]
"""What a path has shown on its way, for requirement coverage."""


class Attempt:
    __slots__ = ("alive", "depth", "lasting", "threads")

    def __init__(self, parent: Attempt | None = None) -> None:
        self.alive = True
        self.threads: dict[Thread, None] = {}
        self.depth: int = parent.depth if parent else 0  # in how many `neg`s it lies
        self.lasting: list[Watcher] = parent.lasting if parent else []  # they end with the outermost attempt

    def state(self) -> object:
        """Attempts with equal states have the same future."""
        return frozenset(map(Thread.state, self.threads))

    def reached(self, engine: Engine, thread: Thread) -> None:
        """A thread has come to its path's end, or to `final`. It stays until it is dropped."""

    def exhausted(self, engine: Engine) -> None:
        """No thread is left."""
        engine.cancel(self)

    def expired(self, engine: Engine) -> None:
        """The time that was given to `Engine.limit` has passed."""
        engine.cancel(self)

    def spoilt(self, engine: Engine, watcher: Watcher, end: End) -> None:
        """One of its threads is about to be dropped because of `watcher`."""


class Thread:
    __slots__ = ("alive", "asked", "attempt", "bound", "due", "inner", "key", "lasting", "marks", "seen", "step")

    def __init__(self, attempt: Attempt, step: Step | End, bound: Key, marks: Marks, lasting: Lasting) -> None:
        self.attempt, self.step, self.bound, self.marks, self.lasting = attempt, step, bound, marks, lasting
        self.alive = True
        self.inner: list[Attempt] = []  # the watchers and branches that end with it
        self.key: Any = _UNLISTED
        self.due = NEVER
        self.seen: frozenset[Key] | set[Key] = _NOTHING  # the objects for which it has matched its step already
        self.asked = -1  # for `par`: the last position at which a branch took a message

    @property
    def arrived(self) -> bool:
        return isinstance(self.step, End) or isinstance(self.step.written, Final)

    def state(self) -> Hashable:
        inner = tuple(one.state() for one in (*self.inner, *self.lasting))
        return self.step, self.bound, self.marks, self.due, frozenset(self.seen), inner


class Watcher(Attempt):
    """Matches the paths of a `neg` on behalf of the threads that it would spoil."""

    __slots__ = ("bound", "owners", "step")

    def __init__(self, owner: Thread, step: WatchStep, bound: Key) -> None:
        super().__init__(owner.attempt)
        self.depth += 1
        self.owners, self.step, self.bound = [owner], step, bound

    def reached(self, engine: Engine, thread: Thread) -> None:
        assert isinstance(thread.step, End)
        engine.drop(thread)
        watch = self.step.watch
        if watch.lasting or not (watch.lenient or thread.step.by_message):
            engine.spoil(self, thread.step)
        else:
            engine.late_spoilers[self] = thread.step


class Branch(Attempt):
    """Matches one branch of a `par`."""

    __slots__ = ("owner",)

    def __init__(self, owner: Thread) -> None:
        super().__init__(owner.attempt)
        self.owner = owner

    def reached(self, engine: Engine, thread: Thread) -> None:
        owner = self.owner
        assert isinstance(owner.step, TogetherStep)
        ends = [[thread] if one is self else [end for end in one.threads if end.arrived] for one in self._siblings()]
        for chosen in product(*ends):
            marks = owner.marks + tuple(mark for end in chosen for mark in end.marks)
            lasting = owner.lasting + tuple(watcher for end in chosen for watcher in end.lasting)
            engine.enter(owner.attempt, owner.step.next, owner.bound, marks, lasting)
        self.retire(engine)

    def retire(self, engine: Engine) -> None:
        if all(one.threads and all(end.arrived for end in one.threads) for one in self._siblings()):
            engine.drop(self.owner)

    def exhausted(self, engine: Engine) -> None:
        engine.drop(self.owner)

    def spoilt(self, engine: Engine, watcher: Watcher, end: End) -> None:
        self.owner.attempt.spoilt(engine, watcher, end)

    def _siblings(self) -> list[Attempt]:
        return [one for one in self.owner.inner if isinstance(one, Branch)]


Lasting = tuple[Watcher, ...]
_UNLISTED = object()
_NOTHING = frozenset[Key]()


class Engine:
    """The threads of one scenario. After each position, and after `enter`, the caller has to call `settle`."""

    def __init__(self, replay: Replay) -> None:
        self.world = replay.world
        self.now = 0
        self.agenda = Agenda[Thread | Attempt](replay)
        self.late_spoilers: dict[Watcher, End] = {}  # they spare a path that moves on at this very position
        self.for_message: dict[str, dict[SignalStep, dict[Hashable, dict[Thread, None]]]] = {}
        self._for_context: dict[ContextStep, Table[dict[Thread, None]]] = {}
        self._position = 0
        self._thinned: list[Attempt] = []

    # Positions

    def context(self, changes: Changes) -> None:
        woken: list[tuple[Thread, Key]] = []
        world = self.world
        for step, table in self._for_context.items():
            for key in table.affected(step.reads, changes) if table.rows else ():
                if step.holds(world, *key):
                    for thread in table.rows[key]:
                        woken += ((thread, thread.bound + new) for new in step.matches(world, thread.bound))
        self._wake(woken)

    def message(self, message: Message) -> None:
        woken = []
        for step, waiting in self.for_message.get(message.name, {}).items():
            for thread in waiting.get(step.key_of(message), ()) if waiting else ():
                if (bound := step.accept(self.world, message, thread.bound)) is not None:
                    woken.append((thread, bound))
        self._wake(woken)

    def next_timers(self) -> None:
        """Handles what is due first: all the `neg for` steps of that time, or else all its limits."""
        self.now = self.agenda.due
        due = self.agenda.pop()
        self._wake([(one, one.bound) for one in due if isinstance(one, Thread)])
        for one in due:
            if one.alive and isinstance(one, Attempt):
                one.expired(self)

    def settle(self) -> None:
        while self.late_spoilers:
            watcher, end = self.late_spoilers.popitem()
            if watcher.step.watch.origin == "consider" and watcher.owners[0].asked == self._position:
                self.begin(watcher, [watcher.step.paths[end.number]], watcher.bound)
            else:
                self.spoil(watcher, end)
        while self._thinned:
            attempt = self._thinned.pop()
            if attempt.alive and not attempt.threads:
                attempt.exhausted(self)
            elif attempt.alive and isinstance(attempt, Branch):
                attempt.retire(self)

    def _wake(self, woken: list[tuple[Thread, Key]]) -> None:
        """Watchers go first, so that a path that is spoilt at this position does not move on."""
        self._position += 1
        if len(woken) > 1:
            woken.sort(key=lambda pair: -pair[0].attempt.depth)
        for thread, bound in woken:
            if thread.alive:
                self._advance(thread, bound)

    # Threads

    def begin(self, attempt: Attempt, paths: Iterable[Step | End], bound: Key, marks: Marks = ()) -> None:
        for path in paths:
            if attempt.alive:
                self.enter(attempt, path, bound, marks, ())
        self._thinned.append(attempt)

    def enter(self, attempt: Attempt, step: Step | End, bound: Key, marks: Marks, lasting: Lasting) -> None:
        """Takes a path from the cursor as far as it gets without waiting."""
        pending = [(step, bound, marks, lasting)]
        while pending and attempt.alive:
            thread = self._thread(attempt, *pending.pop())
            if thread is None or not thread.alive:
                continue
            step = thread.step
            if thread.arrived:
                attempt.reached(self, thread)
            elif isinstance(step, SignalStep):
                thread.key = step.key(thread.bound)
                self.for_message.setdefault(step.name, {}).setdefault(step, {}).setdefault(thread.key, {})[thread] = (
                    None
                )
            elif isinstance(step, ContextStep):
                found = list(step.matches(self.world, thread.bound))
                for bound in (thread.bound + new for new in found):
                    pending.append((step.next, bound, self.marked(step, bound, thread.marks), thread.lasting))
                if found and not step.forks:
                    self.drop(thread)
                else:
                    thread.seen, thread.key = set(found), step.key(thread.bound)
                    if step not in self._for_context:
                        self._for_context[step] = Table(e.Exists(step.fragment), step.used)
                    table = self._for_context[step]
                    (table.rows.get(thread.key) or table.add(thread.key, {}))[thread] = None
            elif isinstance(step, WatchStep):
                thread.due = self.now + (step.watch.duration or 0)
                self.agenda.add(thread.due, thread)
            elif isinstance(step, TogetherStep):
                branches = [Branch(thread) for _ in step.branches]
                thread.inner += branches
                for branch, path in zip(branches, step.branches, strict=True):
                    self.begin(branch, [path], thread.bound)

    def marked(self, step: Step, bound: Key, marks: Marks) -> Marks:
        return marks + tuple(mark for mark, holds in step.probes if holds(self.world, *bound)) if step.probes else marks

    def _thread(self, attempt: Attempt, step: Step | End, bound: Key, marks: Marks, lasting: Lasting) -> Thread | None:
        """The thread for the next step that waits, with the `neg`s before it watching."""
        watches = []
        while isinstance(step, Instant | WatchStep):
            if isinstance(step, WatchStep):
                watches.append((step, bound))
                if step.watch.duration is not None:
                    break
            elif (after := step.apply(self.world, bound)) is None:
                return None
            else:
                bound, marks = after, self.marked(step, after, marks)
            step = step.next
        if any(not watcher.owners for watcher in lasting):
            return None
        thread = Thread(attempt, step, bound, marks, lasting)
        attempt.threads[thread] = None
        for watcher in lasting:
            watcher.owners.append(thread)
        for watch, then in watches:
            if thread.alive:
                watcher = Watcher(thread, watch, then)
                if watch.watch.lasting:
                    thread.lasting += (watcher,)
                (attempt.lasting if watch.watch.lasting else thread.inner).append(watcher)
                self.begin(watcher, watch.paths, then)
        return thread

    def _advance(self, thread: Thread, bound: Key) -> None:
        step, attempt = thread.step, thread.attempt
        assert isinstance(step, Step)
        if isinstance(step, SignalStep | ContextStep) and step.forks:
            new = tuple(one for one in bound[len(thread.bound) :] if not isinstance(one, int | float | str))
            if new in thread.seen:
                return
            thread.seen = thread.seen or set()
            thread.seen |= {new}
        else:
            self.drop(thread)
        outer = attempt
        while isinstance(step, SignalStep) and isinstance(outer, Branch):
            outer.owner.asked, outer = self._position, outer.owner.attempt
        self.enter(attempt, step.next, bound, self.marked(step, bound, thread.marks), thread.lasting)

    def spoil(self, watcher: Watcher, end: End) -> None:
        owners, watcher.owners = watcher.owners, []
        for thread in owners:
            if thread.alive:
                thread.attempt.spoilt(self, watcher, end)
                self.drop(thread)
        self.cancel(watcher)

    def drop(self, thread: Thread) -> None:
        if not thread.alive:
            return
        thread.alive = False
        del thread.attempt.threads[thread]
        self._thinned.append(thread.attempt)
        for inner in thread.inner:
            self.cancel(inner)
        thread.inner = []
        if thread.key is _UNLISTED:
            return
        if isinstance(step := thread.step, SignalStep):
            waiting = self.for_message[step.name][step]
            del waiting[thread.key][thread]
            if not waiting[thread.key]:
                del waiting[thread.key]
        elif isinstance(step, ContextStep):
            table = self._for_context[step]
            del table.rows[thread.key][thread]
            if not table.rows[thread.key]:
                table.remove(thread.key)

    def cancel(self, attempt: Attempt) -> None:
        attempt.alive = False
        for thread in list(attempt.threads):
            self.drop(thread)
        while attempt.lasting and not isinstance(attempt, Watcher | Branch):
            self.cancel(attempt.lasting.pop())

    def limit(self, attempt: Attempt, time: int) -> None:
        """The attempt expires behind every position of that time."""
        self.agenda.add(time, attempt, rank=1)
