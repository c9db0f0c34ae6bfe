"""Lists the goals of the context, scenario and robustness metrics."""

from situate.coverage.goal import Goal, Matches
from situate.model.expression import Fragment, Variable
from situate.model.specification import Specification


def list_goals(specification: Specification) -> tuple[Goal, ...]:
    return tuple(
        Goal(f"class {name}", "context", "classes", Matches(Fragment((Variable("x", name),))))
        for name in specification.metamodel.classes
    )
