"""`situate metamodel`: an ontology as an Ecore metamodel, with an account of what was left out."""

from pathlib import Path

from msgspec import Struct

from situate.base.diagnostic import Diagnostic
from situate.ontology.account import Loss
from situate.project.loader import PathLike, ontology_of
from situate.project.settings import SETTINGS_FILE, read_settings
from situate.store.files import write_signed


class Conversion(Struct, frozen=True, kw_only=True):
    version: int = 1
    files: tuple[str, ...]  # those that were read
    classes: int
    enumerations: int
    attributes: int
    references: int
    individuals: int
    constraints: dict[str, str]  # by name, as the scenario language writes them
    account: tuple[Loss, ...]
    warnings: tuple[Diagnostic, ...]


def make_metamodel(ontology: PathLike, *, out: PathLike | None = None, svg: PathLike | None = None) -> Conversion:
    """Converts an ontology, and writes the Ecore file `out` and the class diagram `svg` where they are given.

    A project's folder stands for the part of its ontology that it picks. A file is converted whole, with the import
    mapping of the project that it lies in.
    """
    from situate.model.wording import describe
    from situate.ontology.ecore import write_ecore
    from situate.ontology.loader import load_ontology
    from situate.ontology.settings import OntologySettings
    from situate.report.class_diagram import class_diagram

    path = Path(ontology)
    home = next((above for above in path.parents if (above / SETTINGS_FILE).is_file()), None)
    if path.is_dir() or path.name == SETTINGS_FILE:
        folder = path if path.is_dir() else path.parent
        loaded = ontology_of(folder, read_settings(folder / SETTINGS_FILE))
    elif home:
        loaded = load_ontology(path, OntologySettings(read_settings(home / SETTINGS_FILE).ontology.imports), home)
    else:
        loaded = load_ontology(path)
    metamodel = loaded.metamodel
    if out is not None:
        write_signed(Path(out), write_ecore(metamodel))
    if svg is not None:
        write_signed(Path(svg), class_diagram(metamodel).encode())
    return Conversion(
        files=tuple(map(str, loaded.files)),
        classes=len(metamodel.classes),
        enumerations=len(metamodel.enumerations),
        attributes=len(metamodel.attributes),
        references=len(metamodel.references),
        individuals=len(metamodel.individuals),
        constraints={constraint.name: describe(constraint.condition) for constraint in metamodel.constraints},
        account=loaded.account,
        warnings=loaded.warnings,
    )
