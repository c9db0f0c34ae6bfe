"""The strategy `encounters`: varied scenes with several parties, from whose runs `situate run` times further tests."""

from situate.coverage.encounters import party_classes
from situate.generate.plan import Plan
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.specification import Specification

TESTS = 16
PARTIES = 3
WHY = "Several parties, to learn how they and the subject move."


def encounters(suite: Suite, trigger_plans: TriggerPlans) -> None:
    classes = [name for name in party_classes(suite.specification) if _has_starts(suite.specification, name)]
    if not classes or suite.options.only is not None:
        return
    random = suite.random("encounters")
    dealt: list[str] = []
    for _ in range(TESTS):
        while len(dealt) < PARTIES:  # each class in turn
            dealt += random.sample(classes, len(classes))
        for size in range(PARTIES, 0, -1):
            variables = tuple(e.Variable(f"(party {index})", type) for index, type in enumerate(dealt[:size]))
            plan = Plan(e.Fragment(variables), why=WHY, seed=random.getrandbits(30), drawn=True)
            if isinstance(suite.attempt(plan), AbstractTest):
                break
        del dealt[:size]


def _has_starts(specification: Specification, type: str) -> bool:
    """Whether the model says where such objects can be. Else only written tests do, and a draw would be anywhere."""
    base = specification.base.fragment if specification.base else e.Fragment()
    rules = [e.Exists(base), *(one.condition for one in specification.constraints.values())]
    placing = (node for node in e.walk(e.And(tuple(rules))) if isinstance(node, e.Exists) and e.is_spatial(node))
    return any(specification.metamodel.is_a(type, one.type) for node in placing for one in node.fragment.variables)
