"""Says where a run has not done what its test was made for.

A test's reason is written before any run, and a run may go otherwise: the robot comes late, or never.
"""

import re
from collections.abc import Sequence

from situate.coverage.goal import Follows, Triggers
from situate.coverage.goals import list_goals
from situate.model.specification import Specification
from situate.model.verdict import TraceResult

_NAMED = 3


class Aims:
    def __init__(self, specification: Specification) -> None:
        self._requirements: dict[str, list[str]] = {}  # for each goal that is about triggers, whose they are
        for goal in list_goals(specification):
            if isinstance(goal.tick, Triggers):
                self._requirements[goal.name] = [goal.tick.requirement]
            elif isinstance(goal.tick, Follows):
                self._requirements[goal.name] = [goal.tick.requirement, *dict(goal.tick.earlier)]

    def unmet(self, why: str, aimed: Sequence[str], trace: TraceResult) -> str:
        """A sentence, or nothing. A long test has many goals by the way, so only those count that `why` speaks of."""
        missed = [f"“{goal}”" for goal in self._spoken_of(why, aimed) if goal not in trace.covered]
        if not missed:
            return ""
        more = f" and {len(missed) - _NAMED} more" if len(missed) > _NAMED else ""
        return f"This run did not bring about {', '.join(missed[:_NAMED])}{more}."

    def _spoken_of(self, why: str, aimed: Sequence[str]) -> list[str]:
        """The goals that it quotes; or else those of the requirements that it names."""
        quoted = [goal for goal in aimed if _is_named(goal, why)]
        if quoted:  # "R in Deliver" is only a part of "R in Deliver after stop"
            return [goal for goal in quoted if not any(goal != other and goal in other for other in quoted)]
        of_triggers = (goal for goal in aimed if goal in self._requirements)
        return [goal for goal in of_triggers if all(_is_named(name, why) for name in self._requirements[goal])]


def _is_named(name: str, text: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
