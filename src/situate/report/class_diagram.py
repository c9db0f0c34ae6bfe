"""Draws a metamodel as a class diagram: a tree from left to right, with each class's features in its box."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from situate.model.metamodel import ROOT, Metamodel
from situate.report.svg import FAINT, INK, LINE, PAPER, TINT, box, element, line, picture, points, text, text_width

_PAD = 6  # inside a box
_GAP = 10  # between boxes
_STEP = 44  # from a class to its subclasses
_LEAST_WIDTH = 700.0


@dataclass
class _Box:
    lines: list[str]
    is_abstract: bool = False
    x: float = _GAP
    y: float = _GAP

    @property
    def width(self) -> float:
        return max(map(text_width, self.lines)) + 2 * _PAD

    @property
    def height(self) -> float:
        return len(self.lines) * LINE + _PAD

    @property
    def level(self) -> float:
        """Of the middle of its title."""
        return self.y + LINE / 2 + 2

    def drawn(self) -> str:
        title, *features = self.lines
        style = "font-weight:bold;font-style:italic" if self.is_abstract else "font-weight:bold"
        title_height = LINE + 2 if features else self.height
        parts = [
            box(self.x, self.y, self.width, self.height, PAPER),
            box(self.x, self.y, self.width, title_height, TINT),
            text(self.x + _PAD, self.y + 2, title, style=style),
        ]
        for row, words in enumerate(features, 1):
            parts.append(text(self.x + _PAD, self.y + 2 + row * LINE, words))
        return element("g", *parts)


def class_diagram(metamodel: Metamodel) -> str:
    """References and further parents are lines of text, as arrows across a large tree cannot be followed."""
    classes = _boxes(metamodel)
    edges = _lay_out_tree(metamodel, classes)
    others = _other_boxes(metamodel)
    tree_width = max(one.x + one.width for one in classes.values())
    _lay_out_rows(others, _bottom(classes.values()), max(_LEAST_WIDTH, tree_width))
    boxes = [*classes.values(), *others]
    width = max(one.x + one.width for one in boxes) + _GAP
    return picture(f"The classes of {metamodel.name}", width, _bottom(boxes), *edges, *(one.drawn() for one in boxes))


def _lay_out_tree(metamodel: Metamodel, boxes: dict[str, _Box]) -> list[str]:
    """Puts each class to the right of its first parent, and below all that are finished. Returns the edges."""
    parents = {name: one.parents[0] if one.parents else ROOT for name, one in metamodel.classes.items()}
    children: dict[str, list[str]] = defaultdict(list)
    for name, parent in parents.items():
        children[parent].append(name)
    edges: list[str] = []
    bottom = float(_GAP)
    pending = [(ROOT, False)]
    while pending:  # depth first: a class is met again once its subclasses are placed
        name, is_done = pending.pop()
        own = boxes[name]
        if is_done:
            bottom = max(bottom, own.y + own.height + _GAP)
            continue
        if name != ROOT:
            above = boxes[parents[name]]
            own.x, own.y = above.x + above.width + _STEP, bottom
            edges.append(_edge(above, own))
        pending.append((name, True))
        pending += [(child, False) for child in reversed(children[name])]
    return edges + [_triangle(boxes[name]) for name, own in children.items() if own]


def _lay_out_rows(boxes: list[_Box], bottom: float, width: float) -> None:
    """From left to right below `bottom`, like words on a page."""
    x = float(_GAP)
    top = bottom + _GAP
    for one in boxes:
        if x > _GAP and x + one.width > width:
            x, top = _GAP, bottom
        one.x, one.y = x, top
        x += one.width + _GAP
        bottom = max(bottom, top + one.height + _GAP)


def _bottom(boxes: Iterable[_Box]) -> float:
    return float(max(one.y + one.height for one in boxes)) + _GAP


def _edge(parent: _Box, child: _Box) -> str:
    right, bend = parent.x + parent.width, child.x - _STEP / 2
    return line((right, parent.level), (bend, parent.level), (bend, child.level), (child.x, child.level), stroke=FAINT)


def _triangle(parent: _Box) -> str:
    x, y = parent.x + parent.width, parent.level
    corners = points([(x, y), (x + 10, y - 6), (x + 10, y + 6)])
    return element("polygon", points=corners, style=f"fill:{PAPER};stroke:{INK}")


def _other_boxes(metamodel: Metamodel) -> list[_Box]:
    """The enumerations, then the messages, then the actions."""
    boxes = [_Box([f"«enumeration» {name}", *one.values]) for name, one in metamodel.enumerations.items()]
    for name, signal in sorted(metamodel.signals.items(), key=lambda item: item[1].kind == "action"):
        parameters = (f"{one.name}: {one.enumeration or one.type}" for one in signal.parameters)
        boxes.append(_Box([f"«{signal.kind}» {name}", *parameters]))
    return boxes


def _boxes(metamodel: Metamodel) -> dict[str, _Box]:
    boxes = {ROOT: _Box([ROOT], True)}
    for name, one in metamodel.classes.items():
        title = name if one.definition is None else f"«defined» {name}"
        boxes[name] = _Box([title, *(f"also a {parent}" for parent in one.parents[1:])], one.abstract)
    for attribute in metamodel.attributes:
        for owner in attribute.domain:
            boxes[owner].lines.append(f"{attribute.name}: {attribute.enumeration or attribute.type}")
    for name, reference in metamodel.references.items():
        multiplicity = "0..1" if reference.functional else "*"
        for owner in reference.domain:
            boxes[owner].lines.append(f"{name} → {' or '.join(reference.range)} [{multiplicity}]")
    return boxes
