"""The attribute values of a model's objects. A value that no condition asks about has no variable."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from random import Random

from situate.generate.solver.circuit import FALSE, Circuit, Rank, SatResult
from situate.generate.solver.numbers import Numbers, Quantity
from situate.generate.solver.objects import Objects, Slot
from situate.generate.solver.round_values import Span, round_within, typical, usual_span
from situate.generate.solver.symbols import Symbol, Symbols
from situate.generate.solver.vocabulary import Classes, Vocabulary, value_limits
from situate.model.expression import BUILT_IN_ATTRIBUTES, Value
from situate.model.metamodel import Attribute

AttributeValue = Quantity | Symbol | Value
"""An unknown, or an individual's own value."""


class Attributes:
    def __init__(self, circuit: Circuit, vocabulary: Vocabulary, objects: Objects, random: Random | None) -> None:
        self._circuit = circuit
        self._vocabulary = vocabulary
        self._objects = objects
        self._random = random
        self.numbers = Numbers(circuit, random)
        self.symbols = Symbols(circuit, random)
        self._values: dict[tuple[Slot, str], list[tuple[int, AttributeValue]]] = {}
        self._owners: dict[int, tuple[Slot, str, Classes]] = {}  # by the literal that there is a value

    def read(self, slot: Slot, name: str) -> list[tuple[int, AttributeValue]]:
        """For each attribute of this name that the object may have: the literal that it has a value, and the value."""
        if (slot, name) not in self._values:
            self._values[slot, name] = list(self._declare(slot, name))
        return self._values[slot, name]

    def given(self, slot: Slot, name: str) -> int:
        """A literal that implies that the object has a value, if its class has such an attribute."""
        lacks = [~self._objects.is_a(slot, classes) for _, classes in self._vocabulary.attributes.get(name, ())]
        has_one = [has for has, _ in self.read(slot, name)]
        return self._circuit.any([*has_one, self._circuit.all(lacks)])

    def _declare(self, slot: Slot, name: str) -> Iterator[tuple[int, AttributeValue]]:
        if slot.individual and name in slot.individual.values:
            yield slot.present, slot.individual.values[name]
            return
        for attribute, classes in self._vocabulary.attributes.get(name, ()):
            fits = self._objects.is_a(slot, classes)
            if fits == FALSE:
                continue
            has = self._circuit.boolean()
            self._circuit.clause(~has, fits)
            self._owners[has] = slot, name, classes
            yield has, self._unknown(attribute, next(self._vocabulary.members(slot.classes & classes)))

    def _unknown(self, attribute: Attribute, type: str) -> Quantity | Symbol:
        if attribute.type not in ("integer", "real"):
            return self.symbols.symbol(_options(self._vocabulary, attribute), attribute.name)
        quantity = self.numbers.quantity(integer=attribute.type == "integer")
        limits = value_limits(attribute)
        landmarks = self._vocabulary.landmarks.get(attribute.name, ())
        quantity.low, quantity.high = limits
        quantity.usual = _usual_span(self._vocabulary, attribute, type)
        quantity.target = typical(limits, quantity.usual, landmarks, quantity.integer, self._random)
        return quantity

    def finish(self, read: Mapping[str, Classes], required: Mapping[str, Classes]) -> int:
        """Returns the literal that no object lacks a value that is read. None can lack one that is required."""
        circuit = self._circuit
        all_given = []
        for has, (slot, name, classes) in self._owners.items():
            if owing := classes & required.get(name, 0):
                circuit.clause(has, ~self._objects.is_a(slot, owing))
            given = circuit.any([has, ~self._objects.is_a(slot, classes & read.get(name, 0))])
            all_given.append(given)
            circuit.prefer(Rank.ODDITY, given)
            circuit.prefer(Rank.LINK, ~has)  # a value that nothing reads is clutter, like a link
        self.numbers.finish()
        self.symbols.finish()
        return circuit.all(all_given)

    def values(self, slot: Slot, type: str, read: Mapping[str, Classes], result: SatResult) -> dict[str, Value]:
        """Those of one object of a solution. What a run reads but no condition asks about gets a typical value."""
        values = dict(slot.individual.values) if slot.individual else {}
        bit = self._vocabulary.bit[type]
        for name, declarations in self._vocabulary.attributes.items():
            if (slot, name) in self._values:
                for has, unknown in self._values[slot, name]:
                    if result.true(has):
                        values[name] = self._value(unknown, result)
            elif bit & read.get(name, 0) and name not in values:
                for attribute, classes in declarations:
                    if bit & classes:
                        values[name] = typical_value(self._vocabulary, attribute, type, self._random)
        left_out = {
            *BUILT_IN_ATTRIBUTES,
            *(name for name, classes in self._vocabulary.outputs.items() if bit & classes),
        }
        return {name: value for name, value in values.items() if name not in left_out}

    def _value(self, unknown: AttributeValue, result: SatResult) -> Value:
        if isinstance(unknown, Quantity):
            return self.numbers.value(unknown, result)
        return self.symbols.value(unknown, result) if isinstance(unknown, Symbol) else unknown


def typical_value(vocabulary: Vocabulary, attribute: Attribute, type: str, random: Random | None) -> Value:
    """For an object of this class, about whose value nothing is said."""
    if attribute.type in ("integer", "real"):
        landmarks = vocabulary.landmarks.get(attribute.name, ())
        usual = _usual_span(vocabulary, attribute, type)
        return typical(value_limits(attribute), usual, landmarks, attribute.type == "integer", random)
    options = _options(vocabulary, attribute) or (f"{attribute.name}1",)
    return random.choice(options) if random else options[0]


def plausible_values(vocabulary: Vocabulary, attribute: Attribute, type: str, more: Iterable[Value]) -> list[Value]:
    """A value for each way in which comparisons can come out, with the specification's constants and with `more`."""
    plain = typical_value(vocabulary, attribute, type, None)
    constants = {*vocabulary.constants.get(attribute.name, ()), *more}
    if attribute.type not in ("integer", "real"):
        texts = sorted(constant for constant in constants if isinstance(constant, str))
        return list(_options(vocabulary, attribute) or (plain, *texts))
    low, high = value_limits(attribute)
    is_whole, usual = attribute.type == "integer", _usual_span(vocabulary, attribute, type)
    marks = sorted(float(one) for one in constants if not isinstance(one, str) and math.isfinite(one))
    marks = [mark for mark in marks if low <= mark <= high]
    if is_whole:
        near = [whole for mark in marks for whole in range(math.ceil(mark) - 1, math.floor(mark) + 2)]
        return list(dict.fromkeys((plain, *(whole for whole in near if low <= whole <= high))))
    between = [round_within(span, usual, False, None) for span in pairwise((low, *marks, high))]
    return list(dict.fromkeys((plain, *between, *marks)))


def _usual_span(vocabulary: Vocabulary, attribute: Attribute, type: str) -> Span:
    unit = vocabulary.specification.unit_of(type, attribute.name)
    return usual_span(vocabulary.landmarks.get(attribute.name, ()), unit)


def _options(vocabulary: Vocabulary, attribute: Attribute) -> tuple[Value, ...]:
    if attribute.enumeration:
        return vocabulary.metamodel.enumerations[attribute.enumeration].values
    return (False, True) if attribute.type == "boolean" else ()
