"""The classes of the part of an ontology that a project picks, and how they can overlap.

An object has exactly one class here, with that class's ancestors. So two classes overlap only if some concrete class
lies below both, and a class expression can often be bounded by classes alone.
"""

from collections.abc import Iterable
from itertools import chain, product
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.model.metamodel import ROOT, Class, Metamodel
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import Axiom
from situate.ontology.names import identifier
from situate.ontology.settings import OntologySettings
from situate.ontology.terms import CORE, NOTHING, THING, Compound, Term, expanded, parts_of

ClassUnion = tuple[str, ...]
"""The objects of any of these classes, by their names in the metamodel. The empty one has no object."""
SIGNALS = ("situate:Message", "situate:Action")


class Classes:
    """`tree` holds the classes alone, as yet without their definitions."""

    def __init__(self, analysis: OntologyAnalysis, settings: OntologySettings, settings_file: Path) -> None:
        self._analysis = analysis
        self._taxonomy = analysis.taxonomy
        self.warnings: list[Diagnostic] = []
        self.coverings: set[tuple[Term, Term]] = set()  # a class within a union, which needs no constraint to hold
        self._meets: dict[tuple[str, str], bool] = {}
        names = analysis.class_names
        ancestors = self._taxonomy.ancestors
        aliases = self._aliases()
        # The words by which the settings may name a class: its name, its aliases and its IRIs.
        self.spellings: dict[str, str] = {}
        for iri in ancestors:
            self.spellings |= dict.fromkeys((names[iri], *aliases[iri]), iri)
        self.spellings |= {expanded(str(iri)): head for iri, head in self._taxonomy.canonical.items()}
        roots = self._roots(settings, settings_file)
        excluded = {self.spellings[word] for word in settings.exclude if word in self.spellings}
        dropped = excluded | set(analysis.value_sets)  # those become enumerations

        # In a user's ontology, the classes below Message and Action are signals, and the core's Object is the root.
        is_core = analysis.iri == CORE
        self.signals: list[str] = []
        if not is_core:
            dropped.update(SIGNALS)
            for iri, above in ancestors.items():
                if iri not in SIGNALS and not above.isdisjoint(SIGNALS) and above.isdisjoint(excluded):
                    self.signals.append(iri)
        picked = {iri for iri, above in ancestors.items() if above.isdisjoint(dropped) and (not roots or above & roots)}
        # The ancestors of a picked class are kept for their properties, but have no objects of their own.
        self._kept = set(chain.from_iterable(ancestors[iri] for iri in picked))
        if not is_core:
            self._kept.discard("situate:Object")
        abstract = (self._kept - picked) | self._covered() | self._unsatisfiable(picked)
        classes = {}
        for iri in sorted(self._kept, key=names.__getitem__):
            classes[names[iri]] = Class(
                **analysis.naming(names[iri], *self._taxonomy.members[iri]),
                parents=tuple(sorted(names[parent] for parent in self._taxonomy.parents[iri] if parent in self._kept)),
                abstract=iri in abstract or analysis.axioms.text(iri, "situate:abstract").lower() == "true",
                aliases=aliases[iri],
            )
        self.tree = Metamodel(classes=classes)

    def _roots(self, settings: OntologySettings, settings_file: Path) -> set[str]:
        """The classes below which the project picks. With none, it picks all."""
        for root in settings.roots:
            if root not in self.spellings and root != ROOT:
                hint = suggest(root, (self._analysis.class_names[iri] for iri in self._taxonomy.ancestors))
                raise InputError.at(settings_file, f"ontology.roots: there is no class '{root}'", hint)
        return set() if ROOT in settings.roots else {self.spellings[root] for root in settings.roots}

    def name(self, term: Term) -> str | None:
        """The name of a class that is in the metamodel."""
        head = self._taxonomy.canonical.get(term, term)
        if head in self._kept:
            return self._analysis.class_names[str(head)]
        return ROOT if head in (THING, "situate:Object") else None

    def is_defined(self, term: Term) -> bool:
        return self._taxonomy.canonical.get(term) in self._taxonomy.definitions

    def is_exact(self, term: Term) -> bool:
        """Whether an object's class alone tells that it lies within the term, as `bound` has it."""
        if isinstance(term, Compound) and term.operator in ("and", "or"):
            return all(map(self.is_exact, term.parts))
        return isinstance(term, str) and not self.is_defined(term)

    def bound(self, term: Term) -> ClassUnion:
        """Classes that between them hold every object within the term."""
        match term:
            case Compound("or", parts):
                return self.bound_of_any(parts)
            case Compound("and", parts):
                return self.common(map(self.bound, parts))
            case str() if term in self._taxonomy.canonical or term == NOTHING:
                head = self._taxonomy.canonical.get(term, NOTHING)
                name = self.name(head) and self.name(self._taxonomy.base(head))
                return (name,) if name else ()
        return (ROOT,)

    def bound_of_any(self, terms: Iterable[Term]) -> ClassUnion:
        """Classes that between them hold every object within any of the terms."""
        return self.highest(chain.from_iterable(map(self.bound, terms)))

    def highest(self, names: Iterable[str]) -> ClassUnion:
        """Without those that lie below another of them."""
        found = set(names)
        # A class counts among its own ancestors, so a highest one finds just itself.
        return tuple(sorted(name for name in found if len(self.tree.ancestors(name) & found) == 1))

    def common(self, unions: Iterable[ClassUnion]) -> ClassUnion:
        """The highest classes that lie within every one of the unions."""
        result: ClassUnion = (ROOT,)
        for union in unions:
            below: list[str] = []
            for one, other in product(result, union):
                below += self._below_both(one, other)
            result = self.highest(below)
        return result

    def can_be(self, name: str, *union: str) -> bool:
        """Whether one object can be in the class and in the union."""
        for other in union:
            if (name, other) not in self._meets:
                below = chain.from_iterable(map(self.tree.descendants, self._below_both(name, other)))
                self._meets[name, other] = any(not self.tree.classes[lower].abstract for lower in below)
            if self._meets[name, other]:
                return True
        return False

    def _below_both(self, one: str, other: str) -> list[str]:
        """Classes that lie within both. It searches below the one with fewer descendants, as that is quicker."""
        small, large = sorted((one, other), key=lambda name: (name == ROOT, len(self.tree.descendants(name))))
        if self.tree.is_a(small, large):
            return [small]
        return [name for name in self.tree.descendants(small) if self.tree.is_a(name, large)]

    def _aliases(self) -> dict[str, tuple[str, ...]]:
        """The other names of merged classes, and spellings that are no identifiers, where they stand for one class."""
        analysis = self._analysis
        owners: dict[str, set[str]] = {}
        for head, members in self._taxonomy.members.items():
            for member in members:
                spelling = analysis.namer.spelling(member, capital=True)
                for word in (spelling, identifier(spelling)):
                    owners.setdefault(word, set()).add(head)
        aliases: dict[str, tuple[str, ...]] = dict.fromkeys(self._taxonomy.members, ())
        for word in sorted(owners.keys() - analysis.class_names.values()):
            if len(owners[word]) == 1:
                aliases[min(owners[word])] += (word,)
        return aliases

    def _covered(self) -> set[str]:
        """The classes whose listed subclasses leave no room for an object of their own."""
        taxonomy = self._taxonomy
        found = set()
        children: dict[str, list[str]] = {}
        for iri, parents in taxonomy.parents.items():
            for parent in parents:
                children.setdefault(parent, []).append(iri)
        for below, above, axiom in taxonomy.inclusions:
            head = taxonomy.canonical.get(below, "")
            members = parts_of(above, "or")
            if len(members) < 2 or not all(member in taxonomy.canonical for member in members):
                continue
            if not all(taxonomy.is_below(member, head) for member in members):
                if head not in children and self._is_mere_union(head, above, axiom):
                    found.add(head)
                continue
            heads = {taxonomy.canonical[member] for member in members}
            # With `Adult = Person and …` as a member, an object of the class Person itself can be in the union.
            starts = chain.from_iterable(map(taxonomy.genus, heads))
            if head in heads:
                self.coverings.add((below, above))
            elif not any(taxonomy.is_below(start, head) for start in starts):
                found.add(head)
                self.coverings.add((below, above))
                self._note_uncovered(children[head], heads, Axiom(below, "rdfs:subClassOf", (above,)), axiom)
        return found

    def _is_mere_union(self, iri: str, union: Term, axiom: Axiom) -> bool:
        """Whether the axiom defines the class as this union, so that its objects are those of the members."""
        taxonomy = self._taxonomy
        if axiom not in taxonomy.definitions.get(iri, ()) or not self.is_exact(union):
            return False
        for member in parts_of(union, "or"):
            if all(taxonomy.is_below(member, parent) for parent in taxonomy.parents[iri]):
                return True
        return False

    def _note_uncovered(self, children: list[str], members: set[str], covering: Axiom, stated: Axiom) -> None:
        """OWL puts the objects of any further subclass into one of the members too."""
        ancestors = self._taxonomy.ancestors
        others = []
        for child in children:
            is_above_a_member = any(child in ancestors[member] for member in members)
            if child in self._kept and ancestors[child].isdisjoint(members) and not is_above_a_member:
                others.append(self._analysis.class_names[child])
        if others:
            names = ", ".join(sorted(others)[:5])
            reason = f"an object has one class, so those of other subclasses are in no member: {names}"
            self._analysis.account.weakened(covering, reason, stated)

    def _unsatisfiable(self, picked: set[str]) -> set[str]:
        """The classes that can have no object. Only the highest get a warning, as the rest follow from those."""
        found = self._taxonomy.unsatisfiable
        for iri in sorted(picked.intersection(found)):
            if found.keys().isdisjoint(self._taxonomy.parents[iri]):
                why = self._analysis.account.written(found[iri], self._analysis.class_names)
                message = f"no object can be in the class '{self._analysis.class_names[iri]}', because of: {why}"
                hint = "take away the axiom or one of the class's parents, or list the class in [ontology] exclude"
                self.warnings.append(warning(self._analysis.axioms.place(iri), message, hint))
        return set(found)
