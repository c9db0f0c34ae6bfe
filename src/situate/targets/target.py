"""What a target is, and how the installed ones are found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from situate.base.extras import plugins
from situate.model.roads import RoadNetwork
from situate.targets.site_map import SiteMap
from situate.targets.view import View

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

SCENE = "scene"
"""The target that stops after placement."""

TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True, kw_only=True)
class Target:
    """A package offers one under its name in the entry-point group `situate.targets`.

    Each `NAME.j2` in `templates` gives the file `NAME`, unless it starts with `_`.
    """

    templates: Path
    types: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # with their parameters' defaults
    default_type: str | None = None  # of every solid object, in a project that has no catalogue for this target
    parameters: Mapping[str, object] = field(default_factory=dict)  # of the whole world, with their defaults
    has_drives: bool = False  # its type `drive` is the one of `situate.targets.robots`, and items have their `robot`
    borrows_from: str | None = None  # the target whose catalogue it takes, in a project that has none for this one
    variables: Callable[[View], Mapping[str, object]] = lambda view: {}  # what its templates get beyond the view
    further_files: Callable[[View], Mapping[str, str]] = lambda view: {}  # that no template gives, by name
    # The files that hold the site's map, by name, from it and the parameters. They are made once, for all scenes.
    site_files: Callable[[SiteMap, Mapping[str, object]], Mapping[str, str]] = lambda site_map, parameters: {}
    # Likewise for its road network. Each takes the place of the template for a file of the same name.
    road_files: Callable[[RoadNetwork], Mapping[str, str]] = lambda network: {}


@cache
def installed_targets() -> dict[str, "EntryPoint"]:
    return dict(sorted(plugins("situate.targets").items()))
