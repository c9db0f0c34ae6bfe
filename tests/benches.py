"""Small projects with a controller, and scenes written out by hand, for the tests of simulation."""

import json
import textwrap

from situate.campaign.executor import verdicts
from situate.campaign.placing import renderer_of
from situate.campaign.scene_player import SceneTrial
from situate.campaign.systems import config_of
from situate.campaign.workspace import Workspace
from situate.model.scene import Scene, SceneObject
from situate.project.loader import open_project
from situate.simulate.job import Job
from situate.store.documents import as_json
from situate.store.folder import OutputFolder
from situate.targets.render import Renderer
from tests.projects import write_project

TURTLE = """
:Hall a owl:Class . :Cart a owl:Class . :Guest a owl:Class . :Crate a owl:Class .
:charge a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:integer .
:carries a owl:ObjectProperty ; rdfs:domain :Guest ; rdfs:range :Crate .
"""

SCN = """
subject Cart
shape Hall: walled area(10 m, 6 m)
shape Cart: disc(0.2 m)
shape Guest: disc(0.25 m)
shape Crate: box(1 m, 1 m)
message seen(who: Guest, range: m)
message go()
unit Cart.charge: %
action greet(who: Guest)
action beep()
perceive seen(g, distance(c, g)) when { c: Cart; g: Guest; sees(c, g, 2 m) }
"""

GREETS = "scenario Greets { trigger { P -> SUT: seen(g: Guest, _) }\n assert within 1 s { SUT -> A: greet(g) } }\n"

PYTHON = '[sut.default]\npython = "controller.py:Controller"\n'

SIZES = {"Hall": ("area", 10, 6), "Cart": ("disc", 0.4, 0.4), "Guest": ("disc", 0.5, 0.5), "Crate": ("box", 1, 1)}


def controller(body="return {}", top=""):
    """The source of a class whose `step` has this body, with `t`, `sensors` and `messages` at hand."""
    return (
        f"import os, random, sys, time\n{top}\nclass Controller:\n"
        "    def __init__(self, **parameters):\n        self.parameters = parameters\n"
        "    def step(self, observation):\n"
        "        t, sensors, messages = observation['t'], observation['sensors'], observation['messages']\n"
        + textwrap.indent(textwrap.dedent(body), " " * 8)
        + "\n"
    )


def project_with(folder, source=None, scn="", toml=PYTHON):
    write_project(folder, TURTLE, SCN + scn, toml)
    (folder / "controller.py").write_text(source or controller(), encoding="utf-8")
    return open_project(folder)


def thing(type, x=0.0, y=0.0, heading=0.0, id=None, **values):
    shape, length, width = SIZES[type]
    pose = {"x": float(x), "y": float(y), "heading": float(heading), "length": float(length), "width": float(width)}
    return SceneObject(id=id or type.lower(), type=type, shape=shape, values=values, walled=type == "Hall", **pose)


def scene_of(*others, cart=None, until=2.0, test="t", **more):
    return Scene(
        test=test, objects=(thing("Hall"), cart or thing("Cart"), *others), subject="cart", until=until, **more
    )


def job_of(project, scene, **more):
    target = config_of(project).simulation.target_name
    if target == "scene":
        return Job(scene, {}, **more)
    return Job(scene, renderer_of(project, target).render(scene), **more)


def play_on_workers(project, jobs, executor=None):
    """What each job's run recorded, by default on one worker of its own."""
    with Workspace(project, "unused", jobs=1) as workspace:
        trials = enumerate(map(SceneTrial, jobs))
        return [run.recorded for _, run in (executor or workspace.executor).run(trials, verdicts, in_order=True)]


def write_scenes(project, out, *scenes):
    """As `concretise` would."""
    folder, target = OutputFolder(out), config_of(project).simulation.target_name
    renderer = Renderer(project.specification, target, project.settings.target, project.settings_file)
    for scene in scenes:
        folder.files.write(f"tests/{scene.test}/scene.json", as_json(scene))
        for name, text in renderer.render(scene).items():
            folder.files.write(f"tests/{scene.test}/{target}/{name}", text.encode())
    return out


def rows(trace, kind=None, **wanted):
    """The records of a trace, as dicts, that have these values."""
    records = map(json.loads, trace.splitlines())
    return [row for row in records if kind in (None, row["kind"]) and wanted.items() <= row.items()]
