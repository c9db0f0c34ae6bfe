"""Reads the messages of a ROS 1 bag (format 2.0), also one that its recorder never closed."""

import io
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from situate.recordings.storage import (
    RECORD_LIMIT,
    BrokenOff,
    Channel,
    Listed,
    Stored,
    Wanted,
    decompressed,
    is_worth_picking,
)

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE = b"\x02"
_BAG_HEADER = b"\x03"
_INDEX_DATA = b"\x04"
_CHUNK = b"\x05"
_CHUNK_INFO = b"\x06"
_CONNECTION = b"\x07"

_Fields = dict[bytes, bytes]


class _Record(NamedTuple):
    """Its data has not been read."""

    place: int
    fields: _Fields
    start: int  # of the data
    length: int  # as far as the data is there
    is_cut: bool

    def data(self, file: BinaryIO) -> bytes:
        file.seek(self.start)
        return file.read(self.length)


def read_ros1(path: Path, wanted: Wanted) -> Iterator[Stored]:
    channels: dict[bytes, Channel] = {}
    for fields, data in _unchunked(path, wanted):
        if fields[b"op"] == _CONNECTION:
            about = _fields(data)
            topic, type = fields[b"topic"].decode(), about[b"type"].decode()
            channels[fields[b"conn"]] = channel = Channel(topic, type, "ros1", "msg", about[b"message_definition"])
            yield channel, None, b""
        elif fields[b"op"] == _MESSAGE:
            if fields[b"conn"] not in channels:
                raise ValueError("a message comes before its connection")
            channel = channels[fields[b"conn"]]
            yield channel, _nanoseconds(fields[b"time"]), data if wanted(channel.topic) else b""


def _unchunked(path: Path, wanted: Wanted) -> Iterator[tuple[_Fields, bytes]]:
    """The records, with each chunk replaced by those in it. The last thing written is a summary of each chunk."""
    is_closed = False
    unsummarised = 0
    with path.open("rb") as file:
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise ValueError("it does not begin as a ROS 1 bag of format 2.0 does")
        index = _Index(file, wanted)
        for record in _records(file, file.tell()):
            fields = record.fields
            if fields[b"op"] == _CHUNK:
                yield from index.records_of(record)
            elif record.is_cut:
                break
            elif fields[b"op"] == _BAG_HEADER:
                if fields.get(b"encryptor"):
                    raise ValueError("it is encrypted")
                is_closed = any(fields[b"index_pos"])  # its bytes are all 0 until the recorder closes the bag
                (unsummarised,) = struct.unpack("<I", fields[b"chunk_count"])
                if is_closed:
                    index.read(int.from_bytes(fields[b"index_pos"], "little"), unsummarised)
            elif fields[b"op"] == _CHUNK_INFO:
                unsummarised -= 1
            elif fields[b"op"] != _INDEX_DATA:
                yield fields, record.data(file)
    if not is_closed or unsummarised > 0:
        raise BrokenOff


