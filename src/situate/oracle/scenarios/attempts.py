"""The two things that a scenario's monitor has the engine follow: a start of the trigger, and an activation."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Protocol

from situate.oracle.changes import Binding, Key
from situate.oracle.replay import NEVER, Replay
from situate.oracle.scenarios.engine import Engine
from situate.oracle.scenarios.plan import cancelling_marks
from situate.oracle.scenarios.reasons import joined, why_spoilt, why_unfinished
from situate.oracle.scenarios.steps import ContextStep, PathEnd
from situate.oracle.scenarios.threads import Attempt, Marks, Thread, Watcher
from situate.oracle.tally import Reason, Tally

_MOST_REASONS = 4


class Owner(Protocol):
    """What they need of their monitor."""

    replay: Replay
    engine: Engine
    tally: Tally
    deadline: int | None
    completed: list[tuple[Start, Thread]]
    passing: list[tuple[Activation, Marks]]

    def fail(self, activation: Activation, reason: Callable[[], Reason]) -> None: ...

    def leave_open(self, activation: Activation) -> None: ...


class Start(Attempt):
    """The paths that started at one position for one binding of `initial`."""

    __slots__ = ("binding", "done", "doubted", "monitor", "since", "sure", "time")

    def __init__(self, monitor: Owner, binding: Binding, sure: bool, since: int | None) -> None:
        super().__init__()
        self.monitor, self.binding, self.time = monitor, binding, monitor.engine.now
        self.sure, self.since = sure, since  # as for an activation
        self.done: set[Binding] = set()  # the bindings for which a path has completed
        self.doubted: set[Binding] = set()  # and those for which one may have

    def reached(self, thread: Thread) -> None:
        self.monitor.completed.append((self, thread))

    def expired(self) -> None:
        self.monitor.engine.cancel(self)

    def spoilt(self, watcher: Watcher, end: PathEnd) -> None:
        engine, watch = self.monitor.engine, watcher.step.watch
        if self.sure and engine.now <= engine.replay.until:
            self.monitor.tally.shown.update(cancelling_marks(watch, watch.paths[end.number]))

    def state(self) -> Hashable:
        return self.binding, self.sure, frozenset(self.done), frozenset(self.doubted), super().state()


class Activation(Attempt):
    """The assert part's paths, from one position at which the trigger completed for one binding."""

    __slots__ = ("bound", "is_early", "is_late", "monitor", "spoilt_by", "sure", "surely_open_until", "times")

    def __init__(self, monitor: Owner, bound: Key, time: int, sure: bool, since: int | None) -> None:
        """With `since`, it may have begun as early as that."""
        super().__init__()
        self.monitor, self.bound, self.sure = monitor, bound, sure
        self.times = [time]  # its own, and those of the activations that it stands for
        self.is_early = False  # one of its objects is yet to appear, and will have an activation of its own to pass
        self.is_late = time > monitor.replay.until
        self.surely_open_until = NEVER if since is None or monitor.deadline is None else since + monitor.deadline
        self.spoilt_by: Reason | None = None  # why a path was spoilt

    def state(self) -> Hashable:
        return self.bound, self.sure, self.is_early, self.is_late, super().state()

    def reached(self, thread: Thread) -> None:
        """With a `neg` still watching, or a `final` ahead, it has to wait for the window to close."""
        if isinstance(thread.step, PathEnd) and not (thread.inner or thread.lasting or thread.doubt):
            self.monitor.passing.append((self, thread.marks + thread.step.marks))

    def spoilt(self, watcher: Watcher, end: PathEnd) -> None:
        engine = self.monitor.engine
        if engine.now > self.surely_open_until:  # if it began earlier, its window has closed by now
            self.sure = False
        if watcher.step.watch.origin != "until":
            self.spoilt_by = why_spoilt(engine, watcher, end)

    def exhausted(self) -> None:
        self.monitor.fail(self, lambda: self.spoilt_by or Reason("no path", "no path of the assert part is left"))

    def expired(self) -> None:
        """The window closes."""
        engine = self.monitor.engine
        ways: list[Marks] = []  # that surely get through
        may_pass = False
        for thread in self.threads:
            step = thread.step
            if isinstance(step, PathEnd):
                may_pass = True
                if not thread.doubt:
                    ways.append(thread.marks + step.marks)
            elif thread.arrived and isinstance(step, ContextStep):  # `final`
                for new, sure in step.matches(engine.reader, thread.bound).items():
                    may_pass = True
                    if sure and not thread.doubt:
                        ways.append(engine.marked(step, thread.bound + new, thread.marks) + step.end.marks)
        if ways:
            self.monitor.passing += ((self, marks) for marks in ways)
        elif may_pass:
            self.monitor.leave_open(self)
        else:
            self.monitor.fail(self, self._why_unmet)

    def _why_unmet(self) -> Reason:
        limit = "the end of the trace" if self.monitor.deadline is None else "the deadline"
        reasons = [self.spoilt_by] if self.spoilt_by else []
        reasons += why_unfinished(self.monitor.engine, self.threads, limit)
        return joined(list(dict.fromkeys(reasons))[:_MOST_REASONS])
