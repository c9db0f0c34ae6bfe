"""The default suite on all of two large public ontologies: its goals by status, and the cost of the whole command.

python -m tests.benchmarks.large_ontologies CORPUS [--only NAME] [--keep FOLDER]

CORPUS has the folders `auto` (A.U.T.O.) and `oeo` (the Open Energy Ontology). Each project is what `situate init`
makes of the ontology, less its `roots`, so that objects can have any class.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from situate.commands.init import init_project

ENTRIES = {"auto": "automotive_urban_traffic_ontology.owl", "oeo": "edits/oeo-physical.omn"}


def assemble(folder, ontology):
    init_project(folder, ontology=ontology)
    settings = folder / "situate.toml"
    settings.write_text(re.sub(r"(?m)^roots = .*\n", "", settings.read_text(encoding="utf-8")), encoding="utf-8")


def generate(folder):
    """The CPU seconds and the peak megabytes of `situate generate`."""
    command = [sys.executable, "-m", "situate", "generate", folder, "--out", folder / "out"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"situate generate ended with status {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def cause(reason):
    """A reason without its numbers and its details, so that like ones are counted together."""
    return re.sub(r"\d+", "N", re.split(r"[;`]| that |: no context", reason)[0]).strip()


def report(name, folder, seconds, megabytes):
    goals = json.loads((folder / "out" / "goals.json").read_text(encoding="utf-8"))["goals"]
    statuses = Counter(goal["status"] for goal in goals)
    tests = len(list((folder / "out" / "tests").iterdir()))
    counts = ", ".join(f"{statuses[status]} {status}" for status in ("covered", "infeasible", "unknown"))
    print(f"{name}: {len(goals)} goals, {counts}; {tests} tests; {seconds:.0f} s of CPU, {megabytes:.0f} MB")
    unknown = Counter((goal["kind"], cause(goal["reason"])) for goal in goals if goal["status"] == "unknown")
    for (kind, reason), count in unknown.most_common():
        print(f"  {count:5} {kind}: {reason}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", choices=ENTRIES)
    parser.add_argument("--keep", type=Path, help="a new folder, in which the projects are left")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [arguments.only] if arguments.only else ENTRIES:
            folder = (arguments.keep or Path(scratch)) / name
            assemble(folder, arguments.corpus / name / ENTRIES[name])
            report(name, folder, *generate(folder))


if __name__ == "__main__":
    main()
