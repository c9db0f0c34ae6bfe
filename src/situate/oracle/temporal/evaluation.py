"""Turns the history of a property's atoms into the signals of its operators.

Every operator takes time in proportion to the segments of its operands, whatever its window. A signal is right from
the tick from which `finality.needed_from` has kept its history, and means nothing before it.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from situate.oracle.changes import Binding
from situate.oracle.temporal import signals
from situate.oracle.temporal.history import History, Objects
from situate.oracle.temporal.operators import (
    Adjacent,
    ConditionAtom,
    Connective,
    Operator,
    Quantifier,
    Until,
    operands_of,
)
from situate.oracle.temporal.signals import NO, YES, MarginSignal, Signal
from situate.oracle.temporal.summaries import Summaries


@dataclass(frozen=True)
class Outlook:
    """How far the trace is known, and what is assumed of the time after that."""

    last: int  # the last tick that is known
    is_complete: bool = False  # the trace ends there, which closes the operators that have no interval
    is_cut_short: bool = False  # it breaks off there, which does not close a window that ends with that tick
    assumed: Mapping[Until, tuple[int, float]] = field(default_factory=dict)  # that one has this value at this tick


class Evaluation:
    def __init__(self, history: History, summaries: Summaries, outlook: Outlook, *, is_simulated: bool) -> None:
        """It gives the most that each margin can be if the summaries are optimistic, and else the least."""
        self.history, self.summaries, self.outlook = history, summaries, outlook
        self.work = 0  # in segments
        self._is_simulated = is_simulated
        self._signals: dict[tuple[Operator, Binding], Signal] = {}
        # Bindings whose objects have left tend to have the same operands, and then share the operator's signal.
        self._shared: dict[tuple[object, ...], Signal] = {}

    def signal(self, operator: Operator, objects: Objects) -> Signal:
        key = operator, tuple([objects[name] for name in operator.variables])
        if key not in self._signals:
            self._signals[key] = self._evaluate_or_share(operator, objects)
            self.work += self._signals[key].size()
        return self._signals[key]

    def _evaluate_or_share(self, operator: Operator, objects: Objects) -> Signal:
        if isinstance(operator, ConditionAtom | Quantifier):
            return self._evaluate(operator, objects)
        operands = [self.signal(operand, objects) for operand in operands_of(operator)]
        # Constants are alike by their value. Other signals are told by identity, as `_signals` keeps them alive.
        identities = [(signal.at(0),) if signal.size() == 1 else id(signal) for signal in operands]
        key = operator, *identities, self.edge(operator, objects) if isinstance(operator, Until) else None
        if key not in self._shared:
            self._shared[key] = self._evaluate(operator, objects)
        return self._shared[key]

    def extensions(self, quantifier: Quantifier, objects: Objects) -> Iterator[Objects]:
        """The objects with each choice of distinct ones for the quantifier's variables."""
        for found in product(*(self.history.known[name] for name in quantifier.declared)):
            if len(set(found)) == len(found):
                yield {**objects, **dict(zip(quantifier.declared, found, strict=True))}

    def _evaluate(self, operator: Operator, objects: Objects) -> Signal:
        match operator:
            case ConditionAtom():
                track = self.history.track(operator, objects)
                return self._quickest(track.most if self.summaries.optimistic else track.least or track.most)
            case Connective():
                return _joined(operator.every, [self.signal(operand, objects) for operand in operator.operands])
            case Quantifier():
                choices = self.extensions(operator, objects)
                return _joined(operator.every, [self.signal(operator.body, choice) for choice in choices])
            case Until():
                return self._until(operator, objects)
            case Adjacent():
                return self._adjacent(operator, objects)

    def _quickest(self, signal: MarginSignal) -> Signal:
        return _long(signal) if signal.size() >= self.history.long_from else signal

    def _unknown(self, operator: Until | Adjacent) -> float:
        return YES if self.summaries.optimistic and not operator.is_lenient else NO

    def edge(self, operator: Until, objects: Objects) -> tuple[int, float]:
        """The furthest tick at which its operands can be read, and the value of its last operand beyond that.

        With no interval, that value is the operator's own there: it stands for all the rest of time.
        """
        unknown = self._unknown(operator)
        if operator.past and operator.window is None:
            return self.summaries.since(operator, self.history.first), self.summaries.of(operator, objects).margin
        if operator.past:
            before = operator.before_run if self._is_simulated else operator.before_recording
            return self.history.first, unknown if before is None else before
        if operator in self.outlook.assumed:
            tick, value = self.outlook.assumed[operator]
            return tick - 1, value
        if operator.window is None and self.outlook.is_complete:
            return self.outlook.last, YES if operator.every else NO
        return self.outlook.last, unknown

    def _until(self, operator: Until, objects: Objects) -> Signal:
        """All four kinds are `until`, seen in a mirror of time, of truth, or both."""
        edge, beyond = self.edge(operator, objects)

        def turned(signal: Signal) -> Signal:
            if operator.past:
                signal = signal.mirrored()
            return signal.negated() if operator.every else signal

        def operand(part: Operator, edge: int, beyond: float) -> Signal:
            signal = turned(self.signal(part, objects))
            return signal.ended(-edge if operator.past else edge, -beyond if operator.every else beyond)

        left = operand(operator.left, edge, self._unknown(operator)) if operator.left else None
        is_still_open = self.outlook.is_cut_short and operator.window and not operator.past
        if is_still_open and (beyond > 0) != operator.every:
            edge -= 1  # the last instant may lack the very record that would decide
        right = operand(operator.right, edge, beyond)
        if operator.window is None:
            left, right = _alike(left or signals.constant(YES), right)
            return turned(left.until(right))
        if left is None:
            return turned(right.highest_within(*operator.window))
        return turned(signals.until_within(*_alike(left, right), *operator.window))

    def _adjacent(self, operator: Adjacent, objects: Objects) -> Signal:
        operand = self.signal(operator.operand, objects)
        instants = self.history.instants[: bisect_right(self.history.instants, self.outlook.last)]
        values = operand.at_each(instants)
        shifted = [operator.at_first, *values[:-1]] if operator.past else [*values[1:], self._unknown(operator)]
        result = signals.constant(operator.between)
        for tick, value in zip(instants, shifted, strict=False):
            result.set_from(tick, value)
            result.set_from(tick + 1, operator.between)
        return self._quickest(result)


def _joined(every: bool, parts: list[Signal]) -> Signal:
    """Halves the list, so that many parts cost little more than their segments."""
    if not parts:
        return signals.constant(YES if every else NO)
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    one, other = _alike(_joined(every, parts[:half]), _joined(every, parts[half:]))
    return one.joined(other, every=every)


def _alike(one: Signal, other: Signal) -> tuple[Signal, Signal]:
    return (one, other) if type(one) is type(other) else (_long(one), _long(other))


def _long(signal: Signal) -> Signal:
    from situate.oracle.temporal.long_signals import LongSignal  # numpy loads only for long signals

    return LongSignal.of(signal) if isinstance(signal, MarginSignal) else signal
