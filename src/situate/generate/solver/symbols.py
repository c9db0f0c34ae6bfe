"""Values that can only be equal or not: Booleans, members of enumerations, and strings.

Each has a literal for each value that it can take. A string can be any text, but only equality matters, so the texts
that are named and one new text for each symbol that it is compared with cover all cases.
"""

from dataclasses import dataclass, field
from itertools import chain
from random import Random

from situate.generate.solver.circuit import FALSE, TRUE, Circuit, Rank, SatResult
from situate.model.expression import Value


@dataclass(eq=False)
class Symbol:
    """An unknown among `options` or, with none, any string. `stem` starts the strings that are made up for it."""

    options: tuple[Value, ...]
    stem: str
    literals: dict[Value, int] = field(default_factory=dict)


class Symbols:
    def __init__(self, circuit: Circuit, random: Random | None) -> None:
        self._circuit = circuit
        self._random = random
        self._groups: dict[Symbol, list[Symbol]] = {}  # of those that are compared with each other
        self._pairs: dict[tuple[Symbol, Symbol], int] = {}

    def symbol(self, options: tuple[Value, ...], stem: str) -> Symbol:
        symbol = Symbol(options, stem)
        self._groups[symbol] = [symbol]
        return symbol

    def equal(self, left: Symbol | Value, right: Symbol | Value) -> int:
        """A literal that is exact both ways."""
        if not isinstance(left, Symbol):
            if isinstance(right, Symbol):
                return self.equal(right, left)
            return TRUE if left == right else FALSE
        if not isinstance(right, Symbol):
            is_possible = right in left.options if left.options else isinstance(right, str)
            if is_possible and right not in left.literals:
                left.literals[right] = self._circuit.boolean()
            return left.literals.get(right, FALSE)
        if left is right:
            return TRUE
        if (left, right) not in self._pairs:
            self._pairs[left, right] = self._pairs[right, left] = self._circuit.boolean()
            if self._groups[left] is not self._groups[right]:
                group = self._groups[left] + self._groups[right]
                self._groups.update(dict.fromkeys(group, group))
        return self._pairs[left, right]

    def finish(self) -> None:
        circuit = self._circuit
        for group in [group for symbol, group in self._groups.items() if symbol is group[0]]:
            named = dict.fromkeys(chain.from_iterable((*symbol.literals, *symbol.options) for symbol in group))
            names = (f"{group[0].stem}{number}" for number in range(1, len(group) + len(named) + 1))
            fresh = [name for name in names if name not in named]
            for index, symbol in enumerate(group):
                # A string prefers a new text of its own, then those of the symbols before it, and then named ones.
                options = list(symbol.options or (*fresh[index::-1], *named))
                if self._random:
                    self._random.shuffle(options)
                literals = [self.equal(symbol, option) for option in options]
                circuit.exactly_one(literals)
                for literal in literals:
                    circuit.prefer(Rank.VALUE, literal)
        for (left, right), equal in self._pairs.items():
            circuit.spend(len(left.literals))
            for value, literal in left.literals.items():
                other = right.literals.get(value, FALSE)
                circuit.clause(~literal, ~equal, other)
                circuit.clause(~literal, ~other, equal)

    def value(self, symbol: Symbol, result: SatResult) -> Value:
        return next(value for value, literal in symbol.literals.items() if result.true(literal))
