"""Lays a sequence diagram out as SVG."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate

from markupsafe import Markup

from situate.report import svg
from situate.report.sequence import Arrow, Diagram, Frame, Note, Row, flatten
from situate.report.svg import LINE

_INSET = 10
_BOLD = "font-weight:bold"


def sequence_svg(diagram: Diagram) -> Markup:
    return _Layout(diagram).picture()


def _depth(rows: Sequence[Row]) -> int:
    return max((1 + _depth(inner) for row in rows if isinstance(row, Frame) for _, inner in row.operands), default=0)


class _Layout:
    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram
        names, rows = diagram.lifelines, list(flatten(diagram.rows))
        halves = [svg.text_width(name) / 2 + 14 for name in names]
        gaps = [left + right for left, right in zip(halves, [*halves[1:], 0], strict=True)]
        for row in rows:
            if isinstance(row, Arrow):
                left, right = sorted((names.index(row.sender), names.index(row.receiver)))
                span = range(left, max(right, left + 1))
                lacking = max(map(svg.text_width, textwrap.wrap(row.label, 48))) + 24 - sum(gaps[i] for i in span)
                gaps[span[-1]] += max(lacking, 0)
        margin = _INSET * (_depth(diagram.rows) + 1)
        needed = halves[0] + sum(gaps) + 2 * margin
        self._width = max(needed, 360 + 2 * margin)
        first = margin + halves[0] + (self._width - needed) / 2
        self._x = dict(zip(names, accumulate(gaps, initial=first), strict=False))
        self._y = 44.0
        self._drawn: list[Markup] = []

    def picture(self) -> Markup:
        self._rows(self._diagram.rows, _INSET / 2)
        heads = []
        for name, x in self._x.items():
            half = svg.text_width(name) / 2 + 8
            heads += [
                svg.line((x, 30), (x, self._y), stroke=svg.FAINT, dashed=True),
                svg.box(x - half, 6, 2 * half, 24),
            ]
            heads.append(svg.text(x, 10, name, "middle", _BOLD))
        return svg.picture(self._diagram.title, self._width, self._y + 4, *heads, *self._drawn)

    def _rows(self, rows: Sequence[Row], inset: float) -> None:
        for row in rows:
            match row:
                case Arrow():
                    self._arrow(row)
                case Note():
                    top, below = self._y, len(self._drawn)
                    self._y += 4
                    self._write(row.heading, row.lines, inset)
                    self._drawn.insert(below, svg.box(inset, top, self._width - 2 * inset, self._y + 4 - top, svg.TINT))
                    self._y += 4
                case Frame():
                    self._frame(row, inset)
            self._y += 8

    def _arrow(self, arrow: Arrow) -> None:
        start, end, colour = self._x[arrow.sender], self._x[arrow.receiver], svg.ALARM if arrow.marked else svg.INK
        for words in textwrap.wrap(arrow.label, 48):
            self._label(min(start, end) + 12, words, f"fill:{colour};{svg.HALO}")
        y = self._y + 2
        points = (
            [(start, y), (end, y)]
            if start != end
            else [(start, y), (start + 24, y), (start + 24, y + 10), (end, y + 10)]
        )
        self._drawn.append(svg.arrow(*points, stroke=colour))
        self._y = points[-1][1] + 2

    def _frame(self, frame: Frame, inset: float) -> None:
        top, colour = self._y, svg.ALARM if frame.operator == "neg" else svg.FAINT
        for index, (guard, rows) in enumerate(frame.operands):
            if index:
                self._drawn.append(
                    svg.line((inset, self._y), (self._width - inset, self._y), stroke=colour, dashed=True)
                )
            self._y += 3
            word = frame.operator if not index else "else" if frame.operator == "alt" else "and"
            self._write(word, [guard], inset, svg.HALO)
            self._y += 5
            self._rows(rows, inset + _INSET)
        self._drawn.append(svg.box(inset, top, self._width - 2 * inset, self._y - top, stroke=colour))

    def _write(self, heading: str, lines: Sequence[str], inset: float, style: str = "") -> None:
        """The heading, with the lines wrapped beside it."""
        top, left = self._y, inset + 14 + svg.text_width(heading)
        self._drawn.append(svg.text(inset + 6, top, heading, style=_BOLD))
        room = self._width - inset - left - 4
        for words in lines:
            letters = max(int(room * len(words) / (svg.text_width(words) or 1)), 8)
            for part in textwrap.wrap(words, letters, subsequent_indent="\xa0\xa0"):
                self._label(left, part, style)
        self._y = max(self._y, top + LINE)

    def _label(self, x: float, words: str, style: str = "") -> None:
        self._drawn.append(svg.text(x, self._y, words, style=style))
        self._y += LINE
