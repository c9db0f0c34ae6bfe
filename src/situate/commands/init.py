"""`situate init`: starts a project from an example, or around an ontology."""

from importlib import import_module
from importlib.resources import files
from pathlib import Path

from msgspec import Struct

from situate.base.diagnostic import Diagnostic, InputError, suggest
from situate.project.loader import PathLike
from situate.project.settings import SETTINGS_FILE


class Started(Struct, frozen=True, kw_only=True):
    version: int = 1
    files: tuple[str, ...]  # relative to the project's folder
    warnings: tuple[Diagnostic, ...] = ()


def init_project(folder: PathLike, *, example: str | None = None, ontology: PathLike | None = None) -> Started:
    """Writes a new project, by default a copy of the simplest example. If a file is in the way, it writes nothing."""
    folder = Path(folder)
    warnings: tuple[Diagnostic, ...] = ()
    if ontology is None:
        contents = _example(example)
    elif example is not None:
        raise InputError.at("", "give an example or an ontology, not both")
    else:
        from situate.ontology.starter import starter

        start = starter(Path(ontology))
        contents = {name: text.encode() for name, text in start.texts.items()}
        contents |= {name: source.read_bytes() for name, source in start.copies.items()}
        warnings = tuple(start.warnings)
    for name, content in contents.items():
        if (folder / name).exists() and (name == SETTINGS_FILE or (folder / name).read_bytes() != content):
            raise InputError.at(folder / name, "this file is in the way", "start the project in an empty folder")
    for name, content in contents.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    return Started(files=tuple(sorted(contents)), warnings=warnings)


def _example(name: str | None) -> dict[str, bytes]:
    package = import_module("situate.examples")
    examples = {one.name: one for one in files(package).iterdir() if (one / SETTINGS_FILE).is_file()}
    name = name or package.DEFAULT
    if name not in examples:
        raise InputError.at("", f"there is no example '{name}'", suggest(name, examples))
    return {file.name: file.read_bytes() for file in examples[name].iterdir() if file.is_file()}
