"""Perception rules: the kind of rule whose effect is a message to the system under test."""

from situate.model.specification import Perception
from situate.model.trace import Message
from situate.simulate.inbox import Inbox
from situate.simulate.rules import Binding, Occasion, WorldRule


def perception_rule(perception: Perception, inbox: Inbox) -> WorldRule:
    def send(binding: Binding) -> None:
        arguments = inbox.arguments(perception.arguments, binding)
        inbox.send(Message(0.0, perception.name, arguments), perception.latency)

    return WorldRule(perception.fragment, Occasion(perception.every), (send,))
