"""Says where a run has not done what its test was made for.

A test's reason is written before any run, and a run may go otherwise: the robot comes late, or never.
"""

import re
from collections.abc import Iterable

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

    def unmet(self, why: str, aimed: Iterable[str], trace: TraceResult) -> str:
        """A sentence, or nothing. A long test has many goals by the way, so only those count that `why` speaks of."""
        covered = set(trace.covered)
        missed = []
        for goal in aimed:
            names = self._requirements.get(goal)
            if names and goal not in covered and all(_is_named(name, why) for name in names):
                missed.append(f"“{goal}”")
        if not missed:
            return ""
        more = f" and {len(missed) - _NAMED} more" if len(missed) > _NAMED else ""
        return f"This run did not bring about {', '.join(missed[:_NAMED])}{more}."


def _is_named(name: str, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
