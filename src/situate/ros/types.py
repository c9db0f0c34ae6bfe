"""The definitions of message types: the standard ones, and those in the user's `.msg` files."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from situate.base.diagnostic import InputError
from situate.base.text import read_text

DEFINITION_LIMIT = 1_000_000  # bytes, of a message type

TypeStore = Any
"""That of rosbags: it has a class for each type in `types`, and encodes and decodes their instances."""


@cache
def standard_types() -> TypeStore:
    """Those of Humble. The ones that situate sends are the same in every later release."""
    return types_with(())


def types_with(files: Iterable[Path]) -> TypeStore:
    """The standard types and these. A file's package is the folder above its own, as in `my_msgs/msg/Alert.msg`."""
    from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    for file in files:
        try:
            name = f"{file.resolve().parent.parent.name}/msg/{file.stem}"
            found = get_types_from_msg(read_text(file, DEFINITION_LIMIT), name)
            for known in store.fielddefs, store.types:  # a later release's file takes the place of Humble's
                known.pop(name, None)
            store.register(found)
        except TypesysError as error:
            raise InputError.at(file, f"not a message definition: {error}") from error
    return store


def defines(store: TypeStore, type: str) -> bool:
    """In full, with the types of all its fields."""
    from rosbags.typesys import TypesysError

    try:
        store.get_msgdef(type)
    except (KeyError, TypesysError):
        return False
    return True


def encoded(message: Any, store: TypeStore | None = None) -> bytes:
    """In CDR, as it travels and as a bag holds it."""
    return bytes((store or standard_types()).serialize_cdr(message, message.__msgtype__))
