"""Finds the assumptions that no test can keep, and says of which the generator cannot take care.

Every generated test has the base scene, and in a project with missions one of those. If the barest such test breaks an
assumption even with the events that are added to keep it, then there is no test to make.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.generate.assumptions import BreaksAssumptions
from situate.generate.builder import AbstractTestBuilder, Result
from situate.generate.plan import Plan, written_plan
from situate.model.context import AbstractTest
from situate.model.specification import Specification

Make = Callable[[Plan], Result]


def assumption_findings(builder: AbstractTestBuilder) -> Iterator[Diagnostic]:
    yield from _unkeepable(builder.specification, builder.make)
    for name, assumption in builder.specification.assumptions.items():
        for reason in builder.assumptions.unserved(name):
            hint = "a test that is seen to break it is left out; a behaviour can keep it in every test"
            yield warning(
                assumption.place, f"generated tests add nothing to keep the assumption {name}: {reason}", hint
            )


def require_keepable(specification: Specification, make: Make) -> None:
    """Raises InputError. Else the suite would come out empty, or without a mission, and not say why."""
    if errors := list(_unkeepable(specification, make)):
        raise InputError(*errors)


def _unkeepable(specification: Specification, make: Make) -> Iterator[Diagnostic]:
    """An assumption is blamed once, for the barest test that breaks it."""
    names, blamed = tuple(specification.assumptions), set[str]()
    if not names:
        return
    for where, plan in _barest_plans(specification):
        for name, reason in _obstacles(make, plan, names):
            if name not in blamed:
                blamed.add(name)
                message = f"no test{where} can keep the assumption {name}{reason}"
                yield Diagnostic(message, specification.assumptions[name].place)


def _barest_plans(specification: Specification) -> Iterator[tuple[str, Plan]]:
    """Each with the words for the tests that it stands for."""
    if not specification.missions:
        yield "", Plan(least=1, literal=True, keeps_assumptions=True)
    for name, mission in specification.missions.items():
        yield f" of the mission {name}", replace(written_plan(specification, mission), keeps_assumptions=True)


def _obstacles(make: Make, plan: Plan, names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """The names of assumptions, each with the rest of a sentence."""
    result = make(plan)
    if isinstance(result, AbstractTest) or not isinstance(make(replace(plan, breaks=names)), AbstractTest):
        return  # if there is no test, that is not for the assumptions
    if isinstance(result, BreaksAssumptions):
        for name, reason in zip(result.assumptions, result.reasons, strict=True):
            yield name, f"{_rivals(make, plan, name, names)}: {reason}"
        return
    # No context meets their demands on the start. The one is blamed that, with those before it, leaves none.
    for index, name in enumerate(names):
        result = make(replace(plan, breaks=names[index + 1 :]))
        if not isinstance(result, AbstractTest | BreaksAssumptions):
            yield name, f"{_rivals(make, plan, name, names)}: {result.reason}"
            return


def _rivals(make: Make, plan: Plan, name: str, names: tuple[str, ...]) -> str:
    """Words for the other assumptions without which this one could be kept."""
    rivals = []
    for other in names:
        if other != name and isinstance(make(replace(plan, breaks=(other,))), AbstractTest):
            rivals.append(other)
    return f" together with {' and '.join(rivals)}" if rivals else ""
