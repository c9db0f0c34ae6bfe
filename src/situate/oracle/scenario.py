"""Judges one scenario: its trigger makes activations, and each is followed until it passes or fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from situate.model import expression as e
from situate.model import paths as p
from situate.model.expression import Expression, Fragment
from situate.model.matcher import compile_expression
from situate.model.paths import Path
from situate.model.scenario import Interim, MessageStep, Scenario
from situate.model.trace import Message
from situate.model.wording import describe_time
from situate.oracle.attempts import Attempt, Branch, Engine, Marks, Thread, Watcher
from situate.oracle.changes import Binding, Changes, Key
from situate.oracle.observer import Handler, Listeners, Monitor, Observer
from situate.oracle.replay import Replay
from situate.oracle.starts import ContextStarts, MessageStarts, Opening
from situate.oracle.steps import ContextStep, End, SignalStep, Step, TogetherStep, compile_paths, condition_of, probes
from situate.oracle.tally import Tally, readings


@dataclass(frozen=True, eq=False)
class Unfolded:
    """A scenario with its paths. Requirement coverage judges altered copies."""

    scenario: Scenario
    initial: Fragment
    trigger: tuple[Path, ...]
    assertion: tuple[Path, ...]


@lru_cache(maxsize=1024)
def unfold(scenario: Scenario) -> Unfolded:
    return Unfolded(scenario, scenario.initial, p.trigger_paths(scenario), p.assert_paths(scenario))


class _Plan:
    """A scenario's compiled form."""

    def __init__(self, unfolded: Unfolded) -> None:
        scenario, initial = unfolded.scenario, unfolded.initial
        scope = tuple(variable.name for variable in initial.variables)
        self.names = scope + tuple(variable.name for variable in p.trigger_variables(scenario))
        ways = probes("initial", e.all_of(initial.conditions))
        self.probes = [(mark, compile_expression(cause, scope)) for mark, cause in ways.items()]
        lasting = scenario.trigger_while or e.TRUE
        later = set(self.names[len(scope) :]).intersection(e.free_objects(lasting))
        self.lasting = e.TRUE if later else lasting  # what `trigger while` demands of a start
        self.trigger = compile_paths(tuple(_while(path, lasting, later) for path in unfolded.trigger), scope)
        self.assertion = compile_paths(unfolded.assertion, self.trigger[0].end.scope)
        steps = p.all_steps(unfolded.trigger + unfolded.assertion)
        self.signals = list(dict.fromkeys(step.name for step in steps if isinstance(step, MessageStep)))
        self.by_name: dict[str, list[SignalStep]] = {}
        self.by_fragment: dict[object, list[ContextStep]] = {}  # whatever its own variables are called
        for step in self.trigger:
            if isinstance(step, SignalStep):
                self.by_name.setdefault(step.name, []).append(step)
            elif isinstance(step, ContextStep):
                variables, conditions = step.fragment.variables, e.And(step.fragment.conditions)
                numbered = e.rename(conditions, {variable.name: str(at) for at, variable in enumerate(variables)})
                self.by_fragment.setdefault((numbered, *(one.type for one in variables)), []).append(step)


_plan = lru_cache(maxsize=4096)(_Plan)


def cancelling_marks(watch: p.Watch, path: Path) -> list[str]:
    """What a trace shows when this path of a `neg` cancels a trigger."""
    return [f"trigger {watch.text} cancels{by}" for by in ("", *(f" by {label}" for label in path.taken))]


class _Start(Attempt):
    """The paths that started at one position for one binding of `initial`."""

    __slots__ = ("binding", "done", "monitor", "time")

    def __init__(self, monitor: ScenarioMonitor, binding: Binding) -> None:
        super().__init__()
        self.monitor, self.binding, self.time = monitor, binding, monitor.engine.now
        self.done: set[Binding] = set()  # the bindings for which a path has completed

    def reached(self, engine: Engine, thread: Thread) -> None:
        self.monitor.completed.append((self, thread))

    def spoilt(self, engine: Engine, watcher: Watcher, end: End) -> None:
        watch = watcher.step.watch
        self.monitor.tally.shown.update(cancelling_marks(watch, watch.paths[end.number]))

    def state(self) -> object:
        return self.done, super().state()


