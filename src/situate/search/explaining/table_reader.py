"""Turns a CSV table of runs into columns of numbers and columns of words.

The header, the rows and the spelling of numbers are read as in a CSV recording. A recording has a model that gives
each column its type. Here the cells alone must show it, and what they leave in doubt is an error with its line.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from situate.base.diagnostic import InputError, Place, suggest
from situate.base.units import parse_unit
from situate.recordings.settings import CsvSettings
from situate.recordings.sheet import CERTAIN, Column, Sheet
from situate.recordings.values import MISSING, TRUTH, Unreadable, folded, read_number, read_quantity
from situate.search.explaining.patterns import Numbers

MOST_CELLS = 10_000_000
MOST_CATEGORIES = 30
RESULTS = ("violated", "objective", "margin")
"""The prefixes of the columns in which situate's own tables have their outcomes."""

_SUMMARY_ROWS = 3
"""How many of the last rows are checked for summing up the others."""
_FAILED = dict.fromkeys(("fail", "failed", "failure", "violated"), 1.0)
_PASSED = dict.fromkeys(("pass", "passed", "ok", "success", "satisfied", "untriggered"), 0.0)
_BINARY_WORDS = {word: float(truth) for word, truth in TRUTH.items()} | _FAILED | _PASSED
_INFINITIES = ("inf", "infinity", "∞")


@dataclass
class RunTable:
    numbers: dict[str, Numbers] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)  # the columns that are neither, each with the reason
    ambiguous: dict[str, InputError] = field(default_factory=dict)  # to be raised unless the column is ignored
    warnings: list[str] = field(default_factory=list)


def column_named(name: str, titles: Collection[str]) -> str | None:
    """The one title that the name spells; else without its letter case, its unit, or the prefix of an outcome."""
    attempts = [
        [title for title in titles if title == name],
        [title for title in titles if folded(name) in (folded(title), folded(Column.of(0, title).name))],
    ]
    for prefix in RESULTS:
        attempts.append([title for title in titles if title == f"{prefix}.{name}"])
    for matches in attempts:
        if len(set(matches)) == 1:
            return matches[0]
    return None


def read_table(path: Path, outcome: str, settings: CsvSettings) -> RunTable:
    """The header is the widest row that names the outcome."""

    def fit(columns: list[Column]) -> int:
        titles = [column.title for column in columns if column.title]
        return CERTAIN + len(titles) if column_named(outcome, titles) else min(len(titles), CERTAIN - 1)

    sheet = Sheet(path, settings, fit, "give --{} {}")
    titles = [column.title for column in sheet.columns]
    outcome_title = column_named(outcome, titles)
    if outcome_title is None:
        raise InputError.at(sheet.place, f"there is no column '{outcome}'", suggest(outcome, titles))
    for title, count in Counter(titles).items():
        if count > 1:
            raise InputError.at(sheet.place, f"two columns have the name '{title}'", "rename one")

    lines: list[int] = []
    rows: list[list[str]] = []
    for line, cells in sheet.rows():
        if len(rows) * len(cells) > MOST_CELLS:
            raise InputError.at(path, f"the table has more than the limit of {MOST_CELLS:,} cells")
        lines.append(line)
        rows.append(cells)

    sheet.numeric = {column.index for column in sheet.columns}  # any of them may show the decimal mark
    table = RunTable()
    columns = []
    for column in sheet.columns:
        cells = [unicodedata.normalize("NFKC", row[column.index]) for row in rows]
        try:
            columns.append(_Cells(sheet, column.title, cells, lines))
        except InputError as error:
            if column.title == outcome_title:
                raise
            table.ambiguous[column.title] = error
    _refuse_summary(columns, len(rows))
    for one in columns:
        one.add_to(table, is_outcome=one.title == outcome_title)
    return table


