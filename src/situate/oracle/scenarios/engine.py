"""Matches paths from a cursor, position by position. Triggers, assert parts, `neg` and `par` all work this way.

An attempt matches a set of paths. Each of its threads is one path at the step that it waits for, and is indexed by what
it waits for: a message, a condition or a time. A thread never moves; a match makes a new one for the next step. Inside
a ban the old thread stays as well, unless a later match could add nothing, and so a ban sees every way of breaking it.

Missing data makes threads doubtful. The invariant: however the gaps are filled, each thread without doubt is matched at
least as well by a real way through its path, and each real way is matched at least as well by some thread. So what a
thread without doubt completes is certain, and what no thread completes is certainly not there.

- A message that may match makes a doubtful thread for the next step, and the old thread stays.
- A step that may match at any time in a gap makes one thread, which follows the rest of the path in outline. The old
  thread goes on as the latest way through the path. When that is spoilt and not even the outline is ahead, all are.

A position costs time for the threads that it wakes. Threads with the same future are merged whenever an attempt's
threads have doubled, so their number follows the open timers and the distinct values, not the trace's length.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product

from situate.model import expression as e
from situate.model.trace import Message
from situate.oracle.agenda import Agenda
from situate.oracle.changes import BindingTable, Changes, Key
from situate.oracle.replay import Replay
from situate.oracle.scenarios.conditions import ConditionReader, Matches
from situate.oracle.scenarios.outlines import bans_more_from_earlier
from situate.oracle.scenarios.steps import (
    ANYONE,
    CompiledStep,
    ContextStep,
    Doubt,
    InstantStep,
    Match,
    PathEnd,
    SignalStep,
    TogetherStep,
    WatchStep,
    distinct,
)
from situate.oracle.scenarios.threads import (
    UNLISTED,
    Attempt,
    BranchAttempt,
    Cursor,
    Marks,
    OutlineLink,
    Thread,
    Watcher,
    room_for,
    twins,
)
from situate.oracle.tally import Tally
from situate.semantics import paths as p

_PARTLY_UNKNOWN = object()
"""The key of the threads that wait for a message with a value that `let` could not read."""


@dataclass(slots=True)
class _WaitingRow:
    """The threads that wait for one context step with the same objects and values."""

    found: Matches  # when it was last evaluated
    threads: dict[Thread, None] = field(default_factory=dict)


class Engine:
    """The threads of one scenario. After each position, and after `begin`, the caller has to call `settle`."""

    def __init__(self, replay: Replay, tally: Tally) -> None:
        self.replay, self.world = replay, replay.world
        self.now = 0
        self.reader = ConditionReader(replay, tally, lambda: self.now)
        self.agenda = Agenda[Thread | Attempt](replay)
        self._late_spoilers: dict[Watcher, PathEnd] = {}  # they spare a path that moves on at this very position
        self._late_doubters: list[Watcher] = []  # likewise
        # The threads that wait for a message: by its name, their step, and the arguments that they know in advance.
        self.for_message: dict[str, dict[SignalStep, dict[Hashable, dict[Thread, None]]]] = {}
        self._for_context: dict[ContextStep, BindingTable[_WaitingRow]] = {}
        self._position = 0  # counts the contexts, messages and timers so far
        self._to_review: list[Attempt] = []  # they have begun or lost a thread since the last `settle`
        self._crowded: dict[Attempt, None] = {}  # they have more threads than room

    # Positions

    def context(self, changes: Changes) -> None:
        woken: list[tuple[Thread, Match | Matches]] = []
        for step, table in self._for_context.items():
            if not table.rows:
                continue
            for key in table.affected(step.reads, changes):
                row, found = table.rows[key], step.search(self.reader, key)
                if found != row.found:
                    row.found = found
                    woken += ((thread, found) for thread in row.threads)
        if changes.recording:  # a message that is unrecorded from now on may come at any time
            for name in sorted(self.replay.unrecorded):
                woken += ((thread, Match(thread.bound, Doubt.WHEN)) for thread in self._waiting_for(name))
        self._wake(woken)

    def _waiting_for(self, name: str) -> Iterator[Thread]:
        for waiting in self.for_message.get(name, {}).values():
            for threads in waiting.values():
                yield from threads

    def message(self, message: Message) -> None:
        woken: list[tuple[Thread, Match | Matches]] = []
        for step, waiting in self.for_message.get(message.name, {}).items():
            if not waiting:
                continue
            key = step.key_of(message)
            if step.is_whole(key):
                groups = [(step.accept, waiting.get(key, ())), (step.compare, waiting.get(_PARTLY_UNKNOWN, ()))]
            else:  # the message lacks an argument, so it may be for any of them
                groups = [(step.compare, threads) for threads in waiting.values()]
            for test, threads in groups:
                for thread in threads:
                    match = test(self.reader, message, thread.bound)
                    if match:
                        woken.append((thread, match))
        self._wake(woken)

    def next_timers(self) -> None:
        """Handles what is due first: all the `neg for` steps of that time, or else all its limits."""
        self.now = self.agenda.due
        due = self.agenda.pop()
        self._wake([(one, Match(one.bound)) for one in due if isinstance(one, Thread)])
        for one in due:
            if one.alive and isinstance(one, Attempt):
                one.expired()

    def settle(self) -> None:
        """Does what had to wait until every thread had seen the position."""
        while self._late_doubters:
            self._late_doubters.pop().cast_doubt()
        while self._late_spoilers:
            watcher, end = self._late_spoilers.popitem()
            if watcher.step.watch.origin == "consider" and watcher.owners[0].asked == self._position:
                # A step asked for that message, so it is allowed, and the watch begins anew.
                self.begin(watcher, [watcher.step.paths[end.number]], watcher.bound)
            else:
                self._spoil(watcher, end)
        while self._to_review:
            attempt = self._to_review.pop()
            if attempt.alive:
                self._review(attempt)
        while self._crowded:
            self._merge(self._crowded.popitem()[0])

    def _review(self, attempt: Attempt) -> None:
        """The attempt has begun, or has lost a thread."""
        if isinstance(attempt, BranchAttempt):
            # A `par` is over when one branch cannot complete, or when no branch can complete in another way.
            if not attempt.threads or all(map(_has_arrived, attempt.siblings())):
                self.drop(attempt.owner)
        elif not attempt.threads:
            attempt.exhausted()
            self.cancel(attempt)

    def _wake(self, woken: list[tuple[Thread, Match | Matches]]) -> None:
        """Watchers go first, so that a path that is spoilt at this position does not move on."""
        self._position += 1
        if len(woken) > 1:
            woken.sort(key=lambda pair: -pair[0].attempt.depth)
        for thread, cause in woken:
            if thread.alive:
                cursors = self._take(thread, cause) if isinstance(cause, Match) else self._look(thread, cause)
                self.enter(thread.attempt, cursors)

    def _merge(self, attempt: Attempt) -> None:
        for first, twin in twins(attempt.threads):
            if first.doubt is Doubt.WHEN and first.outline:  # it now stands for ways that its origin does not bound
                first.outline.thread = None
                first.outline = None
            self.drop(twin)
        attempt.room = room_for(len(attempt.threads))

    # Entering steps

    def begin(
        self, attempt: Attempt, paths: Iterable[CompiledStep | PathEnd], bound: Key, doubt: Doubt = Doubt.NONE
    ) -> None:
        self.begin_at(attempt, [Cursor(path, bound, (), doubt) for path in paths])

    def begin_at(self, attempt: Attempt, cursors: list[Cursor]) -> None:
        self.enter(attempt, cursors[::-1])
        self._to_review.append(attempt)

    def enter(self, attempt: Attempt, pending: list[Cursor]) -> None:
        """Takes paths from the cursor as far as they get without waiting, the last one first."""
        while pending and attempt.alive:
            thread = self._thread(attempt, pending.pop())
            if thread is None or not thread.alive:
                continue
            step = thread.step
            if thread.arrived:
                self._arrive(attempt, thread)
            elif isinstance(step, SignalStep):
                pending += self._await_message(thread, step)
            elif isinstance(step, ContextStep):
                pending += self._await_context(thread, step)
            elif isinstance(step, WatchStep):
                thread.due = self.now + (step.watch.duration or 0)
                self.agenda.add(thread.due, thread)
            elif isinstance(step, TogetherStep):
                branches = [BranchAttempt(thread) for _ in step.branches]
                thread.inner += branches
                doubt = Doubt.WHEN if thread.doubt is Doubt.WHEN else Doubt.NONE
                for branch, path in zip(branches, step.branches, strict=True):
                    self.begin(branch, [path], thread.bound, doubt)
        if len(attempt.threads) > attempt.room:
            self._crowded[attempt] = None

    def marked(self, step: CompiledStep, bound: Key, marks: Marks) -> Marks:
        """With a mark for each of the ways in which the step's condition holds now."""
        if not step.probes:
            return marks
        return marks + tuple(mark for mark, holds in step.probes if holds(self.world, *bound))

    def _thread(self, attempt: Attempt, cursor: Cursor) -> Thread | None:
        """The thread for the next step that waits, with the `neg`s before it watching."""
        step, bound, marks, doubt, absent, lasting, outline = cursor
        watches = []
        while isinstance(step, InstantStep | WatchStep):
            if isinstance(step, WatchStep):
                watches.append((step, bound))
                if step.watch.duration is not None:
                    break
            else:
                match = step.apply(self.reader, bound, absent)
                if match is None:
                    return None
                bound, marks, doubt = match.bound, self.marked(step, match.bound, marks), max(doubt, match.doubt)
                if not isinstance(step.written, p.Forget):  # from an earlier cursor it may read something else
                    outline = None
            step = step.next
        if any(not watcher.owners for watcher in lasting):  # one has spoilt its threads at this very position
            return None
        thread = Thread(attempt, Cursor(step, bound, marks, doubt, None, lasting, outline))
        attempt.threads[thread] = None
        if outline and doubt is Doubt.WHEN:
            outline.thread = thread
        for watcher in lasting:
            watcher.owners.append(thread)
        for watch, bound_then in watches:
            if thread.alive and watch.paths:
                watcher = Watcher(thread, watch, bound_then)
                if watch.watch.lasting:
                    thread.lasting += (watcher,)
                    attempt.lasting.append(watcher)
                else:
                    thread.inner.append(watcher)
                self.begin(watcher, watch.paths, bound_then)
        return thread

    def _arrive(self, attempt: Attempt, thread: Thread) -> None:
        if isinstance(attempt, Watcher):
            self._complete_ban(attempt, thread)
        elif isinstance(attempt, BranchAttempt):
            self._complete_branch(attempt, thread)
        else:
            attempt.reached(thread)

    def _complete_ban(self, watcher: Watcher, thread: Thread) -> None:
        """A path of a `neg` has completed. That spoils the threads that it watches for, or puts them in doubt."""
        end, watch = thread.step, watcher.step.watch
        assert isinstance(end, PathEnd)
        self.drop(thread)
        # Otherwise a thread that moves on at this very position is spared, as when one message does both.
        at_once = watch.lasting or not (watch.lenient or end.by_message)
        if thread.doubt and at_once:
            watcher.cast_doubt()
        elif thread.doubt:
            self._late_doubters.append(watcher)
        elif at_once:
            self._spoil(watcher, end)
        else:
            self._late_spoilers[watcher] = end

    def _complete_branch(self, branch: BranchAttempt, thread: Thread) -> None:
        """The `par` completes once for each choice of ways by which its other branches have arrived."""
        owner, step = branch.owner, branch.owner.step
        assert isinstance(step, TogetherStep)
        choices = []
        for sibling in branch.siblings():
            ends = [thread] if sibling is branch else [end for end in sibling.threads if end.arrived]
            choices.append({(end.marks, end.lasting, end.doubt): end for end in ends}.values())
        for chosen in product(*choices):
            marks, lasting, doubt = owner.marks, owner.lasting, owner.doubt
            for end in chosen:
                marks, lasting, doubt = marks + end.marks, lasting + end.lasting, max(doubt, end.doubt)
            cursor = Cursor(step.next, owner.bound, marks, doubt, None, lasting)
            if owner.doubt is Doubt.WHEN:
                cursor = cursor._replace(outline=owner.outline)
            elif doubt is Doubt.WHEN:
                cursor = cursor._replace(step=step.outline)
            self.enter(owner.attempt, [cursor])
        if all(map(_has_arrived, branch.siblings())):
            self.drop(owner)

    def _await_message(self, thread: Thread, step: SignalStep) -> list[Cursor]:
        key = step.key(thread.bound)
        thread.key = key if step.is_whole(key) else _PARTLY_UNKNOWN
        waiting = self.for_message.setdefault(step.name, {}).setdefault(step, {})
        waiting.setdefault(thread.key, {})[thread] = None
        return self._take(thread, Match(thread.bound, Doubt.WHEN)) if step.name in self.replay.unrecorded else []

    def _await_context(self, thread: Thread, step: ContextStep) -> list[Cursor]:
        key = step.key(thread.bound)
        found = step.search(self.reader, key)
        cursors = self._look(thread, found)
        if thread.alive:
            if step not in self._for_context:
                self._for_context[step] = BindingTable(e.Exists(step.fragment), step.used)
            table, thread.key = self._for_context[step], key
            row = table.rows.get(key) or table.add(key, _WaitingRow(found))
            row.threads[thread] = None
        return cursors

    # Matching steps: each gives the cursors behind the step

    def _look(self, thread: Thread, found: Matches) -> list[Cursor]:
        """Takes each of the matches that a context step has now."""
        step = thread.step
        assert isinstance(step, ContextStep)
        found = distinct(found, thread.bound)
        if step.repeats:  # what has stopped holding can come to hold again
            thread.seen = {new for new in thread.seen if found.get(new)}
            thread.doubted = {new for new in thread.doubted if new in found}
        cursors = []
        for new, sure in found.items():
            if thread.alive:
                cursors += self._take(thread, Match(thread.bound + new, Doubt.NONE if sure else Doubt.WHEN))
        return cursors

    def _take(self, thread: Thread, match: Match) -> list[Cursor]:
        step = thread.step
        assert isinstance(step, CompiledStep)
        new = match.bound[len(thread.bound) :][: len(step.variables)]  # the objects of the step's own variables
        if new in thread.seen:
            return []
        if isinstance(step, SignalStep):
            self._note_asked(thread, match)
        if thread.doubt is Doubt.WHEN:  # an outline takes whatever may match
            self.drop(thread)
            return [Cursor(step.next, thread.bound, (), Doubt.WHEN, None, thread.lasting, thread.outline)]
        if match.doubt:
            thread.doubted = thread.doubted or set()  # most threads share one empty frozenset
            thread.doubted |= {new if len(new) == len(step.variables) else ANYONE}
        if match.doubt is Doubt.WHEN:
            if thread.outline:  # it began earlier, so it is at least as far as a new one would get
                return []
            thread.outline = OutlineLink()
            return [Cursor(step.outline, thread.bound, (), Doubt.WHEN, None, thread.lasting, thread.outline)]
        doubt = max(thread.doubt, match.doubt)
        if not step.survives_doubt and (new in thread.doubted or ANYONE in thread.doubted):
            doubt = Doubt.WHETHER
        if not match.doubt:
            self._use_up(thread, step, new)
        # Only a thread that has no other way left bounds the outline's ways from behind.
        is_latest_way = not (thread.alive or step.site.role.every_match or match.bound != thread.bound)
        outline = thread.outline if is_latest_way else None
        marks = self.marked(step, match.bound, thread.marks)
        return [Cursor(step.next, match.bound, marks, doubt, match.absent, thread.lasting, outline)]

    def _use_up(self, thread: Thread, step: CompiledStep, new: Key) -> None:
        """The thread has surely matched for these objects, and stays only if it can match again."""
        if isinstance(step, SignalStep) and step.repeats:
            return
        if step.variables or (isinstance(step, ContextStep) and step.repeats):
            thread.seen = thread.seen or set()
            thread.seen |= {new}
        else:
            self.drop(thread)

    def _note_asked(self, thread: Thread, match: Match) -> None:
        """A `consider` around a `par` allows the message that a branch takes."""
        attempt = thread.attempt
        while isinstance(attempt, BranchAttempt):
            owner = attempt.owner
            owner.asked = self._position
            watchers = (one for one in owner.inner if isinstance(one, Watcher))
            if (match.doubt or thread.doubt) and any(one.step.watch.origin == "consider" for one in watchers):
                owner.doubt = max(owner.doubt, Doubt.WHETHER)
            attempt = owner.attempt

    # Ending threads

    def _spoil(self, watcher: Watcher, end: PathEnd) -> None:
        owners, watcher.owners = watcher.owners, []
        for thread in owners:
            if thread.alive:
                attempt = thread.attempt
                while isinstance(attempt, BranchAttempt):
                    attempt = attempt.owner.attempt
                attempt.spoilt(watcher, end)
                self.drop(thread)
                self._spoil_earlier_ways(thread, watcher.step.watch, end)
        self.cancel(watcher)

    def _spoil_earlier_ways(self, latest: Thread, watch: p.Watch, end: PathEnd) -> None:
        """The earlier ways through the path are spoilt too, unless they may have left the `neg` behind."""
        earliest = latest.outline and latest.outline.thread
        if not earliest or not bans_more_from_earlier(watch, watch.paths[end.number]):
            return
        if isinstance(latest.step, CompiledStep) and latest.step.site.role.every_match:
            return
        if watch.lasting or latest.arrived or earliest.step.index <= latest.step.index:
            self.drop(earliest)

    def drop(self, thread: Thread) -> None:
        """Ends the thread with all that watches for it, and takes it out of its index."""
        if not thread.alive:
            return
        thread.alive = False
        del thread.attempt.threads[thread]
        self._to_review.append(thread.attempt)
        for inner in thread.inner:
            self.cancel(inner)
        thread.inner = []
        step = thread.step
        if thread.key is UNLISTED:
            return
        if isinstance(step, SignalStep):
            waiting = self.for_message[step.name][step]
            del waiting[thread.key][thread]
            if not waiting[thread.key]:
                del waiting[thread.key]
        elif isinstance(step, ContextStep):
            table = self._for_context[step]
            del table.rows[thread.key].threads[thread]
            if not table.rows[thread.key].threads:
                table.remove(thread.key)

    def cancel(self, attempt: Attempt) -> None:
        attempt.alive = False
        for thread in list(attempt.threads):
            self.drop(thread)
        if not isinstance(attempt, Watcher | BranchAttempt):  # these share the outermost attempt's list
            while attempt.lasting:
                self.cancel(attempt.lasting.pop())

    def limit(self, attempt: Attempt, time: int) -> None:
        """The attempt expires behind every position of that time."""
        self.agenda.add(time, attempt, rank=1)


def _has_arrived(branch: Attempt) -> bool:
    return bool(branch.threads) and all(thread.arrived for thread in branch.threads)
