"""Type-checks the colour sets, expressions and transitions of a net's text."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product

from situate.base.diagnostic import suggest
from situate.language.syntax import Syntax
from situate.protocol.colours import BOOLEAN, PLAIN, Colour, Sort, flattened
from situate.protocol.terms import (
    INTEGER,
    Bag,
    Term,
    agree,
    applied,
    arithmetic_message,
    compared,
    constant,
    over,
    variable,
)
from situate.protocol.unfolding import Inscription, TransitionRule
from situate.protocol.work_limit import NODE_LIMIT, WorkLimit

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv, "%": operator.mod}
_FUNCTIONS: dict[str, tuple[int, Callable[..., int]]] = {"abs": (1, abs), "min": (2, min), "max": (2, max)}
"""Each with its number of arguments."""

Resolver = Callable[[Syntax, str], tuple[int, Sort]]
"""From a path, and the verb of its arc, to the number and sort of the place."""


@dataclass(frozen=True)
class NetScope:
    """The names that are known at some point of the text. It compiles what is written there."""

    sorts: Mapping[str, Sort]
    terms: Mapping[str, Term]  # literals, parameters and variables
    colours: WorkLimit  # one for the whole net

    def plus(self, terms: Mapping[str, Term]) -> "NetScope":
        return replace(self, terms={**self.terms, **terms})

    def sort(self, node: Syntax) -> Sort:
        match node.kind:
            case "span":
                low, high = (self.value(part, INTEGER).value({}) for part in node.parts)
                if low > high:
                    raise node.error(f"the range {low} .. {high} is empty")
                return Sort(range(low, high + 1))
            case "enumeration":
                return Sort(tuple(unique(node.parts, "value")))
            case "record":
                fields = unique(node.parts, "field").items()
                with _computing(node):
                    return Sort(fields=tuple((name, self.sort(field.parts[1])) for name, field in fields))
        if node.name not in self.sorts:
            raise node.error(f"unknown colour set '{node.name}'", suggest(node.name, self.sorts))
        return self.sorts[node.name]

    def value(self, node: Syntax, sort: Sort | None = None) -> Term:
        """A term that is the same for every binding."""
        term = self.term(node, sort)
        if term.variables:
            raise node.error("this cannot depend on a variable")
        with _computing(node):
            value = term.value({})
        if any(type(leaf) is int and leaf not in INTEGER for leaf in flattened(value)):
            raise node.error("this number is beyond the limit of 2^63")
        return constant(term.sort, value)

    def term(self, node: Syntax, sort: Sort | None = None) -> Term:
        """With `sort`, it must be of a kind that compares with that colour set. Its range is checked later."""
        with _computing(node):
            term = self._term(node)
        if sort and not agree(term.sort, sort):
            raise node.error(f"expected {_described(sort)}, not {_described(term.sort)}")
        return term

    def _term(self, node: Syntax) -> Term:
        parts = node.parts
        match node.kind:
            case "INTEGER":
                return constant(INTEGER, int(node.text))
            case "TRUE" | "FALSE":
                return constant(BOOLEAN, node.kind == "TRUE")
            case "name" | "NAME":
                if node.name not in self.terms:
                    hint = suggest(node.name, self.terms)
                    hint = hint if hint.startswith("did") else "a variable comes from 'take', 'read' or 'choose'"
                    raise node.error(f"unknown name '{node.name}'", hint)
                return self.terms[node.name]
            case "group":
                return self.term(parts[0])
            case "tuple":
                return _tuple([self.term(part) for part in parts])
            case "select":
                record = self.term(parts[0])
                names = [name for name, _ in record.sort.fields]
                if parts[1].name not in names:
                    raise parts[1].error(f"there is no field '{parts[1].name}'", suggest(parts[1].name, names))
                index = names.index(parts[1].name)
                return applied(record.sort.fields[index][1], operator.itemgetter(index), [record])
            case "minus":
                return applied(INTEGER, operator.neg, [self.term(parts[0], INTEGER)])
            case "arithmetic":
                return applied(INTEGER, _ARITHMETIC[parts[1].text], [self.term(part, INTEGER) for part in parts[::2]])
            case "call":
                if node.name not in _FUNCTIONS or _FUNCTIONS[node.name][0] != len(parts) - 1:
                    raise node.error("unknown function", "there are abs(a), min(a, b) and max(a, b)")
                _, function = _FUNCTIONS[node.name]
                return applied(INTEGER, function, [self.term(part, INTEGER) for part in parts[1:]])
            case "comparison":
                left = self.term(parts[0])
                if left.sort.fields and parts[1].text not in ("==", "!="):
                    raise node.error("records have no order", "compare their fields")
                return compared(node.text, parts[1].text, left, self.term(parts[2], left.sort))
            case "negation":
                return applied(BOOLEAN, operator.not_, [self.term(parts[0], BOOLEAN)])
            case "conjunction" | "disjunction":
                truths = [self.term(part, BOOLEAN) for part in parts]
                join = all if node.kind == "conjunction" else any  # both stop early, so one part can guard the next
                return over(truths, BOOLEAN, lambda binding: join(truth.value(binding) for truth in truths))
            case "choice":
                test = self.term(parts[0], BOOLEAN)
                one, other = self.term(parts[1]), self.term(parts[2])
                sort = self._joined(node, one.sort, other.sort)
                return over(
                    [test, one, other], sort, lambda binding: (one if test.value(binding) else other).value(binding)
                )
        raise node.error("'all' stands only for a token, or for a whole field of one")

    def _joined(self, node: Syntax, one: Sort, other: Sort) -> Sort:
        """The colour set of a choice between the two."""
        if agree(one, other):
            return max(one, other, key=lambda sort: sort.size)
        if isinstance(one.values, tuple) and isinstance(other.values, tuple) and BOOLEAN not in (one, other):
            return Sort(tuple(name for name in self.terms if name in one or name in other))  # as they were declared
        raise node.error(f"one branch is {_described(one)}, and the other {_described(other)}")

    def every(self, node: Syntax, sort: Sort) -> Sort:
        """The colour set, if all its colours may be written out."""
        if sort.size > NODE_LIMIT:
            raise node.error(f"this colour set has more than the limit of {NODE_LIMIT:,} colours")
        self.colours.spend(sort.size, node.place)
        return sort

    def tokens(self, node: Syntax, sort: Sort, times: int, wild: Sequence[str] = ("all",)) -> Term:
        """A multiset. `node` is an expression, or the arguments of an arc. The `wild` words stand for every colour."""
        if node.text.strip("() ") in wild:
            return constant(sort, dict.fromkeys(self.every(node, sort), times), is_bag=True)
        if pairs := _fields(node, sort):
            bags = [self.tokens(part, field, 1, wild) for part, field in pairs]
            # Each wild field may be within the limit, and their product far beyond it.
            self.every(node, Sort(fields=tuple(("", field) for part, field in pairs if _has(part, wild))))
            return applied(sort, lambda *each: dict.fromkeys(product(*each), times), bags, is_bag=True)
        if node.kind == "arguments":
            if len(node.parts) != 1:
                raise node.error(f"expected {_described(sort)}")
            return self.tokens(node.parts[0], sort, times, wild)
        term = self.term(node, sort)
        if not term.variables and self.value(node).value({}) not in sort:
            raise node.error(f"this is not {_described(sort)}")
        return applied(sort, lambda colour: {colour: times}, [term], is_bag=True)

    def count(self, node: Syntax | None) -> int:
        count: int = self.value(node, INTEGER).value({}) if node else 1
        if node and count < 0:
            raise node.error("a number of tokens cannot be negative")
        return count

    def marking(self, node: Syntax, sort: Sort) -> Bag:
        """The initial tokens of a place's declaration."""
        total = Counter[Colour]()
        for item in node.all("initial"):
            if sort == PLAIN and len(item.parts) == 1:
                total[()] += self.count(item.parts[0])
            else:
                times = self.count(item.parts[0] if len(item.parts) == 2 else None)
                total.update(self.tokens(item.parts[-1], sort, times).value({}))
        return total


