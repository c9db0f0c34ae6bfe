"""Lays a sequence diagram out as SVG.

The lifelines are spaced first, so that every label fits between its arrow's ends. Then the rows are drawn from the top
down. Each moves `_y` on, and what surrounds it, such as a note's box, is added once its height is known.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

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
    """How deeply the frames are nested."""
    depth = 0
    for row in rows:
        if isinstance(row, Frame):
            for _, operand in row.operands:
                depth = max(depth, 1 + _depth(operand))
    return depth


def _clock(time: float) -> str:
    return f"{round(time, 3):.15g} s"


def _unarrived(start: float, end: float, y: float, stroke: str, *, is_lost: bool) -> list[Markup]:
    """An arrow that stops short of its receiver. A lost one ends in a cross."""
    x = start + 0.7 * (end - start)
    if not is_lost:
        return [svg.arrow((start, y), (x, y), stroke=stroke), svg.line((x, y), (end, y), stroke=svg.FAINT, dashed=True)]
    cross = [svg.line((x - 4, y - side), (x + 4, y + side), stroke=svg.ALARM) for side in (-4, 4)]
    return [svg.line((start, y), (x, y), stroke=stroke), svg.element("g", *cross, style="stroke-width:2")]


def _gaps(names: list[str], halves: list[float], arrows: list[Arrow], *, is_trace: bool) -> list[float]:
    """From each lifeline to the next, and from the last to the edge. `halves` are half the widths of their heads."""
    gaps = [max(left + right, _LEAST_GAP) for left, right in pairwise(halves)] + halves[-1:]
    for arrow in arrows:
        left, right = sorted((names.index(arrow.sender), names.index(arrow.receiver)))
        # A trace has many long labels, which may overhang the lifelines to their right.
        span = range(left, len(names) if is_trace else max(right, left + 1))
        label = max(map(svg.text_width, svg.wrapped(arrow.label, _LABEL_WIDTH)), default=0)
        lacking = max(label + 24 - sum(gaps[index] for index in span), 0)
        for index in span:
            gaps[index] += lacking / len(span)
    return gaps


class _Layout:
    def __init__(self, diagram: Diagram, titled: bool) -> None:
        self._diagram = diagram
        names = diagram.lifelines
        rows = list(flatten(diagram.rows))
        times = [row.time for row in rows if not isinstance(row, Frame) and row.time is not None]
        self._left = max((svg.text_width(_clock(time)) + _INSET for time in times), default=0)
        halves = [svg.text_width(name) / 2 + 14 for name in names]
        gaps = _gaps(names, halves, [row for row in rows if isinstance(row, Arrow)], is_trace=bool(times))
        first_half = halves[0] if halves else 0
        margin = _INSET * (_depth(diagram.rows) + 1)
        needed = first_half + sum(gaps) + 2 * margin
        self._width = max(self._left + needed, _LEAST_WIDTH + 2 * margin)
        first = (self._left + self._width - needed) / 2 + margin + first_half
        self._x = dict(zip(names, accumulate(gaps, initial=first), strict=False))
        self._y = 6.0
        self._drawn: list[Markup] = []
        if titled:
            self._write(_INSET / 2, svg.wrapped(diagram.title, self._width - _INSET), BOLD)
            self._y += 8

    def picture(self) -> Markup:
        top = self._y
        if self._x:
            self._y += 36  # for the lifelines' heads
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
        start, end = self._x[arrow.sender], self._x[arrow.receiver]
        ink = _INKS[arrow.tone]
        style = f"fill:{ink};{svg.HALO}"
        if arrow.tone == "failed":
            style += f";{BOLD}"
        self._write(min(start, end) + 12, svg.wrapped(arrow.label, _LABEL_WIDTH), style)
        y = self._y + 2
        corners = [(start, y), (end, y)]
        if start == end:
            corners = [(start, y), (start + 24, y), (start + 24, y + 10), (end, y + 10)]
        stroke = svg.FAINT if arrow.tone == "faint" else ink
        if arrow.way == "whole" or start == end:
            self._drawn.append(svg.arrow(*corners, stroke=stroke))
        else:
            self._drawn += _unarrived(start, end, y, stroke, is_lost=arrow.way == "lost")
        self._y = corners[-1][1] + 2
        return y - LINE / 2

    def _note(self, note: Note, inset: float) -> float:
        """Gives the top of its first line."""
        top = self._y
        left = self._left + inset
        below = len(self._drawn)  # where the box goes, so that the text lies on top of it
        self._y += 3
        self._headed(note.heading, note.lines, inset, f"fill:{_INKS[note.tone]}")
        self._y += 3
        fill, stroke = (svg.PAPER, svg.ALARM) if note.tone == "failed" else (svg.TINT, svg.FAINT)
        self._drawn.insert(below, svg.box(left, top, self._width - inset - left, self._y - top, fill, stroke))
        return top + 3

    def _frame(self, frame: Frame, inset: float) -> None:
        top, right = self._y, self._width - inset
        separator = "else" if frame.operator == "alt" else "and"
        for index, (guard, rows) in enumerate(frame.operands):
            if index:
                self._drawn.append(svg.line((inset, self._y), (right, self._y), stroke=svg.FAINT, dashed=True))
            self._y += 3
            self._headed(separator if index else frame.operator, [guard], inset, svg.HALO)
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
