"""One demand as a model, with room for a given list of spare objects."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from math import prod
from random import Random

from situate.generate.solver.circuit import FALSE, TRUE, Rank, SatResult, ones
from situate.generate.solver.counting import Counting
from situate.generate.solver.demand import Demand, Refusal, Role
from situate.generate.solver.formulas import Formulas, Need
from situate.generate.solver.objects import MANY, Slot
from situate.generate.solver.vocabulary import Classes, Vocabulary, attributes_in, free_objects, needs_placing
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable

Choices = dict[Slot, int]
"""The slots that a variable may stand for, each with the literal that it does."""


@dataclass(frozen=True)
class SlotLayout:
    spare: tuple[Classes, ...] = ()  # the classes of each spare slot
    served: Mapping[Need, int] = field(default_factory=dict)  # among how many first slots the witnesses can be put
    settled: Mapping[int, str] = field(default_factory=dict)  # by index, the classes that slots should keep
    waived: frozenset[str] = frozenset()  # constraints that are left out


class Problem:
    def __init__(self, vocabulary: Vocabulary, counting: Counting, demand: Demand, layout: SlotLayout) -> None:
        self.vocabulary, self.demand, self.layout = vocabulary, demand, layout
        specification = vocabulary.specification
        self.formulas = formulas = Formulas(
            vocabulary, None if demand.seed is None else Random(demand.seed), layout.served
        )
        self.circuit, self.objects = formulas.circuit, formulas.objects
        self.base = specification.base.fragment if specification.base else Fragment()
        self.named: dict[str, Slot] = {}
        self._add_named()
        self.subject = self._add_subject()
        self.roles: dict[Role, Choices] = {}
        self._add_roles()
        for classes in layout.spare:
            self.objects.add_spare(classes)
        for index, type in layout.settled.items():
            self.circuit.prefer(Rank.SETTLED, self.objects.is_a(self.objects.slots[index], vocabulary.bit[type]))

        stated = e.And(tuple(map(e.Exists, (self.base, *demand.fragments))))
        self._tested = {*e.BUILT_IN_ATTRIBUTES, *attributes_in(stated, e.Has)}
        self.asked: dict[int, Expression] = {}  # the conditions of the demand and of the base scene
        for index, fragment in (*enumerate(demand.fragments), (-1, self.base)):
            for condition in e.conjuncts(e.And(fragment.conditions)):
                self.asked.setdefault(self._ground(index, condition), condition)
        conditions = {name: constraint.condition for name, constraint in specification.constraints.items()}
        self.broken = {name: formulas.holds(conditions[name], self.named, False) for name in demand.broken}
        self.kept = {
            name: formulas.holds(one, self.named)
            for name, one in conditions.items()
            if name not in self.broken and name not in layout.waived
        }
        for name in self.kept:
            if name in counting.constraints:  # it may hold of the slots, and yet be broken outside them
                self.kept[name] = self.circuit.switch(self.kept[name])
        self.breakable = {
            name: formulas.holds(conditions[name], self.named, False) if needs_placing(conditions[name]) else TRUE
            for name in demand.breakable
            if name in self.kept and not specification.constraints[name].hard
        }
        for name, broken in self.breakable.items():
            self.circuit.clause(self.kept[name], broken)
        self._state_individuals()
        for refusal in demand.unplaceable:
            self._refuse(refusal)
        self.read = vocabulary.reads(demand.fragments, vocabulary.read)
        self._finish(counting)

    def _finish(self, counting: Counting) -> None:
        formulas, circuit, everything = self.formulas, self.circuit, self.vocabulary.concrete
        formulas.linking.finish(Random(f"{self.demand.seed} links") if self.demand.drawn else None)
        kept = dict.fromkeys([*self.broken, *self.layout.waived], FALSE)
        self.counted = [
            *formulas.counted,
            *counting.bound(circuit, self.objects, kept | self.kept, formulas.linking.single_valued),
            everything,
        ]
        self.total, self.outside = self.objects.count(everything), self.objects.outside(everything)
        circuit.linear([(self.total, 1)], min(self.demand.least, MANY), None)
        self.closed = circuit.boolean()
        circuit.linear([(self.outside, 1)], 0, 0, [self.closed])
        formulas.space.finish()
        self.complete = formulas.attributes.finish(self.read, self._required())
        self.objects.finish()

        optional = [self.kept[name] for name in self.breakable if self.kept[name] not in (TRUE, FALSE)]
        self.faults = circuit.integer(0, 2 * len(optional) + 1)
        faults = [(~self.complete, len(optional) + 1), *ones(~literal for literal in optional)]
        circuit.linear([*faults, (self.faults, -1)], 0, 0)
        self.cost = [(self.faults, 2 * MANY * everything.bit_count() + 1), (self.total, 1)]
        circuit.prefer_low(Rank.OUTSIDE, self.outside)
        for escape in formulas.escapes.values():
            circuit.prefer(Rank.OUTSIDE, ~escape)

    def _required(self) -> dict[str, Classes]:
        """Leaving a value out is no way to keep or break a constraint, unless something may ask for its absence."""
        optional = set(self._tested)
        for name, constraint in self.vocabulary.specification.constraints.items():
            if tested := attributes_in(constraint.condition, e.Has):
                if name in self.broken:
                    optional |= tested
                elif name not in self.breakable:
                    optional |= tested - attributes_in(constraint.condition)
        return {name: classes for name, classes in self.vocabulary.constrained.items() if name not in optional}

    def facts(self) -> list[int]:
        """All that must hold."""
        kept = (literal for name, literal in self.kept.items() if name not in self.breakable)
        return [*self.asked, *self.broken.values(), *kept, *self.formulas.linking.rules.values()]

    def _add_named(self) -> None:
        vocabulary, individuals = self.vocabulary, self.vocabulary.metamodel.individuals
        for variable in self.base.variables:
            slot = self.named[variable.name] = self.objects.add(self._classes(variable.type), TRUE, variable.name)
            slot.declared = vocabulary.bit[variable.type]
        conditions = [*map(e.Exists, (self.base, *self.demand.fragments))]
        pending = [*(name for one in conditions for name in free_objects(one)), *vocabulary.mentioned]
        for name in pending:
            if name not in self.named:
                individual, present = individuals[name], self.circuit.boolean()
                slot = self.named[name] = self.objects.add(vocabulary.bit[individual.type], present, name)
                slot.individual = individual
                self.circuit.prefer(Rank.ODDITY, ~present)
                pending += [target for _, target in individual.links]

    def _state_individuals(self) -> None:
        for slot in self.named.values():
            if not (individual := slot.individual):
                continue
            for fixed in self.vocabulary.specification.fixing(individual.name, individual.type, individual.values):
                self.asked[self.circuit.any([~slot.present, self.formulas.holds(fixed, self.named)])] = fixed
            for reference, name in individual.links:
                target = self.named[name]
                self.circuit.clause(~self.circuit.narrow(), ~slot.present, target.present)
                self.circuit.clause(
                    ~slot.present, ~target.present, self.formulas.linking.linked(slot, reference, target)
                )

    def _add_subject(self) -> Choices:
        subject = self.vocabulary.specification.subject
        if subject is None:
            return {}
        for variable in self.base.variables:
            if self.vocabulary.metamodel.is_a(variable.type, subject):
                return {self.named[variable.name]: TRUE}
        choices = self._choose(self._classes(subject), self.objects.slots)
        self.objects.slots[-1].declared = self.vocabulary.bit[subject]
        return choices

    def _add_roles(self) -> None:
        circuit, demand = self.circuit, self.demand
        for index, fragment in enumerate(demand.fragments):
            earlier, users = list(self.objects.slots), dict[Slot, list[int]]()
            for variable in fragment.variables:
                fresh = (index, variable.name) in demand.fresh
                open = [slot for slot in earlier if not (fresh and slot.id)]
                open.sort(key=lambda slot: slot.id != variable.name)
                choices = self.roles[index, variable.name] = self._choose(self._classes(variable.type), open)
                for slot, literal in choices.items():
                    users.setdefault(slot, []).append(literal)
                    circuit.clause(~literal, ~self.subject.get(slot, FALSE) if fresh else TRUE)
            for literals in users.values():
                if len(literals) > 1:
                    circuit.linear(ones(literals), None, 1)
        for pairs, same in (demand.shared, True), (demand.apart, False):
            for one, other in pairs:
                for slot, literal in self.roles[one].items():
                    too = self.roles[other].get(slot, FALSE)
                    circuit.clause(~literal, too if same else ~too)

    def _choose(self, classes: Classes, earlier: Iterable[Slot]) -> Choices:
        """One of the earlier slots, or else a new one."""
        circuit = self.circuit
        choices = {slot: circuit.boolean() for slot in earlier if slot.classes & classes}
        for slot, literal in choices.items():
            circuit.clause(~literal, self.objects.is_a(slot, classes))
            circuit.prefer(Rank.OBJECT, literal)
        own = circuit.boolean() if choices else TRUE
        choices[self.objects.add(classes, own)] = own
        circuit.exactly_one(choices.values())
        return choices

    def _classes(self, type: str) -> Classes:
        return self.vocabulary.below[type] & self.vocabulary.concrete

    def _ground(self, index: int, condition: Expression) -> int:
        """The condition holds for whichever slots its variables stand for."""
        roles = {name: self.roles[index, name] for name in free_objects(condition) if (index, name) in self.roles}
        self.circuit.spend(prod(map(len, roles.values())))
        ways = []
        for slots in product(*roles.values()):
            if len(set(slots)) == len(slots):
                scope = self.named | dict(zip(roles, slots, strict=True))
                holds = self.circuit.all([self.formulas.holds(condition, scope), *self._given(condition, scope)])
                unchosen = (~choices[slot] for choices, slot in zip(roles.values(), slots, strict=True))
                ways.append(self.circuit.any([*unchosen, holds]))
        return self.circuit.all(ways)

    def _given(self, condition: Expression, scope: Mapping[str, Slot]) -> Iterable[int]:
        """Missing data never passes: a demand is not met by leaving out a value that it reads."""
        parts = list(e.walk(condition))
        inner = {v.name for part in parts if isinstance(part, e.Exists | e.Count) for v in part.fragment.variables}
        for part in parts:
            if isinstance(part, e.Read) and part.attribute not in self._tested and part.owner not in inner:
                yield self.formulas.attributes.given(scope[part.owner], part.attribute)

    def _refuse(self, refusal: Refusal) -> None:
        names = {name for condition in refusal.conditions for name in free_objects(condition)}
        involved = [item for item in refusal.context.objects if item.id in names or not refusal.conditions]
        variables = tuple(Variable(item.id, item.type) for item in involved if item.id not in self.named)
        exact = tuple(e.IsA(item.id, item.type, True) for item in involved)
        if refusal.conditions:
            # Many objects are matched only in their order, or the bindings would be too many.
            pattern = Fragment(variables, (*exact, *refusal.conditions))
            absent = self.circuit.all(self.formulas.bindings(pattern, self.named, False, rising=len(variables) > 3))
        else:
            types = [item.type for item in involved]
            bits = self.vocabulary.bit
            absent = self.circuit.any(~self.objects.at_least(bits[type], types.count(type)) for type in types)
        self.circuit.clause(~self.circuit.narrow(), absent)

    def widened(self, result: SatResult, eager: bool) -> SlotLayout:
        """More room, for a solution that has objects outside. Unless `eager`, only for as many as it has."""
        spare, served, given = list(self.layout.spare), dict(self.layout.served), dict[Classes, int]()
        for need, escape in self.formulas.escapes.items():
            wanted = [self._classes(variable.type) for variable in need.fragment.variables]
            short = any(given.get(one, 0) < self.objects.left_outside(result, one) for one in wanted)
            if result.true(escape) and (eager or short):
                spare += wanted * need.least
                served[need] = len(self.objects.slots) - len(self.layout.spare) + len(spare)
                given.update({one: given.get(one, 0) + need.least for one in wanted})
        if not given:
            spare += [classes & self.vocabulary.concrete for classes in self.objects.wanted(result, self.counted)]
        return SlotLayout(tuple(spare), served, waived=self.layout.waived)
