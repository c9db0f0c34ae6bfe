"""The JSON documents that situate stores. Each has a `version`, and a reader passes over keys that it does not know."""

import hashlib
from pathlib import Path
from typing import TypeVar

import msgspec

from situate.base.diagnostic import InputError, Place
from situate.base.text import read_text

JSON_LIMIT = 2_000_000_000
"""Bytes. The results grow with the number of runs."""
VERSION = 1

T = TypeVar("T")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


class _Versioned(msgspec.Struct):
    version: int = VERSION


def read_json(path: Path, kind: type[T], limit: int = JSON_LIMIT) -> T:
    """The version is read first, as a later one may differ in any way."""
    text = read_text(path, limit)
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version > VERSION:
            message = f"the file has version {version}, and this situate reads version {VERSION}"
            raise InputError.at(path, message, "it comes from a newer situate: upgrade, or make the file again")
        return msgspec.json.decode(text, type=kind)
    except RecursionError as error:
        raise InputError.at(path, "the values are nested too deeply") from error
    except msgspec.ValidationError as error:
        raise InputError.at(path, str(error)) from error
    except msgspec.DecodeError as error:
        raise _syntax_error(path, text, str(error)) from error


def _syntax_error(path: Path, text: str, complaint: str) -> InputError:
    """msgspec gives the place in bytes, and none for a file that is cut short."""
    message, _, offset = complaint.partition(" (byte ")
    end = int(offset.removesuffix(")")) if offset else None
    lines_before = text.rstrip().encode()[:end].decode(errors="ignore").split("\n")
    line, column = len(lines_before), len(lines_before[-1]) + 1
    return InputError.at(Place(str(path), line, column, text.split("\n")[line - 1]), message)
