"""Combinations of levels that no row may hold, and the search for a row that avoids them all.

The search backtracks. It takes a combination that the row holds, changes one of its factors, and fixes that factor, so
it cannot go round in circles. That is exponential at worst, and so it is bounded by steps.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from situate.coverage.grid import Cells

REPAIR_STEPS = 3_000


class Forbidden:
    def __init__(self, sizes: Sequence[int], combinations: Iterable[Cells]) -> None:
        self._sizes = sizes
        self.combinations = tuple(combinations)
        self._with: dict[tuple[int, int], list[Cells]] = defaultdict(list)
        for combination in self.combinations:
            for cell in combination:
                self._with[cell].append(combination)

    def allows(self, row: Sequence[int], factor: int, level: int) -> bool:
        """Whether a valid row stays so when one factor changes."""
        for combination in self._with.get((factor, level), ()):
            if all(other == factor or row[other] == wanted for other, wanted in combination):
                return False
        return True

    def mend(self, row: Sequence[int]) -> list[int] | None:
        """A valid row near any row."""
        return self._repair(list(row), set(), self.combinations)

    def impose(self, row: Sequence[int], cells: Mapping[int, int]) -> list[int] | None:
        """A valid row near a valid row, with these levels."""
        result = list(row)
        suspects: list[Cells] = []
        for factor, level in cells.items():
            if row[factor] != level:
                result[factor] = level
                suspects += self._with.get((factor, level), ())
        return self._repair(result, set(cells), suspects)

    def _repair(self, row: list[int], fixed: set[int], suspects: Sequence[Cells]) -> list[int] | None:
        """Depth first: one factor of a combination that the row holds must change. It may give up: None is no proof."""

        def loose_cells(combination: Cells) -> list[tuple[int, int]]:
            return [(factor, level) for factor, level in combination if factor not in fixed]

        def is_held(combination: Cells) -> bool:
            return all(row[factor] == level for factor, level in combination)

        def ways_out(held: list[Cells]) -> Iterator[list[Cells]]:
            """Makes each change in turn, and yields the combinations that the row may then hold."""
            loose = min(map(loose_cells, reversed(held)), key=len)  # the fewest ways out first
            for factor, level in loose:
                fixed.add(factor)
                for step in range(1, self._sizes[factor]):
                    row[factor] = (level + step) % self._sizes[factor]
                    yield [*held, *self._with.get((factor, row[factor]), ())]
                row[factor] = level  # it stays fixed: the later ways need not try these changes again
            fixed.difference_update(factor for factor, _ in loose)

        pending = [iter([list(suspects)])]  # a stack, as a row can have more factors than Python can recurse
        for _ in range(REPAIR_STEPS):
            while (candidates := next(pending[-1], None)) is None:
                pending.pop()
                if not pending:
                    return None
            held = list(filter(is_held, candidates))
            if not held:
                return row
            pending.append(ways_out(held))
        return None
