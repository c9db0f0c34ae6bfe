"""Reads the messages of an MCAP file, in every form that its specification allows.

The summary, the indexes and the chunks are optional, messages may lie inside and outside chunks and in any order, and
records or fields that a reader does not know are to be passed over.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from situate.recordings.storage import LANGUAGES, BrokenOff, Channel, Stored, Wanted, decompressed

_MAGIC = b"\x89MCAP0\r\n"
_FOOTER = 0x02
_SCHEMA = 0x03
_CHANNEL = 0x04
_MESSAGE = 0x05
_CHUNK = 0x06
_STATISTICS = 0x0B
_RECORD = struct.Struct("<BQ")  # opcode and length
_MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence, log time and publish time
_CHUNK_HEAD = struct.Struct("<QQQI")  # first and last time, uncompressed size and its checksum


def read_mcap(path: Path, wanted: Wanted) -> Iterator[Stored]:
    with path.open("rb") as file:
        size = file.seek(0, io.SEEK_END)
        file.seek(max(0, size - len(_MAGIC)))
        is_whole = size > len(_MAGIC) and file.read() == _MAGIC  # a finished file also ends with it
        file.seek(0)
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise ValueError("it does not begin as an MCAP file does")
        content = _Content(wanted)
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            left = size - file.tell()
            if opcode == _FOOTER and is_whole and length + len(_MAGIC) == left:
                return
            if opcode == 0 or length > left:  # a file system fills the end of a file with zeros when the power fails
                if opcode == _CHUNK and not is_whole:
                    yield from content.chunk(file.read(), is_cut=True)
                break
            if opcode == _CHUNK:
                body = file.read(length)
                yield from content.chunk(body, is_cut=not is_whole and _only_zeros_follow(file))
            elif opcode == _MESSAGE and not is_whole and _only_zeros_follow(file, length):
                break
            elif opcode in (_SCHEMA, _CHANNEL, _MESSAGE, _STATISTICS):
                yield from content.record(opcode, file.read(length))
            else:
                file.seek(length, io.SEEK_CUR)
    if is_whole:
        raise ValueError("the length of a record is wrong")
    raise BrokenOff


def _only_zeros_follow(file: io.BufferedReader, after: int = 0) -> bool:
    """Whether the zeros of a lost end begin by then, and so may have replaced part of the record."""
    here = file.tell()
    file.seek(after, io.SEEK_CUR)
    following = file.read(1)
    file.seek(here)
    return following == b"\0"


class _Content:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._schemas: dict[int, tuple[str, str, bytes]] = {}
        self._channels: dict[int, tuple[Channel, bool]] = {}
        self._count = 0

    def chunk(self, body: bytes, is_cut: bool) -> Iterator[Stored]:
        """Of a chunk that is cut, the whole records."""
        try:
            _, _, size, checksum = _CHUNK_HEAD.unpack_from(body)
            compression, offset = _sized(body, _CHUNK_HEAD.size)
            (length,) = struct.unpack_from("<Q", body, offset)
        except struct.error:
            if is_cut:
                return
            raise
        data = body[offset + 8 : offset + 8 + length]
        records = decompressed(data.rstrip(b"\0") if is_cut else data, compression.decode(), size)
        if not is_cut and (len(records) != size or checksum not in (0, zlib.crc32(records))):
            raise ValueError("a chunk is damaged: its size or its checksum is wrong")
        offset = 0
        while offset + _RECORD.size <= len(records):
            opcode, length = _RECORD.unpack_from(records, offset)
            start = offset + _RECORD.size
            offset = start + length
            if offset <= len(records):
                yield from self.record(opcode, records[start:offset])
        if offset != len(records) and not is_cut:
            raise ValueError("the length of a record is wrong")

    def record(self, opcode: int, body: bytes) -> Iterator[Stored]:
        if opcode == _MESSAGE:
            id, _, logged, _ = _MESSAGE_HEAD.unpack_from(body)
            if id not in self._channels:
                raise ValueError("a message comes before its channel")
            channel, is_wanted = self._channels[id]
            self._count += 1
            yield channel, logged, body[_MESSAGE_HEAD.size :] if is_wanted else b""
        elif opcode == _SCHEMA:
            name, offset = _sized(body, 2)
            encoding, offset = _sized(body, offset)
            (id,) = struct.unpack_from("<H", body)
            if id:
                self._schemas[id] = name.decode(), LANGUAGES.get(encoding.decode(), ""), _sized(body, offset)[0]
        elif opcode == _CHANNEL:
            id, schema = struct.unpack_from("<HH", body)
            topic, offset = _sized(body, 4)
            type, language, definition = self._schemas.get(schema, ("", "", b""))
            channel = Channel(topic.decode(), type, _sized(body, offset)[0].decode(), language, definition)
            self._channels[id] = channel, self._wanted(channel.topic)
            yield channel, None, b""
        elif opcode == _STATISTICS:
            (listed,) = struct.unpack_from("<Q", body)
            if listed > self._count:
                raise ValueError(f"{listed - self._count} of the messages that it lists are not in it")


def _sized(body: bytes, offset: int) -> tuple[bytes, int]:
    """A field that begins with its length, and the offset behind it."""
    (length,) = struct.unpack_from("<I", body, offset)
    (field,) = struct.unpack_from(f"{length}s", body, offset + 4)
    return field, offset + 4 + length
