"""What every rehearsal needs in order to play a robot's part: a simulator, and outputs that meet a condition."""

from collections.abc import Mapping
from itertools import islice, product
from typing import NamedTuple

from situate.coverage.outputs import is_output_name
from situate.generate.timeline import candidate_numbers
from situate.model import expression as e
from situate.model.expression import Expression, Value
from situate.model.trace import Changed, Record
from situate.semantics.matcher import evaluate
from situate.semantics.world import World
from situate.simulate.adapter import State, Values
from situate.sut.reply import Json

MAX_VALUE_TRIES = 200


class Rehearsed(NamedTuple):
    records: list[Record]
    obstacle: str = ""  # why a mission was not done
    is_way_known: bool = False  # the subject's mission says where it leads


class StillSimulation:
    """It senses nothing and obeys no command. A robot is where the rehearsal says, and all else where events put it."""

    def __init__(self) -> None:
        self.poses: dict[str, Values] = {}

    def put(self, id: str, values: Values | None) -> None:
        pass

    def state(self) -> State:
        return State(dict(self.poses))

    def sense(self) -> dict[str, Json]:
        return {}

    def step(self, command: Mapping[str, Json]) -> None:
        pass

    def sense_of(self, robot: str) -> dict[str, Json]:
        return {}

    def step_all(self, commands: Mapping[str, Mapping[str, Json]]) -> None:
        pass

    def close(self) -> None:
        pass


def telling(records: list[Record]) -> list[Record]:
    """A run marks each of its steps, also if nothing changes. With most steps skipped, that would say nothing."""
    return [record for record in records if not isinstance(record, Changed) or record.values]


def outputs_for(world: World, robot: str, condition: Expression) -> dict[str, Value]:
    """Values of the robot's outputs and commands under which the condition holds; empty if none are found."""
    specification, entity = world.specification, world.entity(robot)
    names = dict.fromkeys(
        node.attribute
        for node in e.walk(condition)
        if isinstance(node, e.Read | e.Has) and node.owner == robot and is_output_name(specification, node.attribute)
    )
    before = {name: entity.values.get(name) for name in names}
    candidates = (values_to_try(world, entity.type, name, condition) for name in names)
    found: dict[str, Value] = {}
    for combination in islice(product(*candidates), MAX_VALUE_TRIES):
        values = dict(zip(names, combination, strict=True))
        world.change(robot, values)
        if evaluate(world, condition):
            found = values
            break
    world.change(robot, before)
    return found


def values_to_try(world: World, type: str, name: str, condition: Expression) -> list[Value]:
    specification = world.specification
    attribute = specification.metamodel.attributes_of(type).get(name)
    if attribute and attribute.enumeration:
        return [*specification.metamodel.enumerations[attribute.enumeration].values]
    if attribute and attribute.type == "boolean":
        return [True, False]
    if attribute and attribute.type == "string":
        named = (node.value for node in e.walk(condition) if isinstance(node, e.Constant))
        return [*(value for value in named if isinstance(value, str)), name]
    numbers = candidate_numbers(condition, specification.unit_of(type, name))
    return [round(number) if attribute and attribute.type == "integer" else float(number) for number in numbers]
