"""A formula as a tree of operators, with every negation pushed down into the conditions at its leaves.

No operator then falls when an operand rises. So reading all that is unknown as true gives the most that the formula
can come to, and reading it as false the least: two evaluations make a three-valued logic.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.oracle.causes import is_temporal, is_unbroken
from situate.oracle.changes import is_fixed_without
from situate.oracle.formula import PAST
from situate.oracle.temporal.signals import NO, YES, tick_of
from situate.semantics.normal_form import Junction, unfold
from situate.semantics.three_valued import Truth, partial_truth


@dataclass(eq=False, kw_only=True)
class ConditionAtom:
    """A condition with no temporal operator, or with `true` false its negation."""

    variables: tuple[str, ...]  # those that it reads; every operator has a signal for each tuple of their objects
    condition: Expression
    true: bool
    is_demanded: bool  # a failure's reason shows the values that it read, which it does not for an antecedent
    is_speculative: bool  # it is read for objects before any demand is made of them: in the past, or in `exists`


@dataclass(eq=False, kw_only=True)
class Connective:
    """`and` with `every`, and else `or`."""

    variables: tuple[str, ...]
    every: bool
    operands: tuple[Operator, ...]


@dataclass(eq=False, kw_only=True)
class Quantifier:
    """`exists` around a temporal operator, or with `every` its negation on a negated body."""

    variables: tuple[str, ...]
    every: bool
    declared: tuple[str, ...]
    body: Operator


@dataclass(eq=False, kw_only=True)
class Until:
    """`until`, or `eventually` with no `left`; with `past`, `since` or `once`.

    With `every` it is the negation of that on negated operands, such as `always` and `historically`.
    """

    variables: tuple[str, ...]
    every: bool
    past: bool
    left: Operator | None
    right: Operator
    window: tuple[int, int] | None  # in ticks
    before_recording: float | None  # the value of `right` before a recording's start; None is unknown
    before_run: float | None  # and before the start of a simulated run
    anchors: tuple[str, ...]  # while the object of one of these variables is absent, nothing moves its operands
    is_lenient: bool  # it is part of a witness that need only not be violated, so what is unknown counts as false


@dataclass(eq=False, kw_only=True)
class Adjacent:
    """`next`, or with `past` `previous`."""

    variables: tuple[str, ...]
    past: bool
    operand: Operator
    between: float  # it speaks of records, so between them it has the value that leaves the operator around it unmoved
    at_first: float  # of `previous`, at the trace's first instant
    is_lenient: bool


Operator = ConditionAtom | Connective | Quantifier | Until | Adjacent


def operands_of(operator: Operator) -> tuple[Operator, ...]:
    match operator:
        case Connective():
            return operator.operands
        case Quantifier():
            return (operator.body,)
        case Until():
            return (operator.left, operator.right) if operator.left else (operator.right,)
        case Adjacent():
            return (operator.operand,)
    return ()


def walk(operator: Operator) -> Iterator[Operator]:
    yield operator
    for operand in operands_of(operator):
        yield from walk(operand)


def is_endless(operator: Operator) -> bool:
    """Whether it is an operator of the future with no interval."""
    return isinstance(operator, Until) and not operator.past and operator.window is None


@dataclass(frozen=True)
class _Context:
    """What the operators above a part of the formula mean for it."""

    true: bool
    is_demanded: bool
    is_speculative: bool = False
    is_lenient: bool = False
    is_endless: bool = False  # it may be read for ever, long after an object has left
    between: float = YES


class OperatorCompiler:
    def __init__(self, scope: Fragment) -> None:
        self.types = {variable.name: variable.type for variable in scope.variables}  # the quantifiers add theirs
        self._atoms: dict[object, ConditionAtom] = {}

    def demand(self, formula: Expression) -> Operator:
        return self._compile(formula, _Context(true=True, is_demanded=True), tuple(self.types))

    def excuse(self, antecedent: Expression, scope: tuple[str, ...]) -> Operator:
        """That the antecedent does not hold."""
        return self._compile(antecedent, _Context(true=False, is_demanded=False), scope)

    def _compile(self, node: Expression, context: _Context, scope: tuple[str, ...]) -> Operator:
        free = e.free_objects(node)
        variables = tuple(name for name in scope if name in free)
        # A condition that goes on moving when one of its objects has left would cost time for all who ever were.
        # Its parts either rest then, or are the same for all of them.
        is_split = context.is_endless and _is_connective(node) and _outlives_an_object(node, variables)
        if not (is_temporal(node) or is_split):
            return self._atom(node, context, variables)
        unfolded = unfold(node, context.true)
        if isinstance(unfolded, Junction):
            operands = tuple(self._compile(part, replace(context, true=true), scope) for part, true in unfolded.parts)
            return Connective(variables=variables, every=unfolded.every, operands=operands)
        if unfolded.atom is not node:
            return self._compile(unfolded.atom, replace(context, true=unfolded.truth), scope)
        match node:
            case e.Related(body=body) if is_unbroken(node):
                return self._compile(body, replace(context, is_lenient=True), scope)
            case e.Exists(fragment):
                return self._quantifier(fragment, context, scope, variables)
            case e.Temporal("next" | "previous" as word, (operand,)):
                past = word == "previous"
                inner = replace(context, is_speculative=context.is_speculative or past)
                return Adjacent(
                    variables=variables,
                    past=past,
                    operand=self._compile(operand, inner, scope),
                    between=context.between,
                    at_first=NO if context.true else YES,
                    is_lenient=context.is_lenient,
                )
            case e.Temporal("once", (e.Or() as joined,), None) if _outlives_an_object(node, variables):
                return self._compile(_distributed(node, joined), context, scope)
            case e.Temporal("historically", (e.And() as joined,), None) if _outlives_an_object(node, variables):
                return self._compile(_distributed(node, joined), context, scope)
            case e.Temporal():
                return self._until(node, context, scope, variables)
        raise ValueError("a temporal operator stands inside a value")

    def _atom(self, node: Expression, context: _Context, variables: tuple[str, ...]) -> ConditionAtom:
        """A condition that stands in several places is read once."""
        key = node, variables, context.true, context.is_demanded, context.is_speculative
        if key not in self._atoms:
            self._atoms[key] = ConditionAtom(
                variables=variables,
                condition=node,
                true=context.true,
                is_demanded=context.is_demanded,
                is_speculative=context.is_speculative,
            )
        return self._atoms[key]

    def _quantifier(
        self, fragment: Fragment, context: _Context, scope: tuple[str, ...], variables: tuple[str, ...]
    ) -> Connective:
        # The history knows a variable by its name, so each needs one of its own.
        taken = set(e.free_objects(e.Exists(fragment)))
        declared: dict[str, Variable] = {}
        for variable in fragment.variables:
            name = variable.name
            while name in self.types or name in taken:
                name += "'"
            self.types[name] = variable.type
            declared[variable.name] = Variable(name, variable.type)
        names = {written: variable.name for written, variable in declared.items()}
        members = [e.IsA(variable.name, variable.type) for variable in declared.values()]
        conditions = [e.rename(condition, names) for condition in fragment.conditions]
        inner = replace(context, is_speculative=True)
        body = self._compile(e.And((*members, *conditions)), inner, (*scope, *names.values()))
        every = not context.true
        shown = Quantifier(variables=variables, every=every, declared=tuple(names.values()), body=body)
        # This is false, but unknown while a class is unrecorded: one of its objects might do.
        unshown = self._atom(e.Exists(Fragment(fragment.variables, (e.FALSE,))), context, ())
        return Connective(variables=variables, every=every, operands=(shown, unshown))

    def _until(self, node: e.Temporal, context: _Context, scope: tuple[str, ...], variables: tuple[str, ...]) -> Until:
        every = (node.operator in ("always", "historically")) == context.true
        past = node.operator in PAST
        inner = replace(context, is_speculative=context.is_speculative or past)
        if not past and node.interval is None:
            inner = replace(inner, is_endless=True)
        left = None
        if len(node.operands) == 2:
            left = self._compile(node.operands[0], replace(inner, between=NO if every else YES), scope)
        right = self._compile(node.operands[-1], replace(inner, between=YES if every else NO), scope)
        counts_records = any(isinstance(one, Adjacent) for one in chain(walk(left or right), walk(right)))
        return Until(
            variables=variables,
            every=every,
            past=past,
            left=left,
            right=right,
            window=node.interval and (tick_of(node.interval[0]), tick_of(node.interval[1])),
            before_recording=_before_start(node, context.true, is_simulated=False),
            before_run=_before_start(node, context.true, is_simulated=True),
            anchors=() if counts_records else tuple(name for name in variables if is_fixed_without(node, name)),
            is_lenient=context.is_lenient,
        )


def as_written(variable: str) -> str:
    """Without the primes that tell a quantifier's variable from others of its name."""
    return variable.rstrip("'")


