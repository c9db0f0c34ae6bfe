"""Results as a table in the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from situate.model.verdict import TraceResult
from situate.report.wording import (
    broken_assumptions,
    broken_constraints,
    counted,
    departed,
    departure_hints,
    describe_failure,
    describe_further,
    describe_source,
    evidence_lines,
    headline,
    omissions,
    run_label,
    sentence,
)
from situate.store.results import Flaky, Results, Standing

_COLOURS = {"violated": "bold red", "inconclusive": "yellow", "satisfied": "green", "untriggered": "yellow"}
_EXAMPLES = 3


def plain_console() -> Console:
    """One that takes no text for markup."""
    return Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def print_results(results: Results) -> None:
    console = plain_console()
    if len(results.sources) > 1:
        for source in results.sources:
            console.print(printable(describe_source(source)))
            console.print(_table(source.requirements), soft_wrap=False)
            console.print()
        console.print("All together")
    if results.requirements or not results.stopped:
        console.print(_table(results.requirements), soft_wrap=False)
    for name, standing in results.requirements.items():
        if standing.violated:
            heading = f"{name} is violated: {standing.title}" if standing.title else f"{name} is violated"
            console.print(f"\n{heading}", style="red")
            console.print("\n".join(_failures(results, name)))
    for line in _doubts(results):
        console.print(f"\n{line}", style="yellow")
    if broken := broken_constraints(results):
        console.print(f"\nConstraints broken in recordings: {', '.join(sorted(broken))}")
    console.print()
    if results.coverage.tests:
        total = results.coverage.total
        console.print(
            f"Of {total.feasible} feasible goals, the tests cover {total.ahead} and the traces {total.in_run}."
        )
    if results.further:
        console.print(sentence(describe_further(results.further)))
    console.print(headline(results))


def print_verification(
    results: Results | None, problems: Sequence[str], unconfirmed: Sequence[str], unchecked: Sequence[str], sha256: str
) -> None:
    """`results` are those that a bundle has been found to show."""
    if results is None:
        print(*map(printable, problems), "The bundle does not verify.", sep="\n")
        return
    print(*map(printable, evidence_lines(results)), "", sep="\n")
    print_results(results)
    print("\nNot checked:", *(f"- {printable(line)}" for line in unchecked), sep="\n")
    if unconfirmed:
        print("\nNot confirmed:", *(f"- {printable(line)}" for line in unconfirmed), sep="\n")
        print(
            "\nOnly the bundle's verdicts are confirmed. It says that another version of situate made it, which would"
            "\nexplain these differences. So would a forgery. Go by the results above, which follow from its traces and"
            "\nits model, and not by its own report: --report FILE.html draws a new one."
        )
    else:
        print("\nThe bundle verifies: these results follow from its traces and its model.")
    print(f"Its SHA-256 is {sha256}.")


def printable(text: str) -> str:
    """A name or a label from somebody else's bundle must not forge a line, or steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _table(standings: Mapping[str, Standing]) -> Table:
    table = Table("requirement", "verdict", box=None, pad_edge=False)
    for heading in "satisfied", "violated", "inconclusive", "untriggered":
        table.add_column(heading, justify="right", min_width=len(heading))
    for name, standing in standings.items():
        counts = standing.satisfied, standing.violated, standing.inconclusive, standing.untriggered
        verdict = Text(standing.verdict, _COLOURS[standing.verdict])
        table.add_row(Text(name, overflow="fold"), verdict, *map(str, counts))
    return table


def _failures(results: Results, name: str) -> Iterator[str]:
    """Written tests come first, as their authors will look for them."""
    failing = [trace for trace in results.traces if name in trace.requirements and trace.requirements[name].failed]
    failing.sort(key=lambda trace: not trace.names)
    shown_of_each = _EXAMPLES if len(failing) == 1 else 1
    for trace in failing[:_EXAMPLES]:
        for failure in trace.requirements[name].failures[:shown_of_each]:
            yield f"  {run_label(trace)}: {describe_failure(failure)}"
    if len(failing) > _EXAMPLES:
        yield f"  … and in {counted(len(failing) - _EXAMPLES, 'more trace')}"


def _doubts(results: Results) -> Iterator[str]:
    """Why the table may not be the whole truth."""
    if results.outdated:
        changed = "The system under test, its settings, its world or its tests have changed since these runs."
        yield f"{changed} Use 'situate run'."
    by_error: dict[str, list[TraceResult]] = defaultdict(list)
    for trace in results.traces:
        if trace.error:
            by_error[trace.error].append(trace)
    for error, (first, *others) in list(by_error.items())[:_EXAMPLES]:
        yield f"{run_label(first)} and {len(others)} more: {error}" if others else f"{run_label(first)}: {error}"
    lines = [f"{run_label(trace)}: {trace.departures[0]}" for trace in departed(results)[:_EXAMPLES]]
    if lines:
        yield "\n  ".join(["Some tests did not run as they are written:", *lines, *departure_hints(results)])
    for name in results.untested:
        if why := results.requirements[name].why_untested:
            yield f"{name} is untested: {why}"
    yield from _assumptions(results)
    for flaky in results.flaky[:_EXAMPLES]:
        yield _describe_flaky(flaky, results)
    left_out = results.coverage.tests - len({trace.test for trace in results.traces if trace.test})
    if results.sut and left_out > 0:
        yield f"These results leave out {left_out} of the folder's {counted(results.coverage.tests, 'test')}."
    yield from map(sentence, omissions(results).values())


def _assumptions(results: Results) -> Iterator[str]:
    """What a broken assumption has excused neither passes nor fails, and the table would not show it."""
    traces = [trace for trace in results.traces if trace.broken_assumptions]
    if traces:
        lines = [f"{run_label(trace)}: {next(broken_assumptions(trace))}" for trace in traces[:_EXAMPLES]]
        yield "\n  ".join([f"Assumptions are broken in {counted(len(traces), 'trace')}:", *lines])


def _describe_flaky(flaky: Flaky, results: Results) -> str:
    name = next((trace.names[0] for trace in results.traces if trace.test == flaky.test and trace.names), flaky.test)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in flaky.verdicts.items())
    return f"test {name} is flaky: {flaky.requirement or 'its runs'}: {counts}"
