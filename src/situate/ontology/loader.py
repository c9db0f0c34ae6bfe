"""Loads an ontology, with its imports, as a metamodel."""

from collections.abc import Mapping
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
    for word in sorted(set(settings.exclude).difference(names, map(expanded, analysis.property_names))):
        message = f"ontology.exclude: there is no class, property or constraint '{word}'"
        raise InputError.at(settings_file, message, suggest(word, names))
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
    warnings += [found for document in closure.documents for found in misspellings(document, analysis.account)]
    if not metamodel.classes:
        warnings.append(warning(path, "the ontology has no classes", "declare each with 'a owl:Class'"))
    for iri in (iri for iri in analysis.taxonomy.parents if analysis.namer.spelling(iri) == ROOT):
        if (name := classes.name(iri)) and len(metamodel.descendants(name)) < len(metamodel.classes):
            message = f"'{ROOT}' stands for every object, so this class is named '{name}'"
            warnings.append(warning(analysis.axioms.place(iri), message, "the annotation situate:name chooses a name"))
    account = analysis.account.losses(analysis.individual_names | analysis.property_names | analysis.class_names)
    return Ontology(metamodel, tuple(closure.documents), closure.imports, tuple(warnings), account)
