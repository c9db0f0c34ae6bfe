"""Makes the DDS types that carry ROS messages. Their samples stay bytes, which rosbags encodes and decodes."""

from functools import cache
from typing import Any

from cyclonedds import idl
from cyclonedds.idl import types
from rosbags.interfaces import Nodetype

from situate.ros.types import TypeStore

_BASE_TYPES: dict[str, Any] = {"bool": bool, "byte": types.byte, "char": types.uint8}


@cache
def carrier_of(type: str, store: TypeStore | None) -> Any:
    """With no `store`, it declares only a first byte. That suits any release, but no peer that compares types."""
    carrier = _struct(type, store)
    carrier.serialize = lambda sample, **_: sample.cdr
    carrier.deserialize = carrier.deserialize_key = classmethod(lambda kind, data, **_: sample_of(kind, data))
    carrier.__idl__.fill_type_data()  # which is slow, and so is done where a worker can do it for all its runs
    return carrier


def sample_of(carrier: Any, data: bytes) -> Any:
    sample = object.__new__(carrier)
    sample.cdr = data
    return sample


@cache
def _struct(type: str, store: TypeStore | None) -> Any:
    *folders, name = type.split("/")
    fields = {"first": types.uint8}
    if store is not None:
        fields = {field: _field(kind, store) for field, kind in store.fielddefs[type][1]}
    return idl.make_idl_struct(f"{name}_", "::".join([*folders, "dds_", f"{name}_"]), fields, dataclassify=False)


def _field(kind: Any, store: TypeStore) -> Any:
    node, details = kind
    containers: Any = types  # they are made by subscripts, which mypy would read as types
    if node == Nodetype.NAME:
        return _struct(details, store)
    if node == Nodetype.BASE:
        name, bound = details
        if name == "string":
            return containers.bounded_str[bound] if bound else str
        return _BASE_TYPES.get(name) or getattr(types, name)
    element, length = _field(details[0], store), details[1]
    if node == Nodetype.ARRAY:
        return containers.array[element, length]
    return containers.sequence[element, length] if length else containers.sequence[element]
