"""What verifying a bundle has found."""

from typing import Literal

from msgspec import Struct

from situate.store.results import Results


class Verification(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    sha256: str  # of the bundle
    files: int
    problems: tuple[str, ...]
    results: Results | None = None  # as they were worked out again; only if there is no problem
    unconfirmed: tuple[str, ...] = ()  # what another version of situate has made, and this one would make otherwise
    unchecked: tuple[str, ...] = ()  # what the bundle says besides, which nothing in it can bear out

    def status(self, *, allow_unconfirmed: bool = False) -> int:
        """0 if all agrees, whatever the verdicts are; 1 for a problem; 4 if only the verdicts are confirmed."""
        if self.problems:
            return 1
        return 4 if self.unconfirmed and not allow_unconfirmed else 0
