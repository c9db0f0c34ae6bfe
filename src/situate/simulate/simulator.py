"""The connection to a simulator, which outlasts the runs that it serves."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache

from situate.simulate.adapter import Adapter, SceneSetup, Simulation, simulators

INSTALLED_APART = ("gazebo",)
"""The simulators that are no package of this Python. Only asking for their version tells whether they are there."""


class Simulator:
    """Whatever is costly, and the same for every run, belongs here. Each run is a `Simulation` of its own."""

    def __init__(self, name: str) -> None:
        """Loads the adapter, and with it the simulator's libraries."""
        self._adapter: Adapter = simulators()[name].load()

    @property
    def version(self) -> str:
        return self._adapter.version()

    @contextmanager
    def simulate(self, setup: SceneSetup) -> Iterator[Simulation]:
        with closing(self._adapter(setup)) as simulation:
            yield simulation


@cache
def connect(name: str) -> Simulator:
    """The installed simulator of this name. A process connects once, and its forks inherit the connection."""
    return Simulator(name)
