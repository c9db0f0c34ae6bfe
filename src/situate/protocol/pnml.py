"""Reads place/transition and symmetric nets from PNML files.

Both become a coloured net: a place/transition net is one whose only colour is the plain token. A part of the file that
might change what the net does is either read or refused (see `dialects`), since "unreachable" is offered as a proof.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path

from lxml import etree

from situate.base.diagnostic import InputError, Place
from situate.protocol.colours import PLAIN, Colour, Sort, flattened
from situate.protocol.dialects import NODES, faults, priority_faults
from situate.protocol.document import Element
from situate.protocol.symmetric import Declarations, summed
from situate.protocol.terms import Term, constant
from situate.protocol.unfolding import ColouredNet, ColouredPlace, Grouping, Inscription, TransitionRule

SIZE_LIMIT = 100_000_000
_ARC_TYPES = {"normal": "normal", "inhibitor": "inhibitor", "read": "read", "test": "read"}


def read_pnml(path: Path) -> ColouredNet:
    """Places and transitions go by their ids."""
    try:
        return _PnmlReader(_net_element(path), str(path)).net()
    except RecursionError:
        raise InputError.at(path, "a sort is defined by itself, or pages or sorts are nested too deeply") from None


def _net_element(path: Path) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        with path.open("rb") as file:
            content = file.read(SIZE_LIMIT + 1)
        if len(content) > SIZE_LIMIT:
            raise InputError.at(path, f"the file is larger than the limit of {SIZE_LIMIT / 1e6:g} MB")
        root = etree.fromstring(content, parser)
    except (OSError, ValueError) as error:
        raise InputError.at(path, f"cannot read the file: {getattr(error, 'strerror', error)}") from error
    except etree.XMLSyntaxError as error:
        raise InputError.at(Place(str(path), *error.position), f"this is not XML: {error.msg}") from error
    for node in root.iter():
        if not isinstance(node.tag, str):
            raise InputError.at(Place(str(path), node.sourceline or 0), "entities are not expanded", "write it out")
        # Tools differ in the namespace that they write, or write none.
        node.tag = node.tag.rpartition("}")[2]
    nets = root.findall("net") if root.tag == "pnml" else []
    if len(nets) != 1:
        raise InputError.at(path, f"expected <pnml> with one <net>, and found {len(nets)}")
    return nets[0]


def _is_place(node: Element) -> bool:
    return node.tag in ("place", "referencePlace")


class _PnmlReader:
    def __init__(self, net: Element, file: str) -> None:
        self._element = net
        self._file = file
        self._declarations = Declarations(net, file)
        self._nodes: dict[str, Element] = {}
        self._arcs: list[Element] = []
        self._collect(net)
        transitions = [node for node in self._nodes.values() if node.tag == "transition"]
        if fault := next(priority_faults(net, transitions), None):
            raise self._declarations.error(*fault)

    def _collect(self, page: Element) -> None:
        for node in page:
            if fault := next(faults(node), None):
                raise self._declarations.error(*fault)
            if node.tag == "page":
                self._collect(node)
            elif node.tag == "arc":
                self._arcs.append(node)
            elif node.tag in NODES and self._nodes.setdefault(node.get("id", ""), node) is not node:
                raise self._declarations.error(node, f"<{node.tag}> needs an id of its own")

    def net(self) -> ColouredNet:
        places = [self._place(node) for node in self._nodes.values() if node.tag == "place"]
        numbers = {place.name: number for number, place in enumerate(places)}
        rules = {id: self._rule(node) for id, node in self._nodes.items() if node.tag == "transition"}
        inputs: dict[tuple[str, str], list[str]] = defaultdict(list)  # the types of the arcs from a place to a rule
        for arc in self._arcs:
            source = self._end(arc, "source")
            target = self._end(arc, "target")
            kind = self._type(arc)
            if (source in rules) == (target in rules):
                raise self._declarations.error(arc, "an arc must join a place and a transition")
            if target in rules:
                inputs[source, target].append(kind)
                self._check_reading(arc, inputs[source, target])
                rule, number = rules[target], numbers[source]
                sides = {"normal": [rule.takes], "inhibitor": [rule.below], "read": [rule.takes, rule.puts]}[kind]
            elif kind == "normal":
                rule, number = rules[source], numbers[target]
                sides = [rule.puts]
            else:
                raise self._declarations.error(
                    arc, f"an arc of the type '{kind}' must lead from a place to a transition"
                )
            for term in self._inscription(arc, kind, places[number].sort):
                self._declare(rule, term)
                for side in sides:
                    side.append(Inscription(number, term.variables, term.value))
        return ColouredNet(self._file, places, list(rules.values()), self._groupings(places))

    def _type(self, arc: Element) -> str:
        written = [label.get("value") or "".join(label.itertext()) for label in arc.iterchildren("type", "arctype")]
        if "type" in arc.attrib:
            written.append(arc.get("type"))
        kinds = set()
        for word in map(str.strip, written):
            if word not in _ARC_TYPES:
                raise self._declarations.error(arc, f"arcs of the type '{word:.40}' are not supported here")
            kinds.add(_ARC_TYPES[word])
        if len(kinds) > 1:
            raise self._declarations.error(arc, f"this arc has the types {' and '.join(sorted(kinds))}", "keep one")
        return kinds.pop() if kinds else "normal"

    def _check_reading(self, arc: Element, kinds: list[str]) -> None:
        """Tools disagree on whether a token that one arc reads can serve another arc too."""
        if "read" in kinds and len(kinds) - kinds.count("inhibitor") > 1:
            message = "a read arc and another arc lead from one place to this transition, which is ambiguous"
            raise self._declarations.error(
                arc, message, "take all the tokens that it needs, and put back those that stay"
            )

    def _inscription(self, arc: Element, kind: str, sort: Sort) -> list[Term]:
        """Summands stay apart, so that each variable is bound by its own. An inhibitor's threshold is their sum."""
        summands = self._tokens(arc, "inscription", "hlinscription", sort, 1)
        if kind != "inhibitor":
            return summands
        if not summands:
            raise self._declarations.error(arc, "an inhibitor arc needs a weight of at least 1")
        return [summed(sort, summands)]

    def _place(self, node: Element) -> ColouredPlace:
        declarations = self._declarations
        sort = PLAIN if node.find("type") is None else declarations.sort(declarations.only(node, "type/structure/*"))
        initial = Counter[Colour]()
        for term in self._tokens(node, "initialMarking", "hlinitialMarking", sort, 0):
            if term.variables:
                raise declarations.error(node, "an initial marking cannot have variables")
            initial.update(term.value({}))
        return ColouredPlace(node.get("id", ""), sort, initial, declarations.place(node))

    def _rule(self, node: Element) -> TransitionRule:
        pages = tuple(page.get("id", "") for page in node.iterancestors("page"))[::-1]
        rule = TransitionRule(node.get("id", ""), self._declarations.place(node), pages)
        label = node.find("condition")
        if label is not None and (len(label) or label.attrib or (label.text or "").strip()):
            for part in self._declarations.operands(self._declarations.only(label, "structure/*"), "and"):
                term = self._declarations.condition(part)
                self._declare(rule, term)
                rule.guards.append(term)
        return rule

    def _declare(self, rule: TransitionRule, term: Term) -> None:
        rule.variables.update({id: self._declarations.sort_of(id) for id in sorted(term.variables)})

    def _tokens(self, node: Element, plain: str, coloured: str, sort: Sort, default: int) -> list[Term]:
        """The summands of a marking or an inscription."""
        declarations = self._declarations
        count = default
        written = node.find(plain)
        if written is not None:
            # Older tools write <value>, and name the one class of tokens.
            text = written.findtext("text") or written.findtext("value") or written.text or ""
            count = declarations.integer(written, text.strip().removeprefix("Default,"), least=0)
        label = node.find(coloured)
        if label is not None:
            summands = [
                declarations.bag(part, sort)
                for part in declarations.operands(declarations.only(label, "structure/*"), "add")
            ]
            total = summed(sort, summands)
            if written is not None and not total.variables and sum(total.value({}).values()) != count:
                raise declarations.error(
                    node, f"<{plain}> and <{coloured}> give different numbers of tokens", "keep one"
                )
            return summands
        if count and sort != PLAIN:
            raise declarations.error(node, f"the place is coloured, so this <{node.tag}> needs <{coloured}>")
        return [constant(PLAIN, {(): count}, is_bag=True)] if count else []

    def _end(self, arc: Element, attribute: str) -> str:
        """The id of the place or transition at one end of an arc, behind any reference nodes."""
        node = arc
        for _ in self._nodes:  # a longer chain of references is a cycle
            id = node.get(attribute)
            if id not in self._nodes:
                raise self._declarations.error(node, f"the {attribute} '{id}' is no place or transition")
            if attribute == "ref" and _is_place(node) != _is_place(self._nodes[id]):
                raise self._declarations.error(node, f"this <{node.tag}> refers to a <{self._nodes[id].tag}>")
            node, attribute = self._nodes[id], "ref"
            if node.tag in ("place", "transition"):
                return str(id)
        raise self._declarations.error(arc, "this arc leads to no place or transition")

    def _groupings(self, places: list[ColouredPlace]) -> list[Grouping]:
        """By the sequential units that a tool has noted; or by the first colour, which tends to name a process."""
        if any(place.sort != PLAIN for place in places):
            return _groupings_by_colour(places)
        listed = self._element.iterfind(".//toolspecific[@tool='nupn']/structure/unit/places")
        units: dict[str, str] = {}
        for unit, node in enumerate(listed):
            units |= dict.fromkeys((node.text or "").split(), str(unit))
        # A net that another tool has unfolded has its colours in its names.
        colours = {}
        for place in places:
            if found := re.search(r"_\d+", place.name):
                colours[place.name] = found[0]

        def by(keys: dict[str, str]) -> Grouping:
            return lambda place, _: keys.get(places[place].name, place)

        # A guess is worth trying only if it covers most places.
        return [by(keys) for keys in (units, colours) if 2 * len(keys) > len(places)]


def _groupings_by_colour(places: list[ColouredPlace]) -> list[Grouping]:
    first_sorts = [place.sort.leaves()[0][1] if place.sort.leaves() else PLAIN for place in places]

    def across_places(place: int, colour: Colour) -> object:
        values = flattened(colour)
        return (first_sorts[place], values[0]) if values else place

    def within_place(place: int, colour: Colour) -> object:
        return (place, colour[:1]) if isinstance(colour, tuple) else place

    return [across_places, within_place]
