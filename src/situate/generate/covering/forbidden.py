"""Combinations of levels that no row may hold, and the search for a row that avoids them all."""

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
        return not any(
            all(other == factor or row[other] == wanted for other, wanted in combination)
            for combination in self._with.get((factor, level), ())
        )

    def mend(self, row: Sequence[int]) -> list[int] | None:
        """A valid row near any row."""
        return self._repair(list(row), set(), self.combinations)

    def impose(self, row: Sequence[int], cells: Mapping[int, int]) -> list[int] | None:
        """A valid row near a valid row, with these levels."""
        changed = [cell for cell in cells.items() if row[cell[0]] != cell[1]]
        result = list(row)
        for factor, level in changed:
            result[factor] = level
        return self._repair(result, set(cells), [found for cell in changed for found in self._with.get(cell, ())])

    def _repair(self, row: list[int], fixed: set[int], suspects: Sequence[Cells]) -> list[int] | None:
        """Depth first: one factor of a combination that the row holds must change. It may give up: None is no proof."""

        def ways_out(held: list[Cells]) -> Iterator[list[Cells]]:
            loose = min(([cell for cell in cells if cell[0] not in fixed] for cells in reversed(held)), key=len)
            for factor, level in loose:
                fixed.add(factor)
                for step in range(1, self._sizes[factor]):
                    row[factor] = (level + step) % self._sizes[factor]
                    yield [*held, *self._with.get((factor, row[factor]), ())]
                row[factor] = level  # it stays fixed: the later ways need not try these changes again
            fixed.difference_update(factor for factor, _ in loose)

        pending = [iter([list(suspects)])]
        for _ in range(REPAIR_STEPS):
            while (candidates := next(pending[-1], None)) is None:
                pending.pop()
                if not pending:
                    return None
            held = [cells for cells in candidates if all(row[factor] == level for factor, level in cells)]
            if not held:
                return row
            pending.append(ways_out(held))
        return None
