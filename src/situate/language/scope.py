"""What an expression may refer to where it stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from situate.language.types import Typed
from situate.model.expression import Variable


@dataclass(frozen=True)
class Scope:
    objects: Mapping[str, str] = field(default_factory=dict)  # the variables, with their classes
    values: Mapping[str, Typed] = field(default_factory=dict)  # remembered by `let`, or from a message's argument
    temporal: bool = False  # whether `always` and its like have a meaning here
    messages: bool = False  # whether `occurs` has
    ranges: bool = False  # whether a range may stand for a number

    def with_variables(self, variables: Sequence[Variable]) -> Self:
        declared = {variable.name: variable.type for variable in variables}
        return replace(self, objects={**self.objects, **declared})
