"""Builds a context directly, by following the constraints: the chase of database theory, with backtracking.

It starts with the demand's objects. While some object breaks a restriction, it adds what that asks for, and then sees
to all that the addition breaks in turn. If that fails, it takes the addition back and tries the next. A repair that has
gone through stays, so the search is short but incomplete. Reusing objects keeps a context small and closes endless
chains, but can give one object more than it can bear. So there are a few attempts, which differ in when they reuse.

The cost depends on the context and on the restrictions of its classes, and not on the size of the ontology. A context
need not be the smallest. A failure proves nothing, but names the constraints that were in the way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from random import Random

from situate.generate.solver.additions import Additions, Binding, Ways
from situate.generate.solver.decoding import IdMaker, faults, with_shown_links
from situate.generate.solver.demand import Demand, Role, Solution
from situate.generate.solver.restrictions import Restriction, Restrictions
from situate.generate.solver.settled import with_spatial
from situate.generate.solver.sketch import Classified, OutOfSteps, Sketch, Step
from situate.generate.solver.vocabulary import Classes, Vocabulary, needs_placing
from situate.model import expression as e
from situate.model.context import Context, ContextLink, ContextObject
from situate.model.expression import Expression, Fragment, Variable
from situate.model.metamodel import ROOT

STEPS = 1000
STEPS_PER_FRAGMENT = 200
"""Of one attempt."""
EFFORT_PER_STEP = 1e-5
MOST_STARTS = 6
"""Ways to meet the demand itself that one attempt tries. Most differ in what has no part in the failure."""
MOST_DEPTH = 40
"""Of repairs that others have called for."""
_REUSE_FROM_DEPTH = (0, 2, 1, 4)
"""For each attempt. All but the first two choose at random."""

_Duty = tuple[Restriction, str | None]
"""A restriction, and the id of the object that has to meet it."""


@dataclass(frozen=True)
class Chased:
    solution: Solution | None
    unmet: frozenset[str]  # the constraints for which some repair failed
    involved: frozenset[str]  # all that called for a repair


def chase(vocabulary: Vocabulary, restrictions: Restrictions, demand: Demand, effort: float) -> Iterator[Chased]:
    """The outcome of each attempt. `effort` is for the spatial conditions, which CP-SAT chooses."""
    for number, depth in enumerate(_REUSE_FROM_DEPTH):
        random = Random(f"{demand.seed} {number}") if number > 1 else None
        attempt = _Attempt(vocabulary, restrictions, demand, depth, random)
        found, solution = attempt.solution(), None
        if found and not any(faults(vocabulary, demand, found)):
            solution = with_spatial(vocabulary, demand, found, effort)
        if solution:
            solution = with_shown_links(vocabulary, demand, solution)
        yield Chased(solution, frozenset(attempt.unmet), frozenset(attempt.involved))


class _Attempt:
    def __init__(
        self, vocabulary: Vocabulary, restrictions: Restrictions, demand: Demand, reuse_from: int, random: Random | None
    ) -> None:
        self._vocabulary = vocabulary
        self._restrictions = restrictions
        self._demand = demand
        self._reuse_from = reuse_from
        self._sketch = Sketch(vocabulary, STEPS + STEPS_PER_FRAGMENT * len(demand.fragments))
        self._additions = Additions(vocabulary, demand, self._sketch, random)
        # A constraint to break is one more fragment, whose variables are the offenders.
        breaches = [_breach(vocabulary.specification.constraints[name].condition) for name in demand.broken]
        self._fragments = (*demand.fragments, *breaches)
        self._bindings: list[dict[str, str]] = [{} for _ in self._fragments]
        self._subject: str | None = None
        self._asked: list[tuple[Expression, Binding]] = []  # the conditions of the base scene and of the fragments
        for fragment, binding in zip((vocabulary.site.base, *self._fragments), ({}, *self._bindings), strict=True):
            parts = e.conjuncts(e.And(fragment.conditions))
            self._asked += [(part, binding) for part in parts if not needs_placing(part)]
        self.unmet: set[str] = set()
        self.involved: set[str] = set()

    def solution(self) -> Solution | None:
        additions, sketch = self._additions, self._sketch
        tasks = [partial(self._base_object, variable) for variable in self._vocabulary.site.base.variables]
        tasks.append(partial(self._subject_object))
        for index, fragment in enumerate(self._fragments):
            tasks += [partial(self._role, index, variable) for variable in fragment.variables]
        tasks += [partial(additions.ways, condition, binding) for condition, binding in self._asked]
        try:
            for _ in islice(additions.in_turn(tasks), MOST_STARTS):
                start = len(sketch.steps)
                if self._settle(0, 0) and self._fill():
                    return self._read()
                sketch.back_to(start)
        except OutOfSteps:
            pass
        finally:
            self._vocabulary.effort_meter.effort += sketch.work * EFFORT_PER_STEP
        return None

    def _base_object(self, variable: Variable) -> Ways:
        classes = self._additions.classes_for(variable, self._vocabulary.site.base.conditions)
        return self._additions.created(variable.name, classes)

    def _subject_object(self) -> Ways:
        type = self._vocabulary.specification.subject
        if type is None:
            yield
            return
        classes = self._vocabulary.below[type]
        for id in self._additions.candidates(self._additions.objects_of(classes)[:1], classes):
            self._subject = id
            yield

    def _role(self, index: int, variable: Variable) -> Ways:
        """Binds a variable of the demand, if possible to an object that is there."""
        additions, role, binding = self._additions, (index, variable.name), self._bindings[index]
        classes = additions.classes_for(variable, self._fragments[index].conditions)
        is_fresh = role in self._demand.fresh
        barred = {*binding.values(), *self._partners(role, self._demand.apart)}
        if is_fresh:
            barred |= {self._subject or "", *self._vocabulary.metamodel.individuals}
            barred |= {named.name for named in self._vocabulary.site.base.variables}
        candidates: Iterator[str]
        if twins := self._partners(role, self._demand.shared):
            candidates = (id for id in twins if len(twins) == 1 for _ in additions.narrowed(id, classes))
        else:
            is_offender = index >= len(self._demand.fragments)
            candidates = self._objects_for(variable, classes, barred, shares=not (is_offender or self._reuse_from))
        for id in candidates:
            if id not in barred:
                binding[variable.name] = id
                additions.fleeting = self._objects_in(self._demand.fresh)
                yield
        binding.pop(variable.name, None)

    def _objects_for(self, variable: Variable, classes: Classes, barred: set[str], shares: bool) -> Iterator[str]:
        """The object of its own name, or the subject, comes first. Of new ones, those with a shape do."""
        there = [id for id in self._additions.objects_of(classes) if id not in barred]
        there.sort(key=lambda id: (id != variable.name, id != self._subject))
        first = there[:1] if shares or there[:1] in ([variable.name], [self._subject]) else []
        shaped = classes & self._vocabulary.shaped
        yield from self._additions.candidates(first, shaped)
        yield from self._additions.candidates((), 0 if shaped == classes else classes, there[len(first) :])

    def _partners(self, role: Role, pairs: tuple[tuple[Role, Role], ...]) -> set[str]:
        return self._objects_in(tuple(other for pair in pairs if role in pair for other in pair if other != role))

    def _objects_in(self, roles: tuple[Role, ...]) -> set[str]:
        return {self._bindings[index][name] for index, name in roles if name in self._bindings[index]}

    def _settle(self, since: int, depth: int) -> bool:
        """Repairs all that the steps from `since` on have broken."""
        if depth > MOST_DEPTH:
            return False
        for condition, binding in self._asked:
            if not self._additions.holds(condition, binding) and not self._repair(condition, binding, depth):
                return False
        broken = [duty for duty in dict.fromkeys(self._duties(self._sketch.steps[since:])) if not self._is_met(duty)]
        for restriction, id in broken:
            if self._is_met((restriction, id)):  # by the repair of another
                continue
            self.involved.add(restriction.constraint)
            binding = {restriction.owner.name: id} if restriction.owner and id else {}
            if not self._repair(restriction.condition, binding, depth):
                self.unmet.add(restriction.constraint)
                return False
        return True

    def _repair(self, condition: Expression, binding: Binding, depth: int) -> bool:
        start = len(self._sketch.steps)
        self._additions.reuses = depth >= self._reuse_from
        for _ in self._additions.ways(condition, binding):
            end = len(self._sketch.steps)
            if self._settle(start, depth + 1):
                return True
            self._sketch.back_to(end)
            self._additions.reuses = depth >= self._reuse_from
        return False

    def _duties(self, steps: list[Step]) -> Iterator[_Duty]:
        """All that these steps may have broken."""
        restrictions, world = self._restrictions, self._sketch.world
        anywhere = list(restrictions.far_reaching)
        for step in steps:
            if isinstance(step, ContextLink):
                anywhere += restrictions.beyond_ends_of(step.relation)
                for id in step.source, step.target:
                    yield from ((one, id) for one in restrictions.at_end_of(step.relation, world.entity(id).type))
            else:
                # Another class or value matters to the object's neighbours too.
                changed = world.instances(ROOT) if self._was_linked(step, steps) else [world.entity(step.id)]
                yield from ((one, entity.id) for entity in changed for one in restrictions.of_class(entity.type))
        for restriction in dict.fromkeys(anywhere):
            assert restriction.owner
            yield from ((restriction, entity.id) for entity in world.instances(restriction.owner.type))
        yield from ((restriction, None) for restriction in restrictions.overall)

    def _was_linked(self, step: Step, steps: list[Step]) -> bool:
        """Whether the step's object has a link from before these steps."""
        assert not isinstance(step, ContextLink)
        return any(ContextLink(*link) not in steps for link in self._sketch.world.links.stored_at(step.id))

    def _is_met(self, duty: _Duty) -> bool:
        (restriction, id), world = duty, self._sketch.world
        if restriction.constraint in self._demand.broken:
            return True
        return bool(restriction.holds(world) if id is None else restriction.holds(world, world.entity(id)))

    def _fill(self) -> bool:
        """Adds objects, until there are as many as the demand wants."""
        vocabulary, sketch = self._vocabulary, self._sketch
        subject = vocabulary.specification.subject
        classes = vocabulary.concrete & ~(vocabulary.below[subject] if subject else 0)
        types = list(vocabulary.members(classes & vocabulary.shaped or classes))
        random = Random(self._demand.seed or 0)
        while types and len(sketch.world.instances(ROOT)) < self._demand.least:
            start = len(sketch.steps)
            type = random.choice(types)
            if not any(self._settle(start, 0) for _ in self._additions.created(f"({start})", vocabulary.bit[type])):
                types.remove(type)
        return len(sketch.world.instances(ROOT)) >= self._demand.least

    def _read(self) -> Solution:
        vocabulary, world = self._vocabulary, self._sketch.world
        named = [*(variable.name for variable in vocabulary.site.base.variables), *vocabulary.metamodel.individuals]
        id_maker, ids, objects = IdMaker(named), dict[str, str](), []
        for id in dict.fromkeys(step.id for step in self._sketch.steps if isinstance(step, Classified)):
            entity = world.entity(id)
            ids[id] = id if id in named else id_maker.next(entity.type)
            values = {name: value for name, value in entity.values.items() if name not in e.BUILT_IN_ATTRIBUTES}
            objects.append(ContextObject(ids[id], entity.type, values))
        links = [step for step in self._sketch.steps if isinstance(step, ContextLink)]
        bindings = self._bindings[: len(self._demand.fragments)]
        return Solution(
            context=Context(
                objects=tuple(objects),
                links=tuple(ContextLink(ids[link.source], link.relation, ids[link.target]) for link in links),
            ),
            bindings=tuple({name: ids[id] for name, id in binding.items()} for binding in bindings),
            subject=self._subject and ids[self._subject],
            violates=tuple(name for name in vocabulary.specification.constraints if name in self._demand.broken),
        )


def _breach(condition: Expression) -> Fragment:
    breach = e.negate(condition)
    return breach.fragment if isinstance(breach, e.Exists) else Fragment((), (breach,))
