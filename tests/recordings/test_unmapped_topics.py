"""What no mapping asks for is never decoded, and not read where an index tells of it. Its times still count."""

import re
import struct
from contextlib import suppress
from pathlib import Path

import pytest

from situate.base.diagnostic import InputError
from situate.recordings import mcap_index, ros1_file
from situate.recordings.definitions import MessageDefinitions
from situate.recordings.pieces import pieces_of, read_piece
from situate.recordings.storage import BrokenOff
from tests.recordings import camera_bags
from tests.recordings.samples import read
from tests.recordings.test_ros import LOG, ROBOT

ODOMETRY = [k / 10 for k in range(10, 20)]
IMAGES = [k / 4 for k in range(40)]  # from before the odometry until long after it
SIZE = 300_000


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    return {form: camera_bags.write(folder / form, form, ODOMETRY, IMAGES, SIZE) for form in camera_bags.FORMS}


def messages(path):
    found = []
    for channel, logged, data in read_piece(pieces_of(path).files[0], lambda topic: topic == "/odom"):
        if logged is not None:
            found.append((channel, logged, data))
    return found


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


@pytest.mark.parametrize("form", camera_bags.FORMS)
def test_images_are_not_decoded_and_still_show_how_long_the_recorder_ran(bags, form, monkeypatch):
    decoded, decoder = [], MessageDefinitions.decoder
    monkeypatch.setattr(
        MessageDefinitions, "decoder", lambda self, one: decoded.append(one.topic) or decoder(self, one)
    )
    records = read(bags[form], ROBOT)
    assert decoded == ["/odom"]
    assert records[0][0] == 1 and records[-1] == (9.75, "end")
    assert records[-2] == (2, "r", dict.fromkeys(records[-2][2]))  # the odometry has fallen silent


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="it counts the bytes that Linux has read")
@pytest.mark.parametrize("form", camera_bags.FORMS)
def test_images_are_not_read_unless_they_are_packed_with_what_is_mapped(bags, form):
    messages(bags[form])  # loads the modules
    before = bytes_read()
    found = messages(bags[form])
    share = (bytes_read() - before) / pieces_of(bags[form]).files[0].stat().st_size
    assert share < (0.3 if "-" in form else 0.06)
    assert len(found) == len(ODOMETRY) + len(IMAGES)


@pytest.mark.parametrize("form", ["mcap-zstd", "mcap", "bag-lz4", "bag"])
def test_the_indexes_give_what_the_chunks_do(bags, form, monkeypatch):
    by_index = messages(bags[form])
    monkeypatch.setattr(mcap_index.McapIndex, "_read_summary", lambda *_: None)
    monkeypatch.setattr(ros1_file._Index, "read", lambda *_: None)
    assert by_index == messages(bags[form])


@pytest.mark.parametrize("form", ["mcap", "bag"])
def test_a_damaged_index_loses_no_mapped_message(tmp_path, form):
    path = camera_bags.write(tmp_path, form, [1.5], [1, 2, 3], 600_000)
    content, mapped = path.read_bytes(), [one for one in messages(path) if one[2]]
    time = (
        struct.pack("<Q", LOG * 10**9 + 1_500_000_000) if form == "mcap" else struct.pack("<II", LOG + 1, 500_000_000)
    )
    index = content.rindex(time)  # the message's entry behind its chunk
    with path.open("r+b") as file:
        for place in [*range(index - 60, index + 40), *range(len(content) - 420, len(content), 2)]:
            for byte in content[place] ^ 3, content[place]:
                file.seek(place)
                file.write(bytes([byte]))
                file.flush()
                if byte != content[place]:
                    with suppress(InputError, BrokenOff):
                        assert [one[1:] for one in messages(path) if one[2]] == [one[1:] for one in mapped], place