class _Cells:
    """The cells of one column. Each distinct text is read once, as a table may have millions."""

    def __init__(self, sheet: Sheet, title: str, texts: list[str], lines: list[int]) -> None:
        self.title = title
        self.texts = texts
        self._sheet = sheet
        self._lines = lines
        self._values: dict[str, float | None] = {}  # NaN for a missing value, and None for what is no number
        self._units: dict[str, str] = {}  # of the cells that are finite numbers; empty for none
        for text in dict.fromkeys(texts):
            try:
                self._values[text] = self._read(text)
            except Unreadable as error:
                raise self._error_at(text, *error.args) from error
        self._settle_units()

    def place(self, row: int) -> Place:
        return Place(self._sheet.name, self._lines[row])

    def numbers(self, *, with_words: bool) -> Numbers:
        """NaN for the other cells. `with_words` reads true and fail as 1, and false and pass as 0."""
        values = self._values
        if with_words:
            values = {text: _BINARY_WORDS.get(text.casefold(), value) for text, value in values.items()}
        return np.array([values[text] for text in self.texts], dtype=float)

    def add_to(self, table: RunTable, *, is_outcome: bool) -> None:
        """A column is one of numbers if four in five of its filled cells are."""
        if all(text.casefold() in _BINARY_WORDS or _is_missing(text) for text in self._values):
            table.numbers[self.title] = self.numbers(with_words=True)
            return
        numbers = self.numbers(with_words=False)
        text_rows = [row for row, text in enumerate(self.texts) if self._values[text] is None]
        if not text_rows:
            table.numbers[self.title] = numbers
            return
        first = self.texts[text_rows[0]]
        if is_outcome:
            hint = "an outcome is a number, true or false, or pass or fail; leave the cell empty where it is unknown"
            raise self._error_at(first, f"'{self.title}' is '{first}'", hint)

        number_count = np.count_nonzero(~np.isnan(numbers))
        first_spelling = {text.casefold(): text for text in reversed(self._values)}
        # A text that one row has to itself would explain that row perfectly.
        most = min(MOST_CATEGORIES, len(self.texts) // 2)
        if len(text_rows) <= number_count / 4:
            table.numbers[self.title] = numbers
            found = f"{len(text_rows)}, first '{first}' in line {self._lines[text_rows[0]]}"
            table.warnings.append(f"'{self.title}' has cells that are no numbers, and count as empty: {found}")
        elif len(first_spelling) <= most:
            table.words[self.title] = [first_spelling[text.casefold()] for text in self.texts]
        elif number_count:
            table.unfit[self.title] = f"it mixes numbers with other text, such as '{first}'"
        else:
            count = len(first_spelling)
            table.unfit[self.title] = f"it has {count} different texts, and up to {most} can be ranked in this table"

    def _read(self, text: str) -> float | None:
        # A recording takes an infinity for a failed measurement. Here it is a value, such as a collision's danger.
        if text.casefold().lstrip("+-") in _INFINITIES:
            return -math.inf if text.startswith("-") else math.inf
        if _is_missing(text):
            return math.nan
        quantity = read_quantity(text, self._sheet.is_decimal)
        if quantity is not None and _may_be_unit(quantity[1]):
            number, self._units[text] = quantity
            return number
        if _is_formatted_number(text):
            hint = "save the column as plain numbers, such as -1234.5, or leave it out with --ignore"
            raise Unreadable(f"'{self.title}' is '{text}', which is no plain number", hint)
        return None

    def _settle_units(self) -> None:
        """A unit that every number has does not change their ranking. Numbers in different units do not compare."""
        examples = {unit: text for text, unit in reversed(self._units.items())}
        if len(examples) <= 1:
            return
        if all(not unit or parse_unit(unit) for unit in examples):
            first, second = [text for text in self._units if text in examples.values()][:2]
            hint = "write the whole column in one unit, or leave it out with --ignore"
            raise self._error_at(second, f"'{self.title}' is '{second}' here, but '{first}' above", hint)
        for text, unit in self._units.items():
            if unit:  # a name that starts with a digit, such as 2nd or 4x4
                self._values[text] = None

    def _error_at(self, text: str, message: str, hint: str = "") -> InputError:
        return InputError.at(self.place(self.texts.index(text)), message, hint)


def _is_missing(text: str) -> bool:
    return not text or MISSING.fullmatch(text) is not None


def _may_be_unit(text: str) -> bool:
    """A table may have units that situate does not know, such as rpm. But the rest of "1 Mar 2024" is none."""
    return len(text) <= 3 or parse_unit(text) is not None


def _is_formatted_number(text: str) -> bool:
    """Such as (5), 5- or $5. Taken for text, these would drop out of their column: the negative ones alone, perhaps."""
    bare = "".join(character for character in text if unicodedata.category(character) != "Sc").strip("()- ")
    return bare != text and read_number(bare, lambda _: True) is not None


def _refuse_summary(columns: Sequence[_Cells], row_count: int) -> None:
    """A row of totals would pass for the most extreme run. It shows by its arithmetic, whatever its label says."""
    numbers = [(column, column.numbers(with_words=True)) for column in columns]
    for row in range(max(3, row_count - _SUMMARY_ROWS), row_count):
        telling = 0
        summing = []
        for column, values in numbers:
            above = values[:row][np.isfinite(values[:row])]
            if not np.isfinite(values[row]) or len(np.unique(above)) < 2:
                continue
            telling += 1
            # An ordinary 0 or 1 is often the sum of the zeros and ones above it.
            if values[row] not in above and _is_sum_or_mean(float(values[row]), above):
                summing.append(column)
        if 2 * len(summing) > telling:
            column = summing[0]
            message = f"'{column.title}' is '{column.texts[row]}', the sum or the mean of the rows above"
            raise InputError.at(column.place(row), message, "delete the row if it sums them up, or else move it up")


def _is_sum_or_mean(value: float, above: Numbers) -> bool:
    """To the digits that the value is written with."""
    decimals = len(np.format_float_positional(value).partition(".")[2])
    rounding = 0.5 * 10.0**-decimals if decimals else 0.0
    total = sum(above.tolist())
    return any(math.isclose(value, one, abs_tol=rounding) for one in (total, total / len(above)))
