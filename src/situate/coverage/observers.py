"""Observers of the oracle's pass that tick goals. Each looks only at what changed, and only for what is unticked.

A large ontology has thousands of goals, and a trace millions of instants. So a fragment is not looked for until objects
of all its classes have appeared, then only around the objects that an instant has touched, and no more once it has had
a match. A new match must involve something that changed, so none is missed.
"""

import math
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from situate.coverage.goal import Follows, Goal, Happens, Triggers
from situate.model import expression as e
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Fragment
from situate.model.metamodel import ROOT
from situate.model.specification import Specification
from situate.oracle.changes import Binding, Changes, Pinned, reads_of
from situate.semantics.matcher import compile_pinned, compile_search
from situate.semantics.world import Entity, World

if TYPE_CHECKING:
    from situate.oracle.samples.columns import Samples
_COSTS = {
    "travelled": 1,
    "distance": 5,
    "ahead": 8,
    "lateral": 8,
    "bearing": 15,
    "clearance": 300,
    "sees": 1000,
    "reachable": 100_000,
}
"""Roughly, of a geometric function against a comparison. Cheap conditions are tried first."""


class IncrementalSearch:
    """Finds the bindings of a fragment that an instant can have brought about or altered.

    `also` are further conditions on its variables, whose changes count too.
    """

    def __init__(self, fragment: Fragment, also: tuple[Expression, ...] = ()) -> None:
        fragment = Fragment(fragment.variables, tuple(sorted(_demands(fragment.conditions), key=_cost)))
        self._fragment, self._also = fragment, also
        self.reads = reads_of(fragment.conditions + also, tuple(variable.name for variable in fragment.variables))
        self._classes = {variable.type for variable in fragment.variables} | self.reads.classes
        if self.reads.ids:  # an object that is named can be of any class
            self._classes.add(ROOT)
        self.everywhere = compile_search(fragment)

    def found(self, world: World, changes: Changes) -> Iterable[Binding]:
        starts: list[tuple[Pinned, Entity]] | None
        try:
            starts = changes.conclusions[self]
        except KeyError:
            starts = changes.conclusions[self] = self._starts(world, changes)
        if starts is None:
            return self.everywhere(world)
        if len(starts) == 1:
            return starts[0][0](world, starts[0][1])
        return chain.from_iterable(pinned(world, entity) for pinned, entity in starts) if starts else ()

    def _starts(self, world: World, changes: Changes) -> list[tuple[Pinned, Entity]] | None:
        """A search for each touched object in each of its roles. None where one search for everything is better."""
        reads = self.reads
        if changes.first or (reads.links and changes.links):
            return None
        if self._classes.isdisjoint(changes.classes):
            return []
        touched = reads.touched(changes)
        if touched is None or 3 * len(touched) > len(world.instances(ROOT)):
            return None
        starts = []
        for variable in self._fragment.variables:
            if own := [entity for entity in touched if variable.type in entity.classes]:
                pinned = compile_pinned(self._fragment, (variable.name,))
                starts += [(pinned, entity) for entity in own]
        return starts

    def turns(self, samples: "Samples") -> set[int]:
        """The instants at which a binding comes or goes, or one of the further conditions turns for it."""
        variables, conditions = self._fragment.variables, self._fragment.conditions
        fragments = [self._fragment, *(Fragment(variables, (*conditions, one)) for one in self._also)]
        return set().union(*map(samples.all_turns, fragments))

    def affected(self, changes: Changes) -> bool:
        return (self.reads.links and changes.links) or not self._classes.isdisjoint(changes.classes)

    def holds(self, world: World, binding: Binding) -> bool:
        return binding in self._all_pinned(world, *binding)

    @cached_property
    def _all_pinned(self) -> Callable[..., Iterator[Binding]]:
        return compile_pinned(self._fragment, tuple(variable.name for variable in self._fragment.variables))


def _demands(conditions: Iterable[Expression]) -> Iterator[Expression]:
    """The conjuncts, those inside relations too."""
    for part in e.conjuncts(e.And(tuple(conditions))):
        if isinstance(part, e.Related):
            yield from _demands((*map(e.Present, part.objects), part.body))
        else:
            yield part


def _cost(node: Expression) -> int:
    if isinstance(node, e.Measure):
        own = _COSTS.get(node.name, 30)
    elif isinstance(node, e.Compare) and ">" in node.operator:
        own = 2  # of the two bounds of a distance the upper goes first, as most objects are far apart
    else:
        own = 1
    cost = own + sum(map(_cost, e.children(node)))
    return 20 * cost if isinstance(node, e.Exists | e.Count) else cost


def _needed_classes(fragment: Fragment) -> Iterator[str]:
    yield from (variable.type for variable in fragment.variables)
    for part in _demands(fragment.conditions):
        if isinstance(part, e.IsA):
            yield part.type
        elif isinstance(part, e.Exists):
            yield from _needed_classes(part.fragment)


