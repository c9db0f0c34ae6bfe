"""Bounds a search by steps, so that its outcome is the same on every machine."""

from dataclasses import dataclass


class Exhausted(Exception):
    """The search has used its steps. It keeps what it has found, and goes on from there when it is called again."""


@dataclass(slots=True)
class Budget:
    left: int = 0

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Exhausted
