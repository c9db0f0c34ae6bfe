"""Follows an operator that is false down to the atoms, and the ticks, that make it so."""

from bisect import bisect_left
from itertools import chain

from situate.oracle.temporal.clues import Clue
from situate.oracle.temporal.evaluation import Evaluation
from situate.oracle.temporal.history import Objects
from situate.oracle.temporal.operators import Adjacent, ConditionAtom, Connective, Operator, Quantifier, Until

Clues = tuple[Clue, ...]


def blame(evaluation: Evaluation, operator: Operator, objects: Objects, tick: int) -> Clues:
    """The operator is false at the tick. Where several causes would do, the one that was clear first counts."""
    causes: list[tuple[Operator, Objects]]
    match operator:
        case ConditionAtom():
            key = tuple(objects[name] for name in operator.variables)
            return (Clue(tick, operator, key, evaluation.history.track(operator, objects).reading_at(tick)),)
        case Until():
            if operator.past:
                return _of_past(evaluation, operator, objects, tick)
            return _of_future(evaluation, operator, objects, tick)
        case Adjacent():
            return _of_adjacent(evaluation, operator, objects, tick)
        case Connective():
            causes = [(operand, objects) for operand in operator.operands]
        case Quantifier():
            # Where no object will do, there is none to show.
            choices = evaluation.extensions(operator, objects) if operator.every else ()
            causes = [(operator.body, choice) for choice in choices]
    found = [blame(evaluation, *cause, tick) for cause in causes if evaluation.signal(*cause).at(tick) < 0]
    if operator.every:
        return min(found, key=lambda clues: max((clue.tick for clue in clues), default=tick))
    return tuple(chain.from_iterable(found))


def _of_future(evaluation: Evaluation, operator: Until, objects: Objects, tick: int) -> Clues:
    edge, _ = evaluation.edge(operator, objects)
    opens, closes = tick, edge
    if operator.window:
        opens, closes = tick + operator.window[0], min(tick + operator.window[1], edge)
    right = evaluation.signal(operator.right, objects)
    if operator.every:
        broken = right.first_false(opens, closes)
        if broken is not None:
            return blame(evaluation, operator.right, objects, broken)
    elif operator.left:
        broken = evaluation.signal(operator.left, objects).first_false(tick, closes)
        if broken is not None:
            return blame(evaluation, operator.left, objects, broken)
    if operator in evaluation.outlook.assumed:
        return (Clue(edge + 1, operator, is_assumed=True),)
    return (Clue(closes, operator), *_if_false(evaluation, operator.right, objects, closes))


def _of_past(evaluation: Evaluation, operator: Until, objects: Objects, tick: int) -> Clues:
    edge, _ = evaluation.edge(operator, objects)
    oldest, newest = edge, tick
    if operator.window:
        oldest, newest = max(tick - operator.window[1], edge), tick - operator.window[0]
    culprit = operator.right if operator.every else operator.left
    if culprit:
        broken = evaluation.signal(culprit, objects).last_false(oldest, newest if operator.every else tick)
        if broken is not None:
            return blame(evaluation, culprit, objects, broken)
        if operator.window is None:
            return evaluation.summaries.of(operator, objects).clues
    return _if_false(evaluation, operator.right, objects, newest) if newest >= edge else ()


def _of_adjacent(evaluation: Evaluation, operator: Adjacent, objects: Objects, tick: int) -> Clues:
    instants = evaluation.history.instants
    place = bisect_left(instants, tick)
    other = place - 1 if operator.past else place + 1
    if place < len(instants) and instants[place] == tick and 0 <= other < len(instants):
        return _if_false(evaluation, operator.operand, objects, instants[other])
    return ()


def _if_false(evaluation: Evaluation, operator: Operator, objects: Objects, tick: int) -> Clues:
    is_false = evaluation.signal(operator, objects).at(tick) < 0
    return blame(evaluation, operator, objects, tick) if is_false else ()
