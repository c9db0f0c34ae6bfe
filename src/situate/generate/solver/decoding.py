"""Reads a context out of a solved model, and checks it again with the matcher."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, product

from situate.generate.solver.circuit import SatResult, variable_of
from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.formulas import Formulas
from situate.generate.solver.objects import Slot
from situate.generate.solver.problem import Choices, Problem
from situate.generate.solver.vocabulary import Vocabulary, free_objects, needs_placing
from situate.model import expression as e
from situate.model.context import Context, ContextLink, ContextObject
from situate.model.expression import Expression
from situate.semantics.links import Links, Triple
from situate.semantics.matcher import evaluate
from situate.semantics.world import World, world_of


class IdMaker:
    """Hands out ids such as `human1`."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._counts = Counter[str]()

    def next(self, type: str) -> str:
        stem = "".join(letter for letter in type if letter.isalnum() or letter == "_") or "object"
        stem = stem.lower() if stem.isupper() else stem[0].lower() + stem[1:]
        separator = "_" if stem[-1].isdigit() else ""
        while True:
            self._counts[stem] += 1
            id = f"{stem}{separator}{self._counts[stem]}"
            if id not in self._taken:
                self._taken.add(id)
                return id


class SpatialSupport:
    """Finds few spatial conditions that, with the rest of a solution, make a literal true.

    A solution gives every spatial literal a value, but placement should be asked only for those that matter. So this
    walks down the gates, and takes from each as few of its true inputs as it needs.
    """

    def __init__(self, formulas: Formulas, result: SatResult) -> None:
        self._formulas = formulas
        self._result = result
        self._known: dict[int, tuple[int, ...] | None] = {}

    def of(self, literal: int) -> tuple[int, ...] | None:
        """The literals of the conditions, or None if the literal is false."""
        if literal not in self._known:
            support = self._of_inputs(literal)
            if support is not None and literal in self._formulas.conditions:
                is_spatial = bool(support) or variable_of(literal) in self._formulas.numbers.spatial
                if is_spatial:  # a condition that placement takes whole stands for its parts
                    support = (literal,)
            self._known[literal] = support
        return self._known[literal]

    def _of_inputs(self, literal: int) -> tuple[int, ...] | None:
        gates = self._formulas.circuit.gates
        if literal not in gates:
            return () if self._result.true(literal) else None
        count, inputs = gates[literal]
        supports = sorted((support for support in map(self.of, inputs) if support is not None), key=len)
        return tuple(chain.from_iterable(supports[:count])) if len(supports) >= count else None

    def conditions(self, literals: Iterable[int], ids: Mapping[Slot, str]) -> tuple[Expression, ...]:
        found = []
        for literal in dict.fromkeys(chain.from_iterable(self.of(root) or () for root in literals)):
            node, scope, truth = self._formulas.conditions[literal]
            ground = e.rename(node, {name: ids.get(scope[name], scope[name].id) for name in free_objects(node)})
            found.append(ground if truth else e.Not(ground))
        return tuple(dict.fromkeys(found))


def read_solution(problem: Problem, result: SatResult, minimal: bool) -> Solution:
    vocabulary, formulas = problem.vocabulary, problem.formulas
    types = problem.objects.types(result)
    id_maker = IdMaker([*problem.named, *vocabulary.metamodel.individuals])
    ids = {slot: slot.id or id_maker.next(type) for slot, type in types.items()}

    def chosen(choices: Choices) -> str | None:
        return next((ids[slot] for slot, literal in choices.items() if result.true(literal)), None)

    support = SpatialSupport(formulas, result)
    broken = dict(problem.broken)
    for name, literal in problem.breakable.items():
        if support.of(problem.kept[name]) is None:
            broken[name] = literal
    objects = (
        ContextObject(ids[slot], type, formulas.attributes.values(slot, type, problem.read, result))
        for slot, type in types.items()
    )
    context = Context(
        objects=tuple(objects),
        links=formulas.linking.stored(result, ids),
        spatial=support.conditions([*problem.asked, *(problem.kept | broken).values()], ids),
    )
    bindings: list[dict[str, str]] = [{} for _ in problem.demand.fragments]
    for (index, name), choices in problem.roles.items():
        bindings[index][name] = chosen(choices) or ""
    return Solution(
        context=context,
        bindings=tuple(bindings),
        subject=chosen(problem.subject),
        violates=tuple(name for name in vocabulary.specification.constraints if name in broken),
        minimal=minimal,
    )


