"""Every valid form of a bag's files is read, one that breaks off is cut short, and the pieces of one are a run."""

import shutil
import sqlite3
import struct
import zlib
from contextlib import closing

import lz4.frame
import pytest
from rosbags import rosbag1, rosbag2

from situate.base.diagnostic import InputError
from situate.commands.evaluate import evaluate_traces
from situate.commands.report import write_report
from situate.recordings.storage import zstd
from tests.projects import write_project
from tests.recordings.samples import TURTLE, judged, read
from tests.recordings.test_ros import LOG, ROBOT, odom, store, write_bag

WHEELS = '[[recording.objects]]\ntopic = "/wheels"\nid = "r"\ntype = "Robot"\nvalues.speed = "data"\n'
SPEEDS = [(0, "r", "Robot", {"speed": 0}), *((k, "r", {"speed": k / 2}) for k in (1, 2, 3)), (3, "end")]
SLOW = "property P for { r: Robot }: always r.speed <= 1 m/s"
BAR = "=" * 80


def text(content):
    content = content.encode() if isinstance(content, str) else content
    return struct.pack("<I", len(content)) + content


def record(opcode, body):
    return struct.pack("<BQ", opcode, len(body)) + body


def schema(id=1, name="std_msgs/msg/Float64", encoding="ros2msg", data="float64 data", extra=b""):
    return record(3, struct.pack("<H", id) + text(name) + text(encoding) + text(data) + extra)


def channel(id=1, schema=1, topic="/wheels", encoding="cdr", about=b"", extra=b""):
    return record(4, struct.pack("<HH", id, schema) + text(topic) + text(encoding) + text(about) + extra)


def message(k, id=1, data=None, head=b"\0\1\0\0"):
    time = LOG * 10**9 + round(k * 1e9)
    return record(5, struct.pack("<HIQQ", id, 0, time, time) + (data or head + struct.pack("<d", k / 2)))


def chunk(*records, compression="", extra=b"", checksum=None):
    plain = b"".join(records)
    packed = {"": bytes, "lz4": lz4.frame.compress, "zstd": zstd().compress}.get(compression, bytes)(plain)
    head = struct.pack("<QQQI", 0, 0, len(plain), zlib.crc32(plain) if checksum is None else checksum)
    return record(6, head + text(compression) + struct.pack("<Q", len(packed)) + packed + extra)


def mcap(folder, records, profile="ros2", name="run.mcap"):
    magic = b"\x89MCAP0\r\n"
    body = record(1, text(profile) + text("test")) + b"".join(records) + record(15, bytes(4)) + record(2, bytes(20))
    (folder / name).write_bytes(magic + body + magic)
    return folder / name


HEAD, ALL = schema() + channel(), [message(k) for k in range(4)]
NESTED = f"""{BAR}
IDL: own/msg/Part
module own {{ module msg {{ struct Part {{ double spare; }}; }}; }};
{BAR}
IDL: own/msg/Wheels
// generated
#include "own/msg/Part.idl"
module own {{ module msg {{ struct Wheels {{ own::msg::Part part; double data; }}; }}; }};
"""
VALID = {
    "no chunks and no summary": [HEAD, *ALL],
    "chunks with no index": [chunk(HEAD, *ALL[:2]), chunk(), chunk(*ALL[2:])],
    "messages beside chunks": [HEAD, ALL[0], chunk(*ALL[1:3]), ALL[3]],
    "any order": [HEAD, chunk(ALL[3], ALL[1]), chunk(ALL[2], ALL[0])],
    "compression": [chunk(HEAD, *ALL[:2], compression="zstd"), chunk(*ALL[2:], compression="lz4", checksum=0)],
    "unknown records": [record(0x80, b"own"), HEAD, chunk(record(0x7F, b""), *ALL), record(9, bytes(40))],
    "further fields": [schema(extra=b"new"), channel(extra=b"new"), chunk(*ALL, extra=b"new")],
    "two channels of a topic": [HEAD, channel(2), *ALL[:2], message(2, 2), message(3, 2)],
    "declared again": [HEAD, *ALL[:2], HEAD, *ALL[2:], schema(0)],
    "no definition": [schema(encoding="", data=""), channel(), *ALL],
    "an unknown definition": [schema(encoding="unknown", data=""), channel(), *ALL],
    "odd profiles of service": [schema(), channel(about=text("offered_qos_profiles") + text("{{")), *ALL],
    "big end first": [HEAD, *(message(k, data=bytes(4) + struct.pack(">d", k / 2)) for k in range(4))],
    "compressed messages": [HEAD, *(message(k, data=zstd().compress(ALL[k][31:])) for k in range(4))],
    "ROS 1": [
        schema(1, "std_msgs/Float64", "ros1msg"),
        channel(encoding="ros1"),
        *(message(k, head=b"") for k in range(4)),
    ],
    "IDL with an include": [
        schema(1, "own/msg/Wheels", "ros2idl", NESTED),
        channel(),
        *(message(k, head=b"\0\1\0\0" + bytes(8)) for k in range(4)),
    ],
    "others' topics": [
        HEAD,
        schema(2, "pb.Image", "protobuf", b"\xff\xfe") + channel(2, 2, "/camera", "protobuf"),
        channel(3, 0, "/notes", "json") + channel(4, 0, "/clock", "json") + channel(5, 0, "/arm/tf", "json"),
        *ALL,
        *(message(1, id, b"{}") for id in (2, 3, 4, 5)),
    ],
}


