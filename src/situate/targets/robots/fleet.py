"""Makes the robot that a catalogue describes for each class. A model is read once, and only when it is asked for."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.model.lidar import Lidar
from situate.model.shape import Shape
from situate.model.specification import Specification
from situate.targets.catalogue import Catalogue, Entry
from situate.targets.robots.description import Robot, RobotModel
from situate.targets.robots.settings import DRIVE_TYPE, DriveSettings, drive_settings

WHEELBASE = 0.6
"""The share of its length that lies between the axles of a car without a model."""
_ABOVE_LIDAR = 0.01
"""Metres by which the built-in body is higher than its lidar, so that two robots of a kind see each other."""
_OF_ANY_TYPE = ("max_speed", "max_turn", "acceleration", "rays", "range")


class Fleet:
    def __init__(
        self, specification: Specification, catalogue: Catalogue, file: Path, key: str, warn: Callable[[str], object]
    ) -> None:
        """`file` is the project's `situate.toml`, and `key` that of the catalogue in it."""
        self._specification, self._catalogue, self._file, self._key = specification, catalogue, file, key
        self._warn = warn
        self._robots: dict[str, Robot] = {}  # by class
        self._made: dict[str, Robot] = {}  # by their settings, which most classes inherit

    def check(self) -> None:
        """Reads the model of each class that the catalogue lists or that lies below one, unless it is abstract."""
        metamodel = self._specification.metamodel
        for listed in self._catalogue.classes:
            for type in metamodel.concrete(listed):
                if self._may_be_made(type) and (entry := self._catalogue.find(type)) and entry.type == DRIVE_TYPE:
                    self._of_class(type)

    def robot(self, type: str, length: float) -> Robot:
        """That of an object of this class and length."""
        robot = self._of_class(type)
        if robot.drive == "car" and not robot.wheelbase:
            return replace(robot, wheelbase=WHEELBASE * length, rear_axle=-WHEELBASE * length / 2)
        return robot

    def _may_be_made(self, type: str) -> bool:
        """A class without a shape may only group others. If it does get an object, that is checked then."""
        return type in self._specification.shapes or len(self._specification.metamodel.descendants(type)) == 1

    def _of_class(self, type: str) -> Robot:
        if type not in self._robots:
            entry = self._catalogue.find(type)
            try:
                settings = drive_settings(_parameters_of(entry))
                if repr(settings) not in self._made:
                    self._made[repr(settings)] = self._make(settings)
            except ValueError as error:
                raise InputError.at(self._file, f"{self._key}.{type}: {error}") from None
            robot = self._made[repr(settings)]
            self._check_shapes(type, robot)
            self._robots[type] = robot
        return self._robots[type]

    def _make(self, settings: DriveSettings) -> Robot:
        model, mount = None, dict[str, Any]()
        if isinstance(settings.lidar, list):
            mount = dict(zip(("x", "y", "z", "heading"), settings.lidar, strict=False))
        if settings.model:
            from situate.targets.robots.assembly import mount_on, read_model

            model, frames = read_model(self._file.parent, settings)
            if settings.lidar is None:
                raise ValueError("a robot with a 'model' needs 'lidar': the link that it sits on, or [x, y, z]")
            if isinstance(settings.lidar, str):
                mount = mount_on(frames, settings.lidar, model)
        lidar = replace(Lidar.spread(int(settings.rays), settings.range, settings.field_of_view), **mount)
        height = max(settings.height, lidar.z + _ABOVE_LIDAR) if mount else settings.height
        robot = Robot(
            drive=settings.drive,
            max_speed=settings.max_speed,
            max_turn=settings.max_turn,
            acceleration=settings.acceleration,
            lidar=lidar,
            height=model.height if model else height,
            model=model,
        )
        if settings.drive != "car":
            return robot
        wheelbase = settings.wheelbase or 0.0
        rear, front = _axles(model) if model else (-wheelbase / 2, wheelbase / 2)
        return replace(robot, max_steering=settings.max_steering, wheelbase=front - rear, rear_axle=rear)

    def _check_shapes(self, type: str, robot: Robot) -> None:
        specification = self._specification
        shapes = [specification.shapes.get(type, Shape())]
        shapes += [option.shape for option in specification.state_shapes.get(type, ())]
        for shape in shapes:
            if robot.model:
                self._check_fit(type, robot.model, shape)
            if shape.heights and shape.heights[0] > 0:
                problem = f"the shape of {type} starts above the floor, so its wheels would pass through what is lower"
                raise InputError.at(self._file, f"{self._key}.{type}: {problem}", "let it reach 'from 0 m'")
            if shape.solid and not robot.is_plain:
                self._check_mount(type, robot.lidar, shape)

    def _check_mount(self, type: str, lidar: Lidar, shape: Shape) -> None:
        """A lidar is a part of the robot. One outside the shape would reach into what the robot has not touched."""
        from situate.targets.robots.fit import holds

        if not holds(shape, lidar):
            problem = (
                f"the lidar, at ({lidar.x:g} m, {lidar.y:g} m) and {lidar.z:g} m high, is outside the shape of {type}"
            )
            raise InputError.at(self._file, f"{self._key}.{type}: {problem}", "let the shape reach the lidar")

    def _check_fit(self, type: str, model: RobotModel, shape: Shape) -> None:
        from situate.targets.robots.fit import fitting_shapes, is_much_larger, misfit

        hint = fitting_shapes(model, type)
        if problem := misfit(model, shape):
            whose = f"the shape of {type}" if shape.solid else type
            raise InputError.at(self._file, f"{self._key}.{type}: {whose} {problem} ({model.file})", hint)
        if model.unmeasured:
            links = ", ".join(f"'{name}'" for name in model.unmeasured)
            problem = f"{model.file} has no collision shape for {links}, and no visual that can be read"
            self._warn(f"{problem}, so the shape of {type} may leave that out; add the visual's mesh, or a collision")
        if is_much_larger(model, shape):
            self._warn(f"{type} collides and is judged by its shape, which is much larger than {model.file}; {hint}")
        overhangs = (other.heights for other in self._specification.shapes.values() if other.heights)
        top = shape.heights[1] if shape.heights else float("inf")
        if any(model.height < bottom <= top for bottom, _ in overhangs):
            self._warn(f"{type} meets what {model.file} could pass under, as its shape is higher; {hint}")


def _parameters_of(entry: Entry | None) -> Mapping[str, object]:
    """A type of a user's own templates may use the other names for its own ends."""
    if entry is None or entry.type == DRIVE_TYPE:
        return entry.parameters if entry else {}
    return {name: value for name, value in entry.parameters.items() if name in _OF_ANY_TYPE}


def _axles(model: RobotModel) -> tuple[float, float]:
    """The x of a car's rear axle, and of its front one."""
    rear = [wheel.x for wheel in model.wheels if not wheel.steering]
    front = [wheel.x for wheel in model.wheels if wheel.steering]
    return sum(rear) / len(rear), sum(front) / len(front)
