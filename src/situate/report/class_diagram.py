"""Draws a metamodel as a class diagram: a tree from left to right, with each class's features in its box."""

from collections import defaultdict
from dataclasses import dataclass

from situate.model.metamodel import ROOT, Metamodel
from situate.report.svg import FAINT, INK, LINE, PAPER, TINT, box, element, line, picture, points, text, text_width

_PAD, _GAP, _STEP = 6, 10, 44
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
        style = "font-weight:bold" + ";font-style:italic" * self.is_abstract
        return element(
            "g",
            box(self.x, self.y, self.width, self.height, PAPER),
            box(self.x, self.y, self.width, LINE + _PAD * (len(self.lines) == 1) + 2 * (len(self.lines) > 1), TINT),
            *(
                text(self.x + _PAD, self.y + 2 + row * LINE, words, style=style * (row == 0))
                for row, words in enumerate(self.lines)
            ),
        )


def class_diagram(metamodel: Metamodel) -> str:
    """References and further parents are lines of text, as arrows across a large tree cannot be followed."""
    boxes = _boxes(metamodel)
    children: dict[str, list[str]] = defaultdict(list)
    parents = {name: (*one.parents, ROOT)[0] for name, one in metamodel.classes.items()}
    for name, parent in parents.items():
        children[parent].append(name)
    edges: list[str] = []
    bottom, pending = float(_GAP), [(ROOT, False)]
    while pending:  # depth first: a class is met again once those below it are placed
        name, is_done = pending.pop()
        own = boxes[name]
        if is_done:
            bottom = max(bottom, own.y + own.height + _GAP)
            continue
        if name != ROOT:
            above = boxes[parents[name]]
            own.x, own.y = above.x + above.width + _STEP, bottom
            edges.append(_edge(above, own))
        pending += [(name, True), *((child, False) for child in reversed(children[name]))]
    edges += (_triangle(boxes[name]) for name, own in children.items() if own)
    width = max(_LEAST_WIDTH, *(one.x + one.width for one in boxes.values()))
    others, x, top = _other_boxes(metamodel), float(_GAP), bottom + _GAP
    for other in others:
        if x > _GAP and x + other.width > width:
            x, top = _GAP, bottom
        other.x, other.y = x, top
        x, bottom = x + other.width + _GAP, max(bottom, top + other.height + _GAP)
    everything = [*boxes.values(), *others]
    width = max(one.x + one.width for one in everything) + _GAP
    return picture(f"The classes of {metamodel.name}", width, bottom, *edges, *(one.drawn() for one in everything))


def _edge(parent: _Box, child: _Box) -> str:
    right, bend = parent.x + parent.width, child.x - _STEP / 2
    return line((right, parent.level), (bend, parent.level), (bend, child.level), (child.x, child.level), stroke=FAINT)


def _triangle(parent: _Box) -> str:
    x, y = parent.x + parent.width, parent.level
    corners = points([(x, y), (x + 10, y - 6), (x + 10, y + 6)])
    return element("polygon", points=corners, style=f"fill:{PAPER};stroke:{INK}")


def _other_boxes(metamodel: Metamodel) -> list[_Box]:
    boxes = [_Box([f"«enumeration» {name}", *one.values]) for name, one in metamodel.enumerations.items()]
    for name, signal in sorted(metamodel.signals.items(), key=lambda item: item[1].kind == "action"):
        parameters = (f"{one.name}: {one.enumeration or one.type}" for one in signal.parameters)
        boxes.append(_Box([f"«{signal.kind}» {name}", *parameters]))
    return boxes


def _boxes(metamodel: Metamodel) -> dict[str, _Box]:
    boxes = {ROOT: _Box([ROOT], True)}
    for name, one in metamodel.classes.items():
        title = "«defined» " * (one.definition is not None) + name
        boxes[name] = _Box([title, *(f"also a {parent}" for parent in one.parents[1:])], one.abstract)
    for attribute in metamodel.attributes:
        for owner in attribute.domain:
            boxes[owner].lines.append(f"{attribute.name}: {attribute.enumeration or attribute.type}")
    for name, reference in metamodel.references.items():
        for owner in reference.domain:
            boxes[owner].lines.append(
                f"{name} → {' or '.join(reference.range)} [{'0..1' if reference.functional else '*'}]"
            )
    return boxes
