"""The strategy `clutter`: missions whose way leads past solids that stay."""

from itertools import cycle

from situate.generate.missions.clutter import can_be_cluttered, cluttered_plan, usual_room
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model.context import AbstractTest

MOST_PIECES = 6


def clutter(suite: Suite, trigger_plans: TriggerPlans) -> None:
    settings = suite.options.clutter
    if settings is None or suite.options.only is not None:  # it cannot aim
        return
    stager, random = suite.stager, suite.random("clutter")
    routes = [route for route in stager.routes if can_be_cluttered(route)]
    random.shuffle(routes)
    kinds = settings.kinds(suite.specification.metamodel)
    room = settings.room or usual_room(stager.pace)
    for number, route in zip(range(settings.tests), cycle(routes)):
        if suite.is_full:
            return
        classes = random.choices(kinds, k=1 + number % MOST_PIECES)
        # Placement or a constraint may not allow for so many.
        while classes:
            plan = cluttered_plan(stager, route, classes, room, random)
            if plan and isinstance(suite.attempt(plan), AbstractTest):
                break
            classes.pop()
