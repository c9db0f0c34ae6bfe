"""A small project for tests of whole commands: a cart that must sound its horn for a worker."""

import subprocess
import sys

from tests.projects import write_project

CLASSES = ":Cart a owl:Class . :Worker a owl:Class ; owl:disjointWith :Cart ."

MODEL = """
subject Cart
shape Cart: disc(0.3 m)
shape Worker: disc(0.25 m)
relation nearBy(a: Thing, b: Thing) = distance(a, b) <= 2 m
message seen(who: Worker)
action horn(who: Worker)
perceive seen(w) when { c: Cart; w: Worker; c nearBy w }
hard constraint OneCart: count { c: Cart } == 1
base for 3 s { cart: Cart }

scenario Horn "Warn a worker" tags "H1" {
  initial { c: Cart; w: Worker; c nearBy w }
  trigger { Sensors -> SUT: seen(w) }
  assert within 1 s { SUT -> Horn: horn(w) }
}
"""

SETTINGS = """
[generate]
strategies = ["minimal"]
[sut.sound]
python = "cart.py:Sound"
[sut.silent]
python = "cart.py:Silent"
[sut.crashing]
python = "cart.py:Crashing"
"""

CONTROLLERS = """
class Sound:
    def step(self, observation):
        horns = [{"name": "horn", "args": message["args"]} for message in observation["messages"]]
        return {"command": {"speed": 0.1}, "actions": horns}

class Silent:
    def step(self, observation):
        return {"command": {"speed": 0.1}}

class Crashing:
    def step(self, observation):
        raise RuntimeError("flat tyre")
"""


def write_yard(folder, more=""):
    write_project(folder, CLASSES, MODEL + more, SETTINGS)
    (folder / "cart.py").write_text(CONTROLLERS)
    return folder


def situate(*arguments, **options):
    """The real command line, in a process of its own."""
    command = [sys.executable, "-m", "situate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
