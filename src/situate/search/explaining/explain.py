"""Sorts a table's columns into the outcome, causes, effects and the rest, and has them ranked."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from situate.base.diagnostic import InputError, suggest
from situate.search.explaining.explanation import Explanation
from situate.search.explaining.factors import Spectrum
from situate.search.explaining.patterns import Numbers
from situate.search.explaining.table_reader import RESULTS, RunTable, column_named

# Why a column is left out.
_IGNORED = "it is ignored"
_OUTCOME = "it is another outcome"
_CONSTANT = "it does not vary over three rows or more"
_NAMES_SHOWN = 8


def explain(
    path: Path, table: RunTable, name: str, *, lowest: bool, effects: Sequence[str], ignore: Sequence[str]
) -> Explanation:
    """`name` spells the outcome's column, and `effects` and `ignore` are patterns for others."""
    outcome = column_named(name, table.numbers) or name
    titles = [*table.numbers, *table.words, *table.unfit, *table.ambiguous]
    effect_titles = set(_matching(path, effects, titles))
    left_out = dict(table.unfit)
    if _is_ours(titles):
        outcomes = (title for title in titles if title == "error" or title.partition(".")[0] in RESULTS)
        left_out |= {title: _OUTCOME for title in outcomes if title not in effect_titles}
        effect_titles |= {title for title in titles if title.startswith("feature.")}
        lowest = lowest or outcome.startswith("margin.")
    left_out |= dict.fromkeys(_matching(path, ignore, titles), _IGNORED)
    left_out.pop(outcome, None)
    for title, error in table.ambiguous.items():
        if title not in left_out:
            raise error

    known = ~np.isnan(table.numbers[outcome])
    values = table.numbers[outcome][known]
    if len(np.unique(values)) < 2:
        found = f"is {values[0]:g} in every row" if len(values) else "has no values"
        raise InputError.at(path, f"'{outcome}' {found}, so there is nothing to explain", "add runs that end otherwise")
    columns = _in_rows(table, np.flatnonzero(known), skipping={outcome, *left_out})
    spectrum = Spectrum(values, lowest)
    ranking = spectrum.rank(columns, effect_titles)
    ranked = {factor.column for factor in ranking}
    left_out |= {title: _CONSTANT for title in columns if title not in ranked}
    if not ranking:
        raise InputError.at(path, f"no column but '{outcome}' can be ranked", "; ".join(_notices(left_out)))
    warnings = [*table.warnings, *_notices(left_out)]
    if not known.all():
        warnings.append(f"rows without a value for '{outcome}' are left out: {len(known) - len(values)}")
    finite = values[np.isfinite(values)]
    mean = (finite / max(len(finite), 1)).sum()  # dividing first, so that huge values do not overflow
    return Explanation(
        table=str(path),
        outcome=outcome,
        lowest=lowest,
        rows=len(values),
        mean=float(f"{mean:.6g}"),
        chance=spectrum.chance,
        factors=tuple(factor for factor in ranking if factor.column not in effect_titles),
        effects=tuple(factor for factor in ranking if factor.column in effect_titles),
        left_out=left_out,
        warnings=tuple(warnings),
    )


def _in_rows(table: RunTable, rows: NDArray[np.intp], skipping: Collection[str]) -> dict[str, Numbers | Sequence[str]]:
    columns: dict[str, Numbers | Sequence[str]] = {}
    for title, numbers in table.numbers.items():
        if title not in skipping:
            columns[title] = numbers[rows]
    for title, words in table.words.items():
        if title not in skipping:
            columns[title] = [words[row] for row in rows]
    return columns


def _matching(path: Path, patterns: Sequence[str], titles: Collection[str]) -> Iterator[str]:
    for pattern in patterns:
        named = column_named(pattern, titles)
        found = [title for title in titles if title == named or fnmatchcase(title, pattern)]
        if not found:
            raise InputError.at(path, f"there is no column '{pattern}'", suggest(pattern, titles))
        yield from found


def _is_ours(titles: Collection[str]) -> bool:
    """A user's table may well have `test` and `error` too."""
    prefixes = tuple(f"{prefix}." for prefix in ("scene", "objects", *RESULTS))
    return "error" in titles and any(title.startswith(prefixes) for title in titles)


def _notices(left_out: dict[str, str]) -> Iterator[str]:
    """One for each reason, but for the user's own wish."""
    for reason in dict.fromkeys(reason for reason in left_out.values() if reason != _IGNORED):
        names = [f"'{title}'" for title, own in left_out.items() if own == reason]
        shown = ", ".join(names[:_NAMES_SHOWN])
        if len(names) > _NAMES_SHOWN:
            shown += f" and {len(names) - _NAMES_SHOWN} more"
        yield f"left out, as {reason}: {shown}"
