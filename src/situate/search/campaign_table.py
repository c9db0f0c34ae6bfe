"""The runs of a campaign as a table, for `explain`."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from situate.base.diagnostic import InputError
from situate.campaign.judging import open_judged
from situate.model.expression import Value
from situate.model.scene import Scene
from situate.project.loader import Project
from situate.search.range_columns import RangeColumns, range_columns
from situate.search.score import Score, score_trace
from situate.search.table import row_of
from situate.simulate.runner import encode_records
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import Results


def campaign_rows(folder: OutputFolder, results: Results, project: Project | None) -> list[dict[str, Value]]:
    """A row for each run. As the tests differ, it also counts their objects and events.

    With the project, it has the features and objectives of each run too.
    """
    runs = []
    for trace in results.runs:
        run = RunId.of_trace(trace.path)
        if run and trace.scene and folder.suite.scene_files(run.test) and not folder.is_retired(run):
            runs.append((trace, folder.suite.read_scene(run.test, folder.played_file(run))))
    if not runs:
        raise InputError.at(folder.path, "the results hold no simulated runs")
    counts = [Counter(_parts(scene, project)) for _, scene in runs]
    parts = sorted(set(chain.from_iterable(counts)))
    ranges: dict[str, RangeColumns] = {}
    rows = []
    for (trace, scene), count in zip(runs, counts, strict=True):
        score = Score(error=trace.error, requirements=trace.requirements)
        if project and trace.error is None:
            content = encode_records(open_judged(project, folder.path, trace).records())
            score = score_trace(project.specification, content, scene.subject)
        if scene.test not in ranges:
            test = folder.suite.read(scene.test)
            ranges[scene.test] = range_columns(project.specification if project else None, test.events if test else ())
        row = row_of(scene, {}, score, ranges[scene.test])
        for item in scene.objects:
            row |= {f"scene.{item.id}.{name}": value for name, value in item.values.items()}
        rows.append(row | {part: count[part] for part in parts})
    return rows


def _parts(scene: Scene, project: Project | None) -> Iterator[str]:
    """The name of a column for each object and event."""
    for item in scene.objects:
        classes = project.specification.metamodel.ancestors(item.type) if project else [item.type]
        yield from (f"objects.{name}" for name in classes)
    for event in scene.events:
        kind, name = type(event).__name__.lower(), getattr(event, "name", "")
        yield f"events.{kind}.{name}" if name else f"events.{kind}"
