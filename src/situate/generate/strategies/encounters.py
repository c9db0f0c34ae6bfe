"""The strategy `encounters`: varied scenes with several parties, from whose runs `situate run` times further tests."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from random import Random

from situate.coverage.encounters import party_classes
from situate.generate.plan import SUBJECT, Plan
from situate.generate.suite import Suite
from situate.generate.trigger_plans import TriggerPlans
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.specification import Specification

TESTS = 24
PARTIES = 3
WISHES, LOOKED_AT = 2, 8
"""The values that are asked of one party, and the rarest among which they are sought."""
WHY = "Several parties, to learn how they and the subject move."


def encounters(suite: Suite, trigger_plans: TriggerPlans) -> None:
    classes = [name for name in party_classes(suite.specification) if _has_starts(suite.specification, name)]
    if not classes or suite.options.only is not None:
        return
    random = suite.random("encounters")
    wishes = _Wishes(suite, random)
    dealt: list[str] = []
    for _ in range(TESTS):
        if suite.is_full:
            return
        while len(dealt) < PARTIES:  # each class in turn
            dealt += random.sample(classes, len(classes))
        variables = [e.Variable(f"(party {index})", type) for index, type in enumerate(dealt[:PARTIES])]
        for fragment in wishes.fragments(variables):
            test = suite.attempt(Plan(fragment, why=WHY, seed=random.getrandbits(30), drawn=True))
            if isinstance(test, AbstractTest):
                wishes.note(test)
                break
        del dealt[:PARTIES]


class _Wishes:
    """Asks for the values that each class has had least. Left alone, the solver takes those that constrain least."""

    def __init__(self, suite: Suite, random: Random) -> None:
        self._suite = suite
        self._random = random
        self._had = Counter[tuple[str, str, e.Value]]()  # by class and attribute
        self._possible: dict[e.Fragment, bool] = {}

    def note(self, test: AbstractTest) -> None:
        for one in test.objects:
            self._had.update((one.type, name, value) for name, value in one.values.items())

    def fragments(self, parties: Sequence[e.Variable]) -> Iterator[e.Fragment]:
        """With all wishes, then with ever fewer, and then with fewer parties."""
        subject = self._suite.specification.subject
        own = [e.Variable(SUBJECT, subject)] if subject else []
        variables = (*own, *parties)
        wished = [self._wished(variable, 1 if variable in own else WISHES) for variable in variables]
        for count in range(len(variables), -1, -1):
            yield e.Fragment(variables, tuple(chain.from_iterable(wished[:count])))
        for size in range(len(parties) - 1, 0, -1):
            yield e.Fragment(tuple(parties[:size]))

    def _wished(self, variable: e.Variable, most: int) -> list[e.Expression]:
        metamodel = self._suite.specification.metamodel
        options: list[tuple[float, str, str]] = []
        for name, attribute in metamodel.attributes_of(variable.type).items():
            values = metamodel.enumerations[attribute.enumeration].values if attribute.enumeration else ()
            for value in values:
                share = self._had[variable.type, name, value] * len(values)
                options.append((share + self._random.random(), name, value))
        chosen: dict[str, str] = {}
        for _, name, value in sorted(options)[:LOOKED_AT]:
            if len(chosen) < most and name not in chosen and self._can_have(variable.type, chosen | {name: value}):
                chosen[name] = value
        return _having(variable.name, chosen)

    def _can_have(self, type: str, values: Mapping[str, str]) -> bool:
        fragment = e.Fragment((e.Variable("(party)", type),), tuple(_having("(party)", values)))
        if fragment not in self._possible:
            self._possible[fragment] = not self._suite.prover.disprove(Plan(fragment))
        return self._possible[fragment]


def _having(name: str, values: Mapping[str, str]) -> list[e.Expression]:
    return [e.Compare("==", e.Read(name, key), e.Constant(value)) for key, value in sorted(values.items())]


def _has_starts(specification: Specification, type: str) -> bool:
    """Whether the model says where such objects can be. Else only written tests do, and a draw would be anywhere."""
    base = specification.base.fragment if specification.base else e.Fragment()
    rules = [e.Exists(base), *(one.condition for one in specification.constraints.values())]
    placing = (node for node in e.walk(e.And(tuple(rules))) if isinstance(node, e.Exists) and e.is_spatial(node))
    return any(specification.metamodel.is_a(type, one.type) for node in placing for one in node.fragment.variables)
