"""Checks a system's table `ros2` against the model, and makes the readers and writers that it describes."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from situate.base.diagnostic import suggest
from situate.model.specification import Specification
from situate.recordings.fields import follow
from situate.recordings.settings import source_of
from situate.recordings.values import Unreadable, targets_of_signal
from situate.ros.types import TypeStore, defines, standard_types, types_with
from situate.sut.ros2.goals import goal_messages
from situate.sut.ros2.incoming import ActionReader, OutputReader
from situate.sut.ros2.outgoing import MessageWriter, blank
from situate.sut.ros2_settings import Ros2Settings


class BadMapping(Exception):
    """`key` leads from the table `ros2` to what is at fault."""

    def __init__(self, key: tuple[str | int, ...], problem: str, hint: str = "") -> None:
        self.key, self.hint = key, hint
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in key)
        self.problem = f"ros2{path}: {problem}"
        super().__init__(f"{self.problem}; {hint}" if hint else self.problem)


@contextmanager
def at_key(*key: str | int) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise BadMapping(key, *error.args) from None


class Mappings:
    """For one robot. Raises BadMapping."""

    def __init__(self, settings: Ros2Settings, specification: Specification, folder: Path, robot_class: str) -> None:
        self._specification = specification
        self.types = types_of(settings, folder)
        with at_key("goal"):
            self.goals = goal_messages(settings, specification)
        self.writers: dict[tuple[str, int], MessageWriter] = {}  # by their keys
        self.readers: dict[tuple[str, int], ActionReader | OutputReader] = {}
        for index, message in enumerate(settings.messages):
            with at_key("messages", index):
                self.writers["messages", index] = MessageWriter(message, specification)
        for index, action in enumerate(settings.actions):
            with at_key("actions", index):
                self.readers["actions", index] = ActionReader(action, specification)
        for index, output in enumerate(settings.outputs):
            with at_key("outputs", index):
                self.readers["outputs", index] = OutputReader(output, specification, robot_class)
        for key, one in (*self.writers.items(), *self.readers.items()):
            if one.entry.full_type:
                self.check_type(key, one.entry.full_type)

    def check_type(self, key: tuple[str, int], type: str, type_hash: str = "") -> None:
        """Whether it is defined, as the node has it if that gives a hash, and has the fields that this entry names."""
        with at_key(*key):
            if not defines(self.types, type):
                hint = 'list its files, as in ros2.definitions = ["my_msgs/msg/*.msg"]'
                close = suggest(type, self.types.types)
                is_misspelt = close.startswith("did you mean") and type.partition("/")[0] in close
                raise Unreadable(f"the type {type} is not defined in full", close if is_misspelt else hint)
            if type_hash and type_hash != self.types.hash_rihs01(type):
                hint = "list the .msg files from which the node was built in ros2.definitions"
                raise Unreadable(f"the node has another definition of {type} than situate", hint)
            if key in self.writers:
                self.writers[key].check(self.types, type)
                return
            example = blank(self.types, type)
            for path in self._paths_read(self.readers[key]):
                follow(example, path)

    def _paths_read(self, reader: ActionReader | OutputReader) -> list[str]:
        """Those that start at the message. An array's elements are seen only when some come."""
        if isinstance(reader, OutputReader):
            sources = list(reader.entry.values.values())
        elif reader.entry.each:
            return [reader.entry.each]
        else:
            sources = [
                reader.entry.args.get(name, name) for name in targets_of_signal(self._specification, reader.entry.name)
            ]
        paths = (source_of(source).field for source in sources)
        return [*reader.entry.where, *(path for path in paths if path and "{" not in path)]


def definition_files(settings: Ros2Settings, folder: Path) -> list[Path]:
    files = []
    for pattern in settings.definitions:
        found = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
        if not found:
            raise BadMapping(("definitions",), f"no file matches '{pattern}'")
        files += [folder / name for name in found]
    return files


def types_of(settings: Ros2Settings, folder: Path) -> TypeStore:
    files = definition_files(settings, folder)
    return _types_with(tuple((file, file.stat().st_ctime_ns) for file in files)) if files else standard_types()


@lru_cache(maxsize=16)
def _types_with(files: tuple[tuple[Path, int], ...]) -> TypeStore:
    """A worker reads them once for all its runs. Each file comes with the time of its last change."""
    return types_with(file for file, _ in files)
