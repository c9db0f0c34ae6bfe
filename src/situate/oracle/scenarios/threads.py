"""Attempts and their threads: the state that the engine keeps while it matches paths. `engine.py` has the idea."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from situate.model.scenario import Final
from situate.oracle.changes import Key
from situate.oracle.replay import NEVER
from situate.oracle.scenarios.conditions import Absent
from situate.oracle.scenarios.steps import CompiledStep, Doubt, PathEnd, WatchStep

Marks = tuple[str, ...]
"""What a path has shown on its way, for requirement coverage."""

Lasting = tuple["Watcher", ...]
"""The `neg`s behind a thread that watch until the window closes."""

UNLISTED = object()
"""The key of a thread that is in no index of the engine's."""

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
    """Matches a set of paths from one cursor.

    The engine itself deals with watchers and branches. It tells any other attempt what happens, by four methods.
    """

    __slots__ = ("alive", "depth", "lasting", "room", "threads")

    def __init__(self, parent: Attempt | None = None) -> None:
        self.alive = True
        self.threads: dict[Thread, None] = {}
        self.room = room_for(0)  # for threads, before twins are merged
        self.depth: int = parent.depth if parent else 0  # in how many `neg`s it lies
        self.lasting: list[Watcher] = parent.lasting if parent else []  # they end with the outermost attempt

    def state(self) -> Hashable:
        """Attempts with equal states have the same future."""
        return frozenset(map(Thread.state, self.threads))

    def reached(self, thread: Thread) -> None:
        """A thread has come to its path's end, or to `final`. It stays until it is dropped."""

    def exhausted(self) -> None:
        """No thread is left, and the attempt is about to be cancelled."""

    def expired(self) -> None:
        """The time that was given to `Engine.limit` has passed. It is for the attempt to have itself cancelled."""

    def spoilt(self, watcher: Watcher, end: PathEnd) -> None:
        """One of its threads is about to be dropped because of `watcher`."""


class Thread:
    """One way through a path, at the step that it waits for."""

    __slots__ = (
        "alive", "asked", "attempt", "bound", "doubt", "doubted", "due", "inner", "key", "lasting", "marks", "outline",
        "seen", "step",
    )  # fmt: skip

    def __init__(self, attempt: Attempt, cursor: Cursor) -> None:
        self.attempt = attempt
        self.step, self.bound, self.marks, self.doubt, _, self.lasting, self.outline = cursor
        self.alive = True
        self.inner: list[Attempt] = []  # the watchers and branches that end with it
        self.key: Any = UNLISTED  # under which it waits for its message or condition
        self.due = NEVER  # when its `neg for` has run its time
        self.seen: frozenset[Key] | set[Key] = _NOTHING  # the objects for which it has matched its step already
        self.doubted: frozenset[Key] | set[Key] = _NOTHING  # and those for which it may have
        self.asked = -1  # for `par`: the last position at which a branch took a message

    @property
    def arrived(self) -> bool:
        """It waits for nothing but the window to close."""
        return isinstance(self.step, PathEnd) or isinstance(self.step.written, Final)

    def state(self) -> Hashable:
        """Threads with equal states have the same future."""
        inner = tuple(one.state() for one in (*self.inner, *self.lasting))
        outlined = None
        if self.outline:
            outlined = (self.outline.thread.step,) if self.outline.thread else ()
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

    def siblings(self) -> list[Attempt]:
        """All branches of its `par`, itself among them."""
        return [one for one in self.owner.inner if isinstance(one, BranchAttempt)]
