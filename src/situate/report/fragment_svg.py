"""Draws a fragment as an object diagram.

The boxes stand on an ellipse, which leaves the middle free for the edges. Points and sizes are complex numbers, x + yj.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import networkx
from markupsafe import Markup

from situate.model.expression import And, Fragment, Linked, Related, conjuncts, free_objects
from situate.model.wording import describe
from situate.report import svg
from situate.report.svg import BOLD, LINE

_LONGEST_LABEL = 44  # letters; a longer condition goes below the diagram
_NOTE_WIDTH = 660

_Boxes = dict[str, list[str]]
"""The lines of text for each variable."""
_Edges = dict[tuple[str, ...], list[str]]
"""The lines of text for each pair of variables."""


def fragment_svg(title: str, fragment: Fragment, events: Sequence[str] = ()) -> Markup:
    """A condition on one object stands in its box, one on two at their edge, and the rest below with the events."""
    boxes, edges, notes = _sort_conditions(fragment)
    sizes = {name: complex(max(map(svg.text_width, rows)) + 16, len(rows) * LINE + 10) for name, rows in boxes.items()}
    widest = max((size.real for size in sizes.values()), default=0)
    tallest = max((size.imag for size in sizes.values()), default=0)
    widest_label = max(map(svg.text_width, chain.from_iterable(edges.values())), default=0)

    # The radius at which neighbours on a circle are 1 apart. Two boxes stand side by side.
    spread = 0 if len(boxes) < 2 else 0.5 / math.sin(math.pi / len(boxes))
    is_ring = len(boxes) > 2
    radius_x = (widest + widest_label + 40) * spread
    radius_y = (tallest + 70) * spread if is_ring else 0.0
    centres = _centres(boxes, edges, radius_x, radius_y)

    drawn = []
    labels = []  # drawn last, on top of everything
    for (source, target), rows in edges.items():
        start = _rim(centres[source], centres[target], sizes[source])
        end = _rim(centres[target], centres[source], sizes[target])
        drawn.append(svg.arrow((start.real, start.imag), (end.real, end.imag), stroke=svg.FAINT))
        middle = start + (end - start) * (0.5 if len(boxes) < 4 else 0.4)  # diagonals cross at their middles
        for index, row in enumerate(rows):
            labels.append(svg.text(middle.real, middle.imag + (index - 1) * LINE, row, "middle", svg.HALO))
    for name, rows in boxes.items():
        drawn += _box(centres[name], sizes[name], rows)

    overhang = max(widest, widest_label) if is_ring else widest
    left = -radius_x - overhang / 2 - 10
    top = -radius_y - tallest / 2 - 2 * LINE - 10
    bottom = radius_y + tallest / 2 + LINE * max(map(len, edges.values()), default=1)
    below = svg.wrapped_lines((*notes, *events), _NOTE_WIDTH)
    drawn += [svg.text(left + 10, bottom + index * LINE, words) for index, words in enumerate(below)]
    width = max(-2 * left, *(svg.text_width(words) + 20 for words in (title, *below)))
    height = bottom + len(below) * LINE + 10 - top
    heading = svg.text(left + 10, top + 8, title, style=BOLD)
    return svg.picture(title, width, height, heading, *drawn, *labels, left=left, top=top)


def _sort_conditions(fragment: Fragment) -> tuple[_Boxes, _Edges, list[str]]:
    boxes = {variable.name: [f"{variable.name}: {variable.type}"] for variable in fragment.variables}
    edges: _Edges = defaultdict(list)
    notes = []
    for condition in conjuncts(And(fragment.conditions)):
        names = free_objects(condition)
        words = describe(condition)
        if len(names) not in (1, 2) or not boxes.keys() >= set(names) or len(words) > _LONGEST_LABEL:
            notes.append(words)
        elif len(names) == 1:
            boxes[names[0]].append(words)
        else:
            ends = names[::-1] if names[::-1] in edges else names
            if isinstance(condition, Linked | Related) and condition.objects == ends:  # the arrow says the rest
                words = condition.name if isinstance(condition, Related) else condition.reference
            edges[ends].append(words)
    return boxes, edges, notes


def _centres(boxes: _Boxes, edges: _Edges, radius_x: float, radius_y: float) -> dict[str, complex]:
    """Clockwise from the left. A depth-first order keeps related objects side by side."""
    order = dict.fromkeys((*networkx.dfs_preorder_nodes(networkx.Graph(list(edges))), *boxes))
    centres = {}
    for index, name in enumerate(order):
        direction = -cmath.exp(2j * math.pi * index / len(boxes))
        centres[name] = complex(direction.real * radius_x, direction.imag * radius_y)
    return centres


def _box(centre: complex, size: complex, rows: list[str]) -> list[Markup]:
    corner = centre - size / 2
    parts = [svg.box(corner.real, corner.imag, size.real, size.imag, svg.TINT)]
    for index, row in enumerate(rows):
        parts.append(svg.text(corner.real + 8, corner.imag + 5 + index * LINE, row, style="" if index else BOLD))
    return parts


def _rim(centre: complex, toward: complex, size: complex) -> complex:
    """Where the line from a box's centre to another point leaves the box."""
    way = toward - centre
    return centre + way / max(abs(way.real) / size.real, abs(way.imag) / size.imag) / 2
