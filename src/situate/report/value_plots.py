"""Plots the values that a requirement reads, over the excerpt in which it failed."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise

from markupsafe import Markup

from situate.base.units import unit_named
from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.scenario import Final, Interim, MessageStep, Requirement, Scenario
from situate.model.specification import Specification
from situate.model.verdict import Failure
from situate.model.wording import describe
from situate.report import svg
from situate.report.excerpt import Curve, Excerpt
from situate.semantics.paths import Guard, all_steps, assert_paths, trigger_paths

_QUANTITIES = 4
_WIDTH, _HEIGHT = 280, 56  # of one plot
_BAND = 18  # the height of the plot of a value that is no number
_LEFT, _RIGHT = 56, 72  # the room beside it, for its scale and its limits

Limits = dict[float, str]
"""The values with which a quantity is compared, each as it was written."""


def quantities_of(
    specification: Specification, requirement: Requirement | None, failure: Failure
) -> dict[Expression, Limits]:
    """A few of the attributes and measures that it compares, of the failure's objects: first those in its reason."""
    known = {*failure.binding, *(one.id for one in (specification.site.objects if specification.site else ()))}
    found = limits_in(_comparisons(requirement), known)
    ranked = sorted(found.items(), key=lambda item: describe(item[0]) not in failure.reason)
    return dict(ranked[:_QUANTITIES])


def limits_in(comparisons: Iterable[e.Compare], known: set[str]) -> dict[Expression, Limits]:
    """The attributes and measures in them that are of the `known` objects alone."""
    found: dict[Expression, Limits] = {}
    for comparison in comparisons:
        for side, other in (comparison.left, comparison.right), (comparison.right, comparison.left):
            quantity = side.operand if isinstance(side, e.Converted) else side
            for part in e.walk(quantity):
                if isinstance(part, e.Read | e.Measure) and known >= set(e.own_objects(part)):
                    found.setdefault(part, {})
            if quantity in found and isinstance(other, e.Constant) and not isinstance(other.value, bool | str):
                unit = unit_named(side.unit if isinstance(side, e.Converted) else "")
                found[quantity][unit.from_si(float(other.value))] = describe(other)
    return found


def _comparisons(requirement: Requirement | None) -> Iterator[e.Compare]:
    if requirement is not None:
        for condition in _conditions(requirement):
            yield from (node for node in e.walk(condition) if isinstance(node, e.Compare))


def _conditions(requirement: Requirement) -> Iterator[Expression]:
    """What is demanded comes before what sets it off."""
    if not isinstance(requirement, Scenario):
        yield requirement.formula
        return
    for step in all_steps((*assert_paths(requirement), *trigger_paths(requirement))):
        match step:
            case Interim() | Final():
                yield from step.fragment.conditions
            case Guard(condition=condition) | MessageStep(where=condition) if condition is not None:
                yield condition
    yield from requirement.initial.conditions


def values_svg(excerpt: Excerpt, limits: Mapping[Expression, Limits]) -> Markup | None:
    """A plot for each quantity that had a value. `data-axis` has the x of the excerpt's start and of its end."""
    curves = {quantity: curve for quantity, curve in excerpt.curves.items() if _has_value(curve)}
    if not curves or excerpt.end <= excerpt.start:
        return None

    def across(time: float) -> float:
        return _LEFT + _WIDTH * (time - excerpt.start) / (excerpt.end - excerpt.start)

    parts: list[Markup] = []
    cursors: list[Markup] = []  # which the page's slider moves
    y = 4.0
    for quantity, curve in curves.items():
        parts.append(svg.text(_LEFT, y, quantity_title(e.rename(quantity, excerpt.failure.binding))))
        numbers = [(across(time), value) for time, value in curve if not isinstance(value, str)]
        if len(numbers) == len(curve):
            height = _HEIGHT
            parts += _plot(numbers, limits[quantity], y + svg.LINE + 6)
        else:
            height = _BAND - 8
            parts += _band([(across(time), value) for time, value in curve], y + svg.LINE + 2)
        cursors.append(svg.line((0, y + svg.LINE + 2), (0, y + svg.LINE + height + 10), stroke=svg.FAINT))
        y += svg.LINE + height + 18
    dim = f"fill:{svg.DIM}"
    x = across(excerpt.failure.triggered)
    parts += [
        svg.text(_LEFT, y - 8, f"{round(excerpt.start, 2):.15g} s", style=dim),
        svg.text(_LEFT + _WIDTH, y - 8, f"{round(excerpt.end, 2):.15g} s", "end", dim),
    ]
    parts.append(svg.element("g", *cursors, transform=f"translate({x:.1f})", data_axis=f"[{_LEFT},{_LEFT + _WIDTH}]"))
    return svg.picture("The values that the requirement reads", _LEFT + _WIDTH + _RIGHT, y + 12, *parts)


