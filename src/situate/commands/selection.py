"""Finds the tests that a user names, by their ids or by the names under which they were written."""

from collections.abc import Sequence

from situate.base.diagnostic import InputError, suggest
from situate.model.context import AbstractTest
from situate.store.folder import OutputFolder, read_json


def label_of(test: AbstractTest) -> str:
    """The name under which it was written, or else its id."""
    return test.name or test.id


def ids_by_name(folder: OutputFolder, wanted: Sequence[str]) -> dict[str, str]:
    """The folder's tests by id; and by written name too, for which all are read, unless only ids are wanted."""
    known = {id: id for id in folder.tests()}
    if known.keys() >= set(wanted):
        return known
    files = folder.names("tests/*/context.json")
    return {label_of(read_json(folder.path / file, AbstractTest)): file.split("/")[1] for file in files} | known


def ids_of(folder: OutputFolder, names: Sequence[str]) -> list[str]:
    """The ids of the tests with these ids or written names, each once."""
    known = ids_by_name(folder, names) if names else {}
    for name in names:
        if name not in known:
            hint = suggest(name, known) or "give a test's id or written name, and the --out of the run that had it"
            raise InputError.at(folder.path, f"there is no test '{name}'", hint)
    return list(dict.fromkeys(known[name] for name in names))
