"""A test's identity: its content, with the names of its objects left aside.

A test is read as a labelled graph, and its id is a hash by colour refinement (Weisfeiler and Leman): each node's colour
is hashed with its neighbours' until no more nodes are told apart. Isomorphic tests always get one id. The converse can
fail, so the suite compares the graphs of tests with equal ids. A round is linear in the edges, up to sorting.
"""

import hashlib
from collections.abc import Container, Iterable, Mapping

import msgspec
import networkx as nx
from msgspec.structs import replace

from situate.model import expression as e
from situate.model.context import AbstractTest, ContextLink
from situate.model.event import Event, Send, map_expressions, rename_event
from situate.model.expression import Expression
from situate.model.roles import Assignment, Driver

ID_LENGTH = 10


class _Numbering(dict[str, str]):
    """Renames objects by the order in which a renaming asks for them."""

    def __init__(self, objects: Container[str]) -> None:
        self._objects = objects

    def get(self, name: str, default: object = None) -> str:
        return self.setdefault(name, f"#{len(self)}") if name in self._objects else name


def renamed_test(test: AbstractTest, names: Mapping[str, str]) -> AbstractTest:
    def new(name: str) -> str:
        return names.get(name, name)

    drivers, assignments = renamed_roles(test.drivers, test.assignments, names)
    return replace(
        test,
        drivers=drivers,
        assignments=assignments,
        objects=tuple(replace(item, id=new(item.id)) for item in test.objects),
        links=tuple(ContextLink(new(link.source), link.relation, new(link.target)) for link in test.links),
        spatial=tuple(e.rename(condition, names) for condition in test.spatial),
        events=tuple(rename_event(event, names) for event in test.events),
        subject=test.subject and new(test.subject),
    )


def renamed_roles(
    drivers: Iterable[Driver], assignments: Iterable[Assignment], names: Mapping[str, str]
) -> tuple[tuple[Driver, ...], tuple[Assignment, ...]]:
    """Each of them once, under the objects' new names."""
    new_drivers = (replace(driver, robot=names.get(driver.robot, driver.robot)) for driver in drivers)
    new_assignments = (
        replace(one, robot=names.get(one.robot, one.robot), done=one.done and e.rename(one.done, names))
        for one in assignments
    )
    return tuple(dict.fromkeys(new_drivers)), tuple(dict.fromkeys(new_assignments))


def graph_of(test: AbstractTest, individuals: Container[str] = ()) -> "nx.Graph":
    """A node for each object, link, condition and event. An edge says in which place a statement names an object."""
    graph = nx.Graph(label=_text(test.until))
    for item in test.objects:
        values = {name: _plain(value) for name, value in item.values.items()}
        name = item.id if item.id in individuals else ""
        graph.add_node(item.id, label=_text([item.type, name, values, item.id in test.subjects]))
    objects = set(graph)

    def state(label: object, names: Mapping[str, str]) -> None:
        node = len(graph)
        graph.add_node(node, label=_text(label))
        graph.add_edges_from((node, name, {"label": place}) for name, place in names.items())

    for link in dict.fromkeys(test.links):
        state(link.relation, {link.source: "from", link.target: "to" if link.target != link.source else "both"})
    for condition in dict.fromkeys(test.spatial):
        names = _Numbering(objects)
        state(_bare(e.rename(condition, names)), names)
    for index, event in enumerate(test.events):
        names = _Numbering(objects)
        state([index, _bare_event(rename_event(event, names))], names)
    for driver in test.drivers:
        state(["driver", driver.sut], {driver.robot: "robot"})
    for assignment in test.assignments:
        names = _Numbering(objects)
        robot = names.get(assignment.robot)
        state(
            ["mission", assignment.mission, robot, assignment.done and _bare(e.rename(assignment.done, names))], names
        )
    for word, listed in ("expect", test.expect), ("breaks", test.breaks):
        if listed:
            state([word, sorted(listed)], {})
    return graph


def id_of(graph: "nx.Graph") -> str:
    """Written out here because ids must outlast any library's version."""
    colours = {node: _hash(label) for node, label in graph.nodes(data="label")}

    def refined(node: object) -> str:
        neighbours = sorted(edge["label"] + colours[other] for other, edge in graph[node].items())
        return _hash(colours[node], *neighbours)

    distinct = 0
    while len(set(colours.values())) > distinct:
        distinct = len(set(colours.values()))
        colours = {node: refined(node) for node in graph}
    # Refinement cannot tell two rings of three from one of six, but their components can.
    components = []
    for nodes in nx.connected_components(graph):
        components.append(_hash(*sorted(colours[node] for node in nodes)))
    return "t" + _hash(graph.graph["label"], *sorted(components))[:ID_LENGTH]


def isomorphic(one: "nx.Graph", other: "nx.Graph") -> bool:
    def alike(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
        return first["label"] == second["label"]

    return bool(nx.utils.graphs_equal(one, other) or nx.is_isomorphic(one, other, alike, alike))


def _plain(value: e.Value) -> e.Value:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _bare(node: Expression) -> Expression:
    """Without the spelling of its constants: `1 m` and `100 cm` are the same."""
    if isinstance(node, e.Range):
        return e.Range(node.low, node.high)
    return e.Constant(_plain(node.value)) if isinstance(node, e.Constant) else e.map_children(node, _bare)


def _bare_event(event: Event) -> Event:
    event = replace(event, at=float(event.at), delay=float(event.delay), when=event.when and _bare(event.when))
    # Released ids hold a message's arguments as they were spelt.
    return event if isinstance(event, Send) else map_expressions(event, _bare)


def _text(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def _hash(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
