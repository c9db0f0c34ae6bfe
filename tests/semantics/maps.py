"""Maps that are drawn as text, or at random."""

import numpy

from situate.model.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap

KINDS = {".": FREE, "#": OCCUPIED, "?": UNKNOWN}


def map_of(cells, resolution, origin=(0.0, 0.0, 0.0)):
    rows, columns = cells.shape
    cells = cells.astype(numpy.uint8).tobytes()
    return OccupancyMap(cells=cells, columns=columns, rows=rows, resolution=resolution, origin=origin)


def drawn(text, resolution, origin=(0.0, 0.0, 0.0)):
    """As seen from above."""
    return map_of(numpy.array([[KINDS[sign] for sign in line] for line in text.split()])[::-1], resolution, origin)


def write(folder, map, name="floor"):
    """As map_saver does. Returns the path of the YAML file."""
    cells = numpy.frombuffer(map.cells, numpy.uint8).reshape(map.rows, map.columns)
    pixels = numpy.array([254, 0, 205], numpy.uint8)[cells[::-1]]
    (folder / f"{name}.pgm").write_bytes(b"P5\n%d %d\n255\n" % (map.columns, map.rows) + pixels.tobytes())
    keys = f"image: {name}.pgm\nresolution: {map.resolution}\norigin: {list(map.origin)}\n"
    (folder / f"{name}.yaml").write_text(keys + "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n")
    return folder / f"{name}.yaml"
