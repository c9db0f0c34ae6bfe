"""The ways to give a condition a truth value by adding to a sketch: an object, a link, a narrower class or a value.

Nothing is ever taken away, so a condition that could only be met by that has no way. The ways come from generators.
When one yields, the sketch has the steps of a way. When it goes on, it takes them back, and all that came after them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from random import Random

from situate.generate.solver.attributes import plausible_values, typical_value
from situate.generate.solver.counts import count_bounds
from situate.generate.solver.demand import Demand
from situate.generate.solver.sketch import Assigned, Classified, Sketch
from situate.generate.solver.vocabulary import Classes, Vocabulary, constants_in
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.semantics.matcher import compile_expression, compile_search
from situate.semantics.normal_form import Junction, unfold

Binding = Mapping[str, str]
"""From variable to id. Any other name is an id itself."""
Ways = Iterator[None]

MOST_REUSED = 2
MOST_CLASSES = 4
"""For one variable, how many of the objects that are there are tried, and how many classes for a new one."""
MOST_COUNTED = 64
"""By how many matches a count is put right."""


class Additions:
    def __init__(self, vocabulary: Vocabulary, demand: Demand, sketch: Sketch, random: Random | None) -> None:
        self._vocabulary = vocabulary
        self._sketch = sketch
        self._random = random
        self._read = vocabulary.reads(demand.fragments, vocabulary.read)
        self._constants = constants_in(demand.fragments)
        self.reuses = True  # whether an object that is there is tried before a new one
        self.fleeting: set[str] = set()  # the objects that come or go, on which no other should depend

    def holds(self, condition: Expression, binding: Binding) -> bool:
        world = self._sketch.world
        return bool(compile_expression(condition, tuple(binding))(world, *map(world.entity, binding.values())))

    def ways(self, condition: Expression, binding: Binding, truth: bool = True) -> Ways:
        if self.holds(condition, binding) == truth:
            yield
            return
        self._sketch.spend(1)
        start = len(self._sketch.steps)
        for _ in self._attempts(condition, binding, truth):
            if self.holds(condition, binding) == truth:  # a later part may have spoilt an earlier one
                yield
        self._sketch.back_to(start)

    def in_turn(self, tasks: Sequence[Callable[[], Ways]]) -> Ways:
        """Each combination of their ways."""
        if not tasks:
            yield
            return
        begun = [tasks[0]()]
        while begun:
            if next(begun[-1], False) is False:
                begun.pop()
            elif len(begun) == len(tasks):
                yield
            else:
                begun.append(tasks[len(begun)]())

    def _attempts(self, condition: Expression, binding: Binding, truth: bool) -> Ways:
        unfolded = unfold(condition, truth)
        if isinstance(unfolded, Junction):
            tasks: list[Callable[[], Ways]] = [
                partial(self.ways, part, binding, wanted) for part, wanted in unfolded.parts
            ]
            yield from self.in_turn(tasks) if unfolded.every else self._one_of(tasks)
            return
        atom, truth = unfolded.atom, unfolded.truth
        ids = [binding.get(name, name) for name in e.own_objects(atom)]
        match atom:
            case e.Exists(fragment):
                yield from self._counted(fragment, binding, *((1, None) if truth else (0, 0)))
            case e.Compare() if counted := count_bounds(atom, truth):
                fragment, ranges = counted
                yield from self._one_of([partial(self._counted, fragment, binding, *span) for span in ranges])
            case e.Related(_, names, body):
                yield from self.ways(e.And((*map(e.Present, names), body)), binding, truth)
            case e.Compare() | e.Read():
                for read in dict.fromkeys(part for part in e.walk(atom) if isinstance(part, e.Read)):
                    yield from self._valued(binding.get(read.owner, read.owner), read.attribute)
            case e.Has(_, attribute) if truth:
                yield from self._valued(ids[0], attribute)
            case e.Present() if truth:
                yield from self._present(ids[0])
            case e.IsA(_, type, exact) if truth:
                yield from self.narrowed(ids[0], self._vocabulary.bit[type] if exact else self._vocabulary.below[type])
            case e.Linked(reference) if truth:
                yield from self._linked(ids[0], reference, ids[1])

    def _one_of(self, tasks: list[Callable[[], Ways]]) -> Ways:
        if self._random:
            self._random.shuffle(tasks)
        for task in tasks:
            yield from task()

    def _counted(self, fragment: Fragment, binding: Binding, least: int, most: int | None) -> Ways:
        """Adds or spoils one match at a time, until their number is within the bounds."""
        if most is not None and most < max(least, 0):
            return

        def distance(matches: list[tuple[str, ...]]) -> int:
            return max(least - len(matches), 0 if most is None else len(matches) - most, 0)

        def onwards(matches: list[tuple[str, ...]]) -> Ways:
            if not distance(matches):
                yield
                return
            if len(matches) < least:
                steps = self._matched(fragment, binding, matches)
            else:
                last = dict(zip((variable.name for variable in fragment.variables), matches[-1], strict=True))
                steps = self.ways(e.And(fragment.conditions), {**binding, **last}, False)
            for _ in steps:
                after = self._matches(fragment, binding)
                if distance(after) < distance(matches):
                    yield from onwards(after)

        before = self._matches(fragment, binding)
        if distance(before) <= MOST_COUNTED:
            yield from onwards(before)

    def _matches(self, fragment: Fragment, binding: Binding) -> list[tuple[str, ...]]:
        self._sketch.spend(1)
        world = self._sketch.world
        found = compile_search(fragment, tuple(binding))(world, *map(world.entity, binding.values()))
        return [tuple(entity.id for entity in match) for match in found]

    def _matched(self, fragment: Fragment, outer: Binding, known: list[tuple[str, ...]]) -> Ways:
        """The ways to one more match."""
        chosen: dict[str, str] = {}
        tasks = [partial(self._witness, variable, fragment, outer, chosen) for variable in fragment.variables]
        for _ in self.in_turn(tasks):
            if tuple(chosen.values()) not in known:
                yield from self.ways(e.And(fragment.conditions), {**outer, **chosen})

    def _witness(self, variable: Variable, fragment: Fragment, outer: Binding, chosen: dict[str, str]) -> Ways:
        """Puts an object for the variable into `chosen`."""
        classes = self.classes_for(variable, fragment.conditions)
        # A link of an object to itself is odd, so the objects in scope come last.
        avoided = {*outer.values(), *self.fleeting}
        fitting = [id for id in self.objects_of(classes) if id not in chosen.values()]
        partners = self._partners(variable, fragment, {**outer, **chosen})
        linked = [id for id in fitting if id in partners]
        others = [id for id in fitting if id not in avoided and id not in linked][:MOST_REUSED]
        first = [*linked, *others] if self.reuses else linked
        last = [id for id in (*others, *(id for id in fitting if id in avoided)) if id not in first]
        for id in self.candidates(first, classes, last):
            chosen[variable.name] = id
            yield
        for id in partners:  # where there is no room for a further link
            if id not in fitting and id not in chosen.values():
                for _ in self.narrowed(id, classes):
                    chosen[variable.name] = id
                    yield
        chosen.pop(variable.name, None)

    def _partners(self, variable: Variable, fragment: Fragment, binding: Binding) -> list[str]:
        """The objects that have one of the links which the fragment asks of the variable."""
        links = self._sketch.world.links
        for condition in fragment.conditions:
            match condition:
                case e.Linked(reference, (source, variable.name)):
                    return list(links.targets(binding.get(source, source), reference))
                case e.Linked(reference, (variable.name, target)):
                    return list(links.sources(reference, binding.get(target, target)))
        return []

    def objects_of(self, classes: Classes) -> list[str]:
        bit = self._vocabulary.bit
        return [one.id for one in self._sketch.world.entities.values() if one.present and bit[one.type] & classes]

    def candidates(self, first: Sequence[str], classes: Classes, last: Sequence[str] = ()) -> Iterator[str]:
        """Objects that are there, new ones, named individuals, and further objects that are there."""
        yield from first
        id = f"({len(self._sketch.steps)})"
        yield from (id for _ in self.created(id, classes))
        for name, individual in self._vocabulary.metamodel.individuals.items():
            if self._vocabulary.bit[individual.type] & classes and not self._sketch.world.entity(name).present:
                yield from (name for _ in self._present(name))
        yield from last

    def classes_for(self, variable: Variable, conditions: Sequence[Expression]) -> Classes:
        """Those that its object can have, as far as the conditions plainly say."""
        vocabulary = self._vocabulary
        classes = vocabulary.below[variable.type]
        for part in e.conjuncts(e.And(tuple(conditions))):
            if isinstance(part, e.IsA) and part.owner == variable.name:
                classes &= vocabulary.bit[part.type] if part.exact else vocabulary.below[part.type]
            elif isinstance(part, e.Linked):
                for name, allowed in zip(part.objects, vocabulary.link_ends(part.reference), strict=True):
                    if name == variable.name:
                        classes &= allowed
        return classes

    def created(self, id: str, classes: Classes) -> Ways:
        """A subclass only has more to meet, and an object can still be narrowed to it. So the widest ones will do."""
        types = list(self._vocabulary.widest(classes))
        if self._random:
            self._random.shuffle(types)
        start = len(self._sketch.steps)
        for type in types[:MOST_CLASSES]:
            self._sketch.take(Classified(id, type, self._typical_values(type)))
            yield
            self._sketch.back_to(start)

    def narrowed(self, id: str, classes: Classes) -> Ways:
        """The object is there, and has one of these classes."""
        vocabulary = self._vocabulary
        for _ in self._present(id):
            type = self._sketch.world.entity(id).type
            if vocabulary.bit[type] & classes:
                yield
            elif id not in vocabulary.metamodel.individuals:
                yield from self.created(id, classes & vocabulary.below[type])

    def _present(self, id: str) -> Ways:
        """An individual brings its values and its partners along."""
        if self._sketch.world.entity(id).present:
            yield
        elif individual := self._vocabulary.metamodel.individuals.get(id):
            start = len(self._sketch.steps)
            self._sketch.take(Classified(id, individual.type, self._typical_values(individual.type)))
            for attribute, value in individual.values.items():
                self._sketch.take(Assigned(id, attribute, value))
            yield from self.in_turn([partial(self.ways, e.Linked(name, (id, to)), {}) for name, to in individual.links])
            self._sketch.back_to(start)

    def _linked(self, source: str, reference: str, target: str) -> Ways:
        sources, targets = self._vocabulary.link_ends(reference)
        for _ in self.in_turn([partial(self.narrowed, source, sources), partial(self.narrowed, target, targets)]):
            start = len(self._sketch.steps)
            if self._sketch.link(source, reference, target):
                yield
            self._sketch.back_to(start)

    def _valued(self, id: str, name: str) -> Ways:
        """A value is chosen once, or two conditions could take turns at changing it."""
        if name in e.BUILT_IN_ATTRIBUTES or self._sketch.is_assigned(id, name):
            return
        for attribute, classes in self._vocabulary.attributes.get(name, ()):
            for _ in self.narrowed(id, classes):
                start, type = len(self._sketch.steps), self._sketch.world.entity(id).type
                for value in plausible_values(self._vocabulary, attribute, type, self._constants.get(name, ())):
                    if not self._sketch.is_assigned(id, name):  # else it has just come with an individual
                        self._sketch.take(Assigned(id, name, value))
                    yield
                    self._sketch.back_to(start)

    def _typical_values(self, type: str) -> dict[str, e.Value]:
        """Of the attributes that are read: leaving one out is no way to keep or break a constraint."""
        vocabulary, values = self._vocabulary, {}
        for name, readers in self._read.items():
            for attribute, classes in vocabulary.attributes.get(name, ()):
                if vocabulary.bit[type] & readers & classes and name not in e.BUILT_IN_ATTRIBUTES:
                    values[name] = typical_value(vocabulary, attribute, type, self._random)
        return values
