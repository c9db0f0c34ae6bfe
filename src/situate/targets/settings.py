"""The `[target.NAME]` tables of `situate.toml`."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class TargetSettings(Struct, frozen=True, forbid_unknown_fields=True):
    catalogue: dict[str, str | dict[str, Any]] = {}  # by class: a simulator type, or a table of `type` and parameters
    parameters: dict[str, Any] = {}  # for the templates, of the whole world
    templates: Annotated[str, Meta(min_length=1)] | None = None  # a folder, relative to the project
    extends: str | None = None  # the installed target that this one builds on, if not the one of its own name