class _Activation(Attempt):
    __slots__ = ("bound", "loss", "monitor", "time")

    def __init__(self, monitor: ScenarioMonitor, bound: Key, time: int) -> None:
        super().__init__()
        self.monitor, self.bound, self.time = monitor, bound, time
        self.loss: Callable[[], str] | None = None  # why a path was spoilt

    def reached(self, engine: Engine, thread: Thread) -> None:
        if isinstance(thread.step, End) and not (thread.inner or thread.lasting):
            self.monitor.passing.append((self, thread.marks + thread.step.marks))

    def spoilt(self, engine: Engine, watcher: Watcher, end: End) -> None:
        watch, time = watcher.step.watch, describe_time(engine.now)
        if watch.origin != "until":
            last = watch.paths[end.number].sequence[-1]
            binding = dict(zip(watcher.step.scope, watcher.bound, strict=True))
            values = readings(engine.world, condition_of(last), binding)
            text = {
                "hold": f"`{watch.text}` was broken at {time}{values}",
                "consider": f"{last.text} came at {time}, where `{watch.text.rstrip(' {')}` does not allow it",
            }.get(watch.origin, f"the forbidden `{last.text}` happened at {time}{values}")
            self.loss = lambda: text

    def exhausted(self, engine: Engine) -> None:
        self.monitor.conclude(self, self.loss or (lambda: "no path of the assert part is left"))

    def expired(self, engine: Engine) -> None:
        """The window closes."""
        for thread in self.threads:
            step, ways = thread.step, [thread.marks] if thread.arrived else []
            if ways and isinstance(step, ContextStep):
                found = step.matches(engine.world, thread.bound)
                ways = [engine.marked(step, thread.bound + new, thread.marks) for new in found]
            self.monitor.passing += ((self, marks + step.end.marks) for marks in ways)
        if not (self.monitor.passing and self.monitor.passing[-1][0] is self):
            self.monitor.conclude(self, lambda: self._missing(engine))

    def _missing(self, engine: Engine) -> str:
        furthest: dict[int, Thread] = {}
        for thread in sorted(self.threads, key=lambda thread: thread.step.index):
            furthest[thread.step.end.number] = thread
        limit = "the end of the trace" if self.monitor.deadline is None else "the deadline"
        when = f"{limit} ({describe_time(engine.now)})"
        texts = [_unmet(engine, thread, when) for _, thread in sorted(furthest.items())]
        return "; ".join(list(dict.fromkeys([self.loss(), *texts] if self.loss else texts))[:4])


def _unmet(engine: Engine, thread: Thread, when: str) -> str:
    step = thread.step
    assert isinstance(step, Step)
    if isinstance(step, TogetherStep):
        branches = [one for one in thread.inner if isinstance(one, Branch) and not any(t.arrived for t in one.threads)]
        return "; ".join(_unmet(engine, max(one.threads, key=lambda t: t.step.index), when) for one in branches)
    text = getattr(step.written, "text", "")
    if isinstance(step, SignalStep):
        return f"`{text}` did not come by {when}"
    if not isinstance(step, ContextStep):
        return f"`{text}` had not run its time by {when}"
    values = readings(engine.world, e.Exists(step.fragment), dict(zip(step.scope, thread.bound, strict=True)))
    return f"`{text}` did not hold {'at' if thread.arrived else 'by'} {when}{values}"


