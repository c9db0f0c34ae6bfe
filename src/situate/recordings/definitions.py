"""Finds the definition of a channel's type, and with it decodes the channel's messages through rosbags."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from situate.base.diagnostic import InputError
from situate.recordings.storage import Channel, zstd
from situate.ros.types import DEFINITION_LIMIT, defines, types_with

_ZSTD = b"\x28\xb5\x2f\xfd"  # rosbag2 can compress each message; no CDR message begins like this
_IDL_PART = re.compile(r"(?m)^={80}\r?\nIDL: .*\n")
_IDL_DIRECTIVE = re.compile(r"(?m)^[ \t]*#.*$")  # what an #include names is among the parts


class MessageDefinitions:
    """`files` are .msg files, for types that the bag does not define."""

    def __init__(self, bag: str, files: list[Path]) -> None:
        self._bag = bag
        self._files = files

    def decoder(self, channel: Channel) -> Callable[[bytes], Any]:
        if channel.encoding not in ("cdr", "ros1"):
            message = f"the messages of {channel.topic} are encoded as '{channel.encoding}', and not as ROS does it"
            raise InputError.at(self._bag, message, "only 'cdr' and 'ros1' can be mapped")
        if not channel.type:
            raise InputError.at(self._bag, f"the bag does not say which type {channel.topic} has")
        parts = re.split("/|::", channel.type)
        type = "/".join([parts[0], "msg", parts[1]] if len(parts) == 2 else parts)  # ROS 1 has no folder in the name
        store = self._store(channel, type)
        if channel.encoding == "ros1":
            return lambda data: store.deserialize_ros1(data, type)
        return lambda data: store.deserialize_cdr(zstd().decompress(data) if data.startswith(_ZSTD) else data, type)

    def _store(self, channel: Channel, type: str) -> Any:
        if len(channel.definition) > DEFINITION_LIMIT:
            message = f"the definition of {type} is longer than the limit of {DEFINITION_LIMIT / 1e6:g} MB"
            raise InputError.at(self._bag, message)
        if channel.language and (channel.definition or channel.encoding == "ros1"):
            store = _embedded_store(type, channel.definition.decode(errors="replace"), channel.language)
            if defines(store, type):
                return store
        if channel.encoding == "cdr" and defines(self._standard_store, type):
            return self._standard_store
        hint = 'list the files as definitions = ["PACKAGE/msg/*.msg"] in [recording]'
        raise InputError.at(self._bag, f"the bag does not define {type}, of {channel.topic}, in full", hint)

    @cached_property
    def _standard_store(self) -> Any:
        """That of Humble: later releases write their definitions."""
        return types_with(self._files)


@lru_cache(maxsize=256)
def _embedded_store(type: str, text: str, language: str) -> Any:
    """Parsing a definition takes longer than reading a short bag, and a campaign's bags all have the same."""
    from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

    store = get_typestore(Stores.EMPTY)
    if language == "msg":
        store.register(get_types_from_msg(text, type))
        return store
    for part in _IDL_PART.split(text):
        if idl := _IDL_DIRECTIVE.sub("", part).strip():
            store.register(get_types_from_idl(idl))
    return store
