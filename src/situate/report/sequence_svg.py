"""Lays a sequence diagram out as SVG."""

from collections.abc import Sequence
from itertools import accumulate

from markupsafe import Markup

from situate.report import svg
from situate.report.sequence import Arrow, Diagram, Frame, Note, Row, flatten
from situate.report.svg import BOLD, LINE

_INSET = 10
_LEAST_WIDTH = 360
_LEAST_GAP = 110
_LABEL_WIDTH = 350
_INKS = {"plain": svg.INK, "faint": svg.DIM, "failed": svg.ALARM}


def sequence_svg(diagram: Diagram, *, titled: bool = False) -> Markup:
    """A row of a trace has its time to its left, and as `data-time`."""
    return _Layout(diagram, titled).picture()


def _depth(rows: Sequence[Row]) -> int:
    return max((1 + _depth(inner) for row in rows if isinstance(row, Frame) for _, inner in row.operands), default=0)


def _clock(time: float) -> str:
    return f"{round(time, 3):.15g} s"


class _Layout:
    def __init__(self, diagram: Diagram, titled: bool) -> None:
        self._diagram = diagram
        names, rows = diagram.lifelines, list(flatten(diagram.rows))
        times = [row.time for row in rows if not isinstance(row, Frame) and row.time is not None]
        self._left = max((svg.text_width(_clock(time)) + _INSET for time in times), default=0)
        halves = [svg.text_width(name) / 2 + 14 for name in names]
        gaps = [left + right for left, right in zip(halves, [*halves[1:], 0], strict=False)]
        gaps[:-1] = (max(gap, _LEAST_GAP) for gap in gaps[:-1])
        for arrow in (row for row in rows if isinstance(row, Arrow)):
            left, right = sorted((names.index(arrow.sender), names.index(arrow.receiver)))
            # A trace has many long labels, which may overhang the lifelines to their right.
            span = range(left, len(names) if times else max(right, left + 1))
            label = max(map(svg.text_width, svg.wrapped(arrow.label, _LABEL_WIDTH)), default=0)
            lacking = max(label + 24 - sum(gaps[index] for index in span), 0)
            for index in span:
                gaps[index] += lacking / len(span)
        margin = _INSET * (_depth(diagram.rows) + 1)
        needed = sum(halves[:1]) + sum(gaps) + 2 * margin
        self._width = max(self._left + needed, _LEAST_WIDTH + 2 * margin)
        first = (self._left + self._width - needed) / 2 + margin + sum(halves[:1])
        self._x = dict(zip(names, accumulate(gaps, initial=first), strict=False))
        self._y = 6.0
        self._drawn: list[Markup] = []
        if titled:
            self._write(_INSET / 2, svg.wrapped(diagram.title, self._width - _INSET), BOLD)
            self._y += 8

    def picture(self) -> Markup:
        top = self._y
        self._y += 36 * bool(self._x)
        self._rows(self._diagram.rows, _INSET / 2)
        heads = []
        for name, x in self._x.items():
            half = svg.text_width(name) / 2 + 8
            heads += [
                svg.line((x, top + 24), (x, self._y), stroke=svg.FAINT, dashed=True),
                svg.box(x - half, top, 2 * half, 24),
                svg.text(x, top + 4, name, "middle", BOLD),
            ]
        return svg.picture(self._diagram.title, self._width, self._y + 4, *heads, *self._drawn)

    def _rows(self, rows: Sequence[Row], inset: float) -> None:
        for row in rows:
            first = len(self._drawn)
            if isinstance(row, Frame):
                self._frame(row, inset)
            else:
                top = self._arrow(row) if isinstance(row, Arrow) else self._note(row, inset)
                if row.time is not None:
                    clock = svg.text(self._left - 2, top, _clock(row.time), "end", f"fill:{svg.DIM}")
                    self._drawn[first:] = [svg.element("g", clock, *self._drawn[first:], data_time=row.time)]
            self._y += 8

    def _arrow(self, arrow: Arrow) -> float:
        """Gives the top of a line of text that is level with it."""
        start, end, ink = self._x[arrow.sender], self._x[arrow.receiver], _INKS[arrow.tone]
        style = f"fill:{ink};{svg.HALO}" + f";{BOLD}" * (arrow.tone == "failed")
        self._write(min(start, end) + 12, svg.wrapped(arrow.label, _LABEL_WIDTH), style)
        y = self._y + 2
        loop = [(start + 24, y), (start + 24, y + 10), (end, y + 10)]
        corners = [(start, y), *(loop if start == end else [(end, y)])]
        self._drawn.append(svg.arrow(*corners, stroke=svg.FAINT if arrow.tone == "faint" else ink))
        self._y = corners[-1][1] + 2
        return y - LINE / 2

    def _note(self, note: Note, inset: float) -> float:
        """Gives the top of its first line."""
        top, below, left = self._y, len(self._drawn), self._left + inset
        self._y += 3
        self._headed(note.heading, note.lines, inset, f"fill:{_INKS[note.tone]}")
        self._y += 3
        fill, stroke = (svg.PAPER, svg.ALARM) if note.tone == "failed" else (svg.TINT, svg.FAINT)
        self._drawn.insert(below, svg.box(left, top, self._width - inset - left, self._y - top, fill, stroke))
        return top + 3

    def _frame(self, frame: Frame, inset: float) -> None:
        top, right = self._y, self._width - inset
        for index, (guard, rows) in enumerate(frame.operands):
            if index:
                self._drawn.append(svg.line((inset, self._y), (right, self._y), stroke=svg.FAINT, dashed=True))
            self._y += 3
            word = frame.operator if not index else "else" if frame.operator == "alt" else "and"
            self._headed(word, [guard], inset, svg.HALO)
            self._y += 5
            self._rows(rows, inset + _INSET)
        self._drawn.append(svg.box(inset, top, right - inset, self._y - top))

    def _headed(self, heading: str, lines: Sequence[str], inset: float, style: str) -> None:
        """The heading, with the lines wrapped beside it."""
        top, left = self._y, self._left + inset + 6
        self._drawn.append(svg.text(left, top, heading, style=f"{style};{BOLD}"))
        left += svg.text_width(heading) + 8
        for words in lines:
            self._write(left, svg.wrapped(words, self._width - inset - left - 4), style)
        self._y = max(self._y, top + LINE)

    def _write(self, x: float, lines: Sequence[str], style: str) -> None:
        for words in lines:
            self._drawn.append(svg.text(x, self._y, words, style=style))
            self._y += LINE
