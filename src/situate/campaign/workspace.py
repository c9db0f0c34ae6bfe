"""What a command opens once and passes to each stage: the project, the output folder, the options and the workers."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.base.time_limit import TimeLimit
from situate.campaign.executor import Executor, start_executor
from situate.campaign.judging import TraceJudge
from situate.campaign.nets import NetPipeline
from situate.campaign.pipeline import Pipeline
from situate.campaign.scenes import ScenePipeline
from situate.campaign.trial import WorkerSetup
from situate.project.loader import PathLike, Project, open_project
from situate.store.folder import OutputFolder


def pipeline_of(project: Project) -> Pipeline:
    """The one place that asks which kind of project it is."""
    return ScenePipeline(project) if project.system is None else NetPipeline(project)


class Workspace(ExitStack):
    """Nothing is opened or started before it is needed. As a context manager, it ends its workers on leaving."""

    def __init__(
        self,
        project: PathLike | Project,
        out: PathLike,
        *,
        sut: str | None = None,
        seed: int = 0,
        jobs: int | None = None,
        resume: bool = False,
        scheduler: str | None = None,
        progress: Progress | None = None,
        time_limit: TimeLimit | None = None,
    ) -> None:
        super().__init__()
        self._project = project
        self.folder = OutputFolder(Path(out))
        self.sut, self.seed = sut, seed
        self._jobs, self._resume, self._scheduler = jobs, resume, scheduler
        self._progress = progress or ignore_progress
        self.time_limit = time_limit or TimeLimit()
        self._workers = ExitStack()

    def progress(self, stage: str, done: int, total: int) -> None:
        """Tells the caller. It raises TimeIsUp, so a stage that tells of its progress keeps to the time limit."""
        self._progress(stage, done, total)
        self.time_limit.check()

    @cached_property
    def project(self) -> Project:
        return open_project(self._project)

    @cached_property
    def pipeline(self) -> Pipeline:
        return pipeline_of(self.project)

    def scenes(self, refusal: str, hint: str = "") -> ScenePipeline:
        """For a command that needs scenes. For a net it raises InputError with these words."""
        if not isinstance(self.pipeline, ScenePipeline):
            raise InputError.at(self.project.settings_file, refusal, hint)
        return self.pipeline

    def net(self) -> NetPipeline:
        """For a command that needs a net. Without one it raises InputError."""
        return self.pipeline if isinstance(self.pipeline, NetPipeline) else NetPipeline(self.project)

    @cached_property
    def setup(self) -> WorkerSetup:
        return self.setup_of(self.sut)

    def setup_of(self, sut: str | None) -> WorkerSetup:
        if self._jobs is not None and self._jobs < 1:
            raise InputError.at("", f"jobs must be at least 1, not {self._jobs}")
        return self.pipeline.setup(sut, is_remote=self._scheduler is not None)

    @cached_property
    def executor(self) -> Executor:
        return self.start(self.setup, self.enter_context(self._workers))

    def end_workers(self) -> None:
        """And so the tasks that they are at. Whoever asks for the executor again gets new ones."""
        self._workers.close()
        vars(self).pop("executor", None)

    def start(self, setup: WorkerSetup, lifetime: ExitStack) -> Executor:
        """An executor for any system under test. Its workers end with `lifetime`."""
        judge = TraceJudge.of(self.project)
        started = start_executor(
            setup, judge, jobs=self._jobs, scheduler=self._scheduler, resume=self._resume, time_limit=self.time_limit
        )
        return lifetime.enter_context(started)

    def lock(self) -> Self:
        """Holds the output folder until the workspace is closed."""
        self.enter_context(self.folder.lock())
        return self


def ignore_progress(stage: str, done: int, total: int) -> None:
    pass
