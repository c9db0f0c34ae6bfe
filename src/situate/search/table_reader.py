"""Reads any table of runs, as a spreadsheet saves it, into columns of numbers and columns of words."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from situate.base.diagnostic import InputError, Place, suggest
from situate.recordings.settings import CsvSettings
from situate.recordings.sheet import CERTAIN, Column, Sheet
from situate.recordings.values import MISSING, TRUTH, Unreadable, folded, read_number
from situate.search.factors import Numbers

MOST_CELLS = 10_000_000
MOST_CATEGORIES = 30
RESULTS = ("violated", "objective", "margin")
"""The prefixes of the columns in which situate's own tables have their outcomes."""

_FAILED = dict.fromkeys(("fail", "failed", "failure", "violated"), 1.0)
_PASSED = dict.fromkeys(("pass", "passed", "ok", "success", "satisfied", "untriggered"), 0.0)
_INFINITE = {sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
_WORDS = {word: float(truth) for word, truth in TRUTH.items()} | _FAILED | _PASSED
_QUANTITY = re.compile(r"(.*\d)\s*([^\W\d]{1,3}(?:/\w+)?|[%°€$£])|([€$£])\s*(.*\d)")
_NEGATIVE = re.compile(r"\((\d.*)\)|(\d.*)-")
_SUMMARY = re.compile(r"(grand |sub)?total|sum|average|mean|summe|gesamt|mittelwert", re.IGNORECASE)


@dataclass
class RunTable:
    numbers: dict[str, Numbers] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)  # the other columns, each with the reason
    warnings: list[str] = field(default_factory=list)


def column_named(name: str, titles: Collection[str]) -> str | None:
    """The one title that the name spells; else without its letter case, its unit, or the prefix of an outcome."""
    spellings = (
        [title for title in titles if title == name],
        [title for title in titles if folded(name) in (folded(title), folded(Column.of(0, title).name))],
        *([title for title in titles if title == f"{prefix}.{name}"] for prefix in RESULTS),
    )
    return next((found[0] for found in spellings if len(set(found)) == 1), None)


def read_table(path: Path, outcome: str, settings: CsvSettings) -> RunTable:
    """The header is the widest row that names the outcome."""

    def fit(columns: list[Column]) -> int:
        titles = [column.title for column in columns if column.title]
        return CERTAIN + len(titles) if column_named(outcome, titles) else min(len(titles), CERTAIN - 1)

    sheet = Sheet(path, settings, fit, "give --{} {}")
    titles = [column.title for column in sheet.columns]
    if (wanted := column_named(outcome, titles)) is None:
        raise InputError.at(sheet.place, f"there is no column '{outcome}'", suggest(outcome, titles))
    if twice := [title for title, count in Counter(titles).items() if count > 1]:
        raise InputError.at(sheet.place, f"two columns have the name '{twice[0]}'", "rename one")
    table, lines, rows = RunTable(), list[int](), list[list[str]]()
    for line, cells in sheet.rows():
        if len(rows) * len(cells) > MOST_CELLS:
            raise InputError.at(path, f"the table has more than the limit of {MOST_CELLS:,} cells")
        lines.append(line)
        rows.append(cells)
    while rows and _is_summary(rows):
        table.warnings.append(f"line {lines.pop()} is left out, as it sums up the others")
        rows.pop()
    sheet.numeric = {column.index for column in sheet.columns}
    for column in sheet.columns:
        cells = [unicodedata.normalize("NFKC", row[column.index]) for row in rows]
        _add(table, sheet, column.title, cells, lines, column.title == wanted)
    return table


def _is_summary(rows: list[list[str]]) -> bool:
    index, word = next((index, cell) for index, cell in enumerate(rows[-1]) if cell)
    return bool(_SUMMARY.fullmatch(word.rstrip(":"))) and sum(row[index] == word for row in rows) == 1


def _add(table: RunTable, sheet: Sheet, title: str, cells: list[str], lines: list[int], is_outcome: bool) -> None:
    """A column is one of numbers if most of its cells are."""
    values: dict[str, float | None] = {}
    try:
        values.update(_values(sheet, dict.fromkeys(cells)))
    except Unreadable as error:
        raise InputError.at(Place(sheet.name, lines[cells.index(_next(cells, values))]), *error.args) from error
    strays = [at for at, cell in enumerate(cells) if values[cell] is None]
    numbers = np.array([values[cell] for cell in cells], dtype=float)
    spelling = {cell.casefold(): cell for cell in reversed(values)}
    most = min(MOST_CATEGORIES, len(cells) // 2)  # a text that one row has to itself would explain that row perfectly
    if strays and is_outcome:
        hint = "an outcome is a number, true or false, or pass or fail; leave the cell empty where it is unknown"
        raise InputError.at(Place(sheet.name, lines[strays[0]]), f"'{title}' is '{cells[strays[0]]}'", hint)
    if len(strays) <= np.count_nonzero(~np.isnan(numbers)) / 4:
        table.numbers[title] = numbers
        for at in strays[:1]:
            stray = f"'{cells[at]}' in line {lines[at]}"
            table.warnings.append(
                f"'{title}' has cells that are no numbers, and count as empty: {len(strays)}, first {stray}"
            )
    elif len(spelling) <= most:
        table.words[title] = [spelling[cell.casefold()] for cell in cells]
    elif not np.isnan(numbers).all():
        table.unfit[title] = f"it mixes numbers with other text, such as '{cells[strays[0]]}'"
    else:
        table.unfit[title] = f"it has {len(spelling)} different texts, and up to {most} can be ranked in this table"


def _next(cells: list[str], done: Collection[str]) -> str:
    return next(cell for cell in cells if cell not in done)


def _values(sheet: Sheet, cells: Collection[str]) -> Iterator[tuple[str, float | None]]:
    """NaN for a missing value, and None for text. A unit is passed over if the cells have no other."""
    quantities = {cell: found for cell in cells if len(cell) < 50 and (found := _QUANTITY.fullmatch(cell))}
    has_one_unit = len({found[2] or found[3] for found in quantities.values()}) == 1
    is_binary = all(cell.casefold() in _WORDS or not cell or MISSING.fullmatch(cell) for cell in cells)
    for cell in cells:
        if is_binary and cell.casefold() in _WORDS:
            yield cell, _WORDS[cell.casefold()]
        elif cell.casefold() in _INFINITE:
            yield cell, _INFINITE[cell.casefold()]
        elif not cell or MISSING.fullmatch(cell):
            yield cell, math.nan
        else:
            found = quantities.get(cell) if has_one_unit else None
            text = found[1] or found[4] if found else cell
            negative = _NEGATIVE.fullmatch(text)  # as accountants write it
            yield cell, read_number(f"-{negative[1] or negative[2]}" if negative else text, sheet.is_decimal)
