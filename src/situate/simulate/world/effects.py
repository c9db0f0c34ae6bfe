"""Brings about one event, whether a test, a behaviour or the hook asks for it."""

from collections.abc import Container
from random import Random

import msgspec
from msgspec.structs import replace

from situate.model import event as e
from situate.model.expression import BUILT_IN_ATTRIBUTES, Expression, Node, Value
from situate.model.scene import Scene, SceneObject, Walk
from situate.model.trace import Message
from situate.placement.live import place_appearing
from situate.semantics.links import Triple
from situate.semantics.matcher import evaluate
from situate.simulate.adapter import Simulation
from situate.simulate.origin import Origin
from situate.simulate.readings import read_for
from situate.simulate.recorder import Recorder
from situate.simulate.robots.inbox import Inbox
from situate.simulate.walking.motion import Movers
from situate.simulate.walking.walker import STANDING, Walker
from situate.simulate.walking.walks import Walks
from situate.simulate.world.room import has_room_to_appear, has_room_to_change
from situate.targets.view import OUTLINE


class Effects:
    def __init__(self, scene: Scene, recorder: Recorder, inbox: Inbox, movers: Movers, simulation: Simulation) -> None:
        """Records the scene as it is at the start. The simulation is told of each later change."""
        self.recorder = recorder
        self._scene = scene
        self._world = recorder.world
        self._inbox = inbox
        self._movers = movers
        self._simulation = simulation
        self.steered: Container[str] = getattr(simulation, "steered", ())
        # Not by the run's seed or the test's id: repeats, and a test kept under a new id, meet the same events.
        self.random = Random(msgspec.json.encode((scene.seed, scene.spatial)))
        self.walks = Walks(scene, recorder, movers, self.random)
        site = self._world.specification.site
        self._of_site = {placed.id for placed in site.objects} if site else set()

        # An object that appears takes its values and its links from these two, which the events keep up to date.
        self.planned = {placed.id: placed for placed in scene.objects}
        self._links = dict.fromkeys(_initial_links(scene))
        late = e.late_objects(scene.events)
        for placed in scene.objects:
            if placed.id not in late:
                self._enter(placed)
        recorder.link(self._links)

    def holds_on_appearing(self, id: str, condition: Expression) -> bool:
        """With an absent object at its planned pose. The trace does not show that."""
        placed = self.planned[id]
        self._world.appear(id, placed.type, placed.attributes())
        for link in self._links_of(id):
            self._world.links.add(*link)
        holds = evaluate(self._world, condition)
        self._world.disappear(id)
        return bool(holds)

    def lacks_object(self, event: e.Event) -> bool:
        """Whether it would move an object that is absent, or attach one to such."""
        if isinstance(event, e.Attach) and not self._world.entity(event.carrier).present:
            return True
        return isinstance(event, e.Walking | e.Attach) and not self._world.entity(event.object).present

    def is_void(self, event: e.Event) -> bool:
        """Whether what it is to make or end is so already."""
        match event:
            case e.Appear(id):
                return self._world.entity(id).present
            case e.Disappear(id):
                return not self._world.entity(id).present
            case e.Link(source, relation, target):
                return (source, relation, target) in self._links
            case e.Unlink(source, relation, target):
                return (source, relation, target) not in self._links
        return False

    def set_out(self, event: e.Walking, origin: Origin, planned: Walk | None = None) -> Walker | None:
        """None if there is no way for it now."""
        self._spare_the_driven(event, origin)
        walker = self.walks.walker(event, origin, planned)
        if walker:
            self._movers.loads.detach(event.object, self._simulation)
            self._movers.start(walker)
        return walker

    def perform(self, event: e.Event, origin: Origin) -> bool:
        """Any but a walk. False if there is no room for it now."""
        if isinstance(event, e.Appear | e.Disappear) and self.is_void(event):
            return True
        self._spare_the_driven(event, origin)
        match event:
            case e.Appear(id):
                return self._appear(id, origin)
            case e.Disappear(id):
                self._disappear(id)
            case e.Change():
                return self._change(event, origin)
            case e.Halt(id):
                self._halt(id)
            case e.Attach():
                self._attach(event, origin)
            case e.Detach(id):
                self._movers.loads.detach(id, self._simulation)
            case e.Link(source, relation, target):
                self._links[source, relation, target] = None
                self.recorder.link([(source, relation, target)])
            case e.Unlink(source, relation, target):
                self._links.pop((source, relation, target), None)
                self.recorder.unlink([(source, relation, target)])
            case e.Send(name, arguments, sender, receiver):
                self._inbox.send(Message(0.0, name, self._inbox.arguments(arguments, {}), sender, receiver))
            case _:
                assert isinstance(event, e.Fault)
                self._inbox.add_fault(event)
        return True

    def _spare_the_driven(self, event: e.Event, origin: Origin) -> None:
        """Only a test may put a driven robot elsewhere. A behaviour's variable may fit one by accident."""
        if not isinstance(event, e.Walking | e.Halt | e.Attach | e.Appear | e.Disappear | e.Change):
            return
        if isinstance(event, e.Change) and event.attribute not in ("x", "y", "heading", "speed"):
            return
        if origin.kind == "test" and isinstance(event, e.Change | e.Move | e.Appear | e.Disappear):
            return
        id = event.object
        if id in self._scene.subjects:
            hint = "only its controller moves it; a narrower class for the variable leaves it out"
            raise origin.error(self.recorder.t, f"would move {id}, which is a driven robot", hint)
        if id in self.steered and isinstance(event, e.Walking | e.Halt | e.Attach):
            raise origin.error(self.recorder.t, f"would move {id}, which only the simulator can move")

    def _appear(self, id: str, origin: Origin) -> bool:
        """A test's own object may take another pose. Anything else waits for room at the one that it has."""
        placed = self.planned.get(id)
        if placed is None:
            raise origin.error(self.recorder.t, f"cannot make {id} appear, as the simulator brought it in")
        if origin.kind == "test" and id not in self._of_site:
            placed = place_appearing(self._world, placed, self._scene.spatial, self.random)
        elif not has_room_to_appear(self._world, placed, self._robots_to_spare(origin)):
            return False
        if placed is None:
            return False
        self._enter(placed)
        self.recorder.link(self._links_of(id))
        self._put(id)
        return True

    def _robots_to_spare(self, origin: Origin) -> tuple[str, ...]:
        return () if origin.kind == "test" else self._scene.subjects

    def _enter(self, placed: SceneObject) -> None:
        self.recorder.appear(placed.id, placed.type, placed.attributes())
        if placed.values.get("speed"):
            self._movers.let_coast(placed.id)

    def _disappear(self, id: str) -> None:
        self._movers.halt(id)
        self._movers.loads.remove(id, self._simulation)
        self.recorder.disappear(id)
        self._simulation.put(id, None)

    def _halt(self, id: str) -> None:
        self._movers.halt(id)
        if self._world.entity(id).present and id not in self._movers.loads.ids:
            self.recorder.change(id, STANDING)
            self._put(id)

    def _attach(self, event: e.Attach, origin: Origin) -> None:
        load, carrier = self._world.entity(event.object), self._world.entity(event.carrier)
        self._movers.loads.release_if_parting(carrier.id, load.id)
        if load in self._world.chain_of(carrier):
            raise origin.error(self.recorder.t, f"cannot attach {load.id} to {carrier.id}, which moves with {load.id}")
        self._movers.halt(load.id)
        self._movers.loads.attach(load.id, carrier.id, self._simulation)

    def _change(self, event: e.Change, origin: Origin) -> bool:
        id, name = event.object, event.attribute
        entity, planned = self._world.entity(id), self.planned.get(id)
        value = self._new_value(event, planned.type if planned else entity.type, origin)
        if entity.present and not has_room_to_change(self._world, entity, name, value, self._robots_to_spare(origin)):
            return False
        if planned and name in OUTLINE:
            self.planned[id] = replace(planned, **{name: value})
        elif planned:
            self.planned[id] = replace(planned, values=planned.values | {name: value})
        if entity.present:
            self.recorder.change(id, {name: value})
            self._put(id)
            if name == "speed":
                self._movers.let_coast(id)
            elif name in OUTLINE:
                self._movers.loads.take_pose(id)
        return True

    def _new_value(self, event: e.Change, type: str, origin: Origin) -> Value:
        specification, deed = self._world.specification, f"change {event.object}.{event.attribute}"
        # The checker knows only the variable's class, and the object may be of one below it.
        if specification.is_output(type, event.attribute):
            raise origin.error(self.recorder.t, f"cannot {deed}, which is an output", "only the controller sets it")
        if not isinstance(event.value, Node):
            return event.value
        is_built_in = event.attribute in BUILT_IN_ATTRIBUTES
        attribute = None if is_built_in else specification.metamodel.attributes_of(type)[event.attribute]
        return read_for(self.recorder, event.value, attribute, origin, deed)

    def _put(self, id: str) -> None:
        self._simulation.put(id, self._world.entity(id).values)

    def _links_of(self, id: str) -> list[Triple]:
        """The object's links to those that are present."""
        links = []
        for source, relation, target in self._links:
            if id in (source, target) and self._world.entity(source).present and self._world.entity(target).present:
                links.append((source, relation, target))
        return links


def _initial_links(scene: Scene) -> list[Triple]:
    """A scene lists all links of its test. One whose first event makes it is not there at the start."""
    first: dict[Triple, e.Event] = {}
    for event in scene.events:
        if isinstance(event, e.Link | e.Unlink):
            first.setdefault((event.source, event.relation, event.target), event)
    links = [(link.source, link.relation, link.target) for link in scene.links]
    return [link for link in links if not isinstance(first.get(link), e.Link)]
