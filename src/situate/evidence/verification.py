"""What verifying a bundle has found."""

from typing import Literal

from msgspec import Struct

from situate.store.results import Results


class Verification(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    sha256: str  # of the bundle
    files: int
    problems: tuple[str, ...]
    results: Results | None = None  # as they were worked out again; only if all agrees
    unchecked: tuple[str, ...] = ()  # what the bundle says besides, which nothing in it can bear out

    def status(self) -> int:
        """0 if all agrees, whatever the verdicts are, and else 1."""
        return 1 if self.problems else 0
