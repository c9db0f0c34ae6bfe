"""Fits a further party into a scene so that the base scene and all constraints hold, and pins the result as a test.

A model often ties a start to an attribute, such as `arrival`, a link to the two ways, and the ways to the scenery. So
where the party does not fit as it is, its links to the subject, the scenery's values and one of its own enumerated
values are tried in turn. The matcher has the last word, which takes no solver.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace as changed
from itertools import combinations, count

import msgspec
from msgspec.structs import replace

from situate.coverage.boxes import ticked_ahead
from situate.coverage.outputs import without_outputs
from situate.generate.encounters.parties import Party
from situate.model import expression as e
from situate.model.context import AbstractTest, ContextLink, ContextObject
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Value
from situate.model.scene import Scene, SceneObject
from situate.model.specification import Specification
from situate.model.timed import TIMED
from situate.placement.formula import loosened
from situate.placement.on_roads import on_its_lane
from situate.semantics.matcher import compile_expression, evaluate
from situate.semantics.world import world_of

MOST_LINKS = 3
"""Of the references between a party and the subject, so many are tried with and without a link."""
MOST_SCENERIES = 20
MOST_BEND = 2.0
"""Metres by which a real lane may have curved away from a straight start, before the forecast is no longer trusted."""
ON_LANE = 0.02


class Staging:
    def __init__(self, specification: Specification) -> None:
        self._specification = specification
        base = specification.base.fragment.conditions if specification.base else ()
        rules = [*base, *(one.condition for one in without_outputs(specification).constraints.values())]
        self._plain = [compile_expression(rule) for rule in rules if not e.is_spatial(rule)]
        self._spatial = [compile_expression(loosened(rule)) for rule in rules if e.is_spatial(rule)]
        self._sceneries: list[tuple[SceneObject, ...]] = []

    def learn_scenery(self, scene: Scene) -> None:
        scenery = tuple(one for one in scene.objects if one.shape in ("area", "point"))
        if scenery not in self._sceneries and len(self._sceneries) < MOST_SCENERIES:
            self._sceneries.append(scenery)

    def holds(self, scene: Scene) -> bool:
        world = world_of(self._specification, scene)
        return all(rule(world) for rule in (*self._plain, *self._spatial))

    def joined(self, scene: Scene, party: Party) -> Scene | None:
        """With the party as its last object, under an id of its own. Its place is yet to be checked."""
        if self._on_its_lane(scene, party.placed, MOST_BEND) is None:
            return None  # it was seen at another junction
        taken = {one.id for one in scene.objects}
        names = (f"{party.placed.type.lower()}{number}" for number in count(1))
        newcomer = replace(party.placed, id=next(name for name in names if name not in taken))
        linkings = list(self._linkings(scene, party, newcomer))
        for objects in self._with_sceneries(scene.objects):
            for links in linkings:
                joined = replace(scene, objects=(*objects, newcomer), links=(*scene.links, *links))
                world = world_of(self._specification, joined)
                if all(rule(world) for rule in self._plain):
                    return joined
        return None

    def joined_somehow(self, scene: Scene, party: Party) -> Scene | None:
        """If need be with another enumerated value, since a model may rule out a leader that is called late."""
        variants = (changed(party, placed=replace(party.placed, values=one)) for one in self._revalued(party.placed))
        return next(filter(None, (self.joined(scene, variant) for variant in variants)), None)

    def started(self, joined: Scene, party: Party, offset: float, speed: float) -> Scene | None:
        """With its last object at that start, or None if the model has no place for it there."""
        id = joined.objects[-1].id
        moved = self._on_its_lane(joined, replace(party.placed_at(offset, speed), id=id), MOST_BEND)
        if moved is None:
            return None
        scene = replace(joined, objects=(*joined.objects[:-1], moved))
        world = world_of(self._specification, scene)
        own = [loosened(e.rename(one, {party.placed.id: id})) for one in party.conditions]
        for values in self._revalued(moved):
            if values is not moved.values and not self._on_its_lane(joined, replace(moved, values=values), ON_LANE):
                continue
            world.change(id, values)
            if all(rule(world) for rule in (*self._spatial, *self._plain)) and all(evaluate(world, one) for one in own):
                return replace(scene, objects=(*joined.objects[:-1], replace(moved, values=values)))
        return None

    def test_of(self, scene: Scene, why: str, until: float, encounters: Sequence[str] = ()) -> AbstractTest:
        """It has one placement, whatever the seed. Its id follows from what is played, so runs of it can be reused."""
        objects: list[ContextObject] = []
        pins: list[Expression] = []
        for one in scene.objects:
            values = {name: value for name, value in one.values.items() if name not in BUILT_IN_ATTRIBUTES}
            objects.append(ContextObject(one.id, one.type, values))
            pins += self._pins(one)
        test = AbstractTest(
            objects=tuple(objects),
            links=scene.links,
            spatial=tuple(pins),
            events=scene.events,
            subject=scene.subject,
            until=until,
        )
        played = msgspec.json.encode((objects, test.links, pins, test.events, until), order="sorted")
        boxes = ticked_ahead(self._specification, world_of(self._specification, scene))
        return replace(test, id=TIMED + hashlib.sha256(played).hexdigest()[:10], why=why, goals=(*boxes, *encounters))

    def _on_its_lane(self, scene: Scene, placed: SceneObject, reach: float) -> SceneObject | None:
        """Without a road network, the model's own conditions say where the lanes are."""
        site = self._specification.site
        return on_its_lane(self._specification, scene, placed, reach) if site and site.junction_roles else placed

    def _pins(self, placed: SceneObject) -> Iterator[Expression]:
        if placed.id in self._specification.metamodel.individuals and self._specification.site:
            return  # the site says where it is
        names = ["x", "y", "heading", *(name for name in ("speed", "height") if name in placed.values)]
        shape = self._specification.shapes.get(placed.type)
        for name, (low, high) in (("length", shape.length), ("width", shape.width)) if shape else ():
            if low < high:
                names.append(name)
        values = placed.attributes()
        for name in names:
            yield e.Compare("==", e.Read(placed.id, name), e.Constant(float(values[name])))

    def _with_sceneries(self, objects: tuple[SceneObject, ...]) -> Iterator[tuple[SceneObject, ...]]:
        """As they are, and then with the values that the same scenery has had in other tests."""
        yield objects
        bare = [replace(one, values={}) for one in objects]
        for scenery in self._sceneries:
            if all(replace(one, values={}) in bare for one in scenery):
                by_id = {one.id: one for one in scenery}
                yield tuple(by_id.get(one.id, one) for one in objects)

    def _linkings(self, scene: Scene, party: Party, newcomer: SceneObject) -> Iterator[list[ContextLink]]:
        """The links that it had, and then those with more and more changes towards the subject."""
        names, ids = {party.placed.id: newcomer.id}, {newcomer.id, *(one.id for one in scene.objects)}
        had = [ContextLink(names.get(a, a), name, names.get(b, b)) for a, name, b in map(_ends, party.links)]
        had = [link for link in had if {link.source, link.target} <= ids]
        subject = next(one for one in scene.objects if one.id == scene.subject)
        possible = [*self._possible_links(newcomer, subject), *self._possible_links(subject, newcomer)][:MOST_LINKS]
        for size in range(len(possible) + 1):
            for toggled in combinations(possible, size):
                yield [link for link in dict.fromkeys((*had, *toggled)) if (link in had) != (link in toggled)]

    def _possible_links(self, source: SceneObject, target: SceneObject) -> Iterator[ContextLink]:
        metamodel = self._specification.metamodel

        def is_among(type: str, classes: Iterable[str]) -> bool:
            return any(metamodel.is_a(type, name) for name in classes)

        for name, reference in metamodel.references.items():
            is_derived = name in self._specification.relations
            if not is_derived and is_among(source.type, reference.domain) and is_among(target.type, reference.range):
                yield ContextLink(source.id, name, target.id)

    def _revalued(self, placed: SceneObject) -> Iterator[dict[str, Value]]:
        """Its values, and then those with another value for one enumerated attribute."""
        metamodel = self._specification.metamodel
        yield placed.values
        for name, attribute in metamodel.attributes_of(placed.type).items():
            if attribute.enumeration and name in placed.values:
                others = metamodel.enumerations[attribute.enumeration].values
                yield from (placed.values | {name: value} for value in others if value != placed.values[name])


def _ends(link: ContextLink) -> tuple[str, str, str]:
    return link.source, link.relation, link.target
