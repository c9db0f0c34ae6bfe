"""Finds the messages and actions that no topic carries.

The nodes can neither hear nor send these, however well they behave. As in a recording, they count as unrecorded.
"""

from situate.model.specification import Specification
from situate.sut.ros2_settings import Ros2Settings


def unmapped_signals(settings: Ros2Settings | None, specification: Specification) -> tuple[str, ...]:
    """A system that is not of ROS 2 nodes has none."""
    if settings is None:
        return ()
    from situate.sut.ros2.goals import goal_messages

    mapped = {entry.name for entry in settings.messages} | {entry.name for entry in settings.actions}
    mapped.update(goal_messages(settings, specification))
    return tuple(name for name in specification.signals if name not in mapped)
