"""`situate check`: finds the faults of a project that show without running anything."""

from msgspec import Struct

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.project.loader import PathLike, Project, ontology_of, open_project


class Checked(Struct, frozen=True, kw_only=True):
    version: int = 1
    counts: dict[str, int]  # of the classes, requirements and so on
    warnings: tuple[Diagnostic, ...]


def check_project(project: PathLike | Project, *, reason: bool = False) -> Checked:
    """Type-checks everything, and looks for contradictions and for requirements that cannot trigger or cannot fail.

    Errors raise InputError. With `reason`, HermiT also classifies the ontology, where Java is present.
    """
    from situate.campaign.kept import check_kept
    from situate.commands.protocol import check_net
    from situate.commands.simulate import simulation_target
    from situate.coverage.boxes import boxes_of
    from situate.generate.findings import findings
    from situate.targets.render import Renderer

    project = open_project(project)
    specification, settings = project.specification, project.settings
    for name in specification.criteria:
        boxes_of(specification, name)
    for kept, file in project.kept.values():
        check_kept(specification, kept, file)
    simulated = () if project.system else settings.sut
    for target in dict.fromkeys([*settings.target, *(simulation_target(project, sut) for sut in simulated)]):
        Renderer(specification, target, settings.target, project.settings_file)
    found = [*project.warnings, *findings(specification, settings.simulation.duration)]
    if project.system:
        found += check_net(project)
    elif not specification.requirements:
        found.append(warning(project.settings_file, "there is no requirement", "write a scenario in a .scn file"))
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
