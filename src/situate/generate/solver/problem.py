"""One demand as a model, with a given list of spare slots.

The slots come in this order: the base scene's objects, the site's, the individuals that are named, the subject, one for
each of the demand's variables, and the spare ones. A variable may take an earlier slot in place of its own, which is
how fragments share objects. The cost puts missing values and broken constraints first, and the number of objects next.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from math import prod
from random import Random

from situate.generate.solver.circuit import FALSE, TRUE, Rank, SatResult, ones
from situate.generate.solver.counting import Counting
from situate.generate.solver.demand import Demand, Refusal, Role
from situate.generate.solver.formulas import Formulas
from situate.generate.solver.objects import MANY, Slot
from situate.generate.solver.quantifiers import Need
from situate.generate.solver.site import SiteRoles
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
        self.vocabulary = vocabulary
        self.demand = demand
        self.layout = layout
        self.formulas = Formulas(vocabulary, None if demand.seed is None else Random(demand.seed), layout.served)
        self.circuit = self.formulas.circuit
        self.objects = self.formulas.objects
        self.base = vocabulary.site.base

        # All slots come before any condition, since a quantifier is unrolled over those that there are.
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
        self._tested = {*e.BUILT_IN_ATTRIBUTES, *attributes_in(stated, e.Has)}  # the attributes that may be missing
        self.asked: dict[int, Expression] = {}  # the conditions of the demand and of the base scene, by literal
        for index, fragment in (*enumerate(demand.fragments), (-1, self.base)):
            for condition in e.conjuncts(e.And(fragment.conditions)):
                self.asked.setdefault(self._ground(index, condition), condition)
        # By constraint, the literal that it is broken, that it is kept, and that one which may be broken is.
        self.broken: dict[str, int] = {}
        self.kept: dict[str, int] = {}
        self.breakable: dict[str, int] = {}
        self._state_constraints(counting)
        self._state_individuals()
        for refusal in demand.unplaceable:
            self._refuse(refusal)
        self.read = vocabulary.reads(demand.fragments, vocabulary.read)
        self._finish(counting)

    def _state_constraints(self, counting: Counting) -> None:
        formulas, constraints = self.formulas, self.vocabulary.specification.constraints
        for name in self.demand.broken:
            self.broken[name] = formulas.holds(constraints[name].condition, self.named, False)
        for name, constraint in constraints.items():
            if name not in self.broken and name not in self.layout.waived:
                self.kept[name] = formulas.holds(constraint.condition, self.named)
        for name in self.kept:
            if name in counting.constraints:  # it may hold of the slots, and yet be broken outside them
                self.kept[name] = self.circuit.switch(self.kept[name])
        for name in self.demand.breakable:
            if name in self.kept and not constraints[name].hard:
                # Placement has to be told how to break a spatial one. Any other is simply not kept.
                condition = constraints[name].condition
                is_spatial = needs_placing(condition)
                self.breakable[name] = formulas.holds(condition, self.named, False) if is_spatial else TRUE
        for name, broken in self.breakable.items():
            self.circuit.clause(self.kept[name], broken)

    def _finish(self, counting: Counting) -> None:
        formulas, circuit, everything = self.formulas, self.circuit, self.vocabulary.concrete
        formulas.linking.finish(Random(f"{self.demand.seed} links") if self.demand.drawn else None)
        # A constraint that is broken or left out gives no counting bound.
        kept = dict.fromkeys([*self.broken, *self.layout.waived], FALSE)
        self.counted = [
            *formulas.quantifiers.counted,
            *counting.bound(circuit, self.objects, kept | self.kept, formulas.linking.single_valued),
            everything,
        ]
        self.total = self.objects.count(everything)
        self.outside = self.objects.outside(everything)
        circuit.linear([(self.total, 1)], min(self.demand.least, MANY), None)
        self.closed = circuit.boolean()  # nothing is outside
        circuit.linear([(self.outside, 1)], 0, 0, [self.closed])
        formulas.space.finish()
        self.complete = formulas.attributes.finish(self.read, self._required())
        self.objects.finish()

        # A missing value weighs more than all breakable constraints, and one of those more than all objects.
        optional = [self.kept[name] for name in self.breakable if self.kept[name] not in (TRUE, FALSE)]
        self.faults = circuit.integer(0, 2 * len(optional) + 1)
        faults = [(~self.complete, len(optional) + 1), *ones(~literal for literal in optional)]
        circuit.linear([*faults, (self.faults, -1)], 0, 0)
        self.cost = [(self.faults, 2 * MANY * everything.bit_count() + 1), (self.total, 1)]
        circuit.prefer_low(Rank.OUTSIDE, self.outside)
        for escape in formulas.quantifiers.escapes.values():
            circuit.prefer(Rank.OUTSIDE, ~escape)

    def _required(self) -> dict[str, Classes]:
        """Leaving a value out is no way to keep or break a constraint, unless something may ask for its absence."""
        optional = set(self._tested)
        for name, tested in self.vocabulary.testing.items():
            if name in self.broken:
                optional |= tested
            elif name not in self.breakable:
                optional |= tested - attributes_in(self.vocabulary.specification.constraints[name].condition)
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
        pending = list(vocabulary.site.objects)
        for fragment in (self.base, *self.demand.fragments):
            pending += free_objects(e.Exists(fragment))
        pending += vocabulary.mentioned
        for name in pending:  # it grows by the individuals that these are linked to
            if name not in self.named:
                individual = individuals[name]
                present = TRUE if name in vocabulary.site.objects else self.circuit.boolean()
                slot = self.named[name] = self.objects.add(vocabulary.bit[individual.type], present, name)
                slot.individual = individual
                self.circuit.prefer(Rank.ODDITY, ~present)
                pending += [target for _, target in individual.links]

    def _state_individuals(self) -> None:
        for slot in self.named.values():
            individual = slot.individual
            if individual is None:
                continue
            for fixed in self.vocabulary.specification.fixing(individual.name, individual.type, individual.values):
                self.asked[self.circuit.any([~slot.present, self.formulas.holds(fixed, self.named)])] = fixed
            for reference, name in individual.links:
                target = self.named[name]
                # A test brings an individual's partners along, but a proof may not count on their presence.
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
        choices = self._choose(
            self._classes(subject), [slot for slot in self.objects.slots if not self._is_fixed(slot)]
        )
        self.objects.slots[-1].declared = self.vocabulary.bit[subject]
        return choices

    def _add_roles(self) -> None:
        site_roles = SiteRoles(self.demand)
        for index, fragment in enumerate(self.demand.fragments):
            self._add_variables(index, fragment, site_roles)
        for one, other in self.demand.shared:
            for slot, literal in self.roles[one].items():
                self.circuit.clause(~literal, self.roles[other].get(slot, FALSE))
        for one, other in self.demand.apart:
            for slot, literal in self.roles[one].items():
                self.circuit.clause(~literal, ~self.roles[other].get(slot, FALSE))

    def _add_variables(self, index: int, fragment: Fragment, site_roles: SiteRoles) -> None:
        earlier = list(self.objects.slots)
        takers: dict[Slot, list[int]] = {}
        for variable in fragment.variables:
            role = index, variable.name
            is_fresh = role in self.demand.fresh
            candidates = [slot for slot in earlier if not (is_fresh and slot.id)]
            of_site: list[Slot] = []
            if self.vocabulary.site.objects and not site_roles.is_pinned(role):
                candidates = [slot for slot in candidates if not self._is_fixed(slot)]
                of_site = (
                    []
                    if site_roles.is_outsider(role)
                    else self._site_objects_for(variable, site_roles.class_tests(role))
                )
            candidates = [*of_site, *candidates]
            candidates.sort(key=lambda slot: slot.id != variable.name)  # the object of its own name first
            choices = self.roles[role] = self._choose(self._classes(variable.type), candidates)
            if of_site:
                words = f"a variable of {variable.type} stands for one of the site's objects"
                self.circuit.clause(~self.formulas.linking.rule(words), *(choices[slot] for slot in of_site))
            for slot, literal in choices.items():
                takers.setdefault(slot, []).append(literal)
                if is_fresh:
                    self.circuit.clause(~literal, ~self.subject.get(slot, FALSE))
        for literals in takers.values():  # the variables of one fragment are distinct objects
            if len(literals) > 1:
                self.circuit.linear(ones(literals), None, 1)

    def _is_fixed(self, slot: Slot) -> bool:
        return slot.individual is not None and slot.id in self.vocabulary.site.objects

    def _site_objects_for(self, variable: Variable, tests: Iterable[e.IsA]) -> list[Slot]:
        """Those of its class, in an order that only the seeds and its name decide."""
        vocabulary, classes = self.vocabulary, self.vocabulary.concrete
        for test in tests:
            classes &= vocabulary.bit[test.type] if test.exact else vocabulary.below[test.type]
        slots = [slot for slot in self.named.values() if self._is_fixed(slot) and slot.classes & classes]
        Random(f"{vocabulary.seed} {self.demand.seed} {variable.name}").shuffle(slots)
        return slots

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
        inner: set[str] = set()
        for part in parts:
            if isinstance(part, e.Exists | e.Count):
                inner.update(variable.name for variable in part.fragment.variables)
        for part in parts:
            if isinstance(part, e.Read) and part.attribute not in self._tested and part.owner not in inner:
                yield self.formulas.attributes.given(scope[part.owner], part.attribute)

    def _refuse(self, refusal: Refusal) -> None:
        """Rules out what placement has refused. It may have been bad luck, so this never enters a proof."""
        names = free_objects(e.And(refusal.conditions))
        involved = [item for item in refusal.context.objects if item.id in names or not refusal.conditions]
        variables = tuple(Variable(item.id, item.type) for item in involved if item.id not in self.named)
        exact = tuple(e.IsA(item.id, item.type, True) for item in involved)
        if refusal.conditions:
            # Many objects are matched only in their order, or the bindings would be too many.
            pattern = Fragment(variables, (*exact, *refusal.conditions))
            absent = self.circuit.all(
                self.formulas.quantifiers.bindings(pattern, self.named, False, rising=len(variables) > 3)
            )
        else:
            types = [item.type for item in involved]
            bits = self.vocabulary.bit
            absent = self.circuit.any(~self.objects.at_least(bits[type], types.count(type)) for type in types)
        self.circuit.clause(~self.circuit.narrow(), absent)

    def widened(self, result: SatResult, eager: bool) -> SlotLayout:
        """More slots, for a solution that has objects outside. Unless `eager`, only for as many as it has."""
        spare, served = list(self.layout.spare), dict(self.layout.served)
        fixed_slots = len(self.objects.slots) - len(spare)
        added: dict[Classes, int] = {}
        for need, escape in self.formulas.quantifiers.escapes.items():
            wanted = [self._classes(variable.type) for variable in need.fragment.variables]
            is_short = any(added.get(classes, 0) < self.objects.left_outside(result, classes) for classes in wanted)
            if result.true(escape) and (eager or is_short):
                spare += wanted * need.least
                served[need] = fixed_slots + len(spare)
                added |= {classes: added.get(classes, 0) + need.least for classes in wanted}
        if not added:  # it is head counts alone that want the objects outside
            spare += [classes & self.vocabulary.concrete for classes in self.objects.wanted(result, self.counted)]
        return SlotLayout(tuple(spare), served, waived=self.layout.waived)
