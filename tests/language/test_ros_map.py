"""The values are worked out from the source of Nav2's map_io."""

import os
from pathlib import Path

import numpy
import pytest
from PIL import Image

from situate.base.diagnostic import InputError, Place
from situate.language.ros_map import read_map

KEYS = {
    "image": "m.png",
    "resolution": "0.05",
    "origin": "[1, -2.5, 0.5]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.196",
}
NAMED = Place("site.scn", 3, 6)


def read(folder, picture=None, **keys):
    keys = KEYS | keys
    if isinstance(picture, bytes):
        (folder / keys["image"]).write_bytes(picture)
    elif picture is not None:
        picture.save(folder / keys["image"])
    (folder / "m.yaml").write_text("".join(f"{key}: {value}\n" for key, value in keys.items() if value is not None))
    return read_map(folder / "m.yaml", NAMED)


def row(*pixels, kind=numpy.uint8):
    return Image.fromarray(numpy.array([pixels], kind))


def signs(map):
    return "".join(".#?"[cell] for cell in map.cells)


@pytest.mark.parametrize(
    ("picture", "keys", "cells"),
    [
        (row(254, 206, 205, 90, 89, 0), {}, "..??##"),
        (row(254, 205, 0), {"free_thresh": 0.25}, "..#"),
        (row(0, 49, 50, 165, 166), {"negate": 1}, "..??#"),
        (row(0, 255), {"negate": "true"}, ".#"),
        (row(50, 51, 52), {"negate": 1, "free_thresh": 0.2, "occupied_thresh": 0.2}, ".?#"),  # both are strict
        (row((255, 255, 110), (0, 255, 0), (255, 0, 255)), {}, ".#?"),  # the mean, and not the brightness
        (row((205, 205, 205, 255), (255, 255, 255, 0), (0, 0, 0, 255), (50, 50, 50, 255)), {}, ".?#?"),
        (row((255, 255), (0, 254), (0, 255), (128, 255)), {"mode": "scale"}, ".?#?"),
        (row(0, 10, 50, 70, 100, 101, 255), {"mode": "Raw", "negate": 1}, "..?##??"),
        (row(65535, 52685, 255, kind=numpy.uint16), {}, ".?#"),
        (row(254, 205, 0).convert("P"), {}, ".?#"),
        (row(True, False, kind=bool), {}, ".#"),
        (row(254, 205, 0), {"image": "m.bmp"}, ".?#"),
        (b"P5\n# CREATOR: map_saver.cpp 0.050 m/pix\n3 1\n255\n\xfe\xcd\x00", {"image": "m.pgm"}, ".?#"),
        (b"P2\r\n3 1\r\n15\r\n15 8 0\r\n", {"image": "m.pgm"}, ".?#"),
        (b"P5 3 1 1000\n\x03\xe8\x01\xf4\x00\xff", {"image": "m.pgm"}, ".?#"),
        (b"P5 3 1 65535\n\xff\xff\x80\x00\x00\xff", {"image": "m.pgm"}, ".?#"),
    ],
)
def test_pixels_become_the_cells_that_map_server_gives(tmp_path, picture, keys, cells):
    assert signs(read(tmp_path, picture, **keys)) == cells


def test_the_origin_is_the_lower_left_corner_of_the_image(tmp_path):
    map = read(tmp_path, Image.fromarray(numpy.array([[0, 254, 254], [254, 254, 205]], numpy.uint8)), resolution="5e-2")
    assert (signs(map), map.columns, map.rows, map.resolution, map.origin) == ("..?#..", 3, 2, 0.05, (1, -2.5, 0.5))
    assert map.files == (str(tmp_path / "m.yaml"), str(tmp_path / "m.png"))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "---\n# floor 2\n" + text.replace("m.png", '"./m.png"') + "saved_by: slam\n...\n",
        lambda text: text.replace("[1, -2.5, 0.5]", "\n  - 1\n  - -2.5\n  - .5").replace("0.05", "'0.05'").rstrip(),
        lambda text: text.replace(": ", ":\t").replace("\n", " \t\n"),
    ],
)
def test_the_file_may_be_saved_in_other_ways(tmp_path, save):
    clean = read(tmp_path, row(254, 0))
    path = tmp_path / "m.yaml"
    path.write_bytes(save(path.read_text()).encode())
    assert read_map(path, NAMED) == clean


@pytest.mark.parametrize(
    ("picture", "keys", "line", "words"),
    [
        (None, {}, 1, "there is no image file"),
        (b"P5 30 30 255\n" + b"\xfe" * 500, {}, 1, "cut off"),
        (b"P2 3 3 255\n1 2 3", {}, 1, "cut off"),
        (b"P5 30", {}, 1, "cut off"),
        (b"", {}, 1, "no PGM, PNG"),
        (b"P5 6000 6000 255\n", {}, 1, "limit of 25,000,000 cells"),
        (b"P5 60000 60000 255\n", {}, 1, "limit of 25,000,000 cells"),
        (row(0, 205), {}, 1, "no cell of the map is free"),
        (row(254), {"resolution": 0}, 2, "resolution must be a number"),
        (row(254), {"resolution": "0,05"}, 2, "resolution must be a number"),
        (row(254), {"origin": "[0, 0]"}, 3, "three numbers"),
        (row(254), {"origin": "[0, 0, nan]"}, 3, "origin must be a number"),
        (row(254), {"origin": "[0, 0, 0"}, 4, "not valid YAML"),
        (row(254), {"negate": "perhaps"}, 4, "negate must be"),
        (row(254), {"occupied_thresh": 65}, 5, "from 0 to 1"),
        (row(254), {"free_thresh": None}, 0, "lacks the key free_thresh"),
        (row(254), {"resolution": None, "resolutoin": 1}, 6, "lacks the key resolution"),
        (row(254), {"mode": "trinery"}, 7, "did you mean 'trinary'"),
    ],
)
def test_a_bad_map_is_refused_at_its_line(tmp_path, picture, keys, line, words):
    with pytest.raises(InputError, match=words) as caught:
        read(tmp_path, picture, **keys)
    place = caught.value.diagnostics[0].place
    assert (Path(place.file).name, place.line) == ("m.yaml", line)


def test_a_png_that_is_cut_off_is_refused(tmp_path):
    read(tmp_path, Image.fromarray(numpy.random.default_rng(0).integers(256, size=(40, 40), dtype=numpy.uint8)))
    with pytest.raises(InputError, match="cut off"):
        read(tmp_path, (tmp_path / "m.png").read_bytes()[:900])


def test_a_missing_map_is_refused_where_it_is_named(tmp_path):
    with pytest.raises(InputError, match=r"site\.scn:3:6: error: there is no map file"):
        read_map(tmp_path / "m.yaml", NAMED)


@pytest.mark.skipif("SITUATE_SHARED" not in os.environ, reason="needs the public maps")
@pytest.mark.parametrize(
    ("name", "kinds"), [("depot", {0: "#", 205: ".", 254: "."}), ("tb3_sandbox", {0: "#", 205: "?", 254: "."})]
)
def test_the_maps_of_nav2_are_read(name, kinds):
    path = Path(os.environ["SITUATE_SHARED"], "corpus", "sites", f"{name}.yaml")
    map = read_map(path, NAMED)
    pixels = path.with_suffix(".pgm").read_bytes()[-len(map.cells) :]
    assert signs(map)[: map.columns * 200] == "".join(
        kinds[pixel] for pixel in numpy.frombuffer(pixels, numpy.uint8).reshape(-1, map.columns)[::-1][:200].flat
    )
