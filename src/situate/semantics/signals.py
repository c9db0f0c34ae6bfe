"""When a message or an action counts, and whose it is."""

from situate.model.specification import Specification
from situate.model.trace import Message, Sent


def is_sending(record: Message | Sent) -> bool:
    """Whether it leaves now. A message that takes no time leaves and arrives in one record."""
    return isinstance(record, Sent) or record.sent is None


def belongs_to(specification: Specification, record: Message | Sent, robot: str) -> bool:
    """An action is its sender's. A message is its receiver's, or every robot's if it names none."""
    if specification.signals[record.name].kind == "action":
        return record.sender == robot
    return record.receiver in (None, robot)
