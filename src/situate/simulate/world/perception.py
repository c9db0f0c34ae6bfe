"""Perception rules: the kind of rule whose effect is a message to the robot that perceives."""

from situate.model.specification import Perception, Specification
from situate.model.trace import Message
from situate.simulate.robots.inbox import Inbox
from situate.simulate.world.rules import Binding, Occasion, WorldRule


def perception_rule(perception: Perception, specification: Specification, inbox: Inbox) -> WorldRule:
    """The message goes to the first robot in the binding that it does not tell of.

    Where it tells of them all, it goes to the first that is driven. Failing that, every driven robot gets it.
    """
    told_of = {argument.object for argument in perception.arguments}
    robots = []
    for variable in perception.fragment.variables:
        if specification.subject and specification.metamodel.is_a(variable.type, specification.subject):
            robots.append(variable.name)
    perceiver = next((name for name in robots if name not in told_of), None)
    others = robots or [variable.name for variable in perception.fragment.variables if variable.name not in told_of]

    def send(binding: Binding) -> None:
        if perceiver is None:
            receiver = next((binding[name].id for name in others if binding[name].id in inbox.driven), None)
        else:
            receiver = binding[perceiver].id
            if inbox.driven and receiver not in inbox.driven:
                return
        arguments = inbox.arguments(perception.arguments, binding)
        inbox.send(Message(0.0, perception.name, arguments, None, receiver), perception.latency)

    return WorldRule(perception.fragment, Occasion(perception.every), (send,))
