"""The class hierarchy that follows from the axioms without a reasoner, by IRI.

Each class axiom is cut into inclusions, "this term lies within that one". Those between named classes are edges, and so
is the domain of a property that a class must have. The classes of a cycle are equivalent, and are merged into one,
their *head*. One pass in topological order then gives the ancestors. Unions are looked at once: a class within `A or B`
lies below all that both lie below.

A reasoner may find more subclasses than this (see `reasoner`). Memory is the sum of all classes' ancestors.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import chain, product

from situate.base.diagnostic import InputError
from situate.ontology.axioms import Axiom, Axioms
from situate.ontology.entities import Entities
from situate.ontology.names import Namer
from situate.ontology.roles import Roles
from situate.ontology.terms import NOTHING, THING, Compound, Restriction, Term, listed, parts_of

DEPTH_LIMIT = 200


def components(needs: Mapping[str, Iterable[str]]) -> list[list[str]]:
    """The nodes, with those of a cycle in one group, and each group behind all that it needs."""
    try:
        return [[node] for node in TopologicalSorter(needs).static_order()]
    except CycleError:
        import networkx

        graph = networkx.condensation(networkx.DiGraph({node: list(others) for node, others in needs.items()}))
        return [sorted(graph.nodes[group]["members"]) for group in networkx.topological_sort(graph)][::-1]


class Taxonomy:
    """Classes that are equivalent, or lie on a cycle, are one, which `canonical` gives. Parents come first."""

    def __init__(self, axioms: Axioms, entities: Entities, roles: Roles, namer: Namer) -> None:
        self._axioms = axioms
        self._classes = entities.classes
        self.canonical: dict[Term, str] = {}  # the head of each class
        self.members: dict[str, list[str]] = {}  # the classes of each head
        self.parents: dict[str, list[str]] = {}  # only the direct ones
        self.ancestors: dict[str, frozenset[str]] = {}  # the class itself too, and not owl:Thing
        self.inclusions = list(self._inclusions(entities.datatypes))
        edges = self._edges(roles)
        self._merge(edges, namer)
        if self._lift_unions(edges):
            self._merge(edges, namer)
        self.disjoint = self._disjoint()
        self.unsatisfiable = self._unsatisfiable()
        self.definitions: dict[str, list[Axiom]] = defaultdict(list)
        self._define()

    def is_below(self, term: Term, above: str) -> bool:
        return term in self.canonical and above in self.ancestors[self.canonical[term]]

    def conditions_above(self, iri: str) -> list[str]:
        """The classes that an object must be in to be in this one by definition. A union of it is none of them."""
        found = []
        pending = deque(self.parents[iri])
        seen = set()
        while pending:
            parent = pending.popleft()
            if parent in seen:
                continue
            seen.add(parent)
            members = self._operands(parent, "or")
            if any(self.canonical.get(member) in self.ancestors[iri] for member in members):
                pending += self.parents[parent]  # to ask for the union would be circular
            else:
                found.append(parent)
        return found

    def base(self, iri: str) -> str:
        """The lowest class without a definition that holds every object of this class, whatever its definition says."""
        while iri in self.definitions:
            above = self.conditions_above(iri)
            iri = max(
                above, key=lambda parent: (parent not in self.definitions, len(self.ancestors[parent])), default=THING
            )
        return iri

    def genus(self, iri: str) -> list[str]:
        """The named classes that the class's definitions start from."""
        parts = self._operands(iri, "and")
        return [self.canonical[part] for part in parts if part in self.canonical]

    def _operands(self, iri: str, operator: str) -> Iterator[Term]:
        """What the class's definitions join with `and`, or with `or`."""
        for axiom in self.definitions.get(iri, ()):
            yield from parts_of(axiom.object, operator)

    def _inclusions(self, datatypes: set[str]) -> Iterator[tuple[Term, Term, Axiom]]:
        """Every class axiom, cut into its smallest statements that one term lies within another."""
        for axiom in self._axioms.having("rdfs:subClassOf", "owl:equivalentClass"):
            if axiom.subject in datatypes:
                continue
            sides = [(axiom.subject, axiom.object)]
            if axiom.predicate == "owl:equivalentClass":
                sides.append((axiom.object, axiom.subject))
            for lower, upper in sides:
                for below, above in product(parts_of(lower, "or"), parts_of(upper, "and")):
                    yield below, above, axiom

    def _edges(self, roles: Roles) -> dict[str, set[str]]:
        edges: dict[str, set[str]] = {iri: set() for iri in sorted(self._classes)}
        for below, above, _ in self.inclusions:
            implied = [above]
            if isinstance(above, Restriction) and above.is_mandatory():
                implied = roles.sure_domains(above.role)  # what must have a property lies in its domain
            named = [iri for iri in implied if isinstance(iri, str) and iri in edges]
            if below == THING and named:
                for parents in edges.values():
                    parents.update(named)
            elif isinstance(below, str) and below in edges:
                edges[below].update(named)
        return edges

    def _merge(self, edges: dict[str, set[str]], namer: Namer) -> None:
        self.canonical, self.members, self.parents, self.ancestors = {}, {}, {}, {}
        depth: dict[str, int] = {}
        for group in components({iri: sorted(above - {iri}) for iri, above in edges.items()}):
            # The head gives its name: that of the core vocabulary if there is one, and else the ontology's own.
            group.sort(key=lambda iri: (not iri.startswith("situate:"), not namer.is_own(iri), iri))
            head = group[0]
            self.canonical.update(dict.fromkeys(group, head))
            self.members[head] = group
            above_group = chain.from_iterable(edges[iri] for iri in group)
            stated = {self.canonical[above] for above in above_group} - {head}
            indirect = frozenset[str]().union(*(self.ancestors[parent] - {parent} for parent in stated))
            self.parents[head] = sorted(stated - indirect)
            self.ancestors[head] = indirect | stated | {head}
            depth[head] = 1 + max((depth[parent] for parent in stated), default=0)
            if depth[head] > DEPTH_LIMIT:
                message = f"the class hierarchy is deeper than the limit of {DEPTH_LIMIT} levels"
                raise InputError.at(self._axioms.place(head), message)

    def _lift_unions(self, edges: dict[str, set[str]]) -> bool:
        """A class within a union lies below what all the members lie below."""
        lifted = False
        for below, above, _ in self.inclusions:
            members = parts_of(above, "or")
            if below in self.canonical and len(members) > 1 and all(member in self.canonical for member in members):
                head = self.canonical[below]
                common = frozenset.intersection(*(self.ancestors[self.canonical[member]] for member in members))
                if new := common - self.ancestors[head]:
                    edges[head] |= new
                    lifted = True
        return lifted

    def _disjoint(self) -> list[tuple[tuple[Term, ...], Axiom]]:
        """The groups of terms that share no object. A class within owl:Nothing is disjoint from itself."""
        groups = [((axiom.subject, *axiom.objects), axiom) for axiom in self._axioms.having("owl:disjointWith")]
        for below, above, axiom in self.inclusions:
            if below in self.canonical and self.is_exclusion(above):
                groups.append(((below, above.parts[0] if isinstance(above, Compound) else below), axiom))
        return groups

    def is_exclusion(self, above: Term) -> bool:
        """Whether lying within the term is just a way to say disjointness."""
        return above == NOTHING or (
            isinstance(above, Compound) and above.operator == "not" and above.parts[0] in self.canonical
        )

    def _unsatisfiable(self) -> dict[str, Axiom]:
        """The classes that lie below two of one disjoint group, each with the axiom at fault."""
        groups: dict[str, list[int]] = defaultdict(list)
        for index, (members, _) in enumerate(self.disjoint):
            for member in members:
                if member in self.canonical:
                    groups[self.canonical[member]].append(index)
        found: dict[str, Axiom] = {}
        for iri, parents in self.parents.items():
            inherited = [found[parent] for parent in parents if parent in found]
            if inherited:
                found[iri] = inherited[0]
            elif len(parents) > 1 or iri in groups:
                counts = Counter(chain.from_iterable(groups.get(above, ()) for above in self.ancestors[iri]))
                twice = [index for index, count in counts.items() if count > 1]
                if twice:
                    found[iri] = self.disjoint[min(twice)][1]
        return found

    def _define(self) -> None:
        """Keeps the equivalences that put objects into a class which the hierarchy does not."""
        stated: dict[str, list[Axiom]] = defaultdict(list)
        for axiom in self._axioms.having("owl:equivalentClass"):
            if axiom.subject in self.canonical and not isinstance(axiom.object, str):
                stated[self.canonical[axiom.subject]].append(axiom)
        for iri in reversed(self.parents):  # the members of a union come before it
            for axiom in stated.get(iri, ()):
                members = parts_of(axiom.object, "or")
                if iri not in self.unsatisfiable and any(self._widens(member, iri) for member in members):
                    self.definitions[iri].append(axiom)

    def _widens(self, member: Term, iri: str) -> bool:
        """Whether an object can be in `member` though its own class does not lie below the class `iri`."""
        if member in self.canonical:
            head = self.canonical[member]
            return head in self.definitions and not any(self.is_below(start, iri) for start in self.genus(head))
        if member == NOTHING:
            return False
        return not any(listed(part) or self.is_below(part, iri) for part in parts_of(member, "and"))
