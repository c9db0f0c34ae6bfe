"""Shrinks a proof of infeasibility to a minimal conflict, and puts it into words.

CP-SAT's core is enough for a proof, but not always minimal. So each of its members is left out in turn, and stays out
if the rest are still refuted: one more search for each. First go the constraints, which the proof will name, and then
the demand's conditions and the rules of links, which only go into its wording.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, combinations

from situate.coverage.bounds import describe_plainly
from situate.generate.solver.demand import Infeasible, Role, Unknown
from situate.generate.solver.problem import Problem
from situate.generate.solver.vocabulary import is_spatial
from situate.model import expression as e
from situate.model.expression import Expression

Refuter = Callable[[Problem, frozenset[str]], Problem | None]


def explain(problem: Problem, refuted: Refuter, effort: float) -> Infeasible:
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
    if not grounds and not needed:
        grounds = [*_facts_of_classes(problem, involved), *_facts_of_features(problem, involved)]

    reason = f"no context {_wanted(problem, conditions, broken, needed)}"
    if grounds:
        reason += f", given that {_listed(grounds)}"
    return Infeasible(tuple(needed), reason)


def suspect(problem: Problem, effort: float) -> Unknown:
    """IdMaker what is at odds in a problem that only the solver's narrower view of the world rules out."""
    blamed = _shrunk(problem, [problem.circuit.concrete], problem.facts(), effort)
    conditions = [condition for literal, condition in problem.asked.items() if literal in blamed]
    broken = [name for name, literal in problem.broken.items() if literal in blamed]
    kept = [name for name, literal in problem.kept.items() if literal in blamed]
    spatial = any(map(is_spatial, conditions))
    cause = "solids would have to overlap" if spatial else "values, sizes or counts are at odds"
    return Unknown(f"no context was found that {_wanted(problem, conditions, broken, kept)}; it may be that {cause}")


def _wanted(problem: Problem, conditions: list[Expression], broken: list[str], kept: list[str]) -> str:
    types = Counter[str]()
    for fragment in problem.demand.fragments:
        types |= Counter(variable.type for variable in fragment.variables)
    objects = [f"{count} objects of {type}" if count > 1 else f"an object of {type}" for type, count in types.items()]
    parts = {"has": list(map(_worded, conditions)) or objects, "breaks": broken, "keeps": kept}
    wanted = [f"{verb} {_listed(items)}" for verb, items in parts.items() if items]
    if problem.demand.least > 1:
        wanted.insert(0, f"has {problem.demand.least} objects")
    return _listed(wanted) or "can exist"


def _worded(condition: Expression) -> str:
    """In the user's names: a plan marks its variables with tags in parentheses."""
    names = {name: re.findall(r"[^()]+", name)[-1] for name in e.free_objects(condition)}
    return f"`{describe_plainly(e.rename(condition, names))}`"


def _shrunk(problem: Problem, fixed: Sequence[int], optional: list[int], effort: float) -> list[int]:
    """A minimal part of the optional literals that contradicts the fixed ones."""
    needed: list[int] = []
    result = problem.circuit.refute([*fixed, *optional], effort)
    optional = [literal for literal in optional if literal in result.core or not result.proved]
    while optional:
        literal = optional.pop()
        result = problem.circuit.refute([*fixed, *needed, *optional], effort)
        if not result.impossible:
            needed.append(literal)
    return needed


def _facts_of_classes(problem: Problem, conditions: Sequence[Expression]) -> Iterator[str]:
    """The classes, and pairs of them, that are asked for and that no object can have."""
    vocabulary, fragments = problem.vocabulary, problem.demand.fragments
    variables = list(chain.from_iterable(fragment.variables for fragment in (problem.base, *fragments)))
    for type in dict.fromkeys(variable.type for variable in variables):
        if not vocabulary.metamodel.concrete(type):
            yield f"no object can be of the class {type}"

    def type_of(role: Role) -> str:
        index, name = role
        return next(variable.type for variable in fragments[index].variables if variable.name == name)

    types = {variable.name: {variable.type: None} for variable in variables}
    for part in e.walk(e.And(tuple(conditions))):
        if isinstance(part, e.IsA):
            types.setdefault(part.owner, {})[part.type] = None
    pairs = list(chain.from_iterable(combinations(own, 2) for own in types.values()))
    pairs += [(type_of(one), type_of(other)) for one, other in problem.demand.shared]
    for one, other in dict.fromkeys(pairs):
        if not vocabulary.below[one] & vocabulary.below[other] & vocabulary.concrete:
            yield f"no class is both {one} and {other}"


def _facts_of_features(problem: Problem, conditions: Sequence[Expression]) -> Iterator[str]:
    """What is always so of the references, attributes and measures that the conditions read."""
    vocabulary = problem.vocabulary
    parts = list(chain.from_iterable(map(e.walk, conditions)))
    for name in dict.fromkeys(part.reference for part in parts if isinstance(part, e.Linked)):
        reference = vocabulary.metamodel.references[name]
        yield f"{name} leads from {' or '.join(reference.domain)} to {' or '.join(reference.range)}"
    for name in dict.fromkeys(part.attribute for part in parts if isinstance(part, e.Read)):
        for attribute, _ in vocabulary.attributes.get(name, ()):
            limits = [("at least", attribute.minimum), ("at most", attribute.maximum)]
            # The limits of a machine's integers would only puzzle.
            bounds = [f"{words} {limit:g}" for words, limit in limits if limit is not None and abs(limit) < 2**31 - 1]
            fact = f"{name} holds one {attribute.enumeration or attribute.type}"
            yield f"{fact} of {_listed(bounds)}" if bounds else fact
    if any(map(is_spatial, conditions)):
        yield "objects have their shapes and one place each"


def _listed(items: Sequence[str]) -> str:
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"
