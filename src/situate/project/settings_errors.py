"""Turns what tomllib and msgspec say about a settings file into a diagnostic at the key, with a hint."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from situate.base.diagnostic import InputError, Place, suggest

Keys = Sequence[str | int]
"""The way to a value: keys, and places in lists."""

_TYPING_MISTAKES = {
    "\xa0": "the line has a non-breaking space: type a plain one",
    r"\\": "write a path with '/'",
    "[“”„‘’]": 'put a text in straight double quotes: "like this"',
    r"=\s*(True|False)\b": "write true and false in lower case",
    r"=\s*-?\d+,\d": "write a number with a decimal point",
    r"=\s*[\d.]+\s*[a-z]+\s*(#|$)": "write a plain number; times are in seconds",
    r"=\s*\[?\s*[^\W\d][^\"'=]*$": 'put a text in double quotes: "like this"',
    r"^\s*\w+\s*:": "write '=' between a key and its value",
}
_TYPES = {
    "str": "a text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def syntax_error(complaint: str, path: Path, text: str) -> InputError:
    message, _, position = complaint.rpartition(" (at ")
    line, column = map(int, re.findall(r"\d+", position) or (text.rstrip().count("\n") + 1, 0))
    place = Place(str(path), line, column, text.split("\n")[line - 1])
    hint = next((advice for sign, advice in _TYPING_MISTAKES.items() if re.search(sign, place.text[:200])), "")
    return InputError.at(place, f"not valid TOML: {message}", hint)


def content_error(complaint: str, path: Path, text: str, content: dict[str, Any], kind: type) -> InputError:
    """For the complaint that came of converting `content` to `kind`."""
    message = complaint.partition(" - at `$")[0]
    keys = _keys_at_fault(complaint, content, kind)
    table, types, hint = _dotted(keys), _types_at(kind, keys), ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL):
        key = unknown[1]
        message, hint = f"unknown key '{key}'", _hint_for_key(key, types, kind)
        keys.append(key)
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", message):
        message = f"the key '{missing[1]}' is missing"
    elif invalid := re.fullmatch(r"Invalid enum value '(.*)'", message, re.DOTALL):
        message, hint = f"it cannot be '{invalid[1]}'", suggest(invalid[1], _allowed_words(types))
    elif message.startswith("Expected `"):
        hint = _hint_for_type(message, keys, kind)
        message = re.sub("`(.*?)`", _in_words, message).replace("Expected", "expected").replace(", got", ", not")
    return InputError.at(place_of(path, text, keys), f"{table}: {message}" if table else message, hint)


def _hint_for_key(key: str, types: Sequence[inspect.Type], kind: type) -> str:
    """A key that is spelt nearly like one of this table is a slip. Else it may be another table's."""
    known = []
    for one in types:
        if isinstance(one, inspect.StructType):
            known += [field.encode_name for field in one.fields]
    hint, home = suggest(key, known), _home_of(key, kind)
    return f"it belongs under [{home}]" if home and not hint.startswith("did you mean") else hint


def _allowed_words(types: Sequence[inspect.Type]) -> list[str]:
    words: list[str] = []
    for one in types:
        if isinstance(one, inspect.LiteralType):
            words += map(str, one.values)
    return words


def place_of(path: Path, text: str, keys: Keys) -> Place:
    """Where the last of these keys stands, each looked for from the one before. tomllib keeps no places."""
    start = end = 0
    for key, index in zip(keys, [*keys[1:], None], strict=False):
        if isinstance(key, int):
            continue
        name = rf"""(?P<key>{re.escape(key)}|"{re.escape(key)}"|'{re.escape(key)}')"""
        headers = list(re.finditer(rf"^ *\[\[[\w. ]*\b{name} *\]\]", text, re.M))
        if isinstance(index, int) and index < len(headers):
            start, end = headers[index].span("key")
        elif found := re.compile(rf"(?:^|[\[.{{,])[ \t]*{name}[ \t]*[]=.]", re.M).search(_uncommented(text), end):
            start, end = found.span("key")
    line = text.count("\n", 0, start) + 1
    column = start - text.rfind("\n", 0, start)
    return Place(str(path), line, column, text.split("\n")[line - 1]) if end else Place(str(path))


def _uncommented(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", lambda comment: " " * len(comment[0]), text)


def _keys_at_fault(complaint: str, content: dict[str, Any], kind: type) -> list[str | int]:
    keys: list[str | int] = []
    value: Any = content
    for name, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", complaint.partition(" - at `$")[2]):
        if name:
            keys.append(name)
        elif index.isdigit():
            keys.append(int(index))
        else:
            keys.append(_entry_at_fault(value, complaint, content, kind))
        value = value[keys[-1]]
    return keys


def _entry_at_fault(table: dict[str, Any], complaint: str, content: dict[str, Any], kind: type) -> str:
    """msgspec does not name a dictionary's key. It is the first that the same complaint needs."""
    entries = list(table.items())

    def complains_up_to(last: int) -> bool:
        table.clear()
        table.update(entries[: last + 1])
        try:
            msgspec.convert(content, kind)
        except msgspec.ValidationError as error:
            return str(error) == complaint
        finally:
            table.update(entries)
        return False

    return entries[bisect_left(range(len(entries)), True, key=complains_up_to)][0]


def _types_at(kind: type, keys: Keys) -> list[inspect.Type]:
    """The types that a value may have there."""
    types = _choices(inspect.type_info(kind))
    for key in keys:
        inner = [found for outer in types for found in _inside(outer, key)]
        types = [choice for one in inner for choice in _choices(one)]
    return types


def _choices(type: inspect.Type) -> list[inspect.Type]:
    return list(type.types) if isinstance(type, inspect.UnionType) else [type]


def _inside(type: inspect.Type, key: str | int) -> Iterator[inspect.Type]:
    match type:
        case inspect.StructType():
            yield from (field.type for field in type.fields if field.encode_name == key)
        case inspect.DictType():
            yield type.value_type
        case inspect.ListType():
            yield type.item_type


def _home_of(key: str | int, kind: type) -> str:
    """The table that takes this key. A key is easily typed below the wrong header."""
    for table in msgspec.structs.fields(kind):
        for keys in [table.name], [table.name, "NAME"]:
            if any(isinstance(one, inspect.StructType) and list(_inside(one, key)) for one in _types_at(kind, keys)):
                return _dotted(keys)
    return ""


def _hint_for_type(message: str, keys: Keys, kind: type) -> str:
    if message.startswith("Expected `object") and (home := _home_of(keys[-1], kind)):
        return f"it belongs under [{home}]"
    if message.startswith("Expected `array") and message.endswith("got `object`"):
        return f"write [[{_dotted(keys)}]], in double brackets"
    if message.startswith("Expected `array") and message.endswith("got `str`"):
        return 'put it in brackets: ["like this"]'
    return ""


def _in_words(quoted: re.Match[str]) -> str:
    return " or ".join(_TYPES.get(name, f"a {name}") for name in quoted[1].split(" | ") if name != "null")


def _dotted(keys: Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str))
