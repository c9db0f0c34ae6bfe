"""Type-checks criteria, and spells their factors out into levels."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from situate.base.diagnostic import suggest
from situate.language.constants import folded
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import Type
from situate.model import expression as e
from situate.model.criterion import Combination, Criterion, Factor, Layout, Level
from situate.model.expression import Expression


def check_criterion(checker: Checker, node: Syntax, heading: dict[str, Any]) -> Criterion:
    fragment = checker.fragment(node.all("scope")[0].parts[0], Scope())
    scope = Scope().with_variables(fragment.variables)
    during, hits, cutoff = node.find("during"), node.find("hits"), node.find("cutoff")
    return Criterion(
        **heading,
        scope=fragment,
        during=during and checker.fragment(during.parts[0], scope),
        layout=_layout(checker, node.parts[-1], scope),
        hits=checker.constants.whole_number(hits.parts[0], least=1) if hits else 1,
        cutoff=_likelihood(checker, cutoff.parts[0]) if cutoff else 0.0,
    )


def _layout(checker: Checker, node: Syntax, scope: Scope) -> Layout:
    if node.kind == "factor":
        levels = _levels(checker, node.parts[0], scope)
        return Factor(node.parts[0].text, _weighted(checker, levels, node) if node.find("likelihood") else levels)
    written = node.parts[1:] if node.kind == "n_way" else node.parts
    match node.kind:
        case "n_way":
            strength = checker.constants.whole_number(node.parts[0], least=1)
        case "crossing":  # a * b
            strength = len(written)
        case _:  # a + b
            strength = 1
    if strength > len(written):
        raise node.error(f"there are no {strength} of {len(written)} factors")
    parts: dict[Layout, None] = {}
    for part in written:
        layout = _layout(checker, part, scope)
        if layout in parts:
            raise part.error(f"'{part.text}' is listed twice")
        parts[layout] = None
    return Combination(strength, tuple(parts))


def _levels(checker: Checker, node: Syntax, scope: Scope) -> tuple[Level, ...]:
    if node.kind in ("fragment", "use"):
        condition = checker.closed(node, scope)
        return Level("true", condition), Level("false", e.Not(condition))
    if node.kind == "read":
        return _listed_values(checker, node, scope)
    if node.name == "type" and len(node.parts) == 2:
        name, type = checker.object(node.parts[1], scope)
        classes = checker.metamodel.concrete(type) or (type,)
        # Objects of just this class are no level where it has subclasses, unless all of those are defined ones.
        if any(one != type and not checker.metamodel.classes[one].definition for one in classes):
            classes = tuple(one for one in classes if one != type)
        return tuple(Level(one, e.IsA(name, one, exact=True)) for one in classes)
    if node.name == "bins" and len(node.parts) >= 4:
        return _bins(checker, node.parts[1], node.parts[2:], scope)
    raise node.error(
        f"'{node.text}' is no factor", "use an attribute, { a condition }, type(x) or bins(value, edge, edge, …)"
    )


def _listed_values(checker: Checker, node: Syntax, scope: Scope) -> tuple[Level, ...]:
    """A level for each value of an attribute that has a list of them."""
    value = checker.typed(node, scope)
    name, type = checker.object(node.parts[0], scope)
    attribute = checker.vocabulary.attribute_at(node.parts[1], type)
    values: dict[str, e.Value]  # by their labels
    if value.type.enumeration:
        values = {word: word for word in checker.metamodel.enumerations[value.type.enumeration].values}
    elif value.type.kind == "boolean":
        values = {"true": True, "false": False}
    elif attribute.numbers:
        values = {f"{number:.15g}": number for number in attribute.numbers}
    else:
        hint = f"cut it into bins, as in bins({node.text}, 0, 10, 20), or state a condition in braces"
        raise node.error(f"'{node.text}' is {value.type}, and has no list of values", hint)
    read = e.Read(name, attribute.name)
    return tuple(Level(label, e.Compare("==", read, e.Constant(one))) for label, one in values.items())


def _bins(checker: Checker, node: Syntax, edges: tuple[Syntax, ...], scope: Scope) -> tuple[Level, ...]:
    """Each bin holds its lower edge, and the last its upper edge too."""
    value = checker.typed(node, scope)
    number = checker.expect(node, scope, Type("number", value.type.dimension))
    bounds: list[tuple[Syntax, Expression]] = []
    last = -float("inf")
    for edge in edges:
        bound = folded(checker.expect(edge, scope, value.type))
        if not isinstance(bound, e.Constant) or float(bound.value) <= last:
            raise edge.error("the edges of bins must be numbers that rise")
        last = float(bound.value)
        bounds.append((edge, bound))
    levels = []
    for (start, low), (end, high) in pairwise(bounds):
        below = e.Compare("<=" if end is edges[-1] else "<", number, high)
        levels.append(Level(f"{start.text} .. {end.text}", e.And((e.Compare(">=", number, low), below))))
    return tuple(levels)


def _weighted(checker: Checker, levels: tuple[Level, ...], node: Syntax) -> tuple[Level, ...]:
    """The levels that are not listed share what is left. A bin is listed by its lower edge."""
    labels = [level.label.partition(" .. ")[0] if node.name == "bins" else level.label for level in levels]
    listed: dict[str, float] = {}
    for likelihood in node.all("likelihood"):
        key, value = likelihood.parts
        label = key.string if key.kind == "STRING" else key.text.strip("`")
        if label not in labels or label in listed:
            raise key.error(f"'{label}' is not one of the factor's values, or is listed twice", suggest(label, labels))
        listed[label] = _likelihood(checker, value)
    left, others = 1 - sum(listed.values()), len(labels) - len(listed)
    if left < -1e-9:
        raise node.error("the likelihoods add up to more than 1")
    share = max(left, 0.0) / max(others, 1)
    return tuple(
        replace(level, likelihood=listed.get(label, share)) for level, label in zip(levels, labels, strict=True)
    )


def _likelihood(checker: Checker, node: Syntax) -> float:
    low, high = checker.constants.shares(node)
    if low != high or high > 1:
        raise node.error("a likelihood lies between 0 and 1")
    return low
