"""The world of a run, which writes each of its changes to the trace.

Nothing else changes that world, so at each instant it is the one that the oracle will rebuild from the records.
"""

import math
from collections.abc import Collection, Container, Iterable, Mapping

from situate.base.diagnostic import suggest
from situate.model import trace
from situate.model.expression import MOTION_ANGLE, Value
from situate.model.metamodel import ROOT
from situate.model.specification import Specification
from situate.semantics.links import Triple
from situate.semantics.rates import Rates
from situate.semantics.world import Entity, World
from situate.simulate.adapter import SimulationError, State, Values

DIGITS = 4
"""Of what is measured. Rounding comes before the loop's own reading, so that the oracle sees the same world."""


class Recorder:
    def __init__(self, specification: Specification, ids: Iterable[str], read: Collection[str] = ()) -> None:
        """Of the attributes that are `read`, the rates are kept in the world. The oracle works them out anew."""
        self.world = World(specification)
        self._rates = Rates(self.world, read, is_stepped=True)
        self.now = 0  # microseconds
        self.t = 0.0  # the same in seconds
        self.records: list[trace.Record] = []  # since they were last taken
        self.driven: Collection[str] = ()  # the objects that the simulator moves
        self.ids = set(ids)  # of the scene's objects, and of those that the simulator added
        self._moved: list[Entity] = []  # since travel was last measured
        self._reported_links: set[Triple] = set()
        self._held: dict[Entity, dict[str, Value | None]] | None = None  # what the trace last said of changed values

    def go_to(self, now: int) -> None:
        self.now, self.t = now, now / 1e6

    def go_between(self, time: int, end: int) -> None:
        """Goes to the time, or to the nearest that has no instant yet: after the present, and before `end`."""
        own_time = min(max(time, self.now + 1), end - 1)
        self.go_to(max(own_time, self.now))

    def take_records(self) -> list[trace.Record]:
        records, self.records = self.records, []
        return records

    def hold_changes(self) -> None:
        """From now on, values change in the world alone, until `write_changes`."""
        self._held = {}

    def undo_changes(self) -> None:
        """Gives the world back the values that the trace last said, and goes on holding."""
        for entity, written in (self._held or {}).items():
            self.world.change(entity.id, written)
        self._held = {}

    def write_changes(self) -> None:
        """Records what has come of the held changes, as one change for each object, and stops holding."""
        for entity, written in (self._held or {}).items():
            own = entity.values
            changed = {name: own.get(name) for name, old in written.items() if own.get(name) != old}
            if changed:
                self._moved.append(entity)
                self.records.append(trace.Changed(self.t, entity.id, changed))
        self._held = None

    def appear(self, id: str, type: str, values: Values) -> None:
        """Without its outputs, whatever a scene says of them: they are missing until a controller sets them."""
        specification = self.world.specification
        if specification.outputs:
            values = {name: value for name, value in values.items() if not specification.is_output(type, name)}
        self._moved.append(self.world.appear(id, type, values))
        self.ids.add(id)
        self.records.append(trace.Appeared(self.t, id, type, dict(values)))

    def change(self, id: str, values: Mapping[str, Value | None]) -> None:
        entity = self.world.entity(id)
        own = entity.values
        changed = {name: value for name, value in values.items() if own.get(name) != value}
        if changed.get(MOTION_ANGLE) == 0 and MOTION_ANGLE not in own:  # most objects never need one
            del changed[MOTION_ANGLE]
        if self._rates.names:
            for name in self._rates.derived_for(entity):
                changed.pop(name, None)
        if not changed:
            return
        if self._held is None:
            self._moved.append(entity)
            self.records.append(trace.Changed(self.t, id, changed))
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

    def link(self, links: Iterable[Triple]) -> None:
        for link in filter(self._has_both_ends, links):
            self.world.links.add(*link)
            self.records.append(trace.LinkMade(self.t, *link))

    def unlink(self, links: Iterable[Triple]) -> None:
        for link in filter(self._has_both_ends, links):
            self.world.links.remove(*link)
            self.records.append(trace.LinkBroken(self.t, *link))

    def message(self, message: trace.Message | trace.Sent) -> None:
        self.world.messages.append(message)
        self.records.append(message)

    def mark_instant(self) -> None:
        """Makes an instant of a step in which nothing happened, so that `next` and `previous` skip no step."""
        if self.records:  # those of earlier instants have been taken
            return
        anything = next(iter(self.world.instances(ROOT)), None)
        if anything:
            self.records.append(trace.Changed(self.t, anything.id))

    def measure_travel(self) -> None:
        self.world.measure_travel(self._moved)
        self._moved.clear()

    def measure_rates(self) -> None:
        self._rates.update(self.now)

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
            self._follow_links(state.links)

    def _follow_links(self, reported: Collection[Triple]) -> None:
        """Only against the simulator's last report, so that the scene's own links stay."""
        links = set(filter(self._has_both_ends, reported))
        made = sorted(links - self._reported_links)
        for _, name, _ in made:
            self._require(name, self.world.specification.metamodel.references, "object property")
        self.unlink(sorted(self._reported_links - links))
        self.link(made)
        self._reported_links = links

    def _has_both_ends(self, link: Triple) -> bool:
        source, _, target = link
        return self.world.entity(source).present and self.world.entity(target).present

    def _require(self, name: str, known: Collection[str], kind: str) -> None:
        if name not in known:
            raise SimulationError(f"the simulator reports the unknown {kind} '{name}'; {suggest(name, known)}")


def measured(entity: Entity, values: Values) -> dict[str, Value]:
    """Rounded, but for what has not changed: a scene that was placed on a boundary stays on it."""
    rounded, own = dict(values), entity.values
    for name, value in values.items():
        if isinstance(value, float):
            old = own.get(name)
            if isinstance(old, float) and -1e-9 < old - value < 1e-9:
                rounded[name] = old
            elif math.isfinite(value):
                rounded[name] = round(float(value), DIGITS) + 0.0  # no negative zero
            else:
                raise SimulationError(f"the simulation went unstable: {entity.id}.{name} is {value}")
    return rounded
