"""Reads the messages of an MCAP file, in every form that its specification allows.

The summary, the indexes and the chunks are optional, messages may lie inside and outside chunks and in any order, and
records or fields that a reader does not know are to be passed over.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from situate.recordings.mcap_index import CHANNEL, RECORD, SCHEMA, STATISTICS, McapIndex
from situate.recordings.storage import (
    LANGUAGES,
    BrokenOff,
    Channel,
    Listed,
    Stored,
    Wanted,
    decompressed,
    is_worth_picking,
)

_MAGIC = b"\x89MCAP0\r\n"
_FOOTER = 0x02
_MESSAGE = 0x05
_CHUNK = 0x06
_MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence, log time and publish time
_CHUNK_HEAD = struct.Struct("<QQQI")  # first and last time, uncompressed size and its checksum
_PLAIN_CHUNK_HEAD = struct.Struct("<QQQIIQ")  # with the length of its compression's name, which is 0, and its records'


def read_mcap(path: Path, wanted: Wanted) -> Iterator[Stored]:
    with path.open("rb") as file:
        size = file.seek(0, io.SEEK_END)
        file.seek(max(0, size - len(_MAGIC)))
        is_whole = size > len(_MAGIC) and file.read() == _MAGIC  # a finished file also ends with it
        index = McapIndex(file, size if is_whole else 0)
        file.seek(0)
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise ValueError("it does not begin as an MCAP file does")
        content = _Content(wanted, index)
        while len(head := file.read(RECORD.size)) == RECORD.size:
            opcode, length = RECORD.unpack(head)
            left = size - file.tell()
            if opcode == _FOOTER and is_whole and length + len(_MAGIC) == left:
                return
            if opcode == 0 or length > left:  # a file system fills the end of a file with zeros when the power fails
                if opcode == _CHUNK and not is_whole:
                    yield from content.chunk(file.read(), is_cut=True)
                break
            if opcode == _CHUNK:
                start = file.tell()
                spared = content.by_index(file, start, length)
                if spared is None:
                    file.seek(start)
                    body = file.read(length)
                    yield from content.chunk(body, is_cut=not is_whole and _only_zeros_follow(file))
                else:
                    yield from spared
                file.seek(start + length)
            elif opcode == _MESSAGE and not is_whole and _only_zeros_follow(file, length):
                break
            elif opcode == _MESSAGE:
                yield from content.lone_message(file, length)
            elif opcode in (SCHEMA, CHANNEL, STATISTICS):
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
    def __init__(self, wanted: Wanted, index: McapIndex) -> None:
        self._wanted, self._index = wanted, index
        self._schemas: dict[int, tuple[str, str, bytes]] = {}
        self._channels: dict[int, tuple[Channel, bool]] = {}
        self._count = 0
        for body in index.schemas:
            self._note_schema(body)
        self._summarised = {id: self._channel(body) for id, body in index.channels.items()}

    def by_index(self, file: BinaryIO, start: int, length: int) -> Iterator[Stored] | None:
        """The messages of the chunk whose body is there, if its unwanted ones can be left unread."""
        listed = self._index.messages_of(start - RECORD.size)
        if listed is None:
            return None
        if not any(self._summarised[message.channel][1] for message in listed):
            return self._picked(file, listed, 0, 0)
        # Of a chunk that is compressed or has a checksum, no part can be had without all the rest.
        file.seek(start)
        head = file.read(_PLAIN_CHUNK_HEAD.size)
        _, _, size, checksum, compression_length, _ = _PLAIN_CHUNK_HEAD.unpack(head)
        if checksum or compression_length or size > length - len(head) or not is_worth_picking(listed, size):
            return None
        return self._picked(file, listed, start + len(head), size)

    def _picked(self, file: BinaryIO, listed: list[Listed], start: int, size: int) -> Iterator[Stored]:
        """The chunk's records lie in the file from `start`. Only those of wanted messages are read."""
        for offset, id, logged in listed:
            body = _MESSAGE_HEAD.pack(id, 0, logged, 0)
            if self._summarised[id][1]:
                file.seek(start + min(offset, size))
                opcode, length = RECORD.unpack(file.read(RECORD.size))
                is_message = opcode == _MESSAGE and _MESSAGE_HEAD.size <= length <= size - offset - RECORD.size
                body = file.read(length) if is_message else b""
                if not is_message or _MESSAGE_HEAD.unpack_from(body)[::2] != (id, logged):
                    raise ValueError("a chunk is damaged: a message is not where its index says")
            yield from self.record(_MESSAGE, body)

    def lone_message(self, file: BinaryIO, length: int) -> Iterator[Stored]:
        """One outside any chunk, whose body comes next in the file."""
        body = file.read(min(length, _MESSAGE_HEAD.size))
        id = _MESSAGE_HEAD.unpack(body)[0]
        if id in self._channels and not self._channels[id][1]:
            file.seek(length - len(body), io.SEEK_CUR)
        else:
            body += file.read(length - len(body))
        return self.record(_MESSAGE, body)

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
        offset, view = 0, memoryview(records)  # so that an unwanted message is not copied
        while offset + RECORD.size <= len(records):
            opcode, length = RECORD.unpack_from(records, offset)
            start = offset + RECORD.size
            offset = start + length
            if offset <= len(records):
                yield from self.record(opcode, view[start:offset])
        if offset != len(records) and not is_cut:
            raise ValueError("the length of a record is wrong")

    def record(self, opcode: int, body: bytes | memoryview) -> Iterator[Stored]:
        if opcode == _MESSAGE:
            id, _, logged, _ = _MESSAGE_HEAD.unpack_from(body)
            if id not in self._channels:
                if id not in self._summarised:
                    raise ValueError("a message comes before its channel")
                self._channels[id] = self._summarised[id]  # it was declared in a chunk that has not been read
                yield self._channels[id][0], None, b""
            channel, is_wanted = self._channels[id]
            self._count += 1
            yield channel, logged, bytes(body[_MESSAGE_HEAD.size :]) if is_wanted else b""
        elif opcode == SCHEMA:
            self._note_schema(bytes(body))
        elif opcode == CHANNEL:
            (id,) = struct.unpack_from("<H", body)
            self._channels[id] = self._channel(bytes(body))
            yield self._channels[id][0], None, b""
        elif opcode == STATISTICS:
            (listed,) = struct.unpack_from("<Q", body)
            if listed > self._count:
                raise ValueError(f"{listed - self._count} of the messages that it lists are not in it")

    def _note_schema(self, body: bytes) -> None:
        name, offset = _sized(body, 2)
        encoding, offset = _sized(body, offset)
        (id,) = struct.unpack_from("<H", body)
        if id:
            self._schemas[id] = name.decode(), LANGUAGES.get(encoding.decode(), ""), _sized(body, offset)[0]

    def _channel(self, body: bytes) -> tuple[Channel, bool]:
        """With whether it is wanted."""
        _, schema = struct.unpack_from("<HH", body)
        topic, offset = _sized(body, 4)
        type, language, definition = self._schemas.get(schema, ("", "", b""))
        channel = Channel(topic.decode(), type, _sized(body, offset)[0].decode(), language, definition)
        return channel, self._wanted(channel.topic)


def _sized(body: bytes, offset: int) -> tuple[bytes, int]:
    """A field that begins with its length, and the offset behind it."""
    (length,) = struct.unpack_from("<I", body, offset)
    (field,) = struct.unpack_from(f"{length}s", body, offset + 4)
    return field, offset + 4 + length