def fill_rule(rule: TransitionRule, clauses: Syntax, scope: NetScope, resolve: Resolver) -> None:
    """Adds the variables, arcs and guards. Variables come first, as an arc may use one that a later arc binds."""
    arcs: list[tuple[str, Syntax]] = []  # each token with its verb
    for clause in clauses.all("arcs"):
        arcs += [(clause.parts[0].text, token) for token in clause.all("token")]
    places = [resolve(token.all("path")[0], verb) for verb, token in arcs]
    _declare_chosen(rule, clauses, scope)
    mentions = Counter(part.name for part in clauses.walk() if part.kind == "name")
    patterns = {}
    for (verb, token), (_, sort) in zip(arcs, places, strict=True):
        if verb in ("take", "read") and sort != PLAIN:
            patterns[token] = _pattern(token.find("arguments") or token, sort, scope, rule, mentions)
    scope = scope.plus({name: variable(name, sort) for name, sort in rule.variables.items()})
    for (verb, token), (place, sort) in zip(arcs, places, strict=True):
        term = _arc_term(verb, token, sort, scope, patterns.get(token))
        if verb == "put" and term.variables:
            # A binding that would put a token outside the colour set does not fire. So a counter stops at its end.
            rule.fits.append(applied(BOOLEAN, lambda bag, sort=sort: all(one in sort for one in bag), [term]))
        sides = {"take": [rule.takes], "put": [rule.puts], "read": [rule.takes, rule.puts], "no": [rule.below]}
        for side in sides[verb]:
            side.append(Inscription(place, term.variables, term.value))
    for clause in clauses.all("when"):
        guard = clause.parts[0]
        # Apart, each conjunct is checked as soon as its own variables are bound.
        conjuncts = guard.parts if guard.kind == "conjunction" else [guard]
        rule.guards.extend(scope.term(conjunct, BOOLEAN) for conjunct in conjuncts)


