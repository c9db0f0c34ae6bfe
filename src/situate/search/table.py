"""What a search leaves for `explain` and the report: a table of all its runs, and the history of its best value."""

import csv
import io
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Literal

from msgspec import Struct

from situate.model.context import AbstractTest
from situate.model.expression import Value
from situate.model.scene import Scene
from situate.search.evaluator import Evaluator
from situate.search.parameters import time_name
from situate.search.range_columns import RangeColumns, range_columns
from situate.search.score import Score
from situate.simulate.job import earliest_times

Curve = tuple[tuple[int, float], ...]
"""The simulations spent, and the best value by then; only where it changed."""


class SearchHistory(Struct, frozen=True, kw_only=True):
    """The content of a `history.json`."""

    version: Literal[1] = 1
    search: str  # the command
    measure: str  # what the values are, in words
    simulations: int
    curves: dict[str, Curve]  # by label, such as a test's id


def leave_records(
    evaluator: Evaluator, measure: str, curves: Mapping[str, Curve], tests: Iterable[AbstractTest] = ()
) -> None:
    """`tests` give the ranges of their events a name."""
    folder, present = evaluator.folder, evaluator.config.sut.parameters
    history = SearchHistory(search=folder.name, measure=measure, simulations=evaluator.spent, curves=dict(curves))
    folder.write_history(history)
    specification = evaluator.config.specification
    ranges = {test.id: range_columns(specification, test.events) for test in tests}
    of_behaviours = range_columns(specification, ())
    rows = (
        row_of(scene, {**present, **weights}, score, ranges.get(scene.test, of_behaviours))
        for (scene, weights), score in evaluator.runs
    )
    folder.write_run_table(as_csv(rows))


def row_of(scene: Scene, weights: Mapping[str, float], score: Score, ranges: RangeColumns) -> dict[str, Value]:
    """A column's prefix says what it holds. A run that broke off has `error` 1, and none of its results."""
    row: dict[str, Value] = {"test": scene.test, "error": int(score.error is not None)}
    values = scene_values(scene)
    for name, column in ranges.items():
        if name in values:
            del values[name]
            row[column.title] = column.value(scene.parameters[name])
    groups: dict[str, Mapping[str, Value]] = {"scene": values, "weight": weights}
    if score.error is None:
        judged = score.requirements.items()
        groups["feature"], groups["objective"] = score.features, score.objectives
        groups["margin"] = {name: one.margin for name, one in judged if one.margin is not None}
        groups["violated"] = {name: int(one.verdict == "violated") for name, one in judged}
    for prefix, group in groups.items():
        row |= {f"{prefix}.{name}": value for name, value in group.items()}
    return row


def scene_values(scene: Scene) -> dict[str, Value]:
    """What the test left open, as the scene has it; the choice of a room or a branch stays a number from 0 to 1."""
    values: dict[str, Value] = {}
    for item in scene.objects:
        values |= {f"{item.id}.{name}": value for name, value in item.attributes().items()}
    values |= {time_name(index): time for index, time in enumerate(earliest_times(scene.events))}
    return {name: values.get(name, share) for name, share in scene.parameters.items()}


def as_csv(rows: Iterable[Mapping[str, Value]]) -> bytes:
    """A cell is empty where a run has no such value."""
    cells = []
    for row in rows:
        cells.append({name: _cell(value) for name, value in row.items()})
    titles = list(dict.fromkeys(chain.from_iterable(cells)))  # in the order in which they first appear
    text = io.StringIO()
    writer = csv.DictWriter(text, titles, lineterminator="\n")
    writer.writeheader()
    writer.writerows(cells)
    return text.getvalue().encode()


def _cell(value: Value) -> str:
    if isinstance(value, str):  # a spreadsheet would take it for a formula
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return f"{value:.9g}"
