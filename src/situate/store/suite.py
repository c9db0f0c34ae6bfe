"""The tests in an output folder: abstract tests with their scenes, or a net's sequences.

A test that leaves the suite while it has a failing run is *retired*. Its files stay, so that the failure can still be
looked at, kept or run again by name, but no command takes it up by itself.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.base.text import read_text
from situate.coverage.goal import GoalsFile
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.protocol.sequence import TestSequence
from situate.store import layout
from situate.store.documents import as_json, digest, read_json
from situate.store.files import Files
from situate.store.validation import read_valid

TARGET_FILE_LIMIT = 200_000_000
"""Bytes of one file for a simulator."""

_RETIRED_NOTE = "This test has left the suite. It stays here because a run of it failed.\nIts model: {model}\n"
_NAME_IN_REASON = re.compile(r"Written by hand as (.+?)(: |\.( |$))")


class StoredSuite:
    def __init__(self, files: Files) -> None:
        self._files = files

    def ids(self, *, retired: bool = False) -> list[str]:
        """Sorted, and with `retired` those too. A folder in which only a user's own files are left is no test."""
        found = set()
        for name in self._files.matching(f"{layout.TESTS}/[!.]*/*.json"):
            _, test, file = name.split("/")
            if file in (layout.CONTEXT, layout.SEQUENCE) or layout.is_scene_file(file):
                found.add(test)
        return sorted(test for test in found if retired or not self.is_retired(test))

    def is_retired(self, test: str) -> bool:
        return self._files.exists(layout.test_file(test, layout.RETIRED))

    def path(self, test: str, file: str = "") -> Path:
        return self._files.path / layout.test_folder(test) / file

    def require(self) -> None:
        """Raises InputError unless a suite was put here. It may be empty."""
        if not self._files.exists(layout.GOALS) and not self.ids():
            raise InputError.at(self._files.path, "there are no tests here", "make some with 'situate generate'")

    def select(self, names: Sequence[str]) -> list[str]:
        """The ids of the tests with these ids or written names, each once."""
        known = self.ids_by_name(names)
        for name in names:
            if name not in known:
                hint = suggest(name, known) or "give a test's id or written name, and the --out of the run that had it"
                raise InputError.at(self._files.path, f"there is no test '{name}'", hint)
        return list(dict.fromkeys(known[name] for name in names))

    def ids_by_name(self, wanted: Collection[str]) -> dict[str, str]:
        """The tests by id. Unless only ids are wanted, all are read, for their written names."""
        ids = self.ids(retired=True) if wanted else []
        by_name: dict[str, str] = {}
        if not set(wanted).issubset(ids):
            # A name means the suite's test, and only failing that a retired one.
            for id in sorted(ids, key=self.is_retired, reverse=True):
                test = self.read(id)
                by_name.update(dict.fromkeys(test.names if test else (), id))
        return by_name | {id: id for id in ids}

    def read(self, test: str, specification: Specification | None = None) -> AbstractTest | None:
        """With `specification`, it is checked against that. None for a test that has only scenes.

        A net's sequence reads as a test with its id, reason and goals, and no objects.
        """
        for file in layout.CONTEXT, layout.SEQUENCE:
            path = self.path(test, file)
            if path.is_file():
                if specification is not None and file == layout.CONTEXT:
                    return _upgraded(read_valid(path, AbstractTest, specification), test)
                return _upgraded(read_json(path, AbstractTest), test)
        return None

    def names_of(self, test: str) -> tuple[str, ...]:
        """Under which the test was written by hand."""
        stored = self.read(test)
        return stored.names if stored else ()

    def read_all(self) -> Iterator[AbstractTest]:
        for id in self.ids():
            test = self.read(id)
            if test is not None:
                yield test

    def write(self, test: AbstractTest, xmi: bytes | None = None) -> None:
        self._files.write(layout.test_file(test.id, layout.CONTEXT), as_json(test))
        if xmi is not None:
            self._files.write(layout.test_file(test.id, layout.CONTEXT_XMI), xmi)
        self._files.remove([layout.test_file(test.id, layout.RETIRED)])

    def is_unedited(self, test: str) -> bool:
        """Whether it is a test of ours, as we wrote it."""
        return self._files.is_ours(layout.test_file(test, self.definition(test).name))

    def definition(self, test: str) -> Path:
        """The file that says what the test is: its context, its sequence, or else its first scene."""
        files = [self.path(test, file) for file in (layout.CONTEXT, *self.playable_files(test))]
        return next(filter(Path.is_file, files), files[0])

    def retire(self, test: str, model: str) -> None:
        """`model` is the digest of the one from which the test was made."""
        self._files.write(layout.test_file(test, layout.RETIRED), _RETIRED_NOTE.format(model=model).encode())

    def retired_from(self, model: str) -> list[str]:
        """The retired tests that were made from the model with this digest."""
        note = _RETIRED_NOTE.format(model=model).encode()
        retired = filter(self.is_retired, self.ids(retired=True))
        return [test for test in retired if self.path(test, layout.RETIRED).read_bytes() == note]

    def delete(self, test: str) -> None:
        self._files.clear(layout.test_folder(test))

    def goals(self) -> GoalsFile | None:
        return read_json(self._files.path / layout.GOALS, GoalsFile) if self._files.exists(layout.GOALS) else None

    def write_goals(self, goals: GoalsFile) -> None:
        self._files.write(layout.GOALS, as_json(goals))

    def write_metamodel(self, ecore: bytes) -> None:
        self._files.write(layout.METAMODEL, ecore)

    def read_sequence(self, test: str) -> TestSequence:
        return replace(read_json(self.path(test, layout.SEQUENCE), TestSequence), id=test)

    def write_sequence(self, sequence: TestSequence) -> None:
        self._files.write(layout.test_file(sequence.id, layout.SEQUENCE), as_json(sequence))
        self._files.remove([layout.test_file(sequence.id, layout.RETIRED)])

    def playable_files(self, test: str) -> list[str]:
        """The files of which the test's runs are made, in the order of the runs: its scenes, or its sequence."""
        if self._files.exists(layout.test_file(test, layout.SEQUENCE)):
            return [layout.SEQUENCE]
        return self.scene_files(test)

    def digest_of(self, test: str, file: str) -> str:
        return digest(self.path(test, file).read_bytes())

    def scene_files(self, test: str) -> list[str]:
        names = [path.name for path in self.path(test).glob("*.json") if layout.is_scene_file(path.name)]
        return sorted(names, key=lambda name: layout.sample_of(name) or 0)

    def read_scene(self, test: str, file: str, specification: Specification | None = None) -> Scene:
        """With `specification`, it is checked against that."""
        path = self.path(test, file)
        scene = read_json(path, Scene) if specification is None else read_valid(path, Scene, specification)
        return replace(scene, test=test)

    def target_path(self, test: str, file: str, target: str, name: str) -> Path:
        """Of one of the simulator's files for the scene in `file`."""
        return self._files.path / _target_folder(test, file, target) / name

    def read_target_files(self, test: str, file: str, target: str) -> dict[str, str]:
        """The simulator's files for one scene, by their names. Hidden ones are an editor's."""
        folder = _target_folder(test, file, target)
        texts = {}
        for name in self._files.under(folder):
            if not Path(name).name.startswith("."):
                texts[name.removeprefix(f"{folder}/")] = read_text(self._files.path / name, TARGET_FILE_LIMIT)
        return texts

    def scene_writer(self, test: str, target: str | None) -> "SceneWriter":
        return SceneWriter(self._files, test, target)


