"""Reads the indexes of a finished MCAP file, which say what messages a chunk holds without its being read.

They are believed only as far as they agree with each other: the summary's list of a chunk's channels, the message
indexes behind the chunk, and the chunk's first and last time. The reader also counts the messages against the summary.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from situate.recordings.storage import Listed

SCHEMA = 0x03
CHANNEL = 0x04
STATISTICS = 0x0B
RECORD = struct.Struct("<BQ")  # opcode and length
_MESSAGE_INDEX = 0x07
_CHUNK_INDEX = 0x08
_FOOTER = struct.Struct("<BQQQI8s")  # opcode, length, where the summary and its offsets start, checksum, and the magic
_CHUNK_INDEX_HEAD = struct.Struct("<QQQQ")  # the chunk's first and last time, its place and its length
_LARGEST = 1 << 28  # bytes, of a summary or of one chunk's indexes


class McapIndex:
    """Empty if the file has no sound summary. It leaves the file's position anywhere."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.schemas: list[bytes] = []  # the bodies of their records
        self.channels: dict[int, bytes] = {}  # likewise, by id
        self._file = file
        self._chunks: dict[int, bytes] = {}  # likewise, by the chunk's place
        try:
            self._read_summary(size)
        except (struct.error, ValueError):
            self.schemas, self.channels, self._chunks = [], {}, {}

    def messages_of(self, place: int) -> list[Listed] | None:
        """Of the chunk there, in their order. None if only the chunk itself can tell."""
        if place not in self._chunks:
            return None
        try:
            return self._listed(self._chunks[place])
        except (struct.error, ValueError):
            return None

    def _read_summary(self, size: int) -> None:
        self._file.seek(max(0, size - _FOOTER.size))
        _, _, start, _, checksum, _ = _FOOTER.unpack(self._file.read())
        if not max(0, size - _LARGEST) < start <= size - _FOOTER.size:
            raise ValueError("there is no summary")
        self._file.seek(start)
        summary = self._file.read(size - start)
        if checksum not in (0, zlib.crc32(summary[:-12])):  # of all that comes before the checksum
            raise ValueError("the summary is damaged")
        has_statistics = False
        for opcode, body in _records(summary[: -_FOOTER.size]):
            if opcode == SCHEMA:
                self.schemas.append(body)
            elif opcode == CHANNEL:
                self.channels[struct.unpack_from("<H", body)[0]] = body
            elif opcode == _CHUNK_INDEX:
                self._chunks[_CHUNK_INDEX_HEAD.unpack_from(body)[2]] = body
            has_statistics |= opcode == STATISTICS
        self._check_declarations()
        if not has_statistics:
            raise ValueError("nothing says how many messages there are")

    def _check_declarations(self) -> None:
        """A chunk that is passed over may declare what a later one uses, so the summary has to repeat it all."""
        schemas = {0, *(struct.unpack_from("<H", body)[0] for body in self.schemas)}
        if any(struct.unpack_from("<HH", body)[1] not in schemas for body in self.channels.values()):
            raise ValueError("the summary lacks a schema")
        for body in self._chunks.values():
            channels = _channels_and_length(body)[0]
            is_empty = _CHUNK_INDEX_HEAD.unpack_from(body)[:2] == (0, 0)
            if not (channels or is_empty) or not channels <= self.channels.keys():
                raise ValueError("the summary lacks a channel")

    def _listed(self, chunk_index: bytes) -> list[Listed] | None:
        first, last, place, length = _CHUNK_INDEX_HEAD.unpack_from(chunk_index)
        channels, indexes_length = _channels_and_length(chunk_index)
        self._file.seek(min(place + length, 1 << 62))
        listed, indexed = [], set()
        for opcode, body in _records(self._file.read(min(indexes_length, _LARGEST))):
            if opcode != _MESSAGE_INDEX:
                return None
            channel, size = struct.unpack_from("<HI", body)
            indexed.add(channel)
            for logged, offset in struct.iter_unpack("<QQ", body[6 : 6 + size]):
                listed.append(Listed(offset, channel, logged))
        times = [message.logged for message in listed]
        return sorted(listed) if indexed == channels and (min(times), max(times)) == (first, last) else None


def _channels_and_length(chunk_index: bytes) -> tuple[set[int], int]:
    """The channels that have a message index behind the chunk, and the length of those indexes."""
    (size,) = struct.unpack_from("<I", chunk_index, _CHUNK_INDEX_HEAD.size)
    start = _CHUNK_INDEX_HEAD.size + 4
    (length,) = struct.unpack_from("<Q", chunk_index, start + size)
    return {channel for channel, _ in struct.iter_unpack("<HQ", chunk_index[start : start + size])}, length


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(data):
        opcode, length = RECORD.unpack_from(data, offset)
        start, offset = offset + RECORD.size, offset + RECORD.size + length
        if offset > len(data):
            raise ValueError("the length of a record is wrong")
        yield opcode, data[start:offset]
