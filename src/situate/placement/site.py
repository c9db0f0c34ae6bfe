"""Puts the site's objects into a test, at their fixed places."""

from msgspec.structs import replace

from situate.model.context import AbstractTest, ContextObject
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.scene import SceneObject
from situate.model.specification import Specification
from situate.semantics.world import World, world_of


def fixed_objects(specification: Specification) -> dict[str, SceneObject]:
    return {item.id: item for item in specification.site.objects} if specification.site else {}


def with_site_objects(specification: Specification, test: AbstractTest) -> AbstractTest:
    """A test that was stored before the site had some object gets that too, as the site states it."""
    listed = {item.id for item in test.objects}
    missing = {id: item for id, item in fixed_objects(specification).items() if id not in listed}
    if not missing or specification.site is None:
        return test
    objects = []
    for item in missing.values():
        values = {name: value for name, value in item.values.items() if name not in BUILT_IN_ATTRIBUTES}
        objects.append(ContextObject(item.id, item.type, values))
    links = [link for link in specification.site.links if link.source in missing or link.target in missing]
    return replace(test, objects=(*test.objects, *objects), links=(*test.links, *links))


def placed_site_objects(specification: Specification, test: AbstractTest) -> dict[str, SceneObject]:
    """With the values that the test gives them."""
    fixed = fixed_objects(specification)
    placed = {}
    for item in test.objects:
        if item.id in fixed:
            own = fixed[item.id]
            shape = "area" if item.type not in specification.shapes and (own.length or own.width) else own.shape
            placed[item.id] = replace(own, type=item.type, shape=shape, values=own.values | item.values)
    return placed


def world_in_site(specification: Specification, test: AbstractTest) -> World:
    """All objects of the test, of which only the site's have places."""
    world = world_of(specification, test)
    for id, item in placed_site_objects(specification, test).items():
        world.change(id, item.attributes())
    return world
