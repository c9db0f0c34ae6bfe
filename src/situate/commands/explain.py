"""`situate explain`: which values of which columns go with an outcome, in any table of runs or in a campaign."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.results import folder_results
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project, open_project
from situate.recordings.settings import CsvSettings
from situate.report.wording import doubts_about_runs
from situate.search.explaining.explanation import Explanation
from situate.store.folder import OutputFolder
from situate.store.layout import DEFAULT_FOLDER

_DECIMAL_MARKS: dict[str | None, Literal[".", ","] | None] = {None: None, ".": ".", ",": ","}


def explain_outcome(
    table: PathLike,
    *,
    outcome: str,
    out: PathLike | None = None,
    lowest: bool = False,
    effects: Sequence[str] = (),
    ignore: Sequence[str] = (),
    project: PathLike | Project | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Explanation:
    """Ranks the columns of a CSV file, or of the runs in an output folder, and writes that with a plot in `out`.

    `out` is that folder, or else "out". `effects` and `ignore` are patterns for columns. With `project`, a campaign's
    table also gets the features and objectives of each run, and an objective says itself which end is the bad one.
    """
    from situate.report.plots import explanation_svg
    from situate.search.explaining.explain import explain
    from situate.search.explaining.table_reader import read_table

    if decimal not in _DECIMAL_MARKS:
        raise InputError.at("", f"the decimal mark is '.' or ',', not '{decimal}'")
    source = Path(table)
    opened = None if project is None else open_project(project)
    if out is None:
        out = source if source.is_dir() else DEFAULT_FOLDER
    folder = OutputFolder(Path(out))
    path, doubts = _table_in(OutputFolder(source), folder, opened) if source.is_dir() else (source, ())
    objective = opened.specification.objectives.get(outcome.removeprefix("objective.")) if opened else None
    if objective:
        lowest = lowest or not objective.is_highest
    settings = CsvSettings(decimal=_DECIMAL_MARKS[decimal], encoding=encoding)
    result = explain(path, read_table(path, outcome, settings), outcome, lowest=lowest, effects=effects, ignore=ignore)
    words = re.findall(r"\w+", result.outcome if source.is_dir() else f"{path.stem} {result.outcome}")
    name = "-".join(words)[-60:] or "outcome"
    result = replace(result, plot=str(folder.plot_path(name)), warnings=(*doubts, *result.warnings))
    with folder.lock():
        folder.write_explanation(name, result, explanation_svg(result))
    return result


def _table_in(source: OutputFolder, out: OutputFolder, project: Project | None) -> tuple[Path, tuple[str, ...]]:
    """A search's table of runs, or one that is made of a campaign's; and the doubts about those runs."""
    from situate.search.campaign_table import campaign_rows
    from situate.search.table import as_csv

    path = source.run_table()
    if path:
        return path, ()
    if not source.has_results():
        raise InputError.at(source.path, "there are no results here", "name a CSV file, or the folder of 'situate run'")
    results = source.read_results()
    if results.unfinished:
        raise InputError.at(source.path, f"there are no results here: {results.unfinished}")
    csv = as_csv(campaign_rows(source, results, project))
    # Only with the project can a change since the last report be seen.
    doubts = doubts_about_runs(folder_results(Workspace(project, source.path), None) if project else results)
    if project and results.model != project.digest:
        doubts += ("the verdicts are of an older model; 'situate report' judges the runs anew",)
    with out.lock():
        return out.write_explained_table(csv), doubts
