"""Reads a ROS map, which is a YAML file and the image that it names, by the rules of Nav2's map_server.

A pixel's shade is the mean of its red, green and blue, and in the mode `trinary` of its opacity too. Where map_server
gives a cell a value between free and occupied, the thresholds decide here, and what lies between them is unknown.
"""

import math
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from situate.base.diagnostic import InputError, Place, nearest, suggest
from situate.base.references import referenced
from situate.base.text import read_bytes, read_text
from situate.model.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap

MOST_CELLS = 25_000_000
MOST_METRES = 1e9
FINEST = 0.001
"""Metres a cell."""
_YAML_LIMIT = 100_000
_IMAGE_LIMIT = 300_000_000
_MODES = ("trinary", "scale", "raw")
_FORMATS = ("PPM", "PNG", "BMP", "JPEG")  # Pillow's PPM reads PGM and PBM too
_TRUTHS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)


class _Reading(NamedTuple):
    """How a pixel becomes a cell."""

    mode: str
    negate: bool
    free_below: float
    occupied_above: float


def read_map(path: Path, place: Place) -> OccupancyMap:
    """`place` is where the map is named. Raises InputError."""
    if not path.is_file():
        raise InputError.at(place, f"there is no map file {path}", "its path counts from the file that names it")
    if path.suffix.lower() in (".pgm", ".png", ".bmp", ".jpg", ".jpeg"):
        raise InputError.at(place, f"{path.name} is a map's image", "name the YAML file that goes with it")
    keys = _Keys(path)
    image = referenced(path.parent, keys.text("image"))
    resolution = keys.number("resolution", FINEST, MOST_METRES / MOST_CELLS)
    origin = keys.origin()
    reading = _Reading(
        keys.mode(), keys.negate(), keys.number("free_thresh", 0, 1), keys.number("occupied_thresh", 0, 1)
    )
    if not image.is_file():
        raise InputError.at(keys.place("image"), f"there is no image file {image}")
    cells = _cells(*_pixels(image, keys.place("image")), reading)
    if not (cells == FREE).any():
        hint = "look at negate, mode and free_thresh"
        raise InputError.at(keys.place("image"), "no cell of the map is free", hint)
    rows, columns = cells.shape
    return OccupancyMap(
        cells=cells[::-1].tobytes(),  # an image starts at the top
        columns=columns,
        rows=rows,
        resolution=resolution,
        origin=origin,
        files=(str(path), str(image)),
    )


