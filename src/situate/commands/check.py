"""`situate check`: finds the faults of a project that show without running anything."""

from msgspec import Struct

from situate.base.diagnostic import Diagnostic, InputError
from situate.campaign.placing import renderer_of
from situate.campaign.workspace import pipeline_of
from situate.model.specification import Specification
from situate.project.cache import ALL_CODE, NO_CACHE, ModelCache, cache_for
from situate.project.loader import PathLike, Project, ontology_of, open_project


class Checked(Struct, frozen=True, kw_only=True):
    version: int = 1
    counts: dict[str, int]  # of the classes, requirements and so on
    warnings: tuple[Diagnostic, ...]


def check_project(project: PathLike | Project, *, reason: bool = False) -> Checked:
    """Type-checks everything, and looks for contradictions and for requirements that cannot trigger or cannot fail.

    Errors raise InputError. With `reason`, HermiT also classifies the ontology, where Java is present.
    """
    project = open_project(project)
    specification, settings = project.specification, project.settings
    of_targets: list[Diagnostic] = []
    for target in settings.target:
        if renderer := renderer_of(project, target):
            renderer.check_robots()
            of_targets += renderer.warnings
    found = [*problems_of(project, cache_for(project.folder, ALL_CODE)), *of_targets]
    if reason and settings.model.ontology:
        from situate.ontology import reasoner

        found += reasoner.reason(ontology_of(project.folder, settings))
    if any(diagnostic.severity == "error" for diagnostic in found):
        raise InputError(*found)
    counts = {
        "classes": len(specification.metamodel.classes),
        "constraints": len(specification.constraints),
        "requirements": len(specification.requirements),
        "criteria": len(specification.criteria),
        "tests": len(specification.tests) + len(project.tests) + len(project.kept),
    }
    return Checked(counts=counts, warnings=tuple(found))


def problems_of(project: Project, cache: ModelCache = NO_CACHE) -> list[Diagnostic]:
    """The part of the check that an editor does unasked. Some errors raise InputError.

    It must run none of the project's code. So it reads no robot's model, since xacro evaluates Python.
    """
    specification, settings = project.specification, project.settings
    found = cache.call(_found_by_reasoning, specification, settings.simulation.duration)
    for target in settings.target:
        renderer_of(project, target)
    of_pipeline = pipeline_of(project).check()
    return [*project.warnings, *found, *of_pipeline]


def _found_by_reasoning(specification: Specification, duration: float) -> tuple[Diagnostic, ...]:
    """The solver is loaded only if the cache has no answer."""
    from situate.coverage.boxes import boxes_of
    from situate.generate.findings import findings

    for name in specification.criteria:
        boxes_of(specification, name)
    return findings(specification, duration)
