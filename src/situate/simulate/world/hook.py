"""Runs the project's own Python class for the world: it is shown the state at each step, and answers with events."""

import random
import signal
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import NoReturn

import msgspec

from situate.base.diagnostic import suggest
from situate.model import event as e
from situate.model.metamodel import ROOT
from situate.model.trace import Message
from situate.simulate.origin import Origin
from situate.simulate.walking.walker import Walker
from situate.simulate.world.effects import Effects
from situate.simulate.world.hook_events import BadEvent, events_in
from situate.sut.controller import load_module, log_traceback, plain
from situate.sut.reply import Json

STEP_LIMIT = 10.0
"""Seconds by the clock for one answer."""


class _NoAnswer(BaseException):
    """The limit has passed. No `except Exception` of the hook's catches it."""


class Hook:
    """One instance of the class for one run, made at the first step so that no controller's fork inherits it."""

    def __init__(self, name: str, folder: Path, seed: int) -> None:
        self.origin = Origin("reaction", f"the world {name}")
        self._name, self._folder, self._seed = name, folder, seed
        self._step: Callable[[Json], object] | None = None
        self._chance = random.Random(seed).getstate()
        self._encode = msgspec.json.Encoder(enc_hook=plain).encode

    def ask(self, state: dict[str, Json]) -> bytes:
        """Its answer as JSON. It has the module `random` to itself, so its draws do not change the controller's."""
        handler, others = signal.signal(signal.SIGALRM, _give_up), random.getstate()
        random.setstate(self._chance)
        try:
            answer = self._answer(state | {"seed": self._seed})
        finally:
            self._chance = random.getstate()
            random.setstate(others)
            signal.signal(signal.SIGALRM, handler)
        try:
            return self._encode(answer)
        except (TypeError, ValueError, RecursionError) as error:
            raise self.origin.error(state["t"], f"returned what is not JSON: {error}") from None

    def _answer(self, state: dict[str, Json]) -> object:
        try:
            signal.setitimer(signal.ITIMER_REAL, STEP_LIMIT)
            try:
                self._step = self._step or self._load()
                return self._step(state)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except _NoAnswer as timeout:
            hint = f"it was at {log_traceback(timeout, self._folder)}"
            raise self.origin.error(state["t"], f"gave no answer within {STEP_LIMIT:g} s", hint) from None
        except _NoClass as error:
            raise self.origin.error(state["t"], *error.args) from None
        except (Exception, SystemExit) as error:
            verb = "raised" if self._step else "could not be started:"
            problem = f"{verb} {type(error).__name__}: {str(error)[:500]} ({log_traceback(error, self._folder)})"
            raise self.origin.error(state["t"], problem) from None

    def _load(self) -> Callable[[Json], object]:
        source, _, name = self._name.rpartition(":")
        module = load_module(source, self._folder)
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        if not hasattr(module, name):
            raise _NoClass(f"could not be started: {source} has no class '{name}'", suggest(name, classes))
        step: Callable[[Json], object] = getattr(module, name)().step
        return step


class _NoClass(Exception):
    """With the problem and a hint."""


def _give_up(_signal: int, _frame: FrameType | None) -> NoReturn:
    raise _NoAnswer


class HookPlayer:
    def __init__(self, hook: Hook, effects: Effects) -> None:
        self._hook, self._effects = hook, effects
        self._recorder = effects.recorder
        self._waiting: dict[tuple[str, str], e.Event] = {}  # for room, by the object and attribute that they concern
        self._walkers: dict[str, Walker] = {}

    def play(self) -> None:
        answer = self._hook.ask(self._state())
        world = self._recorder.world
        types = {id: placed.type for id, placed in self._effects.planned.items()}
        types |= {id: entity.type for id, entity in world.entities.items() if entity.type}
        try:
            events = events_in(answer, world.specification, types)
        except BadEvent as error:
            raise self._hook.origin.error(self._recorder.t, *error.args) from None
        for event in events:
            self._waiting.pop(_topic_of(event), None)  # the later word counts
        waiting, self._waiting = self._waiting, {}
        for event in (*waiting.values(), *events):
            self._waiting.pop(_topic_of(event), None)
            if not self._perform(event):
                self._waiting[_topic_of(event)] = event

    def _perform(self, event: e.Event) -> bool:
        if self._effects.lacks_object(event):
            return True
        if not isinstance(event, e.Walking):
            return self._effects.perform(event, self._hook.origin)
        walker = self._walkers.get(event.object)
        if walker is None or walker.is_over or walker.event != event:  # it may well say the same at every step
            walker = self._effects.set_out(event, self._hook.origin)
            assert walker
            self._walkers[event.object] = walker
        return True

    def _state(self) -> dict[str, Json]:
        """A copy, so that the hook changes the world by its events alone."""
        world, signals = self._recorder.world, self._recorder.world.specification.signals
        present = list(world.instances(ROOT))
        links = []
        for relation in world.specification.metamodel.references:
            for source in present:
                targets = world.links.targets(source.id, relation)
                links += [{"from": source.id, "relation": relation, "to": target} for target in targets]
        arrived: dict[str, list[Json]] = {"action": [], "message": []}
        for one in world.messages:
            if isinstance(one, Message):
                seen = {"name": one.name, "args": dict(one.args), "from": one.sender, "to": one.receiver}
                arrived[signals[one.name].kind].append(seen)
        return {
            "t": self._recorder.t,
            "objects": {entity.id: {"type": entity.type, "values": dict(entity.values)} for entity in present},
            "links": links,
            "actions": arrived["action"],
            "messages": arrived["message"],
        }


def _topic_of(event: e.Event) -> tuple[str, str]:
    """The same for two events of which the later replaces the earlier."""
    if isinstance(event, e.Change):
        return event.object, event.attribute
    return (event.object, "") if isinstance(event, e.Appear | e.Disappear) else ("", "")
