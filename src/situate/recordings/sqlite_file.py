"""Reads the messages of a ROS 2 bag's SQLite file, also after its recorder crashed."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from situate.recordings.storage import LANGUAGES, BrokenOff, Channel, Stored, Wanted

_MAGIC = b"SQLite format 3\0"


def read_sqlite(path: Path, wanted: Wanted) -> Iterator[Stored]:
    with path.open("rb") as file:
        head = file.read(100)
    if not _MAGIC.startswith(head[: len(_MAGIC)]):
        raise ValueError("it does not begin as an SQLite file does")
    if len(head) < 100:
        raise BrokenOff
    # SQLite's header has the size of a page at byte 16, and the number of pages at byte 28.
    page = int.from_bytes(head[16:18], "big")
    page = 65_536 if page == 1 else page  # the one size that two bytes cannot hold
    size = path.stat().st_size
    journal = path.with_name(f"{path.name}-wal")
    has_journal = journal.is_file() and journal.stat().st_size > 0
    if not has_journal and size >= page * int.from_bytes(head[28:32], "big"):
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
            yield from _messages(database, wanted)
        return
    # SQLite would change the user's file as it takes in the journal, and would pad half a page with zeros.
    with TemporaryDirectory() as folder:
        copy = shutil.copyfile(path, Path(folder, "copy"))
        os.truncate(copy, size - size % page)
        if has_journal:
            shutil.copyfile(journal, f"{copy}-wal")
        with closing(sqlite3.connect(copy)) as database, suppress(sqlite3.DatabaseError):
            database.execute("PRAGMA writable_schema = ON")  # lets it open a file that lacks pages
            yield from _messages(database, wanted)
    raise BrokenOff


def _messages(database: sqlite3.Connection, wanted: Wanted) -> Iterator[Stored]:
    definitions = {}
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
        query = "SELECT topic_type, encoding, CAST(encoded_message_definition AS BLOB) FROM message_definitions"
        for type, encoding, text in database.execute(query):
            definitions[type] = LANGUAGES.get(encoding, ""), text
    channels = {}
    for id, topic, type, encoding in database.execute("SELECT id, name, type, serialization_format FROM topics"):
        if not isinstance(topic, str) or not isinstance(type, str):
            raise ValueError("a topic has no name or no type")
        channels[id] = Channel(topic, type, encoding, *definitions.get(type, ("", b"")))
        yield channels[id], None, b""
    ids = ", ".join(str(int(id)) for id, channel in channels.items() if wanted(channel.topic))
    query = f"SELECT topic_id, timestamp, CASE WHEN topic_id IN ({ids}) THEN data END FROM messages ORDER BY id"
    for id, logged, data in database.execute(query):
        if id not in channels or not isinstance(logged, int):
            raise ValueError("a message has no topic or no time")
        yield channels[id], logged, data or b""
