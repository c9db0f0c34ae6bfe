"""`situate explain`: which values of which columns go with an outcome, in any table of runs or in a campaign."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from situate.campaign.folder import OutputFolder, as_json, read_json
from situate.campaign.results import RESULTS_FILE, Results
from situate.commands.project import PathLike, Project, open_project
from situate.model.diagnostic import InputError, suggest
from situate.model.scene import Scene
from situate.recordings.settings import CsvSettings
from situate.search.explanation import EXPLANATIONS, Explanation

if TYPE_CHECKING:
    from situate.search.cells import Table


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
    encoding: str = "utf-8-sig",
) -> Explanation:
    """Ranks the columns of a CSV file, or of the runs in an output folder, and writes `explanations/` in `out`.

    `out` is that folder, or else "out". `effects` and `ignore` are patterns for columns. With `project`, a campaign's
    table also gets the features and objectives of each run.
    """
    from situate.report.plots import explanation_svg
    from situate.search.cells import read_table
    from situate.search.table import TABLE_FILE, as_csv

    if decimal not in (None, ".", ","):
        raise InputError.at("", f"the decimal mark is '.' or ',', not '{decimal}'")
    path = source = Path(table)
    folder = OutputFolder(Path(out) if out is not None else source if source.is_dir() else Path("out"))
    if source.is_dir() and not (path := source / TABLE_FILE).is_file():
        rows = _campaign(source, None if project is None else open_project(project))
        path = folder.write(f"{EXPLANATIONS}/{TABLE_FILE}", as_csv(rows))
    settings = CsvSettings(decimal="," if decimal == "," else "." if decimal else None, encoding=encoding)
    result = _explain(path, read_table(path, outcome, settings), outcome, lowest, effects, ignore)
    words = re.findall(r"\w+", result.outcome if source.is_dir() else f"{path.stem} {result.outcome}")
    name = f"{EXPLANATIONS}/{'-'.join(words)[-60:] or 'outcome'}"
    result = replace(result, plot=str(folder.path / f"{name}.svg"))
    folder.write(f"{name}.svg", explanation_svg(result).encode())
    folder.write(f"{name}.json", as_json(result))
    return result


def _explain(
    path: Path, table: "Table", name: str, lowest: bool, effects: Sequence[str], ignore: Sequence[str]
) -> Explanation:
    import numpy as np

    from situate.search.cells import RESULTS, column_named
    from situate.search.factors import Spectrum

    titles = [*table.numbers, *table.words]
    outcome = column_named(name, table.numbers) or name

    def matching(patterns: Sequence[str]) -> Iterator[str]:
        for pattern in patterns:
            found = [title for title in titles if title == column_named(pattern, titles) or fnmatchcase(title, pattern)]
            if not found:
                raise InputError.at(path, f"there is no column '{pattern}'", suggest(pattern, titles))
            yield from found

    later, unwanted = set(matching(effects)), {outcome, *matching(ignore)}
    if {"test", "error"} <= set(titles) or any(title.startswith("violated.") for title in titles):  # one of ours
        later |= {title for title in titles if title.startswith("feature.")}
        unwanted |= {title for title in titles if title.partition(".")[0] in RESULTS and title not in later}
        unwanted |= {"error"}
        lowest = lowest or outcome.startswith("margin.")
    known = ~np.isnan(table.numbers[outcome])
    values = table.numbers[outcome][known]
    if len(np.unique(values)) < 2:
        found = f"is {values[0]:g} in every row" if len(values) else "has no values"
        raise InputError.at(path, f"'{outcome}' {found}, so there is nothing to explain", "add runs that end otherwise")
    numbers = {title: one[known] for title, one in table.numbers.items() if title not in unwanted}
    words = {title: [one[at] for at in np.flatnonzero(known)] for title, one in table.words.items()}
    spectrum, finite = Spectrum(values, lowest), values[np.isfinite(values)]
    factors = spectrum.rank({title: one for title, one in numbers.items() if title not in later})
    categories = spectrum.rank_categories({title: one for title, one in words.items() if title not in unwanted | later})
    following = spectrum.rank({title: one for title, one in numbers.items() if title in later})
    if not (factors or categories or following):
        raise InputError.at(path, f"no column but '{outcome}' varies over three rows or more")
    gaps = [f"rows without a value for '{outcome}' are left out: {len(known) - len(values)}"] * (not known.all())
    return Explanation(
        table=str(path),
        outcome=outcome,
        lowest=lowest,
        rows=len(values),
        mean=float(f"{(finite / max(len(finite), 1)).sum():.6g}"),
        chance=spectrum.chance,
        factors=tuple(factors),
        categories=tuple(categories),
        effects=tuple(following),
        warnings=(*table.warnings, *gaps),
    )


def _campaign(home: Path, project: Project | None) -> Iterator[dict[str, float | str]]:
    """A row for each run. As the tests differ, it also counts their objects and events."""
    from situate.search.score import Score, score_trace
    from situate.search.table import row_of

    if not (home / RESULTS_FILE).is_file():
        raise InputError.at(home, "there are no results here", "name a CSV file, or the folder of 'situate run'")
    runs = [trace for trace in read_json(home / RESULTS_FILE, Results).traces if trace.path.startswith("runs/")]
    if not (runs := [trace for trace in runs if trace.scene]):
        raise InputError.at(home / RESULTS_FILE, "the results hold no simulated runs")
    scenes = [read_json(home / "tests" / trace.path.split("/")[2] / str(trace.scene), Scene) for trace in runs]
    counts = [Counter(_parts(scene, project)) for scene in scenes]
    parts = sorted({part for count in counts for part in count})
    for trace, scene, count in zip(runs, scenes, counts, strict=True):
        score = Score(error=trace.error, requirements=trace.requirements)
        if project:
            score = score_trace(project.specification, (home / trace.path).read_bytes(), scene.subject)
        values = {f"scene.{item.id}.{name}": value for item in scene.objects for name, value in item.values.items()}
        own = {name: value if isinstance(value, str) else float(value) for name, value in values.items()}
        yield row_of(scene, {}, score) | own | {part: count[part] for part in parts}


def _parts(scene: Scene, project: Project | None) -> Iterator[str]:
    for item in scene.objects:
        classes = project.specification.metamodel.ancestors(item.type) if project else [item.type]
        yield from (f"objects.{name}" for name in classes)
    for event in scene.events:
        yield ".".join(filter(None, ("events", type(event).__name__.lower(), getattr(event, "name", ""))))
