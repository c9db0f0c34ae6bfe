"""Checks the `[generate.clutter]` table against the model."""

from collections.abc import Iterator

from situate.base.diagnostic import suggest
from situate.generate.settings import ClutterSettings
from situate.model.specification import Specification


def clutter_problems(specification: Specification, settings: ClutterSettings) -> Iterator[tuple[str, str, str]]:
    """Each with its key, its message and a hint."""
    metamodel, subject = specification.metamodel, specification.subject or ""
    if not specification.missions:
        yield "classes", "clutter stands in the way of a mission, and there is none", "declare a 'mission'"
    for name in settings.classes:
        if name not in metamodel.classes:
            yield "classes", f"there is no class '{name}'", suggest(name, metamodel.classes)
            return
        if not metamodel.concrete(name):
            yield "classes", f"no object can be of the class '{name}'", ""
    for kind in settings.kinds(metamodel):
        shape = specification.shapes.get(kind)
        if subject and metamodel.is_a(kind, subject):
            yield "classes", f"'{kind}' is a class of robots", "name the classes of things that stand about"
        elif not (shape and shape.solid):
            yield "classes", f"'{kind}' is in nobody's way", "give it a disc, a box or a polygon as its shape"
    robot = specification.shapes.get(subject)
    if robot and settings.room is not None and settings.room <= robot.width[1]:
        message = f"a room of {settings.room:g} m leaves no way for a robot that is {robot.width[1]:g} m wide"
        yield "room", message, "leave it out to get twice that width"
