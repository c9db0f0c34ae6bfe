"""A property's compiled form, which all traces share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Occurs
from situate.model.metamodel import ROOT, Metamodel
from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.oracle.changes import Reads, reads_of
from situate.oracle.formula import dissect
from situate.oracle.temporal.conditions import Margin, MarginCompiler
from situate.oracle.temporal.operators import (
    Adjacent,
    ConditionAtom,
    Connective,
    Operator,
    OperatorCompiler,
    Quantifier,
    Until,
    is_endless,
    walk,
    without_messages,
)
from situate.oracle.temporal.remote import Remote, remote_of
from situate.semantics.matcher import compile_expression

MOST_ENDLESS = 5
"""Operators of the future with no interval, in one property. The ledger's work doubles with each."""


@dataclass(frozen=True)
class Probe:
    """How an atom is read, and when that is needed."""

    margin: Margin
    reads: Reads
    # Where all is recorded. No attribute moves `occurs A and r.speed > 0` between two messages, so this has none then.
    reads_if_recorded: Reads
    # By the name of each message that it asks for: for each `occurs`, a parameter that names one of its variables.
    # With None, such a message may concern any objects.
    addresses: dict[str, set[str | None]]
    quantities: tuple[e.Read | e.Measure, ...]  # what a failure's reason shows
    readers: tuple[Callable[..., Any], ...]  # of those
    remote: Remote | None  # what is known of its margin while two of its objects are far apart


@dataclass(frozen=True)
class Mention:
    """A parameter of a message, for which the formula has a variable or a named individual."""

    parameter: str
    declared: str  # the parameter's class
    variable: str  # or the individual's id
    is_individual: bool
    is_banned: bool  # the variable is one of the `for` fragment, and such a message can make the formula fail


class PropertyPlan:
    def __init__(self, specification: Specification, requirement: Property, *, is_witness: bool) -> None:
        scope = requirement.scope or Fragment()
        self.is_witness = is_witness
        self.variables = scope.variables
        self.names = tuple(variable.name for variable in scope.variables)
        self.always, antecedent, self.demanded = dissect(requirement.formula)

        compiler = OperatorCompiler(scope)
        self.body = compiler.demand(self.demanded)  # what has to hold wherever a demand is made
        self.excuse: Operator | None = None
        if antecedent is not None:
            self.excuse = compiler.excuse(antecedent, self.names)
            self.body = Connective(variables=self.names, every=False, operands=(self.excuse, self.body))
        self.types = compiler.types

        operators = list(walk(self.body))
        atoms = dict.fromkeys(one for one in operators if isinstance(one, ConditionAtom))
        untils = [one for one in operators if isinstance(one, Until)]
        self.endless = [one for one in untils if is_endless(one)]
        # Otherwise they are all `eventually`, which only the trace's end can make false.
        self.can_fail_endlessly = any(one.every or one.left for one in self.endless)
        self.remembering = [one for one in untils if one.past and one.window is None]
        self.lookback = sum(one.window[1] for one in untils if one.past and one.window)  # at most, in ticks
        self.reach = sum(one.window[1] for one in untils if one.window)
        self.counts_records = any(isinstance(one, Adjacent) for one in operators)
        self.can_settle = len(self.endless) <= MOST_ENDLESS and not any(map(_holds_back, operators))

        self.mentions: dict[str, list[Mention]] = {}
        for atom in atoms:
            self._note_mentions(specification, atom)
        addressed = {mention.variable for mention in chain.from_iterable(self.mentions.values())}
        conditions = MarginCompiler(specification, addressed, is_witness=is_witness)
        self.margin_of = cache(conditions.compile)  # of a part of an atom
        self.probes = {atom: _probe(conditions, atom, is_witness=is_witness) for atom in atoms}
        self.compared = _compared_individuals(atoms)
        self.signals = frozenset(name for probe in self.probes.values() for name in probe.addresses)
        self.listens = bool(self.signals)

        self.scope = scope
        self.scope_attributes = reads_of(scope.conditions, self.names).attributes
        members = [e.IsA(variable.name, variable.type) for variable in scope.variables]
        self.outside = conditions.compile(e.And((*members, *scope.conditions)), self.names, False)

    def _note_mentions(self, specification: Specification, atom: ConditionAtom) -> None:
        for occurs, helps, declared in _occurrences(atom.condition, atom.true, frozenset()):
            types = {parameter.name: parameter.type for parameter in specification.signals[occurs.name].parameters}
            for argument in occurs.arguments:
                name = argument.object
                if name is not None:
                    is_individual = name not in declared and name not in atom.variables
                    is_banned = not (helps or self.is_witness) and name in self.names and name not in declared
                    declared_type = types.get(argument.parameter, ROOT)  # `of` names an object of no declared class
                    mention = Mention(argument.parameter, declared_type, name, is_individual, is_banned)
                    self.mentions.setdefault(occurs.name, []).append(mention)


