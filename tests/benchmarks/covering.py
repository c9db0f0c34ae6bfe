"""Covering arrays: 14 standard models, written as projects and run through `situate generate`.

    python -m tests.benchmarks.covering CASA_FOLDER [--pict EXECUTABLE] [--only NAME]

The folder holds the five constrained models of Cohen, Dwyer and Shi in CASA's format. Without PICT at hand, its sizes
are those recorded below. The best sizes are from Colbourn's tables, pairwise.org and FastCA's logs.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from itertools import combinations, product
from math import prod
from pathlib import Path
from statistics import geometric_mean

from ortools.sat.python import cp_model

from tests.projects import write_project

# Name: the factors' sizes (or None for a file), strength, PICT's rows, the best published.
MODELS = {
    "3^4": ([3] * 4, 2, 12, 9),
    "3^13": ([3] * 13, 2, 19, 15),
    "4^15 3^17 2^29": ([4] * 15 + [3] * 17 + [2] * 29, 2, 38, 29),
    "4 3^39 2^35": ([4] + [3] * 39 + [2] * 35, 2, 28, 21),
    "2^100": ([2] * 100, 2, 16, 10),
    "10^20": ([10] * 20, 2, 213, 155),
    "3^6 t=3": ([3] * 6, 3, 47, 33),
    "4^6 t=3": ([4] * 6, 3, 111, 64),
    "5^7 t=3": ([5] * 7, 3, 242, 170),
    "spins": (None, 2, 29, 19),
    "spinv": (None, 2, 63, 31),
    "gcc": (None, 2, 32, 16),
    "apache": (None, 2, 40, 30),
    "bugzilla": (None, 2, 19, 16),
}


def read_casa(folder, name):
    """The factors' sizes, and the forbidden combinations of factor and level."""
    sizes = [int(word) for word in (folder / f"{name}.model").read_text().split()[2:]]
    cells = [(factor, level) for factor, size in enumerate(sizes) for level in range(size)]
    clauses = (folder / f"{name}.constraints").read_text().splitlines()[2::2]
    return sizes, [[cells[int(word)] for word in clause.split()[1::2]] for clause in clauses]


def write_model(folder, sizes, strength, forbidden):
    turtle = [":Config a owl:Class ."]
    for factor, size in enumerate(sizes):
        values = " ".join(f'"v{level}"' for level in range(size))
        turtle.append(
            f":p{factor} a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:domain :Config ;"
            f" rdfs:range [ a rdfs:Datatype ; owl:oneOf ({values}) ] ."
        )
    factors = ", ".join(f"c.p{factor}" for factor in range(len(sizes)))
    lines = [f"criterion X for {{ c: Config }}: {strength} of ({factors})"]
    for number, cells in enumerate(forbidden):
        together = " and ".join(f'c.p{factor} == "v{level}"' for factor, level in cells)
        lines.append(f"hard constraint C{number}: not exists {{ c: Config; {together} }}")
    return write_project(folder, "\n".join(turtle), "\n".join(lines))


def check(output, sizes, strength, forbidden):
    """Every row is valid, and CP-SAT finds no valid row with a tuple that the rows lack. Returns how many they lack."""
    rows = []
    for test in output["tests"]:
        (config,) = test["objects"]
        rows.append([int(config["values"][f"p{factor}"][1:]) for factor in range(len(sizes))])
    assert not any(all(row[factor] == level for factor, level in cells) for row in rows for cells in forbidden)
    model = cp_model.CpModel()
    chosen = [[model.new_bool_var("") for _ in range(size)] for size in sizes]
    for levels in chosen:
        model.add_exactly_one(levels)
    for cells in forbidden:
        model.add_bool_or([~chosen[factor][level] for factor, level in cells])
    lacking = []
    for crossing in combinations(range(len(sizes)), strength):
        seen = {tuple(row[factor] for factor in crossing) for row in rows}
        for levels in set(product(*(range(sizes[factor]) for factor in crossing))) - seen:
            lacking.append(found := model.new_bool_var(""))
            model.add_bool_and([chosen[f][v] for f, v in zip(crossing, levels, strict=True)]).only_enforce_if(found)
    model.add_bool_or(lacking)
    assert cp_model.CpSolver().solve(model) == cp_model.INFEASIBLE
    statuses = [goal["status"] for goal in output["goals"] if goal["metric"] == "situation"]
    assert len(statuses) == sum(map(prod, combinations(sizes, strength)))
    assert (statuses.count("infeasible"), statuses.count("unknown")) == (len(lacking), 0)
    return len(lacking)


def timed(*command):
    """What a command prints, and its CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return printed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def pict_rows(executable, path, sizes, strength, forbidden):
    lines = [f"p{factor}: {', '.join(map(str, range(size)))}" for factor, size in enumerate(sizes)]
    lines += [" OR ".join(f"[p{factor}] <> {level}" for factor, level in cells) + ";" for cells in forbidden]
    path.write_text("\n".join(lines))
    printed, seconds = timed(executable, path, f"/o:{strength}")
    return len(printed.splitlines()) - 1, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("casa", type=Path)
    parser.add_argument("--pict")
    parser.add_argument("--only", action="append", choices=MODELS)
    arguments, ratios = parser.parse_args(), []
    print(f"{'model':16}{'tests':>6}{'PICT':>6}{'best':>6}{'infeasible':>12}{'CPU s':>8}{'PICT s':>8}")
    for name in arguments.only or MODELS:
        sizes, strength, pict, best = MODELS[name]
        sizes, forbidden = (sizes, []) if sizes else read_casa(arguments.casa, name)
        with tempfile.TemporaryDirectory() as scratch:
            project, peer = write_model(Path(scratch), sizes, strength, forbidden), float("nan")
            situate = Path(sys.executable).with_name("situate")
            printed, seconds = timed(
                situate, "generate", project, "--out", project / "out", "--criterion", "X", "--json"
            )
            if arguments.pict:
                pict, peer = pict_rows(arguments.pict, project / "pict.txt", sizes, strength, forbidden)
        output = json.loads(printed)
        infeasible, tests = check(output, sizes, strength, forbidden), len(output["tests"])
        ratios.append((tests / pict, tests / best))
        print(f"{name:16}{tests:6}{pict:6}{best:6}{infeasible:12}{seconds:8.1f}{peer:8.1f}", flush=True)
    to_pict, to_best = zip(*ratios, strict=True)
    print(f"at most {max(to_pict):.2f} times PICT's; geometric mean {geometric_mean(to_best):.3f} times the best")


if __name__ == "__main__":
    main()
