"""The objects of a model: slots, each absent or of one class, and a head count of all objects outside the slots."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from random import Random

from situate.generate.solver.circuit import FALSE, Circuit, Rank, SatResult, ones
from situate.generate.solver.vocabulary import Classes, Vocabulary
from situate.model.metamodel import Individual

MANY = 100_000
"""A head count of MANY stands for that number and for every larger one."""


@dataclass(eq=False)
class Slot:
    index: int
    classes: Classes  # that its object may have
    present: int
    id: str = ""  # of an object of the base scene, or a named individual
    declared: Classes = 0  # the class to prefer
    individual: Individual | None = None
    tests: dict[Classes, int] = field(default_factory=dict)  # the literal that it is of one of these classes
    choices: dict[str, int] = field(default_factory=dict)  # a class for each kind, the best first, with its literal


class Objects:
    """Classes that no condition tells apart are one kind, with one variable, so a large ontology costs little."""

    def __init__(self, circuit: Circuit, vocabulary: Vocabulary, random: Random | None) -> None:
        self._circuit = circuit
        self._vocabulary = vocabulary
        self._random = random
        self.slots: list[Slot] = []
        self._candidates: dict[Classes, list[Slot]] = {}
        self._spare: dict[Classes, Slot] = {}
        # These hold the variables of head counts, and the literals that a count is reached.
        self._outside: dict[Classes, int] = {}
        self._counts: dict[Classes, int] = {}
        self._reached: dict[tuple[Classes, int], int] = {}
        self._outside_kinds: dict[Classes, int] = {}

    def add(self, classes: Classes, present: int, id: str = "") -> Slot:
        if not classes:
            self._circuit.clause(~present)
            present = FALSE
        slot = Slot(len(self.slots), classes, present, id)
        self.slots.append(slot)
        return slot

    def add_spare(self, classes: Classes) -> None:
        """A slot that is absent only if no object of its classes is left for it, in a later slot or outside.

        That fills the spare slots in one order, and spares the search all the others.
        """
        slot = self.add(classes, self._circuit.boolean())
        for earlier in self._spare.values():
            self._circuit.clause(earlier.present, ~self.is_a(slot, earlier.classes))
        self._spare[classes] = slot
        self._circuit.linear([(self.outside(classes), 1)], 0, 0, [~slot.present])
        self._circuit.prefer(Rank.OBJECT, ~slot.present)

    def of(self, classes: Classes) -> list[Slot]:
        """The slots that may be of these classes. Ask only once all slots are there."""
        if classes not in self._candidates:
            self._candidates[classes] = [slot for slot in self.slots if slot.classes & classes]
        return self._candidates[classes]

    def is_a(self, slot: Slot, classes: Classes) -> int:
        classes &= slot.classes
        if not classes:
            return FALSE
        if classes == slot.classes:
            return slot.present
        if classes not in slot.tests:
            slot.tests[classes] = self._circuit.boolean()
        return slot.tests[classes]

    def outside(self, classes: Classes) -> int:
        """The variable that counts the objects of these classes that have no slot."""
        return self._head_count(self._outside, classes & self._vocabulary.concrete)

    def count(self, classes: Classes) -> int:
        """The variable that counts all objects of these classes."""
        self.outside(classes)
        return self._head_count(self._counts, classes & self._vocabulary.concrete)

    def at_least(self, classes: Classes, count: int) -> int:
        """A literal that is true exactly when there are that many objects of these classes."""
        if (classes, count) not in self._reached:
            literal = self._reached[classes, count] = self._circuit.boolean()
            self._circuit.linear([(self.count(classes), 1)], count, None, [literal])
            self._circuit.linear([(self.count(classes), 1)], None, count - 1, [~literal])
        return self._reached[classes, count]

    def _head_count(self, known: dict[Classes, int], classes: Classes) -> int:
        if classes not in known:
            known[classes] = self._circuit.integer(0, 2 * MANY * classes.bit_count())
        return known[classes]

    def finish(self) -> None:
        circuit = self._circuit
        for classes, count in self._counts.items():
            members = [self.is_a(slot, classes) for slot in self.slots]
            inside = [literal for literal in members if literal != FALSE]
            circuit.linear([*ones(inside), (self.outside(classes), 1), (count, -1)], 0, 0)
        self._outside_kinds = self._add_up(self._outside, MANY)
        self._add_up(self._counts, None)  # redundant, but it lets bounds on classes add up
        for slot in self.slots:
            self._choose_class(slot)

    def _add_up(self, counts: dict[Classes, int], most: int | None) -> dict[Classes, int]:
        """Makes overlapping head counts agree, as sums of the counts of kinds. Returns those."""
        kinds = _kinds(self._vocabulary.concrete, tuple(counts))
        heads = {kind: self._circuit.integer(0, most or 2 * MANY * kind.bit_count()) for kind in kinds}
        for classes, count in counts.items():
            self._circuit.linear([*ones(head for kind, head in heads.items() if kind & classes), (count, -1)], 0, 0)
        return heads

    def _choose_class(self, slot: Slot) -> None:
        circuit = self._circuit
        kinds = {}
        for kind in _kinds(slot.classes, tuple(slot.tests)):
            if kind == slot.classes:
                kinds[kind] = slot.present
            else:
                kinds[kind] = slot.tests[kind] if kind in slot.tests else circuit.boolean()
        if slot.tests:
            circuit.exactly_one([*kinds.values(), ~slot.present])
        for classes, test in slot.tests.items():
            if classes not in kinds:
                circuit.exactly_one([*(literal for kind, literal in kinds.items() if kind & classes), ~test])
        order = self._order(slot)
        best = {min(self._vocabulary.members(kind), key=order.__getitem__): literal for kind, literal in kinds.items()}
        slot.choices = {name: best[name] for name in sorted(best, key=order.__getitem__)}
        for literal in list(slot.choices.values())[:-1]:  # the last is what remains
            circuit.prefer(Rank.CLASS, literal)

    def _order(self, slot: Slot) -> dict[str, tuple[bool, object, float]]:
        """A sort key for each class: the declared one first, then the least vague."""
        vocabulary, random = self._vocabulary, self._random
        return {
            name: (
                vocabulary.bit[name] != slot.declared,
                vocabulary.vagueness(name),
                random.random() if random else index,
            )
            for index, name in enumerate(vocabulary.members(slot.classes))
        }

    def types(self, result: SatResult) -> dict[Slot, str]:
        """The class of each slot that is present."""
        types = {}
        for slot in self.slots:
            for name, literal in slot.choices.items():
                if result.true(literal):
                    types[slot] = name
        return types

    def left_outside(self, result: SatResult, classes: Classes) -> int:
        return sum(result.values[head] for kind, head in self._outside_kinds.items() if kind & classes)

    def wanted(self, result: SatResult, among: Sequence[Classes]) -> list[Classes]:
        """For each object outside, the narrowest of these sets of classes that holds it."""
        wanted: list[Classes] = []
        for kind, head in self._outside_kinds.items():
            if count := result.values[head]:
                narrowest = min((classes for classes in among if classes & kind), key=int.bit_count)
                wanted += [narrowest] * count
        return wanted


@lru_cache(maxsize=1024)
def _kinds(whole: Classes, tests: Iterable[Classes]) -> list[Classes]:
    """The sets into which the tests cut the whole."""
    kinds = [whole] if whole else []
    for test in tests:
        halves = chain.from_iterable((kind & test, kind & ~test) for kind in kinds)
        kinds = [half for half in halves if half]
    return kinds
