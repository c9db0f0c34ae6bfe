"""Builds the parser of a grammar, or loads its tables, which situate brings along: building takes a third of a second.

The tables are Lark's own plain data, as deflated JSON. They count only for the very grammars and the version of
Lark that they were made from, so stale ones are slow and never wrong. After a change of either, write them anew:

    python -m situate.language.parse_tables
"""

import hashlib
import json
import zlib
from importlib import import_module
from pathlib import Path

import lark
from lark import Lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from situate.language.line_joiner import LineJoiner

GRAMMARS = ("scenario", "net")
_FOLDER = Path(import_module("situate.grammars").__path__[0])


def built_parser(grammar: str) -> Lark:
    return Lark.open_from_package(
        "situate.grammars", f"{grammar}.lark", parser="lalr", postlex=LineJoiner(), propagate_positions=True
    )


def loaded_parser(grammar: str) -> Lark | None:
    """None if the tables are stale."""
    tables = json.loads(zlib.decompress(_tables_file(grammar).read_bytes()), object_hook=_with_numbered_keys)
    if tables["origin"] != _origin(grammar):
        return None
    tables["data"]["options"]["postlex"] = LineJoiner()
    return Lark.load(tables)


def write_tables(grammar: str) -> None:
    data, memo = built_parser(grammar).memo_serialize([TerminalDef, Rule])
    del data["options"]["postlex"], data["options"]["import_paths"]  # they are no plain data
    tables = {"origin": _origin(grammar), "data": data, "memo": memo}
    content = json.dumps(tables).encode()
    _tables_file(grammar).write_bytes(zlib.compress(content, level=9))


def _with_numbered_keys(mapping: dict[str, object]) -> dict[str | int, object]:
    """States, tokens and rules go by their numbers, of which JSON has made texts."""
    return {int(key) if key.isdigit() else key: value for key, value in mapping.items()}


def _tables_file(grammar: str) -> Path:
    return _FOLDER / f"{grammar}.tables"


def _origin(grammar: str) -> str:
    texts = [(_FOLDER / f"{name}.lark").read_text(encoding="utf-8") for name in (grammar, "lexical")]
    return hashlib.sha256(ascii((lark.__version__, LineJoiner.always_accept, texts)).encode()).hexdigest()


if __name__ == "__main__":
    for name in GRAMMARS:
        write_tables(name)
