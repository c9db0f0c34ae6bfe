"""Reads JSON Lines traces in batches: plain or gzipped, from a file or a pipe.

A batch of lines is first decoded in one call, which is all that a clean trace needs. If that fails, the batch is read
again line by line, leniently, so that an error can name its line. Records do not carry their places: the batch's text
is kept, and `place` looks a record up in it when someone asks.
"""

import gzip
import hashlib
import io
import json
import math
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, product
from pathlib import Path
from typing import IO, Any, cast, get_args

import msgspec

from situate.base.diagnostic import Diagnostic, InputError, Place, suggest, warning
from situate.base.text import without_mark
from situate.model.expression import BUILT_IN_ATTRIBUTES
from situate.model.shortcut import MessageBlock, Shortcut
from situate.model.specification import Specification
from situate.model.trace import Header, Message, Record
from situate.recordings.message_blocks import MessageBlocks, line_ends
from situate.recordings.motion_angles import reads_motion_angles, with_unstated_angles
from situate.recordings.recording import LINE_LIMIT, STANDARD_INPUT, digest_of, is_stream, name_of
from situate.recordings.settings import Log, RecordingSettings
from situate.recordings.silence import SilenceWarnings, SilenceWatch, SourcePolicy

_BATCH = 1 << 16  # bytes: a batch's records stay in the processor's cache
_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
_KEYS = {kind.__struct_config__.tag: {"kind", *kind.__struct_encode_fields__} for kind in get_args(Record)}
_CUT_SHORT = 'unless its "end" came before that, the trace counts as cut short'


_Text = tuple[int, bytes]
"""The number of a batch's first line, and its lines."""
_Origin = tuple[_Text, int]
"""A record's batch, and its index in that."""


