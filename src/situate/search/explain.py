"""Sorts a table's columns into the outcome, causes, effects and the rest, and has them ranked."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from situate.base.diagnostic import InputError, suggest
from situate.search.explanation import Explanation
from situate.search.factors import Numbers, Spectrum
from situate.search.table_reader import RESULTS, RunTable, column_named

_IGNORED, _OUTCOME, _CONSTANT = "it is ignored", "it is another outcome", "it does not vary over three rows or more"
_NAMES_SHOWN = 8


def explain(
    path: Path, table: RunTable, name: str, *, lowest: bool, effects: Sequence[str], ignore: Sequence[str]
) -> Explanation:
    """`name` spells the outcome's column, and `effects` and `ignore` are patterns for others."""
    outcome = column_named(name, table.numbers) or name
    titles = [*table.numbers, *table.words, *table.unfit]
    later, left_out = set(_matching(path, effects, titles)), dict(table.unfit)
    if _is_ours(titles):
        outcomes = (title for title in titles if title == "error" or title.partition(".")[0] in RESULTS)
        left_out |= {title: _OUTCOME for title in outcomes if title not in later}
        later |= {title for title in titles if title.startswith("feature.")}
        lowest = lowest or outcome.startswith("margin.")
    left_out |= dict.fromkeys(_matching(path, ignore, titles), _IGNORED)
    left_out.pop(outcome, None)

    known = ~np.isnan(table.numbers[outcome])
    values = table.numbers[outcome][known]
    if len(np.unique(values)) < 2:
        found = f"is {values[0]:g} in every row" if len(values) else "has no values"
        raise InputError.at(path, f"'{outcome}' {found}, so there is nothing to explain", "add runs that end otherwise")
    columns: dict[str, Numbers | Sequence[str]] = {title: one[known] for title, one in table.numbers.items()}
    columns |= {title: [one[at] for at in np.flatnonzero(known)] for title, one in table.words.items()}
    columns = {title: one for title, one in columns.items() if title != outcome and title not in left_out}
    spectrum, finite = Spectrum(values, lowest), values[np.isfinite(values)]
    ranking = spectrum.rank(columns)
    ranked = {factor.column for factor in ranking}
    left_out |= {title: _CONSTANT for title in columns if title not in ranked}
    if not ranking:
        raise InputError.at(path, f"no column but '{outcome}' can be ranked", "; ".join(_notices(left_out)))
    gaps = [f"rows without a value for '{outcome}' are left out: {len(known) - len(values)}"] * (not known.all())
    return Explanation(
        table=str(path),
        outcome=outcome,
        lowest=lowest,
        rows=len(values),
        mean=float(f"{(finite / max(len(finite), 1)).sum():.6g}"),
        chance=spectrum.chance,
        factors=tuple(factor for factor in ranking if factor.column not in later),
        effects=tuple(factor for factor in ranking if factor.column in later),
        left_out=left_out,
        warnings=(*table.warnings, *_notices(left_out), *gaps),
    )


def _matching(path: Path, patterns: Sequence[str], titles: Collection[str]) -> Iterator[str]:
    for pattern in patterns:
        named = column_named(pattern, titles)
        if not (found := [title for title in titles if title == named or fnmatchcase(title, pattern)]):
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
        more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
        yield f"left out, as {reason}: {', '.join(names[:_NAMES_SHOWN])}{more}"