class SceneWriter:
    """Replaces the scenes of one test, and their files for one target."""

    def __init__(self, files: Files, test: str, target: str | None) -> None:
        self._files, self._test, self._target = files, test, target
        self._written: set[str] = set()
        self.has_changed = False  # the test's scenes are not those that it had

    def write(self, sample: int | None, scene: Scene, target_files: Mapping[str, str]) -> str:
        """Returns the name of the scene's file."""
        file = layout.scene_file(sample)
        name, content = layout.test_file(self._test, file), as_json(scene)
        if not self._files.exists(name) or (self._files.path / name).read_bytes() != content:
            self.has_changed = True
        contents = {name: content}
        if self._target is not None:
            folder = _target_folder(self._test, file, self._target)
            contents |= {f"{folder}/{inner}": text.encode() for inner, text in target_files.items()}
        for name, content in contents.items():
            self._files.write(name, content, may_link=name != layout.test_file(self._test, file))
        self._written.update(contents)
        return file

    def finish(self) -> None:
        """Deletes the older scenes. Other targets' files stay while the scenes that they were made of do."""
        home = layout.test_folder(self._test)
        older = [name for name in self._files.under(home) if name not in self._written]
        scenes = [name for name in older if layout.is_scene_file(name.removeprefix(f"{home}/"))]
        self.has_changed = self.has_changed or bool(scenes)
        self._files.remove(scenes)
        for name in older:
            target, is_inner, _ = name.removeprefix(f"{home}/").partition("/")
            if is_inner and (self.has_changed or target == self._target):
                self._files.remove([name])


def _target_folder(test: str, scene_file: str, target: str) -> str:
    sample = layout.sample_of(scene_file)
    return layout.test_file(test, target if sample is None else f"{target}/{sample}")


def _upgraded(test: AbstractTest, id: str) -> AbstractTest:
    """The folder's name is the id, also of a copy. Version 0.1 had a test's written name only in its reason."""
    found = None if test.names else _NAME_IN_REASON.match(test.why)
    return replace(test, id=id, names=(found[1],) if found else test.names)
