"""Builds SVG in which users' text stays text."""

import re
import unicodedata

from markupsafe import Markup, escape

LINE = 16
"""The height of a line of text."""

NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

# A page sets the variables for its light and dark themes; a file on its own has the fallbacks.
INK, PAPER, FAINT = "var(--ink,#1c2430)", "var(--paper,#fff)", "var(--faint,#8893a2)"
TINT, ALARM = "var(--tint,#eaf1fb)", "var(--bad,#b3261e)"
HALO = f"paint-order:stroke;stroke:{PAPER};stroke-width:4"
"""Keeps text readable where it crosses a line."""


def element(name: str, *content: str, style: str = "", **attributes: object) -> Markup:
    """`_` in an attribute's name stands for `-`. Content that is no Markup is escaped."""
    pairs = {key.rstrip("_").replace("_", "-"): value for key, value in {**attributes, "style": style or None}.items()}
    written = "".join(
        f' {key}="{escape(round(value, 3) if isinstance(value, float) else value)}"'
        for key, value in pairs.items()
        if value is not None
    )
    return Markup(NOT_IN_XML.sub("\ufffd", f"<{name}{written}>{Markup().join(content)}</{name}>"))


def picture(title: str, width: float, height: float, *content: str, left: float = 0, top: float = 0) -> Markup:
    return element(
        "svg",
        element("title", title),
        element("rect", x=left, y=top, width=width, height=height, style=f"fill:{PAPER}"),
        *content,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"{left:.1f} {top:.1f} {width:.1f} {height:.1f}",
        width=round(width),
        role="img",
        style=f"font:12px ui-monospace,Menlo,Consolas,monospace;fill:{INK}",
    )


def text_width(text: str) -> float:
    return 7.3 * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> Markup:
    """`y` is the top of the line."""
    return element("text", words, x=x, y=y + 12, text_anchor=anchor, style=style)


def box(x: float, y: float, width: float, height: float, fill: str = "none", stroke: str = FAINT) -> Markup:
    return element("rect", x=x, y=y, width=width, height=height, rx=3, style=f"fill:{fill};stroke:{stroke}")


def line(*points: tuple[float, float], stroke: str = INK, dashed: bool = False) -> Markup:
    style = f"fill:none;stroke:{stroke}{';stroke-dasharray:4 4' * dashed}"
    return element("polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points), style=style)


def arrow(*points: tuple[float, float], stroke: str = INK) -> Markup:
    start, end = complex(*points[-2]), complex(*points[-1])
    back = (start - end) / (abs(start - end) or 1) * 8
    left, right = end + back * complex(1, 0.5), end + back * complex(1, -0.5)
    return line(*points, stroke=stroke) + line(
        (left.real, left.imag), points[-1], (right.real, right.imag), stroke=stroke
    )