class JsonLines:
    def __init__(
        self,
        path: Path,
        specification: Specification,
        settings: RecordingSettings,
        is_simulated: bool = False,
        shortcut: Shortcut | None = None,
    ) -> None:
        self.warnings: list[Diagnostic] = []
        self._path = path
        self._name = name_of(path)
        self._specification, self._settings = specification, settings
        self._metamodel = metamodel = specification.metamodel
        self._streamed = hashlib.sha256() if is_stream(path) else None
        # The first records of a pipe are kept, and the direction of motion is read off records.
        needs_records = is_stream(path) or reads_motion_angles(specification)
        self._shortcut = shortcut or Shortcut()
        self._blocks = None if needs_records else MessageBlocks(self._shortcut)
        self._ignored: set[str] = set()
        everything = (*specification.signals, *metamodel.references, *metamodel.classes)
        self._watch: SilenceWatch[_Origin] = SilenceWatch(SilenceWarnings(self._name, self.warnings), everything)
        self._is_simulated = is_simulated
        self._default = SourcePolicy()
        self._policies: dict[str, SourcePolicy] = {}  # by id
        self._passed = 0  # records
        self._first = 0  # the index of the first of those that were passed on last
        self._origins: _Text | list[_Origin] = []  # of those records: their batch, or one for each

    def records(self) -> Iterator[Record]:
        records = chain.from_iterable(self._watched())
        return (
            with_unstated_angles(records, self._specification) if reads_motion_angles(self._specification) else records
        )

    def place(self, index: int) -> Place:
        offset = index - self._first
        origins = self._origins
        if offset < 0 or (isinstance(origins, list) and offset >= len(origins)):
            return Place(self._name)
        (line, text), number = origins[offset] if isinstance(origins, list) else (origins, offset)
        lines = _lines(text, line)
        return self._place(*lines[number]) if number < len(lines) else Place(self._name)

    def digest(self) -> str:
        return self._streamed.hexdigest() if self._streamed else digest_of(self._path)

    def _watched(self) -> Iterator[list[Record]]:
        """The batches, with the missing data that silences mean."""
        watch = self._watch
        for count, (batch, text) in enumerate(self._batches()):
            if not count:
                self._choose_policies(batch[0])
            has_only_changes = self._default.log == "changes" and not self._policies
            if has_only_changes or (watch.is_idle and set(map(type, batch)) <= {Message, MessageBlock}):
                yield from self._pass_on(batch, text)  # nothing here can fall silent
                continue
            watch.take_all(batch, product([text], range(len(batch))), self._policy_of)
            yield from self._pass_on(*watch.release())
        yield from self._pass_on(*watch.release(is_last=True))

    def _policy_of(self, record: Record) -> SourcePolicy:
        return self._policies.get(getattr(record, "id", ""), self._default)

    def _pass_on(self, records: list[Record], origins: _Text | list[_Origin]) -> Iterator[list[Record]]:
        if records:
            self._first, self._passed = self._passed, self._passed + len(records)
            self._origins, self._shortcut.at_hand = origins, self._passed
            yield records

    def _choose_policies(self, first: Record) -> None:
        """What a trace says of itself goes before the project's settings, which are for all its recordings."""
        header = first if isinstance(first, Header) else Header(version=1)
        settings = self._settings
        if header.simulator is not None or header.log == "changes" or (self._is_simulated and not header.log):
            self._default = SourcePolicy("changes")
            return
        self._default = _policy(header.log or settings.log, settings.max_age)
        for entry in settings.objects:
            if not entry.topic and not entry.frame and (entry.log or entry.max_age is not None):
                self._policies[entry.id] = _policy(*settings.freshness(entry))

    def _batches(self) -> Iterator[tuple[list[Record], _Text]]:
        """None of them is empty."""
        line = 1
        is_empty = True
        try:
            for text in self._texts():
                block = self._blocks.block_of(text) if self._blocks and self._watch.is_idle else None
                if block:
                    yield from self._with_rest(block, line, text)
                    line += len(block.messages)
                    continue
                try:
                    batch = _DECODER.decode_lines(text)
                except (ValueError, RecursionError):
                    batch = []
                if batch and len(batch) == line_ends(text):  # one record on each line
                    yield batch, (line, text)
                    line += len(batch)
                    is_empty = False
                else:
                    lines = _lines(text, line)
                    yield from self._leniently(lines, (line, text))
                    line += len(text.splitlines())
                    is_empty = is_empty and not lines
        except OverflowError as error:
            raise InputError.at(Place(self._name, line), str(error), "write one record on each line") from error
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError.at(Place(self._name, line), f"the gzip file is damaged: {error}") from error
        except OSError as error:
            raise InputError.at(self._name, f"cannot read the file: {error.strerror}") from error
        if is_empty:
            raise InputError.at(self._name, "the trace is empty")

    def _with_rest(self, block: MessageBlock, line: int, text: bytes) -> Iterator[tuple[list[Record], _Text]]:
        """The block, and then as records those of its messages that the oracle has not taken."""
        yield [cast(Record, block)], (line, text)
        if block.taken < len(block.messages):
            yield _DECODER.decode_lines(text)[block.taken :], (line + block.taken, text.split(b"\n", block.taken)[-1])

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(sys.stdin.buffer) if self._path == STANDARD_INPUT else self._path.open("rb")

    def _texts(self) -> Iterator[bytes]:
        """Whole lines, as soon as they are there; only the last text may lack its line end."""
        with self._open() as source:
            file = source if isinstance(source, io.BufferedReader) else io.BufferedReader(cast(Any, source))
            is_gzipped = file.peek(1).startswith(b"\x1f")  # no JSON begins so, and a pipe has no name to tell by
            stream = gzip.GzipFile(fileobj=file) if is_gzipped else file
            rest = b""  # of a line that has not ended yet
            is_start = True
            try:
                while block := stream.read1(_BATCH):
                    if self._streamed:
                        self._streamed.update(block)
                    if len(rest) + len(block) > LINE_LIMIT and len(rest + block.partition(b"\n")[0]) > LINE_LIMIT:
                        raise OverflowError(f"the line is longer than the limit of {LINE_LIMIT / 1e6:g} MB")
                    cut = block.rfind(b"\n") + 1
                    if cut:
                        text = rest + block[:cut]
                        yield without_mark(text) if is_start else text
                        rest = b""
                        is_start = False
                    rest += block[cut:]
            except EOFError:
                self.warnings.append(warning(self._name, f"the gzip file breaks off: {_CUT_SHORT}"))
            # A file system fills the end of a file with zeros when the power fails.
            yield (without_mark(rest) if is_start else rest).rstrip(b"\0")

    def _leniently(self, lines: list[tuple[int, bytes]], text: _Text) -> Iterator[tuple[list[Record], _Text]]:
        """The records before a damaged line are judged first, so that the earliest error is the one that is told."""
        batch: list[Record] = []
        try:
            for record in self._one_by_one(lines):
                batch.append(record)
        except InputError:
            if batch:
                yield batch, text
            raise
        if batch:
            yield batch, text

    def _one_by_one(self, lines: list[tuple[int, bytes]]) -> Iterator[Record]:
        for number, line in lines:
            try:
                record = _DECODER.decode(line)
            except (ValueError, RecursionError):
                if _is_cut_off(line):
                    self.warnings.append(warning(Place(self._name, number), f"the last line breaks off: {_CUT_SHORT}"))
                    return
                record = self._lenient(line, self._place(number, line))
            yield record

    def _lenient(self, line: bytes, place: Place) -> Record:
        """Takes what the fast decoder refuses and a trace may hold, and explains the rest."""
        try:
            if b"\0" in line[:4] and line.strip(b"\0"):  # UTF-16
                raise UnicodeError
            found = _LENIENT.decode(without_mark(line).decode().rstrip())
            msgspec.json.encode(found)  # refuses half a surrogate pair, which no message could quote
            if not isinstance(found, dict):
                raise InputError.at(place, "the line is no JSON object", "write one record on each line")
            self._drop_unknown_keys(found, place)
            self._drop_nested_values(found, place)
            return _DECODER.decode(msgspec.json.encode(found))
        except UnicodeError as error:
            unquoted = Place(place.file, place.line)
            raise InputError.at(unquoted, "the line is not UTF-8 text", "save it as UTF-8") from error
        except json.JSONDecodeError as error:
            at = Place(place.file, place.line, error.colno, place.text)
            raise InputError.at(at, f"the line is not JSON: {error.msg}", "write one record on each line") from error
        except RecursionError as error:
            raise InputError.at(place, "the values are nested too deeply") from error
        except ValueError as error:
            raise InputError.at(place, str(error).replace("`$.", "`").replace("`", "'")) from error

    def _drop_unknown_keys(self, record: dict[str, Any], place: Place) -> None:
        kind = record.get("kind")
        if not isinstance(kind, str) or kind not in _KEYS:
            message = "the record has no 'kind'" if kind is None else f"unknown kind of record '{kind}'"
            raise InputError.at(place, message, suggest(str(kind), _KEYS))
        if kind == "header":  # which may have any
            return
        for key in [key for key in record if key not in _KEYS[kind]]:
            is_value = isinstance(record[key], dict) or self._is_attribute(key)
            if is_value and kind == "change" and "values" not in record:
                # To ignore it would leave the old values in force.
                raise InputError.at(place, f"a change has no key '{key}'", 'write "values": {"speed": 0.5}')
            del record[key]
            if key not in self._ignored and len(self._ignored) < 100:
                self._ignored.add(key)
                self.warnings.append(warning(place, f"the key '{key}' is ignored", suggest(key, _KEYS[kind])))

    def _drop_nested_values(self, record: dict[str, Any], place: Place) -> None:
        """A logger may add lists and objects of its own, as long as the model does not read them."""
        values = record.get("values")
        if not isinstance(values, dict):
            return
        for name, value in values.items():
            if isinstance(value, list | dict):
                if self._is_attribute(name):
                    raise InputError.at(place, f"'{name}' must be one number, text or truth value")
                values[name] = None

    def _is_attribute(self, name: str) -> bool:
        name = self._metamodel.property_named(name)
        return name in BUILT_IN_ATTRIBUTES or any(name == known.name for known in self._metamodel.attributes)

    def _place(self, number: int, line: bytes) -> Place:
        return Place(self._name, number, 0, line.decode(errors="replace").rstrip())


def _policy(log: Log | None, max_age: float | None) -> SourcePolicy:
    return SourcePolicy(log, max_age, must_repeat=log is None)


def _lines(text: bytes, first: int) -> list[tuple[int, bytes]]:
    return [(number, line) for number, line in enumerate(text.splitlines(keepends=True), first) if line.strip()]


def _finite(text: str) -> float | None:
    """Python writes NaN and Infinity, which JSON lacks. They are missing data."""
    number = float(text)
    return number if math.isfinite(number) else None


_LENIENT = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def _is_cut_off(line: bytes) -> bool:
    """Whether the line has no line end, and is sound JSON as far as it goes."""
    if line.endswith((b"\n", b"\r")) or not line.lstrip().startswith(b"{"):
        return False
    try:
        msgspec.json.decode(re.sub(rb"NaN|-?Infinity", b"null", line.rstrip(b"+-.0123456789eENaInfity")))
    except (ValueError, RecursionError) as error:
        return "truncated" in str(error)
    return False
