"""Ties a run to all that made it, and tells later whether any of that has changed.

Two questions are asked of a receipt. *Can the run stand in for a new one?* Only if nothing at all differs, the
software included. In doubt it cannot, as a stale pass is the worst outcome. *Is it out of date?* Only if the user has
changed something that shapes a trace: an upgrade of situate does not outdate stored results.
"""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from situate.base.diagnostic import InputError, Place
from situate.base.today import today
from situate.campaign.provenance import system_digest
from situate.campaign.scene_player import SceneTrial
from situate.campaign.sources import lists_its_files, neighbouring_scripts, programs, source_files, templates
from situate.campaign.trial import Recorded, Trial
from situate.model.site import Site
from situate.simulate.job import RunConfig
from situate.store.documents import digest
from situate.store.runs import Receipt
from situate.sut.settings import SutSettings
from situate.targets.robots.stored import model_files


class Fingerprint:
    """Of a system under test in its world, as they are now."""

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        files = source_files(config)
        self._sources = {os.path.relpath(file, config.folder): file for file in (*files, *programs(config))}
        # These go into each receipt by name, since `written` must stay as version 0.1 worked it out.
        further = (os.path.relpath(file, config.folder) for file in (*neighbouring_scripts(config), *templates(config)))
        self._further = [name for name in further if name not in self._sources]
        self._change_times = self._stat_sources()
        self._digests: dict[str, str] = {}
        for name in self._further:  # now, before any run can have read a later state
            self._digest_of(name)

        # `written` leaves out the interpreters and the form that the model has in memory, which upgrades change.
        shared = hashlib.sha256(ascii(_what_shapes_traces(config)).encode())
        written = hashlib.sha256(config.written.encode())
        users_own = {*files, *programs(config, interpreters=False)}
        for name, file in self._sources.items():
            try:
                with file.open("rb") as content:
                    mark = hashlib.file_digest(content, "sha256").digest()
            except OSError as error:
                raise InputError.at(file, f"cannot read the file: {error.strerror}") from error
            shared.update(mark + os.fsencode(name))
            if file in users_own:
                written.update(mark)
        self._shared, self.written = shared.hexdigest(), written.hexdigest()
        self._system = system_digest(config)

    def inputs(self, trial: Trial) -> str:
        """The key under which the trial's run is cached."""
        return digest(self._shared.encode() + trial.inputs(self._config))

    def receipt(self, trial: Trial, recorded: Recorded, environment: str) -> Receipt:
        usage = recorded.usage
        unlisted = [file for file in usage.files if file not in self._sources] if usage else []
        # A cluster's worker may have the controller installed at a place that does not exist here.
        installed = [file for file in usage.installed if self._digest_of(file)] if usage else []
        doubt = self._doubt(unlisted)
        read = {name: self._digest_of(name) for name in (*self._further, *unlisted, *installed)}
        if isinstance(trial, SceneTrial):
            # As they were when the simulator's files were made. Only xacro could tell now which they are.
            read |= model_files(trial.job.files)
        return Receipt(
            inputs=self.inputs(trial),
            environment=environment,
            trace=digest(recorded.trace),
            notes=(*recorded.notes, f"the run will not be reused: {doubt}") if doubt else recorded.notes,
            config=self._shared,
            written=self.written,
            read=read,
            seed=trial.seed,
            date=today(),
            system=self._system,
            parameters={**self._config.sut.parameters, **trial.parameters},
            reusable=recorded.error is None and usage is not None and not doubt,
        )

    def has_read_the_same(self, read: Mapping[str, str]) -> bool:
        return all(then and then == self._digest_of(name) for name, then in read.items())

    def is_outdated(self, receipt: Receipt) -> bool:
        """A changed requirement changes `written` alone, and an upgrade `config` alone. Neither outdates a run."""
        if not self.has_read_the_same(receipt.read):
            return True
        return receipt.config != self._shared and receipt.written != self.written

    def is_untouched(self, receipt: Receipt) -> bool:
        """Whether none of the project's files has changed since the run, not even a requirement or a test."""
        return receipt.written == self.written and self.has_read_the_same(receipt.read)

    def _doubt(self, unlisted: list[str]) -> str:
        """Why the run may depend on more than its receipt says, if it may."""
        if self._stat_sources() != self._change_times:
            return "the files of the system under test changed during the campaign"
        if unlisted and lists_its_files(self._config):
            return f"it read {unlisted[0]}, which sut.{self._config.sut_name}.files does not list"
        return ""

    def _digest_of(self, name: str) -> str:
        """Empty for a file that cannot be read."""
        if name not in self._digests:
            with suppress(OSError), (self._config.folder / name).open("rb") as content:
                self._digests[name] = hashlib.file_digest(content, "sha256").hexdigest()
        return self._digests.get(name, "")

    def _stat_sources(self) -> list[int | None]:
        files = [*self._sources.values(), *(self._config.folder / name for name in self._further)]
        return [file.stat().st_ctime_ns if file.exists() else None for file in files]


def _what_shapes_traces(config: RunConfig) -> object:
    """All of `config` but what is known not to shape a finished trace: so a new setting counts from the start."""
    specification = config.specification
    bare = replace(
        specification,
        metamodel=replace(specification.metamodel, constraints=()),
        constraints={name: replace(one, place=Place()) for name, one in specification.constraints.items()},
        perceptions=tuple(replace(rule, place=Place()) for rule in specification.perceptions),
        behaviours={name: replace(one, place=Place()) for name, one in specification.behaviours.items()},
        site=specification.site and _site_without_names(specification.site),
        relations={},  # filled in wherever they are used
        contexts={},
        requirements={},
        criteria={},
        objectives={},
        base=None,
        tests={},
        missions={},  # a scene has its own
        assumptions={},
        tolerated=(),
        tolerated_at={},
        warnings=(),
    )
    simulation = structs.replace(config.simulation, repeats=1, time_limit=1)
    others = {name: _bare_sut(sut) for name, sut in config.other_suts.items()}
    config = structs.replace(config, sut=_bare_sut(config.sut), other_suts=others)
    return structs.replace(config, specification=bare, folder="", simulation=simulation, written="")


def _bare_sut(sut: SutSettings) -> SutSettings:
    return structs.replace(sut, step_limit=1, tunable={})


def _site_without_names(site: Site) -> Site:
    """The map counts by its cells, for which their digest stands, and not by where its files lie."""
    floor = site.map and replace(site.map, cells=hashlib.sha256(site.map.cells).digest(), files=())
    return replace(site, map=floor, place=Place())
