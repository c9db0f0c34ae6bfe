"""What an instant changed, and which conditions and bindings that can affect.

Monitors keep a value for each binding. A condition's value can only change for a binding one of whose objects has
changed in an attribute that it reads, unless it also reads other objects, by a quantifier, a name or a line of sight.
`Reads` tells these cases apart, and `BindingTable` finds the bindings by their objects. So an instant costs time in
proportion to what it touches.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.metamodel import ROOT
from situate.semantics.geometry import OF_SURROUNDINGS
from situate.semantics.matcher import compile_pinned, compile_search
from situate.semantics.three_valued import Truth, partial_truth
from situate.semantics.world import Entity, World

Binding = tuple[Entity, ...]
Key = tuple[Any, ...]
"""Entities and remembered values."""

T = TypeVar("T")


@dataclass(slots=True)
class Changes:
    """How an instant differs from the one before."""

    first: bool = False
    recording: bool = False  # `Replay.unrecorded` has changed
    entities: dict[Entity, None] = field(default_factory=dict)  # that changed, appeared or disappeared
    attributes: set[str] = field(default_factory=set)  # that changed on any of them
    population: dict[Entity, None] = field(default_factory=dict)  # that appeared or disappeared
    classes: set[str] = field(default_factory=set)  # of `entities`, before and after, with their ancestors
    links: bool = False  # some link came or went
    ends: dict[Entity, None] = field(default_factory=dict)  # of those links
    far_links: bool = False  # they may imply links between other objects too
    linked: bool = False  # by a `link` record
    unlinked: bool = False
    # What its readers have concluded from the fields above, each under itself. Instants that change the same attributes
    # of the same objects share it, until anything but a value changes. Most instants are of a few such kinds.
    conclusions: dict[object, Any] = field(default_factory=dict)

    @property
    def is_of_values_only(self) -> bool:
        return not (self.first or self.recording or self.links or self.population)


@dataclass(frozen=True, slots=True)
class Reads:
    """What the value of some conditions depends on in the context. For `occurs`, the caller watches the messages."""

    attributes: frozenset[str]
    classes: frozenset[str]  # any object of these counts, whether or not it is in the binding
    ids: frozenset[str]  # of the objects that are named outright
    links: bool

    def touched(self, changes: Changes) -> Collection[Entity] | None:
        """The value is as before for a binding with none of these objects. None: it may differ for any binding."""
        relinked = self.links and changes.links
        if changes.first or changes.recording or (relinked and (changes.far_links or self.classes)):
            return None
        entities = changes.population if self.attributes.isdisjoint(changes.attributes) else changes.entities
        if entities and not self.classes.isdisjoint(changes.classes):
            return None
        if relinked:
            entities = entities | changes.ends
        return None if self.ids and any(entity.id in self.ids for entity in entities) else entities


@lru_cache(maxsize=4096)
def reads_of(conditions: tuple[Expression, ...], bound: tuple[str, ...] = ()) -> Reads:
    attributes: set[str] = set()
    classes: set[str] = set()
    links = False
    whole = e.And(conditions)
    for node in e.walk(whole):
        match node:
            case e.Read() | e.Has():
                attributes.add(node.attribute)
            case e.Measure(name):
                is_of_places = name in ("distance", "travelled")
                attributes.update(("x", "y") if is_of_places else (*e.BUILT_IN_ATTRIBUTES, e.CARRIER, e.MOTION_ANGLE))
                if name in OF_SURROUNDINGS:  # any object may be in the way
                    classes.add(ROOT)
            case e.Exists(fragment) | e.Count(fragment):
                classes.update(variable.type for variable in fragment.variables)
            case e.Linked():
                links = True
    ids = frozenset(e.free_objects(whole)).difference(bound)
    return Reads(frozenset(attributes), frozenset(classes), ids, links)


@lru_cache(maxsize=4096)
def is_fixed_without(node: Expression, name: str) -> bool:
    """Whether no change moves the condition while that object is absent, and no message names it."""
    if isinstance(node, e.Constant) or _without(node, name) is not None:
        return True
    joins = isinstance(node, e.Not | e.And | e.Or | e.Implies | e.Temporal)
    return joins and all(is_fixed_without(child, name) for child in e.children(node))


def _without(condition: Expression, name: str) -> Truth:
    """Its value as far as the absence of that object decides it."""

    def of_atom(atom: Expression) -> Truth:
        match atom:
            case e.Exists(fragment) if name in e.free_objects(atom):
                is_false = _without(e.And(fragment.conditions), name) is False
            case e.Compare(_, left, right):
                is_false = _is_void(left, name) or _is_void(right, name)
            case e.Same():
                is_false = False  # an absent object keeps its identity
            case _:
                is_false = name in e.own_objects(atom)
        return False if is_false else None

    return partial_truth(condition, of_atom)


def _is_void(node: Expression, name: str) -> bool:
    """Whether it is a value that the absent object leaves missing."""
    if isinstance(node, e.Arithmetic | e.Converted):
        return any(_is_void(child, name) for child in e.children(node))
    is_value = isinstance(node, e.Read) or (isinstance(node, e.Measure) and e.MEASURES[node.name][1] is not None)
    return is_value and name in e.own_objects(node)


class BindingTable(Generic[T]):
    """A mapping whose keys can be found by the entities in them. A key at rest is not found.

    Without rest, every object that has ever been there would cost time at each instant.
    """

    def __init__(self, condition: Expression | None = None, names: tuple[str, ...] = ()) -> None:
        """A key is for these names, and may rest while `condition` lacks an object that it needs."""
        self.rows: dict[Key, T] = {}
        self._awake: dict[Key, None] = {}
        self._keys: dict[Entity, dict[Key, None]] = {}
        self._resting: dict[Entity, dict[Key, None]] = {}
        self._needed = [at for at, name in enumerate(names) if condition and is_fixed_without(condition, name)]

    def add(self, key: Key, row: T) -> T:
        self.rows[key] = row
        self._awake[key] = None
        for part in key:
            if type(part) is Entity:
                self._keys.setdefault(part, {})[key] = None
        return row

    def remove(self, key: Key) -> None:
        del self.rows[key]
        self._unlist(key)

    def rest(self, key: Key, until: Entity | None) -> None:
        """The key is found again once it is added again, or `until` is woken."""
        self._unlist(key)
        if until:
            self._resting.setdefault(until, {})[key] = None

    def wake(self, entity: Entity) -> list[Key]:
        keys = [key for key in self._resting.pop(entity, ()) if key not in self._awake]
        for key in keys:
            self.add(key, self.rows[key])
        return keys

    def affected(self, reads: Reads, changes: Changes) -> list[Key]:
        """The keys for which the condition may have changed."""
        for entity in changes.population:
            self.wake(entity)
        found = self.with_any(reads.touched(changes))
        self.rest_without(changes.population)
        return found

    def rest_without(self, entities: Iterable[Entity]) -> None:
        """Rests the keys whose condition needs one of these objects, if that is absent."""
        if not self._needed:
            return
        for entity in entities:
            if entity.present:
                continue
            for key in self.with_any([entity]):
                if any(key[at] is entity for at in self._needed):
                    self.rest(key, entity)

    def with_any(self, entities: Collection[Entity] | None) -> list[Key]:
        """The keys that hold one of the entities; for None, all keys."""
        if entities is None:
            return list(self._awake)
        found: dict[Key, None] = {}
        for entity in entities:
            if keys := self._keys.get(entity):
                if len(keys) == len(self._awake):
                    return list(keys)
                found.update(keys)
        return list(found)

    def _unlist(self, key: Key) -> None:
        self._awake.pop(key, None)
        for part in key:
            if type(part) is Entity:
                for index in self._keys, self._resting:
                    keys = index.get(part, {})
                    keys.pop(key, None)
                    if not keys:
                        index.pop(part, None)


Pinned = Callable[[World, Entity], Iterator[Binding]]


class _Around(NamedTuple):
    """Where to search again."""

    touched: Collection[Entity]
    starts: list[tuple[Pinned, Entity]]  # a search for each of those objects in each role


_NOWHERE = _Around((), [])


class LiveBindings:
    """The bindings of a fragment, kept up to date by matching again only what a change can affect."""

    def __init__(self, world: World, fragment: Fragment) -> None:
        self._world, self._fragment = world, fragment
        self._reads = reads_of(fragment.conditions, tuple(variable.name for variable in fragment.variables))
        self._search = compile_search(fragment)
        self._pinned = [compile_pinned(fragment, (variable.name,)) for variable in fragment.variables]
        self._table = BindingTable[None]()
        self.current = self._table.rows
        self.gained: list[Binding] = []  # in the last update
        self.lost: list[Binding] = []
        self._latest: Changes | None = None

    def update(self, changes: Changes) -> None:
        """Call it for every instant with changes. Monitors share it, so only an instant's first call counts."""
        if changes is self._latest:
            return
        self._latest = changes
        self.gained, self.lost = [], []
        try:
            around = changes.conclusions[self]
        except KeyError:
            around = changes.conclusions[self] = self._around(changes)
        if around is None:
            found = dict.fromkeys(self._search(self._world))
            if found == self.current:
                return
            searched = self._table.with_any(None)
        elif around.touched:
            found = dict.fromkeys(chain.from_iterable(pinned(self._world, entity) for pinned, entity in around.starts))
            searched = self._table.with_any(around.touched)
        else:
            return
        self.lost = [key for key in searched if key not in found]
        self.gained = [key for key in found if key not in self.current]
        for key in self.lost:
            self._table.remove(key)
        for key in self.gained:
            self._table.add(key, None)

    def _around(self, changes: Changes) -> _Around | None:
        """None where one search for everything is needed, or is cheaper."""
        touched = self._reads.touched(changes)
        if touched is None:
            return None
        if not touched:
            return _NOWHERE
        starts: list[tuple[Pinned, Entity]] = []
        share = 0.0  # roughly, of the cost of one search for everything
        for variable, pinned in zip(self._fragment.variables, self._pinned, strict=True):
            members = self._world.instances(variable.type)
            own = [entity for entity in touched if entity in members]
            share += len(own) / (len(members) or 1)
            if share > 0.3:
                return None
            starts += [(pinned, entity) for entity in own]
        return _Around(touched, starts) if starts or changes.population else _NOWHERE
