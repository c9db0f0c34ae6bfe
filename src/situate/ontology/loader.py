"""Loads an ontology, with its imports, as a metamodel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.model.metamodel import ROOT, Metamodel
from situate.ontology.account import Loss
from situate.ontology.classes import Classes
from situate.ontology.collector import uncollected
from situate.ontology.conditions import Conditions
from situate.ontology.constraints import Constraints
from situate.ontology.features import Features
from situate.ontology.imports import read_closure
from situate.ontology.individuals import map_individuals
from situate.ontology.names import short_name
from situate.ontology.omissions import list_omissions
from situate.ontology.settings import OntologySettings
from situate.ontology.spelling import misspellings
from situate.ontology.survey import Survey
from situate.ontology.syntax import Document
from situate.ontology.terms import expanded


@dataclass(frozen=True)
class Ontology:
    metamodel: Metamodel
    documents: tuple[Document, ...]  # the ontology's own first
    imports: Mapping[str, Path]  # the file that was found for each imported IRI
    warnings: tuple[Diagnostic, ...]
    account: tuple[Loss, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(document.path for document in self.documents)


@uncollected()
def load_ontology(path: Path, settings: OntologySettings | None = None, folder: Path | None = None) -> Ontology:
    """`path` is in any syntax of OWL, or Ecore. `folder` is the project's, at which the paths in `settings` start."""
    settings = settings or OntologySettings()
    settings_file = (folder or path.parent) / "situate.toml"
    closure = read_closure(path, settings.imports, folder)
    survey = Survey(closure.documents)
    classes = Classes(survey, settings, settings_file)
    features = Features(survey, classes, settings.exclude)
    individuals = map_individuals(survey, classes, features)
    conditions = Conditions(survey, classes, features, individuals)
    constraints = list(Constraints(survey, classes, features, conditions))
    list_omissions(survey, features)
    names = [*classes.spellings, *survey.property_names.values(), *(constraint.name for constraint in constraints)]
    for word in sorted(set(settings.exclude).difference(names, map(expanded, survey.property_names))):
        message = f"ontology.exclude: there is no class, property or constraint '{word}'"
        raise InputError.at(settings_file, message, suggest(word, names))
    metamodel = Metamodel(
        name=short_name(survey.iri),
        iri=survey.iri,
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
        spellings=survey.namer.respelt(survey.property_names),
    )
    warnings = [*closure.warnings, *classes.warnings]
    warnings += [found for document in closure.documents for found in misspellings(document, survey.account)]
    if not metamodel.classes:
        warnings.append(warning(path, "the ontology has no classes", "declare each with 'a owl:Class'"))
    for iri in (iri for iri in survey.taxonomy.parents if survey.namer.spelling(iri) == ROOT):
        if (name := classes.name(iri)) and len(metamodel.descendants(name)) < len(metamodel.classes):
            message = f"'{ROOT}' stands for every object, so this class is named '{name}'"
            warnings.append(warning(survey.axioms.place(iri), message, "the annotation situate:name chooses a name"))
    account = survey.account.losses(survey.individual_names | survey.property_names | survey.class_names)
    return Ontology(metamodel, tuple(closure.documents), closure.imports, tuple(warnings), account)
