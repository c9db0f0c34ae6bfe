"""Builds SVG in which users' text stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

from markupsafe import Markup, escape

from situate.base.xml import xml_text
from situate.model.shape import Point

LINE = 16
"""The height of a line of text."""
_LETTER_WIDTH = 7.3
"""Pictures use a monospaced font, so that text can be measured without a browser."""


# A page sets the variables for its light and dark themes; a file on its own has the fallbacks.
INK = "var(--ink,#1c2430)"
PAPER = "var(--paper,#fff)"
FAINT = "var(--faint,#8893a2)"  # for lines
DIM = "var(--dim,#596575)"  # for text
TINT = "var(--tint,#eaf1fb)"
ACCENT = "var(--link,#1757b3)"
SECOND = "var(--unsure,#855a00)"  # beside the accent
ALARM = "var(--bad,#b3261e)"
BOLD = "font-weight:bold"
HALO = f"paint-order:stroke;stroke:{PAPER};stroke-width:4"
"""Keeps text readable where it crosses a line."""


def element(name: str, *content: str, style: str = "", **attributes: object) -> Markup:
    """`_` in an attribute's name stands for `-`. Content that is no Markup is escaped."""
    if style:
        attributes["style"] = style
    written = ""
    for key, value in attributes.items():
        if isinstance(value, float):
            value = round(value, 3)
        if value is not None:
            written += f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"'
    return Markup(xml_text(f"<{name}{written}>{Markup().join(content)}</{name}>"))


def picture(title: str, width: float, height: float, *content: str, left: float = 0, top: float = 0) -> Markup:
    return element(
        "svg",
        element("title", title),
        element("rect", x=left, y=top, width=width, height=height, style=f"fill:{PAPER}"),
        *content,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"{left:.1f} {top:.1f} {width:.1f} {height:.1f}",
        width=round(width),
        height=round(height),
        role="img",
        style=f"font:12px ui-monospace,Menlo,Consolas,monospace;fill:{INK}",
    )


def text_width(text: str) -> float:
    return _LETTER_WIDTH * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> Markup:
    """`y` is the top of the line."""
    return element("text", words, x=x, y=y + 12, text_anchor=anchor, style=style)


def box(x: float, y: float, width: float, height: float, fill: str = "none", stroke: str = FAINT) -> Markup:
    return element("rect", x=x, y=y, width=width, height=height, rx=3, style=f"fill:{fill};stroke:{stroke}")


def points(corners: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)


def line(*corners: Point, stroke: str = INK, dashed: bool = False) -> Markup:
    style = f"fill:none;stroke:{stroke}"
    if dashed:
        style += ";stroke-dasharray:4 4"
    return element("polyline", points=points(corners), style=style)


def arrow(*corners: Point, stroke: str = INK) -> Markup:
    # As complex numbers, points can be turned by a product: the head's two strokes lean to either side of the shaft.
    start, end = complex(*corners[-2]), complex(*corners[-1])
    back = (start - end) / (abs(start - end) or 1) * 8
    left, right = end + back * complex(1, 0.5), end + back * complex(1, -0.5)
    head = line((left.real, left.imag), corners[-1], (right.real, right.imag), stroke=stroke)
    return line(*corners, stroke=stroke) + head


def cut(words: str, letters: int) -> str:
    return words if len(words) <= letters else f"{words[: letters - 1]}…"


def wrapped_lines(lines: Iterable[str], width: float) -> list[str]:
    """Each of the lines is wrapped by itself."""
    parts = []
    for words in lines:
        parts += wrapped(words, width)
    return parts


def wrapped(words: str, width: float) -> list[str]:
    """Lines of about that width, in any script. Those after the first are indented, and a number keeps its unit."""
    letters = max(int(width * len(words) / (text_width(words) or 1)), 8)
    glued = re.sub(r"(?<=\d) ", "\0", words)  # textwrap does not break at this stand-in for the space
    lines = textwrap.wrap(glued, letters, subsequent_indent="\xa0\xa0", break_on_hyphens=False)
    return [one.replace("\0", " ") for one in lines]
