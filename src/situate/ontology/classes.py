"""The classes of the part of an ontology that a project picks, and how they can overlap."""

from collections.abc import Iterable
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.model.metamodel import ROOT, Class, Metamodel
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.axioms import Axiom
from situate.ontology.names import identifier
from situate.ontology.settings import OntologySettings
from situate.ontology.terms import CORE, NOTHING, THING, Compound, Term, expanded, parts_of

ClassUnion = tuple[str, ...]
SIGNALS = ("situate:Message", "situate:Action")


class Classes:
    """`tree` holds the classes alone, as yet without their definitions."""

    def __init__(self, analysis: OntologyAnalysis, settings: OntologySettings, settings_file: Path) -> None:
        self._analysis, self._taxonomy = analysis, analysis.taxonomy
        self.warnings: list[Diagnostic] = []
        self.coverings: set[tuple[Term, Term]] = set()
        self._meets: dict[tuple[str, str], bool] = {}
        names, ancestors = analysis.class_names, self._taxonomy.ancestors
        aliases = self._aliases()
        self.spellings = {word: iri for iri in ancestors for word in (names[iri], *aliases[iri])}
        self.spellings |= {expanded(str(iri)): head for iri, head in self._taxonomy.canonical.items()}
        for root in settings.roots:
            if root not in self.spellings and root != ROOT:
                hint = suggest(root, (names[iri] for iri in ancestors))
                raise InputError.at(settings_file, f"ontology.roots: there is no class '{root}'", hint)
        roots = {self.spellings[root] for root in settings.roots} if ROOT not in settings.roots else set()
        excluded = {self.spellings[word] for word in settings.exclude if word in self.spellings}
        is_user = analysis.iri != CORE
        self.signals = [iri for iri, above in ancestors.items() if is_user and not above.isdisjoint(SIGNALS)]
        self.signals = [iri for iri in self.signals if iri not in SIGNALS and ancestors[iri].isdisjoint(excluded)]
        dropped = excluded | set(analysis.value_sets) | set(SIGNALS * is_user)
        picked = {iri for iri, above in ancestors.items() if above.isdisjoint(dropped) and (not roots or above & roots)}
        self._kept = {above for iri in picked for above in ancestors[iri]} - ({"situate:Object"} if is_user else set())
        abstract = (self._kept - picked) | self._covered() | self._unsatisfiable(picked)
        classes = [
            Class(
                **analysis.naming(names[iri], *self._taxonomy.members[iri]),
                parents=tuple(sorted(names[parent] for parent in self._taxonomy.parents[iri] if parent in self._kept)),
                abstract=iri in abstract or analysis.axioms.text(iri, "situate:abstract").lower() == "true",
                aliases=aliases[iri],
            )
            for iri in sorted(self._kept, key=names.__getitem__)
        ]
        self.tree = Metamodel(classes={element.name: element for element in classes})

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
                return self.highest(name for part in parts for name in self.bound(part))
            case Compound("and", parts):
                return self.common(map(self.bound, parts))
            case str() if term in self._taxonomy.canonical or term == NOTHING:
                head = self._taxonomy.canonical.get(term, NOTHING)
                name = self.name(head) and self.name(self._taxonomy.base(head))
                return (name,) if name else ()
        return (ROOT,)

    def highest(self, names: Iterable[str]) -> ClassUnion:
        found = set(names)
        return tuple(sorted(name for name in found if len(self.tree.ancestors(name) & found) == 1))

    def common(self, unions: Iterable[ClassUnion]) -> ClassUnion:
        """The highest classes that lie within every one of the unions."""
        result: ClassUnion = (ROOT,)
        for union in unions:
            result = self.highest(name for a in result for b in union for name in self._below_both(a, b))
        return result

    def can_be(self, name: str, *union: str) -> bool:
        """Whether one object can be in the class and in the union."""
        for other in union:
            if (name, other) not in self._meets:
                below = (c for top in self._below_both(name, other) for c in self.tree.descendants(top))
                self._meets[name, other] = any(not self.tree.classes[c].abstract for c in below)
            if self._meets[name, other]:
                return True
        return False

    def _below_both(self, one: str, other: str) -> list[str]:
        small, large = sorted((one, other), key=lambda name: (name == ROOT, len(self.tree.descendants(name))))
        if self.tree.is_a(small, large):
            return [small]
        return [name for name in self.tree.descendants(small) if self.tree.is_a(name, large)]

    def _aliases(self) -> dict[str, tuple[str, ...]]:
        """The other names of merged classes, and spellings that are no identifiers, where they stand for one class."""
        analysis, owners = self._analysis, dict[str, set[str]]()
        for head, members in self._taxonomy.members.items():
            for spelling in (analysis.namer.spelling(member, capital=True) for member in members):
                for word in (spelling, identifier(spelling)):
                    owners.setdefault(word, set()).add(head)
        aliases: dict[str, tuple[str, ...]] = dict.fromkeys(self._taxonomy.members, ())
        for word in sorted(owners.keys() - analysis.class_names.values()):
            if len(owners[word]) == 1:
                aliases[min(owners[word])] += (word,)
        return aliases

    def _covered(self) -> set[str]:
        """The classes whose listed subclasses leave no room for an object of their own."""
        taxonomy, found = self._taxonomy, set()
        children: dict[str, list[str]] = {}
        for iri, parents in taxonomy.parents.items():
            for parent in parents:
                children.setdefault(parent, []).append(iri)
        for below, above, axiom in taxonomy.inclusions:
            head, members = taxonomy.canonical.get(below, ""), parts_of(above, "or")
            if len(members) < 2 or not all(member in taxonomy.canonical for member in members):
                continue
            if not all(taxonomy.is_below(member, head) for member in members):
                fits = any(
                    all(taxonomy.is_below(m, parent) for parent in taxonomy.parents.get(head, ())) for m in members
                )
                if (
                    fits
                    and axiom in taxonomy.definitions.get(head, ())
                    and head not in children
                    and self.is_exact(above)
                ):
                    found.add(head)  # its objects are those of the members
                continue
            heads = {taxonomy.canonical[member] for member in members}
            if head in heads:
                self.coverings.add((below, above))
            elif not any(taxonomy.is_below(start, head) for member in heads for start in taxonomy.genus(member)):
                found.add(head)
                self.coverings.add((below, above))
                others = [c for c in children[head] if c in self._kept and taxonomy.ancestors[c].isdisjoint(heads)]
                others = [c for c in others if not any(c in taxonomy.ancestors[member] for member in heads)]
                if others:
                    names = ", ".join(sorted(self._analysis.class_names[other] for other in others)[:5])
                    reason = f"an object has one class, so those of other subclasses are in no member: {names}"
                    self._analysis.account.weakened(Axiom(below, "rdfs:subClassOf", (above,)), reason, axiom)
        return found

    def _unsatisfiable(self, picked: set[str]) -> set[str]:
        found = self._taxonomy.unsatisfiable
        for iri in sorted(picked.intersection(found)):
            if found.keys().isdisjoint(self._taxonomy.parents[iri]):
                why = self._analysis.account.written(found[iri], self._analysis.class_names)
                message = f"no object can be in the class '{self._analysis.class_names[iri]}', because of: {why}"
                hint = "take away the axiom or one of the class's parents, or list the class in [ontology] exclude"
                self.warnings.append(warning(self._analysis.axioms.place(iri), message, hint))
        return set(found)
