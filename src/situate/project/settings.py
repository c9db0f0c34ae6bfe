"""Reads `situate.toml`. Each package defines the tables that it needs, in its own `settings.py`."""

import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from situate.base.diagnostic import InputError, suggest
from situate.base.text import read_text
from situate.generate.settings import GenerateSettings
from situate.ontology.settings import OntologySettings
from situate.project.settings_errors import content_error, place_of, syntax_error
from situate.protocol.settings import ProtocolSettings
from situate.recordings.settings import RecordingSettings
from situate.simulate.settings import SimulationSettings
from situate.sut.settings import SutSettings
from situate.targets.settings import TargetSettings

SETTINGS_FILE = "situate.toml"
DEFAULT_SCENARIOS = ["*.scn"]
SIZE_LIMIT = 1_000_000
DEPTH_LIMIT = 50


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    ontology: str = ""  # a project with a net needs none
    scenarios: list[str] = field(default_factory=DEFAULT_SCENARIOS.copy)
    tests: list[str] = []


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: ModelSettings = field(default_factory=ModelSettings)
    protocol: ProtocolSettings | None = None
    ontology: OntologySettings = field(default_factory=OntologySettings)
    generate: GenerateSettings = field(default_factory=GenerateSettings)
    target: dict[str, TargetSettings] = {}
    simulation: SimulationSettings = field(default_factory=SimulationSettings)
    sut: dict[str, SutSettings] = {}
    recording: RecordingSettings = field(default_factory=RecordingSettings)

    def __post_init__(self) -> None:
        if not self.protocol and not self.model.ontology:
            raise ValueError("model: the key 'ontology' is missing")
        for name, sut in self.sut.items():
            if sut.address and not self.protocol:
                raise ValueError(f"sut.{name}: only a project with a [protocol] table can use 'address'")


def read_settings(path: Path) -> Settings:
    if not path.is_file():
        raise _no_project(path.parent)
    text = read_text(path, SIZE_LIMIT)
    content = _parsed(path, text)
    try:
        return msgspec.convert(content, Settings)
    except msgspec.ValidationError as error:
        raise content_error(str(error), path, text, content, Settings) from error


def missing_file(path: Path, key: str, written: str) -> InputError:
    """For a key of `[model]` in the settings at `path`, which names no file."""
    nearby = (file.name for file in path.parent.iterdir() if file.is_file() and file != path)
    return setting_error(path, ["model", key], f"no file matches {written!r}", suggest(written, nearby))


def setting_error(path: Path, keys: list[str], message: str, hint: str) -> InputError:
    """At the line of the settings at `path` to which the keys lead."""
    place = place_of(path, read_text(path, SIZE_LIMIT), keys)
    return InputError.at(place, f"{'.'.join(keys)}: {message}", hint)


def _no_project(folder: Path) -> InputError:
    hint = f"name a folder with a {SETTINGS_FILE}, or start one with 'situate init'"
    if folder.is_dir():
        return InputError.at(folder, f"there is no {SETTINGS_FILE} here", hint)
    return InputError.at(
        folder, "this is a file, not a project" if folder.exists() else "there is no such folder", hint
    )


def _parsed(path: Path, text: str) -> dict[str, Any]:
    too_deep = InputError.at(path, f"the values are nested deeper than the limit of {DEPTH_LIMIT} levels")
    if re.search(rf"(?:\.[^.=,#\n]++){{{DEPTH_LIMIT}}}", text):
        raise too_deep  # tomllib's time and memory grow with the square of a dotted key's length
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise syntax_error(str(error), path, text) from error
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError.at(path, "a number has too many digits") from error
    if _exceeds(content, DEPTH_LIMIT):
        raise too_deep
    return content


def _exceeds(value: object, levels: int) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return False
    return any(levels == 0 or _exceeds(inner, levels - 1) for inner in value)
