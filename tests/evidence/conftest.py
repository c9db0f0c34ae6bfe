"""A project whose model is spread over the disk, with secrets beside it; its results; and their bundle."""

import hashlib
import json
import zipfile

import pytest

import situate
from tests.benches import SCN, TURTLE, controller
from tests.floor_plans import in_world, two_rooms, write_map
from tests.projects import PREFIXES, write_project

SECRET = "hunter2-7f3a"

MODEL = """
site "{map}"
property Slow for {{ c: Cart }}: always c.speed <= 0.6 m/s
base for 1 s {{ cart: Cart; cart at ({:.2f} m, {:.2f} m, 0 deg) }}
test Calm {{ at 0.2 s: change cart.charge to 50 % }}
test Racing {{ at 0.2 s: send go() }}
"""

SETTINGS = """
scenarios = ["*.scn", "../common/*.scn"]
[ontology.imports]
"http://example.org/mapped" = "{mapped}"
[generate]
strategies = ["written"]
[simulation]
world = "world.py:World"
[sut.default]  # the password is {secret}
python = "controller.py:Controller"
parameters = {{ pace = 0.5 }}
[sut.remote]
command = ["sh", "-c", "login {secret}"]
"""

CATALOG = '<catalog><uri name="http://example.org/listed" uri="{}"/></catalog>'

STEP = f"""
print("token: {SECRET}")
self.is_racing = getattr(self, "is_racing", False) or bool(messages)
return {{"command": {{"speed": 1.0 if self.is_racing else self.parameters["pace"]}}}}
"""

FIELD = [
    {"kind": "appear", "t": 0, "id": "cart", "type": "Cart", "values": {"x": 3, "y": 1, "speed": 0.3}},
    {"kind": "change", "t": 1, "id": "cart", "values": {"speed": 0.4}},
    {"kind": "end", "t": 1},
]


def ontology(name, text):
    return PREFIXES.replace("<http://example.org/test> a", f"<http://example.org/{name}> a") + text


class Handover:
    def __init__(self, top):
        self.home, self.zip = top / "home", top / "evidence.zip"
        self.folder, self.out = self.home / "robot", self.home / "robot/out"
        self._write_project()
        self.project = situate.open_project(self.folder)
        situate.run_project(self.project, out=self.out, jobs=1, shrink=False)
        self._add_recordings()
        self.results = situate.write_report(self.project, out=self.out)
        self.packed = situate.bundle_results(self.project, out=self.out, to=self.zip)
        with zipfile.ZipFile(self.zip) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}

    def _write_project(self):
        home = self.home
        write_map(home / "maps", two_rooms())
        for name, text in {
            "common/shapes.scn": SCN,
            "common/mapped.ttl": ontology("mapped", TURTLE),
            "elsewhere/listed.ttl": ontology("listed", ":Trolley a owl:Class ."),
            "robot/controller.py": controller(STEP),
            "robot/world.py": "class World:\n    def step(self, observation):\n        return []\n",
            "robot/catalog-v001.xml": CATALOG.format(home / "elsewhere/listed.ttl"),
            "robot/.env": SECRET,
            "robot/id_rsa": SECRET,
            "common/passwords.txt": SECRET,
            "robot/out/notes.txt": SECRET,
        }.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        write_project(
            self.folder,
            "<http://example.org/test> owl:imports <http://example.org/mapped>, <http://example.org/listed> .",
            MODEL.format(*in_world(2, 2), map=home / "maps/floor.yaml"),
            SETTINGS.format(mapped=home / "common/mapped.ttl", secret=SECRET),
        )

    def _add_recordings(self):
        field, scene = self.home / "ward.jsonl", self.home / "ward.json"
        field.write_text("".join(f"{json.dumps(record)}\n" for record in FIELD))
        scene.write_text('{"objects": [{"id": "crate", "type": "Crate", "shape": "box", "x": 4, "y": 1}]}')
        situate.evaluate_traces(self.project, field, out=self.out, scene=scene, label="Ward 3")
        situate.save_bags(self.project, ["Calm"], out=self.out, to=self.home / "calm.mcap")
        situate.evaluate_traces(self.project, self.home / "calm.mcap", out=self.out)

    def trace_of(self, test):
        return next(f"out/{trace.path}" for trace in self.results.runs if trace.names == (test,))


@pytest.fixture(scope="package")
def handover(tmp_path_factory):
    return Handover(tmp_path_factory.mktemp("evidence"))


@pytest.fixture
def repacked(handover, tmp_path):
    """The bundle with other files; None removes one. Its manifest is made to match, unless `carelessly`."""

    def repacked(changes, *, carelessly=False):
        files = {name: content for name, content in (handover.files | changes).items() if content is not None}
        if not carelessly:
            manifest = json.loads(files.pop("manifest.json"))
            manifest["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
            files["manifest.json"] = json.dumps(manifest)
        with zipfile.ZipFile(tmp_path / "repacked.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return tmp_path / "repacked.zip"

    repacked.secret = SECRET
    return repacked