def _has_value(curve: Curve) -> bool:
    return any(isinstance(value, str) or math.isfinite(value) for _, value in curve)


def quantity_title(quantity: Expression) -> str:
    label = svg.cut(describe(quantity), 40)
    unit = None
    if isinstance(quantity, e.Measure):
        unit = e.MEASURES[quantity.name][1]
    elif isinstance(quantity, e.Read):
        unit = {**e.MOTION_ATTRIBUTES, **e.BUILT_IN_ATTRIBUTES}.get(quantity.attribute)
    return f"{label} in {unit}" if unit else label


def _band(curve: Curve, top: float) -> Iterator[Markup]:
    """A box for each stretch in which the value stays the same, with its words if they fit. Times are pixels."""
    stretches = [next(group) for _, group in groupby(curve, lambda point: str(point[1]))]
    for (start, value), (end, _) in pairwise([*stretches, (_LEFT + _WIDTH, "")]):
        if isinstance(value, str):
            box = svg.box(start, top, max(end - start, 1), _BAND, svg.PAPER if value == "false" else svg.TINT)
            letters = int((end - start - 4) / svg.text_width("n"))
            words = svg.text(start + 3, top + 1, svg.cut(value, letters), style="font-size:11px") if letters > 1 else ""
            yield svg.element("g", svg.element("title", value), box, words)


def _plot(curve: list[tuple[float, float]], limits: Limits, top: float) -> Iterator[Markup]:
    """`curve` has pixels for its times."""
    values = [value for _, value in curve] + list(limits)
    values = [value for value in values if math.isfinite(value)]
    low, high = min(values), max(values)

    def up(value: float) -> float:
        return top + _HEIGHT * ((high - value) / (high - low) if high > low else 0.5)

    yield svg.box(_LEFT, top - 4, _WIDTH, _HEIGHT + 8, svg.TINT, "none")
    for value in dict.fromkeys((low, high)):
        yield svg.text(_LEFT - 4, up(value) - 8, f"{value:.3g}", "end", f"fill:{svg.DIM};font-size:11px")
    labelled = -math.inf
    for value, words in sorted(limits.items(), reverse=True):
        yield svg.line((_LEFT, up(value)), (_LEFT + _WIDTH, up(value)), stroke=svg.ALARM, dashed=True)
        if up(value) - labelled >= 11:  # else it would overlap the label above
            labelled = up(value)
            yield svg.text(
                _LEFT + _WIDTH + 4, labelled - 8, svg.cut(words, 10), style=f"fill:{svg.ALARM};font-size:11px"
            )
    # Each value holds until the next. The line breaks where there is none.
    segments = pairwise([*curve, (_LEFT + _WIDTH, math.nan)])
    for is_known, steps in groupby(segments, lambda step: math.isfinite(step[0][1])):
        if is_known:
            corners = []
            for (start, value), (end, _) in steps:
                corners += [(start, up(value)), (end, up(value))]
            yield svg.element("g", svg.line(*corners, stroke=svg.ACCENT), style="stroke-width:1.5")