def with_shown_links(vocabulary: Vocabulary, demand: Demand, solution: Solution) -> Solution:
    """Adds a link for each true relation that replaces a reference, where the reference's rules allow it."""
    context = solution.context
    references, links = vocabulary.metamodel.references, list(context.links)
    asked: list[Expression] = []
    for fragment, binding in zip(demand.fragments, solution.bindings, strict=True):
        parts = e.conjuncts(e.And(fragment.conditions))
        asked += [e.rename(part, binding) for part in parts if isinstance(part, e.Related)]
    bits = {item.id: vocabulary.bit[item.type] for item in context.objects}
    # The links are only for show, so none may imply a link that a condition reads.
    read = vocabulary.linked | vocabulary.references_in(demand.fragments)
    known = Links(references)
    for link in links:
        known.add(link.source, link.relation, link.target)
    for condition in (*asked, *context.spatial):
        match condition:
            case e.Related(name, (source, target)) if name in references and read.isdisjoint(vocabulary.entailed(name)):
                if target not in known.targets(source, name):
                    known.add(source, name, target)
                    if any(broken_link_rules(vocabulary, known, bits, [(source, name, target)])):
                        known.remove(source, name, target)
                    else:
                        links.append(ContextLink(source, name, target))
    return replace(solution, context=Context(objects=context.objects, links=tuple(links), spatial=context.spatial))


def faults(vocabulary: Vocabulary, demand: Demand, solution: Solution) -> Iterator[str]:
    """What the matcher finds untrue in the solution's claims. Spatial claims are checked once they are placed."""
    specification, context = vocabulary.specification, solution.context
    world = world_of(specification, context)
    base = vocabulary.site.base
    own = {variable.name: variable.name for variable in base.variables}
    for fragment, binding in zip((base, *demand.fragments), (own, *solution.bindings), strict=True):
        entities = {name: world.entity(id) for name, id in binding.items()}
        types = (e.IsA(variable.name, variable.type) for variable in fragment.variables)
        for condition in e.conjuncts(e.And((*types, *fragment.conditions))):
            if not needs_placing(condition) and not evaluate(world, condition, entities):
                yield "a condition of the demand"
    yield from (f"the constraint {name}" for name in misjudged(vocabulary, world, solution))
    bits = {item.id: vocabulary.bit[item.type] for item in context.objects}
    yield from broken_link_rules(vocabulary, world.links, bits, world.links.stored())


def misjudged(vocabulary: Vocabulary, world: World, solution: Solution) -> Iterator[str]:
    """The constraints of which the solution wrongly says that they are kept, or broken."""
    for name, is_kept in vocabulary.checks.items():
        if is_kept(world) != (name not in solution.violates):
            yield name


def broken_link_rules(
    vocabulary: Vocabulary, links: Links, bits: Mapping[str, int], stored: Iterable[Triple]
) -> Iterator[str]:
    """The references whose rules are broken at an end of one of the stored links."""
    places: set[tuple[str, str]] = set()
    for source, relation, target in stored:
        places.update(product((source, target), vocabulary.entailed(relation)))
    for id, name in sorted(places):
        reference, (starts, ends) = vocabulary.metamodel.references[name], vocabulary.link_ends(name)
        targets, sources = links.targets(id, name), links.sources(name, id)
        if (
            (targets and not bits[id] & starts)
            or (sources and not bits[id] & ends)
            or (reference.functional and len(targets) > 1)
            or (reference.inverse_functional and len(sources) > 1)
            or (reference.irreflexive and id in targets)
            or (reference.asymmetric and any(target in sources for target in targets))
        ):
            yield f"the rules of {name}"
