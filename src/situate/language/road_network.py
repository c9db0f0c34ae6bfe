"""Reads the road network that a site names: an OpenDRIVE file, or a SUMO network."""

import hashlib
from pathlib import Path

from lxml import etree

from situate.base.diagnostic import InputError, Place
from situate.base.text import read_again
from situate.base.xml import read_xml
from situate.language.opendrive import read_opendrive
from situate.language.road_file import RoadFile
from situate.language.sumo_network import read_sumo_network
from situate.model.roads import RoadNetwork


def read_network(path: Path, place: Place) -> RoadNetwork:
    """`place` is where the site names the file."""
    if not path.exists():
        raise InputError.at(place, f"there is no file '{path}'", "its path starts from the folder of this .scn file")
    root, file = read_xml(path), RoadFile(path)
    format = etree.QName(root).localname
    if format not in ("OpenDRIVE", "net"):
        hint = "it must be <OpenDRIVE>, or <net> as SUMO's netconvert writes it"
        raise file.error(root, f"this is no road network: it starts with <{format}>", hint)
    text = etree.tostring(root, encoding="unicode") if format == "OpenDRIVE" else ""
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]  # some editors write a namespace
    lanes, with_lights = (read_opendrive if format == "OpenDRIVE" else read_sumo_network)(file, root)
    if not lanes:
        raise file.error(root, "the network has no lane for cars")
    return RoadNetwork(
        digest=hashlib.sha256(read_again(path)).hexdigest(),
        file=str(path),
        lanes=lanes,
        with_lights=frozenset(with_lights),
        opendrive=text,
    )