class ScenarioMonitor(Monitor):
    def __init__(self, replay: Replay, unfolded: Unfolded, tally: Tally, observers: Sequence[Observer] = ()) -> None:
        scenario, initial = unfolded.scenario, unfolded.initial
        self._plan = plan = _plan(unfolded)
        self.trigger, self.assertion, self._names = plan.trigger, plan.assertion, plan.names
        self.replay, self.tally, self.engine = replay, tally, Engine(replay)
        self.listeners = Listeners(scenario.name, observers)
        self.deadline, self._within = scenario.deadline, scenario.trigger_within
        self.completed: list[tuple[_Start, Thread]] = []  # at this position
        self.passing: list[tuple[_Activation, Marks]] = []
        self._open: dict[_Activation, None] = {}
        self._latest: dict[Key, _Start] = {}
        self._latest_open: dict[Key, _Activation] = {}
        self.by_message = {name: MessageStarts(replay, initial, steps) for name, steps in plan.by_name.items()}
        self._by_context = [
            ContextStarts(replay.world, steps, plan.lasting, local=not set(steps[0].after) <= set(plan.names))
            for steps in plan.by_fragment.values()
        ]
        self._initial = replay.bindings(initial) if plan.by_fragment or not scenario.trigger else None

    # The trace

    def handlers(self) -> dict[str, Handler]:
        return dict.fromkeys(self._plan.signals, self.message)

    def instant(self, time: int, changes: Changes) -> None:
        self.engine.now = time
        self.engine.context(changes)
        if self._initial and time <= self.replay.until:
            self._initial.update(changes)
            gained = {binding: self.initial_marks(binding) for binding in self._initial.gained}
            for binding, marks in gained.items() if isinstance(self.trigger[0], End) else ():
                self.engine.begin(_Start(self, binding), self.trigger, binding, marks)
            for starts in self._by_context:
                for opening, marks in starts.at(changes, self._initial, gained):
                    self._start(opening[0][1][: len(opening[0][0].scope)], opening, marks)
        self._settle()

    def message(self, message: Message, time: int) -> None:
        self.engine.now = time
        self.engine.message(message)
        if message.name in self.by_message and time <= self.replay.until:
            for binding, opening in self.by_message[message.name].at(message).items():
                self._start(binding, opening, self.initial_marks(binding))
        self._settle()

    def elapse(self, time: int) -> int:
        while self.engine.agenda.due < time:
            self.engine.next_timers()
            self._settle()
        return self.engine.agenda.due

    def finish(self, last: int, complete: bool) -> None:
        if complete and self.deadline is None:
            self.engine.now = last
            for activation in sorted(self._open, key=lambda activation: activation.time):
                activation.expired(self.engine)
            self._settle()
        self.tally.open += len(self._open)

    # Starts and activations

    def initial_marks(self, binding: Binding) -> Marks:
        return tuple(mark for mark, holds in self._plan.probes if holds(self.replay.world, *binding))

    def open_bindings(self) -> set[Key]:
        return {activation.bound for activation in self._open}

    def show_trigger(self, marks: Marks) -> None:
        self.tally.shown.update(["triggered"], (f"trigger {mark}" for mark in marks))

    def activate(self, bound: Key, time: int) -> None:
        """The caller may say that it began earlier, if none of its steps has matched since."""
        activation = _Activation(self, bound, time)
        self._open[activation] = None
        self.engine.begin(activation, self.assertion, bound)
        if self.deadline is not None:
            self.engine.limit(activation, time + self.deadline)
        elif not self.tally.listing and not any(one is activation for one, _ in self.passing[-1:]):
            # Where only a witness is sought, one open activation stands for all with its future.
            self.engine.settle()
            earlier = self._latest_open.setdefault(bound, activation)
            if activation.alive and earlier is not activation and earlier.state() == activation.state():
                del self._open[activation]
                self.engine.cancel(activation)
            else:
                self._latest_open[bound] = activation

    def conclude(self, activation: _Activation, failure: Callable[[], str] | None) -> None:
        del self._open[activation]
        if failure:
            scope = self.assertion[0].scope
            binding = tuple(activation.bound[scope.index(name)] for name in self._names)
            self.tally.fail(activation.time, self._names, binding, failure)
        else:
            self.tally.passed += 1
        self.engine.cancel(activation)

    def _start(self, binding: Binding, opening: Opening, marks: Marks) -> None:
        engine, start = self.engine, _Start(self, binding)
        for step, bound in opening:
            engine.begin(start, [step.next], bound, engine.marked(step, bound, marks))
        if self._within is not None:
            engine.limit(start, engine.now + self._within)
        elif not (self.completed and self.completed[-1][0] is start):
            engine.settle()
            earlier = self._latest.get(binding)
            if earlier and earlier.alive and earlier.state() == start.state():
                engine.cancel(start)
            else:
                self._latest[binding] = start

    def _settle(self) -> None:
        self.engine.settle()
        while self.completed or self.passing:
            self._trigger()
            passing, self.passing = self.passing, []
            for activation, marks in passing:
                self.tally.shown.update(f"assert {mark}" for mark in marks)
                if activation.alive:
                    self.conclude(activation, None)
            self.engine.settle()

    def _trigger(self) -> None:
        """Makes the activations of this position."""
        engine, completed, self.completed = self.engine, self.completed, []
        activations: dict[Key, None] = {}
        finished: dict[tuple[_Start, Binding], None] = {}
        for start, thread in completed:
            end, binding = thread.step.end, self._binding(thread)
            assert binding is not None
            finished[start, binding] = None
            if binding not in start.done and engine.now <= self.replay.until:
                activations[thread.bound] = None
                self.show_trigger(thread.marks + end.marks)
                self.listeners.tell(end.number, start.time, engine.now)
        for start, binding in finished:
            start.done.add(binding)
            for thread in [thread for thread in start.threads if self._binding(thread) == binding]:
                engine.drop(thread)
        for bound in activations:
            self.activate(bound, engine.now)

    def _binding(self, thread: Thread) -> Binding | None:
        """None while the trigger has variables to declare."""
        scope = thread.step.scope
        if scope == self._names:
            return thread.bound
        return (
            tuple(thread.bound[scope.index(name)] for name in self._names) if set(self._names) <= set(scope) else None
        )


def _while(path: Path, lasting: Expression, later: set[str]) -> Path:
    """The trigger path, with `trigger while` watching from the step that has declared all its `later` variables."""
    if lasting == e.TRUE or not (later or any(map(p.waits, path.steps[1:]))):
        return path
    at = max((at for at, step in enumerate(path.steps) for one in p.declared(step) if one.name in later), default=0) + 1
    broken = Path((Interim(fragment=Fragment((), (e.negate(lasting),))),))
    watch = p.Watch(paths=(broken,), origin="hold", lasting=True)
    return replace(path, steps=(*path.steps[:at], watch, *path.steps[at:]))
