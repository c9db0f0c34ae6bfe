"""Reads the expressions of an event as it happens, and refuses a result that the world cannot hold."""

import math

from situate.model.expression import Expression, Read, Value, free_objects, walk
from situate.model.metamodel import Attribute
from situate.model.wording import describe
from situate.semantics.matcher import evaluate
from situate.simulate.origin import Origin
from situate.simulate.recorder import Recorder
from situate.simulate.world_error import MissingValue

_DIGITS = 12
"""That a result keeps, so that a thousand steps of 0.1 % from 100 % end at 0."""


def read(recorder: Recorder, expression: Expression, origin: Origin, deed: str) -> Value:
    """`deed` says what it is needed for, as in `change robot.battery`."""
    world = recorder.world
    value: Value | None = evaluate(world, expression)
    if value is not None and (not isinstance(value, float) or math.isfinite(value)):
        return value
    for name in free_objects(expression):
        if not world.entity(name).present:
            raise origin.error(recorder.t, f"cannot {deed}, as {name} is absent", kind=MissingValue)
    for node in walk(expression):
        if (
            isinstance(node, Read)
            and node.owner in world.entities
            and node.attribute not in world.entity(node.owner).values
        ):
            hint = f"give it one at the start, or ask has({describe(node)}) first"
            raise origin.error(recorder.t, f"cannot {deed}, as {describe(node)} has no value", hint, MissingValue)
    result = "no number" if value is None or math.isnan(value) else "infinite"
    problem = f"cannot {deed}, as {describe(expression)} is {result}"
    raise origin.error(recorder.t, problem, "bound it with min or max", MissingValue)


def read_number(recorder: Recorder, expression: Expression, origin: Origin, deed: str) -> float:
    return float(read(recorder, expression, origin, deed))


def read_for(
    recorder: Recorder, expression: Expression, attribute: Attribute | None, origin: Origin, deed: str
) -> Value:
    """As a value of the attribute, within the bounds of its datatype. A built-in one has no Attribute."""
    value = read(recorder, expression, origin, deed)
    if isinstance(value, bool | str):
        return value
    number = float(f"{value:.{_DIGITS}g}") if isinstance(value, float) else value
    if attribute is None:
        return float(number)
    if attribute.minimum is not None:
        number = max(number, attribute.minimum)
    if attribute.maximum is not None:
        number = min(number, attribute.maximum)
    if attribute.type != "integer":
        return float(number) + 0.0  # no negative zero
    if number != round(number):
        problem = f"cannot {deed} to {number:g}, as '{attribute.name}' is a whole number"
        raise origin.error(recorder.t, problem, "change it by whole numbers, or give it the range xsd:decimal")
    return round(number)
