"""`situate assess`: seeds faults, and counts how many the generated suite detects, and how many a random one."""

import glob
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.base.progress import Progress
from situate.commands.generate import generate_tests
from situate.commands.searching import MOST_SIMULATIONS, renderer_of
from situate.commands.simulate import config_of
from situate.model.context import AbstractTest
from situate.project.loader import PathLike, Project, open_project
from situate.search.assessment import ASSESSMENT_FILE, SIDES, Assessment, Fault, curve, summarise
from situate.simulate.job import RunConfig
from situate.store.folder import OutputFolder, as_json, digest

if TYPE_CHECKING:
    from situate.search.assess import Pair, Suites
    from situate.targets.render import Renderer

MOST_SEEDS, MOST_MUTANTS = 100, 10_000


def assess_suite(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    faults: Sequence[str] | None = None,
    mutants: int = 20,
    equivalent: Collection[str] = (),
    seed: int = 0,
    seeds: int = 3,
    size: int | None = None,
    budget: int = MOST_SIMULATIONS,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Compares the default suite, or its best `size` tests, with a random one, and writes `search/assess/` in `out`.

    `faults` names the systems under test that are faulty variants: by default all others, and `[]` none.
    `equivalent` names faults that you have shown to be none; one that a test detects counts all the same.
    `budget` bounds the faults' runs.
    """
    from situate.campaign.workers import start_workers
    from situate.search.assess import sizes, try_fault
    from situate.search.evaluator import Evaluator
    from situate.search.table import HISTORY_FILE, SearchHistory

    limits = ("mutants", mutants, 0, MOST_MUTANTS), ("seeds", seeds, 1, MOST_SEEDS)
    for name, value, least, most in *limits, ("budget", budget, 1, MOST_SIMULATIONS), ("jobs", jobs, 1, 10_000):
        if value is not None and not least <= value <= most:
            raise InputError.at("", f"{name} must be from {least} to {most}, not {value}")
    project, folder = open_project(project), OutputFolder(Path(out, "search", "assess"))
    if project.system:
        raise InputError.at(
            project.settings_file, "a net's tests cannot be assessed", "'situate run --sut' tries a variant"
        )
    config = config_of(project, sut, is_remote=scheduler is not None)
    names = [name for name in project.settings.sut if name != config.sut_name] if faults is None else faults
    written = [config_of(project, name, is_remote=scheduler is not None) for name in dict.fromkeys(names)]
    root, sources = _sources(config) if mutants else (config.folder, [])
    if not written and not sources:
        hint = "add a faulty variant as another [sut.NAME]; mutants need the source of a 'python' controller"
        raise InputError.at(project.settings_file, "there are no faults to seed", hint)
    renderer, numbers = renderer_of(project, config), range(seed, seed + seeds)
    original = _copy(config, root, folder, "original") if sources else config
    pairs, unplaced = _placed(project, numbers, size, progress)
    suites = _reference(project, original, renderer, pairs, jobs, scheduler, progress)
    found, spent, measured = list[Fault](), 0, sizes(suites)

    def candidates() -> Iterator[tuple[Fault, RunConfig]]:
        from situate.search.mutants import draw_mutants

        yield from (
            (Fault(name=one.sut_name, kind="written", folder=f"written/{one.sut_name}"), one) for one in written
        )
        controller = (config.sut.python or "").rpartition(":")[2]
        for mutant in draw_mutants(sources, root, controller, config.sut.parameters, seed):
            if sum(fault.kind == "mutant" and fault.status != "crashes" for fault in found) == mutants:
                return
            home = f"mutants/{digest(mutant.name.encode())[:10]}"
            changed = _copy(config, root, folder, home, {mutant.file: mutant.source.encode()})
            yield Fault(name=mutant.name, kind="mutant", folder=home), changed

    def summary(*warnings: str) -> Assessment:
        result = summarise(found, measured, sut=config.sut_name, seeds=numbers, simulations=spent, warnings=warnings)
        result = replace(result, model=project.digest)
        folder.write(ASSESSMENT_FILE, as_json(result))
        return result

    for fault, faulty in candidates():
        if spent < budget:
            with start_workers(faulty, jobs=jobs, scheduler=scheduler) as workers:
                home = OutputFolder(folder.path / fault.folder)
                with closing(
                    Evaluator(faulty, renderer, workers, home, budget=budget - spent, resume=resume)
                ) as evaluator:
                    fault = try_fault(evaluator, suites, fault)
            spent += evaluator.spent
        is_equivalent = fault.name in equivalent and fault.status in ("undetected", "unseen")
        found.append(replace(fault, status="equivalent") if is_equivalent else fault)
        summary("the assessment is not finished")
        if progress and fault.status != "crashes":
            progress("assess", sum(one.status != "crashes" for one in found), len(written) + mutants * bool(sources))
    result = summary(*_warnings(found, suites, mutants, equivalent, unplaced))
    curves = {side: curve(found, side) for side in SIDES}
    longest = max(map(len, suites.values()))
    measure = f"faults detected, of {result.faults}"
    folder.write(
        HISTORY_FILE, as_json(SearchHistory(search="assess", measure=measure, simulations=longest, curves=curves))
    )
    return result


def _reference(
    project: Project,
    config: RunConfig,
    renderer: "Renderer | None",
    pairs: Sequence[Sequence["Pair"]],
    jobs: int | None,
    scheduler: str | None,
    progress: Progress | None,
) -> "Suites":
    from situate.campaign.workers import start_workers
    from situate.search.assess import reference_suites

    report, runs, total = progress or (lambda *_: None), count(1), 2 * sum(map(len, pairs))
    with start_workers(config, jobs=jobs, scheduler=scheduler) as workers:
        suites = reference_suites(config, renderer, workers, pairs, lambda: report("reference", next(runs), total))
    errors = [case.reference.error for cases in suites.values() for case in cases]
    if all(errors):
        hint = f"mend that first; if it reads files next to its source, list them in sut.{config.sut_name}.files"
        raise InputError.at(project.settings_file, f"without any fault, no run finishes: {errors[0]}", hint)
    return suites


def _placed(
    project: Project, seeds: Sequence[int], size: int | None, progress: Progress | None
) -> tuple[list[list["Pair"]], int]:
    """The pairs of each seed, and how many are left out as one of their two tests cannot be placed."""
    from situate.placement.scene import Placer, Unplaceable

    placed, unplaced = list[list["Pair"]](), 0
    for done, seed in enumerate(seeds, 1):
        pairs = []
        for tests in _partnered(project, seed, size):
            try:
                ours, theirs = (next(Placer(project.specification, test).samples(seed, 1)) for test in tests)
                pairs.append((ours, theirs))
            except Unplaceable:
                unplaced += 1
        if not pairs:
            raise InputError.at(project.folder, "no test can be placed together with its random partner")
        placed.append(pairs)
        if progress:
            progress("generate", done, len(seeds))
    return placed, unplaced


def _partnered(project: Project, seed: int, size: int | None) -> list[tuple[AbstractTest, AbstractTest]]:
    from situate.search.baseline import by_worth, matched

    base = project.specification.base
    usual = base.duration if base and base.duration is not None else project.settings.simulation.duration
    with tempfile.TemporaryDirectory(prefix="situate-") as scratch:
        generated = by_worth(generate_tests(project, out=scratch, seed=seed, budget=size).tests)
        drawn = generate_tests(project, out=scratch, strategies=["random"], seed=seed, budget=len(generated) or 1).tests
    if not generated or not drawn:
        raise InputError.at(project.folder, "no tests can be generated", "'situate check' may say why")
    return list(zip(generated, matched(generated, drawn, usual, seed), strict=True))


def _sources(config: RunConfig) -> tuple[Path, list[Path]]:
    """The folder from which a Python controller imports, and its modules there. An installed one has none."""
    from situate.search.mutants import module_file, own_modules

    source = (config.sut.python or "").rpartition(":")[0]
    if source.endswith(".py"):
        entry = Path(os.path.normpath(config.folder / source))
        return entry.parent, own_modules(entry, entry.parent) if entry.is_file() else []
    module = module_file(config.folder, source) if source else None
    return config.folder, own_modules(module, config.folder) if module else []


def _copy(
    config: RunConfig, root: Path, folder: OutputFolder, home: str, changed: dict[Path, bytes] | None = None
) -> RunConfig:
    """That of a copy of the controller's files, some of them changed. It still starts in the project's folder."""
    from situate.campaign.sources import source_files

    for file in {*source_files(config), *_sources(config)[1]}:
        if file.is_relative_to(root):
            folder.write(f"{home}/source/{file.relative_to(root)}", (changed or {}).get(file) or file.read_bytes())
    source, _, name = (config.sut.python or "").rpartition(":")
    copy = os.path.relpath((folder.path / home / "source").resolve(), config.folder)
    entry = Path(source).name
    if not source.endswith(".py"):  # a file that imports the module by its name keeps its package intact
        folder.write(f"{home}/source/{(entry := 'situate_entry.py')}", f"from {source} import {name}\n".encode())
    files = None if config.sut.files is None else [*config.sut.files, f"{glob.escape(copy)}/"]
    return replace(config, sut=replace(config.sut, python=f"{copy}/{entry}:{name}", files=files))


def _warnings(
    faults: Sequence[Fault], suites: "Suites", mutants: int, equivalent: Collection[str], unplaced: int
) -> Iterator[str]:
    statuses = {fault.name: fault.status for fault in faults}
    if (drawn := sum(fault.kind == "mutant" and fault.status != "crashes" for fault in faults)) < mutants:
        yield f"the controller gives {drawn} mutants, not {mutants}: a mutant needs Python source, and must not crash"
    if left := sum(status == "unassessed" for status in statuses.values()):
        yield f"the budget ran out with {left} faults to go"
    if unplaced:
        yield f"{unplaced} tests are left out of both suites, as they or their random partners cannot be placed"
    cases = {id(case): case.reference for cases in suites.values() for case in cases}.values()
    if failing := [one.error or f"{one.violated[0]} is violated" for one in cases if one.error or one.violated]:
        yield f"{len(failing)} tests fail without any fault, and detect nothing by that; in the first, {failing[0]}"
    for name in equivalent:
        if name not in statuses:
            yield f"there is no fault '{name}'; {suggest(name, statuses)}".removesuffix("; ")
        elif statuses[name] == "detected":
            yield f"'{name}' is not equivalent: a test detects it"
