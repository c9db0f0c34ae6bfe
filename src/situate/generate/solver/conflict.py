"""Shrinks a proof of infeasibility to a minimal conflict, and puts it into words."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from situate.generate.solver.demand import Infeasible
from situate.generate.solver.problem import Problem
from situate.generate.solver.vocabulary import is_spatial
from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.wording import describe

Prover = Callable[[Problem, frozenset[str]], Problem | None]


def explain(problem: Problem, refuted: Prover, effort: float) -> Infeasible:
    """`refuted` tries to prove the problem infeasible without some constraints, with more room if need be."""
    stated = list(problem.kept)
    required = [name for name in problem.kept if name not in problem.breakable]
    first = problem.circuit.refute(problem.facts(), effort)
    needed = [name for name in required if not first.proved or problem.kept[name] in first.core]
    for name in needed[::-1]:
        if narrower := refuted(problem, frozenset(stated) - (set(needed) - {name})):
            problem = narrower
            needed.remove(name)

    fixed = [problem.kept[name] for name in needed]
    rules = problem.formulas.linking.rules
    blamed = _shrunk(problem, fixed, [*problem.asked, *problem.broken.values(), *rules.values()], effort)
    broken = [name for name, literal in problem.broken.items() if literal in blamed]
    conditions = [condition for literal, condition in problem.asked.items() if literal in blamed]
    constraints = problem.vocabulary.specification.constraints
    involved = [*conditions, *(constraints[name].condition for name in broken)]
    grounds = [words for words, literal in rules.items() if literal in blamed]
    grounds += [] if grounds or needed else _grounds(problem, involved)

    wanted = [f"has {_listed([f'`{describe(one)}`' for one in conditions])}"] if conditions else []
    types = [variable.type for fragment in problem.demand.fragments for variable in fragment.variables]
    wanted += [f"has objects of {_listed(types)}"] * bool(types and not conditions)
    wanted += [f"has {problem.demand.least} objects"] * (problem.demand.least > 1)
    wanted += [f"breaks {_listed(broken)}"] * bool(broken)
    wanted += [f"keeps {_listed(needed)}"] * bool(needed)
    reason = f"no context {_listed(wanted) or 'can exist'}" + (f", given that {_listed(grounds)}" if grounds else "")
    return Infeasible(tuple(needed), reason)


def _shrunk(problem: Problem, fixed: Sequence[int], optional: list[int], effort: float) -> list[int]:
    """A minimal part of the optional literals that contradicts the fixed ones."""
    needed: list[int] = []
    outcome = problem.circuit.refute([*fixed, *optional], effort)
    optional = [literal for literal in optional if literal in outcome.core or not outcome.proved]
    while optional:
        literal = optional.pop()
        outcome = problem.circuit.refute([*fixed, *needed, *optional], effort)
        if not outcome.impossible:
            needed.append(literal)
    return needed


def _grounds(problem: Problem, conditions: Sequence[Expression]) -> Iterator[str]:
    """The rules that are never broken and that bear on the conditions."""
    vocabulary, metamodel = problem.vocabulary, problem.vocabulary.metamodel
    parts = [part for condition in conditions for part in e.walk(condition)]
    variables = [variable for fragment in (problem.base, *problem.demand.fragments) for variable in fragment.variables]
    types = {variable.name: {variable.type: None} for variable in variables}
    for part in parts:
        if isinstance(part, e.IsA):
            types.setdefault(part.owner, {})[part.type] = None
    pairs = [pair for own in types.values() for pair in combinations(own, 2)]
    declared = [{variable.name: variable.type for variable in one.variables} for one in problem.demand.fragments]
    pairs += [(declared[i][one], declared[j][other]) for (i, one), (j, other) in problem.demand.shared]
    for type in dict.fromkeys(variable.type for variable in variables if not metamodel.concrete(variable.type)):
        yield f"no object can be of the class {type}"
    for one, other in dict.fromkeys(pairs):
        if not vocabulary.below[one] & vocabulary.below[other] & vocabulary.concrete:
            yield f"no class is both {one} and {other}"
    for name in dict.fromkeys(part.reference for part in parts if isinstance(part, e.Linked)):
        reference = metamodel.references[name]
        yield f"{name} leads from {' or '.join(reference.domain)} to {' or '.join(reference.range)}"
    for name in dict.fromkeys(part.attribute for part in parts if isinstance(part, e.Read)):
        for attribute, _ in vocabulary.attributes.get(name, ()):
            limits = [("at least", attribute.minimum), ("at most", attribute.maximum)]
            bounds = [f"{words} {limit:g}" for words, limit in limits if limit is not None and abs(limit) < 2**31 - 1]
            yield f"{name} holds one {attribute.enumeration or attribute.type}" + f" of {_listed(bounds)}" * bool(
                bounds
            )
    if any(map(is_spatial, conditions)):
        yield "objects have their shapes and one place each"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
