"""Turns parts of the model into bytes and back, exactly, in a form that runs no code when it is read.

The bytes are a MessagePack list of rows. A row has the name of a class and then its parts, and the last row is the
whole. A part is a plain value, or `[n]` for what row n has made. So what the model shares stays shared, and takes its
room once. Only the containers and the data classes that are listed here can be made.

A field that holds its default stays marked as such. msgspec leaves a value out of JSON only if it is that very object,
and not an equal one, and tests' ids follow from their JSON.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from situate.base import diagnostic
from situate.model import (
    context,
    criterion,
    event,
    expression,
    metamodel,
    occupancy,
    roads,
    roles,
    scenario,
    scene,
    shape,
    site,
    specification,
)

_MODULES = (
    context,
    criterion,
    diagnostic,
    event,
    expression,
    metamodel,
    occupancy,
    roads,
    roles,
    scenario,
    scene,
    shape,
    site,
    specification,
)
_PLAIN = frozenset((type(None), bool, int, float, str, bytes))
_SINGLE = (type(None), bool)
"""Their equal values are one object."""
_DEFAULT = object()


class Unpackable(Exception):
    """The value has a part of an unknown class, a number or a text that MessagePack cannot hold, or is too deep."""


def pack(value: object) -> bytes:
    rows: list[list[object]] = []
    references: dict[int, list[int]] = {}  # by `id`, which stays unique as `value` holds all of its parts

    def reference_to(whole: object) -> list[int]:
        if id(whole) not in references:
            name, parts = _taken_apart(whole)
            rows.append([name, *[part if type(part) in _PLAIN else reference_to(part) for part in parts]])
            references[id(whole)] = [len(rows) - 1]
        return references[id(whole)]

    try:
        reference_to((value,))  # which itself may be plain
        return msgspec.msgpack.encode(rows)
    except (OverflowError, UnicodeEncodeError, RecursionError) as error:
        raise Unpackable from error


def unpack(content: bytes) -> Any:
    """For what `pack` has made."""
    makers = _makers()
    made: list[Any] = []
    for name, *parts in msgspec.msgpack.decode(content):
        made.append(makers[name]([made[part[0]] if type(part) is list else part for part in parts]))
    return made[-1][0]


def _taken_apart(whole: Any) -> tuple[str, Iterable[object]]:
    kind = type(whole)
    if whole is _DEFAULT:
        return "default", ()
    if kind in (tuple, list):
        return kind.__name__, whole
    if kind is dict:
        return "dict", chain.from_iterable(whole.items())
    if kind is frozenset:
        return "frozenset", sorted(whole, key=repr)  # so that equal sets give the same bytes
    if isinstance(whole, Path):
        return "path", [str(whole)]
    if kind not in _data_classes():
        raise Unpackable(kind)
    name, field_names = _data_classes()[kind]
    parts = [getattr(whole, field) for field in field_names]
    if isinstance(whole, msgspec.Struct) and whole.__struct_config__.omit_defaults:
        defaults = whole.__struct_defaults__  # those of its last fields
        for index, default in enumerate(defaults, len(parts) - len(defaults)):
            if parts[index] is default and type(default) not in _SINGLE:
                parts[index] = _DEFAULT
    return name, parts


@cache
def _makers() -> dict[str, Callable[[list[Any]], object]]:
    makers: dict[str, Callable[[list[Any]], object]] = {
        "default": lambda parts: _DEFAULT,
        "tuple": tuple,
        "list": list,
        "frozenset": frozenset,
        "dict": lambda parts: dict(zip(parts[::2], parts[1::2], strict=True)),
        "path": lambda parts: Path(*parts),
    }
    for kind, (name, field_names) in _data_classes().items():
        makers[name] = partial(_instance, kind, field_names)
    return makers


def _instance(kind: type, field_names: tuple[str, ...], parts: list[object]) -> object:
    return kind(**{name: part for name, part in zip(field_names, parts, strict=True) if part is not _DEFAULT})


@cache
def _data_classes() -> dict[type, tuple[str, tuple[str, ...]]]:
    """Each with its name in a row, and the names of its fields."""
    found: dict[type, tuple[str, tuple[str, ...]]] = {}
    for kind in _classes():
        name = f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"
        if issubclass(kind, msgspec.Struct):
            found[kind] = name, kind.__struct_fields__
        elif is_dataclass(kind):
            found[kind] = name, tuple(field.name for field in fields(kind))
    return found


def _classes() -> Iterator[type]:
    for module in _MODULES:
        for member in vars(module).values():
            if isinstance(member, type) and member.__module__ == module.__name__:
                yield member