_plans: tuple[Metamodel | None, dict[tuple[Property, bool], PropertyPlan]] = None, {}


def plan_of(specification: Specification, requirement: Property, *, is_witness: bool) -> PropertyPlan:
    """Plans are kept for the latest model. That has no hash, and callers stay with one."""
    global _plans
    if _plans[0] is not specification.metamodel:
        _plans = specification.metamodel, {}
    plans = _plans[1]
    if (requirement, is_witness) not in plans:
        plans[requirement, is_witness] = PropertyPlan(specification, requirement, is_witness=is_witness)
    return plans[requirement, is_witness]


def _compared_individuals(atoms: Iterable[ConditionAtom]) -> list[str]:
    """The ids of the named individuals that stand beside `==` or `!=`."""
    ids: set[str] = set()
    for atom in atoms:
        named = set(e.free_objects(atom.condition)).difference(atom.variables)
        for node in e.walk(atom.condition):
            if isinstance(node, e.Same):
                ids.update(named.intersection(node.objects))
    return sorted(ids)


def _holds_back(operator: Operator) -> bool:
    """Whether it has to keep the whole trace: it sums up a past, or all objects, whose values are still open."""
    sums_up = isinstance(operator, Quantifier) or (
        isinstance(operator, Until) and operator.past and operator.window is None
    )
    return sums_up and any(map(is_endless, walk(operator)))


def _probe(conditions: MarginCompiler, atom: ConditionAtom, *, is_witness: bool) -> Probe:
    addresses: dict[str, set[str | None]] = {}
    for occurs, _, declared in _occurrences(atom.condition, True, frozenset()):
        own = set(atom.variables) - declared
        parameters = (argument.parameter for argument in occurs.arguments if argument.object in own)
        addresses.setdefault(occurs.name, set()).add(next(parameters, None))
    quantities = tuple(dict.fromkeys(_quantities(atom.condition, set(atom.variables)))) if atom.is_demanded else ()
    reads = reads_of((atom.condition,), atom.variables)
    in_silence = without_messages(atom.condition)
    # Where an atom is false, its quantities are noted as they change.
    is_fixed = in_silence is not None and (in_silence == atom.true or not quantities)
    return Probe(
        margin=conditions.compile(atom.condition, atom.variables, atom.true),
        reads=reads,
        reads_if_recorded=replace(reads, attributes=frozenset()) if is_fixed else reads,
        addresses=addresses,
        quantities=quantities,
        readers=tuple(compile_expression(quantity, atom.variables) for quantity in quantities),
        remote=remote_of(atom, is_witness=is_witness),
    )


def _occurrences(
    node: Expression, true: bool, declared: frozenset[str]
) -> Iterator[tuple[Occurs, bool, frozenset[str]]]:
    """Each `occurs`, whether such a message can only help the condition, and the variables declared around it."""
    if isinstance(node, Occurs):
        yield node, true, declared
    if isinstance(node, e.Exists | e.Count):
        declared |= {variable.name for variable in node.fragment.variables}
    for place, child in enumerate(e.children(node)):
        if isinstance(node, e.Compare | e.Choice):  # a count or a choice may cut either way
            yield from _occurrences(child, not true, declared)
        is_negated = isinstance(node, e.Not) or (isinstance(node, e.Implies) and place == 0)
        yield from _occurrences(child, true != is_negated, declared)


def _quantities(node: Expression, variables: set[str]) -> Iterator[e.Read | e.Measure]:
    if isinstance(node, e.Read | e.Measure) and variables.issuperset(e.own_objects(node)):
        yield node
    if isinstance(node, e.Exists | e.Count):
        variables = variables - {variable.name for variable in node.fragment.variables}
    for child in e.children(node):
        yield from _quantities(child, variables)
