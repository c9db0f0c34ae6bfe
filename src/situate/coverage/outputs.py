"""Tells what only a driven robot decides from what a test can arrange: its outputs, commands, turn and acceleration."""

from dataclasses import replace
from functools import lru_cache

from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.specification import Specification
from situate.semantics.normal_form import map_literals


def is_output_name(specification: Specification, attribute: str) -> bool:
    """Whether the attribute is the robot's to decide, for some class at least."""
    is_declared = any(name == attribute for _, name in specification.outputs)
    return is_declared or is_derived(specification, attribute)


def is_derived(specification: Specification, attribute: str) -> bool:
    """Whether it is a command, or a turn or acceleration of which the ontology does not speak."""
    if attribute in e.MOTION_ATTRIBUTES:
        return all(declared.name != attribute for declared in specification.metamodel.attributes)
    return attribute.startswith(e.COMMAND)


def reads_output(specification: Specification, condition: Expression) -> bool:
    return any(is_output_name(specification, attribute) for attribute in _attributes_in(condition))


@lru_cache(maxsize=1 << 16)  # each test asks again, of each of an ontology's constraints
def _attributes_in(condition: Expression) -> frozenset[str]:
    return frozenset(node.attribute for node in e.walk(condition) if isinstance(node, e.Read | e.Has))


def whatever_the_outputs(specification: Specification, condition: Expression, truth: bool = True) -> Expression:
    """What is left of the condition if each atom that reads an output comes out as it should.

    The condition implies the result, which a context with no outputs settles. Without `truth` it is the other way
    round: the result implies the condition.
    """
    if not reads_output(specification, condition):
        return condition
    return map_literals(condition, lambda atom, wanted: _granted(specification, atom, wanted), truth)


def without_outputs(specification: Specification) -> Specification:
    """Less what the constraints say of outputs, which is for the controller to keep."""
    read = frozenset[str]().union(*(_attributes_in(one.condition) for one in specification.constraints.values()))
    if not any(is_output_name(specification, attribute) for attribute in read):
        return specification
    constraints = {
        name: replace(constraint, condition=whatever_the_outputs(specification, constraint.condition))
        for name, constraint in specification.constraints.items()
    }
    return replace(specification, constraints=constraints)


def with_outputs_there(specification: Specification, condition: Expression) -> Expression:
    """`has` is true of an output: one that is not set is missing data, and no value that the robot lacks."""
    if isinstance(condition, e.Has):
        owners = [e.IsA(condition.owner, type) for type, name in specification.outputs if name == condition.attribute]
        return e.any_of((condition, *owners))
    return e.map_children(condition, lambda child: with_outputs_there(specification, child))


def _granted(specification: Specification, atom: Expression, wanted: bool) -> Expression:
    if not reads_output(specification, atom):
        return atom
    if isinstance(atom, e.Exists | e.Related):
        return e.map_children(atom, lambda part: whatever_the_outputs(specification, part, wanted))
    if e.contains(atom, e.Exists, e.Count):
        return e.Constant(wanted)
    # An attribute can be an output of robots, and a plain value of people. So it depends on the object's class.
    is_driven: list[Expression] = []
    for node in e.walk(atom):
        if isinstance(node, e.Read | e.Has):
            if is_derived(specification, node.attribute):
                return e.Constant(wanted)
            is_driven += [e.IsA(node.owner, type) for type, name in specification.outputs if name == node.attribute]
    granted = e.any_of(dict.fromkeys(is_driven))
    return e.Or((granted, atom)) if wanted else e.And((e.Not(granted), atom))
