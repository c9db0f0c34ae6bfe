"""Samples the reference line of an OpenDRIVE road: its lines, arcs, spirals and cubic curves."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from situate.language.road_file import Element, RoadFile

STEP = 0.5
"""Metres between samples. A chord of a curve with a radius of 5 m is then 6 mm off."""

Numbers = NDArray[np.float64]
Points = NDArray[np.complex128]


class ReferenceLine(NamedTuple):
    s: Numbers  # metres along the road
    points: Points
    headings: Numbers


def reference_line(file: RoadFile, road: Element) -> ReferenceLine:
    geometries = sorted(road.iterfind("planView/geometry"), key=lambda one: file.number(one, "s"))
    pieces = [_piece(file, one) for one in geometries if file.number(one, "length") > 0]
    if not pieces:
        raise file.error(road, "the road has no <geometry> of any length in its <planView>")
    s, points, headings = (np.concatenate(column) for column in zip(*pieces, strict=True))
    return ReferenceLine(np.maximum.accumulate(s), points, np.unwrap(headings))


def cubic(file: RoadFile, element: Element, suffix: str = "") -> Polynomial:
    return Polynomial([file.number(element, name + suffix, 0.0) for name in "abcd"])


def _piece(file: RoadFile, geometry: Element) -> ReferenceLine:
    start, x, y, heading, length = (file.number(geometry, name) for name in ("s", "x", "y", "hdg", "length"))
    s = np.linspace(0, length, math.ceil(length / STEP) + 1)
    kind = next(geometry.iterchildren("line", "arc", "spiral", "poly3", "paramPoly3"), None)
    if kind is None:
        raise file.error(geometry, "a <geometry> needs a line, arc, spiral, poly3 or paramPoly3")
    points, turns = _cubic_curve(file, kind, s) if kind.tag.lower().endswith("poly3") else _spiral(file, kind, s)
    return ReferenceLine(start + s, complex(x, y) + points * np.exp(1j * heading), heading + turns)


def _spiral(file: RoadFile, kind: Element, s: Numbers) -> tuple[Points, Numbers]:
    """Points and headings, from the origin along x. An arc is a spiral of one curvature, and a line one of none."""
    first = last = file.number(kind, "curvature") if kind.tag == "arc" else 0.0
    if kind.tag == "spiral":
        first, last = file.number(kind, "curvStart"), file.number(kind, "curvEnd")
    turns = first * s + (last - first) * s**2 / (2 * s[-1])
    # Each step is taken as an arc, whose chord has the mean of the headings at its ends.
    chords = np.diff(s) * np.sinc(np.diff(turns) / math.tau) * np.exp(0.5j * (turns[1:] + turns[:-1]))
    return np.concatenate([[0], np.cumsum(chords)]), turns


def _cubic_curve(file: RoadFile, kind: Element, s: Numbers) -> tuple[Points, Numbers]:
    if kind.tag == "poly3":
        u, v, last = Polynomial([0, 1]), cubic(file, kind), s[-1]
    else:
        u, v = cubic(file, kind, "U"), cubic(file, kind, "V")
        last = s[-1] if kind.get("pRange") == "arcLength" else 1.0
    # The parameter does not grow evenly along the curve, so a table gives it for each length.
    table = np.linspace(0, last, 4 * len(s))
    lengths = np.concatenate([[0], np.cumsum(np.hypot(np.diff(u(table)), np.diff(v(table))))])
    p = np.interp(s if kind.tag == "poly3" else s * lengths[-1] / s[-1], lengths, table)
    return u(p) + 1j * v(p), np.arctan2(v.deriv()(p), u.deriv()(p))