@dataclass(frozen=True, eq=False)
class WatchedFragment:
    """A fragment whose first match ticks some names. It can have none before objects of all `classes` have appeared."""

    names: list[str]
    fragment: Fragment
    classes: frozenset[str]

    @cached_property
    def search(self) -> IncrementalSearch:
        return IncrementalSearch(self.fragment)


def index_fragments(named: Iterable[tuple[str, Fragment]]) -> dict[str, list[WatchedFragment]]:
    """By one of the classes that each waits for; under the empty name, those that wait for none."""
    names: dict[Fragment, list[str]] = defaultdict(list)
    for name, fragment in named:
        for alternative in _alternatives(fragment):
            names[alternative].append(name)
    index: dict[str, list[WatchedFragment]] = defaultdict(list)
    for fragment, own in names.items():
        classes = list(_needed_classes(fragment))
        index[classes[-1] if classes else ""].append(WatchedFragment(own, fragment, frozenset(classes)))
    return dict(index)


def _alternatives(fragment: Fragment) -> list[Fragment]:
    """Opens up a closed `exists`, which would be matched anew at every change."""
    match fragment:
        case Fragment((), (e.Exists(inner),)):
            return _alternatives(inner)
        case Fragment((), (e.Or(operands),)):
            return list(chain.from_iterable(_alternatives(Fragment((), (operand,))) for operand in operands))
    return [fragment]


class FragmentObserver:
    """The names of the fragments that have had a match.

    With `lasting`, it goes on watching those, and `current` has one binding of each that matches now.
    """

    def __init__(self, index: Mapping[str, list[WatchedFragment]], *, lasting: bool = False) -> None:
        self.ticked: set[str] = set()
        self.current: dict[WatchedFragment, Binding] = {}
        self._index = index
        self._lasting = lasting
        self._seen: set[str] = set()  # the classes that have had an object
        self._blocked: dict[str, list[WatchedFragment]] = defaultdict(list)  # by a further class that they wait for
        self._active: dict[WatchedFragment, IncrementalSearch] = {}
        self._attributes: set[str] = set()  # that the active ones read

    def instant(self, world: World, changes: Changes) -> bool:
        """Whether a fragment has begun or ceased to match."""
        anything = changes.first or changes.population or changes.links
        if not anything and self._attributes.isdisjoint(changes.attributes):
            return False
        turned = False
        for watched, search in self._active.items():
            if anything or not search.reads.attributes.isdisjoint(changes.attributes):
                if watched not in self.current:
                    turned |= self._note(watched, search.found(world, changes))
                elif search.affected(changes) and not search.holds(world, self.current[watched]):
                    del self.current[watched]
                    turned |= not self._note(watched, search.everywhere(world))
        woken = list(self._wake(changes)) if changes.first or changes.population else []
        for watched in woken:
            self._active[watched] = watched.search
            turned |= self._note(watched, watched.search.everywhere(world))
        if woken or (turned and not self._lasting):
            self._tidy()
        return turned

    def skim(self, samples: "Samples") -> set[int]:
        wanted: set[int] = set()
        for search in self._active.values():
            turns = search.turns(samples)
            wanted.update(turns if self._lasting else sorted(turns)[:1])
        return wanted

    def _tidy(self) -> None:
        """Stops watching what has nothing left to tick."""
        if not self._lasting:
            self._active = {
                watched: search for watched, search in self._active.items() if not self.ticked.issuperset(watched.names)
            }
        self._attributes = set(chain.from_iterable(search.reads.attributes for search in self._active.values()))

    def _note(self, watched: WatchedFragment, found: Iterable[Binding]) -> bool:
        """Keeps the first binding, and says whether there was one."""
        for binding in found:
            self.current[watched] = binding
            self.ticked.update(watched.names)
            return True
        return False

    def _wake(self, changes: Changes) -> Iterator[WatchedFragment]:
        """The fragments whose last missing class has just had its first object."""
        new = {"", *changes.classes} - self._seen
        self._seen |= new
        for name in new:
            for watched in (*self._index.get(name, ()), *self._blocked.pop(name, ())):
                if unseen := watched.classes - self._seen:
                    self._blocked[min(unseen)].append(watched)
                else:
                    yield watched


