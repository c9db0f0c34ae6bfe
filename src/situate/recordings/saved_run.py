"""Reads a bag that situate has saved of a run, and finds out whether all of it is still there.

Standard topics cannot hold all that a verdict rests on, such as links, faults and why a run broke off. So the bag also
carries the run's trace, an instant a message, and that is what is judged. Its last message lists what each topic
should hold. Both are messages, and not attachments, since tools that convert or compress a bag keep only those.

The invariant: the verdicts are the run's own only if every topic is as listed. Else the trace is judged up to its
first gap, as a run that broke off: a violation stands, and nothing passes.
"""

import io
import zlib
from contextlib import suppress
from itertools import count, islice, takewhile
from pathlib import Path
from typing import IO, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError, warning
from situate.model.specification import Specification
from situate.model.trace import TRACE_VERSION, End, Header, Record
from situate.recordings.jsonl import JsonLines
from situate.recordings.pieces import Pieces, digest_of_bag, errors_at, pieces_of, read_piece
from situate.recordings.settings import RecordingSettings
from situate.recordings.storage import BrokenOff, Channel
from situate.ros.types import standard_types

TRACE_TOPIC = "/situate/trace"
"""Each message has its number from 0 on the first line, and then lines of the trace."""
CONTENTS_TOPIC = "/situate/contents"
TEXT = "std_msgs/msg/String"
MARK = "# situate saved this bag of a simulated run\n"
"""Opens each type's definition, so that any one topic of the bag shows where it comes from."""

TRACE_LIMIT = 2_000_000_000
"""Bytes. The trace is held in memory."""
_LOOKED_AT = 1000
"""Records at the start of a bag, within which a saved run shows itself."""
_JUDGE_THE_WHOLE = "judge the bag as situate saved it, or the run's own trace"


class TopicSum(Struct, array_like=True):
    """It does not depend on the order of the messages, which tools may change within an instant."""

    messages: int = 0
    checksum: int = 0

    def add(self, data: bytes) -> None:
        self.messages += 1
        self.checksum += zlib.crc32(data)


class Contents(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    topics: dict[str, TopicSum]


def is_of_saved_run(channel: Channel) -> bool:
    return channel.topic in (TRACE_TOPIC, CONTENTS_TOPIC) or channel.definition.startswith(MARK.encode())


def is_saved_run(path: Path) -> bool:
    """Whether the bag is one that situate has saved, or what a tool has left of one."""
    stored = (one for file in pieces_of(path).files for one in read_piece(file, lambda topic: False))
    with suppress(BrokenOff):
        return any(is_of_saved_run(channel) for channel, _, _ in islice(stored, _LOOKED_AT))
    return False


class SavedRun(JsonLines):
    def __init__(self, path: Path, specification: Specification, settings: RecordingSettings) -> None:
        super().__init__(path, specification, settings)
        self._pieces = pieces_of(path)

    def digest(self) -> str:
        return digest_of_bag(self._path, self._pieces)

    def _open(self) -> IO[bytes]:
        found = _Found(self._path, self._pieces)
        parts = [found.parts[number] for number in takewhile(found.parts.__contains__, count())]
        if not parts:
            message = f"the bag is of a simulated run, but has lost the start of {TRACE_TOPIC}, or all of it"
            raise InputError.at(self._path, message, _JUDGE_THE_WHOLE)
        strangers = found.strangers()
        if strangers:
            message = f"{', '.join(strangers)} came into the bag after the run, and only the run is judged"
            self.warnings.append(warning(self._path, message))
        trace, loss = b"".join(parts), found.loss()
        return io.BytesIO(_broken_off(trace, f"the bag is not the whole run: {loss}") if loss else trace)


class _Found:
    """What the bag's files hold now."""

    def __init__(self, path: Path, pieces: Pieces) -> None:
        self.parts: dict[int, bytes] = {}  # of the trace, by their numbers
        self._path = path
        self._topics: dict[str, TopicSum] = {}
        self._listed: Contents | None = None
        self._size = 0  # of the parts
        self._is_cut = pieces.is_unfinished
        try:
            for file in pieces.files:
                for channel, logged, data in read_piece(file, lambda topic: True):
                    if logged is not None:
                        self._take(channel.topic, data)
        except BrokenOff:
            self._is_cut = True
        self._check_trace()

    def loss(self) -> str:
        """Words for what is missing or changed, or the empty text."""
        if self._is_cut:
            return "its file breaks off"
        if self._listed is None:
            return f"it was cut or filtered, and lacks its last message, on {CONTENTS_TOPIC}"
        for topic, listed in self._listed.topics.items():
            found = self._topics.get(topic, TopicSum())
            if found.messages != listed.messages:
                return f"it has {found.messages} messages on {topic}, and the run had {listed.messages}"
            if found.checksum != listed.checksum:
                return f"a message on {topic} has been changed"
        return ""

    def strangers(self) -> list[str]:
        return sorted(self._topics.keys() - self._listed.topics.keys()) if self._listed else []

    def _take(self, topic: str, data: bytes) -> None:
        if topic == CONTENTS_TOPIC:
            if self._listed:
                raise InputError.at(self._path, "the bag holds more than one simulated run", _JUDGE_THE_WHOLE)
            with errors_at(self._path):
                self._listed = msgspec.json.decode(_text_of(data), type=Contents)
            return
        self._topics.setdefault(topic, TopicSum()).add(data)
        if topic == TRACE_TOPIC:
            with errors_at(self._path):
                first_line, _, lines = _text_of(data).partition(b"\n")
                number = int(first_line)
            self._size += len(lines)
            if self._size > TRACE_LIMIT:
                raise InputError.at(self._path, f"its trace is larger than the limit of {TRACE_LIMIT / 1e9:g} GB")
            if self.parts.setdefault(number, lines) != lines:
                raise InputError.at(self._path, "the bag holds more than one simulated run", _JUDGE_THE_WHOLE)

    def _check_trace(self) -> None:
        """Of a trace that was edited, not even a violation can be believed."""
        listed = self._listed.topics.get(TRACE_TOPIC) if self._listed else None
        found = self._topics.get(TRACE_TOPIC)
        if listed and found and found.messages == listed.messages and found.checksum != listed.checksum:
            raise InputError.at(self._path, f"a message on {TRACE_TOPIC} has been changed", _JUDGE_THE_WHOLE)


def _text_of(data: bytes) -> bytes:
    text: str = standard_types().deserialize_cdr(data, TEXT).data
    return text.encode()


def _broken_off(trace: bytes, error: str) -> bytes:
    """With the error in its header, and without its end."""
    lines = trace.splitlines(keepends=True)
    header = _record_of(lines[0]) if lines else None
    if isinstance(header, Header):
        del lines[0]
    else:
        header = Header(version=TRACE_VERSION)
    if lines and isinstance(_record_of(lines[-1]), End):
        del lines[-1]
    header = replace(header, error=f"{header.error}; and {error}" if header.error else error)
    return msgspec.json.encode(header) + b"\n" + b"".join(lines)


def _record_of(line: bytes) -> Record | None:
    """None for a line about which the reader of traces will have its own word to say."""
    with suppress(msgspec.DecodeError):
        record: Record = msgspec.json.decode(line, type=Record)
        return record
    return None
