"""Reads the messages of a ROS 1 bag (format 2.0), also one that its recorder never closed."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from situate.recordings.storage import RECORD_LIMIT, BrokenOff, Channel, Stored, Wanted, decompressed

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE = b"\x02"
_BAG_HEADER = b"\x03"
_CHUNK = b"\x05"
_CHUNK_INFO = b"\x06"
_CONNECTION = b"\x07"

_Fields = dict[bytes, bytes]


def read_ros1(path: Path, wanted: Wanted) -> Iterator[Stored]:
    channels: dict[bytes, Channel] = {}
    for fields, data in _unchunked(path):
        if fields[b"op"] == _CONNECTION:
            about = _fields(data)
            topic, type = fields[b"topic"].decode(), about[b"type"].decode()
            channels[fields[b"conn"]] = channel = Channel(topic, type, "ros1", "msg", about[b"message_definition"])
            yield channel, None, b""
        elif fields[b"op"] == _MESSAGE:
            if fields[b"conn"] not in channels:
                raise ValueError("a message comes before its connection")
            seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
            channel = channels[fields[b"conn"]]
            yield channel, seconds * 10**9 + nanoseconds, data if wanted(channel.topic) else b""


def _unchunked(path: Path) -> Iterator[tuple[_Fields, bytes]]:
    """The records, with each chunk replaced by those in it. The last thing written is a summary of each chunk."""
    is_closed = False
    unsummarised = 0
    with path.open("rb") as file:
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise ValueError("it does not begin as a ROS 1 bag of format 2.0 does")
        for fields, data, is_cut in _records(file):
            if fields[b"op"] == _CHUNK:
                yield from _chunk(fields, data, is_cut)
            elif is_cut:
                break
            elif fields[b"op"] == _BAG_HEADER:
                if fields.get(b"encryptor"):
                    raise ValueError("it is encrypted")
                is_closed = any(fields[b"index_pos"])  # its bytes are all 0 until the recorder closes the bag
                (unsummarised,) = struct.unpack("<I", fields[b"chunk_count"])
            elif fields[b"op"] == _CHUNK_INFO:
                unsummarised -= 1
            else:
                yield fields, data
    if not is_closed or unsummarised > 0:
        raise BrokenOff


def _chunk(fields: _Fields, data: bytes, is_cut: bool) -> Iterator[tuple[_Fields, bytes]]:
    (size,) = struct.unpack("<I", fields[b"size"])
    content = decompressed(data, fields[b"compression"].decode(), size or RECORD_LIMIT // 16)
    read = 0
    stream = io.BytesIO(content)
    for inner, inner_data, is_inner_cut in _records(stream):
        if not is_inner_cut:
            read = stream.tell()
            yield inner, inner_data
    if not is_cut and read != size:
        raise ValueError("a chunk is damaged: its size is wrong")


def _records(file: BinaryIO) -> Iterator[tuple[_Fields, bytes, bool]]:
    """The header and the data of each record, and whether that data breaks off."""
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(start)
    while len(prefix := file.read(4)) == 4:
        length = int.from_bytes(prefix, "little")
        if not length or length + 4 > end - file.tell():
            return
        fields = _fields(file.read(length))
        length = int.from_bytes(file.read(4), "little")
        left = end - file.tell()
        if fields[b"op"] == _CHUNK and not length and left and not _record_follows(file):
            length = left + 1  # the chunk that was being written: its size is filled in when it is full
        yield fields, file.read(min(length, left)), length > left


def _record_follows(file: BinaryIO) -> bool:
    """Rather than compressed data, whose first bytes would make a header of many megabytes."""
    prefix = file.read(4)
    length = int.from_bytes(prefix, "little")
    file.seek(-len(prefix), io.SEEK_CUR)
    return length < 2**20


def _fields(header: bytes) -> _Fields:
    fields, offset = {}, 0
    while offset < len(header):
        (length,) = struct.unpack_from("<I", header, offset)
        name, _, value = header[offset + 4 : offset + 4 + length].partition(b"=")
        fields[name] = value
        offset += 4 + length
    return fields
