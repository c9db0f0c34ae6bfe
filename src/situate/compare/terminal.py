"""A comparison in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table

from situate.compare import wording
from situate.compare.comparison import Change, Comparison
from situate.report.terminal import plain_console, printable
from situate.report.wording import counted, sentence

_COLOURS = {"newly_failing": "bold red", "undecided": "yellow", "mended": "green", "still_failing": "red"}
_EXAMPLES = 3


def print_comparison(comparison: Comparison) -> None:
    console = plain_console()
    console.print(printable(f"Old: {comparison.old.label}. New: {comparison.new.label}."))
    for kind, by_requirement in wording.groups(comparison).items():
        for requirement, changes in by_requirement.items():
            tests = counted(len({change.test for change in changes}), "test")
            heading = f"{requirement}, in {tests}" if requirement else tests
            console.print()
            console.print(printable(f"{wording.KINDS[kind]}: {heading}"), style=_COLOURS[kind])
            console.print("\n".join(map(printable, _lines(changes))))

    rates = [wording.rate_cells(rate) for rate in comparison.rates if rate.old_failing or rate.new_failing]
    _print_table(console, wording.RATE_HEADINGS, rates)
    for text in wording.describe_chance(comparison):
        console.print(printable(text))
    moved = [[shift.name, *wording.shift_cells(shift)] for shift in comparison.margins if shift.largest]
    _print_table(console, ("margin", *wording.SHIFT_HEADINGS), moved)
    if same := [shift.name for shift in comparison.margins if not shift.largest]:
        console.print(printable(f"The margins of {', '.join(same)} have not moved."))
    missions = [[one.mission, wording.done_cell(one), *wording.shift_cells(one.times)] for one in comparison.missions]
    _print_table(console, ("mission", "done", *wording.SHIFT_HEADINGS), missions)

    console.print()
    for text in comparison.notes:
        console.print(printable(sentence(text)))
    for text in comparison.doubts:
        console.print(printable(sentence(text)), style="yellow")
    console.print(printable(f"{wording.tally(comparison)}. {wording.answer(comparison)}."))


def _lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes[:_EXAMPLES]:
        yield f"  {wording.test_label(change)}: {wording.describe_change(change)}"
        if change.parting and change.kind != "still_failing":
            yield f"    {wording.describe_parting(change.parting)}"
    if len(changes) > _EXAMPLES:
        yield f"  … and {len(changes) - _EXAMPLES} more"


def _print_table(console: Console, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        table = Table(box=None, pad_edge=False)
        for column, heading in enumerate(headings):
            table.add_column(heading, justify="right" if column else "left", overflow="fold")
        for row in rows:
            table.add_row(*map(printable, row))
        console.print()
        console.print(table, soft_wrap=False)
