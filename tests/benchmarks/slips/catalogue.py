"""Reads the slips of an example, and makes the controller that has one.

`EXAMPLE.toml` has a table for each slip that a generator may be tuned on. `held_out/EXAMPLE.toml` has the others:
whoever works on the generator must not read it, and runs it only for the final figures.
"""

import textwrap
from collections.abc import Collection
from pathlib import Path
from random import Random
from typing import Literal

import msgspec
from msgspec import Struct

HERE = Path(__file__).parent
SCENARIOS = HERE.parents[2] / "scenarios"
EXAMPLES = sorted(file.stem for file in HERE.glob("*.toml"))

Kind = Literal["state", "timers", "events", "order", "three at once", "long run", "geometry", "recovery"]


class Slip(Struct, frozen=True, forbid_unknown_fields=True):
    kind: Kind
    slip: str  # what is wrong, in one line
    witness: str  # a `test` with the slip's name, which the slip fails and the sound controller passes
    patch: tuple[tuple[str, str], ...] = ()  # each a text that the controller's source has once, and its replacement
    subclass: str = ""  # the body of a subclass of the controller
    is_later: bool = False  # written for tuning after the third was drawn


def read_slips(example: str, *, held_out: bool = False) -> dict[str, Slip]:
    folder = HERE / "held_out" if held_out else HERE
    return msgspec.toml.decode((folder / f"{example}.toml").read_bytes(), type=dict[str, Slip])


def drawn_to_hold_out(example: str, slips: dict[str, Slip]) -> Collection[str]:
    """Every third of all an example's slips, in a row that is sorted by kind and shuffled within each kind."""
    names = sorted(name for name, slip in slips.items() if not slip.is_later)
    Random(f"{example} 0").shuffle(names)
    names.sort(key=lambda name: slips[name].kind)
    return set(names[::3])


def sources_with(slip: Slip, folder: Path, controller: str) -> dict[str, str]:
    """The Python files of a project, with the slip. `controller` is the setting `python`, and names the slip then."""
    sources = {file.name: file.read_text(encoding="utf-8") for file in sorted(folder.glob("*.py"))}
    entry, _, name = controller.rpartition(":")
    own = _imported(sources, entry)
    for old, new in slip.patch:
        places = [file for file in own for _ in range(sources[file].count(old))]
        if len(places) != 1:
            raise ValueError(f"a patch fits the controller in {len(places)} places, not in one")
        sources[places[0]] = sources[places[0]].replace(old, new)
    if slip.subclass:
        sources[entry] += f"\n\nclass {name}({name}):\n{textwrap.indent(slip.subclass, '    ')}"
    return {file: sources[file] for file in own}


def _imported(sources: dict[str, str], entry: str) -> list[str]:
    """The entry and the files that it needs. That leaves out the example's flawed controllers."""
    found = [entry]
    for file in found:
        for line in sources[file].splitlines():
            if line.startswith(("from ", "import ")):
                imported = f"{line.split()[1]}.py"
                if imported in sources and imported not in found:
                    found.append(imported)
    return found
