"""`situate explain`: which values of which columns go with an outcome, in any table of runs or in a campaign."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.model.expression import Value
from situate.model.scene import Scene
from situate.project.loader import PathLike, Project, open_project
from situate.recordings.settings import CsvSettings
from situate.search.explanation import EXPLANATIONS, Explanation
from situate.store.folder import OutputFolder, as_json, read_json
from situate.store.results import RESULTS_FILE, Results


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
    table also gets the features and objectives of each run, and an objective says itself which end is the bad one.
    """
    from situate.report.plots import explanation_svg
    from situate.search.explain import explain
    from situate.search.table import TABLE_FILE, as_csv
    from situate.search.table_reader import read_table

    if decimal not in (None, ".", ","):
        raise InputError.at("", f"the decimal mark is '.' or ',', not '{decimal}'")
    path = source = Path(table)
    opened = None if project is None else open_project(project)
    folder = OutputFolder(Path(out) if out is not None else source if source.is_dir() else Path("out"))
    if source.is_dir() and not (path := source / TABLE_FILE).is_file():
        rows = _campaign(source, opened)
        path = folder.write(f"{EXPLANATIONS}/{TABLE_FILE}", as_csv(rows))
    settings = CsvSettings(decimal="," if decimal == "," else "." if decimal else None, encoding=encoding)
    if opened and (objective := opened.specification.objectives.get(outcome.removeprefix("objective."))):
        lowest = lowest or not objective.is_highest
    result = explain(path, read_table(path, outcome, settings), outcome, lowest=lowest, effects=effects, ignore=ignore)
    words = re.findall(r"\w+", result.outcome if source.is_dir() else f"{path.stem} {result.outcome}")
    name = f"{EXPLANATIONS}/{'-'.join(words)[-60:] or 'outcome'}"
    result = replace(result, plot=str(folder.path / f"{name}.svg"))
    folder.write(f"{name}.svg", explanation_svg(result).encode())
    folder.write(f"{name}.json", as_json(result))
    return result


def _campaign(home: Path, project: Project | None) -> Iterator[dict[str, Value]]:
    """A row for each run. As the tests differ, it also counts their objects and events."""
    from situate.campaign.judging import open_trace
    from situate.search.score import Score, score_trace
    from situate.search.table import row_of
    from situate.simulate.runner import encode_records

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
        if project and trace.error is None:
            content = encode_records(open_trace(project, home / trace.path).records())
            score = score_trace(project.specification, content, scene.subject)
        values = {f"scene.{item.id}.{name}": value for item in scene.objects for name, value in item.values.items()}
        yield row_of(scene, {}, score) | values | {part: count[part] for part in parts}


def _parts(scene: Scene, project: Project | None) -> Iterator[str]:
    for item in scene.objects:
        classes = project.specification.metamodel.ancestors(item.type) if project else [item.type]
        yield from (f"objects.{name}" for name in classes)
    for event in scene.events:
        yield ".".join(filter(None, ("events", type(event).__name__.lower(), getattr(event, "name", ""))))
