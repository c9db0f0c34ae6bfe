"""Reads an atom's margins at all instants of a row of samples, as `conditions` would at each of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, reduce
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from situate.model import expression as e
from situate.model.expression import Expression
from situate.oracle.changes import Binding
from situate.oracle.samples.columns import MOST_BINDINGS, Objects, Samples, Unreadable, Values
from situate.oracle.temporal.conditions import Snapshot
from situate.oracle.temporal.operators import ConditionAtom
from situate.oracle.temporal.plan import PropertyPlan
from situate.oracle.temporal.signals import BARELY, NO, YES, MarginSignal
from situate.semantics.normal_form import Literal, unfold
from situate.semantics.unknowns import Unshown, with_unknowns


class Course(NamedTuple):
    """Of one atom for one tuple of objects, in a row."""

    margins: MarginSignal  # from the row's first instant on
    reading_ticks: list[int]
    readings: list[tuple[object, ...]]


class SampledMargins:
    def __init__(self, samples: Samples, plan: PropertyPlan, snapshot: Snapshot) -> None:
        self._samples, self._plan, self._snapshot = samples, plan, snapshot
        self.ticks = 2 * samples.times

    def courses(
        self, atom: ConditionAtom, keys: Collection[Binding], *, takes_readings: bool
    ) -> Iterator[tuple[Binding, Course]]:
        if len(keys) > MOST_BINDINGS:
            raise Unreadable
        quantities = self._plan.probes[atom].quantities if takes_readings else ()
        for key in keys:
            yield key, self._course(atom.condition, dict(zip(atom.variables, key, strict=True)), atom.true, quantities)

    def _course(self, node: Expression, objects: Objects, true: bool, quantities: Iterable[Expression]) -> Course:
        """The quantities are noted where the condition is false."""
        margins = self._at_instants(self._margins(node, objects, true))
        changed = np.flatnonzero(_has_changed(margins))
        signal = MarginSignal(self.ticks[changed].tolist(), margins[changed].tolist())
        columns = [self._at_instants(self._samples.quantity(one, objects)) for one in quantities]
        if not columns:
            return Course(signal, [], [])
        is_false = margins < 0
        noted = np.flatnonzero(is_false & reduce(np.logical_or, map(_has_changed, (is_false, *columns))))
        readings = list(zip(*(column[noted].tolist() for column in columns), strict=True))
        return Course(signal, self.ticks[noted].tolist(), readings)

    def _at_instants(self, values: Values) -> NDArray[np.float64]:
        return np.broadcast_to(values, len(self.ticks) + 1)[1:]

    def _margins(self, node: Expression, objects: Objects, true: bool) -> Values:
        samples = self._samples
        if isinstance(node, e.Has) or not samples.moves(node, objects):
            margin = self._plan.margin_of(node, tuple(objects), true)
            least, most = self._snapshot.bounds(margin, tuple(objects.values()))
            if least != most:
                raise Unreadable
            return most
        unfolded = unfold(node, true)
        if not isinstance(unfolded, Literal):
            return _joined(unfolded.every, (self._margins(part, objects, wanted) for part, wanted in unfolded.parts))
        if unfolded.atom is not node:
            return self._margins(unfolded.atom, objects, unfolded.truth)
        if _may_be_unknown(node, self._snapshot.unshown):
            raise Unreadable
        match node:
            case e.Related(_, names, body):
                if all(samples.entity(name, objects).present for name in names):
                    return self._margins(body, objects, true)
                return NO if true else YES
            case e.Exists(fragment):
                body, choices = e.all_of(fragment.conditions), samples.all_bindings(fragment, objects)
                return _joined(not true, map(self._margins, repeat(body), choices, repeat(true)))
            case e.Compare(word) if word not in ("==", "!=") and not self._plan.is_witness:
                return self._ordering(node, objects, true)
            case e.Compare():
                return np.where(samples.values(node, objects) == true, YES, NO)
        raise Unreadable

    def _ordering(self, node: e.Compare, objects: Objects, true: bool) -> Values:
        higher, lower = (node.left, node.right) if (">" in node.operator) == true else (node.right, node.left)
        spare = self._samples.numbers(higher, objects) - self._samples.numbers(lower, objects)
        on_the_limit = BARELY if ("=" in node.operator) == true else -BARELY
        return np.where(spare >= self._snapshot.enough, YES, np.where(spare == 0, on_the_limit, spare))


@lru_cache(maxsize=4096)
def _may_be_unknown(node: Expression, unshown: Unshown) -> bool:
    """Even though all the numbers that it reads have values."""
    return e.contains(node, e.Count, e.Choice) or with_unknowns(node, unshown) != node


def _joined(every: bool, parts: Iterable[Values]) -> Values:
    deciding = NO if every else YES
    result: Values = -deciding
    for part in parts:
        if np.ndim(part) == 0 and part == deciding:
            return deciding
        result = np.minimum(result, part) if every else np.maximum(result, part)
    return result


def _has_changed(values: NDArray[np.generic]) -> NDArray[np.bool]:
    return np.append(True, values[1:] != values[:-1])
