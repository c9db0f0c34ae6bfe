"""How time and peak memory grow from a usual size to ten times that, each for a whole process of the command line.

python -m tests.benchmarks.growth [ROW ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.many_requirements import MIXED, write_many

RUN = ("run", "--jobs", "1")
WRITTEN = (*RUN, "--strategy", "written")
CALLED = "at 1 s: send m0()"


def requirements(folder, count):
    write_many(folder, count)
    return RUN


def mixed(folder, count):
    """With arguments, objects, four deadlines, and modes that exclude each other."""
    write_many(folder, count, MIXED)
    return RUN


def budget(folder, count):
    write_many(folder, count)
    return "generate", "--budget", "20"


def constraints(folder, count):
    """Each bounds the number of objects of a class of its own."""
    turtle = "".join(f":Part{i} a owl:Class .\n" for i in range(count))
    rules = "".join(f"constraint Few{i}: count {{ p: Part{i} }} <= 2\n" for i in range(count))
    write_many(folder, 1, more=rules, turtle=turtle)
    return "generate", "--strategy", "violate", "--strategy", "boundary"


def goals(folder, count):
    """The boxes of one criterion, which has sixteen for each two of its factors."""
    factors = range(round((count / 8) ** 0.5 + 0.5))
    turtle = "".join(f":f{i} a owl:DatatypeProperty ; rdfs:domain :Crate ; rdfs:range xsd:integer .\n" for i in factors)
    bins = ", ".join(f"bins(c.f{i}, 0, 10, 20, 30, 40)" for i in factors)
    write_many(folder, 1, more=f"criterion Loads for {{ c: Crate }}: 2 of ({bins})\n", turtle=turtle)
    return *RUN, "--criterion", "Loads", "--allow-untested"


def objects(folder, count):
    crates = "".join(f"c{i}: Crate\n" for i in range(count))
    rule = "property Clear for { r: Robot; c: Crate }: always (gap(r, c) <= 0 m implies r.speed <= 0.1 m/s)\n"
    test = f"shape Crate: box(0.4 m, 0.4 m)\ntest Store for 60 s {{\n{crates}{CALLED}\n}}\n"
    write_many(folder, 1, more=rule + test)
    return *WRITTEN, "--allow-untested"


def robots(folder, count):
    others = "".join(f"r{i}: Robot\n" for i in range(1, count)) + "".join(f"drive r{i}\n" for i in range(1, count))
    write_many(folder, 1, more=f"test Fleet for 60 s {{\n{others}{CALLED}\n}}\n")
    return WRITTEN


def runs(folder, count):
    write_many(folder, 1, more=f"test Call {{ {CALLED} }}\n")
    return *WRITTEN, "--repeats", str(count)


USUAL = {requirements: 16, mixed: 16, budget: 16, constraints: 10, goals: 1000, objects: 20, robots: 3, runs: 50}


def measured(write, size):
    """CPU seconds, megabytes of the largest process, tests, and kilobytes of results."""
    with tempfile.TemporaryDirectory() as temporary:
        project, out, log = (Path(temporary, name) for name in ("project", "out", "log"))
        command, *options = write(project, size)
        arguments = [sys.executable, "-m", "situate", command, project, "--out", out, *options]
        with log.open("w") as output:
            process = subprocess.Popen(arguments, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{write.__name__} at {size}:\n{log.read_text()[-2000:]}")
        results = out / "results.json"
        if write in (requirements, mixed):
            overlaps = json.loads(results.read_text())["coverage"]["kinds"]["scenario"]["overlaps"]
            assert overlaps["in_run"] == size * (size - 1), overlaps
        kilobytes = results.stat().st_size / 1e3 if results.exists() else 0
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, len(list((out / "tests").iterdir())), kilobytes


def cell(small, large, form):
    return f"{small:{form}} to {large:{form}} ({large / small:.1f} times)" if small else ""


def main(names):
    print("| What grows | CPU seconds | Peak MB | Tests | kB of results |\n|---|---|---|---|---|")
    for write, size in USUAL.items():
        if write.__name__ in names or not names:
            cells = map(cell, measured(write, size), measured(write, 10 * size), (".1f", ".0f", "d", ".0f"))
            print(f"| {write.__name__}, {size:,} to {10 * size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
