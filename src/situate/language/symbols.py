"""The table of what a project's texts declare, and where."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from situate.base.diagnostic import Place
from situate.language.syntax import Syntax

_SHARED_NAMESPACES = {"action": "message", "scenario": "requirement", "property": "requirement", "mission": "context"}
"""Any other kind of declaration has a namespace of its own, which goes by its name."""


@dataclass(eq=False)
class DeclaredSymbol:
    name: str  # empty for `base`, `site` and `subject`, of each of which there is only one
    declaration: Syntax = field(repr=False)

    @property
    def kind(self) -> str:
        """The declaration's rule in the grammar, which is mostly its keyword."""
        return self.declaration.kind

    @property
    def namespace(self) -> str:
        return _SHARED_NAMESPACES.get(self.kind, self.kind)

    @property
    def place(self) -> Place:
        return self.declaration.place


class SymbolTable:
    """It also knows which declarations build on a faulty one. Checking those would only repeat that fault."""

    def __init__(self) -> None:
        self._namespaces: dict[str, dict[str, DeclaredSymbol]] = defaultdict(dict)
        self._blocked: set[DeclaredSymbol] = set()

    def __iter__(self) -> Iterator[DeclaredSymbol]:
        for symbols in self._namespaces.values():
            yield from symbols.values()

    def declare(self, symbol: DeclaredSymbol) -> None:
        """Raises InputError for the second of its name."""
        first = self._namespaces[symbol.namespace].setdefault(symbol.name, symbol)
        if first is not symbol:
            what = f"{symbol.namespace} '{symbol.name}'" if symbol.name else f"'{symbol.namespace}'"
            raise symbol.declaration.error(f"{what} is declared twice", f"the other is at {first.place}")

    def named(self, name: str) -> list[DeclaredSymbol]:
        """In any namespace."""
        return [symbols[name] for symbols in self._namespaces.values() if name in symbols]

    def declarations(self, namespace: str) -> dict[str, Syntax]:
        """Those that can be checked, in the order of their names: R2 before R10."""
        symbols = [symbol for symbol in self._namespaces[namespace].values() if symbol not in self._blocked]
        return {symbol.name: symbol.declaration for symbol in sorted(symbols, key=_natural_order)}

    def names(self, namespace: str) -> list[str]:
        """Of the faulty declarations too."""
        return list(self._namespaces[namespace])

    def is_blocked(self, symbol: DeclaredSymbol) -> bool:
        return symbol in self._blocked

    def set_aside(self, symbol: DeclaredSymbol) -> None:
        """For a declaration that is checked where it is used, and not on its own."""
        self._blocked.add(symbol)

    def block(self, symbol: DeclaredSymbol) -> None:
        """Keeps a faulty declaration from being checked further, and its users with it."""
        self._blocked.add(symbol)
        self.block_users([symbol.name or symbol.kind])

    def block_users(self, faulty: Iterable[str]) -> None:
        """Blocks each declaration that mentions one of these names, and in turn those that mention it."""
        pending = list(faulty)
        if not pending:
            return
        users: dict[str, list[DeclaredSymbol]] = defaultdict(list)
        for symbol in self:
            for name in _mentioned(symbol):
                users[name].append(symbol)
        while pending:
            for user in users.pop(pending.pop(), ()):
                self._blocked.add(user)
                pending.append(user.name or user.kind)


def _mentioned(symbol: DeclaredSymbol) -> set[str]:
    names = {part.name for part in symbol.declaration.walk() if part.kind == "NAME"}
    if symbol.kind in ("test", "mission"):  # these extend the base scene
        names.add("base")
    return names


def _natural_order(symbol: DeclaredSymbol) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), symbol.name), symbol.name
