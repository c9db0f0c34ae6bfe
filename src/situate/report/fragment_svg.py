"""Draws a fragment as an object diagram."""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence

import networkx
from markupsafe import Markup

from situate.model.expression import And, Fragment, Linked, Related, conjuncts, free_objects
from situate.model.wording import describe
from situate.report import svg
from situate.report.svg import BOLD, LINE


def fragment_svg(title: str, fragment: Fragment, events: Sequence[str] = ()) -> Markup:
    """A condition on one object stands in its box, one on two at their edge, and the rest below with the events."""
    boxes = {variable.name: [f"{variable.name}: {variable.type}"] for variable in fragment.variables}
    edges: dict[tuple[str, ...], list[str]] = defaultdict(list)
    notes = []
    for condition in conjuncts(And(fragment.conditions)):
        names, words = free_objects(condition), describe(condition)
        if len(names) not in (1, 2) or not boxes.keys() >= set(names) or len(words) > 44:
            notes.append(words)
        elif len(names) == 1:
            boxes[names[0]].append(words)
        else:
            ends = names[::-1] if names[::-1] in edges else names
            if isinstance(condition, Linked | Related) and condition.objects == ends:
                words = condition.name if isinstance(condition, Related) else condition.reference
            edges[ends].append(words)
    sizes = {name: complex(max(map(svg.text_width, rows)) + 16, len(rows) * LINE + 10) for name, rows in boxes.items()}
    widest = max((size.real for size in sizes.values()), default=0)
    tallest = max((size.imag for size in sizes.values()), default=0)
    label = max((svg.text_width(words) for rows in edges.values() for words in rows), default=0)
    spread = 0 if len(boxes) < 2 else 0.5 / math.sin(math.pi / len(boxes))
    radii = (widest + label + 40) * spread, (tallest + 70) * spread * (len(boxes) > 2)
    graph = networkx.Graph(list(edges))
    round_trip = dict.fromkeys((*networkx.dfs_preorder_nodes(graph), *boxes))  # keeps related objects side by side
    turns = {name: -cmath.exp(2j * math.pi * index / len(boxes)) for index, name in enumerate(round_trip)}
    centres = {name: complex(turn.real * radii[0], turn.imag * radii[1]) for name, turn in turns.items()}

    drawn, labels = [], []
    for (source, target), rows in edges.items():
        start, end = (_rim(centres[a], centres[b], sizes[a]) for a, b in ((source, target), (target, source)))
        drawn.append(svg.arrow((start.real, start.imag), (end.real, end.imag), stroke=svg.FAINT))
        middle = start + (end - start) * (0.5 if len(boxes) < 4 else 0.4)
        labels += [
            svg.text(middle.real, middle.imag + (n - 1) * LINE, row, "middle", svg.HALO) for n, row in enumerate(rows)
        ]
    for name, rows in boxes.items():
        corner = centres[name] - sizes[name] / 2
        drawn.append(svg.box(corner.real, corner.imag, sizes[name].real, sizes[name].imag, svg.TINT))
        drawn += [
            svg.text(corner.real + 8, corner.imag + 5 + n * LINE, row, style=BOLD * (not n))
            for n, row in enumerate(rows)
        ]
    left, top = -radii[0] - max(widest, label * (len(boxes) > 2)) / 2 - 10, -radii[1] - tallest / 2 - 2 * LINE - 10
    bottom = radii[1] + tallest / 2 + LINE * max(map(len, edges.values()), default=1)
    below = [part for words in (*notes, *events) for part in svg.wrapped(words, 660)]
    drawn += [svg.text(left + 10, bottom + n * LINE, words) for n, words in enumerate(below)]
    width = max(-2 * left, *(svg.text_width(words) + 20 for words in (title, *below)))
    heading = svg.text(left + 10, top + 8, title, style=BOLD)
    return svg.picture(
        title, width, bottom + len(below) * LINE + 10 - top, heading, *drawn, *labels, left=left, top=top
    )


def _rim(centre: complex, toward: complex, size: complex) -> complex:
    """Where the line from a box's centre to another point leaves the box."""
    way = toward - centre
    return centre + way / max(abs(way.real) / size.real, abs(way.imag) / size.imag) / 2