class _Index:
    """Says what messages a chunk of a closed bag holds, where its summary and the indexes behind it agree."""

    def __init__(self, file: BinaryIO, wanted: Wanted) -> None:
        self._file, self._wanted = file, wanted
        self._connections: dict[int, tuple[_Fields, bytes]] = {}
        self._undeclared: set[int] = set()  # those that it has not given yet
        self._summaries: dict[int, tuple[_Fields, bytes]] = {}  # by the place of their chunks

    def read(self, place: int, chunks: int) -> None:
        """It stays empty unless all of it is there."""
        connections, summaries = {}, {}
        with suppress(struct.error, KeyError):  # the reader will come to the damage
            for record in _records(self._file, place):
                fields = record.fields
                if fields[b"op"] == _CONNECTION and not record.is_cut:
                    connections[int.from_bytes(fields[b"conn"], "little")] = fields, record.data(self._file)
                elif fields[b"op"] == _CHUNK_INFO and not record.is_cut:
                    summaries[int.from_bytes(fields[b"chunk_pos"], "little")] = fields, record.data(self._file)
        if len(summaries) == chunks:
            self._connections, self._summaries, self._undeclared = connections, summaries, set(connections)

    def records_of(self, chunk: _Record) -> Iterator[tuple[_Fields, bytes]]:
        """Its connections and messages. An unwanted message may lack its data."""
        listed = self._listed(chunk)
        connections = {message.channel for message in listed}
        wanted = {one for one in connections if self._wanted(self._connections[one][0][b"topic"].decode())}
        can_pick = chunk.fields[b"compression"] == b"none" and is_worth_picking(listed, chunk.length)
        if not listed or (wanted and not can_pick):
            yield from self._declarations(self._connections)
            yield from _chunk(chunk.fields, chunk.data(self._file), chunk.is_cut)
            return
        for message in listed:
            yield from self._declarations([message.channel])
            time = struct.pack("<II", *divmod(message.logged, 10**9))
            fields = {b"op": _MESSAGE, b"conn": struct.pack("<I", message.channel), b"time": time}
            yield fields, self._data(chunk, message, fields) if message.channel in wanted else b""

    def _declarations(self, connections: Iterable[int]) -> Iterator[tuple[_Fields, bytes]]:
        """A chunk that was not read may have been the one to declare them."""
        for connection in connections:
            if connection in self._undeclared:
                self._undeclared.remove(connection)
                yield self._connections[connection]

    def _data(self, chunk: _Record, message: Listed, fields: _Fields) -> bytes:
        found = next(_records(self._file, chunk.start + message.offset, chunk.start + chunk.length), None)
        if found is None or found.is_cut or not fields.items() <= found.fields.items():
            raise ValueError("a chunk is damaged: a message is not where its index says")
        return found.data(self._file)

    def _listed(self, chunk: _Record) -> list[Listed]:
        """Its messages in their order, or none if only the chunk itself can tell."""
        if chunk.place not in self._summaries or chunk.is_cut:
            return []
        summary, counts = self._summaries[chunk.place]
        listed = []
        with suppress(struct.error, KeyError):
            for record in _records(self._file, chunk.start + chunk.length):
                if record.fields[b"op"] != _INDEX_DATA:
                    break
                connection = int.from_bytes(record.fields[b"conn"], "little")
                for seconds, nanoseconds, offset in struct.iter_unpack("<III", record.data(self._file)):
                    listed.append(Listed(offset, connection, seconds * 10**9 + nanoseconds))
            found, times = Counter(message.channel for message in listed), [message.logged for message in listed]
            if found and found == dict(struct.iter_unpack("<II", counts)) and found.keys() <= self._connections.keys():
                span = _nanoseconds(summary[b"start_time"]), _nanoseconds(summary[b"end_time"])
                return sorted(listed) if (min(times), max(times)) == span else []
        return []


def _chunk(fields: _Fields, data: bytes, is_cut: bool) -> Iterator[tuple[_Fields, bytes]]:
    (size,) = struct.unpack("<I", fields[b"size"])
    content = decompressed(data, fields[b"compression"].decode(), size or RECORD_LIMIT // 16)
    read = 0
    stream = io.BytesIO(content)
    for inner in _records(stream, 0):
        if not inner.is_cut:
            read = inner.start + inner.length
            yield inner.fields, inner.data(stream)
    if not is_cut and read != size:
        raise ValueError("a chunk is damaged: its size is wrong")


def _records(file: BinaryIO, place: int, end: int | None = None) -> Iterator[_Record]:
    """From that place to the end, by default the file's. The caller may move the file's position meanwhile."""
    if end is None:
        end = file.seek(0, io.SEEK_END)
    while place + 4 <= end:
        file.seek(place)
        length = int.from_bytes(file.read(4), "little")
        start = place + length + 8
        if not length or start > end:
            return
        fields = _fields(file.read(length))
        length = int.from_bytes(file.read(4), "little")
        left = end - start
        if fields[b"op"] == _CHUNK and not length and left and not _record_follows(file):
            length = left + 1  # the chunk that was being written: its size is filled in when it is full
        yield _Record(place, fields, start, min(length, left), length > left)
        place = start + length


def _record_follows(file: BinaryIO) -> bool:
    """Rather than compressed data, whose first bytes would make a header of many megabytes."""
    return int.from_bytes(file.read(4), "little") < 2**20


def _nanoseconds(time: bytes) -> int:
    seconds, nanoseconds = struct.unpack("<II", time)
    return int(seconds * 10**9 + nanoseconds)


def _fields(header: bytes) -> _Fields:
    fields, offset = {}, 0
    while offset < len(header):
        (length,) = struct.unpack_from("<I", header, offset)
        name, _, value = header[offset + 4 : offset + 4 + length].partition(b"=")
        fields[name] = value
        offset += 4 + length
    return fields
