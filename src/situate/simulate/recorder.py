"""The world of a run, which writes each of its changes to the trace."""

import math
from collections.abc import Collection, Container, Iterable

from situate.base.diagnostic import suggest
from situate.model import trace
from situate.model.expression import Value
from situate.model.metamodel import ROOT
from situate.model.specification import Specification
from situate.semantics.links import Triple
from situate.semantics.world import Entity, World
from situate.simulate.adapter import SimulationError, State, Values

DIGITS = 4
"""Of what is measured. Rounding comes before the runner's own reading, so that the oracle sees the same world."""


class Recorder:
    def __init__(self, specification: Specification, ids: Iterable[str]) -> None:
        self.world = World(specification)
        self.now = 0  # microseconds
        self.t = 0.0
        self.records: list[trace.Record] = []  # the runner takes them away
        self.driven: Collection[str] = ()  # the objects that the simulator moves
        self.ids = set(ids)  # of the scene's objects, and of those that the simulator added
        self._moved: list[Entity] = []
        self._reported_links: Collection[Triple] = ()
        self._held: dict[Entity, dict[str, Value | None]] | None = None  # what the trace last said of changed values

    def go_to(self, now: int) -> None:
        self.now, self.t = now, now / 1e6

    def go_between(self, time: float, end: float) -> None:
        """Goes to a time in seconds; if it can, to one of its own, after the present and before `end`."""
        latest = trace.microseconds(end) - 1
        self.go_to(max(self.now, min(max(trace.microseconds(time), self.now + 1), latest)))

    def hold_changes(self) -> None:
        """From now on, values change in the world alone, until `write_changes`."""
        self._held = {}

    def write_changes(self, *, go_on_holding: bool) -> None:
        for entity, written in (self._held or {}).items():
            own = entity.values
            changed = {name: own.get(name) for name, old in written.items() if own.get(name) != old}
            if changed:
                self._moved.append(entity)
                self.records.append(trace.Changed(self.t, entity.id, changed))
        self._held = {} if go_on_holding else None

    def appear(self, id: str, type: str, values: Values) -> None:
        self._moved.append(self.world.appear(id, type, values))
        self.ids.add(id)
        self.records.append(trace.Appeared(self.t, id, type, dict(values)))

    def change(self, id: str, values: Values) -> None:
        entity = self.world.entity(id)
        own = entity.values
        changed = {name: value for name, value in values.items() if own.get(name) != value}
        if not changed:
            return
        if self._held is None:
            self._moved.append(entity)
            self.records.append(trace.Changed(self.t, id, changed))  # type: ignore[arg-type]
        else:
            written = self._held.setdefault(entity, {})
            for name in changed:
                written.setdefault(name, own.get(name))
        self.world.change(id, changed)

    def disappear(self, id: str) -> None:
        if self._held:
            self._held.pop(self.world.entity(id), None)
        self.world.disappear(id)
        self.records.append(trace.Disappeared(self.t, id))

    def link(self, links: Iterable[Triple], holds: bool) -> None:
        """Passes over links with an absent end."""
        for link in links:
            if self.world.entity(link[0]).present and self.world.entity(link[2]).present:
                (self.world.links.add if holds else self.world.links.remove)(*link)
                self.records.append((trace.LinkMade if holds else trace.LinkBroken)(self.t, *link))

    def message(self, message: trace.Message) -> None:
        self.world.messages.append(message)
        self.records.append(message)

    def mark_instant(self) -> None:
        """Makes an instant of a step in which nothing happened, so that `next` and `previous` skip no step."""
        if not self.records and (anything := next(iter(self.world.instances(ROOT)), None)):
            self.records.append(trace.Changed(self.t, anything.id))

    def measure_travel(self) -> None:
        self.world.measure_travel(self._moved)
        self._moved.clear()

    def follow(self, state: State, exact: Container[str] = ()) -> None:
        """Takes over what the simulator says. The `exact` objects touch others, and rounding could part them."""
        self.driven = state.objects
        for id, values in state.objects.items():
            entity = self.world.entity(id)
            if values is None:
                if entity.present:
                    self.disappear(id)
                continue
            rounded = measured(entity, values)
            if id in exact:
                rounded.update({name: float(values[name]) for name in ("x", "y", "heading") if name in values})
            type = rounded.pop("type", None)
            if entity.present:
                self.change(id, rounded)
            elif type is not None:
                self._require(str(type), self.world.specification.metamodel.classes, "class")
                self.appear(id, str(type), rounded)
        if state.links or self._reported_links:
            links = {link for link in state.links if all(self.world.entity(end).present for end in link[::2])}
            made = sorted(links.difference(self._reported_links))
            for _, name, _ in made:
                self._require(name, self.world.specification.metamodel.references, "object property")
            self.link(sorted(set(self._reported_links) - links), False)
            self.link(made, True)
            self._reported_links = links

    def _require(self, name: str, known: Collection[str], kind: str) -> None:
        if name not in known:
            raise SimulationError(f"the simulator reports the unknown {kind} '{name}'; {suggest(name, known)}")


def measured(entity: Entity, values: Values) -> dict[str, Value]:
    """Rounded, but for what has not changed: a scene that was placed on a boundary stays on it."""
    rounded, own = dict(values), entity.values
    for name, value in values.items():
        if isinstance(value, float):
            if isinstance(old := own.get(name), float) and -1e-9 < old - value < 1e-9:
                rounded[name] = old
            elif math.isfinite(value):
                rounded[name] = round(float(value), DIGITS) + 0.0  # no negative zero
            else:
                raise SimulationError(f"the simulation went unstable: {entity.id}.{name} is {value}")
    return rounded