def _declare_chosen(rule: TransitionRule, clauses: Syntax, scope: NetScope) -> None:
    chosen: list[Syntax] = []
    for clause in clauses.all("choose"):
        chosen += clause.parts
    for name, field in unique(chosen, "variable").items():
        if name in scope.terms:
            raise field.error(f"'{name}' is a parameter or a value already")
        rule.variables[name] = scope.sort(field.parts[1])


def _arc_term(
    verb: str, token: Syntax, sort: Sort, scope: NetScope, pattern: Callable[[NetScope], Term] | None
) -> Term:
    times = scope.count(token.find("INTEGER", "NAME"))
    arguments = token.find("arguments")
    if pattern:
        return applied(sort, lambda colour: {colour: times}, [pattern(scope)], is_bag=True)
    if arguments and arguments.parts:
        return scope.tokens(arguments, sort, times, ("all", "_") if verb == "no" else ("all",))
    if sort == PLAIN or verb == "no":
        return constant(sort, dict.fromkeys(scope.every(token, sort), times), is_bag=True)
    raise token.error(f"say which token: it is {_described(sort)}")


def _pattern(
    node: Syntax, sort: Sort, scope: NetScope, rule: TransitionRule, mentions: Counter[str]
) -> Callable[[NetScope], Term]:
    """Declares the variables of a token that is taken. The result makes its term once all variables are known."""
    if pairs := _fields(node, sort):
        parts = [_pattern(part, field, scope, rule, mentions) for part, field in pairs]
        return lambda scope: _tuple([part(scope) for part in parts])
    if node.kind == "arguments" and len(node.parts) == 1:
        return _pattern(node.parts[0], sort, scope, rule, mentions)
    if node.kind in ("arguments", "token"):
        raise node.error(f"say which token: it is {_described(sort)}", "write _ for any")
    if node.text == "_":
        name = f"_{len(rule.variables)}`"  # which no variable in the text can have
        rule.variables[name] = sort
        return lambda _: variable(name, sort)
    if node.kind == "name" and node.name not in scope.terms and node.name not in rule.variables:
        if mentions[node.name] < 2:  # a misspelt value would else match every token
            hint = suggest(node.name, scope.terms)
            raise node.error(f"unknown name '{node.name}'", hint if hint.startswith("did") else "write _ for any value")
        rule.variables[node.name] = sort

    def checked(scope: NetScope) -> Term:
        scope.tokens(node, sort, 1, ())  # only to refuse a constant that is outside the colour set
        return scope.term(node, sort)

    return checked


def unique(nodes: Sequence[Syntax], what: str) -> dict[str, Syntax]:
    """By name. A name that comes twice is an error."""
    named: dict[str, Syntax] = {}
    for node in nodes:
        first = named.setdefault(node.name, node)
        if first is not node:
            raise node.error(f"the {what} '{node.name}' is declared twice", f"the other is at {first.place}")
    return named


def _fields(node: Syntax, sort: Sort) -> list[tuple[Syntax, Sort]]:
    """Pairs the parts of a written record with their sorts. One name may also stand for a whole record."""
    if node.kind not in ("arguments", "tuple", "group") or len(node.parts) != len(sort.fields):
        return []
    return [(part, field) for part, (_, field) in zip(node.parts, sort.fields, strict=True)]


@contextmanager
def _computing(node: Syntax) -> Iterator[None]:
    """Constants are computed as they are read, so their errors are the text's."""
    try:
        yield
    except ArithmeticError as error:
        raise node.error(arithmetic_message(error)) from None


def _has(node: Syntax, words: Sequence[str]) -> bool:
    return any(not part.parts and part.text in words for part in node.walk())


def _tuple(parts: Sequence[Term]) -> Term:
    return applied(Sort(fields=tuple(("", part.sort) for part in parts)), lambda *colours: colours, parts)


def _described(sort: Sort) -> str:
    if isinstance(sort.values, range):
        return "a number" if sort == INTEGER else f"a number in {sort.values.start} .. {sort.values.stop - 1}"
    if sort.values is None:
        return f"a record ({', '.join(name or '_' for name, _ in sort.fields)})" if sort.fields else "a plain token"
    return "true or false" if sort == BOOLEAN else f"one of {{{', '.join(map(str, sort.values[:12]))}}}"
