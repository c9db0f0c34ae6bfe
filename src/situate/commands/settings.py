"""Reads `situate.toml`. Each package defines the tables that it needs, in its own `settings.py`."""

import re
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct, field

from situate.concretise.settings import TargetSettings
from situate.generate.settings import GenerateSettings
from situate.model.diagnostic import InputError, Place, read_text, suggest
from situate.ontology.settings import OntologySettings
from situate.protocol.settings import LinkSettings, ProtocolSettings
from situate.recordings.settings import RecordingSettings
from situate.simulate.settings import SimulationSettings

SETTINGS_FILE = "situate.toml"
SIZE_LIMIT = 10_000_000

_TYPICAL_MISTAKES = {
    "\xa0": "the line has a non-breaking space: type a plain one",
    "\\": "write a path with '/'",
    "“": 'put a text in straight double quotes: "like this"',
}


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    ontology: str = ""  # a project with a net needs none
    scenarios: list[str] = field(default_factory=lambda: ["*.scn"])
    tests: list[str] = []


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: ModelSettings = field(default_factory=ModelSettings)
    protocol: ProtocolSettings | None = None
    ontology: OntologySettings = field(default_factory=OntologySettings)
    generate: GenerateSettings = field(default_factory=GenerateSettings)
    target: dict[str, TargetSettings] = {}
    simulation: SimulationSettings = field(default_factory=SimulationSettings)
    sut: dict[str, LinkSettings] = {}
    recording: RecordingSettings = field(default_factory=RecordingSettings)

    def __post_init__(self) -> None:
        if not self.protocol and not self.model.ontology:
            raise ValueError("model: the key 'ontology' is missing")
        for name in (name for name, sut in self.sut.items() if sut.address and not self.protocol):
            raise ValueError(f"sut.{name}: only a project with a [protocol] table can use 'address'")


def read_settings(path: Path) -> Settings:
    if not path.is_file():
        hint = "name a project's folder, or start one with 'situate init'"
        raise InputError.at(path.parent, f"there is no {SETTINGS_FILE} here", hint)
    text = read_text(path, SIZE_LIMIT)
    try:
        return msgspec.convert(tomllib.loads(text), Settings)
    except RecursionError as error:
        raise InputError.at(path, "the values are nested too deeply") from error
    except tomllib.TOMLDecodeError as error:
        message, _, position = str(error).rpartition(" (at ")
        line, column = map(int, re.findall(r"\d+", position) or (text.rstrip().count("\n") + 1, 0))
        place = Place(str(path), line, column, text.split("\n")[line - 1])
        hint = next((mend for sign, mend in _TYPICAL_MISTAKES.items() if sign in place.text), "")
        raise InputError.at(place, f"not valid TOML: {message}", hint) from error
    except msgspec.ValidationError as error:
        raise _explained(str(error), path, text) from error


def missing_file(path: Path, key: str, written: str) -> InputError:
    """For a key of `[model]` in the settings at `path`, which names no file."""
    nearby = (file.name for file in path.parent.iterdir() if file.is_file() and file != path)
    place = _place_of(path, read_text(path, SIZE_LIMIT), ["model", key])
    return InputError.at(place, f"model.{key}: no file matches {written!r}", suggest(written, nearby))


def _explained(complaint: str, path: Path, text: str) -> InputError:
    """Turns msgspec's complaint into a diagnostic at the key that it is about."""
    message, _, where = complaint.partition(" - at `$")
    keys, hint = re.findall(r"\.(\w+)", where), ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL):
        message, hint = f"unknown key '{unknown[1]}'", suggest(unknown[1], _known_keys(keys))
        keys.append(unknown[1])
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", message):
        message = f"the key '{missing[1]}' is missing"
    elif keys == ["ontology"] and message.endswith("got `str`"):
        hint = "put the line '[model]' above it"
    table = ".".join(keys[:-1] if unknown else keys)
    return InputError.at(_place_of(path, text, keys), f"{table}: {message}" if table else message, hint)


def _place_of(path: Path, text: str, keys: list[str]) -> Place:
    """Where the last of these keys stands, each within the one before."""
    offset = -1
    for key in keys:
        if found := re.compile(rf"^[^#\n]*?\b({re.escape(key)})\b\s*[]=.]", re.M).search(
            text, text.rfind("\n", 0, offset + 1) + 1
        ):
            offset = found.start(1)
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return Place(str(path), line, column, text.split("\n")[line - 1]) if offset >= 0 else Place(str(path))


def _known_keys(keys: list[str]) -> list[str]:
    def tables(kind: object) -> list[msgspec.inspect.StructType]:
        if isinstance(kind, msgspec.inspect.StructType):
            return [kind]
        inner = [getattr(kind, name, None) for name in ("type", "item_type", "value_type")]
        return [table for part in (*inner, *getattr(kind, "types", ())) if part for table in tables(part)]

    current = tables(msgspec.inspect.type_info(Settings))
    for key in keys:
        current = [t for table in current for f in table.fields if f.encode_name == key for t in tables(f.type)]
    return [f.encode_name for table in current for f in table.fields]
