"""Loads an ontology, with its imports, as a metamodel.

Every syntax is first read as RDF triples (`syntax`, `imports`), and those as OWL axioms (`axioms`). `analysis` works
out what holds of the whole ontology. Then the part that the project picks is mapped, each step using those before:
`classes`, `features`, `individuals`, the `conditions` of defined classes, and `constraints`.

OWL has an open world, in which an object may be in many classes. The metamodel has a closed one, in which an object has
one class and an attribute one value. Whatever that loses goes into the account, so no axiom is dropped in silence.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.base.garbage import without_garbage_collection
from situate.model.metamodel import ROOT, Metamodel
from situate.ontology.account import Loss
from situate.ontology.analysis import OntologyAnalysis
from situate.ontology.classes import Classes
from situate.ontology.conditions import ClassConditions
from situate.ontology.constraints import Constraints
from situate.ontology.features import Features
from situate.ontology.imports import read_closure
from situate.ontology.individuals import map_individuals
from situate.ontology.names import short_name
from situate.ontology.omissions import list_omissions
from situate.ontology.settings import OntologySettings
from situate.ontology.spelling import misspellings
from situate.ontology.syntax import OntologyDocument
from situate.ontology.terms import expanded


@dataclass(frozen=True)
class Ontology:
    metamodel: Metamodel
    documents: tuple[OntologyDocument, ...]  # the ontology's own first
    imports: Mapping[str, Path]  # the file that was found for each imported IRI
    warnings: tuple[Diagnostic, ...]
    account: tuple[Loss, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(document.path for document in self.documents)


@without_garbage_collection()
def load_ontology(path: Path, settings: OntologySettings | None = None, folder: Path | None = None) -> Ontology:
    """`path` is in any syntax of OWL, or Ecore. `folder` is the project's, at which the paths in `settings` start."""
    settings = settings or OntologySettings()
    settings_file = (folder or path.parent) / "situate.toml"
    closure = read_closure(path, settings.imports, folder)
    analysis = OntologyAnalysis(closure.documents)
    classes = Classes(analysis, settings, settings_file)
    features = Features(analysis, classes, settings.exclude)
    individuals = map_individuals(analysis, classes, features)
    conditions = ClassConditions(analysis, classes, features, individuals)
    constraints = list(Constraints(analysis, classes, features, conditions))
    list_omissions(analysis, features)
    names = [*classes.spellings, *analysis.property_names.values(), *(constraint.name for constraint in constraints)]
    unknown = sorted(set(settings.exclude).difference(names, map(expanded, analysis.property_names)))
    if unknown:
        message = f"ontology.exclude: there is no class, property or constraint '{unknown[0]}'"
        raise InputError.at(settings_file, message, suggest(unknown[0], names))
    metamodel = Metamodel(
        name=short_name(analysis.iri),
        iri=analysis.iri,
        classes={
            name: replace(element, definition=conditions.definitions.get(name))
            for name, element in classes.tree.classes.items()
        },
        enumerations=dict(sorted(features.enumerations.items())),
        attributes=tuple(features.attributes.values()),
        references={reference.name: reference for reference in features.references.values()},
        individuals={individual.name: individual for individual in individuals.values()},
        signals={signal.name: signal for signal in features.signals},
        constraints=tuple(constraint for constraint in constraints if constraint.name not in settings.exclude),
        spellings=analysis.namer.respelt(analysis.property_names),
    )
    warnings = [*closure.warnings, *classes.warnings]
    for document in closure.documents:
        warnings += misspellings(document, analysis.account)
    if not metamodel.classes:
        warnings.append(warning(path, "the ontology has no classes", "declare each with 'a owl:Class'"))
    warnings += _renamed_roots(analysis, classes, metamodel)
    account = analysis.account.losses(analysis.individual_names | analysis.property_names | analysis.class_names)
    return Ontology(metamodel, tuple(closure.documents), closure.imports, tuple(warnings), account)


def _renamed_roots(analysis: OntologyAnalysis, classes: Classes, metamodel: Metamodel) -> Iterator[Diagnostic]:
    """A user's class that is spelt like the root gets another name. That matters unless it holds every object too."""
    for iri in analysis.taxonomy.parents:
        name = classes.name(iri) if analysis.namer.spelling(iri) == ROOT else None
        if name and len(metamodel.descendants(name)) < len(metamodel.classes):
            message = f"'{ROOT}' stands for every object, so this class is named '{name}'"
            yield warning(analysis.axioms.place(iri), message, "the annotation situate:name chooses a name")
