"""Attempts and their threads: the state that the `Engine` keeps while it matches paths."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from situate.model.scenario import Final
from situate.oracle.changes import Key
from situate.oracle.replay import NEVER
from situate.oracle.scenarios.conditions import Absent
from situate.oracle.scenarios.steps import CompiledStep, Doubt, PathEnd, TogetherStep, WatchStep

if TYPE_CHECKING:
    from situate.oracle.scenarios.engine import Engine

Marks = tuple[str, ...]
"""What a path has shown on its way, for requirement coverage."""

Lasting = tuple["Watcher", ...]
UNLISTED = object()
_NOTHING = frozenset[Key]()


@dataclass(eq=False)
class OutlineLink:
    """Ties a thread that missing data left in doubt, and its successors, to the thread that follows its outline."""

    thread: Thread | None = None


class Cursor(NamedTuple):
    """A way through a path that has come as far as `step`."""

    step: CompiledStep | PathEnd
    bound: Key
    marks: Marks = ()
    doubt: Doubt = Doubt.NONE
    absent: Absent | None = None  # named by the message that it has just taken
    lasting: Lasting = ()
    outline: OutlineLink | None = None


def room_for(count: int) -> int:
    """How many there may be before twins are sought again. Doubling keeps the search's cost for each one constant."""
    return 4 + 2 * count


class Attempt:
    __slots__ = ("alive", "depth", "lasting", "room", "threads")

    def __init__(self, parent: Attempt | None = None) -> None:
        self.alive = True
        self.threads: dict[Thread, None] = {}
        self.room = room_for(0)
        self.depth: int = parent.depth if parent else 0  # in how many `neg`s it lies
        self.lasting: list[Watcher] = parent.lasting if parent else []  # they end with the outermost attempt

    def state(self) -> Hashable:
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

    def spoilt(self, engine: Engine, watcher: Watcher, end: PathEnd) -> None:
        """One of its threads is about to be dropped because of `watcher`."""


class Thread:
    __slots__ = (
        "alive", "asked", "attempt", "bound", "doubt", "doubted", "due", "inner", "key", "lasting", "marks", "outline",
        "seen", "step",
    )  # fmt: skip

    def __init__(self, attempt: Attempt, cursor: Cursor) -> None:
        self.attempt = attempt
        self.step, self.bound, self.marks, self.doubt, _, self.lasting, self.outline = cursor
        self.alive = True
        self.inner: list[Attempt] = []  # the watchers and branches that end with it
        self.key: Any = UNLISTED
        self.due = NEVER
        self.seen: frozenset[Key] | set[Key] = _NOTHING  # the objects for which it has matched its step already
        self.doubted: frozenset[Key] | set[Key] = _NOTHING  # and those for which it may have
        self.asked = -1  # for `par`: the last position at which a branch took a message

    @property
    def arrived(self) -> bool:
        return isinstance(self.step, PathEnd) or isinstance(self.step.written, Final)

    def state(self) -> Hashable:
        inner = tuple(one.state() for one in (*self.inner, *self.lasting))
        outlined = self.outline and (self.outline.thread and self.outline.thread.step,)
        matched = frozenset(self.seen), frozenset(self.doubted)
        return self.step, self.bound, self.marks, self.due, self.doubt, matched, outlined, inner


T = TypeVar("T", bound=Attempt | Thread)


def twins(members: Iterable[T]) -> Iterator[tuple[T, T]]:
    """Each member that has the same future as an earlier one, behind that one."""
    firsts: dict[Hashable, T] = {}
    for member in list(members):
        first = firsts.setdefault(member.state(), member)
        if first is not member:
            yield first, member


class Watcher(Attempt):
    """Matches the paths of a `neg` on behalf of the threads that it would spoil."""

    __slots__ = ("bound", "owners", "step")

    def __init__(self, owner: Thread, step: WatchStep, bound: Key) -> None:
        super().__init__(owner.attempt)
        self.depth += 1
        self.owners, self.step, self.bound = [owner], step, bound

    def reached(self, engine: Engine, thread: Thread) -> None:
        assert isinstance(thread.step, PathEnd)
        engine.drop(thread)
        watch = self.step.watch
        at_once = watch.lasting or not (watch.lenient or thread.step.by_message)
        if thread.doubt and at_once:
            self.cast_doubt()
        elif thread.doubt:
            engine.late_doubters.append(self)
        elif at_once:
            engine.spoil(self, thread.step)
        else:
            engine.late_spoilers[self] = thread.step

    def cast_doubt(self) -> None:
        """Its paths may have completed. It goes on watching, since they may yet do so for certain."""
        for owner in self.owners:
            owner.doubt = max(owner.doubt, Doubt.WHETHER)


class BranchAttempt(Attempt):
    """Matches one branch of a `par`."""

    __slots__ = ("owner",)

    def __init__(self, owner: Thread) -> None:
        super().__init__(owner.attempt)
        self.owner = owner

    def reached(self, engine: Engine, thread: Thread) -> None:
        owner, step = self.owner, self.owner.step
        assert isinstance(step, TogetherStep)
        choices = []
        for branch in self._siblings():
            ends = [thread] if branch is self else [end for end in branch.threads if end.arrived]
            choices.append({(end.marks, end.lasting, end.doubt): end for end in ends}.values())
        for chosen in product(*choices):
            marks = owner.marks + tuple(mark for end in chosen for mark in end.marks)
            lasting = owner.lasting + tuple(watcher for end in chosen for watcher in end.lasting)
            cursor = Cursor(step.next, owner.bound, marks, max(one.doubt for one in (owner, *chosen)), None, lasting)
            if owner.doubt is Doubt.WHEN:
                cursor = cursor._replace(outline=owner.outline)
            elif cursor.doubt is Doubt.WHEN:
                cursor = cursor._replace(step=step.outline)
            engine.enter(owner.attempt, [cursor])
        self.retire(engine)

    def retire(self, engine: Engine) -> None:
        if all(one.threads and all(end.arrived for end in one.threads) for one in self._siblings()):
            engine.drop(self.owner)

    def exhausted(self, engine: Engine) -> None:
        engine.drop(self.owner)

    def spoilt(self, engine: Engine, watcher: Watcher, end: PathEnd) -> None:
        self.owner.attempt.spoilt(engine, watcher, end)

    def _siblings(self) -> list[Attempt]:
        return [one for one in self.owner.inner if isinstance(one, BranchAttempt)]
