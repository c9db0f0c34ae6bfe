"""Whatever a release has made public stays: a removal or a new demand fails here, and an addition does not.

`<release>/surface.txt` is what this file printed at that release, when run as a script. It is never written again.
"""

import dataclasses
import inspect
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect as types

import situate
from situate.cli.app import app, load_command
from situate.project.settings import Settings

PUBLIC_FIELDS = {"Project": {"folder", "warnings"}}
"""For a class of which the manual makes only some fields public: those."""


def keys(kind, path, above=()) -> Iterator[str]:
    """The keys of a type's TOML form."""
    match kind:
        case types.StructType() if kind.cls not in above:
            for field in kind.fields:
                yield f"{path}.{field.encode_name}"
                yield from keys(field.type, f"{path}.{field.encode_name}", (*above, kind.cls))
        case types.UnionType():
            for one in kind.types:
                yield from keys(one, path, above)
        case types.DictType():
            yield from keys(kind.value_type, f"{path}.*", above)
        case types.CollectionType():
            yield from keys(kind.item_type, path, above)


def parameters(name, function) -> Iterator[str]:
    own = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    yield f"{name} needs ({', '.join(one.name for one in own if one.default is one.empty)})"
    for number, one in enumerate(own, 1):
        yield f"{name} takes {one.name}" + f" as argument {number}" * (one.kind != one.KEYWORD_ONLY)


def python_names() -> Iterator[str]:
    for name in situate.__all__:
        thing, name = getattr(situate, name), f"situate.{name}"
        yield name
        if inspect.isfunction(thing):
            yield from parameters(name, thing)
        elif inspect.isclass(thing) and issubclass(thing, msgspec.Struct):
            yield from (f"{name} has {field}" for field in thing.__struct_fields__)
            if hasattr(thing, "status"):
                yield from parameters(f"{name}.status", thing.status)
        elif dataclasses.is_dataclass(thing):
            fields = {field.name for field in dataclasses.fields(thing)}
            yield from (f"{name} has {field}" for field in fields & PUBLIC_FIELDS.get(thing.__name__, fields))


def commands(command, words) -> Iterator[str]:
    needed = [one.opts[0] if one.param_type_name == "option" else "ARGUMENT" for one in command.params if one.required]
    yield f"{words} needs ({', '.join(needed)})"
    for option in (one for one in command.params if one.param_type_name == "option"):
        yield from (f"{words} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(load_command(name) if command is app else inner, f"{words} {name}")


def surface() -> set[str]:
    return {*python_names(), *commands(app, "situate"), *keys(types.type_info(Settings), "situate.toml")}


@pytest.mark.parametrize(
    "saved", sorted(Path(__file__).parent.glob("*/surface.txt")), ids=lambda path: path.parent.name
)
def test_every_name_argument_option_and_setting_is_still_there(saved):
    assert sorted(set(saved.read_text(encoding="utf-8").splitlines()) - surface()) == []


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
