"""Finds the stimuli in a trace, during the oracle's pass, and has their interactions counted.

Within one instant, faults come first, then the world's changes, and then the messages as they arrive: the order in
which a run plays them. A trace counts up to `MAX_STIMULI` stimuli and `MAX_INSTANTS` instants, so that a long recording
is judged as fast as without. Times are in microseconds.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from situate.coverage.interactions import InteractionCounter, InteractionSpace, Occurrence
from situate.coverage.missions import AFTER_ACTION
from situate.coverage.stimuli import Stimuli
from situate.model import expression as e
from situate.model.expression import Fragment
from situate.model.trace import FaultBegan, Message, Record, microseconds
from situate.oracle.changes import Binding, Changes, LiveBindings
from situate.semantics.certainty import Certainty
from situate.semantics.matcher import compile_expression
from situate.semantics.world import World

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples
MAX_STIMULI = 5_000
MAX_INSTANTS = 20_000


def object_of(stimuli: Stimuli, message: str, arguments: dict[str, object]) -> str | None:
    """The object that a message concerns: its first."""
    for parameter in stimuli.specification.signals[message].parameters:
        if parameter.is_object:
            id = arguments.get(parameter.name)
            return id if isinstance(id, str) else None
    return None


class StimulusObserver:
    def __init__(self, space: InteractionSpace) -> None:
        self._space = space
        self._stimuli = stimuli = space.stimuli
        self._counter = InteractionCounter(space)
        self._certainty = Certainty(space.specification.metamodel.attributes)
        self._live: dict[Fragment, LiveBindings] = {}
        self._ends: dict[Fragment, Callable[..., bool]] = {}  # that a binding surely matches no more
        self._unwatched: dict[str, list[Fragment]] = {}  # by the class that has yet to have an object
        for fragment in stimuli.states:
            self._unwatched.setdefault(fragment.variables[0].type, []).append(fragment)
        self._fault_edges: list[Occurrence] = []  # that are still to come, the next last
        self._acted: dict[str, int] = {}  # when each action was last sent
        self._shown: list[int] = []  # the phases that the outputs showed at the instant before
        self._stimuli_left, self._instants_left = MAX_STIMULI, MAX_INSTANTS
        self._counted_until = -math.inf  # the instants up to this time have been counted in a row
        self.signals: Collection[str] = frozenset(space.specification.signals) if stimuli.all else ()
        self.is_over = not stimuli.all

    def ticked(self) -> str:
        return self._space.encoded(self._counter.found)

    def watching(self, records: Iterable[Record]) -> Iterable[Record]:
        """The same records. The oracle tells its observers of no faults, so they are noted on their way to it."""
        return map(self._noted, records) if self._stimuli.faults else records

    def _noted(self, record: Record) -> Record:
        if isinstance(record, FaultBegan):
            self._note_fault(record)
        return record

    def _note_fault(self, began: FaultBegan) -> None:
        index = self._stimuli.faults.get((began.fault, began.channel, began.name))
        if index is not None and not self.is_over and math.isfinite(began.t + (began.duration or 0)):
            self._fault_edges.append(Occurrence(microseconds(began.t), index))
            if began.duration is not None:
                self._fault_edges.append(Occurrence(microseconds(began.t + began.duration), index + 1))
            self._fault_edges.sort(key=lambda edge: -edge.time)

    def instant(self, time: int, world: World, changes: Changes) -> None:
        occurrences = []
        while self._fault_edges and self._fault_edges[-1].time <= time:
            occurrences.append(self._fault_edges.pop())
        if changes.first or changes.entities or changes.links:
            occurrences += self._edges(time, world, changes)
        actions = []
        for message in world.messages:
            if not isinstance(message, Message):
                continue
            if message.name in self._stimuli.messages:
                id = object_of(self._stimuli, message.name, message.args)
                occurrences.append(Occurrence(time, self._stimuli.messages[message.name], id))
            else:
                actions.append(message.name)
        if occurrences:
            self._counter.phases = [*self._shown, *self._after_actions(time)]
            for occurrence in occurrences[: self._stimuli_left]:
                self._counter.occur(occurrence)
        for name in actions:
            self._counter.act(name)
            self._acted[name] = time
        if self._space.specification.outputs:
            self._shown = list(self._output_phases(world))
        self._stimuli_left -= len(occurrences)
        if time > self._counted_until:
            self._instants_left -= 1
        if self._stimuli_left <= 0 or self._instants_left <= 0:
            self.is_over, self.signals = True, ()

    def skim(self, samples: "Samples") -> set[int]:
        count = len(samples.instants)
        if self._fault_edges or not samples.attributes.isdisjoint(phase.name for phase in self._space.phases):
            return set(samples.instants)
        wanted: set[int] = set()
        for fragment in self._live:
            wanted |= samples.all_turns(self._certainty.certain(fragment))
        if count < self._instants_left:
            self._instants_left -= count
            self._counted_until = int(samples.times[-1])
        else:  # it ends in this row, and has to be there when it does
            last, self._instants_left = self._instants_left - 1, 1
            self._counted_until = int(samples.times[last]) - 1
            wanted = {last, *(instant for instant in wanted if instant < last)}
        return wanted

    def _edges(self, time: int, world: World, changes: Changes) -> Iterator[Occurrence]:
        """What holds at the first instant is in force, but has not happened."""
        woken = [fragment for type in changes.classes for fragment in self._unwatched.pop(type, ())]
        if woken:
            live = self._live | {one: LiveBindings(world, self._certainty.certain(one)) for one in woken}
            self._live = {fragment: live[fragment] for fragment in sorted(live, key=self._stimuli.states.__getitem__)}
        for fragment, bindings in self._live.items():
            index = self._stimuli.states[fragment]
            bindings.update(Changes(first=True) if woken and fragment in woken else changes)
            for binding in bindings.lost:
                if self._has_ended(world, fragment, binding):
                    yield Occurrence(time, index + 1, self._object(index, binding))
                else:
                    self._counter.lapse(index, self._object(index, binding))
            for binding in bindings.gained:
                if changes.first:
                    self._counter.holds_already(index, self._object(index, binding))
                else:
                    yield Occurrence(time, index, self._object(index, binding))

    def _object(self, index: int, binding: Binding) -> str | None:
        return binding[0].id if self._stimuli.all[index].type else None

    def _has_ended(self, world: World, fragment: Fragment, binding: Binding) -> bool:
        """A state is not seen to end if only its data has gone missing."""
        if not all(entity.present for entity in binding):
            return True
        if fragment not in self._ends:
            names = tuple(variable.name for variable in fragment.variables)
            ended = self._certainty.surely(e.all_of(fragment.conditions), False)
            self._ends[fragment] = compile_expression(ended, names)
        return bool(self._ends[fragment](world, *binding))

    def _after_actions(self, time: int) -> Iterator[int]:
        for index, phase in enumerate(self._space.phases):
            if phase.value is None and 0 < time - self._acted.get(phase.name, time) <= AFTER_ACTION:
                yield index

    def _output_phases(self, world: World) -> Iterator[int]:
        robots = world.instances(self._space.specification.subject or "")
        for index, phase in enumerate(self._space.phases):
            if phase.value is not None and any(robot.values.get(phase.name) == phase.value for robot in robots):
                yield index