def _is_connective(node: Expression) -> bool:
    return isinstance(node, e.Not | e.And | e.Or | e.Implies)


def _outlives_an_object(node: Expression, variables: tuple[str, ...]) -> bool:
    """Whether it is about several objects, and can still move when one of them has left."""
    return len(variables) > 1 and not all(is_fixed_without(node, name) for name in variables)


def _distributed(node: e.Temporal, joined: e.And | e.Or) -> Expression:
    """`once (A or B)` as `once A or once B`, which need not remember each pair of an object of A and one of B."""
    return type(joined)(tuple(e.Temporal(node.operator, (operand,)) for operand in joined.operands))


def _before_start(node: e.Temporal, true: bool, *, is_simulated: bool) -> float | None:
    """The margin of the last operand of a window of the past, before the trace's start. None is unknown."""
    operand = node.operands[-1]
    holds = without_messages(operand) if is_simulated else None
    if node.operator != "historically":
        # `once` and `since` must find their witness in the trace. A constant asks only if the trace reaches so far.
        if true or isinstance(operand, e.Constant):
            holds = False
        elif holds:
            holds = None
    if holds is None:
        return None
    return YES if holds == true else NO


def without_messages(condition: Expression) -> Truth:
    """The value of a condition as far as it follows from there being no message."""

    def of_atom(atom: Expression) -> Truth:
        match atom:
            case e.Occurs():
                return False
            case e.Exists(fragment) if without_messages(e.And(fragment.conditions)) is False:
                return False
        return None

    return partial_truth(condition, of_atom)
