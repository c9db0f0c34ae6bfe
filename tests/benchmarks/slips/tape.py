"""Records what the sound controller sees and replies in a run, and finds the slips that would reply otherwise.

A run follows from its scene, its seed and the replies. So a slip that gives the same replies to the same observations
would have the very same run, and need not be simulated. To feed it the tape costs its own steps, and no simulation.
"""

import importlib
import multiprocessing
import os
import pickle
import random
import sys
from collections.abc import Iterator, Mapping
from multiprocessing.connection import Connection
from pathlib import Path

import numpy

from situate.sut.fleet import Instance

RECORDER = """

class {name}({name}):
    tape = None

    def step(self, observation):
        import pickle

        # Unbuffered, as the process is killed after the run.
        self.tape = self.tape or open({folder!r} + "/" + observation["id"], "wb", buffering=0)
        seen = pickle.dumps(observation)
        reply = super().step(observation)
        self.tape.write(pickle.dumps((seen, reply)))
        return reply
"""
"""Goes after the sound controller's source. It writes a tape for each robot into the folder."""


def load_class(controller: str) -> type:
    """For `FOLDER/FILE.py:Class`. Its modules are forgotten again, as those of all slips have the same names."""
    source, _, name = controller.rpartition(":")
    file = Path(source)
    sys.path.insert(0, str(file.parent))
    try:
        return getattr(importlib.import_module(file.stem), name)
    finally:
        sys.path.pop(0)
        for module in file.parent.glob("*.py"):
            sys.modules.pop(module.stem, None)


def differing(classes: Mapping[str, type], instance: Instance, tape: Path, folder: Path) -> set[str]:
    """The names of the classes that depart from the tape. They run in a fork, and so leave nothing behind."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_compare, args=(classes, instance, tape, folder, theirs))
    process.start()
    theirs.close()
    with ours:
        names = ours.recv()
    process.join()
    return names


def _compare(classes: Mapping[str, type], instance: Instance, tape: Path, folder: Path, answer: Connection) -> None:
    os.chdir(folder)
    steps = list(_steps(tape))
    answer.send({name for name, controller in classes.items() if _departs(controller, instance, steps)})


def _steps(tape: Path) -> Iterator[tuple[bytes, object]]:
    with tape.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _departs(controller: type, instance: Instance, steps: list[tuple[bytes, object]]) -> bool:
    random.seed(instance.seed)
    numpy.random.seed(instance.seed)
    try:
        step = controller(**{**instance.settings.parameters, **instance.parameters}).step
        return any(step(pickle.loads(seen)) != reply for seen, reply in steps)
    except Exception:  # the real run will show it
        return True
