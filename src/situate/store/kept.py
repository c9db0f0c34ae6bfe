"""Regression tests that a project keeps."""

from typing import Literal

from msgspec import Struct

from situate.model.context import AbstractTest
from situate.model.scene import Scene

KEPT_FOLDER = "kept"


class Kept(Struct, frozen=True, kw_only=True):
    """The content of a file in `kept/`. The test keeps its id, however it has to be fitted to a later model."""

    version: Literal[1] = 1
    requirements: tuple[str, ...]  # that it must trigger
    test: AbstractTest
    scene: Scene
