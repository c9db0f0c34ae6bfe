"""Fills in what names stand for: relations, contexts, defined classes, and references with a geometric meaning."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar

from situate.base.diagnostic import InputError
from situate.base.units import unit_named
from situate.language.syntax import Syntax
from situate.language.vocabulary import ProjectVocabulary
from situate.model import expression as e
from situate.model.expression import NESTING_LIMIT, Expression
from situate.model.metamodel import ROOT
from situate.model.specification import Relation

SIZE_LIMIT = 50_000
"""Parts of one condition with its relations filled in. Relations that use each other twice double in size."""

CHAIN_LIMIT = 20

T = TypeVar("T")


class LazyDefinitions(Generic[T]):
    """Declarations that may use each other in any order. Each is checked once, when it is first needed."""

    def __init__(self, nodes: Mapping[str, Syntax], check: Callable[[Syntax], T]) -> None:
        self.nodes = nodes
        self.underway: list[str] = []  # each is being checked, and has asked for the next
        self._check = check
        self._checked: dict[str, T | InputError] = {}
        self._heights = Counter[str]()  # of the longest chain of others that each builds on

    @property
    def current(self) -> str | None:
        """The one that is being checked."""
        return self.underway[-1] if self.underway else None

    def __getitem__(self, name: str) -> T:
        """A faulty one raises the same error for each user, so that it is reported once."""
        if name in self.underway:
            circle = " -> ".join([*self.underway[self.underway.index(name) :], name])
            raise self.nodes[name].error(f"'{name}' is defined by itself: {circle}")
        if len(self.underway) + self._heights[name] > CHAIN_LIMIT:
            raise self.nodes[name].error(f"definitions build on each other deeper than the limit of {CHAIN_LIMIT}")
        if name not in self._checked:
            self.underway.append(name)
            try:
                self._checked[name] = self._check(self.nodes[name])
            except InputError as error:
                self._checked[name] = error
            finally:
                self.underway.pop()
        checked = self._checked[name]
        if isinstance(checked, InputError):
            raise checked
        if self.current is not None:
            self._heights[self.current] = max(self._heights[self.current], self._heights[name] + 1)
        return checked


def check_size(expression: Expression, node: Syntax) -> None:
    """Goes level by level, so that it stops early in a tree that is huge only when its shared parts are spelt out."""
    size = 0
    for depth, level in enumerate(e.levels(expression), 1):
        size += len(level)
        if size > SIZE_LIMIT:
            raise node.error(f"with its relations filled in, this has more than the limit of {SIZE_LIMIT} parts")
        if depth > NESTING_LIMIT:
            raise node.error(f"with its relations filled in, this is nested deeper than the limit of {NESTING_LIMIT}")


def _without_implied_has(node: Expression) -> Expression:
    """Without the `has` that a comparison beside it implies. A person of unknown age must not pass for no child."""

    def needed(part: Expression) -> set[Expression]:
        if isinstance(part, e.Compare) and isinstance(part.left, e.Read):
            return {e.Has(part.left.owner, part.left.attribute)}
        return set.intersection(*map(needed, part.operands)) if isinstance(part, e.Or) else set()

    node = e.map_children(node, _without_implied_has)
    implied = set[Expression]().union(*map(needed, e.children(node)))
    kept = tuple(part for part in e.children(node) if part not in implied)
    if isinstance(node, e.Exists | e.Count):
        return type(node)(e.Fragment(node.fragment.variables, kept))
    return e.all_of(kept) if isinstance(node, e.And) else node


class Inliner:
    """Writes definitions out where they are used, so that no later stage has to look one up."""

    def __init__(self, vocabulary: ProjectVocabulary, relations: LazyDefinitions[Relation]) -> None:
        self._vocabulary = vocabulary
        self._metamodel = metamodel = vocabulary.metamodel
        self._relations = relations
        # For each reference, the relations that imply it, and whether the other way round.
        self._implied_by: dict[str, dict[tuple[str, bool], None]] = {}
        for relation in relations.nodes:
            if relation in metamodel.references:
                self._note_implications(relation)

    def _note_implications(self, relation: str) -> None:
        """A relation that replaces a reference implies that one's parents and inverses, as its links would."""
        pending = [(relation, False)]
        while pending:
            name, mirrored = pending.pop()
            if (relation, mirrored) not in self._implied_by.setdefault(name, {}):
                self._implied_by[name][relation, mirrored] = None
                reference = self._metamodel.references[name]
                pending += [(parent, mirrored) for parent in reference.parents]
                pending += [(inverse, not mirrored) for inverse in reference.inverses]

    def is_a(self, name: str, type: str) -> Expression:
        """Membership, by the object's class or by the class's definition."""
        definition = type != ROOT and self._metamodel.classes[type].definition
        if not definition:
            return e.IsA(name, type)
        condition = self.of_ontology(_without_implied_has(definition.condition), {definition.variable: definition.base})
        meets = e.rename(condition, {definition.variable: name})
        return e.Or((e.IsA(name, type), e.And((e.IsA(name, definition.base), meets))))

    def related(self, name: str, objects: Sequence[str], types: Mapping[str, str]) -> Expression:
        """A relation, or a reference. `types` has the objects' classes, where they are known."""
        if name not in self._relations.nodes:
            implied = [
                self.related(relation, objects[::-1] if mirrored else objects, types)
                for relation, mirrored in self._implied_by.get(name, ())
                if relation not in self._relations.underway
            ]
            return e.any_of([*implied, e.Linked(name, (objects[0], objects[1]))])
        relation = self._relations[name]
        pairs = list(zip(relation.parameters, objects, strict=True))
        guards = []  # the relation is false for an object that is not of its parameter's class
        for parameter, one in pairs:
            if not self._metamodel.is_a(types.get(one, ROOT), parameter.type):
                guards.append(e.IsA(one, parameter.type))
        body = e.rename(relation.body, {parameter.name: one for parameter, one in pairs})
        return e.Related(name, tuple(objects), e.all_of([*guards, body]))

    def of_ontology(self, node: Expression, types: Mapping[str, str]) -> Expression:
        """A condition from the ontology, with the project's relations for its references, and the project's units."""
        match node:
            case e.Linked():
                return self.related(node.reference, node.objects, {})
            case e.Compare(left=e.Read(attribute=attribute)) if attribute in e.BUILT_IN_ATTRIBUTES:
                return self._in_si(node, types)
            case e.Exists(fragment) | e.Count(fragment):
                types = {**types, **{variable.name: variable.type for variable in fragment.variables}}
        return e.map_children(node, lambda child: self.of_ontology(child, types))

    def _in_si(self, bound: e.Compare, types: Mapping[str, str]) -> Expression:
        """The ontology's number is in the unit of the object's class, but a built-in attribute is read in SI."""
        read, number = bound.left, bound.right
        assert isinstance(read, e.Read) and isinstance(number, e.Constant)
        type = types.get(read.owner, ROOT)
        result: Expression = bound
        for owner, unit in self._vocabulary.declared_units(type, read.attribute).items():
            limit = e.Constant(unit_named(unit).to_si(float(number.value)), f"{number.value} {unit}")
            converted, member = e.Compare(bound.operator, read, limit), e.IsA(read.owner, owner)
            if self._metamodel.is_a(type, owner):
                return converted
            result = e.Or((e.And((member, converted)), e.And((e.Not(member), result))))
        return result
