"""Draws the declaration under the cursor: a requirement as a diagram, and a scene as it would be placed."""

from situate.editor.picture import Picture
from situate.editor.snapshot import Snapshot
from situate.language.syntax import Syntax
from situate.model.context import AbstractTest
from situate.model.expression import Fragment
from situate.model.specification import Setting
from situate.model.wording import numbered_events
from situate.project.loader import Project

SCENES = ("site", "base", "context", "mission", "test")
DRAWN = (*SCENES, "scenario", "property", "assume", "behaviour", "tolerate")


def diagram(snapshot: Snapshot, node: Syntax, name: str) -> Picture:
    """Of a declaration that needs no placing. Errors in other declarations do not matter."""
    from situate.report.declaration_svg import behaviour_svg, tolerated_svg
    from situate.report.sequence import requirement_diagram
    from situate.report.sequence_svg import sequence_svg

    specification = snapshot.analysis.partial
    requirement = (specification.assumptions if node.kind == "assume" else specification.requirements).get(name)
    if node.kind in ("scenario", "property", "assume") and requirement and requirement.place == node.place:
        return Picture(name, str(sequence_svg(requirement_diagram(requirement), titled=True)))
    if node.kind == "behaviour" and (behaviour := specification.behaviours.get(name)):
        return Picture(name, str(behaviour_svg(name, behaviour)))
    if node.kind == "tolerate" and specification.tolerated:
        return Picture(name, str(tolerated_svg(specification)))
    return held_up(snapshot, name, node)


def held_up(snapshot: Snapshot, name: str, node: Syntax) -> Picture:
    """It names the error in the declaration itself, or else the project's first."""
    errors = [one for one in snapshot.problems if one.severity == "error"]
    file, first, last = node.source.file, node.place.line, node.source.place(node.end).line
    errors.sort(key=lambda one: not (one.place.file == file and first <= one.place.line <= last))
    if not errors:
        return Picture(name, note="Only what belongs to a project can be drawn.")
    return Picture(name, note=f"Not up to date. {errors[0].place}: {errors[0].message}")


def scene(project: Project, kind: str, name: str) -> Picture:
    """Solving and placing may take long, so the background process calls this."""
    from situate.generate.builder import AbstractTestBuilder
    from situate.generate.plan import context_plan, written_plan
    from situate.placement.scene import place
    from situate.report.declaration_svg import site_svg
    from situate.report.fragment_svg import fragment_svg
    from situate.report.plan_svg import scene_svg
    from situate.report.wording import roles

    specification = project.specification
    if kind == "site":
        return Picture("site", str(site_svg(specification)))
    settings = {"context": specification.contexts, "mission": specification.missions, "test": specification.tests}
    setting: Setting | None = specification.base if kind == "base" else settings[kind].get(name)
    if setting is None:
        return Picture(name, note="A context with values for parameters is drawn in the tests that use it.")
    if kind == "base":  # which every plan extends
        plan = context_plan(Setting(name=name, fragment=Fragment()))
    else:
        plan = context_plan(setting) if kind == "context" else written_plan(specification, setting)
    test = AbstractTestBuilder(specification, (), 0, project.settings.simulation.duration).make(plan)
    if not isinstance(test, AbstractTest):
        svg = fragment_svg(name, setting.fragment, numbered_events(setting.events))
        # A context may serve a requirement alone, and speak of what holds only later in a run.
        words = "No scene starts with it" if kind == "context" else "It cannot be set up"
        return Picture(name, str(svg), f"{words}: {test.reason}")
    placed = place(specification, test, 0)
    caption = [f"{name}: {setting.title}" if setting.title else name, *roles(placed), *numbered_events(placed.events)]
    svg = scene_svg(specification, placed, caption)
    return Picture(name, str(svg), "One of the scenes that fit. A run may place it otherwise.")
