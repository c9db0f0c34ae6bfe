"""The sorts and terms of PNML's symmetric nets (ISO/IEC 15909-2).

The XML of a term is compiled to a `Term`, bottom up. PNML is loose about where a colour may stand for the multiset of
itself, and the element of a partition for all its colours. So the sort that the place wants is handed down, and
`_as_bag` converts. A named operator is written out at each use, which can grow exponentially, and so has a limit.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product

from situate.protocol.colours import BOOLEAN, PLAIN, Colour, Sort
from situate.protocol.document import Element, PnmlDocument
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
from situate.protocol.work_limit import NODE_LIMIT, WorkLimit, colour_limit

DEPTH_LIMIT = 150
"""Of a term. A sum, conjunction or disjunction is one level, however it is bracketed."""
INLINING_LIMIT = 200_000
"""Terms that named operators add when they are written out."""

_SORTS = {
    "dot": PLAIN,
    "bool": BOOLEAN,
    "integer": INTEGER,
    "natural": Sort(range(2**63)),
    "positive": Sort(range(1, 2**63)),
}
_ORDERINGS = {
    **dict.fromkeys(("lessthan", "lt", "ltp"), "<"),
    **dict.fromkeys(("greaterthan", "gt", "gtp"), ">"),
    **dict.fromkeys(("lessthanorequal", "leq"), "<="),
    **dict.fromkeys(("greaterthanorequal", "geq"), ">="),
}
_ARITHMETIC = {
    "addition": operator.add,
    "subtraction": operator.sub,
    "mult": operator.mul,
    "div": operator.floordiv,
    "mod": operator.mod,
}
_LOGIC: dict[str, Callable[[Iterator[bool]], bool]] = {
    "and": all,
    "or": any,
    "not": lambda truths: not next(truths),
    "imply": lambda truths: not next(truths) or next(truths),
}
"""Each reads only the operands that it needs, so that one can guard another against a division by zero."""
_UNARY = ("not", "successor", "predecessor", "cardinality", "partitionelementof")
_BINARY = (*_ORDERINGS, "imply", "equality", "inequality", "contains", "cardinalityof", "scalarproduct")


class Declarations(PnmlDocument):
    """Compiles the sorts and terms of one net, looking up what they refer to."""

    def __init__(self, net: Element, file: str) -> None:
        super().__init__(net, file)
        parameters = net.iterfind(".//namedoperator/parameter/variabledecl")
        self._parameter_names = {node.get("id"): node.get("name") or "<variable>" for node in parameters}
        self._sorts: dict[Element, Sort] = {}
        self._literals: dict[Element, str] = {}  # the colour that each constant's declaration stands for
        self._partitions: dict[Sort, tuple[Sort, dict[Colour, Colour]]] = {}  # the base, and its colours' elements
        self._arguments: Mapping[str, tuple[Term, int]] = {}  # of the named operator being read, with their sizes
        self._terms = WorkLimit(INLINING_LIMIT, "terms in its named operators, once they are written out")
        self._colours = colour_limit()
        self._size = 0  # terms read so far, each argument counted at each of its uses
        self._depth = 0  # of the term being read
        self._calls = 0  # named operators that are being written out

    def sort_of(self, variable: str) -> Sort:
        return self._single_sort(self.only(self._declared["variable"][variable][0]))

    def _single_sort(self, node: Element) -> Sort:
        """The sort of a variable or a field. For a place, a multiset sort means no more than its basis."""
        sort = self.sort(node)
        definition = node
        while definition.tag in ("usersort", "namedsort"):
            definition = self._referred(definition) if definition.tag == "usersort" else self.only(definition)
        if definition.tag == "multisetsort":
            raise self.error(node, "a variable or a field cannot hold a multiset in a symmetric net")
        return sort

    def sort(self, node: Element) -> Sort:
        if node not in self._sorts:
            try:
                self._sorts[node] = self._sort(node)
            except ArithmeticError as error:
                raise self.error(node, arithmetic_message(error)) from None
        return self._sorts[node]

    def _sort(self, node: Element) -> Sort:
        match node.tag:
            case "usersort":
                return self.sort(self._referred(node))
            case "namedsort" | "multisetsort":
                return self.sort(self.only(node))
            case "finiteenumeration" | "cyclicenumeration":
                self._allow_only(node, "feconstant")
                return self._enumeration(node, "feconstant")
            case "finiteintrange":
                start = self.integer(node, node.get("start"))
                end = self.integer(node, node.get("end"))
                if end < start:
                    raise self.error(node, f"the range {start} .. {end} is empty")
                return Sort(range(start, end + 1))
            case "productsort":
                return _product([self._single_sort(part) for part in node])
            case "partition":
                return self._partition(node)
        if node.tag not in _SORTS:
            raise self.error(node, f"<{node.tag}> is no sort of symmetric nets")
        return _SORTS[node.tag]

    def _partition(self, node: Element) -> Sort:
        sort = replace(self._enumeration(node, "partitionelement"), partition=node.get("id", ""))
        bases = [self.sort(part) for part in node if part.tag != "partitionelement"]
        base = bases[0] if len(bases) == 1 else None
        members = 0
        elements: dict[Colour, Colour] = {}  # of each colour of the base
        for element in node.findall("partitionelement"):
            for member in element:
                members += 1
                term = self.term(member)
                if not term.variables and not term.is_bag:
                    elements[term.value({})] = self._literals[element]
        if base is None or not members == len(elements) == base.size or elements.keys() != set(base):
            raise self.error(node, "the elements of a partition must hold every colour of its sort, once")
        self._partitions[sort] = base, elements
        return sort

    def _enumeration(self, node: Element, tag: str) -> Sort:
        constants = node.findall(tag)
        if not constants:
            raise self.error(node, f"<{node.tag}> lacks its {tag}")
        # Names read better in tests and messages, but only ids have to be there and to differ.
        for attribute in "name", "id":
            names = [one.get(attribute) for one in constants]
            if all(names) and len(set(names)) == len(names):
                self._literals.update(zip(constants, names, strict=True))
                return Sort(tuple(names))
        raise self.error(node, f"each <{tag}> needs an id of its own")

    def bag(self, node: Element, sort: Sort) -> Term:
        """The term as a multiset over a place's sort."""
        return self._as_bag(node, self.term(node, sort), sort)

    def condition(self, node: Element) -> Term:
        return self._expect(node, self.term(node), BOOLEAN)

    def term(self, node: Element, wanted: Sort | None = None) -> Term:
        if self._depth == DEPTH_LIMIT:
            raise self.error(node, f"this term is defined by itself, or nested deeper than the limit of {DEPTH_LIMIT}")
        self._depth += 1
        self._count(node, 1)
        try:
            term = self._term(node, wanted)
        except ArithmeticError as error:
            raise self.error(node, arithmetic_message(error)) from None
        self._depth -= 1
        if term.is_bag and not term.variables:
            self._colours.spend(len(term.value({})) - 1, self.place(node))
        return term

    def _count(self, node: Element, terms: int) -> None:
        self._size += terms
        if self._calls:
            self._terms.spend(terms, self.place(node))

    def _term(self, node: Element, wanted: Sort | None) -> Term:
        tag = node.tag
        leaf = self._leaf(node)
        if leaf is not None:
            return leaf
        subterms = list(self.operands(node, tag)) if tag in ("add", "and", "or") else self._subterms(node)
        if not _has_arity(tag, len(subterms)):
            raise self.error(node, f"<{tag}> is no operator of symmetric nets with {len(subterms)} subterms")
        if tag == "tuple":
            return self._tuple(subterms, wanted)
        if tag in ("add", "subtract", "numberof", "scalarproduct"):
            return self._multiset(node, subterms, wanted)
        return self._operation(node, [self.term(part) for part in subterms])

    def _leaf(self, node: Element) -> Term | None:
        """A variable, a constant or a call. None for an operator."""
        if node.tag in ("variable", "dotconstant", "booleanconstant"):
            self._allow_only(node, None)
        match node.tag:
            case "variable":
                id = node.get("refvariable", "")
                if id not in self._arguments:
                    self._referred(node)
                    return variable(id, self.sort_of(id))
                argument, size = self._arguments[id]
                self._count(node, size)
                return argument
            case "useroperator":
                declared = self._referred(node)
                if declared.tag == "namedoperator":
                    return self._call(node, declared, self._subterms(node))
                self._allow_only(node, None)
                sort = self.sort(declared.getparent())
                if declared not in self._literals:
                    raise self.error(declared, f"this <{declared.tag}> is in no enumeration or partition")
                return constant(sort, self._literals[declared])
            case "dotconstant":
                return constant(PLAIN, ())
            case "booleanconstant":
                if node.get("value") not in ("true", "1", "false", "0"):
                    raise self.error(node, "the value must be true or false")
                return constant(BOOLEAN, node.get("value") in ("true", "1"))
            case "numberconstant" | "finiteintrangeconstant":
                sort = self.sort(self.only(node)) if len(node) else INTEGER
                return self._expect(node, constant(sort, self.integer(node, node.get("value"))), INTEGER)
            case "all" | "empty":
                sort = self.sort(self.only(node))
                if node.tag == "all" and sort.size > NODE_LIMIT:
                    raise self.error(node, f"this sort has more than the limit of {NODE_LIMIT:,} colours")
                return constant(sort, dict.fromkeys(sort if node.tag == "all" else (), 1), is_bag=True)
        return None

    def _call(self, node: Element, declared: Element, subterms: list[Element]) -> Term:
        parameters = declared.findall("parameter/variabledecl")
        if len(parameters) != len(subterms):
            raise self.error(node, f"the operator '{declared.get('id')}' takes {len(parameters)} subterms")
        arguments = {}
        for parameter, subterm in zip(parameters, subterms, strict=True):
            size_before = self._size
            argument = self.term(subterm)
            sort = self.sort(self.only(parameter))
            if isinstance(sort.values, range) and agree(argument.sort, sort):
                argument = replace(argument, sort=sort)  # where `successor` wraps round goes by the parameter
            arguments[parameter.get("id")] = argument, self._size - size_before
        outer = self._arguments
        self._arguments = arguments
        self._calls += 1
        term = self.term(self.only(declared, "def/*"))
        self._arguments = outer
        self._calls -= 1
        return term

    def _tuple(self, subterms: list[Element], wanted: Sort | None) -> Term:
        if len(subterms) == 1:
            return self.term(subterms[0], wanted)
        sorts: Sequence[Sort | None] = [None] * len(subterms)
        if wanted and len(wanted.fields) == len(subterms):
            sorts = [sort for _, sort in wanted.fields]
        parts = [self.term(part, sort) for part, sort in zip(subterms, sorts, strict=True)]
        if not any(
            part.is_bag or self._is_partition_of(part.sort, sort) for part, sort in zip(parts, sorts, strict=True)
        ):
            return applied(_product([part.sort for part in parts]), lambda *colours: colours, parts)
        # A tuple of multisets, such as (all, x), is their product.
        bags = [self._as_bag(*each) for each in zip(subterms, parts, sorts, strict=True)]
        sort = _product([bag.sort for bag in bags])

        def crossed(*factors: Bag) -> Bag:
            if math.prod(map(len, factors)) > NODE_LIMIT:
                raise self.error(subterms[0], f"this tuple has more than the limit of {NODE_LIMIT:,} colours")
            return {row: math.prod(map(operator.getitem, factors, row)) for row in product(*factors)}

        return applied(sort, crossed, bags, is_bag=True)

    def _multiset(self, node: Element, subterms: list[Element], wanted: Sort | None) -> Term:
        is_scaled = node.tag in ("numberof", "scalarproduct") and len(subterms) > 1
        if (
            is_scaled
            and not _is_numeric(wanted)
            and subterms[0].tag != "numberconstant"
            and subterms[1].tag == "numberconstant"
        ):
            subterms = subterms[::-1]  # some tools write the number last
        summands = subterms[1:] if is_scaled else subterms
        bags = [self._as_bag(part, self.term(part, wanted), wanted) for part in summands]
        if not all(_fits(bag.sort, bags[0].sort) for bag in bags):
            raise self.error(node, f"<{node.tag}> has subterms of different sorts")
        if node.tag == "subtract":
            return applied(bags[0].sort, lambda *each: reduce(operator.sub, map(Counter, each)), bags, is_bag=True)
        total = summed(bags[0].sort, bags)
        if not is_scaled:
            return total

        def scaled(times: int, bag: Bag) -> Bag:
            if times < 0:
                raise self.error(node, "the number of tokens is negative")
            return bag if times == 1 else {colour: times * count for colour, count in bag.items()}

        factor = self._expect(node, self.term(subterms[0]), INTEGER)
        return applied(total.sort, scaled, [factor, total], is_bag=True)

    def _operation(self, node: Element, parts: list[Term]) -> Term:
        tag = node.tag
        first = parts[0]
        sort = first.sort
        if tag in _LOGIC:
            truths = [self._expect(node, part, BOOLEAN) for part in parts]
            join = _LOGIC[tag]
            term = over(truths, BOOLEAN, lambda binding: join(truth.value(binding) for truth in truths))
            return term if term.variables else constant(BOOLEAN, term.value({}))
        if tag in _ARITHMETIC:
            parts = [self._expect(node, part, INTEGER) for part in parts]
            return applied(INTEGER, lambda *numbers: reduce(_ARITHMETIC[tag], numbers), parts)
        if tag in _ORDERINGS:
            if sort.values is None:
                raise self.error(node, "tuples and dots have no order")
            return self._compared(node, _ORDERINGS[tag], *parts)
        bags = [self._as_bag(node, part, None) for part in parts]
        match tag:
            case "equality" | "inequality":
                return self._equality(node, parts, bags)
            case "successor" | "predecessor" if sort.values and not first.is_bag:
                return applied(sort, partial(self._neighbour, node, sort, 1 if tag == "successor" else -1), parts)
            case "partitionelementof":
                partition = self.sort(self._referred(node))
                if self._is_partition_of(partition, sort) and not first.is_bag:
                    return self._element_of(first, partition)
            case "cardinality":
                return applied(INTEGER, lambda bag: sum(bag.values()), bags)
            case "cardinalityof":
                bag, colour = parts[::-1] if parts[1].is_bag else (bags[0], parts[1])
                colour = self._expect(node, colour, bag.sort)
                return applied(INTEGER, lambda counts, one: counts.get(one, 0), [bag, colour])
            case "contains":
                return applied(BOOLEAN, lambda one, other: Counter(one) >= Counter(other), self._alike(node, bags))
        raise self.error(node, f"<{tag}> is no operator of symmetric nets for these subterms")

    def _equality(self, node: Element, parts: list[Term], bags: list[Term]) -> Term:
        compare = operator.eq if node.tag == "equality" else operator.ne
        left, right = parts
        if left.is_bag or right.is_bag:
            return applied(BOOLEAN, lambda one, other: compare(Counter(one), Counter(other)), self._alike(node, bags))
        # A colour equals the element of a partition that it belongs to.
        for colour, element in (left, right), (right, left):
            if self._is_partition_of(element.sort, colour.sort):
                return applied(BOOLEAN, compare, [self._element_of(colour, element.sort), element])
        return self._compared(node, "==" if node.tag == "equality" else "!=", left, right)

    def _alike(self, node: Element, bags: list[Term]) -> list[Term]:
        """Two multisets over one sort, to be compared."""
        one, other = (bag.sort for bag in bags)
        sort = other if self._is_partition_of(one, other) else one
        if not (_fits(one, other) or self._is_partition_of(one, other) or self._is_partition_of(other, one)):
            raise self.error(node, f"<{node.tag}> has subterms of different sorts")
        return [self._as_bag(node, bag, sort) for bag in bags]

    def _neighbour(self, node: Element, sort: Sort, step: int, colour: Colour) -> Colour:
        """After the last colour comes the first."""
        if not sort.values or colour not in sort:
            raise self.error(node, f"{colour} is not of its sort")
        if isinstance(sort.values, range) and isinstance(colour, int):
            return sort.values.start + (colour - sort.values.start + step) % sort.size
        return sort.values[(sort.ranks[colour] + step) % sort.size]

    def _compared(self, node: Element, comparator: str, left: Term, right: Term) -> Term:
        def spelt(part: Element) -> str:
            is_parameter = part.get("refvariable") in self._arguments
            if is_parameter:
                return str(self._parameter_names[part.get("refvariable")])
            declared = self._referred(part) if part.tag in ("variable", "useroperator") else part
            return str(declared.get("name") or declared.get("value") or f"<{part.tag}>")

        text = f" {comparator} ".join(map(spelt, self._subterms(node)))
        return compared(text, comparator, self._expect(node, left, right.sort), self._expect(node, right, left.sort))

    def _is_partition_of(self, sort: Sort, base: Sort | None) -> bool:
        return sort != base and sort in self._partitions and self._partitions[sort][0] == base

    def _element_of(self, term: Term, partition: Sort) -> Term:
        return applied(partition, self._partitions[partition][1].get, [term])

    def _as_bag(self, node: Element, term: Term, wanted: Sort | None) -> Term:
        """Where colours are wanted, an element of a partition stands for all of its own."""
        if not term.is_bag:
            term = applied(term.sort, lambda colour: {colour: 1}, [term], is_bag=True)
        if self._is_partition_of(term.sort, wanted):
            base, elements = self._partitions[term.sort]

            def spread(bag: Bag) -> Bag:
                return {colour: bag[element] for colour, element in elements.items() if element in bag}

            return applied(base, spread, [term], is_bag=True)
        if wanted and not _fits(term.sort, wanted):
            raise self.error(node, f"<{node.tag}> is not of the sort of its place")
        return term

    def _expect(self, node: Element, term: Term, sort: Sort) -> Term:
        if term.is_bag or not _fits(term.sort, sort):
            raise self.error(node, f"<{node.tag}> has a subterm of the wrong sort")
        return term


def summed(sort: Sort, bags: Sequence[Term]) -> Term:
    return bags[0] if len(bags) == 1 else applied(sort, _sum, bags, is_bag=True)


def _has_arity(tag: str, subterms: int) -> bool:
    if tag in _UNARY:
        return subterms == 1
    if tag in _BINARY:
        return subterms == 2
    if tag in ("subtraction", "div", "mod"):
        return subterms >= 2
    return subterms >= 1 or tag == "tuple"


def _fits(one: Sort, other: Sort) -> bool:
    """Like `agree`, but the elements of a partition are no other colours, whatever their names."""

    def partitions(sort: Sort) -> list[str | None]:
        return [leaf.partition for _, leaf in sort.leaves()]

    return agree(one, other) and partitions(one) == partitions(other)


def _product(sorts: Sequence[Sort]) -> Sort:
    return sorts[0] if len(sorts) == 1 else Sort(fields=tuple((f"value{n}", sort) for n, sort in enumerate(sorts, 1)))


def _is_numeric(sort: Sort | None) -> bool:
    return sort is None or isinstance(sort.values, range)


def _sum(*bags: Bag) -> Bag:
    total = Counter[Colour]()
    for bag in bags:
        total.update(bag)
    return total
