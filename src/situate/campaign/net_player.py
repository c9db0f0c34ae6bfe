"""Plays a net's sequences for a worker. The harness runs in the worker, the system under test in another process."""

from collections.abc import Mapping
from multiprocessing.connection import Connection

import msgspec
from msgspec import Struct

from situate.campaign.trial import Recorded, WorkerSetup
from situate.model.trace import TRACE_VERSION, Header
from situate.protocol.sequence import TestSequence
from situate.simulate.job import RunConfig
from situate.store.layout import SEQUENCE
from situate.sut.compiled import prepare_forks
from situate.sut.usage import Usage

_encode_lines = msgspec.json.Encoder().encode_lines


class SequenceTrial(Struct, frozen=True):
    sequence: TestSequence
    seed: int
    net: str  # a digest. The harness follows the net as it plays, so the net shapes the trace

    @property
    def parameters(self) -> Mapping[str, float]:
        return {}

    def inputs(self, config: RunConfig) -> bytes:
        return msgspec.json.encode(self)

    def is_long_enough(self, config: RunConfig, trace: bytes) -> bool:
        """A sequence lasts as long as its steps, whatever the requirements."""
        return True

    def lost(self, config: RunConfig, error: str) -> Recorded:
        return Recorded(trace=_encode_lines([self.header(config, error)]), error=error, usage=None)

    def header(self, config: RunConfig, error: str | None) -> Header:
        return Header(version=TRACE_VERSION, test=self.sequence.id, scene=SEQUENCE, sut=config.sut_name, error=error)


class NetPlayer:
    def __init__(self, setup: WorkerSetup, campaign: Connection) -> None:
        from situate.protocol.link import SutConnection
        from situate.protocol.reader import read_net
        from situate.protocol.system import System

        assert setup.net is not None
        self._config = setup.config
        # A net holds compiled guards, which cannot be pickled, so each worker reads it.
        self._system = System(read_net(self._config.folder / setup.net.net, setup.net.parameters))
        self.system: System | None = self._system
        self._link = SutConnection(self._config.sut, self._config.folder, campaign.fileno())
        self._last_used = Usage()

    def play(self, trial: SequenceTrial) -> Recorded:
        from situate.protocol.harness import Conversation

        prepare_forks(self._config.folder, self._last_used)
        played = Conversation(self._system, self._link, trial.sequence, trial.seed)
        log = self._link.log() if played.has_failed else ""
        usage = self._link.end(played.breakdown)
        self._last_used = usage or Usage()
        return Recorded(
            trace=_encode_lines([trial.header(self._config, played.error), *played.records]),
            error=played.error,
            log=log,
            usage=usage,
            has_hung=played.breakdown is not None and played.breakdown.how == "hung",
        )

    def close(self) -> None:
        self._link.close()
