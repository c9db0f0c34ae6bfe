"""Keeps the models of a Gazebo world where the run has its objects, in their present forms.

Gazebo cannot change a model's shape or masks. So an object has a model for each of its forms, and one more for each
robot that carries it in that form, which this robot neither meets nor sees. One is in place, and the rest are parked.
"""

from collections.abc import Mapping
from copy import deepcopy
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from situate.model.event import late_objects
from situate.model.scene import SceneObject
from situate.semantics import geometry
from situate.semantics.world import World
from situate.simulate.adapter import SceneSetup, SetupError, SimulationError, Values
from situate.simulate.adapters.gazebo_process import WORLD, Place, Request
from situate.targets.forms import Form, form_index, forms_of
from situate.targets.gazebo import PARKED
from situate.targets.view import OUTLINE

OWN = "{urn:situate}"
"""The namespace of the elements by which the template tells which model is what."""
_PARKING: Place = (0.0, 0.0, PARKED, 0.0)


def name_of(model: Element) -> str:
    return model.get("name") or model.findtext("name", "")


def models_by_object(world: Element) -> dict[str, Element]:
    return {tag.get("id", ""): model for model in world for tag in model.findall(f"{OWN}object")}


class Scenery:
    def __init__(self, setup: SceneSetup, world: Element, bits: Mapping[str, int]) -> None:
        """`bits` are the driven robots', by id."""
        specification, scene = setup.specification, setup.scene
        self._bits = bits
        self._world = World(specification)  # it tells an object's form and footprint
        self._placed = {one.id: one for one in scene.objects}
        self._forms = {one.id: forms_of(specification, one) for one in scene.objects}
        self._values: dict[str, Values] = {}  # of those that are present
        self._first_form = {id: self._form_of(id, one.attributes()) for id, one in self._placed.items()}

        self._models: dict[tuple[str, int], Element] = {}  # by object and form
        for id, model in models_by_object(world).items():
            self._models[id, self._first_form.get(id, 0)] = model
        for model in world:
            for tag in model.findall(f"{OWN}form"):
                self._models[tag.get("of", ""), int(tag.get("index", ""))] = model
        self._bodies = [id for id in self._placed if id not in bits and self._has_body(id)]

        late = late_objects(scene.events)
        self._values = {id: one.attributes() for id, one in self._placed.items() if id not in late}
        self._shown = {id: name_of(self._model(id, self._first_form[id])) for id in self._bodies}
        self._carriers: dict[str, str] = {}
        self._passing: dict[str, set[str]] = {id: set() for id in self._bodies}  # the robots that do not meet each
        self._made: set[str] = set()
        self._changed: dict[str, None] = {}

    def planned(self) -> dict[str, str]:
        """The name of the model of each object that is there at the start, by id. An include may have any origin."""
        present = [id for id in self._bodies if id in self._values]
        return {id: self._shown[id] for id in present if self._model(id, self._first_form[id]).tag == "model"}

    def put(self, id: str, values: Values | None) -> None:
        placed, forms = self._placed.get(id), self._forms.get(id)
        if placed is None:
            raise SimulationError(f"Gazebo has no model for {id}, which is not in the scene")
        shapes: list[SceneObject | Form] = [placed, *(forms or ())]
        if any(one.walled or one.doorway for one in shapes):
            built, fixed = placed.attributes(), OUTLINE[:3] if forms else OUTLINE
            if not values or any(values[name] != built[name] for name in fixed):
                hint = "let its shape depend on its state"
                raise SimulationError(f"Gazebo cannot change the walls of {id} in a run; {hint}")
        if id not in self._bits and id not in self._shown:  # nothing meets or sees a point or an area
            return
        if values is None:
            self._values.pop(id, None)
        else:
            if (values.get("length", 0.0), values.get("width", 0.0)) not in [(one.length, one.width) for one in shapes]:
                hint = "let its shape depend on its state"
                raise SimulationError(f"Gazebo cannot change the size of {id} in a run; {hint}")
            if id in self._bits and self._form_of(id, values) != self._first_form[id]:
                raise SimulationError(f"Gazebo cannot change the shape of {id}, which is driven; use MuJoCo")
            self._values[id] = dict(values)
        if id in self._shown:
            self._changed[id] = None

    def attach(self, id: str, carrier: str | None) -> None:
        if id in self._bits:
            raise SimulationError(f"Gazebo cannot have {id} carried, as it is driven; use MuJoCo")
        if carrier is None:
            self._carriers.pop(id, None)
        else:
            self._carriers[id] = carrier
        for load, robots in self._passing.items():
            if self._root(load) in self._bits.keys() - robots:
                robots.add(self._root(load))
                self._changed[load] = None

    def restore_parted(self, poses: Mapping[str, Values]) -> None:
        """What was put down becomes an obstacle again once it is clear of the robot, which has this pose."""
        for load, robots in self._passing.items():
            for robot in robots - {self._root(load)}:
                if load not in self._values or self._gap(load, robot, poses[robot]) > 0:
                    robots.remove(robot)
                    self._changed[load] = None

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def add_changes(self, request: Request) -> None:
        """Those since the last request."""
        for id in self._changed:
            request.put[self._shown[id]] = _PARKING
            values = self._values.get(id)
            if values is not None:
                self._shown[id] = name = self._present_model(id, values, request)
                request.put[name] = float(values["x"]), float(values["y"]), 0.0, float(values["heading"])
        self._changed.clear()

    def _present_model(self, id: str, values: Values, request: Request) -> str:
        """Its name. One that the world lacks is made by the request."""
        model = self._model(id, self._form_of(id, values))
        bits = sum(self._bits[robot] for robot in self._passing[id])
        if not bits:
            return name_of(model)
        if model.tag != "model":
            raise SimulationError(f"Gazebo cannot have a robot carry {id}, which is an include")
        name = f"_{name_of(model)}_load{bits}"
        if name not in self._made:
            self._made.add(name)
            request.spawn[name] = _copy_without(model, name, bits)
        return name

    def _model(self, id: str, form: int) -> Element:
        if (id, form) not in self._models:
            raise SetupError(f"{WORLD} has no model for {id}")
        return self._models[id, form]

    def _has_body(self, id: str) -> bool:
        return bool(self._forms[id]) or self._placed[id].shape not in ("point", "area")

    def _form_of(self, id: str, values: Values) -> int:
        if not self._forms[id]:
            return 0
        return form_index(self._world.specification, self._world.appear(id, self._placed[id].type, values))

    def _gap(self, load: str, robot: str, pose: Values) -> float:
        one = self._world.appear(load, self._placed[load].type, self._values[load])
        return geometry.gap(one, self._world.appear(robot, self._placed[robot].type, {**self._values[robot], **pose}))

    def _root(self, id: str) -> str:
        """The object that carries this one, and is not carried itself. The loop lets no two carry each other."""
        while id in self._carriers:
            id = self._carriers[id]
        return id


def _copy_without(model: Element, name: str, bits: int) -> str:
    """The SDF of a copy that the robots with these bits neither meet nor see."""
    copy = deepcopy(model)
    copy.set("name", name)
    for tag in [child for child in copy if child.tag.startswith(OWN)]:
        copy.remove(tag)
    for mask in (*copy.iter("collide_bitmask"), *copy.iter("visibility_flags")):
        mask.text = str(int(mask.text or "", 0) & ~bits)
    return f'<sdf version="1.9">{ElementTree.tostring(copy, encoding="unicode")}</sdf>'
