"""Plots the history of a search, the growth of coverage, and the factors of an explanation."""

from itertools import chain

from markupsafe import Markup

from situate.report import svg
from situate.search.explaining.explanation import LABELS, Explanation, RankedFactor
from situate.search.table import SearchHistory
from situate.store.further import Further

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8893a2", "#7f5fc4")
_MARGIN = 12
_WIDTH, _HEIGHT = 420, 200  # of a history's axes
_FACTORS = 8  # of each group
_BAR = 160  # the length of a score of 1
_CELL, _ROW = 84, 22  # the width and height for one mean outcome
_NAME = 44  # letters


def history_svg(history: SearchHistory) -> Markup | None:
    """The best value so far, for the first curves. None for a search that found no value."""
    curves = [(label, curve) for label, curve in history.curves.items() if curve][: len(_COLOURS)]
    if not curves:
        return None
    values: list[float] = []
    for _, curve in curves:
        values += [value for _, value in curve]
    low, high = min(values), max(values)
    last = max(history.simulations, 1, *(curve[-1][0] for _, curve in curves))
    left = _MARGIN + max(svg.text_width(f"{_number(value)} ") for value in (low, high))
    top = _MARGIN + 1.5 * svg.LINE
    right, bottom = left + _WIDTH, top + _HEIGHT

    def point(simulations: int, value: float) -> tuple[float, float]:
        share = (value - low) / (high - low) if high > low else 1
        return left + _WIDTH * simulations / last, bottom - _HEIGHT * share

    parts = [
        svg.text(_MARGIN, _MARGIN, history.measure),
        svg.line((left, top), (left, bottom), (right, bottom), stroke=svg.FAINT),
        *(svg.text(left - 6, point(0, value)[1] - 8, _number(value), "end") for value in dict.fromkeys((low, high))),
        svg.text(left, bottom + 4, "0"),
        svg.text((left + right) / 2, bottom + 4, "simulations", "middle"),
        svg.text(right, bottom + 4, str(last), "end"),
    ]
    for index, ((label, curve), colour) in enumerate(zip(curves, _COLOURS, strict=False)):
        ends = [*(simulations for simulations, _ in curve[1:]), last]
        steps = []
        for (start, value), end in zip(curve, ends, strict=True):
            steps += [point(start, value), point(end, value)]
        y = top + index * svg.LINE
        parts += [svg.element("g", svg.line(*steps, stroke=colour), style="stroke-width:2")]
        parts += [svg.box(right + _MARGIN, y + 3, 10, 10, colour, colour), svg.text(right + 28, y, _cut(label))]
    legend = 28 + max(svg.text_width(_cut(label)) for label, _ in curves)
    width = max(right + legend, svg.text_width(history.measure) + _MARGIN) + _MARGIN
    return svg.picture(f"{history.search}: {history.measure}", width, bottom + 2 * svg.LINE, *parts)


def growth_svgs(further: Further) -> list[Markup]:
    """A plot for the goals and one for the interactions, as far as there are any."""
    curves = {
        "goals": [(point.tests, float(point.goals)) for point in further.growth if point.goals],
        "interactions": [(point.tests, float(point.interactions)) for point in further.growth if point.interactions],
    }
    plots = []
    for name, curve in curves.items():
        measure = f"{name} covered"
        history = SearchHistory(
            search="fresh tests", measure=measure, simulations=further.tests, curves={name: tuple(curve)}
        )
        plots.append(history_svg(history) if further.tests else None)
    return [plot for plot in plots if plot]


def explanation_svg(explanation: Explanation) -> Markup:
    """A row for each of the first factors: its score, and the mean outcome for each label, darker where it is worse."""
    groups = {"may lead to it": explanation.factors[:_FACTORS], "comes with it": explanation.effects[:_FACTORS]}
    factors = list(chain.from_iterable(groups.values()))
    means: list[float] = []
    for factor in factors:
        means += [mean for mean in factor.outcomes.values() if mean is not None]
    low, high = min(means, default=0.0), max(means, default=0.0)
    best, worst = (high, low) if explanation.lowest else (low, high)
    # The columns: names, then bars from this x, then the mean outcomes from that one.
    bars = 2 * _MARGIN + max(map(svg.text_width, (*groups, *map(_name, factors))))
    cells = bars + _BAR + 48
    y = float(_MARGIN)
    title = f"What goes with a {'low' if explanation.lowest else 'high'} {_cut(explanation.outcome)}"
    parts = [svg.text(_MARGIN, y, title, style="font-weight:bold")]
    for heading, group in groups.items():
        if not group:
            continue
        y += 1.5 * _ROW
        faint = f"fill:{svg.DIM}"
        top = y + _ROW - 4
        parts += [svg.text(_MARGIN, y, heading, style=faint), svg.text(bars, y, "score; dashed: chance", style=faint)]
        parts += [svg.text(cells + (at + 0.5) * _CELL, y, label, "middle", faint) for at, label in enumerate(LABELS)]
        for factor in group:
            y += _ROW
            colour = svg.ALARM if factor.score > explanation.chance else svg.FAINT
            parts += [
                svg.text(_MARGIN, y, _name(factor)),
                svg.box(bars, y + 2, _BAR * factor.score, 12, colour, colour),
            ]
            parts.append(svg.text(bars + _BAR + 6, y, f"{factor.score:.2f}"))
            if tuple(factor.outcomes) == LABELS:  # a column of texts has labels of its own
                parts += _outcome_cells(factor, cells, y, best, worst)
        chance = bars + _BAR * explanation.chance
        parts += [svg.line((chance, top), (chance, y + _ROW - 4), dashed=True)]
    return svg.picture(title, cells + len(LABELS) * _CELL + _MARGIN, y + _ROW + _MARGIN, *parts)


def _outcome_cells(factor: RankedFactor, left: float, y: float, best: float, worst: float) -> list[Markup]:
    parts = []
    for at, mean in enumerate(factor.outcomes.values()):
        if mean is not None:
            shade = svg.box(left + at * _CELL, y - 2, _CELL - 2, _ROW - 2, svg.ALARM, "none")
            parts.append(svg.element("g", shade, opacity=0.05 + 0.5 * (mean - best) / (worst - best or 1)))
            parts.append(svg.text(left + (at + 0.5) * _CELL, y, f"{mean:.3g}", "middle"))
    return parts


def _name(factor: RankedFactor) -> str:
    return f"{_cut(factor.column)}: {_cut(factor.label)}"


def _number(value: float) -> str:
    """A count is written in full."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def _cut(text: str) -> str:
    return svg.cut(text, _NAME)