class _Keys:
    """The YAML file. Like map_server, it reads each value from its text, and passes over keys that it does not know."""

    def __init__(self, path: Path) -> None:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        self._path = path
        text = read_text(path, _YAML_LIMIT).replace("\t", " ")  # ruamel refuses a tab between a key and its value
        self._lines = text.split("\n")
        try:
            root = next(YAML(typ="base", pure=True).compose_all(text), None)
        except YAMLError as error:
            problem = getattr(error, "problem", None) or "it has a character that YAML does not allow"
            place = self._at(getattr(error, "problem_mark", None))
            raise InputError.at(place, f"the map is not valid YAML: {problem}") from error
        except RecursionError as error:
            raise InputError.at(path, "the map's YAML is nested too deeply") from error
        if root is None or root.id != "mapping":
            raise InputError.at(path, "this is no ROS map", "a map has keys such as image, resolution and origin")
        self._nodes: dict[str, Any] = {}
        for key, value in root.value:
            if key.id == "scalar":
                self._nodes.setdefault(key.value, value)

    def place(self, key: str) -> Place:
        return self._at(self._node(key).start_mark)

    def text(self, key: str) -> str:
        node = self._node(key)
        if node.id != "scalar" or not node.value or "\0" in node.value:
            raise InputError.at(self.place(key), f"{key} needs one value")
        return str(node.value)

    def number(self, key: str, least: float, most: float) -> float:
        return self._number(self._node(key), key, least, most)

    def origin(self) -> tuple[float, float, float]:
        node = self._node("origin")
        if node.id != "sequence" or len(node.value) != 3:
            raise InputError.at(self.place("origin"), "origin needs three numbers", "write origin: [x, y, yaw]")
        x, y, yaw = (self._number(one, "each part of origin", -MOST_METRES, MOST_METRES) for one in node.value)
        return x, y, yaw

    def mode(self) -> str:
        mode = self.text("mode").lower() if "mode" in self._nodes else "trinary"
        if mode not in _MODES:
            raise InputError.at(self.place("mode"), f"a map has no mode '{mode[:40]}'", suggest(mode, _MODES))
        return mode

    def negate(self) -> bool:
        text = self.text("negate").lower()
        if text in _TRUTHS:
            return _TRUTHS[text]
        try:
            return int(text) != 0
        except ValueError as error:
            raise InputError.at(self.place("negate"), "negate must be 0, 1, true or false") from error

    def _node(self, key: str) -> Any:
        if key not in self._nodes:
            misspelt = nearest(key, self._nodes.keys() - {"free_thresh", "occupied_thresh"}, likeness=0.75)
            place = self.place(misspelt) if misspelt else Place(str(self._path))
            raise InputError.at(place, f"the map lacks the key {key}", f"is '{misspelt}' meant?" if misspelt else "")
        return self._nodes[key]

    def _number(self, node: Any, name: str, least: float, most: float) -> float:
        try:
            number = float(node.value) if node.id == "scalar" else math.nan
        except ValueError:
            number = math.nan
        if not least <= number <= most:
            raise InputError.at(self._at(node.start_mark), f"{name} must be a number from {least:g} to {most:g}")
        return number

    def _at(self, mark: Any) -> Place:
        if mark is None or mark.line >= len(self._lines):
            return Place(str(self._path))
        return Place(str(self._path), mark.line + 1, mark.column + 1, self._lines[mark.line])


def _pixels(path: Path, place: Place) -> tuple[Any, Any, int]:
    """For each pixel the sum of red, green and blue; its opacity, or None; and the value of a full channel."""
    import numpy
    from PIL import Image, UnidentifiedImageError

    too_large = InputError.at(place, f"{path.name} has more than the limit of {MOST_CELLS:,} cells")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(BytesIO(read_bytes(path, _IMAGE_LIMIT)), formats=_FORMATS)
        if image.width * image.height > MOST_CELLS:
            raise too_large
        image.load()
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise InputError.at(place, f"{path.name} is no PGM, PNG, BMP or JPEG image, or is cut off") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError.at(place, f"the image {path.name} is cut off or damaged: {error}") from error
    if image.mode.startswith("I"):  # grey, with 16 bits
        grey = numpy.asarray(image).astype(numpy.int32)
        opacity = None
        if "transparency" in image.info:
            opacity = numpy.where(grey == image.info["transparency"], 0, 65535)
        return 3 * grey, opacity, 65535
    channels = numpy.asarray(image.convert("RGBA"))
    opacity = channels[:, :, 3] if image.has_transparency_data else None
    return channels[:, :, 0].astype(numpy.uint16) + channels[:, :, 1] + channels[:, :, 2], opacity, 255


def _cells(sums: Any, opacity: Any, full: int, reading: _Reading) -> Any:
    """Each sum that can occur is classified once, and the pixels look theirs up."""
    import numpy

    channels = 3
    if opacity is not None and reading.mode == "trinary":
        sums, channels = sums + opacity, 4
    shades = numpy.arange(channels * full + 1) / channels / full
    if reading.mode == "raw":
        percent = numpy.floor(shades * 255 + 0.5)
        occupancy = numpy.where(percent <= 100, percent / 100, numpy.nan)
    else:
        occupancy = shades if reading.negate else 1 - shades
    kinds = numpy.full(len(shades), UNKNOWN, numpy.uint8)
    kinds[occupancy < reading.free_below] = FREE
    kinds[occupancy > reading.occupied_above] = OCCUPIED
    if reading.mode == "raw":  # these two hold whatever the thresholds are
        kinds[occupancy == 0], kinds[occupancy == 1] = FREE, OCCUPIED
    cells = kinds[sums]
    if opacity is not None and reading.mode == "scale":
        cells[opacity != full] = UNKNOWN
    return cells
