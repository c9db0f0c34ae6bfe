"""Says which simulator type stands for which class."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from situate.base.diagnostic import InputError, suggest
from situate.model.metamodel import Metamodel


class Entry(NamedTuple):
    type: str
    parameters: Mapping[str, object]


class Catalogue:
    """A class takes its type and each parameter from the nearest class above it that states one."""

    def __init__(
        self,
        metamodel: Metamodel,
        table: Mapping[str, str | Mapping[str, object]],
        types: Mapping[str, Mapping[str, object]],
        file: Path,
        key: str,
        closed: bool,
    ) -> None:
        """`types` lists the simulator's types with their parameters' defaults. If `closed`, there are no others."""
        self._metamodel = metamodel
        self._types = types
        self._file = file
        self._key = key  # of the table in that file, for messages
        self._closed = closed and bool(types)
        self._stated: dict[str, dict[str, object]] = {}
        self._entries: dict[str, Entry | None] = {}
        for written, stated in table.items():
            name = metamodel.class_named(written)
            if name is None:
                raise self._error(f"there is no class '{written}'", suggest(written, metamodel.classes))
            self._stated[name] = {"type": stated} if isinstance(stated, str) else dict(stated)
            type = self._stated[name].get("type")
            if type is not None and (not isinstance(type, str) or (self._closed and type not in types)):
                raise self._error(f"{written}: unknown type {type!r}", suggest(str(type), types))
        # Only now are all types known: a class may state parameters, and inherit its type.
        for name, own in self._stated.items():
            type = self._type(name) if self._closed else None
            if type:
                stated = {parameter: value for parameter, value in own.items() if parameter != "type"}
                check_parameters(stated, types[type], file, f"{key}.{name}")

    @property
    def classes(self) -> list[str]:
        """Those that it lists."""
        return list(self._stated)

    def find(self, name: str) -> Entry | None:
        if name not in self._entries:
            self._entries[name] = self._entry(name)
        return self._entries[name]

    def require(self, name: str) -> Entry:
        if entry := self.find(name):
            return entry
        choices = f"; the types are {', '.join(self._types)}" if self._types else ""
        hint = f'under [{self._key}], add {name} = "TYPE", or the same for a class above it{choices}'
        raise self._error(f"no simulator type stands for the class '{name}'", hint)

    def _above(self, name: str) -> list[str]:
        """The classes at or above this one that the catalogue lists, the most general first."""
        ancestors = self._metamodel.ancestors
        return sorted(ancestors(name) & self._stated.keys(), key=lambda above: (len(ancestors(above)), above))

    def _type(self, name: str) -> str | None:
        typed = [above for above in self._above(name) if "type" in self._stated[above]]
        nearest = [one for one in typed if not self._has_subclass_among(one, typed)]
        types = {str(self._stated[one]["type"]) for one in nearest}
        if len(types) > 1:
            raise self._error(f"'{name}' inherits different types from {' and '.join(nearest)}", "give it its own")
        return types.pop() if types else None

    def _has_subclass_among(self, name: str, others: list[str]) -> bool:
        return any(other != name and self._metamodel.is_a(other, name) for other in others)

    def _entry(self, name: str) -> Entry | None:
        type = self._type(name)
        if type is None:
            return None
        parameters = dict(self._types.get(type, {}))
        for above in self._above(name):
            for key, value in self._stated[above].items():
                # A class above may have another type, whose parameters mean nothing to this one.
                if key != "type" and (key in parameters or not self._closed):
                    parameters[key] = value
        return Entry(type, parameters)

    def _error(self, message: str, hint: str) -> InputError:
        return InputError.at(self._file, f"{self._key}: {message}", hint)


def check_parameters(stated: Mapping[str, object], defaults: Mapping[str, object], file: Path, key: str) -> None:
    """Each stated parameter must have a default, and be of the same kind. A default of None admits any value."""
    for name, value in stated.items():
        if name not in defaults:
            raise InputError.at(file, f"{key}: unknown parameter '{name}'", suggest(name, defaults))
        if defaults[name] is not None and _kind(value) != _kind(defaults[name]):
            raise InputError.at(file, f"{key}: '{name}' must be {_kind(defaults[name])}, such as {defaults[name]!r}")


def _kind(value: object) -> str:
    """In the words of a message. Two values are of one kind if these are the same."""
    if isinstance(value, list | tuple):
        return f"a list of {len(value)} numbers" if {*map(_kind, value)} == {"a number"} else "a list"
    if isinstance(value, str):
        return "text"
    if isinstance(value, bool):
        return "true or false"
    return "a number" if isinstance(value, int | float) and abs(value) < 1e300 else "a table"