@pytest.mark.parametrize("form", VALID)
def test_every_valid_form_of_mcap_gives_the_same_records(tmp_path, form):
    assert read(mcap(tmp_path, VALID[form], profile=""), WHEELS) == SPEEDS


@pytest.mark.parametrize(
    ("records", "complaint"),
    [
        ([chunk(HEAD, *ALL, checksum=1)], "checksum is wrong"),
        ([chunk(HEAD, *ALL, compression="brotli")], "unknown compression 'brotli'"),
        ([HEAD, ALL[0], b"\5" + bytes([255] * 8)], "length of a record is wrong"),
        ([*ALL, HEAD], "before its channel"),
        ([HEAD, *ALL, record(11, struct.pack("<Q", 6))], "2 of the messages"),
        ([schema(), channel(encoding="json"), *ALL], "encoded as 'json'"),
        ([channel(schema=0), *ALL], "which type /wheels has"),
        ([HEAD, message(0, data=b"\0\1\0\0")], r"/wheels at 0.000 s.*cannot read the message"),
        ([HEAD, *(message(k / 10) for k in (*range(30), *range(5, 40)))], "clock was set back"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_and_what_cannot_be_mapped_are_named(tmp_path, records, complaint):
    with pytest.raises(InputError, match=complaint):
        read(mcap(tmp_path, records), WHEELS)


def wheels_bag(writer):
    types, name = store(isinstance(writer, rosbag1.Writer)), "std_msgs/msg/Float64"
    serialise = types.serialize_ros1 if isinstance(writer, rosbag1.Writer) else types.serialize_cdr
    with writer:
        connection = writer.add_connection("/wheels", name, typestore=types)
        for k in range(4):
            writer.write(connection, (LOG + k) * 10**9, serialise(types.types[name](k / 2), name))


@pytest.mark.parametrize("plugin", rosbag2.StoragePlugin)
@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_ros_2_bag_is_read_as_a_folder_and_as_a_file(tmp_path, plugin, mode):
    writer = rosbag2.Writer(tmp_path / "run", version=9, storage_plugin=plugin)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    wheels_bag(writer)
    (file,) = (tmp_path / "run").glob("run*")
    assert read(tmp_path / "run", WHEELS) == read(shutil.copyfile(file, tmp_path / file.name), WHEELS) == SPEEDS


@pytest.mark.parametrize("compression", rosbag1.Writer.CompressionFormat)
def test_a_compressed_ros_1_bag_is_read(tmp_path, compression):
    writer = rosbag1.Writer(tmp_path / "run.bag")
    writer.set_compression(compression)
    wheels_bag(writer)
    assert read(tmp_path / "run.bag", WHEELS) == SPEEDS


def test_an_unmapped_topic_of_an_sqlite_bag_may_hold_anything(tmp_path):
    path = write_bag(tmp_path, [odom(0), (0, "/other", "std_msgs/msg/Bool", {})], "db3")
    with closing(sqlite3.connect(path / "run.db3")) as database, database:
        database.execute("UPDATE message_definitions SET encoding = 'unknown' WHERE topic_type LIKE '%Bool'")
        database.execute("UPDATE topics SET serialization_format = 'own', offered_qos_profiles = '{{' WHERE id = 2")
    assert judged(path, ROBOT, SLOW) == ("satisfied", "")


@pytest.mark.parametrize("form", ["bag", "db3", "mcap"])
@pytest.mark.parametrize("zeros", [0, 500])
def test_a_bag_that_breaks_off_is_cut_short_and_what_it_shows_stands(tmp_path, form, zeros):
    path = write_bag(tmp_path, [odom(k / 10, k, 2.0 * (k == 3)) for k in range(120)], form)
    file, whole = path if form == "bag" else path / f"run.{form}", read(path, ROBOT)
    content = file.read_bytes()
    for share in 0.5, 0.61, 0.83:
        file.write_bytes(content[: int(len(content) * share)] + bytes(zeros * (form != "db3")))
        records = read(path, ROBOT)
        assert 10 < len(records) < 120 and records == whole[: len(records)]
    assert judged(path, ROBOT, SLOW)[0] == "violated"
    verdict, warnings = judged(path, ROBOT, SLOW.replace("1 m/s", "3 m/s"))
    assert verdict == "inconclusive" and "cut short" in warnings


@pytest.mark.parametrize("compression", [None, rosbag1.Writer.CompressionFormat.LZ4])
def test_a_ros_1_bag_that_was_never_closed_is_read_into_its_open_chunk(tmp_path, compression):
    writer = rosbag1.Writer(tmp_path / "closed.bag")
    if compression:
        writer.set_compression(compression)
    wheels_bag(writer)
    content = bytearray((tmp_path / "closed.bag").read_bytes())
    data = content.index(b"size=") + 9  # that is the last field of the chunk's header
    del content[data + 4 + int.from_bytes(content[data : data + 4], "little") :]
    # A recorder fills these in when it closes the chunk, and the bag.
    for start, length in (data, 4), (content.index(b"size=") + 5, 4), (content.index(b"index_pos=") + 10, 8):
        content[start : start + length] = bytes(length)
    (tmp_path / "run.bag.active").write_bytes(content)
    assert read(tmp_path / "run.bag.active", WHEELS) == SPEEDS[:-1]


def test_an_mcap_file_that_is_cut_at_any_byte_never_ends(tmp_path):
    path = mcap(tmp_path, [HEAD, ALL[0], chunk(*ALL[1:3]), chunk(ALL[3], compression="lz4")])
    content, first = path.read_bytes(), path.read_bytes().index(ALL[0]) + len(ALL[0])
    for length in range(first, len(content), 3):
        path.write_bytes(content[:length])
        records = read(path, WHEELS)
        assert records and records == SPEEDS[:-1][: len(records)]


def test_what_a_crashed_recorder_left_in_its_journal_is_read_and_left_as_it_is(tmp_path):
    path = write_bag(tmp_path, [odom(0), odom(1, v=2)], "db3")
    (crashed := tmp_path / "crashed").mkdir()
    with closing(sqlite3.connect(path / "run.db3", isolation_level=None)) as database:
        database.execute("CREATE TABLE later AS SELECT * FROM messages WHERE id = 2")
        database.execute("DELETE FROM messages WHERE id = 2")
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT * FROM later")
        files = [shutil.copyfile(path / name, crashed / name) for name in ("run.db3", "run.db3-wal")]
    before = [file.read_bytes() for file in files]
    assert [record[-1]["speed"] for record in read(crashed, ROBOT)] == [0, 2]
    assert [file.read_bytes() for file in sorted(crashed.iterdir())] == before


def pieces(folder, names, starts):
    """Of three seconds each, in which the speed is half the time."""
    return [
        mcap(folder, [HEAD, *(message(start + k / 10) for k in range(30))], name=name)
        for name, start in zip(names, starts, strict=True)
    ]


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path / "project", TURTLE, SLOW, WHEELS)


@pytest.mark.parametrize(
    "names",
    [
        ["run_9.mcap", "run_10.mcap", "run_11.mcap"],
        [f"run_2024-05-01-10-00-0{3 * n}_{n}.mcap" for n in range(3)],
        [f"{n}_run_2024_05_01-10_00_0{3 * n}.mcap" for n in range(3)],
    ],
)
def test_the_pieces_of_a_split_bag_are_one_run_whichever_are_named(project, tmp_path, names):
    (field := tmp_path / "field").mkdir()
    files = pieces(field, names, [0, 3, 6])
    for given in sorted(files), [files[1]], [field]:
        (result,) = evaluate_traces(project, given).traces
        assert (result.duration, result.complete) == (8.9, True)


def test_a_report_notices_a_change_in_a_later_piece(project, tmp_path):
    files = pieces(tmp_path, ["run_0.mcap", "run_1.mcap"], [0, 3])
    evaluate_traces(project, files, out=tmp_path / "out")
    files[1].write_bytes(files[1].read_bytes()[:-100])
    assert [trace.complete for trace in write_report(project, out=tmp_path / "out").traces] == [False]


@pytest.mark.parametrize("starts", [[0, 0], [0, 60], [60, 0]])
def test_numbered_runs_that_do_not_adjoin_stay_apart(project, tmp_path, starts):
    results = evaluate_traces(project, pieces(tmp_path, ["run_0.mcap", "run_1.mcap"], starts))
    assert [trace.duration for trace in results.traces] == [2.9, 2.9]


def test_a_missing_piece_is_an_error(project, tmp_path):
    with pytest.raises(InputError, match=r"missing between run_0\.mcap and run_2\.mcap"):
        evaluate_traces(project, pieces(tmp_path, ["run_0.mcap", "run_2.mcap"], [0, 6]))


def test_the_metadata_says_which_files_are_pieces(tmp_path):
    first, second = pieces(tmp_path, ["a.mcap", "b.mcap"], [0, 60])
    (tmp_path / "metadata.yaml").write_text("rosbag2_bagfile_information: {relative_file_paths: [a.mcap, b.mcap]}")
    assert read(first, WHEELS)[-1] == (62.9, "end")
    second.unlink()
    with pytest.raises(InputError, match=r"b\.mcap: error: this piece of the bag is missing"):
        read(first, WHEELS)


def test_a_missing_piece_is_noticed_also_if_it_was_shorter_than_the_others(project, tmp_path):
    with pytest.raises(InputError, match=r"missing between run_0\.mcap and run_2\.mcap"):
        evaluate_traces(project, pieces(tmp_path, ["run_0.mcap", "run_2.mcap"], [0, 3.5]))
