"""What the loop asks of a simulator. Adapters are found through the entry points `situate.simulators`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Protocol

from situate.base.extras import plugins
from situate.model.event import Channel
from situate.model.expression import Value
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.semantics.links import Triple
from situate.sut.reply import Json

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Values = Mapping[str, Value]
Command = Mapping[str, Json]
Commands = Mapping[str, Command]
"""Of each driven robot, by its id."""


class SimulationError(Exception):
    """The run cannot go on, or would not be the test that was planned."""


class SetupError(SimulationError):
    """The simulator does not have the scene as it was planned. That is no fault of the system under test."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"the scene was not set up as planned: {problem}")


class CommandError(Exception):
    """The controller's command is none that this simulator takes. Where several are driven, `robot` says whose."""

    def __init__(self, *problem: object, robot: str | None = None) -> None:
        super().__init__(*problem)
        self.robot = robot


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What an adapter is given for one run."""

    files: Mapping[str, str]  # the text of the target's files for this scene, by name
    step: float  # seconds
    seed: int
    driven: tuple[str, ...] = ()  # the ids of the robots that systems under test drive, the subject first


@dataclass(frozen=True, kw_only=True)
class SceneSetup(Setup):
    """The built-in adapters may also read the model, whose classes are private."""

    specification: Specification
    scene: Scene

    @property
    def subject(self) -> str | None:
        """The object that `sense` and `step` are about."""
        return next(iter(self.scene.subjects), None)


@dataclass(frozen=True, slots=True)
class State:
    """What the simulator knows: built-in attributes in SI units, and others in the unit that `unit` declares.

    `objects` holds the attributes of those that it drives, and None for one that has left. One that the scene lacks
    needs the value "type". The first state also holds the pose of all else that the files placed, to check the plan.
    """

    objects: Mapping[str, Values | None]
    links: Collection[Triple] = ()  # all that hold now by the simulator's own account
    between: Sequence[tuple[float, Mapping[str, Values]]] = ()  # seconds into the step, with poses and speeds by id


class Simulation(Protocol):
    """One run, as the loop sees it. Poses are the scene's: the centre in metres, and the heading in radians.

    It may have more than these methods:

    - `halt(id, values)`, if its objects pass through each other. That stops an object for good at the pose where it
      met a solid in the last step, and returns the other attributes that change with that.
    - `steered`, the ids of the objects that only it can move. For built-in adapters.
    - `advance(command, seconds)`, which lets a part of a step pass, and is called in place of `step`. Also for those.

    To drive several robots it needs two more, which are then called in place of `sense` and `step`:

    - `sense_of(id)`, the sensors of one driven robot.
    - `step_all(commands)`, which lets one step pass under each robot's command, by its id. A simulation that has
      `advance` may add `advance_all(commands, seconds)`.

    For faults, its class may have `sensors` and `commands`, each with the SI unit for a name: see `declared_units`.
    And `reaches_of(id)` may give, by the name of each of a robot's range sensors, its reading where there is no echo.

    For ROS, `lidar_of(id)` may give the `Lidar` that a robot's sensor `lidar` stands for. Where robots have
    different drives, `commands_of(id)` may give the keys that this one takes, like `commands`.
    """

    def put(self, id: str, values: Values | None) -> None:
        """An event made the object appear, move or change, and these are all its attributes. With None, it is gone."""

    def state(self) -> State: ...

    def sense(self) -> dict[str, Json]:
        """The subject's sensors, in the world as `put` has left it."""

    def step(self, command: Command) -> None:
        """Lets one step pass under the controller's command, which is empty until it has given one."""

    def close(self) -> None: ...


class Adapter(Protocol):
    """What an entry point names: the class of a simulator's simulations."""

    def __call__(self, setup: SceneSetup) -> Simulation:
        """Loads the world as it is at the start, without the objects that appear later."""

    def version(self) -> str:
        """The simulator's own."""


def declared_units(adapter: object, channel: Channel) -> Mapping[str, str]:
    """Of the sensors or the command's keys, by name, where an adapter or its simulation declares them.

    The unit is the empty text for a sensor that has numbers of several kinds.
    """
    kind = adapter if isinstance(adapter, type) else type(adapter)  # an instance may use these names for its own ends
    declared = getattr(kind, f"{channel}s", None)
    is_declaration = isinstance(declared, Mapping) and all(isinstance(unit, str) for unit in declared.values())
    return declared if declared and is_declaration else {}


@cache
def simulators() -> dict[str, "EntryPoint"]:
    """The installed adapters, by name. None of them is loaded yet."""
    return plugins("situate.simulators")
