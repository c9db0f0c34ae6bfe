"""Draws a metamodel as a class diagram: a tree from left to right, with each class's features in its box."""

from collections import defaultdict
from dataclasses import dataclass

from situate.model.metamodel import ROOT, Metamodel
from situate.report.svg import FAINT, INK, LINE, PAPER, TINT, box, element, line, picture, text, text_width

_PAD, _GAP, _STEP = 6, 10, 44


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
    for name, one in metamodel.classes.items():
        children[(*one.parents, ROOT)[0]].append(name)
    edges: list[str] = []

    def lay_out(name: str, x: float, y: float) -> float:
        """Places the class and those below it, and gives the first free height."""
        own, free = boxes[name], y
        own.x, own.y = x, y
        right, middle = x + own.width, y + LINE / 2 + 2
        for child in children[name]:
            level = free + LINE / 2 + 2
            edges.append(
                line(
                    (right, middle),
                    (right + _STEP / 2, middle),
                    (right + _STEP / 2, level),
                    (right + _STEP, level),
                    stroke=FAINT,
                )
            )
            free = lay_out(child, right + _STEP, free)
        if children[name]:
            corners = f"{right:.1f},{middle:.1f} {right + 10:.1f},{middle - 6:.1f} {right + 10:.1f},{middle + 6:.1f}"
            edges.append(element("polygon", points=corners, style=f"fill:{PAPER};stroke:{INK}"))
        return max(free, y + own.height + _GAP)

    bottom = lay_out(ROOT, _GAP, _GAP)
    others = [_Box([f"«enumeration» {name}", *one.values]) for name, one in metamodel.enumerations.items()]
    for name, signal in metamodel.signals.items():
        others.append(
            _Box([f"«{signal.kind}» {name}", *(f"{p.name}: {p.enumeration or p.type}" for p in signal.parameters)])
        )
    for other in others:
        other.y, bottom = bottom, bottom + other.height + _GAP
    everything = [*boxes.values(), *others]
    width = max(one.x + one.width for one in everything) + _GAP
    return picture(f"The classes of {metamodel.name}", width, bottom, *edges, *(one.drawn() for one in everything))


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
