"""Slips found against simulated time: an example's default suite beside random tests.

python -m tests.benchmarks.slips vacuum --seeds 0 1 2 --against random matched
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
from pathlib import Path

from situate.project.loader import Project, open_project
from tests.benchmarks.slips import suites
from tests.benchmarks.slips.catalogue import EXAMPLES, SCENARIOS, Slip, read_slips
from tests.benchmarks.slips.measure import Measurement, measure, shrunk_events
from tests.benchmarks.slips.runs import Runner
from tests.benchmarks.slips.witnesses import check_witnesses

BASELINES = ["random", "matched"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("example", choices=EXAMPLES)
    add("--seeds", type=int, nargs="+", default=[0])
    add("--against", nargs="*", choices=BASELINES, default=BASELINES, help="with no name, the default suite runs alone")
    add("--random-times", type=float, default=1, metavar="N", help="random gets N times the suite's simulated time")
    add("--first", type=float, default=math.inf, metavar="SECONDS", help="only so much of the default suite runs")
    add("--only", nargs="*", metavar="SLIP", help="with no name, only the sound controller runs")
    add("--held-out", action="store_true", help="the third that is kept out of tuning; no slip of it is named")
    add("--shrink", action="store_true", help="shrink each first failure of the default suite, and count its events")
    add("--timed-from-sound", action="store_true", help="in traffic, time all tests from the sound runs: cheaper")
    add("--witnesses", action="store_true", help="check the slips' witnesses, and measure nothing")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)
    slips = read_slips(options.example, held_out=options.held_out)
    if options.only is not None:
        if unknown := set(options.only) - set(slips):
            sys.exit(f"there is no slip {', '.join(sorted(unknown))}")
        slips = {name: slips[name] for name in options.only}
    with tempfile.TemporaryDirectory() as scratch:
        if options.witnesses:
            return print_witnesses(options, slips, Path(scratch))
        compare(options, slips, Path(scratch))
    return 0


def print_witnesses(options: argparse.Namespace, slips: dict[str, Slip], scratch: Path) -> int:
    holding = 0
    for name, holds, what in check_witnesses(options.example, slips, scratch):
        holding += holds
        if not options.held_out:
            print(f"{'ok ' if holds else 'BAD'} {name}: {what}")
    print(f"{holding} of {len(slips)} witnesses hold")
    return 0 if holding == len(slips) else 1


def compare(options: argparse.Namespace, slips: dict[str, Slip], scratch: Path) -> None:
    project = open_project(SCENARIOS / options.example)
    runner = Runner(project, slips, scratch)
    seeds, events = [], []
    for seed in options.seeds:
        print(f"{options.example}, seed {seed}, {len(slips)} {'held-out' if options.held_out else 'tuning'} slips")
        seeds.append(measure_seed(options, project, runner, slips, seed))
        if options.shrink:
            found = seeds[-1]["default"].found
            left = [shrunk_events(project, runner.variants[name], found[name], scratch / name) for name in found]
            print(f"  events of the shrunk failures: {sorted(left)}")
            events += left
    if len(seeds) > 1:
        print(f"means over {len(seeds)} seeds")
        for side in seeds[0]:
            found = statistics.mean(len(results[side].found) for results in seeds)
            seconds = statistics.mean(results[side].seconds for results in seeds)
            unfair = sum(len(results[side].unfair) for results in seeds)
            print(f"  {side}: {share(found, len(slips))} in {seconds:,.0f} s; {unfair} unfair tests in all")
    if events:
        print(f"the median shrunk failure has {statistics.median(events):g} events")
    runner.close()
    print(f"{runner.simulations} new simulations, {sum(os.times()[:4]):.0f} CPU-s")


def measure_seed(
    options: argparse.Namespace, project: Project, runner: Runner, slips: dict[str, Slip], seed: int
) -> dict[str, Measurement]:
    if project.specification.has_traffic:
        default = measure_traffic(project, runner, slips, seed, options.first, is_shared=options.timed_from_sound)
    else:
        default = measure(runner, suites.default_suite(project, seed), slips, options.first)
    results = {"default": default}
    tenth = default.seconds / 10
    print_suite("default", default, slips, tenth)
    if not options.held_out:
        for name, one in default.found.items():
            print(f"    {one.seconds:7,.0f} s  {name}, by {one.requirement} in {one.test}")
        for name, slip in slips.items():
            if name not in default.found:
                print(f"       missed  {name} ({slip.kind}): {slip.slip}")
    if "matched" in options.against:
        results["matched"] = measure(runner, suites.matched_suite(project, seed), slips)
        print_suite("matched", results["matched"], slips, tenth)
    if "random" in options.against:
        limit = options.random_times * default.seconds
        results["random"] = measure(runner, suites.random_suite(project, seed), slips, limit)
        print_suite("random", results["random"], slips, tenth)
    early = [name for name, one in default.found.items() if one.seconds <= tenth]
    for side in options.against if early else ():
        result = results[side]
        as_many = time_needed(result.time_to_find(len(early)), result, tenth)
        the_same = time_needed(result.time_to_find_all(early), result, tenth)
        print(f"  {side}, for the first tenth's {len(early)}: as many {as_many}; the same {the_same}")
    return results


def time_needed(seconds: float | None, result: Measurement, tenth: float) -> str:
    if seconds is None:
        return f"never in {result.seconds:,.0f} s"
    return f"in {seconds:,.0f} s ({seconds / tenth:.1f} times as long)"


def measure_traffic(
    project: Project, runner: Runner, slips: dict[str, Slip], seed: int, limit: float, *, is_shared: bool
) -> Measurement:
    """As in `situate run`, each slip meets the tests that are timed from its own runs, unless all share the sound's."""
    result = measure(runner, suites.timed_suite(project, seed, runner, None), slips if is_shared else (), limit)
    found = dict(result.found)
    for name in () if is_shared else slips:
        own = measure(runner, suites.timed_suite(project, seed, runner, name), [name], 2 * result.seconds)
        found |= own.found
        result.unfair += [test for test in own.unfair if test not in result.unfair]
    result.found = dict(sorted(found.items(), key=lambda item: item[1].seconds))
    return result


def print_suite(side: str, result: Measurement, slips: dict[str, Slip], tenth: float) -> None:
    print(
        f"  {side}: {share(len(result.found), len(slips))} in {result.tests} tests and {result.seconds:,.0f} s;"
        f" {result.found_within(tenth)} in the first {tenth:,.0f} s"
    )
    if result.unplaced:
        print(f"    {result.unplaced} more tests cannot be placed")
    for test in result.unfair:
        print(f"    unfair  {test}")


def share(found: float, total: int) -> str:
    return f"{found:.3g} of {total} found ({100 * found / total:.0f} %)" if total else "no slips"


if __name__ == "__main__":
    sys.exit(main())