class EventObserver:
    """The names of the goals whose kind of event has occurred."""

    def __init__(self, specification: Specification, goals: Iterable[Goal]) -> None:
        self.ticked: set[str] = set()
        self._specification = specification
        self._subject = specification.subject
        self._values = {attribute.name for attribute in specification.metamodel.attributes} - BUILT_IN_ATTRIBUTES.keys()
        self._open: dict[str, str] = {goal.tick.kind: goal.name for goal in goals if isinstance(goal.tick, Happens)}
        messages = {name for name, signal in specification.signals.items() if signal.kind == "message"}
        self.signals = messages if "send" in self._open else set()
        self._before: dict[Entity, dict[str, Any]] = {}

    def instant(self, world: World, changes: Changes) -> None:
        if self.signals and any(message.name in self.signals for message in world.messages):
            self.signals = set()  # the oracle need not show any more of them
            self._tick("send")
        # A link that comes or goes with its object is no event of its own.
        if changes.links and not changes.first and changes.ends.keys().isdisjoint(changes.population):
            if changes.linked:
                self._tick("link")
            if changes.unlinked:
                self._tick("unlink")
        for entity in changes.population:
            if not changes.first:
                self._tick("appear" if entity.present else "disappear")
            self._before[entity] = dict(entity.values)
        if "move" in self._open and not changes.attributes.isdisjoint(("x", "y")):
            others = (entity for entity in changes.entities if self._subject not in entity.classes)
            if self._differs(others, ("x", "y")):
                self._tick("move")
        if "change" in self._open:
            attributes = changes.attributes & self._values
            if attributes and self._differs(changes.entities, attributes):
                self._tick("change")

    def skim(self, samples: "Samples") -> set[int]:
        wanted: set[int] = set()
        for entity, attributes in samples.changed.items():
            telling = attributes & self._values if "change" in self._open else set()
            if "move" in self._open and self._subject not in entity.classes:
                telling |= attributes & {"x", "y"}
            for name in telling:
                if not self._specification.is_output(entity.type, name):
                    wanted.update(samples.first_change(entity, name))
        return wanted

    def _differs(self, entities: Iterable[Entity], attributes: Collection[str]) -> bool:
        """A value that is recorded again, or for the first time, is no new value. An output is no event."""
        for entity in entities:
            for name in attributes:
                value = entity.values.get(name)
                is_new = value is not None and self._before[entity].setdefault(name, value) != value
                if is_new and not self._specification.is_output(entity.type, name):
                    return True
        return False

    def _tick(self, kind: str) -> None:
        if kind in self._open:
            self.ticked.add(self._open.pop(kind))


class ActivationObserver:
    """The names of the goals that the requirements' activations have ticked.

    Each requirement tells its own activations in order of time, but a property may tell them well after the others.
    """

    def __init__(self, goals: Iterable[Goal]) -> None:
        self.ticked: set[str] = set()
        self._open: dict[str, dict[str, Triggers | Follows]] = defaultdict(dict)
        self._awaited = Counter[str]()  # by how many goals, as an earlier requirement
        self._times: dict[str, array[int]] = defaultdict(lambda: array("q"))  # of each requirement's activations
        self._latest: float = -math.inf
        self._is_in_order = True
        for goal in goals:
            if isinstance(goal.tick, Triggers | Follows):
                self._open[goal.tick.requirement][goal.name] = goal.tick
                self._await(goal.tick, 1)

    def fresh(self) -> "ActivationObserver":
        """For another trace, at less than the cost of going through the goals again."""
        copy = ActivationObserver(())
        copy._open.update({requirement: dict(own) for requirement, own in self._open.items()})
        copy._awaited = self._awaited.copy()
        return copy

    def triggered(self, requirement: str, path: int, started: int, completed: int) -> bool:
        """Returns whether the requirement's further activations are still of interest."""
        own = self._open[requirement]
        for name in [name for name, tick in own.items() if self._ticks(tick, path, started, completed)]:
            self.ticked.add(name)
            self._await(own.pop(name), -1)
        times = self._times[requirement]
        if not times or completed > times[-1]:
            times.append(completed)
        self._is_in_order &= completed >= self._latest
        self._latest = max(self._latest, completed)
        return bool(own or self._awaited[requirement])

    def finish(self) -> None:
        """Ticks the goals whose earlier activation was told after their later one."""
        if self._is_in_order:
            return
        for requirement, own in self._open.items():
            for name, tick in own.items():
                if isinstance(tick, Follows) and any(self._follows(tick, time) for time in self._times[requirement]):
                    self.ticked.add(name)

    def _await(self, tick: Triggers | Follows, change: int) -> None:
        if isinstance(tick, Follows):
            for requirement, _ in tick.earlier:
                self._awaited[requirement] += change

    def _ticks(self, tick: Triggers | Follows, path: int, started: int, completed: int) -> bool:
        if isinstance(tick, Triggers):
            least, most = tick.lasting or (0, math.inf)
            return tick.path in (None, path) and least <= completed - started <= most
        return self._follows(tick, completed)

    def _follows(self, tick: Follows, completed: int) -> bool:
        for name, window in tick.earlier:
            times = self._times[name]
            before = bisect_left(times, completed)
            if not before:
                return False
            # The latest activation is the one most likely to be still open, and the first to be over.
            is_open = completed - times[before - 1 if tick.during else 0] <= window
            if is_open != tick.during:
                return False
        return True
