"""Draws the site, a behaviour and the tolerated faults, alike for `situate draw` and for an editor's preview."""

from markupsafe import Markup

from situate.model.expression import Fragment
from situate.model.scene import Scene
from situate.model.specification import Behaviour, Specification
from situate.model.wording import describe_effect, numbered_events
from situate.report.fragment_svg import fragment_svg
from situate.report.plan_svg import scene_svg
from situate.report.roads_svg import junctions_as_objects, network_corners


def site_svg(specification: Specification) -> Markup:
    site = specification.site
    assert site
    junctions = junctions_as_objects(specification) if site.roads else ()
    corners = network_corners(site.roads) if site.roads else ()
    scene = Scene(test="site", objects=(*site.objects, *junctions), links=site.links)
    return scene_svg(specification, scene, ["The site"], corners)


def behaviour_svg(title: str, behaviour: Behaviour) -> Markup:
    return fragment_svg(title, behaviour.scope, [*numbered_events(behaviour.events), "Then it starts again."])


def tolerated_svg(specification: Specification) -> Markup:
    faults = [describe_effect(fault) for fault in specification.tolerated]
    return fragment_svg("Faults to be tolerated", Fragment(), faults)
